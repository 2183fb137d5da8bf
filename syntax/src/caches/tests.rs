//! Each way of keeping a value, in each spelling of it.

use super::{Kind, Site, constants, read};

fn guarded(name: &str) -> Kind {
    Kind::Guarded(name.into())
}

fn sites(source: &str) -> Vec<Site> {
    assert!(constants(source.as_bytes()).is_some(), "does not parse:\n{source}");
    read(source.as_bytes(), false).sites
}

fn line_of(source: &str, word: &str) -> u32 {
    source.lines().position(|line| line.contains(word)).expect("the word is there") as u32 + 1
}

/// In each body, `;` stands for the end of a statement and `~` for a space that may be left out.
fn spellings(body: &str) -> Vec<String> {
    let method = format!("class Rates;def self.get(key);{body};end;end");
    let ends = [";", "\n", "\n\n      ", " # @other ||= 1 if x\n", "\r\n\t", "\n=begin\nend\n=end\n"];
    let spaced = |end| ["", " ", "   "].map(|space| method.replace(';', end).replace('~', space));
    ends.into_iter().flat_map(spaced).collect()
}

/// A site of this kind begins no later than `compute` is called, and lasts until it has been.
#[track_caller]
fn assert_keeps(kind: &Kind, bodies: &[&str]) {
    for source in bodies.iter().flat_map(|body| spellings(body)) {
        let (line, found) = (line_of(&source, "compute"), sites(&source));
        let covers = |site: &Site| site.lines.contains(&line) && site.starts.iter().any(|start| *start <= line);
        assert!(found.iter().any(|site| site.kind == *kind && covers(site)), "{source}\n{found:#?}");
    }
}

#[test]
fn a_variable_that_is_filled_while_it_is_not_set() {
    let bodies = [
        "@x~||=~compute",
        "@x~||=\n~compute",
        "(@x~||=~(compute))",
        "@x~||=~begin;a~=~compute;a;end",
        "@x~||=~<<-A\n  #{compute}\nA\n@x",
        "[0,\n(@x~||=~compute)].last",
        "@x~=~compute unless @x",
        "@x~=~compute unless(@x)",
        "@x~=~compute if !@x",
        "@x~=~compute if not @x",
        "@x~=~compute if @x.nil?",
        "@x~=~compute if @x\n.nil?",
        "@x~=~compute if nil~==~@x",
        "@x~=~compute unless defined?(@x)",
        "@x~=~compute unless defined? @x",
        "@x~=~compute \\\nunless @x",
        "unless @x;@x~=~compute;end",
        "if @x.nil? then @x~=~compute end",
        "if @x;@x;else;@x~=~compute;end",
        "if key;1;elsif !@x;@x~=~compute;end",
        "@x~||~(@x~=~compute)",
        "@x or @x~=~compute",
        "@x.nil? and @x~=~compute",
        "@x ? @x : (@x~=~compute)",
        "defined?(@x) ?\n@x :\n(@x~=~compute)",
        "return @x if @x;@x~=~compute",
        "return(@x) unless @x.nil?;a~=~compute;@x~=~a",
        "if @x;return @x;end;@x~=~compute",
        "@x and return @x;@x~=~compute",
        "LOCK.synchronize do;next @x if @x;@x~=~compute;end",
        "compute unless @x",
        "compute(key) unless @x",
        "unless @x;self.compute;end",
        "return if @x;compute",
        "@y,~@x~=~0,~compute unless @x",
    ];
    assert_keeps(&guarded("@x"), &bodies);
}

#[test]
fn a_value_that_may_be_computed_though_its_variable_is_set() {
    let bodies = [
        "@x[key]~||=~compute",
        "(@x~||=~{})[key]~||=~compute",
        "@x[key]~=~compute unless @x.key?(key)",
        "return @x[key] if @x.key? key;@x[key]~=~compute",
        "@x.fetch(key)~{~@x[key]~=~compute~}",
        "@x.fetch(key) do;compute;end",
        "@x.compute_if_absent(key)~{~1~}",
        "@x~=~compute if @x.nil?~||~stale?",
        "@x~=~compute if @x.stale?",
        "@x~=~compute unless x?",
        "compute if @x.empty?",
        "case @x;when nil then @x~=~compute;end",
        "case;when @x.nil?~&&~key then compute;end",
        "return @x if loaded?;compute",
        "self.x~||=~compute",
        "self.x~=~compute unless x",
        "return table[key] if table.key?(key);table[key]~=~compute",
        "return instance_variable_get(key) if instance_variable_defined?(key);instance_variable_set(key,~compute)",
        "unless instance_variable_defined?(:@x);@x~=~Other.compute;end",
        "@x.y~=~Other.compute if @x.y.nil?",
        "@año~||=~compute",
    ];
    assert_keeps(&Kind::Keyed, &bodies);
}

#[test]
fn a_value_that_is_kept_for_everyone() {
    let bodies = [
        "@@x~||=~compute",
        "@@x~=~compute",
        "$x~=~compute",
        "compute unless $x",
        "KEPT[key]~=~compute",
        "Outer::KEPT[key]~||=~compute",
        "KEPT << compute",
        "KEPT.push(~compute~)",
        "KEPT\n.store key,~compute",
        "compute if KEPT.empty?",
        "Thread.current[:x]~||=~compute",
        "Thread.current[:x]~=~compute unless Thread.current[:x]",
        "Other.x~=~compute if Other.x.nil?",
        "SHELF.read~||~SHELF.write(compute)",
        "self.class.x~||=~compute",
        "const_set(:X,~compute)",
        "compute unless const_defined?(:X)",
        "Hash.new~{~|all,~k|~all[k]~=~compute~}",
        "::Hash.new do |all,~k|;all[k]~=~compute;end",
        "Concurrent::Delay\n.new~{~compute~}",
        "Rails.cache.fetch(key)~{~compute~}",
        "Rails\n.cache\n.fetch key do;compute;end",
        "/#{compute}/o",
        "%r{#{compute}}io",
        "a~=~nil;->~{~a~||=~compute~}",
        "a~=~nil;define_method(:b) do;a~=~compute if a.nil?;end",
        "a~=~compute;define_singleton_method(key)~{~a~}",
        "a~=~compute;b~=~[a];KEPT[key]~=~b",
        "a~=~[];a << compute;KEPT[key]~=~{~a:~}",
        "compute.each do |a|;KEPT << a;end",
        "compute.each do;KEPT << _1;end",
    ];
    assert_keeps(&Kind::Global, &bodies);
}

#[test]
fn a_write_matters_on_a_class() {
    let bodies = ["@x~=~compute", "@x~+=~compute", "@x[key]~=~compute", "self.x~=~compute", "a,~b~=~compute;@x~=~b"];
    assert_keeps(&Kind::Write, &bodies);
}

#[test]
fn text_that_only_looks_like_code_keeps_nothing() {
    let bodies = [
        "'@x ||= compute'",
        "\"@@x = compute unless @@x\"",
        "<<-A\n@x ||= compute\nreturn @x if @x\nA\nkey",
        "%w[@x ||= compute]",
        "/@x ||= compute/o",
        "key # @x ||= compute\nkey",
        "a~||=~compute",
        "a~=~compute;a~+=~1;[a].each~{~|b|~a~=~b~}",
        "@x~==~compute",
        "return unless @x;compute",
        "raise 'none' unless @x",
        "compute if @x",
        "compute unless KNOWN.include?(key)",
        "$1~||~compute",
        "@x.y~=~Other.compute if @x.save",
        "a~=~[];->~{~a << compute~}",
        "ENV[key]~=~compute",
        "key.fetch(:a)~{~compute~}",
    ];
    for source in bodies.iter().flat_map(|body| spellings(body)) {
        assert_eq!(sites(&source), [], "{source}");
    }
}

#[test]
fn an_attribute_that_rails_keeps_on_the_class_is_everyones() {
    for declaration in ["cattr_accessor :known", "mattr_accessor(\n:other,\n'known')", "private; class_attribute:known"]
    {
        let found = sites(&format!("class Tariff\ndef rate() = self.known ||= compute\n{declaration}\nend"));
        assert_eq!(found.iter().map(|site| &site.kind).collect::<Vec<_>>(), [&Kind::Global], "{declaration}");
    }
}

#[test]
fn a_method_that_a_macro_memoizes_is_a_site_by_its_name() {
    let spellings = [
        "def vat\n20\nend\nmemoize :vat",
        "def vat() = 20; memoize(:other,\n:vat)",
        "memoize def vat\n:other\nend\ndef other; end",
        "def self.vat; 20; end; memo_wise self: :vat",
    ];
    for source in spellings {
        let found = sites(source);
        assert_eq!(found.iter().map(|site| site.method.as_deref()).collect::<Vec<_>>(), [Some("vat")], "{source}");
        assert!(found[0].starts.contains(&1), "{source}");
    }
}

#[test]
fn a_site_begins_on_any_line_of_its_own_statement() {
    let found = sites("@x = first\n  .map do |one|\n    one\n  end\n@y = begin\n  a\n  b\nend\ndef c =\n  @z ||= 1\n");
    let starts: Vec<_> = found.iter().map(|site| (site.lines.clone(), site.starts.clone())).collect();
    assert_eq!(starts, [(1..=4, vec![1, 2, 4]), (5..=8, vec![5, 6, 8]), (9..=10, vec![9, 10])]);
}

#[test]
fn a_guard_ends_with_the_arm_that_fills() {
    let found = sites("if store\n  store.fetch(key) { compute }\nelse\n  compute\nend\n");
    assert!(matches!(&found[..], [site] if site.lines.contains(&2) && !site.lines.contains(&4)), "{found:?}");
}

#[test]
fn a_store_is_followed_back_however_far_its_value_was_computed() {
    assert_keeps(&Kind::Write, &[&format!("a~=~compute;{}@x~=~a", "key.size;".repeat(100))]);
}

#[test]
fn all_of_a_file_that_is_not_understood_may_keep_a_value() {
    let reading = read(b"def a\n  @x = 1\nend\ndef b(\n  ) ) ]\n", false);
    assert_eq!(reading.sites[0], Site { lines: 1..=6, starts: (1..=6).collect(), kind: Kind::Unknown, method: None });
    assert!(reading.sites[1..].iter().all(|site| site.kind == Kind::Global) && reading.plain_methods.is_empty());
}

#[test]
fn deep_nesting_needs_no_deep_stack() {
    let source = format!("@x = {}compute{} unless {}@x", "[".repeat(3000), "]".repeat(3000), "!".repeat(3000));
    let reader = std::thread::Builder::new().stack_size(128 << 10).spawn(move || read(source.as_bytes(), false));
    assert!(reader.unwrap().join().unwrap().sites.iter().any(|site| site.kind == guarded("@x")));
}

#[test]
fn endless_methods_are_not_plain() {
    let source = b"def a\n  1\nend\ndef b() = 2\ndef c(d = 1,\n  e = 2)\n  3\nend\ndef f() = 1; def g\n  4\nend\n";
    assert_eq!(read(source, false).plain_methods, [1, 5]);
}

#[test]
fn constants_are_told_from_text() {
    assert_eq!(constants(b"out << \"Dear #{Shop::NAME}\" # Note").unwrap(), ["Shop", "NAME"]);
    assert_eq!(constants(b"Shop)"), None);
}

#[test]
fn a_default_for_a_new_object_keeps_nothing() {
    let count = |value: &str| sites(&format!("def self.make\n  cart = {value}\n  cart.size ||= compute\nend\n")).len();
    assert_eq!([count("Cart.new(1)"), count("Cart.current")], [0, 1]);
}
