//! What the methods of Ruby itself do.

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
/// The comments that change how a file is read, if they stand before its code.
pub const MAGIC_COMMENTS: &[&str] = &["frozen_string_literal", "frozen-string-literal", "coding", SHAREABLE_COMMENT];
/// The one that counts anywhere.
pub const SHAREABLE_COMMENT: &str = "shareable_constant_value";
/// The receivers and methods that make a class, which a block may fill.
pub const CLASS_MAKERS: &[(&str, &str)] = &[("Struct", "new"), ("Class", "new"), ("Module", "new"), ("Data", "define")];
