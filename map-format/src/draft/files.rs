//! Where each file's cases and symbols go, and which files the segment has to store.

use std::sync::Arc;

use impact_model::{Case, CaseId, FileEntry, FileId, Node, NodeSet, Outline};
use rayon::prelude::*;

use super::Draft;
use super::versions::Versions;
use crate::moves::Move;
use crate::patch::{Counts, Piece};
use crate::{FileData, MapData, Result, SymbolMatcher};

/// Where a file of the overlay stands.
pub(super) struct Placed<'a> {
    pub entry: FileEntry,
    below: Option<(FileId, &'a FileEntry)>,
    /// Its outline is the one below.
    is_same_version: bool,
}

fn symbol_move(from: &FileEntry, index: usize, to: &FileEntry, place: usize, count: usize) -> Move {
    let number = |entry: &FileEntry, index| Node::Symbol(entry.symbol_id(index)).number();
    Move { from: number(from, index), to: number(to, place), count: count as u32 }
}

impl<'a> Draft<'a> {
    /// Adds to `moves` where the nodes below go, and to `placing` where those of the overlay do.
    pub(super) fn place_files(
        &mut self,
        data: &MapData,
        earlier: &[Option<CaseId>],
        matcher: SymbolMatcher<'_>,
        (moves, placing): (&mut Vec<Move>, &mut Vec<Move>),
    ) -> Result<Vec<Placed<'a>>> {
        let mut olds = self.below.files().collect::<Result<Vec<_>>>()?.into_iter().peekable();
        let (mut all, mut cases) = (Vec::with_capacity(data.files.len()), 0);
        for FileData { entry: given, outline, .. } in &data.files {
            while olds.next_if(|(_, old)| old.path < given.path).is_some() {}
            let below = olds.next_if(|(_, old)| old.path == given.path);
            let is_same_content = |old: &FileEntry| old.blob.is_some() && old.blob == given.blob;
            let has_outline = !outline.symbols.is_empty();
            let same = below.map(|(_, old)| old).filter(|old| is_same_content(old));
            let same = same.filter(|old| !has_outline || old.symbols.len() == given.symbols.len());
            let kept = same.filter(|_| !has_outline);
            let (own_cases, own_symbols) = (kept.unwrap_or(given).cases.len(), kept.unwrap_or(given).symbols.len());
            let symbols = self.symbols..self.symbols + own_symbols as u32;
            let entry = FileEntry { cases: cases..cases + own_cases as u32, symbols, ..given.clone() };
            (cases, self.symbols) = (entry.cases.end, entry.symbols.end);

            placing.push(Move { from: given.cases.start, to: entry.cases.start, count: given.cases.len() as u32 });
            placing.push(symbol_move(given, 0, &entry, 0, given.symbols.len()));
            moves.extend(kept.map(|old| Move {
                from: old.cases.start,
                to: entry.cases.start,
                count: own_cases as u32,
            }));
            let carried = given.cases.clone().zip(entry.cases.clone());
            moves.extend(carried.filter_map(|(at, to)| Some(Move { from: earlier[at as usize]?.0, to, count: 1 })));
            moves.extend(same.map(|old| symbol_move(old, 0, &entry, 0, own_symbols)));
            if let Some((id, old)) = below.filter(|(_, old)| same.is_none() && !old.symbols.is_empty()) {
                let versions = Versions::new(&self.below.symbols(id)?.outline, outline, matcher);
                moves.extend(versions.pairs().map(|(index, place)| symbol_move(old, index, &entry, place, 1)));
                self.versions.insert(given.path.clone(), versions);
            }
            all.push(Placed { entry, below, is_same_version: same.is_some() });
        }
        self.patch.counts = Counts { files: all.len() as u32, cases, scopes: self.below.scope_count() as u32 };
        Ok(all)
    }

    pub(super) fn add_files(&mut self, data: MapData, placed: Vec<Placed<'a>>) -> Result<()> {
        let ranges = Vec::from_iter(data.files.iter().map(|file| file.entry.cases.clone()));
        let files: Vec<_> = data.files.into_par_iter().zip(&placed).map(|(file, at)| self.own_part(file, at)).collect();
        let mut kept_cases = NodeSet::new();
        for (((file, at), range), id) in files.into_iter().zip(&placed).zip(ranges).zip(0..) {
            let (file, listed) = (file?, &data.cases[range.start as usize..range.end as usize]);
            let same = at.below.filter(|_| at.is_same_version);
            let is_as_below = |old: &FileEntry| -> Result<bool> {
                let alike = |(case, id): (&Case, u32)| {
                    Ok(self.below.case(CaseId(id))?
                        == &Case { file: same.map_or(case.file, |it| it.0), ..case.clone() })
                };
                Ok((old.role, old.is_test, old.ignored) == (at.entry.role, at.entry.is_test, at.entry.ignored)
                    && old.cases.len() == at.entry.cases.len()
                    && file.lines.is_empty()
                    && file.ran.iter().all(NodeSet::is_empty)
                    && listed
                        .iter()
                        .zip(old.cases.clone())
                        .map(alike)
                        .collect::<Result<Vec<_>>>()?
                        .iter()
                        .all(|it| *it))
            };
            if let Some((below, old)) = same
                && is_as_below(old)?
            {
                kept_cases.insert_range(old.cases.clone());
                let cases = at.entry.cases.start.wrapping_sub(old.cases.start);
                let symbols = at.entry.symbols.start.wrapping_sub(old.symbols.start);
                let goes_on = |(first, last): &(u32, Piece)| {
                    *last == Piece::Kept { below: below.0.wrapping_sub(id - first), cases, symbols }
                };
                if !self.patch.pieces.last().is_some_and(goes_on) {
                    self.patch.pieces.push((id, Piece::Kept { below: below.0, cases, symbols }));
                }
                continue;
            }
            let (index, first_case) = (self.own.files.len() as u32, self.own.cases.len() as u32);
            self.patch.pieces.push((id, Piece::Own { index, first_case, extends: same.map(|(below, _)| below.0) }));
            self.own.cases.extend_from_slice(listed);
            for case in
                same.into_iter().flat_map(|(_, old)| old.cases.clone()).take(at.entry.cases.len() - listed.len())
            {
                self.own.cases.push(self.below.case(CaseId(case))?.clone());
            }
            let mut ran = file.ran;
            ran.resize(at.entry.symbols.len(), NodeSet::new());
            self.own.files.push(FileData { entry: at.entry.clone(), ran, ..file });
        }
        self.suite_micros = self.below.suite_micros();
        let mut others = NodeSet::new();
        others.insert_range(0..self.below.case_count() as u32);
        for case in others - kept_cases {
            self.suite_micros = self.suite_micros.saturating_sub(self.below.case(CaseId(case))?.micros);
        }
        self.suite_micros = self.own.cases.iter().fold(self.suite_micros, |sum, case| sum.saturating_add(case.micros));
        Ok(())
    }

    /// What the segment has to store of a file: all of a new version, and else what is new.
    fn own_part(&self, mut file: FileData, at: &Placed<'_>) -> Result<FileData> {
        let Some((id, _)) = at.below.filter(|_| !file.outline.symbols.is_empty()) else { return Ok(file) };
        let kept = |set| Ok(self.patch.footprints.apply(&self.below.set(set)?));
        let (old, lines) = (self.below.symbols(id)?, self.below.lines(id)?);
        if !at.is_same_version {
            if let Some(versions) = self.versions.get(&at.entry.path) {
                let ran = old.ran.iter().map(|set| kept(*set)).collect::<Result<_>>()?;
                let lines = lines.into_iter().map(|(line, set)| Ok((line, kept(set)?))).collect::<Result<_>>()?;
                versions.carry(ran, lines, &mut file);
            }
            return Ok(file);
        }
        for (own, set) in file.ran.iter_mut().zip(&old.ran).filter(|(own, _)| !own.is_disjoint(&self.kept)) {
            *own -= kept(*set)?;
        }
        for (line, own) in file.lines.iter_mut().filter(|(_, own)| !own.is_disjoint(&self.kept)) {
            if let Ok(found) = lines.binary_search_by_key(line, |(line, _)| *line) {
                *Arc::make_mut(own) -= kept(lines[found].1)?;
            }
        }
        file.lines.retain(|(_, own)| !own.is_empty());
        Ok(FileData { outline: Outline::default(), ..file })
    }
}
