//! The recorder against Ruby's own `Coverage`.

use serde_json::Value;

use crate::support::Project;
use crate::support::answers::NONE;

const COMPARE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recorder/compare_with_coverage.rb");

const SHAPES: &str = r#"module App
  autoload :Lazy, "lazy"
  DOUBLE = lambda do |number|
    number * 2
  end

  class << self
    def branch(number)
      if number.zero?
        :zero
      elsif number.negative?
        :negative
      else
        case number
        when 1 then :one
        else
          :many
        end
      end
    end

    def guarded
      yield
    rescue ArgumentError
      :rescued
    ensure
      @done = true
    end

    def looping(limit)
      count = 0
      while count < limit
        count += 1
        next if count.odd?

        break
      end
      count
    end

    def elsewhere
      [Thread.new do
        branch(1)
      end.value, Fiber.new do
        branch(2)
      end.resume]
    end

    def remembered
      @remembered ||= begin
        looping(3)
      end
    end

    define_method(:made) do |text|
      <<~TEXT
        #{text.upcase}
      TEXT
    end

    def method_missing(name, *)
      name
    end

    def size_of_lazy
      5
    end

    def empty; end

    def endless = 1
  end
end
"#;

const LAZY: &str = "class App::Lazy\n  SIZE = App.size_of_lazy\n\n  def size\n    SIZE\n  end\nend\n";

const CASES: [(&str, &str); 12] = [
    ("a_zero", "assert_equal :zero, App.branch(0)"),
    ("b_signs", "assert_equal %i[negative zero], [App.branch(-1), App.branch(0)]"),
    ("c_rescue", "assert_equal :rescued, App.guarded { raise ArgumentError }"),
    ("d_loop", "assert_equal 2, App.looping(5)"),
    ("e_threads", "assert_equal %i[one many], App.elsewhere"),
    ("f_fill", "assert_equal 2, App.remembered"),
    ("g_reuse", "assert_equal 2, App.remembered"),
    ("h_made", "assert_equal [\"A\\n\", :nothing, 4], [App.made('a'), App.nothing, App::DOUBLE.(2)]"),
    ("i_autoload", "assert_equal 5, App::Lazy.new.size"),
    ("j_loaded", "assert_equal App.size_of_lazy, App::Lazy.new.size"),
    ("k_empty", "assert_nil App.empty"),
    ("l_endless", "assert_equal 1, App.endless"),
];

fn shapes() -> Project {
    let project = Project::app(SHAPES, &CASES);
    project.write("lib/lazy.rb", LAZY);
    project
}

#[track_caller]
fn compare(project: &Project, command: &[&str]) -> Value {
    let counts = project.run("ruby", &[&[COMPARE], command].concat()).success().json();
    assert_eq!([&counts["missing"], &counts["not_traced"]], [0, 0], "{counts}");
    counts
}

#[track_caller]
fn assert_sees_all_shapes(project: &Project) {
    let counts = compare(project, &[]);
    assert_eq!(counts["tests"], CASES.len());
    assert!(counts["matched"].as_u64() >= Some(35), "{counts}");
    // The three statements of lazy.rb, and the method that one calls, unless the case that loads it has called that.
    assert!(matches!(counts["while_loading"].as_u64(), Some(3 | 4)), "{counts}");
}

#[test]
fn sees_every_line_that_coverage_sees() {
    assert_sees_all_shapes(&shapes());
}

#[test]
fn sees_every_line_that_coverage_sees_on_the_newest_ruby() {
    let mut project = shapes();
    if project.use_newest_ruby() {
        assert_sees_all_shapes(&project);
    }
}

#[test]
fn sees_every_line_that_coverage_sees_under_rspec() {
    let project = Project::new();
    project.write("lib/app.rb", SHAPES);
    project.write(
        "spec/app_spec.rb",
        "require 'app'\nRSpec.describe App do\n  before { App.looping(1) }\n  it('is zero') { App.branch(0) }\n  it { expect(App.branch(7)).to eq(:many) }\nend\n",
    );
    if project.has_gem("rspec") {
        let counts = compare(&project, &["rspec"]);
        assert_eq!(counts["tests"], 2);
        assert!(counts["matched"].as_u64() >= Some(15), "{counts}");
    }
}

#[test]
fn credits_a_line_to_the_cases_that_ran_it_and_no_others() {
    let project = shapes();
    project.commit_and_record();
    let map = project.export();
    assert_eq!(map.ran_line("lib/app.rb", 10), ["AppTest#test_a_zero", "AppTest#test_b_signs"]);
    assert_eq!(map.ran_line("lib/app.rb", 12), ["AppTest#test_b_signs"]);
    assert_eq!(map.ran_line("lib/app.rb", 17), ["AppTest#test_e_threads"]);
    assert_eq!(map.ran_line("lib/app.rb", 19), NONE);
    // The case that set off the autoload did not call it: the loading statement did.
    assert_eq!(map.ran("lib/app.rb", "size_of_lazy"), ["AppTest#test_j_loaded"]);
}

#[test]
fn sees_methods_that_have_no_line_to_run() {
    let project = shapes();
    project.commit_and_record();
    let map = project.export();
    assert_eq!(map.ran("lib/app.rb", "empty"), ["AppTest#test_k_empty"]);
    assert_eq!(map.ran("lib/app.rb", "endless"), ["AppTest#test_l_endless"]);
}

/// Methods and blocks whose entry no line of their own shows. Each case calls one, by the name of its method.
const SHY: &str = r#"module App
  extend self

  def one_line; 1; end

  def endless(wanted) =
    if wanted
      1
    end

  def long_and_endless(wanted,
                       other) = if wanted
                                  other
                                end

  def only_rescues
  rescue StandardError
    1
  end

  def default_block(action = proc { 1 })
    action
  end

  def empty_block
    proc {}
  end

  def nested
    def inner; end
  end

  def plain(number)
    number
  end

  KEPT = [default_block, empty_block, nested]
end
"#;

fn assert_sees_shy_entries(prepare: impl Fn(&mut Project) -> bool) {
    let calls = [
        ("one_line", "App.one_line"),
        ("endless", "App.endless(false)"),
        ("long_and_endless", "App.long_and_endless(false, 1)"),
        ("only_rescues", "App.only_rescues"),
        ("default_block", "App::KEPT[0].call"),
        ("empty_block", "App::KEPT[1].call"),
        ("nested", "App.inner"),
        ("plain", "App.plain(1)"),
    ];
    let mut project = Project::app(SHY, &calls);
    if prepare(&mut project) {
        project.commit_and_record();
        let map = project.export();
        calls.iter().for_each(|(name, _)| assert_eq!(map.ran("lib/app.rb", name), [format!("AppTest#test_{name}")]));
        assert_eq!(map.ran_line("lib/app.rb", 33), ["AppTest#test_plain"]);
    }
}

#[test]
fn sees_entries_that_no_line_shows() {
    assert_sees_shy_entries(|_| true);
}

#[test]
fn sees_entries_that_no_line_shows_on_the_newest_ruby() {
    assert_sees_shy_entries(Project::use_newest_ruby);
}
