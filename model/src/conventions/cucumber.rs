//! Where Cucumber's files are kept, and what its scenarios and step definitions look like in an outline.

use super::folders::in_folder;
use crate::outline::Symbol;
use crate::text::extension;

/// A feature is outlined in the words of Capybara's specs, so the rules for groups, set-up and cases serve it too.
pub const FEATURE: &str = "feature";
pub const RULE: &str = "context";
pub const BACKGROUND: &str = "background";
pub const SCENARIO: &str = "scenario";

/// Calls that define a step, given a pattern.
pub const STEP_DEFINERS: &[&str] = &["Given", "When", "Then", "And", "But"];

/// Those under `spec/` are Turnip's, which RSpec runs and places in its own way.
pub fn is_feature(path: &str) -> bool {
    extension(path) == "feature"
        && in_folder(path, "features/")
        && !["spec/", "fixtures/", "dummy/"].iter().any(|folder| in_folder(path, folder))
}

/// An app may have a folder `features/` of its own, so only these two in it count.
pub(super) fn in_features(path: &str) -> bool {
    is_feature(path) || in_folder(path, "features/step_definitions/") || in_folder(path, "features/support/")
}

/// The pattern of a step definition, if the source spells it out.
pub fn step_pattern(symbol: &Symbol) -> Option<&str> {
    symbol.literal().filter(|_| symbol.calls_one_of(STEP_DEFINERS) && symbol.receiver.is_none())
}
