//! Gems other than Rails and the test frameworks.

use crate::outline::Symbol;
use crate::text::{extension, file_name};

/// Whether a path lies in a gem that Bundler or RubyGems installed inside the project. No recording covers it.
pub fn is_in_installed_gem(path: &str) -> bool {
    let parts: Vec<&str> = path.split('/').collect();
    let is_gem_home = |parts: &[&str]| {
        parts[0] == "ruby"
            && parts[1].starts_with(|first: char| first.is_ascii_digit())
            && ["gems", "bundler", "extensions", "specifications", "bin"].contains(&parts[2])
    };
    parts.contains(&".bundle")
        || parts.windows(2).any(|pair| pair == ["vendor", "bundle"])
        || parts.windows(3).any(is_gem_home)
}

pub const RAKE_CALLS: &[&str] = &["task", "multitask", "file", "namespace", "desc"];
/// The call of factory_bot that defines one factory.
pub const FACTORY: &str = "factory";
pub const FACTORY_ALIASES: &str = "aliases";
pub const FACTORY_GEM: &str = "FactoryBot";
/// The calls of factory_bot that go through all factories.
pub const FACTORY_LISTERS: &[&str] = &["lint", "factories"];

pub fn is_rake(path: &str) -> bool {
    extension(path) == "rake" || file_name(path) == "Rakefile"
}

/// Whether a statement opens factory_bot's definitions.
pub fn defines_factories(symbol: &Symbol) -> bool {
    symbol.receiver.as_deref().is_some_and(|name| name.ends_with(FACTORY_GEM))
}

#[cfg(test)]
mod tests {
    use super::is_in_installed_gem;

    #[test]
    fn knows_a_gem_home_from_folders_that_look_like_one() {
        for path in ["vendor/bundle/a.rb", "deps/ruby/3.1.0/gems/tiny-1.0/lib/tiny.rb", "../.bundle/config"] {
            assert!(is_in_installed_gem(path), "{path}");
        }
        for path in ["vendors/bundle/a.rb", "lib/ruby/2fa.rb", "spec/fixtures/ruby/3.1/sample.rb"] {
            assert!(!is_in_installed_gem(path), "{path}");
        }
    }
}
