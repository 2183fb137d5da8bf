//! Reading all of a map: the slow, thorough counterpart of opening it.

use std::path::{Component, Path};

use rayon::prelude::*;

use crate::layer::Layer;
use crate::layout::{Header, KeyRecord, Section};
use crate::{Error, FileData, Map, MapData, Result};
use impact_model::{FileId, ScopeId, Topic};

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

    /// Checks only that the bytes are those that were written, which is quick.
    pub fn check_sums(&self) -> Result<()> {
        let is_sound = |it: &Layer| crc32fast::hash(&it.bytes()[size_of::<Header>()..]) == it.header.content.get();
        if self.layers.iter().all(is_sound) { Ok(()) } else { Err(Error::Damaged("a checksum does not match")) }
    }

    /// The whole map in memory, verified.
    pub fn to_data(&self) -> Result<MapData> {
        self.check_sums()?;
        for layer in &self.layers {
            let keys: Vec<&KeyRecord> = layer.keys_from(Topic::ALL[0], "")?.collect::<Result<_>>()?;
            if !keys.is_sorted_by(|a, b| (a.topic, &a.key) < (b.topic, &b.key))
                || keys.len() != layer.len(Section::Keys) as usize
            {
                return Err(Error::Damaged("its keys are out of order"));
            }
        }
        let files = (0..self.file_count() as u32).into_par_iter().map(|id| self.file_data(FileId(id)));
        let mut data = MapData {
            info: self.info().clone(),
            files: files.collect::<Result<_>>()?,
            cases: self.cases().map(|case| case.cloned()).collect::<Result<_>>()?,
            classes: self.classes()?.into_iter().cloned().collect(),
            ..MapData::default()
        };
        for id in 0..self.scope_count() as u32 {
            let (scope, reaches) = self.scope(ScopeId(id))?;
            data.scopes.push((scope.clone(), reaches));
        }
        let mut keys = Vec::new();
        for topic in Topic::ALL.iter().copied() {
            if topic == Topic::Feeds && self.segment_count() > 0 {
                let feeding = self.feeding_statements()?.into_par_iter();
                keys.par_extend(feeding.map(|key| self.lookup(topic, &key).map(|nodes| ((topic, key), nodes))));
            } else {
                let listed = self.keys_under(topic, "")?.into_par_iter();
                keys.par_extend(listed.map(|(key, set)| Ok(((topic, key.to_owned()), self.set(set)?))));
            }
        }
        data.keys = keys.into_iter().collect::<Result<_>>()?;
        if self.segment_count() > 0 {
            data.keys.retain(|_, nodes| !nodes.is_empty());
            data.files.iter_mut().for_each(|file| file.lines.retain(|(_, nodes)| !nodes.is_empty()));
        }
        data.check_consistency(self.symbol_count())?;
        Ok(data)
    }

    fn file_data(&self, id: FileId) -> Result<FileData> {
        let (entry, symbols) = (self.file(id)?.clone(), self.decode_symbols(id)?);
        Ok(FileData {
            entry,
            outline: symbols.outline,
            ran: symbols.ran.iter().map(|nodes| self.set(*nodes)).collect::<Result<_>>()?,
            lines: crate::lines::map_lines(self.lines(id)?, |set| self.set(*set))?,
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
