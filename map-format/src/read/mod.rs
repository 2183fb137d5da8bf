//! Reading a map lazily. Its base and segments read as the one map that they would be compacted to.

mod files;
mod keys;

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use impact_model::{Case, Class, FileEntry, Info, NodeSet, Outline, Scope, ScopeId, ScopeKind};

pub(crate) use self::keys::moved_key;
use crate::layer::{Bytes, Layer};
use crate::layout::Section;
use crate::moves::Moves;
use crate::runs::SetBuilder;
use crate::set_ref::{SetRef, StoredSet};
use crate::table::{Chunks, OUT_OF_BOUNDS};
use crate::{Error, Result};

/// A map is compacted long before it has so many.
const MOST_LAYERS: usize = 256;

pub struct Map {
    bytes: Bytes,
    /// The base first.
    pub(crate) layers: Vec<Layer>,
    /// For each layer but the last.
    lifts: Vec<Lift>,
    /// Where there are segments: the records with their present ids, and what each set that was handed out is made of.
    files: Chunks<FileEntry>,
    cases: Chunks<Case>,
    unions: Mutex<Vec<Union>>,
    symbols: Chunks<OnceLock<Box<FileSymbols>>>,
}

/// How the nodes of a layer are numbered in the whole map.
struct Lift {
    moves: Moves,
    /// Without those whose footprints were replaced since.
    footprints: Moves,
}

/// A set, as what each layer stores of it.
#[derive(Clone, Default)]
struct Union {
    parts: Vec<(usize, SetRef)>,
    outlives_footprints: bool,
}

/// A file's recorded symbols and, for each, the nodes that ran its body.
pub struct FileSymbols {
    pub outline: Outline,
    pub ran: Vec<SetRef>,
}

fn layers_of(bytes: &Bytes) -> Result<Vec<Layer>> {
    let mut layers = vec![Layer::open(bytes, 0)?];
    while let Some(below) = layers.last().filter(|last| last.extent.end < (**bytes).as_ref().len()) {
        let layer = Layer::open(bytes, below.extent.end).map_err(|error| match error {
            Error::Foreign => Error::Damaged("it is not as long as its header says"),
            other => other,
        })?;
        // This also bounds what is allocated for them.
        let fits = layer.counts.files <= below.counts.files.saturating_add(layer.len(Section::Files))
            && layer.counts.cases <= below.counts.cases.saturating_add(layer.len(Section::Cases))
            && layer.counts.scopes <= below.counts.scopes.saturating_add(layer.len(Section::Scopes));
        if !fits || below.info.maker.is_none() || layers.len() == MOST_LAYERS {
            return Err(Error::Damaged("its base and segments do not fit together"));
        }
        layers.push(layer);
    }
    Ok(layers)
}

impl Map {
    #[allow(unsafe_code)]
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        if !file.metadata()?.is_file() {
            return Err(Error::Foreign);
        }
        // SAFETY: a map is never written in place; it is replaced by rename, which leaves this mapping whole.
        Self::from_bytes(unsafe { memmap2::Mmap::map(&file) }?)
    }

    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        let bytes: Bytes = Arc::new(bytes);
        let (layers, mut lifts) = (layers_of(&bytes)?, Vec::<Lift>::new());
        for patch in layers.iter().rev().filter_map(|layer| layer.patch.as_ref()) {
            let (moves, footprints) = match lifts.first() {
                Some(above) => (patch.moves.then(&above.moves), patch.footprints.then(&above.footprints)),
                None => (patch.moves.clone(), patch.footprints.clone()),
            };
            lifts.insert(0, Lift { moves, footprints });
        }
        let counts = layers[lifts.len()].counts;
        let joined = |count: u32| if lifts.is_empty() { 0 } else { count as usize };
        Ok(Self {
            files: Chunks::new(joined(counts.files)),
            cases: Chunks::new(joined(counts.cases)),
            symbols: Chunks::new(counts.files as usize),
            unions: Mutex::default(),
            bytes,
            layers,
            lifts,
        })
    }

    pub fn bytes(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }

    /// Where each layer ends. The bytes up to any of these are a map: this one, as it was then.
    pub fn layer_ends(&self) -> Vec<usize> {
        self.layers.iter().map(|layer| layer.extent.end).collect()
    }

    pub fn segment_count(&self) -> usize {
        self.lifts.len()
    }

    fn top(&self) -> &Layer {
        &self.layers[self.lifts.len()]
    }

    pub fn format_version(&self) -> u32 {
        self.top().header.version.get()
    }

    pub fn info(&self) -> &Info {
        &self.top().info
    }

    /// Differs between maps that differ, for use in the names of caches.
    pub fn fingerprint(&self) -> u64 {
        let own = |it: &Layer| u64::from(it.header.content.get()) << 32 | u64::from(it.header.checksum.get());
        self.layers.iter().fold(0, |below, layer| u64::rotate_left(below, 7) ^ own(layer))
    }

    pub(crate) fn suite_micros(&self) -> u64 {
        self.top().header.suite_micros.get()
    }

    pub fn suite_seconds(&self) -> f64 {
        self.suite_micros() as f64 / 1e6
    }

    pub fn case_count(&self) -> usize {
        self.top().counts.cases as usize
    }

    pub fn file_count(&self) -> usize {
        self.top().counts.files as usize
    }

    pub fn scope_count(&self) -> usize {
        self.top().counts.scopes as usize
    }

    pub fn symbol_count(&self) -> usize {
        self.top().header.symbols.get() as usize
    }

    /// The scope alone, which is quicker.
    pub fn scope_named(&self, id: ScopeId) -> Result<&Scope> {
        let found = self.layers.iter().rev().find_map(|layer| layer.scope(id).transpose());
        Ok(&found.ok_or(OUT_OF_BOUNDS)??.0)
    }

    /// A scope, and the nodes that feel what happened in it.
    pub fn scope(&self, id: ScopeId) -> Result<(&Scope, NodeSet)> {
        let scope = self.scope_named(id)?;
        let mut reaches = Union { outlives_footprints: scope.kind == ScopeKind::Fill, ..Union::default() };
        for (at, layer) in self.layers.iter().enumerate() {
            reaches.parts.extend(layer.scope(id)?.map(|(_, own)| (at, *own)));
        }
        Ok((scope, self.nodes(&reaches)?))
    }

    pub fn class(&self, name: &str) -> Result<Option<&Class>> {
        for layer in self.layers.iter().rev() {
            let own = layer.classes_from(name)?.next().transpose()?.filter(|class| class.name == name);
            if own.is_some() || layer.patch.as_ref().is_some_and(|patch| patch.dropped_classes.contains(name)) {
                return Ok(own);
            }
        }
        Ok(None)
    }

    /// Sorted by name.
    pub fn classes(&self) -> Result<Vec<&Class>> {
        let mut later = BTreeMap::new();
        for layer in &self.layers[1..] {
            later.extend(layer.patch.iter().flat_map(|it| &it.dropped_classes).map(|name| (name.as_str(), None)));
            for class in layer.classes_from("")? {
                later.extend([class.map(|class| (class.name.as_str(), Some(class)))?]);
            }
        }
        let mut classes: Vec<&Class> = self.layers[0].classes_from("")?.collect::<Result<_>>()?;
        if !later.is_empty() {
            classes.retain(|class| !later.contains_key(class.name.as_str()));
            classes.extend(later.into_values().flatten());
            classes.sort_by_key(|class| &class.name);
        }
        Ok(classes)
    }

    /// A reference that [`Self::set`] takes.
    fn refer_to(&self, mut union: Union) -> SetRef {
        union.parts.retain(|(_, part)| *part != SetRef::EMPTY);
        if self.lifts.is_empty() || union.parts.is_empty() {
            return union.parts.first().map_or(SetRef::EMPTY, |(_, own)| *own);
        }
        let mut unions = self.unions.lock().unwrap_or_else(PoisonError::into_inner);
        unions.push(union);
        SetRef::record(unions.len() - 1)
    }

    pub fn set(&self, reference: SetRef) -> Result<NodeSet> {
        match reference.stored() {
            StoredSet::Record(index) if !self.lifts.is_empty() => {
                let union = self.unions.lock().unwrap_or_else(PoisonError::into_inner).get(index).cloned();
                self.nodes(&union.ok_or(OUT_OF_BOUNDS)?)
            }
            _ => self.nodes(&Union { parts: vec![(0, reference)], ..Union::default() }),
        }
    }

    fn nodes(&self, union: &Union) -> Result<NodeSet> {
        let mut set = SetBuilder::default();
        for (at, part) in &union.parts {
            match self.lifts.get(*at).map(|it| if union.outlives_footprints { &it.moves } else { &it.footprints }) {
                Some(moves) => self.layers[*at]
                    .each_run(*part, |run| moves.within(run).for_each(|it| set.add(it.to..it.to + it.count)))?,
                None => self.layers[*at].each_run(*part, |run| set.add(run))?,
            }
        }
        Ok(set.finish())
    }
}
