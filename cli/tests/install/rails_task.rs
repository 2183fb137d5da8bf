//! `bin/rails test:impact` in an app with RSpec, whose Gemfile has the gem only in its test group.

use std::path::Path;

use crate::in_checkout;
use crate::support::{IMPACT, Project};

const APPLICATION: &str = r#"require "bundler/setup"
require "rails"
# require "rails/test_unit/railtie"
Bundler.require(*Rails.groups)

module Shop
  class Application < Rails::Application
    config.root = File.expand_path("..", __dir__)
  end
end
"#;

#[test]
fn init_gives_the_app_its_task() {
    let mut project = Project::new();
    if !project.has_gem("rails") {
        return;
    }
    project.copy_from(Path::new(&in_checkout("scenarios/bases/rails")));
    project.shell("rm -r test").success();
    project.write("config/application.rb", APPLICATION);
    let gems = format!("gem 'railties'\ngem 'rspec'\ngem 'impact', path: {:?}, group: :test\n", in_checkout(""));
    project.write("Gemfile", gems);
    project.write("lib/one.rb", "def one = 1\n");
    project.write("spec/one_spec.rb", "require 'one'\nRSpec.describe('one') { it('is') { expect(one).to eq 1 } }\n");
    project.shell("bundle lock --local").success();
    project.impact(&["init"]).success().prints("a Rails app with RSpec").prints("`impact init --rake`");
    project.impact(&["init", "--rake"]).success().prints("lib/tasks/impact.rake is written");
    project.impact(&["init", "--rake"]).success().prints("left as it is");
    project.commit_and_record();

    project.edit("lib/one.rb", "1", "2");
    project.set_env("IMPACT_BINARY", IMPACT);
    project.shell("bin/rails test:impact IMPACT_OPTS='--retries 0'").exits(1).prints("1 newly failing");
    project.shell("BUNDLE_WITHOUT=test bin/rails -T | grep -c -e about -e impact").success().prints("1");
}
