//! Files, with their cases, symbols and lines.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use impact_model::{Case, CaseId, FileEntry, FileId, Outline, SymbolId};

use super::{FileSymbols, Map, Union};
use crate::layout::{LinesRecord, OutlineRecord, Section};
use crate::patch::Piece;
use crate::table::{self, OUT_OF_BOUNDS};
use crate::{Error, Result, SetRef, codec};

const MISFIT: Error = Error::Damaged("a file's symbols do not fit together");

/// The last layer that has a record of a file.
#[derive(Clone, Copy, Default)]
struct Holder {
    layer: usize,
    index: usize,
    /// Where its cases are in a segment's table.
    first_case: Option<u32>,
    /// Its id below, if it only adds to that version.
    extends: Option<u32>,
    /// By how much the ids of its cases and symbols have grown since.
    cases: u32,
    symbols: u32,
}

fn shifted(range: &Range<u32>, by: u32) -> Range<u32> {
    range.start.wrapping_add(by)..range.end.wrapping_add(by)
}

impl Map {
    /// `id` is in the numbering of the layer `top`.
    fn holder(&self, top: usize, mut id: u32) -> Result<Holder> {
        let mut found = Holder::default();
        for (layer, patch) in (0..=top).rev().filter_map(|at| Some((at, self.layers[at].patch.as_ref()?))) {
            let at = patch.pieces.partition_point(|(first, _)| *first <= id).checked_sub(1).ok_or(OUT_OF_BOUNDS)?;
            match patch.pieces[at] {
                (first, Piece::Kept { below, cases, symbols }) => {
                    id = below.wrapping_add(id.wrapping_sub(first));
                    (found.cases, found.symbols) =
                        (found.cases.wrapping_add(cases), found.symbols.wrapping_add(symbols));
                }
                (_, Piece::Own { index, first_case, extends }) => {
                    return Ok(Holder { layer, index: index as usize, first_case: Some(first_case), extends, ..found });
                }
            }
        }
        Ok(Holder { index: id as usize, ..found })
    }

    /// All the layers that have sets of a file's present version. The last has its outline.
    fn holders(&self, file: FileId) -> Result<Vec<Holder>> {
        let mut holders = vec![self.holder(self.lifts.len(), file.0)?];
        while let Some((layer, id)) = holders.last().and_then(|last| last.layer.checked_sub(1).zip(last.extends)) {
            holders.push(self.holder(layer, id)?);
        }
        Ok(holders)
    }

    pub fn file(&self, id: FileId) -> Result<&FileEntry> {
        let renumbered = |id: usize| {
            let holder = self.holder(self.lifts.len(), id as u32)?;
            let entry = self.layers[holder.layer].file(holder.index)?;
            let (cases, symbols) = (shifted(&entry.cases, holder.cases), shifted(&entry.symbols, holder.symbols));
            Ok(FileEntry { cases, symbols, ..entry.clone() })
        };
        let entry = match &self.layers[..] {
            [base] => base.file(id.index())?,
            _ => self.files.get(id.index(), |ids| ids.map(renumbered).collect())?,
        };
        if entry.cases.end as usize > self.case_count() || entry.symbols.end as usize > self.symbol_count() {
            return Err(Error::Damaged("a file names cases or symbols that are not there"));
        }
        Ok(entry)
    }

    /// The first file for which `is_before` is false.
    fn first_file(&self, is_before: impl Fn(&FileEntry) -> bool) -> Result<FileId> {
        let index = table::partition_point(self.file_count(), |id| self.file(FileId(id as u32)).map(&is_before))?;
        Ok(FileId(index as u32))
    }

    pub fn case(&self, id: CaseId) -> Result<&Case> {
        match &self.layers[..] {
            [base] => base.case(id.index()),
            _ => self.cases.get(id.index(), |ids| self.renumbered_cases(ids.start as u32..ids.end as u32)),
        }
    }

    fn renumbered_cases(&self, mut ids: Range<u32>) -> Result<Vec<Case>> {
        let mut cases = Vec::new();
        while !ids.is_empty() {
            let file = self.first_file(|entry| entry.cases.end <= ids.start)?;
            let (own, holder) = (&self.file(file)?.cases, self.holder(self.lifts.len(), file.0)?);
            let first = holder.first_case.unwrap_or(own.start.wrapping_sub(holder.cases));
            if !own.contains(&ids.start) {
                return Err(Error::Damaged("a case belongs to no file"));
            }
            for id in ids.start..own.end.min(ids.end) {
                let stored = self.layers[holder.layer].case(first.wrapping_add(id - own.start) as usize)?;
                cases.push(Case { file, ..stored.clone() });
            }
            ids.start = own.end;
        }
        Ok(cases)
    }

    pub fn cases(&self) -> impl Iterator<Item = Result<&Case>> {
        (0..self.case_count() as u32).map(|id| self.case(CaseId(id)))
    }

    pub fn files(&self) -> impl Iterator<Item = Result<(FileId, &FileEntry)>> {
        self.files_from(FileId(0))
    }

    fn files_from(&self, first: FileId) -> impl Iterator<Item = Result<(FileId, &FileEntry)>> {
        (first.0..self.file_count() as u32).map(|id| Ok((FileId(id), self.file(FileId(id))?)))
    }

    /// The files whose paths start with `prefix`, in order.
    pub fn files_under(&self, prefix: &str) -> Result<Vec<(FileId, &FileEntry)>> {
        let first = self.first_file(|entry| entry.path.as_str() < prefix)?;
        let beyond =
            |found: &Result<(FileId, &FileEntry)>| found.as_ref().is_ok_and(|(_, e)| !e.path.starts_with(prefix));
        self.files_from(first).take_while(|found| !beyond(found)).collect()
    }

    pub fn find_file(&self, path: &str) -> Result<Option<(FileId, &FileEntry)>> {
        let first = self.first_file(|entry| entry.path.as_str() < path)?;
        Ok(self.files_from(first).next().transpose()?.filter(|(_, entry)| entry.path == path))
    }

    pub fn symbols(&self, file: FileId) -> Result<&FileSymbols> {
        let cell = self.symbols.get(file.index(), |ids| Ok(ids.map(|_| OnceLock::new()).collect()))?;
        table::cached(Some(cell), || self.decode_symbols(file).map(Box::new)).map(Box::as_ref)
    }

    /// The same, without keeping it.
    pub fn decode_symbols(&self, file: FileId) -> Result<FileSymbols> {
        let (count, mut outline, mut stored) = (self.file(file)?.symbols.len(), Outline::default(), Vec::new());
        for Holder { layer, index, .. } in self.holders(file)? {
            let (own, ran): OutlineRecord = codec::unpack(self.layers[layer].record(Section::Outlines, index)?)?;
            outline = own;
            stored.push((layer, Some(ran).filter(|ran| ran.len() == count).ok_or(MISFIT)?));
        }
        if outline.symbols.len() != count || !outline.is_well_formed() {
            return Err(MISFIT);
        }
        if self.lifts.is_empty() {
            return Ok(FileSymbols { outline, ran: stored.swap_remove(0).1 });
        }
        let parts = |index: usize| stored.iter().map(|(layer, ran)| (*layer, ran[index])).collect();
        let ran = (0..count).map(|index| self.refer_to(Union { parts: parts(index), ..Union::default() })).collect();
        Ok(FileSymbols { outline, ran })
    }

    /// The file that holds a symbol, and the symbol's index in its outline.
    pub fn locate(&self, symbol: SymbolId) -> Result<(FileId, usize)> {
        let file = self.first_file(|entry| entry.symbols.end <= symbol.0)?;
        let range = &self.file(file)?.symbols;
        if !range.contains(&symbol.0) {
            return Err(Error::Damaged("a symbol belongs to no file"));
        }
        Ok((file, (symbol.0 - range.start) as usize))
    }

    /// Each line of the file that ran, in order.
    pub fn lines(&self, file: FileId) -> Result<Vec<(u32, SetRef)>> {
        let mut lines: BTreeMap<u32, Union> = BTreeMap::new();
        for Holder { layer, index, .. } in self.holders(file)? {
            let stored: LinesRecord = codec::unpack(self.layers[layer].record(Section::Lines, index)?)?;
            if self.lifts.is_empty() {
                return Ok(stored);
            }
            stored.into_iter().for_each(|(line, set)| lines.entry(line).or_default().parts.push((layer, set)));
        }
        Ok(lines.into_iter().map(|(line, union)| (line, self.refer_to(union))).collect())
    }
}
