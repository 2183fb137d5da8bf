//! What the methods of Ruby itself do.

use crate::outline::{Symbol, SymbolKind};
use crate::reference;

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
pub const SUBCLASS_LISTERS: &[&str] = &["descendants", "subclasses", "each_object"];
pub const REQUIRES: &[&str] = &["require", "require_relative", "require_dependency", "autoload"];
/// Calls that take a method as it is at that moment.
pub const CAPTURES: &[&str] = &[
    "alias",
    "alias_method",
    "module_function",
    "memoize",
    "private",
    "protected",
    "public",
    "private_class_method",
    "undef",
    "undef_method",
    "remove_method",
    "public_class_method",
    "instance_method",
    "ruby2_keywords",
];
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
];
/// The comments that change how a file is read, if they stand before its code.
pub const MAGIC_COMMENTS: &[&str] = &["frozen_string_literal", "frozen-string-literal", "coding", SHAREABLE_COMMENT];
/// The one that counts anywhere.
pub const SHAREABLE_COMMENT: &str = "shareable_constant_value";
/// The receivers and methods that make a class, which a block may fill.
pub const CLASS_MAKERS: &[(&str, &str)] = &[("Struct", "new"), ("Class", "new"), ("Module", "new"), ("Data", "define")];
/// Calls that list a class's methods, so that no name tells which they find.
pub const METHOD_LISTERS: &[&str] = &[
    "methods",
    "public_methods",
    "private_methods",
    "protected_methods",
    "singleton_methods",
    "instance_methods",
    "public_instance_methods",
    "private_instance_methods",
    "protected_instance_methods",
    "action_methods",
];
pub const CONSTANT_LISTER: &str = "constants";
/// Calls that reach a method by a name that they are given, even a private one.
pub const DISPATCHERS: &[&str] = &["send", "__send__", "method"];
/// Calls that take the name of a constant.
pub const CONSTANT_CALLS: &[&str] =
    &["const_set", "const_get", "remove_const", "private_constant", "public_constant", "deprecate_constant"];
/// Calls that see a method's locals without naming them, and the parameters that a block has by using them.
pub const SEES_LOCALS: &[&str] = &[
    "binding",
    "eval",
    "local_variables",
    "instance_eval",
    "class_eval",
    "module_eval",
    "_1",
    "_2",
    "_3",
    "_4",
    "_5",
    "_6",
    "_7",
    "_8",
    "_9",
];

/// Ruby's macros for accessors, each with the endings of the methods that it defines for a name.
pub const ACCESSORS: &[(&str, &[&str])] =
    &[("attr_reader", &[""]), ("attr_writer", &["="]), ("attr_accessor", &["", "="])];

pub const CONSTRUCTOR: &str = "initialize";
/// What Ruby calls in place of a method that is not there.
pub const FALLBACK: &str = "method_missing";
/// Classes that code uses without naming them, through literals and results.
pub const CORE_CLASSES: &[&str] = &[
    "Array",
    "BasicObject",
    "Class",
    "Comparable",
    "Complex",
    "Data",
    "Date",
    "DateTime",
    "Dir",
    "Enumerable",
    "Enumerator",
    "Exception",
    "FalseClass",
    "File",
    "Float",
    "Hash",
    "IO",
    "Integer",
    "Kernel",
    "MatchData",
    "Math",
    "Method",
    "Module",
    "NilClass",
    "Numeric",
    "Object",
    "Pathname",
    "Proc",
    "Range",
    "Rational",
    "Regexp",
    "Set",
    "StandardError",
    "String",
    "Struct",
    "Symbol",
    "Thread",
    "Time",
    "TrueClass",
];

/// Ruby's classes for plain data, by way of which code gets at nothing else.
pub const VALUE_CLASSES: &[&str] = &["Array", "Data", "Float", "Hash", "Integer", "Set", "String", "Struct", "Symbol"];

/// Whether a call may get at a class that the code does not name, or alter the process.
pub fn acts_afar(call: &str) -> bool {
    let others = "at_exit autoload binding const_get const_set constantize eval instance_exec load public_send \
        safe_constantize singleton_class srand superclass system trap";
    [ALTERATIONS, REOPENERS, DISPATCHERS, REQUIRES].iter().any(|calls| calls.contains(&call))
        || others.split_whitespace().any(|it| it == call)
}

pub fn is_hook(method: &str) -> bool {
    HOOKS.contains(&method) || catches_missing(method)
}

/// `method_missing`, `const_missing` and `respond_to_missing?`
pub fn catches_missing(method: &str) -> bool {
    method.trim_end_matches('?').ends_with("_missing")
}

/// The method that Ruby calls on a module when this call mixes it in.
pub fn hook_of_mixin(call: &str) -> Option<&'static str> {
    match call {
        "include" => Some("included"),
        "extend" => Some("extended"),
        "prepend" => Some("prepended"),
        _ => None,
    }
}

pub const SUBCLASS_HOOK: &str = "inherited";
pub const DEFINITION_HOOKS: &[&str] = &["method_added", "singleton_method_added"];

/// Whether a call reads Ruby from a file.
pub fn loads_code(call: &str) -> bool {
    REQUIRES.contains(&call) || call == "load"
}

/// The ways in which `require` may spell a path: `lib/shop/cart`, `shop/cart`, `cart`.
pub fn feature_names(path: &str) -> impl Iterator<Item = &str> {
    let bare = path.strip_suffix(".rb").unwrap_or(path);
    std::iter::once(bare).chain(bare.match_indices('/').map(move |(at, _)| &bare[at + 1..]))
}

/// Whether a call declares methods that read a variable of the same name.
pub fn declares_accessors(call: &str) -> bool {
    call.contains("attr")
}

/// The patterns of computed names that fit a method: `on_*` and `*_save` for `on_save`.
pub fn name_patterns(method: &str) -> impl Iterator<Item = String> {
    method.match_indices('_').flat_map(|(at, _)| [format!("{}*", &method[..=at]), format!("*{}", &method[at..])])
}

/// Whether any code at all may read what is written there.
pub fn is_global(target: &str) -> bool {
    target == "ENV" || target.starts_with('$')
}

/// Whether what a symbol of some kind writes there outlives the object that it runs on.
pub fn is_shared(target: &str, writer: SymbolKind) -> bool {
    match target.chars().next() {
        Some('@') => target.starts_with("@@") || writer == SymbolKind::SingletonMethod,
        first => first != Some('.'),
    }
}

/// Whether a method uses or sets something that outlives every object.
pub fn shares_state(method: &Symbol) -> bool {
    let variables = method.words(reference::VARIABLE).filter(|name| !is_of_last_match(name));
    variables.chain(method.words(reference::WRITES)).any(|name| is_shared(name, method.kind))
}

pub fn lists_classes(call: &str) -> bool {
    SUBCLASS_LISTERS.contains(&call) || call == CONSTANT_LISTER
}

/// `$1`, `$~` and the like, which look global and belong to one call.
pub fn is_of_last_match(variable: &str) -> bool {
    let name = variable.strip_prefix('$').unwrap_or_default();
    matches!(name, "~" | "&" | "`" | "'" | "+") || name.parse::<u32>().is_ok_and(|group| group > 0)
}
