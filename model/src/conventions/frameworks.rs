//! Where tests are kept, and the calls of Minitest, test-unit and RSpec.

use super::cucumber::{in_features, is_feature};
use super::folders::{after_folder, in_folder};
use crate::outline::{Argument, Symbol, SymbolKind};
use crate::records::Framework;
use crate::text::{file_name, stem};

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
pub const GROUPS: &[&str] = &[
    "describe",
    "context",
    "feature",
    "example_group",
    "xdescribe",
    "xcontext",
    "fdescribe",
    "fcontext",
    SUB_TEST_CASE,
];
/// test-unit's group, and its call that makes the next test one case for each row.
pub const SUB_TEST_CASE: &str = "sub_test_case";
pub const TEST_DATA: &str = "data";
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
/// Calls that define a matcher or a shared group, which any spec may ask for by name.
pub const SHARED_BY_NAME: &[&str] = &["define", "shared_examples", "shared_examples_for", "shared_context"];

/// The call that sets a framework up for all tests.
pub const CONFIGURE: &str = "configure";
pub const MINITEST_BASE: &str = "Minitest::Runnable";

/// Minitest::Spec numbers such a case by its position, where `test "x"` and `def test_x` have only their names.
pub fn is_numbered(case: &Symbol) -> bool {
    case.name != "test" && case.kind != SymbolKind::Method
}

/// Whether a gem words the name of such a case in its own way.
pub fn is_named_by_a_gem(case: &Symbol) -> bool {
    case.calls_one_of(&["its", "should", "test"])
}

/// The framework that a test file's name stands for, if any.
pub fn framework_by_name(path: &str) -> Option<Framework> {
    let endings =
        [("_test.rb", Framework::Minitest), ("_spec.rb", Framework::Rspec), (".feature", Framework::Cucumber)];
    endings.into_iter().find(|(ending, _)| path.ends_with(ending)).map(|(_, framework)| framework)
}

pub fn is_case(symbol: &Symbol) -> bool {
    match symbol.kind {
        SymbolKind::Method => symbol.name.starts_with("test_"),
        SymbolKind::Statement => symbol.receiver.is_none() && CASES.contains(&symbol.name.as_str()),
        _ => false,
    }
}

/// RSpec describes `it { is_expected.to eq 3 }` by its last expectation.
pub fn is_named_by_its_body(case: &Symbol) -> bool {
    case.name == "its" || matches!(case.arguments.first(), None | Some(Argument::Symbol(_)))
}

pub fn is_group(symbol: &Symbol) -> bool {
    symbol.kind == SymbolKind::Block && GROUPS.contains(&symbol.name.as_str())
}

pub fn in_tests(path: &str) -> bool {
    in_folder(path, "test/") || in_folder(path, "spec/") || in_features(path)
}

pub fn is_test(path: &str) -> bool {
    if is_feature(path) {
        return true;
    }
    let name = file_name(path);
    let is_named_so = name.ends_with("_test.rb")
        || name.ends_with("_spec.rb")
        || (name.starts_with("test_") && name.ends_with(".rb"));
    let is_sample = in_features(path)
        || ["fixtures/", "dummy/", "test/support/", "spec/support/"].iter().any(|folder| in_folder(path, folder));
    is_named_so
        && !name.starts_with("test_helper")
        && name != "test_case.rb"
        && in_tests(path)
        && (!is_sample || name.ends_with("_spec.rb") && !in_folder(path, "fixtures/"))
}

/// Whether a file is named as a test is that has none of the usual names: `tc_cart.rb` as `tc_tax.rb`.
pub fn is_named_like(path: &str, test: &str) -> bool {
    let ends = |path| stem(path).split_once('_').zip(stem(path).rsplit_once('_')).map(|(start, end)| (start.0, end.1));
    !is_test(test) && ends(path).zip(ends(test)).is_some_and(|(one, other)| one.0 == other.0 || one.1 == other.1)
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

pub fn may_drive_a_browser(path: &str) -> bool {
    is_system_test(path) || is_feature(path)
}

pub fn is_contract_test(path: &str) -> bool {
    in_test_folder(path, &["integration", "requests", "contract", "contracts"])
}
