//! Seeded properties of Ruby outlines.

use impact_model::{Outline, Symbol};
use impact_syntax::diff;
use impact_syntax::ruby::{self, outline_after_edit};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

const MODEL: &str = r#"# frozen_string_literal: true

require "set"

module Shop
  LIMITS = { small: 1,
             large: 9 }.freeze

  class Order < Base
    include Comparable
    attr_reader :lines, :owner
    scope :open, -> { where(closed: false) }
    Line = Struct.new(:price) do
      def double
        price * 2
      end
    end

    def total(rate = 1, round: true)
      lines.sum do |line|
        line.price * rate
      end
    rescue TypeError
      0
    end

    def self.find(id) = all.fetch(id)

    class << self
      def all
        @all ||= {}
      end

      private

      def reset; end
    end

    if ENV["FAST"]
      def speed
        2
      end
    else
      def speed
        1
      end
    end

    protected

    def rank
      [total, owner]
    end
    private def secret
      42
    end
    alias_method :order, :rank
  end
end
"#;

const SPEC: &str = r#"RSpec.describe Shop::Order do
  let(:order) { described_class.new }
  before do
    order.lines << 1
  end

  context "when empty" do
    it "has no total" do
      expect(order.total).to eq(0)
    end

    %i[a b].each do |name|
      it { is_expected.to respond_to(name) }
    end
  end
end
"#;

const HEREDOCS: &str = r#"class Query
  TEXT = <<~SQL
    select 1
  SQL
  register <<~ONE, <<~TWO
    def one
  ONE
    end
  TWO

  def run
    execute(<<~SQL)
      select #{TEXT}
    SQL
  end
  after :run
end
"#;

/// Lines that change how their neighbours are read.
const DISTURBING: &[&str] = &[
    "private",
    "public",
    "module_function",
    "end",
    "else",
    "rescue",
    "begin",
    "def added",
    "def added; end",
    "class Inner",
    "class << self",
    "wrap do",
    "it 'works' do",
    "if flag",
    "call(",
    ")",
    "value =",
    "NAME =",
    "list = [",
    "]",
    "one +",
    "call 1,",
    "call \\",
    "receiver.",
    ".chained",
    "&.chained",
    "if flag then 1 end",
    "text = <<~SQL",
    "SQL",
    "\"",
    "%w[",
    "=begin",
    "=end",
    "__END__",
    "# remark",
    "# encoding: binary",
    "",
    "a = 1; b = 2",
];

#[derive(Clone, Debug)]
enum Edit {
    Insert(Index, &'static str),
    Surround(Index, usize, (&'static str, &'static str)),
    Delete(Index, usize),
    Copy(Index, Index),
    Append(Index),
}

fn edit() -> impl Strategy<Value = Edit> {
    let pairs = [
        ("wrap do", "end"),
        ("class Inner", "end"),
        ("def outer", "end"),
        ("if flag", "end"),
        ("=begin", "=end"),
        ("<<X", "X"),
        ("class << self", "end"),
    ];
    let at = any::<Index>;
    prop_oneof![
        3 => (at(), select(DISTURBING)).prop_map(|(at, line)| Edit::Insert(at, line)),
        2 => (at(), 1..8usize, select(pairs.to_vec())).prop_map(|(at, count, pair)| Edit::Surround(at, count, pair)),
        1 => (at(), 1..4usize).prop_map(|(at, count)| Edit::Delete(at, count)),
        1 => (at(), at()).prop_map(|(from, to)| Edit::Copy(from, to)),
        1 => at().prop_map(Edit::Append),
    ]
}

fn edited(source: &str, edits: &[Edit]) -> String {
    let mut lines: Vec<String> = source.lines().map(str::to_owned).collect();
    for edit in edits {
        let count = lines.len();
        match edit {
            Edit::Insert(at, line) => lines.insert(at.index(count + 1), (*line).to_owned()),
            Edit::Surround(at, length, (open, close)) => {
                lines.insert((at.index(count) + length).min(count), (*close).to_owned());
                lines.insert(at.index(count), (*open).to_owned());
            }
            Edit::Delete(at, length) => drop(lines.drain(at.index(count)..(at.index(count) + length).min(count))),
            Edit::Copy(from, to) => lines.insert(to.index(count), from.get(&lines).clone()),
            Edit::Append(at) => at.get_mut(&mut lines).push_str(".more"),
        }
    }
    lines.join("\n") + "\n"
}

/// Edits below the first line that Ruby's parser does not see. The source has no heredoc.
fn relaid(source: &str, edits: &[(Index, u8)]) -> String {
    let mut lines: Vec<String> = source.lines().map(str::to_owned).collect();
    for (at, kind) in edits {
        let line = at.get_mut(&mut lines[1..]);
        *line = match kind {
            0 => format!("{line} # end; def other \"#{{x}}"),
            1 => format!("{line}\n# private"),
            2 => format!("{line}\n\n"),
            3 => format!("{line}\n=begin\ndef hidden\n=end"),
            4 => format!("\t  {}", line.trim_start()),
            5 if !line.contains('#') && !line.contains('|') => line.replacen(", ", ",\n    ", 1),
            6 if !line.contains('#') => line.replacen(", ", ",   ", 1),
            _ => format!("{line}\n"),
        };
    }
    lines.join("\n") + "\n"
}

fn differences(old: &str, new: &str) -> Vec<diff::Difference> {
    let (old, new) = (ruby::outline(old.as_bytes()), ruby::outline(new.as_bytes()));
    diff::differences(&old, &new, &diff::matches(&old, &new))
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn parsing_around_an_edit_gives_the_outline_of_the_whole(
        source in select(&[MODEL, SPEC, HEREDOCS][..]),
        edits in vec(edit(), 1..4),
    ) {
        let (old, new) = (ruby::outline(source.as_bytes()), edited(source, &edits));
        let (quick, whole) = (outline_after_edit(&old, source.as_bytes(), new.as_bytes()), ruby::outline(new.as_bytes()));
        let first_wrong = quick.symbols.iter().zip(&whole.symbols).find(|(one, other)| one != other);
        prop_assert!(quick == whole, "{}\n{:?}", new, first_wrong);
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn comments_and_layout_make_no_difference(source in select(&[MODEL, SPEC][..]), edits in vec((any::<Index>(), 0..7u8), 1..6)) {
        let new = relaid(source, &edits);
        prop_assert!(!ruby::outline(new.as_bytes()).doubtful && differences(source, &new).is_empty(), "{}", new);
    }
}

#[test]
fn recorded_lines_that_the_text_does_not_have_lose_no_symbol() {
    let names = |outline: Outline| outline.symbols.into_iter().map(|symbol| symbol.name).collect::<Vec<_>>();
    let (sound, new) = (ruby::outline(MODEL.as_bytes()), format!("\n\n\n{MODEL}"));
    for index in 1..sound.symbols.len() {
        let Symbol { first_line, last_line, .. } = sound.symbols[index];
        for lines in [(0, last_line), (first_line, 0), (first_line, u32::MAX), (u32::MAX, u32::MAX), (0, u32::MAX)] {
            let mut old = sound.clone();
            (old.symbols[index].first_line, old.symbols[index].last_line) = lines;
            let quick = outline_after_edit(&old, MODEL.as_bytes(), new.as_bytes());
            assert_eq!(names(quick), names(sound.clone()), "symbol {index} on lines {lines:?}");
        }
    }
}

#[test]
fn a_change_to_any_word_makes_a_difference() {
    for source in [MODEL, SPEC, HEREDOCS] {
        assert!(!ruby::outline(source.as_bytes()).doubtful);
        let ends_word = |at: &usize| {
            source.as_bytes()[at - 1].is_ascii_alphanumeric() && !source.as_bytes()[*at].is_ascii_alphanumeric()
        };
        for at in (1..source.len()).filter(ends_word) {
            let new = format!("{}9{}", &source[..at], &source[at..]);
            assert!(!differences(source, &new).is_empty(), "{new}");
        }
    }
}

#[test]
fn what_only_looks_like_a_comment_or_layout_makes_a_difference() {
    let pairs = [
        ("# frozen_string_literal: true\nA = ''\n", "# frozen_string_literal: false\nA = ''\n"),
        ("def a\n  f -1\nend\n", "def a\n  f - 1\nend\n"),
        ("def a\n  f [1]\nend\n", "def a\n  f[1]\nend\n"),
        ("def a\n  return 1\nend\n", "def a\n  return\n  1\nend\n"),
        ("def a\n  f 1\nend\n", "def a\n  f\n  1\nend\n"),
        ("A = <<X\n# one\nX\n", "A = <<X\n# two\nX\n"),
        ("A = <<X\none\nX\n", "A = <<X\n  one\nX\n"),
        ("A = <<X\none\nX\n", "A = <<X\n\none\nX\n"),
        ("A = 'a b'\n", "A = 'a  b'\n"),
        ("A = %w[a b]\n", "A = %w[a #b]\n"),
        ("A = /a b/\n", "A = /a  b/\n"),
        ("a\n__END__\n# one\n", "a\n__END__\n# two\n"),
    ];
    for (old, new) in pairs {
        assert!(!differences(old, new).is_empty(), "{old}and\n{new}");
    }
}
