//! Constants and classes, which are depended on without any of their lines being run.

use impact_map_format::Topic;

use super::{Reach, Trail, Walk};
use crate::Result;
use crate::symbols::names::Namespace;
use crate::symbols::reference::last_segment;
use crate::weights::Signal;

fn owner_of(constant: &str) -> Option<&str> {
    constant.rsplit_once("::").map(|(owner, _)| owner)
}

impl Walk<'_> {
    /// The value of a constant is in doubt.
    pub fn constant(&mut self, full: &str, trail: Trail) -> Result<()> {
        let name = last_segment(full);
        self.touched.insert(name.to_owned());
        let mut readers = self.map.lookup(Topic::Constant, full)? | self.map.lookup(Topic::LooseConstant, name)?;
        if let Some(owner) = owner_of(full) {
            let users = self.map.lookup(Topic::User, owner)?;
            readers |= self.map.lookup(Topic::OwnConstant, name)? & &users;
            readers |= self.map.lookup(Topic::Name, "constants")? & &users;
            if impact_map_format::cases_of(&readers).is_empty() && self.has_foreign_superclass(owner)? {
                // A gem may read it from the class.
                self.reach(&users, Signal::Uses, Reach::Weak, format!("uses {owner}"), trail);
            }
        }
        self.reach(&readers, Signal::Names, Reach::Full, format!("runs code that names {full}"), trail);
        Ok(())
    }

    fn has_foreign_superclass(&self, class: &str) -> Result<bool> {
        let (own, everyones) = (self.map.lineage(class)?, self.map.lineage("Object")?);
        for ancestor in own.iter().filter(|ancestor| !everyones.contains(ancestor)) {
            if self.map.class(ancestor)?.is_some_and(|class| class.foreign) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A constant or class that was not there: it answers who asked in vain, and shadows others of its name.
    pub fn new_constant(&mut self, full: &str, trail: Trail) -> Result<()> {
        self.constant(full, trail)?;
        let naming = self.map.lookup(Topic::Name, last_segment(full))?;
        if let Some(owner) = owner_of(full).filter(|_| !naming.is_empty()) {
            let within = self.map.lookup(Topic::User, owner)? | self.under(Topic::User, &format!("{owner}::"))?;
            let mut shadowed = &naming & within;
            for (view, index) in self.symbols_in(&naming)? {
                if view.names.nesting(view.outline, index).contains(&owner) {
                    shadowed.extend(view.node(index).map(impact_map_format::Node::number));
                }
            }
            self.reach(
                &shadowed,
                Signal::Names,
                Reach::Full,
                format!("runs code in which {full} shadows another"),
                trail,
            );
        }
        Ok(())
    }

    /// Whoever has to do with a class, a subclass or an includer.
    pub fn users(&mut self, class: &str, trail: Trail) -> Result<()> {
        self.touched.insert(last_segment(class).to_owned());
        self.reach_key((Topic::User, class), Signal::Uses, Reach::Weak, format!("uses {class}"), trail)?;
        if self.map.class(class)?.is_none() {
            // No body opened it, as with `Struct.new`, so its instances were not watched.
            self.reach_key((Topic::Constant, class), Signal::Uses, Reach::Weak, format!("uses {class}"), trail)?;
        }
        // An instance that is made outside any test may be handed to any of them.
        self.reach_key((Topic::Kept, class), Signal::Uses, Reach::Full, format!("makes a {class}"), trail)
    }

    /// What the body of a class declares is in doubt.
    pub fn declarations(&mut self, class: &str, trail: Trail) -> Result<()> {
        if !self.seen_files.insert((class.to_owned(), "declarations")) {
            self.hits += usize::from(!self.map.lookup(Topic::User, class)?.is_empty());
            return Ok(());
        }
        if self.map.lineage(class)?.iter().any(|ancestor| ancestor == "Rails::Railtie") {
            self.whole_suite(trail, format!("{class} configures the app"));
        } else if self.map.class(class)?.is_some_and(|class| class.foreign) {
            self.whole_suite(trail, format!("it alters {class}, which is not the project's own"));
        }
        self.users(class, trail)
    }
}
