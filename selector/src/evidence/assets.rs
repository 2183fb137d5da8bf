//! Scripts, styles and images, which only a browser uses.

use impact_map_format::{NodeSet, Topic};

use super::{Reach, Trail, Walk};
use crate::change::ChangedFile;
use crate::weights::Signal;
use crate::{Result, conventions, text};

impl Walk<'_> {
    pub fn asset(&mut self, file: &ChangedFile, trail: Trail) -> Result<()> {
        let path = file.path.as_str();
        self.test_ids(file, trail)?;
        if file.new.is_none() {
            // An asset pipeline raises when a page asks for an asset that is gone.
            self.reach_key(
                (Topic::Name, text::stem(path)),
                Signal::Static,
                Reach::Weak,
                format!("runs code that names {path}"),
                trail,
            )?;
        }
        let mut naming = NodeSet::new();
        if let Some(name) = conventions::stimulus_name(path) {
            naming = self.map.lookup(Topic::Name, &name)?;
            self.reach(
                &naming,
                Signal::Names,
                Reach::Weak,
                format!("renders a page that names the Stimulus controller {name}"),
                trail,
            );
            self.touched.insert(name);
        }
        // The pages that a recorded system test visits are known, and those of the others are not.
        let map = self.map;
        let is_unrecorded =
            |test: &str| map.find_file(test).is_ok_and(|found| found.is_some_and(|(_, entry)| entry.cases.is_empty()));
        let wanted = |test: &str| conventions::is_system_test(test) && (naming.is_empty() || is_unrecorded(test));
        self.pick_files(wanted, &format!("is a system test, and a browser may load {path}"), trail)
    }
}
