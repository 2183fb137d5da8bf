//! The calls of Rails' routes file.

/// The endpoint that the recorder notes for code which goes through all routes.
pub const ALL_ROUTES: &str = "*";
/// Calls whose block holds routes.
pub const ROUTE_SETS: &[&str] = &["draw", "append", "prepend"];
/// Calls that shape routes which are drawn elsewhere, or that no request or link is tied to.
pub const UNTRACEABLE_IN_ROUTES: &[&str] = &["default_url_options", "direct", "resolve", "draw", "=", "instance_eval"];
/// Calls that add a route, beside `resource` and `resources`.
pub const ROUTE_VERBS: &[&str] =
    &["get", "post", "put", "patch", "delete", "match", "root", "mount", "options", "concerns"];
pub const RESOURCES: &[&str] = &["resource", "resources"];
/// Calls whose argument is no part of a path.
pub const PATHLESS_ROUTES: &[&str] =
    &["concern", "concerns", "controller", "constraints", "defaults", "authenticate", "root"];
/// A call whose argument is a path only if it is a string.
pub const ROUTE_SCOPE: &str = "scope";
/// Options that give a route another path than its name says.
pub const PATH_OPTIONS: &[&str] = &["path", "shallow", "module"];
pub const ACTION_OPTIONS: &[&str] = &["only", "except"];
/// The option that names a route's helpers.
pub const ROUTE_ALIAS: &str = "as";
pub const ROUTE_CONCERN: &str = "concern";
pub const ROUTE_CONCERN_USE: &str = "concerns";

/// Whether all of a routes file is routes, as in one that `draw` pulls in.
pub fn is_drawn_file(path: &str) -> bool {
    !path.ends_with("routes.rb")
}

/// The fixed segments of a path as a route spells it, leaving out optional parts.
pub fn route_segments(path: &str) -> impl Iterator<Item = &str> {
    let is_fixed = |part: &&str| !part.contains([':', '*']) && !part.bytes().all(|byte| byte.is_ascii_digit());
    path.split('(').next().unwrap_or(path).split(['/', '.']).filter(is_fixed)
}

/// The helpers that a route of this name may define.
pub fn route_helpers(name: &str) -> impl Iterator<Item = String> {
    let of_stem =
        |stem| ["", "new_", "edit_"].map(|action| ["path", "url"].map(|kind| format!("{action}{stem}_{kind}")));
    [name, name.strip_suffix('s').unwrap_or(name)].into_iter().flat_map(of_stem).flatten()
}
