//! The classes and constants of a map that is still in memory.

use impact_map_format::Map;
use impact_model::names::{Namespace, Resolved};
use impact_model::{Class, NodeSet, Topic, reference};
use rustc_hash::{FxHashMap, FxHashSet};

pub type Keys = FxHashMap<(Topic, String), NodeSet>;

pub struct Known<'a> {
    pub classes: FxHashMap<&'a str, &'a Class>,
    pub constants: FxHashSet<String>,
    /// The last segments of all of them: most names that code mentions are nobody's here.
    pub last_names: FxHashSet<String>,
    pub below: Option<&'a Below<'a>>,
}

/// The stored map that a few new footprints will be laid over. It knows the rest of the project.
pub struct Below<'a> {
    pub map: &'a Map,
    /// The symbols of its files that have changed or are gone.
    pub stale: NodeSet,
}

impl Below<'_> {
    /// Damage reads as nothing here. Making the segment reports it.
    pub fn has(&self, topic: Topic, key: &str) -> bool {
        self.map.lookup(topic, key).is_ok_and(|nodes| !nodes.is_subset(&self.stale))
    }
}

impl Namespace for Known<'_> {
    fn defines(&self, constant: &str) -> bool {
        self.constants.contains(constant) || self.is_below(Topic::Definition, constant)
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

    pub fn is_below(&self, topic: Topic, key: &str) -> bool {
        self.below.is_some_and(|below| below.has(topic, key))
    }

    pub fn look_up(&self, written: &str, nesting: &[&str]) -> Resolved {
        if self.below.is_some() || written.split("::").any(|segment| self.last_names.contains(segment)) {
            self.resolve(written, nesting)
        } else {
            Resolved::Unknown
        }
    }

    pub fn class(&self, name: &str) -> Option<&Class> {
        self.classes.get(name).copied()
    }
}
