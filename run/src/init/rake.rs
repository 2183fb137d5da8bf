//! `bin/rails test:impact` for an app that has the gem only in its test group.
//!
//! Rails starts a Rake task in development unless its Minitest support is loaded. It then requires nothing of such a
//! gem, and looks for tasks only in the app.

use impact_selector::storage::write_atomically;
use impact_selector::{Project, Result};

pub const FILE: &str = "lib/tasks/impact.rake";

const TEXT: &str = r#"# frozen_string_literal: true

# Defines test:impact, also where the gem impact is only in the Gemfile's test group.
begin
  require "impact/rake_task"
rescue LoadError
  # This bundle has no test group.
end
"#;

/// Whether the app has the gem, and may lack its task.
pub fn is_worth_suggesting(project: &Project) -> bool {
    let lines = |path: &str| std::fs::read_to_string(project.root.join(path)).unwrap_or_default();
    let (application, lock) = (lines("config/application.rb"), lines("Gemfile.lock"));
    let mut requires = application.lines().filter(|line| line.trim_start().starts_with("require"));
    !application.is_empty()
        && !requires.any(|line| line.contains("rails/all") || line.contains("rails/test_unit/railtie"))
        && lock.lines().any(|line| line.trim_start().starts_with("impact ("))
        && !project.root.join(FILE).exists()
}

/// Says whether it wrote the file; one that exists is left alone.
pub fn write(project: &Project) -> Result<bool> {
    let path = project.root.join(FILE);
    if path.symlink_metadata().is_ok() {
        return Ok(false);
    }
    write_atomically(&path, TEXT.as_bytes()).map(|()| true)
}
