//! The recorder in real Ruby processes.

#[path = "../support/mod.rs"]
mod support;

mod caches;
mod coverage;
mod faults;
mod frameworks;
mod manners;
mod traps;

/// Two methods, for tests that tell who ran which.
const APP: &str = "module App
  def self.one
    1
  end

  def self.two
    2
  end
end
";

const ONE_AND_TWO: [(&str, &str); 2] = [("one", "assert_equal 1, App.one"), ("two", "assert_equal 2, App.two")];

#[track_caller]
fn assert_each_ran_its_own(project: &support::Project) {
    let map = project.export();
    assert_eq!(map.ran("lib/app.rb", "one"), ["AppTest#test_one"]);
    assert_eq!(map.ran("lib/app.rb", "two"), ["AppTest#test_two"]);
}
