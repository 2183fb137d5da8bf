//! What paths and names mean in Ruby and Rails projects. Every convention is here, and each applies
//! at any depth, so that engines, packs and plugins follow it too.

use std::collections::BTreeSet;

use crate::text::{extension, file_name, stem};

fn in_folder(path: &str, folder: &str) -> bool {
    after_folder(path, folder).is_some()
}

/// Splits a path around the first `folder` in it, which ends in a slash: `(root, rest)`.
fn around_folder<'a>(path: &'a str, folder: &str) -> Option<(&'a str, &'a str)> {
    let (at, _) = path.match_indices(folder).find(|(at, _)| *at == 0 || path[..*at].ends_with('/'))?;
    Some((&path[..at], &path[at + folder.len()..]))
}

fn after_folder<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    around_folder(path, folder).map(|(_, rest)| rest)
}

pub fn is_ruby(path: &str) -> bool {
    matches!(extension(path), "rb" | "rake" | "ru" | "gemspec" | "thor") && !is_view(path)
        || matches!(file_name(path), "Rakefile" | "Gemfile")
}

pub fn is_template(path: &str) -> bool {
    is_view(path) || matches!(extension(path), "erb" | "haml" | "slim" | "builder" | "jbuilder" | "rabl" | "liquid")
}

fn is_view(path: &str) -> bool {
    in_folder(path, "app/views/") && (extension(path) != "rb" || file_name(path).matches('.').count() > 1)
}

/// The name by which Rails looks a view up: `products/index`, or `shared/share` for a partial.
pub fn view_name(path: &str) -> Option<String> {
    let rest = after_folder(path, "views/")?;
    let folder = rest.rsplit_once('/').map_or(String::new(), |(folder, _)| format!("{folder}/"));
    Some(folder + stem(rest).trim_start_matches('_'))
}

/// The class whose methods every view has, and every helper may override.
pub const VIEW_BASE: &str = "ActionView::Base";

/// Rails mixes these into every view, though no code names them.
pub fn is_helper(path: &str) -> bool {
    in_folder(path, "app/helpers/") && path.ends_with("_helper.rb")
}

pub fn is_yaml(path: &str) -> bool {
    matches!(extension(path), "yml" | "yaml")
}

pub fn is_locale(path: &str) -> bool {
    is_yaml(path) && in_locales(path)
}

pub fn in_locales(path: &str) -> bool {
    in_folder(path, "config/locales/")
}

/// The names of the fixture sets that a file may belong to: `users.yml`, or any YAML under `users/`.
pub fn fixture_sets(path: &str) -> Vec<&str> {
    let Some(rest) = after_folder(path, "fixtures/").filter(|_| is_yaml(path)) else { return Vec::new() };
    let set = rest.rsplit_once('.').map_or(rest, |(set, _)| set);
    std::iter::once(set).chain(set.match_indices('/').map(|(at, _)| &set[..at])).collect()
}

pub fn is_schema(path: &str) -> bool {
    in_folder(path, "db/") && (path.ends_with("schema.rb") || path.ends_with("structure.sql"))
}

pub fn is_migration(path: &str) -> bool {
    after_folder(path, "db/").is_some_and(|rest| rest.contains("migrate/")) && extension(path) == "rb"
}

pub fn is_routes(path: &str) -> bool {
    after_folder(path, "config/").is_some_and(|rest| rest == "routes.rb" || rest.starts_with("routes/"))
}

/// Code that configures the app while it boots.
pub fn is_boot(path: &str) -> bool {
    let configures = |rest: &str| {
        ["initializers/", "environments/"].iter().any(|folder| rest.starts_with(folder)) || !rest.contains('/')
    };
    around_folder(path, "config/")
        .is_some_and(|(root, rest)| configures(rest) && !in_folder(root, "lib/") && !in_folder(root, "app/"))
}

/// Whether a folder, which is empty or ends in a slash, is usually on Ruby's load path.
pub fn is_load_path(folder: &str) -> bool {
    let mut names = folder.trim_end_matches('/').rsplit('/');
    matches!(names.next(), Some("" | "lib" | "test" | "spec" | "src")) || names.next() == Some("app")
}

/// Whether YAML has ERB that does more than give a value.
pub fn has_erb_logic(text: &[u8]) -> bool {
    memchr::memmem::find_iter(text, b"<%").any(|at| text.get(at + 2) != Some(&b'='))
}

pub fn is_rake(path: &str) -> bool {
    extension(path) == "rake"
}

/// Files whose every change may alter every test.
pub fn is_whole_suite(path: &str) -> bool {
    let is_helper =
        matches!(file_name(path), "test_helper.rb" | "spec_helper.rb" | "rails_helper.rb" | "minitest_helper.rb");
    let at_root =
        ["Gemfile", "Gemfile.lock", "gems.rb", "gems.locked", ".rspec", ".ruby-version", ".tool-versions", "mise.toml"];
    is_helper && in_tests(path)
        || at_root.contains(&path)
        || impact_map_format::is_in_installed_gem(path)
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
        "impact.toml",
    ];
    !in_tests(path)
        && (matches!(extension(path), "md" | "rdoc" | "adoc" | "rbs" | "rbi")
            || about_project.iter().any(|start| name.starts_with(start)))
        || for_tools.contains(&name)
        || name.starts_with(".rubocop")
        || ["doc/", "docs/", ".github/", ".circleci/", ".vscode/", ".idea/"]
            .iter()
            .any(|folder| path.starts_with(folder))
}

/// Scratch output of the app and its tests.
pub fn is_scratch(path: &str) -> bool {
    in_folder(path, "tmp/") || in_folder(path, "log/")
}

/// What only a browser runs or shows.
pub fn is_asset(path: &str) -> bool {
    let folders = [
        "app/assets/",
        "app/javascript/",
        "app/frontend/",
        "app/components/",
        "public/",
        "vendor/assets/",
        "vendor/javascript/",
    ];
    let kinds = ["js", "mjs", "jsx", "ts", "tsx", "vue", "svelte", "coffee", "css", "scss", "sass", "less"];
    !in_tests(path) && (kinds.contains(&extension(path)) || folders.iter().any(|folder| in_folder(path, folder)))
        || ["package.json", "package-lock.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock"].contains(&path)
}

/// The name in `data-controller` of a Stimulus controller: `users--list-item`.
pub fn stimulus_name(path: &str) -> Option<String> {
    let (name, _) = after_folder(path, "controllers/").unwrap_or(file_name(path)).rsplit_once('.')?;
    let name = name.strip_suffix("_controller").or(name.strip_suffix("-controller")).filter(|_| is_asset(path))?;
    Some(name.replace('_', "-").replace('/', "--"))
}

/// The controller that a file defines, as routes name it: `admin/users`.
pub fn controller_name(path: &str) -> Option<&str> {
    after_folder(path, "app/controllers/")?.strip_suffix("_controller.rb")
}

/// The root of the pack or engine whose public interface holds this file.
pub fn interface_root(path: &str) -> Option<&str> {
    around_folder(path, "app/public/").map(|(root, _)| root)
}

pub fn in_tests(path: &str) -> bool {
    in_folder(path, "test/") || in_folder(path, "spec/")
}

pub fn is_test(path: &str) -> bool {
    let name = file_name(path);
    let is_named_so = name.ends_with("_test.rb")
        || name.ends_with("_spec.rb")
        || (name.starts_with("test_") && name.ends_with(".rb"));
    let is_sample =
        ["fixtures/", "dummy/", "test/support/", "spec/support/"].iter().any(|folder| in_folder(path, folder));
    is_named_so
        && !name.starts_with("test_helper")
        && name != "test_case.rb"
        && in_tests(path)
        && (!is_sample || name.ends_with("_spec.rb") && !in_folder(path, "fixtures/"))
}

/// Code among the tests that is neither a test nor a sample for one.
pub fn is_test_support(path: &str) -> bool {
    in_tests(path) && !is_test(path) && !in_folder(path, "fixtures/") && !in_folder(path, "dummy/")
}

fn in_test_folder(path: &str, kinds: &[&str]) -> bool {
    let rest = after_folder(path, "test/").or(after_folder(path, "spec/"));
    rest.and_then(|rest| rest.split_once('/')).is_some_and(|(kind, _)| kinds.contains(&kind))
}

pub fn is_system_test(path: &str) -> bool {
    in_test_folder(path, &["system", "features"])
}

pub fn is_contract_test(path: &str) -> bool {
    in_test_folder(path, &["integration", "requests", "contract", "contracts"])
}

/// The stems of the tests that are written for a file: `user` for `user_test.rb`, `user_spec.rb` or `test_user.rb`.
pub fn subjects(path: &str) -> Vec<String> {
    let of_controller = |name: &str| vec![format!("{}_controller", file_name(name)), file_name(name).to_owned()];
    if let Some((folder, _)) = after_folder(path, "app/views/").and_then(|rest| rest.rsplit_once('/')) {
        return of_controller(folder);
    }
    controller_name(path).map_or_else(|| vec![stem(path).to_owned()], of_controller)
}

pub fn subject_of_test(path: &str) -> &str {
    let name = stem(path);
    name.strip_suffix("_test").or(name.strip_suffix("_spec")).or(name.strip_prefix("test_")).unwrap_or(name)
}

/// The words of a file's name, or of a view's folder, cut so that a plural is the same as its singular.
pub fn name_words(path: &str) -> BTreeSet<&str> {
    let folder = after_folder(path, "app/views/").and_then(|rest| rest.rsplit_once('/'));
    let words = folder.map_or(stem(path), |(folder, _)| folder).split(['_', '/']);
    let words = words.filter(|word| !matches!(*word, "" | "test" | "spec"));
    words.map(|word| ["ies", "y", "s"].iter().find_map(|ending| word.strip_suffix(ending)).unwrap_or(word)).collect()
}

/// Those that say what it is about, and not what kind of thing it is.
pub fn topic_words(path: &str) -> BTreeSet<&str> {
    let mut words = name_words(path);
    words.retain(|word| !matches!(*word, "controller" | "helper"));
    words
}

/// How well a test's folders mirror a file's: higher is closer, and None is another root or namespace.
pub fn nearness(file: &str, test: &str, roots: &[String]) -> Option<usize> {
    let root_of = |path| {
        let configured = roots
            .iter()
            .map(|root| root.trim_end_matches('/'))
            .find(|root| str::starts_with(path, &format!("{root}/")));
        let by_layout = || {
            ["app/", "lib/", "test/", "spec/"]
                .iter()
                .filter_map(|folder| around_folder(path, folder))
                .map(|(root, _)| root.len())
                .min()
        };
        &path[..configured.map(|root| root.len() + 1).or_else(by_layout).unwrap_or(0)]
    };
    let (file_root, test_root) = (root_of(file), root_of(test));
    if !test_root.is_empty() && test_root != file_root {
        return None;
    }
    let shared = test.rsplit('/').skip(1).filter(|folder| file.rsplit('/').skip(1).any(|own| own == *folder)).count();
    let strange = test[test_root.len()..].matches('/').count().saturating_sub(shared);
    Some((100 + 2 * shared).saturating_sub(strange.saturating_sub(2)))
}

/// Calls that define one test case.
pub const CASES: &[&str] = &[
    "it",
    "specify",
    "example",
    "scenario",
    "test",
    "its",
    "should",
    "xit",
    "fit",
    "xspecify",
    "xscenario",
    "focus",
    "skip",
    "pending",
];
/// Calls that define a group of cases.
pub const GROUPS: &[&str] =
    &["describe", "context", "feature", "example_group", "xdescribe", "xcontext", "fdescribe", "fcontext"];
/// Calls in a group that prepare its cases and cannot define any.
pub const SET_UP: &[&str] = &[
    "let",
    "let!",
    "let_it_be",
    "subject",
    "subject!",
    "before",
    "after",
    "around",
    "setup",
    "teardown",
    "before_all",
    "fixtures",
    "background",
    "given",
];
/// Other calls whose block is a method's body in all but name.
pub const DEFERRED: &[&str] = &["define_method", "define_singleton_method", "task", "lambda", "proc", "at_exit"];
/// Calls that loop over, or open, their receiver without changing it.
pub const ITERATORS: &[&str] = &[
    "each",
    "each_with_index",
    "each_pair",
    "each_key",
    "each_value",
    "each_line",
    "map",
    "flat_map",
    "times",
    "upto",
    "open",
    "foreach",
    "glob",
    "tap",
];
/// Calls whose block is a body of their receiver.
pub const REOPENERS: &[&str] = &["class_eval", "module_eval", "class_exec", "module_exec", "instance_eval"];
/// Calls that alter the class which receives them.
pub const ALTERATIONS: &[&str] = &["include", "prepend", "extend", "class_eval", "define_method", "alias_method"];
/// Calls that define a matcher or a shared group, which any spec may ask for by name.
pub const SHARED_BY_NAME: &[&str] = &["define", "shared_examples", "shared_examples_for", "shared_context"];
pub const SUBCLASS_LISTERS: &[&str] = &["descendants", "subclasses", "each_object"];
pub const REQUIRES: &[&str] = &["require", "require_relative", "require_dependency", "autoload"];
/// Calls that take a method as it is at that moment.
pub const CAPTURES: &[&str] =
    &["alias", "alias_method", "module_function", "memoize", "private", "protected", "public", "private_class_method"];
pub const MUTATORS: &[&str] = &[
    "<<", "push", "append", "prepend", "unshift", "concat", "insert", "add", "store", "update", "merge", "delete",
    "clear", "replace", "register",
];
/// Methods that Ruby or a framework calls, if they exist, without any of the project's code naming them.
pub const HOOKS: &[&str] = &[
    "to_str",
    "to_ary",
    "to_a",
    "to_h",
    "to_hash",
    "to_i",
    "to_int",
    "to_f",
    "to_proc",
    "to_sym",
    "to_path",
    "to_io",
    "coerce",
    "call",
    "each",
    "empty?",
    "marshal_dump",
    "marshal_load",
    "encode_with",
    "init_with",
    "deconstruct",
    "deconstruct_keys",
    "succ",
    "perform",
    "render_in",
    "table_name_prefix",
    "table_name_suffix",
    "persisted?",
    "to_model",
    "use_relative_model_naming?",
    "authenticate",
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_for_the_whole_suite_matches_its_file() {
        for path in [
            "Gemfile.lock",
            ".rspec",
            ".ruby-version",
            "test/test_helper.rb",
            "packs/a/spec/spec_helper.rb",
            "shop.gemspec",
        ] {
            assert!(is_whole_suite(path), "{path}");
        }
        assert!(!is_whole_suite("lib/shop/test_helper.rb") && !is_whole_suite("spec/fixtures/Gemfile.lock"));
    }

    #[test]
    fn folders_match_by_whole_names_at_any_depth() {
        assert!(is_locale("engines/shop/config/locales/en.yml") && !is_locale("myconfig/locales/en.yml"));
        assert!(is_test("plugins/a/test/unit/b_test.rb") && !is_test("lib/latest/b_test.rb"));
        assert_eq!(view_name("packs/a/app/views/shared/_share.html+phone.erb").unwrap(), "shared/share");
        assert_eq!(
            stimulus_name("app/javascript/controllers/users/list_item_controller.js").unwrap(),
            "users--list-item"
        );
        assert_eq!(fixture_sets("test/fixtures/admin/users.yml"), ["admin/users", "admin"]);
    }

    #[test]
    fn the_mirroring_test_is_nearest() {
        let near = |test| nearness("packs/a/app/models/admin/user.rb", test, &[]);
        assert!(near("packs/a/test/models/admin/user_test.rb") > near("packs/a/test/models/user_test.rb"));
        assert_eq!(near("packs/b/test/models/admin/user_test.rb"), None);
    }
}
