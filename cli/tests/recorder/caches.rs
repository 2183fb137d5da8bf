//! No count or depth makes the recorder lose a test that reuses a kept value.

use impact_map_format::shard::Unit;
use impact_map_format::{Recording, Topic};

use crate::support::Project;

const GAUGE: &str = "module Gauge\n  def self.read\n    41\n  end\nend\n";

/// The cases run in the order of their names. The last must be selected by a change to `Gauge.read`, which it
/// does not run.
#[track_caller]
fn assert_last_reuses_the_gauge(source: &str, cases: &[(&str, &str)]) {
    let project = Project::app(&format!("require 'gauge'\n{source}"), &[&[("a_idle", "pass")], cases].concat());
    project.write("lib/gauge.rb", GAUGE);
    project.commit_and_record();
    let last = format!("AppTest#test_{}", cases[cases.len() - 1].0);
    assert_eq!(project.map_info()["partial"], false);
    project.edit("lib/gauge.rb", "41", "42");
    let selected = project.selected(&[]);
    assert!(selected.contains(&last) && !selected.contains(&"AppTest#test_a_idle".into()), "{selected:?}");
}

#[test]
fn an_object_that_lives_on_after_many_that_did_not() {
    let source = "class Dial
  def initialize(live) = @live = live
  def value = @value ||= @live ? Gauge.read : 0
  LIVE = new(true)
end";
    let others = "100.times { Dial.new(false).value }";
    let both = format!("{others}; Dial::LIVE.value");
    assert_last_reuses_the_gauge(source, &[("b", others), ("c", others), ("d", others), ("e", &both), ("f", &both)]);
}

#[test]
fn a_cache_that_is_filled_from_one_that_the_test_has_used_before() {
    let source = "module Inner\n  def self.get = @kept ||= Gauge.read\nend\nmodule Outer\n  def self.get = @kept ||= Inner.get\nend";
    assert_last_reuses_the_gauge(source, &[("b", "Inner.get; Outer.get"), ("c", "Outer.get")]);
}

#[test]
fn a_fill_that_calls_its_own_method_from_far_below() {
    let source = "module Deep
  def self.get(inner = false)
    return Deep.leaf if inner

    @kept ||= down(60)
  end

  def self.down(count) = count.zero? ? get(true) + Gauge.read : down(count - 1)
  def self.leaf = 1
end";
    assert_last_reuses_the_gauge(source, &[("b", "Deep.get"), ("c", "Deep.get")]);
}

#[test]
fn a_fill_that_begins_while_hundreds_are_open() {
    let source = "class Waiter
  def wait = @wait ||= Fiber.yield
  def self.crowd = Array.new(300) { Fiber.new { new.wait }.tap(&:resume) }
end
module Late
  def self.get = @kept ||= Gauge.read
end
module Early
  def self.get = @kept ||= Waiter.crowd && Gauge.read
end";
    assert_last_reuses_the_gauge(source, &[("b", "Waiter.crowd; Late.get"), ("c", "Late.get")]);
    assert_last_reuses_the_gauge(source, &[("b", "Early.get"), ("c", "Early.get")]);
}

#[test]
fn a_file_that_the_parser_does_not_understand() {
    let source = "module Odd\n  def self.half(it) = (it = it /2; it)\n  def self.get = send(:binding).eval('@kept ||= Gauge.read')\nend";
    assert_last_reuses_the_gauge(source, &[("b", "Odd.get"), ("c", "Odd.get")]);
}

#[test]
fn lines_past_a_million_are_told_apart() {
    let source = format!("{}{}", "\n".repeat(1 << 20), crate::APP);
    let project = Project::app(&source, &crate::ONE_AND_TWO);
    project.commit_and_record();
    crate::assert_each_ran_its_own(&project);
}

#[test]
fn evals_that_are_no_longer_traced_are_noted_as_cut_off() {
    let source = "class App
  256.times { |n| class_eval \"def few#{n} = 1\", __FILE__, __LINE__ }
  257.times { |n| class_eval \"def\\tmany#{n} = 1\", __FILE__, __LINE__ }
  300.times { |n| class_eval \"'def nothing'\", __FILE__, __LINE__ }
end";
    let project = Project::app(source, &[("any", "pass")]);
    project
        .record(&["--", "sh", "-c", "ruby -Ilib -Itest test/app_test.rb && cp \"$IMPACT_SHARDS\"/*.shard ../shard"])
        .success();
    let mut recording = Recording::default();
    recording.add_shard(std::fs::File::open(project.path("../shard")).unwrap()).unwrap();
    recording.units.retain(|unit| matches!(unit, Unit::Probe { topic: Topic::Cutoff, .. }));
    assert_eq!(recording.units, [Unit::Probe { topic: Topic::Cutoff, key: "lib/app.rb:3".into() }]);
}
