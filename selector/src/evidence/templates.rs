//! Templates: whoever rendered one, or looked for one of its name.

use std::collections::BTreeSet;

use impact_map_format::Topic;

use super::{Reach, Resolution, Trail, Walk, noted};
use crate::change::ChangedFile;
use crate::selection::{Edit, How, SymbolReport};
use crate::weights::Signal;
use crate::{Result, conventions, text};

impl Walk<'_> {
    pub fn template(&mut self, file: &ChangedFile, trail: Trail) -> Result<Resolution> {
        let (path, before) = (file.path.as_str(), self.hits);
        self.touched.insert(text::stem(path).trim_start_matches('_').to_owned());
        let recorded = self.map.find_file(path)?.filter(|(_, entry)| !entry.symbols.is_empty());
        if let Some((id, _)) = recorded {
            let rendering = self.view(id)?.ran_anything()?;
            self.reach(&rendering, Signal::Runs, Reach::Full, format!("renders {path}"), trail);
        }
        self.as_data(file, trail)?;
        // A new variant, format or locale may be chosen in place of what was rendered.
        if let Some(name) = conventions::view_name(path).filter(|_| {
            recorded.is_none() && (file.old.is_none() || self.map.find_file(path).is_ok_and(|it| it.is_none()))
        }) {
            if self.has_signal("templates") {
                self.reach_key(
                    (Topic::Template, &name),
                    Signal::Names,
                    Reach::Full,
                    format!("looks for the template {name}"),
                    trail,
                )?;
            }
            let same_name = &path[..path.len() - text::file_name(path).len() + text::stem(path).len()];
            for (id, sibling) in self.map.files_under(&format!("{same_name}."))? {
                let rendering = self.view(id)?.ran_anything()?;
                self.reach(&rendering, Signal::Names, Reach::Full, format!("renders {}", sibling.path), trail);
            }
        }
        self.drain()?;
        let is_observed = self.hits > before;
        self.test_ids(file, trail)?;
        let change = if file.old.is_none() {
            Edit::Added
        } else if file.new.is_none() {
            Edit::Removed
        } else {
            Edit::Modified
        };
        self.findings.symbols.push(SymbolReport { name: path.to_owned(), path: path.to_owned(), change });
        if is_observed {
            return Ok((How::Exact, None));
        }
        self.by_convention(path, trail)?;
        self.drain()?;
        Ok(noted(if self.hits > before { How::Convention } else { How::Unresolved }, "no recorded test renders it"))
    }

    /// The tests that name a `data-testid` which came or went, recorded or not.
    pub fn test_ids(&mut self, file: &ChangedFile, trail: Trail) -> Result<()> {
        let Some((old, new)) = file.texts() else { return Ok(()) };
        let ids = |text: &[u8]| -> BTreeSet<String> {
            impact_syntax::test_ids(&String::from_utf8_lossy(text)).map(str::to_owned).collect()
        };
        for id in ids(old).symmetric_difference(&ids(new)) {
            self.reach_key((Topic::Name, id), Signal::Names, Reach::Weak, format!("names the test id {id}"), trail)?;
            self.touched.insert(id.clone());
            self.findings.test_ids.insert(id.clone());
        }
        Ok(())
    }
}
