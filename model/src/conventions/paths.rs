//! The kinds of file in any Ruby project.

use super::cucumber::is_feature;
use super::folders::in_folder;
use super::frameworks::in_tests;
use super::gems::is_in_installed_gem;
use crate::text::{extension, file_name};

pub fn is_ruby(path: &str) -> bool {
    matches!(extension(path), "rb" | "rake" | "ru" | "gemspec" | "thor") && !is_view(path)
        || matches!(file_name(path), "Rakefile" | "Gemfile")
}

/// Whether its edits are told apart symbol by symbol.
pub fn has_symbols(path: &str) -> bool {
    is_ruby(path) || is_feature(path)
}

pub fn is_template(path: &str) -> bool {
    is_view(path) || matches!(extension(path), "erb" | "haml" | "slim" | "builder" | "jbuilder" | "rabl" | "liquid")
}

fn is_view(path: &str) -> bool {
    in_folder(path, "app/views/") && (extension(path) != "rb" || file_name(path).matches('.').count() > 1)
}

pub fn is_yaml(path: &str) -> bool {
    matches!(extension(path), "yml" | "yaml")
}

/// Whether a folder, which is empty or ends in a slash, is usually on Ruby's load path.
pub fn is_load_path(folder: &str) -> bool {
    let mut names = folder.trim_end_matches('/').rsplit('/');
    matches!(names.next(), Some("" | "lib" | "test" | "spec" | "src")) || names.next() == Some("app")
}

/// They say which gems the tests run on, also where git ignores them.
pub const LOCK_FILES: &[&str] = &["Gemfile.lock", "gems.locked"];

/// The files that test files begin by requiring.
pub const TEST_HELPERS: [&str; 4] = ["test_helper", "rails_helper", "spec_helper", "minitest_helper"];

/// Files whose every change may alter every test.
pub fn is_whole_suite(path: &str) -> bool {
    let is_helper = file_name(path).strip_suffix(".rb").is_some_and(|name| TEST_HELPERS.contains(&name));
    let at_root = ["Gemfile", "gems.rb", ".rspec", ".ruby-version", ".tool-versions", "mise.toml"];
    is_helper && in_tests(path)
        || at_root.contains(&path)
        || LOCK_FILES.contains(&path)
        || is_in_installed_gem(path)
        || (extension(path) == "gemspec" && !path.contains('/'))
}

/// Files that tests have no business with, unless the recording saw one read them.
pub fn is_quiet(path: &str) -> bool {
    let name = file_name(path);
    let about_project =
        ["README", "CHANGELOG", "CHANGES", "HISTORY", "LICENSE", "LICENCE", "COPYING", "CONTRIBUTING", "CODEOWNERS"];
    let for_tools = [
        ".gitignore",
        ".gitattributes",
        ".editorconfig",
        ".dockerignore",
        ".gitlab-ci.yml",
        ".keep",
        ".gitkeep",
        ".mcp.json",
        "impact.toml",
    ];
    !in_tests(path)
        && (matches!(extension(path), "md" | "rdoc" | "adoc" | "rbs" | "rbi")
            || about_project.iter().any(|start| name.starts_with(start)))
        || for_tools.contains(&name)
        || name.starts_with(".rubocop")
        || ["doc/", "docs/", ".github/", ".circleci/", ".vscode/", ".cursor/", ".idea/"]
            .iter()
            .any(|folder| path.starts_with(folder))
}

/// Scratch output of the app and its tests.
pub fn is_scratch(path: &str) -> bool {
    in_folder(path, "tmp/") || in_folder(path, "log/")
}

/// Large folders that tools keep, and that no test lists.
pub fn is_tools_folder(path: &str) -> bool {
    matches!(file_name(path), ".git" | "node_modules")
}
