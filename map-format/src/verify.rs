//! Reading all of a map: the slow, thorough counterpart of opening it.

use std::path::{Component, Path};

use rayon::prelude::*;

use crate::layout::{Header, KeyRecord};
use crate::{Error, FileData, Map, MapData, Result};
use impact_model::{FileId, ScopeId};

/// A path that stays inside the project.
fn is_tame(path: &str) -> bool {
    !path.is_empty()
        && !path.contains('\0')
        && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
}

impl Map {
    /// Checks every byte, and that the records agree with each other.
    pub fn verify(&self) -> Result<()> {
        self.to_data().map(drop)
    }

    /// The whole map in memory, verified.
    pub fn to_data(&self) -> Result<MapData> {
        if crc32fast::hash(&self.bytes()[size_of::<Header>()..]) != self.header.content.get() {
            return Err(Error::Damaged("a checksum does not match"));
        }
        let files = (0..self.file_count() as u32).into_par_iter().map(|id| self.file_data(FileId(id)));
        let mut data = MapData {
            info: self.info().clone(),
            files: files.collect::<Result<_>>()?,
            cases: self.cases().map(|case| case.cloned()).collect::<Result<_>>()?,
            classes: self.classes().map(|class| class.cloned()).collect::<Result<_>>()?,
            ..MapData::default()
        };
        for id in 0..self.scopes.len() as u32 {
            let (scope, reaches) = self.scope(ScopeId(id))?;
            data.scopes.push((scope.clone(), reaches));
        }
        let keys: Vec<&KeyRecord> = self.keys.starting_at(self.bytes(), 0).collect::<Result<_>>()?;
        if !keys.is_sorted_by(|a, b| (a.topic, &a.key) < (b.topic, &b.key)) {
            return Err(Error::Damaged("its keys are out of order"));
        }
        let keys = keys.par_iter().map(|record| Ok(((record.topic, record.key.clone()), self.set(record.nodes)?)));
        data.keys = keys.collect::<Result<Vec<_>>>()?.into_iter().collect();
        data.check_consistency(self.symbol_count())?;
        Ok(data)
    }

    fn file_data(&self, id: FileId) -> Result<FileData> {
        let (entry, symbols) = (self.file(id)?.clone(), self.decode_symbols(id)?);
        let lines = self.lines(id)?.into_iter().map(|(line, nodes)| Ok((line, self.set(nodes)?)));
        Ok(FileData {
            entry,
            outline: symbols.outline,
            ran: symbols.ran.iter().map(|nodes| self.set(*nodes)).collect::<Result<_>>()?,
            lines: lines.collect::<Result<_>>()?,
        })
    }
}

impl MapData {
    fn check_consistency(&mut self, symbols: usize) -> Result<()> {
        let ranges = |data: &Self| -> Vec<_> {
            data.files.iter().map(|file| (file.entry.cases.clone(), file.entry.symbols.clone())).collect()
        };
        let stored = ranges(self);
        self.assign_ranges();
        let (last_case, last_symbol) = stored.last().map_or((0, 0), |(cases, symbols)| (cases.end, symbols.end));
        if stored != ranges(self) || last_case as usize != self.cases.len() || last_symbol as usize != symbols {
            return Err(Error::Damaged("its files and cases do not fit together"));
        }
        if !self.files.is_sorted_by(|a, b| a.entry.path < b.entry.path)
            || !self.classes.is_sorted_by(|a, b| a.name < b.name)
        {
            return Err(Error::Damaged("its files or classes are out of order"));
        }
        if !self.files.iter().all(|file| is_tame(&file.entry.path)) {
            return Err(Error::Damaged("a path leads out of the project"));
        }
        Ok(())
    }
}
