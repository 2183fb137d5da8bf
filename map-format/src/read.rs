//! Reading a map lazily. Opening checks only the header; every later read checks what it touches.

use std::fs::File;
use std::path::Path;
use std::sync::OnceLock;

use zerocopy::FromBytes;

use crate::layout::{Extent, FORMAT_VERSION, Header, KeyRecord, LinesRecord, MAGIC, OutlineRecord, Section};
use crate::set_ref::{SetRef, StoredSet};
use crate::table::{self, Items};
use crate::{Error, Result, Topic, codec, runs};
use impact_model::{Case, Class, FileEntry, Info, Outline, Scope};
use impact_model::{CaseId, FileId, Node, NodeSet, ScopeId, SymbolId};

pub struct Map {
    bytes: Box<dyn AsRef<[u8]> + Send + Sync>,
    pub(crate) header: Header,
    info: Info,
    files: Items<FileEntry>,
    cases: Items<Case>,
    pub(crate) scopes: Items<(Scope, SetRef)>,
    classes: Items<Class>,
    pub(crate) keys: Items<KeyRecord>,
    symbols: Vec<OnceLock<Box<FileSymbols>>>,
}

/// A file's recorded symbols and, for each, the nodes that ran its body.
pub struct FileSymbols {
    pub outline: Outline,
    pub ran: Vec<SetRef>,
}

fn checked_header(bytes: &[u8]) -> Result<Header> {
    let Some(after_magic) = bytes.strip_prefix(&MAGIC) else {
        return Err(if MAGIC.starts_with(bytes) { Error::Damaged("it is cut short") } else { Error::Foreign });
    };
    match after_magic.first_chunk().map(|version| u32::from_le_bytes(*version)) {
        Some(found) if found != FORMAT_VERSION => return Err(Error::Version { found, supported: FORMAT_VERSION }),
        _ => {}
    }
    let (header, _) = Header::read_from_prefix(bytes).map_err(|_| Error::Damaged("it is cut short"))?;
    if header.checksum.get() != header.expected_checksum() {
        return Err(Error::Damaged("the header's checksum does not match"));
    }
    if header.length.get() != bytes.len() as u64 {
        return Err(Error::Damaged("it is not as long as its header says"));
    }
    // Bounds what is allocated for each table by the size of the file.
    header.sections.iter().try_for_each(|extent| table::locate(bytes, *extent).map(drop))?;
    Ok(header)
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
        let header = checked_header(bytes.as_ref())?;
        let extent = |section: Section| header.sections[section as usize];
        let outlines = extent(Section::Outlines).records.get() as usize;
        Ok(Self {
            info: codec::unpack(table::record(bytes.as_ref(), extent(Section::Info), 0)?)?,
            files: Items::new(extent(Section::Files))?,
            cases: Items::new(extent(Section::Cases))?,
            scopes: Items::new(extent(Section::Scopes))?,
            classes: Items::new(extent(Section::Classes))?,
            keys: Items::new(extent(Section::Keys))?,
            symbols: std::iter::repeat_with(OnceLock::new).take(outlines).collect(),
            bytes: Box::new(bytes),
            header,
        })
    }

    pub fn bytes(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }

    fn record(&self, section: Section, index: usize) -> Result<&[u8]> {
        let extent: Extent = self.header.sections[section as usize];
        table::record(self.bytes(), extent, index)
    }

    pub fn info(&self) -> &Info {
        &self.info
    }

    /// Differs between maps that differ, for use in the names of caches.
    pub fn fingerprint(&self) -> u64 {
        u64::from(self.header.content.get()) << 32 | u64::from(self.header.checksum.get())
    }

    pub fn suite_seconds(&self) -> f64 {
        self.header.suite_micros.get() as f64 / 1e6
    }

    pub fn case_count(&self) -> usize {
        self.cases.len()
    }

    pub fn file_count(&self) -> usize {
        self.files.len()
    }

    pub fn symbol_count(&self) -> usize {
        self.header.symbols.get() as usize
    }

    pub fn case(&self, id: CaseId) -> Result<&Case> {
        self.cases.get(self.bytes(), id.index())
    }

    pub fn cases(&self) -> impl Iterator<Item = Result<&Case>> {
        self.cases.starting_at(self.bytes(), 0)
    }

    pub fn file(&self, id: FileId) -> Result<&FileEntry> {
        let entry = self.files.get(self.bytes(), id.index())?;
        if entry.cases.end as usize > self.cases.len() || entry.symbols.end as usize > self.symbol_count() {
            return Err(Error::Damaged("a file names cases or symbols that are not there"));
        }
        Ok(entry)
    }

    pub fn files(&self) -> impl Iterator<Item = Result<(FileId, &FileEntry)>> {
        self.files_from(0)
    }

    fn files_from(&self, first: usize) -> impl Iterator<Item = Result<(FileId, &FileEntry)>> {
        (first as u32..self.files.len() as u32).map(|id| Ok((FileId(id), self.file(FileId(id))?)))
    }

    /// The files whose paths start with `prefix`, in order.
    pub fn files_under(&self, prefix: &str) -> Result<Vec<(FileId, &FileEntry)>> {
        let first = self.files.partition_point(self.bytes(), |entry| entry.path.as_str() < prefix)?;
        let beyond =
            |found: &Result<(FileId, &FileEntry)>| found.as_ref().is_ok_and(|(_, e)| !e.path.starts_with(prefix));
        self.files_from(first).take_while(|found| !beyond(found)).collect()
    }

    pub fn find_file(&self, path: &str) -> Result<Option<(FileId, &FileEntry)>> {
        let first = self.files.partition_point(self.bytes(), |entry| entry.path.as_str() < path)?;
        Ok(self.files_from(first).next().transpose()?.filter(|(_, entry)| entry.path == path))
    }

    pub fn symbols(&self, file: FileId) -> Result<&FileSymbols> {
        table::cached(self.symbols.get(file.index()), || self.decode_symbols(file).map(Box::new)).map(Box::as_ref)
    }

    pub(crate) fn decode_symbols(&self, file: FileId) -> Result<FileSymbols> {
        let (outline, ran): OutlineRecord = codec::unpack(self.record(Section::Outlines, file.index())?)?;
        let count = self.file(file)?.symbols.len();
        if outline.symbols.len() != count || ran.len() != count || !outline.is_well_formed() {
            return Err(Error::Damaged("a file's symbols do not fit together"));
        }
        Ok(FileSymbols { outline, ran })
    }

    /// The file that holds a symbol, and the symbol's index in its outline.
    pub fn locate(&self, symbol: SymbolId) -> Result<(FileId, usize)> {
        let file = FileId(self.files.partition_point(self.bytes(), |entry| entry.symbols.end <= symbol.0)? as u32);
        let range = &self.file(file)?.symbols;
        if !range.contains(&symbol.0) {
            return Err(Error::Damaged("a symbol belongs to no file"));
        }
        Ok((file, (symbol.0 - range.start) as usize))
    }

    /// Each line of the file that ran, in order.
    pub fn lines(&self, file: FileId) -> Result<Vec<(u32, SetRef)>> {
        codec::unpack::<LinesRecord>(self.record(Section::Lines, file.index())?)
    }

    /// A scope, and the nodes that feel what happened in it.
    pub fn scope(&self, id: ScopeId) -> Result<(&Scope, NodeSet)> {
        let (scope, reaches) = self.scopes.get(self.bytes(), id.index())?;
        Ok((scope, self.set(*reaches)?))
    }

    pub fn class(&self, name: &str) -> Result<Option<&Class>> {
        let first = self.classes.partition_point(self.bytes(), |class| class.name.as_str() < name)?;
        Ok(self.classes.starting_at(self.bytes(), first).next().transpose()?.filter(|class| class.name == name))
    }

    pub fn classes(&self) -> impl Iterator<Item = Result<&Class>> {
        self.classes.starting_at(self.bytes(), 0)
    }

    pub fn set(&self, reference: SetRef) -> Result<NodeSet> {
        let numbers = |first: Node, count: usize| first.number()..first.number().saturating_add(count as u32);
        let known = [
            numbers(Node::Case(CaseId(0)), self.cases.len()),
            numbers(Node::Scope(ScopeId(0)), self.scopes.len()),
            numbers(Node::Symbol(SymbolId(0)), self.symbol_count()),
        ];
        match reference.stored() {
            StoredSet::Empty => Ok(NodeSet::new()),
            StoredSet::Single(node) if known.iter().any(|range| range.contains(&node)) => Ok(NodeSet::from([node])),
            StoredSet::Single(_) => Err(Error::Damaged("a set names nodes that are not there")),
            StoredSet::Record(index) => runs::decode(self.record(Section::Sets, index)?, &known),
        }
    }

    fn keys_from(&self, topic: Topic, key: &str) -> Result<impl Iterator<Item = Result<&KeyRecord>> + use<'_>> {
        let first =
            self.keys.partition_point(self.bytes(), |found| (found.topic, found.key.as_str()) < (topic, key))?;
        Ok(self.keys.starting_at(self.bytes(), first))
    }

    /// The nodes under a key; none if the map does not have it.
    pub fn lookup(&self, topic: Topic, key: &str) -> Result<NodeSet> {
        match self.keys_from(topic, key)?.next().transpose()? {
            Some(found) if found.topic == topic && found.key == key => self.set(found.nodes),
            _ => Ok(NodeSet::new()),
        }
    }

    /// The keys of a topic that start with `prefix`, in order.
    pub fn keys_under(&self, topic: Topic, prefix: &str) -> Result<Vec<(&str, SetRef)>> {
        let mut keys = Vec::new();
        for found in self.keys_from(topic, prefix)? {
            let found = found?;
            if found.topic != topic || !found.key.starts_with(prefix) {
                break;
            }
            keys.push((found.key.as_str(), found.nodes));
        }
        Ok(keys)
    }
}
