//! The classes and constants of a map that is still in memory.

use impact_model::names::{Namespace, Resolved};
use impact_model::{Class, NodeSet, Topic, reference};
use rustc_hash::{FxHashMap, FxHashSet};

pub type Keys = FxHashMap<(Topic, String), NodeSet>;

pub struct Known<'a> {
    pub classes: FxHashMap<&'a str, &'a Class>,
    pub constants: FxHashSet<String>,
    /// The last segments of all of them: most names that code mentions are nobody's here.
    pub last_names: FxHashSet<String>,
}

impl Namespace for Known<'_> {
    fn defines(&self, constant: &str) -> bool {
        self.constants.contains(constant)
    }

    fn parents(&self, class: &str) -> &[String] {
        self.classes.get(class).map_or(&[], |class| &class.parents)
    }
}

impl Known<'_> {
    pub fn add(&mut self, constant: &str) {
        self.last_names.insert(reference::last_segment(constant).to_owned());
        self.constants.insert(constant.to_owned());
    }

    pub fn look_up(&self, written: &str, nesting: &[&str]) -> Resolved {
        if written.split("::").any(|segment| self.last_names.contains(segment)) {
            self.resolve(written, nesting)
        } else {
            Resolved::Unknown
        }
    }

    pub fn class(&self, name: &str) -> Option<&Class> {
        self.classes.get(name).copied()
    }
}
