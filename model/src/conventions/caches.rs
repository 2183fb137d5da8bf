//! The calls by which Ruby, Rails and gems keep a value for later.

/// Macros that keep a method's result inside a gem.
pub const MEMOIZERS: &[&str] = &["memoize", "memo_wise"];
/// Macros for an attribute that Rails keeps on the class, though instances reach it too.
pub const CLASS_ATTRIBUTE_MACROS: &[&str] = &["cattr_", "mattr_", "thread_cattr_", "thread_mattr_", "class_attribute"];
/// Calls that leave a method behind, with the values that it closes over.
pub const METHOD_DEFINERS: &[&str] = &["define_method", "define_singleton_method", "class_eval", "instance_eval"];
/// Calls that put their argument in a collection.
pub const ADDERS: &[&str] = &["<<", "[]=", "push", "append", "unshift", "concat", "update", "store", "merge!"];
/// Calls that put their argument in a store of some kind, and as often mean something else.
pub const STORE_WRITERS: &[&str] = &["write", "set", "put", "add"];
/// Calls that run their block only if the receiver has no value for a key, and keep its result.
pub const KEY_FILLERS: &[&str] = &["compute_if_absent", "fetch_or_store"];
/// Questions whose answer is true while nothing is kept.
pub const ASKS_IF_EMPTY: &[&str] = &["nil?", "empty?", "blank?", "none?"];
/// Questions whose answer is true once something is kept.
pub const ASKS_IF_KEPT: &[&str] = &["present?", "any?", "key?", "has_key?", "include?", "member?"];
pub const RAISERS: &[&str] = &["raise", "fail", "throw", "abort", "exit"];
/// What programs change for its effect, not to keep a value.
pub const PROCESS_SETTINGS: &[&str] =
    &["ENV", "$VERBOSE", "$DEBUG", "$LOAD_PATH", "$:", "$stdin", "$stdout", "$stderr"];

/// Whether a call's block becomes a closure that outlives the call.
pub fn makes_closure(receiver: &str, method: &str) -> bool {
    matches!((receiver, method), (_, "define_method" | "define_singleton_method" | "lambda" | "proc") | ("Proc", "new"))
}

/// Whether a call makes an object that runs the block when first asked, and keeps its result.
pub fn defers_block(receiver: &str, method: &str) -> bool {
    match (receiver, method) {
        ("Hash" | "Map" | "Delay", "new") | ("Promises", "delay") => true,
        ("ConnectionPool", "new" | "wrap") | ("Wrapper", "new") => true,
        _ => receiver.ends_with("LocalVar") && method == "new",
    }
}

/// `Rails.cache.fetch`, and the same of any other cache.
pub fn fetches_from_cache(receiver: &str, method: &str) -> bool {
    receiver.to_ascii_lowercase().ends_with("cache") && method.starts_with("fetch")
}

/// For a call such as `const_set` or `const_defined?`, the kind of variable that it reaches by name.
pub fn reflected_variables(method: &str) -> Option<&str> {
    let family = ["_set", "_get", "_defined?", "?"].iter().find_map(|ending| method.strip_suffix(ending))?;
    ["instance_variable", "class_variable", "thread_variable", "const"].contains(&family).then_some(family)
}

/// Whether a library's file only reads or parses for its caller, and keeps nothing.
pub fn is_plumbing(path: &str) -> bool {
    let names = ["bootsnap", "csv", "erb", "fileutils", "json", "open-uri", "pathname", "psych", "yaml"];
    let parts = path.trim_end_matches(".rb").split('/');
    path.starts_with("<internal:") || parts.rev().take(3).any(|part| names.contains(&part))
}

/// A constant through which much else is reached, so that only the next calls tell what is asked for.
pub const HUBS: &[&str] = &["Rails"];
