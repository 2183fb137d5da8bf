//! Where Rails keeps things, and what it calls them.

use super::folders::{after_folder, around_folder, in_folder};
use super::frameworks::in_tests;
use super::paths::is_yaml;
use crate::text::{extension, file_name, stem};

/// The class whose methods every view has, and every helper may override.
pub const VIEW_BASE: &str = "ActionView::Base";
/// The attributes by which tests find an element of a page.
pub const TEST_ID_ATTRIBUTES: &[&str] = &["testid", "test-id", "test_id", "data-test"];

/// The name by which Rails looks a view up: `products/index`, or `shared/share` for a partial.
pub fn view_name(path: &str) -> Option<String> {
    let rest = after_folder(path, "views/")?;
    let folder = rest.rsplit_once('/').map_or(String::new(), |(folder, _)| format!("{folder}/"));
    Some(folder + stem(rest).trim_start_matches('_'))
}

/// Rails mixes these into every view, though no code names them.
pub fn is_helper(path: &str) -> bool {
    in_folder(path, "app/helpers/") && path.ends_with("_helper.rb")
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

/// Code for running and deploying the app, which the test environment does not load by itself.
pub fn is_for_other_environments(path: &str) -> bool {
    let in_config = |(_, rest): (&str, &str)| {
        ["environments/development.rb", "environments/production.rb", "environments/staging.rb", "deploy.rb"]
            .contains(&rest)
            || rest.starts_with("deploy/")
    };
    around_folder(path, "config/").is_some_and(in_config)
        || around_folder(path, "db/").is_some_and(|(_, rest)| rest == "seeds.rb" || rest.starts_with("seeds/"))
}

/// The sections into which a file of settings may be divided.
pub const ENVIRONMENTS: &[&str] = &["default", "defaults", "development", "production", "shared", "staging", "test"];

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

/// The parent of applications and engines, whose class bodies configure the app.
pub const RAILTIE: &str = "Rails::Railtie";
pub const MODEL_BASE: &str = "ActiveRecord::Base";

/// Whether a macro of Active Record's adds a validation or a callback, which runs on a record.
pub fn is_model_hook(call: &str) -> bool {
    let checks = "absence acceptance comparison confirmation exclusion format inclusion length numericality presence size \
        uniqueness";
    let events = "commit create create_commit destroy destroy_commit find initialize rollback save save_commit touch update \
        update_commit validation";
    let is_among = |words: &str, word: &str| words.split(' ').any(|it| it == word);
    match call.split_once('_') {
        None => matches!(call, "validate" | "validates" | "validates!"),
        Some(("validates", "associated" | "each" | "with")) => true,
        Some(("validates", check)) => check.strip_suffix("_of").is_some_and(|check| is_among(checks, check)),
        Some((time, event)) => matches!(time, "before" | "around" | "after") && is_among(events, event),
    }
}

/// The calls of Ruby, Rails and mocks that ask a class what its instances would do.
pub const ASKS_ABOUT_INSTANCES: &[&str] = &[
    "method_defined?",
    "public_method_defined?",
    "protected_method_defined?",
    "private_method_defined?",
    "instance_method",
    "public_instance_method",
    "instance_double",
    "instance_spy",
    "any_instance",
    "allow_any_instance_of",
    "expect_any_instance_of",
    "validators",
    "validators_on",
    "_validators",
    "__callbacks",
    "_validate_callbacks",
    "_validation_callbacks",
    "_save_callbacks",
    "_create_callbacks",
    "_update_callbacks",
    "_destroy_callbacks",
    "_commit_callbacks",
    "_rollback_callbacks",
    "_touch_callbacks",
    "_find_callbacks",
    "_initialize_callbacks",
];

/// The macro that gives a model a class method for a query.
pub const SCOPE: &str = "scope";

pub fn is_association(call: &str) -> bool {
    matches!(call, "belongs_to" | "has_many" | "has_one")
}

/// With one of these words, an association takes part in validating, saving or destroying its owner.
pub const ACTIVE_ASSOCIATION_WORDS: &[&str] = &["belongs_to", "autosave", "dependent", "required", "touch", "validate"];
pub const COUNTER_CACHE: &str = "counter_cache";

/// The methods that an association of this name may define, writers aside.
pub fn association_methods(name: &str) -> Vec<String> {
    let singulars = [("s", ""), ("es", ""), ("ies", "y"), ("", "")];
    let ids = singulars.iter().filter_map(|(plural, own)| Some(format!("{}{own}_ids", name.strip_suffix(plural)?)));
    let verbs = ["", "build_", "create_", "reload_", "reset_"].iter().map(|verb| format!("{verb}{name}"));
    verbs.chain(ids).chain([format!("create_{name}!")]).collect()
}

/// Whether an association may have its name from a model, in the singular or the plural.
pub fn is_named_after(association: &str, model: &str, table: Option<&str>) -> bool {
    let own = crate::reference::last_segment(model).to_lowercase();
    association.replace('_', "").starts_with(own.trim_end_matches(['y', 's']))
        || table.is_some_and(|table| table.ends_with(association))
}

/// An accessor of which each subclass has its own value.
pub const CLASS_ATTRIBUTE: &str = "class_attribute";
pub const LOCALE_LISTER: &str = "available_locales";

/// Rails loads these as it boots, whatever their names.
pub fn is_initializer(path: &str) -> bool {
    in_folder(path, "config/initializers/")
}

pub fn in_config(path: &str) -> bool {
    in_folder(path, "config/")
}

/// A sample for `file_fixture`, which fills no table.
pub fn is_file_fixture(path: &str) -> bool {
    in_folder(path, "fixtures/files/")
}

/// The table that a fixture set fills, unless its model says otherwise.
pub fn table_of_fixtures(set: &str) -> String {
    set.replace('/', "_")
}

/// A table's name as SQL is indexed by it: without its schema, in small letters.
pub fn bare_table(table: &str) -> String {
    table.rsplit('.').next().unwrap_or(table).to_lowercase()
}

/// How many of its first arguments are tables, for a call in `schema.rb` that concerns nothing else.
pub fn tables_in_call(call: &str) -> Option<usize> {
    match call {
        "create_table" | "add_index" | "add_check_constraint" | "create_virtual_table" | "create_view" => Some(1),
        "add_foreign_key" => Some(2),
        _ => None,
    }
}

/// The word by which code renders a template.
pub fn template_word(path: &str) -> &str {
    stem(path).trim_start_matches('_')
}

/// The view, function or trigger that a file of SQL under `db/` defines, as `db/views/totals_v02.sql` does.
pub fn sql_object(path: &str) -> Option<String> {
    let is_version = |(_, version): &(&str, &str)| version.chars().all(|it| it.is_ascii_digit());
    let name = stem(path).rsplit_once("_v").filter(is_version).map_or(stem(path), |(name, _)| name);
    (in_folder(path, "db/") && extension(path) == "sql" && !is_schema(path)).then(|| name.to_lowercase())
}
