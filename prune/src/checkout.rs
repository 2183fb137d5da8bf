//! The checkout against the recording: which tests the map still speaks for.

use impact_map_format::{CaseId, FileEntry, FileId, Map, NodeSet, Outline, Topic, cases_of};
use impact_selector::conventions;
use impact_selector::text::LARGEST_TEXT;
use impact_selector::{Project, Result, text};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::hash;

#[derive(Default)]
pub struct Checkout {
    /// Cases whose own source, set-up, data or executed code has changed.
    pub stale: NodeSet,
    /// For each edited file and each of its recorded symbols, the first line now; None if the symbol has changed.
    edited: FxHashMap<FileId, Vec<Option<u32>>>,
    /// Differs when the recorded code does.
    pub digest: u64,
}

/// A file's bytes, unless it is gone or too large to parse.
pub fn read(project: &Project, path: &str) -> Option<Vec<u8>> {
    let path = project.repo.absolute(path);
    path.metadata().ok().filter(|it| it.is_file() && it.len() <= LARGEST_TEXT as u64)?;
    std::fs::read(path).ok()
}

/// A hash for each symbol, of its code and of what encloses it.
fn fingerprints(outline: &Outline) -> Vec<u64> {
    let mut prints: Vec<u64> = Vec::new();
    for symbol in &outline.symbols {
        let parent = prints.get(symbol.parent as usize);
        prints.push(hash((parent, symbol.kind, &symbol.name, symbol.visibility, symbol.head.hash, symbol.body.hash)));
    }
    prints
}

impl Checkout {
    pub fn compare(project: &Project, map: &Map) -> Result<Self> {
        let now = project.repo.files(None)?;
        let mut differing = map.files().collect::<std::result::Result<Vec<_>, _>>()?;
        differing
            .retain(|(_, entry)| entry.blob.is_none() || now.get(&entry.path).map(|it| &it.id) != entry.blob.as_ref());
        let mut checkout = Self::default();
        for (_, data) in differing.extract_if(.., |(_, entry)| entry.symbols.is_empty() && entry.cases.is_empty()) {
            checkout.stale |= cases_of(&map.lookup(Topic::Read, &data.path)?);
        }
        let outline = |(_, entry): &(FileId, &FileEntry)| {
            let bytes = read(project, &entry.path).filter(|_| entry.blob.is_some());
            (hash(&bytes), impact_syntax::outline(&entry.path, bytes.as_deref().map(text::normalize).as_deref()))
        };
        let outlines: Vec<_> = differing.par_iter().map(outline).collect();
        for ((id, entry), (content, outline)) in differing.into_iter().zip(outlines) {
            checkout.digest = hash((checkout.digest, id, content));
            checkout.add_edited(map, id, entry, &outline)?;
        }
        Ok(checkout)
    }

    fn add_edited(&mut self, map: &Map, id: FileId, entry: &FileEntry, now: &Outline) -> Result<()> {
        let recorded = map.symbols(id)?;
        // An edit to one of these concerns only the tests that ran it. Any other may concern all in the file.
        let is_contained = |outline: &Outline, index: usize| {
            let symbol = &outline.symbols[index];
            if entry.cases.is_empty() {
                symbol.kind.is_method()
            } else {
                conventions::is_case(symbol) || conventions::is_group(symbol)
            }
        };
        let mut twins: FxHashMap<u64, [Vec<usize>; 2]> = FxHashMap::default();
        for (side, outline) in [&recorded.outline, now].into_iter().enumerate() {
            for (index, print) in fingerprints(outline).into_iter().enumerate() {
                twins.entry(print).or_default()[side].push(index);
            }
        }
        let mut lines = vec![None; recorded.ran.len()];
        let mut is_wide = now.doubtful || recorded.outline.doubtful || lines.is_empty();
        for [old, new] in twins.values() {
            if old.len() == new.len() {
                old.iter().zip(new).for_each(|(old, new)| lines[*old] = Some(now.symbols[*new].first_line));
            } else {
                is_wide |= old.iter().any(|index| !is_contained(&recorded.outline, *index))
                    || new.iter().any(|index| !is_contained(now, *index));
            }
        }
        for (line, ran) in lines.iter().zip(&recorded.ran) {
            if is_wide || line.is_none() {
                self.stale |= cases_of(&map.set(*ran)?);
            }
        }
        self.edited.insert(id, lines);
        for case in entry.cases.clone() {
            if is_wide || self.line_of(map, CaseId(case))?.is_none() {
                self.stale.insert(case);
            }
        }
        Ok(())
    }

    pub fn is_edited(&self, file: FileId) -> bool {
        self.edited.contains_key(&file)
    }

    /// Where a case is now, if it is unchanged.
    pub fn line_of(&self, map: &Map, id: CaseId) -> Result<Option<u32>> {
        let case = map.case(id)?;
        let Some(lines) = self.edited.get(&case.file) else { return Ok(Some(case.line)) };
        let outline = &map.symbols(case.file)?.outline;
        if outline.symbols.is_empty() {
            return Ok(None);
        }
        let index = outline.at_line(case.line)[0];
        Ok(lines[index].map(|first| first.saturating_add(case.line.saturating_sub(outline.symbols[index].first_line))))
    }
}
