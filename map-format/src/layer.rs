//! One layer of a stored map, by itself. Opening checks only its header; every later read checks what it touches.

use std::ops::Range;
use std::sync::Arc;

use impact_model::{Case, CaseId, Class, FileEntry, Info, Node, Scope, ScopeId, SymbolId, Topic};
use zerocopy::FromBytes;

use crate::layout::{FORMAT_VERSION, Header, KeyRecord, MAGIC, Section};
use crate::patch::{Counts, Patch};
use crate::set_ref::{SetRef, StoredSet};
use crate::table::{self, Items};
use crate::{Error, Result, codec, runs};

pub(crate) type Bytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

pub(crate) struct Layer {
    file: Bytes,
    /// Its place in the file.
    pub extent: Range<usize>,
    pub header: Header,
    pub info: Info,
    /// None for the base.
    pub patch: Option<Patch>,
    pub counts: Counts,
    files: Items<FileEntry>,
    cases: Items<Case>,
    scopes: Items<(Scope, SetRef)>,
    classes: Items<Class>,
    keys: Items<KeyRecord>,
}

fn checked_header(bytes: &[u8]) -> Result<Header> {
    let Some(after_magic) = bytes.strip_prefix(&MAGIC) else {
        return Err(if MAGIC.starts_with(bytes) { Error::Damaged("it is cut short") } else { Error::Foreign });
    };
    let version = after_magic.first_chunk().map(|version| u32::from_le_bytes(*version));
    if let Some(found) = version.filter(|found| !(1..=FORMAT_VERSION).contains(found)) {
        return Err(Error::Version { found, supported: FORMAT_VERSION });
    }
    let (header, _) = Header::read_from_prefix(bytes).map_err(|_| Error::Damaged("it is cut short"))?;
    if header.checksum.get() != header.expected_checksum() {
        return Err(Error::Damaged("the header's checksum does not match"));
    }
    if !(size_of::<Header>() as u64..=bytes.len() as u64).contains(&header.length.get()) {
        return Err(Error::Damaged("it is not as long as its header says"));
    }
    // Bounds what is allocated for each table by the size of the file.
    header.sections.iter().try_for_each(|extent| table::locate(bytes, *extent).map(drop))?;
    Ok(header)
}

impl Layer {
    /// The one that starts at an offset.
    pub fn open(file: &Bytes, start: usize) -> Result<Self> {
        let rest = &(**file).as_ref()[start..];
        let header = checked_header(rest)?;
        let (bytes, extent) = (&rest[..header.length.get() as usize], |it: Section| header.sections[it as usize]);
        let (version, about) = (header.version.get(), |index| table::record(bytes, extent(Section::Info), index));
        if extent(Section::Info).records.get() != version + u32::from(start > 0) || (start > 0 && version == 1) {
            return Err(Error::Damaged("its base and segments do not fit together"));
        }
        let maker = (version > 1).then(|| codec::unpack(about(1)?)).transpose()?;
        let patch: Option<Patch> = (start > 0).then(|| codec::unpack(about(2)?)).transpose()?;
        let items = |section| extent(section).items.get();
        let own = Counts { files: items(Section::Files), cases: items(Section::Cases), scopes: items(Section::Scopes) };
        let layer = Self {
            file: Arc::clone(file),
            extent: start..start + bytes.len(),
            info: Info { maker, ..codec::unpack(about(0)?)? },
            counts: patch.as_ref().map_or(own, |patch| patch.counts),
            patch,
            files: Items::new(extent(Section::Files))?,
            cases: Items::new(extent(Section::Cases))?,
            scopes: Items::new(extent(Section::Scopes))?,
            classes: Items::new(extent(Section::Classes))?,
            keys: Items::new(extent(Section::Keys))?,
            header,
        };
        let is_sound = |patch: &Patch| [&patch.moves, &patch.footprints].iter().all(|it| it.is_sound(&layer.nodes()));
        if !layer.patch.as_ref().is_none_or(is_sound) {
            return Err(Error::Damaged("a segment moves nodes that are not there"));
        }
        Ok(layer)
    }

    pub fn bytes(&self) -> &[u8] {
        &(*self.file).as_ref()[self.extent.clone()]
    }

    /// How many items one of its own tables has.
    pub fn len(&self, section: Section) -> u32 {
        self.header.sections[section as usize].items.get()
    }

    pub fn record(&self, section: Section, index: usize) -> Result<&[u8]> {
        table::record(self.bytes(), self.header.sections[section as usize], index)
    }

    /// The numbers that its sets may hold.
    fn nodes(&self) -> [Range<u32>; 3] {
        let numbers = |first: Node, count: u32| first.number()..first.number().saturating_add(count);
        [
            numbers(Node::Case(CaseId(0)), self.counts.cases),
            numbers(Node::Scope(ScopeId(0)), self.counts.scopes),
            numbers(Node::Symbol(SymbolId(0)), self.header.symbols.get()),
        ]
    }

    pub fn each_run(&self, set: SetRef, mut visit: impl FnMut(Range<u32>)) -> Result<()> {
        match set.stored() {
            StoredSet::Empty => {}
            StoredSet::Single(node) if self.nodes().iter().any(|range| range.contains(&node)) => visit(node..node + 1),
            StoredSet::Single(_) => return Err(Error::Damaged("a set names nodes that are not there")),
            StoredSet::Record(index) => runs::decode(self.record(Section::Sets, index)?, &self.nodes(), visit)?,
        }
        Ok(())
    }

    pub fn file(&self, index: usize) -> Result<&FileEntry> {
        self.files.get(self.bytes(), index)
    }

    pub fn case(&self, index: usize) -> Result<&Case> {
        self.cases.get(self.bytes(), index)
    }

    /// Its own record of a scope, if it has one.
    pub fn scope(&self, id: ScopeId) -> Result<Option<&(Scope, SetRef)>> {
        let index = match &self.patch {
            Some(patch) => patch.scopes.binary_search(&id.0).ok(),
            None => (id.0 < self.counts.scopes).then_some(id.index()),
        };
        index.map(|index| self.scopes.get(self.bytes(), index)).transpose()
    }

    /// From the first whose name is not before this one.
    pub fn classes_from(&self, name: &str) -> Result<impl Iterator<Item = Result<&Class>> + use<'_>> {
        self.classes.starting_where(self.bytes(), |class| class.name.as_str() < name)
    }

    pub fn keys_from(&self, topic: Topic, key: &str) -> Result<impl Iterator<Item = Result<&KeyRecord>> + use<'_>> {
        self.keys.starting_where(self.bytes(), |found| (found.topic, found.key.as_str()) < (topic, key))
    }
}
