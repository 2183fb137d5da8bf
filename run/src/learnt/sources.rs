//! The working tree's files as a run found them, each parsed at most once.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use impact_map_format::{BlobId, Outline};
use rustc_hash::FxHashMap;

use impact_selector::change::{as_text, read_file};
use impact_selector::git::{Entry, EntryKind};
use impact_selector::{Result, Selector};
use impact_syntax::diff;

pub struct Sources<'a> {
    pub selector: &'a Selector,
    pub files: BTreeMap<String, Entry>,
    outlines: RefCell<FxHashMap<String, Rc<Cow<'a, Outline>>>>,
}

impl<'a> Sources<'a> {
    pub fn new(selector: &'a Selector) -> Result<Self> {
        Ok(Self { selector, files: selector.project.repo.files(None)?, outlines: RefCell::default() })
    }

    pub fn blob(&self, path: &str) -> Option<&BlobId> {
        self.files.get(path).map(|entry| &entry.id)
    }

    /// The map's own outline, where the file is as it was recorded.
    pub fn outline(&self, path: &str) -> Result<Rc<Cow<'a, Outline>>> {
        if let Some(known) = self.outlines.borrow().get(path) {
            return Ok(Rc::clone(known));
        }
        let map = &self.selector.map;
        let outline = Rc::new(match map.find_file(path)? {
            Some((id, entry))
                if !entry.symbols.is_empty() && entry.blob.is_some() && entry.blob.as_ref() == self.blob(path) =>
            {
                Cow::Borrowed(&map.symbols(id)?.outline)
            }
            _ => {
                let text = read_file(&self.selector.project.repo, path, EntryKind::File).and_then(as_text);
                Cow::Owned(impact_syntax::outline(path, text.as_deref()))
            }
        });
        self.outlines.borrow_mut().insert(path.to_owned(), Rc::clone(&outline));
        Ok(outline)
    }
}

/// Follows lines from one version of a file to another, by the symbols that hold them.
pub fn line_follower<'o>(from: &'o Outline, to: &'o Outline) -> impl Fn(u32) -> Option<u32> + 'o {
    let matched = if from.doubtful || to.doubtful { Vec::new() } else { diff::matches(from, to) };
    move |line| {
        let index = (line > 0 && !matched.is_empty()).then(|| from.at_line(line)[0]).filter(|index| *index > 0)?;
        let (old, new) = (&from.symbols[index], &to.symbols[matched[index]?]);
        let is_unchanged = (old.head.hash, old.body.hash) == (new.head.hash, new.body.hash);
        (line == old.first_line || is_unchanged)
            .then(|| new.first_line.saturating_add(line.saturating_sub(old.first_line)))
    }
}
