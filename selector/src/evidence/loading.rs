//! Whole files: those that are deleted, stop loading, start loading, or cannot be looked into.

use impact_map_format::{FileId, FileRole, Node, NodeSet, SymbolKind, Topic, cases_of};

use super::{Reach, Trail, View, Walk};
use crate::change::{ChangedFile, as_text};
use crate::conventions::{self, REQUIRES};
use crate::selection::Edit;
use crate::symbols::diff::Difference;
use crate::symbols::{self, reference};
use crate::weights::Signal;
use crate::{Result, text};

/// The ways in which `require` may spell a path: `lib/shop/cart`, `shop/cart`, `cart`.
fn feature_names(path: &str) -> impl Iterator<Item = &str> {
    let bare = path.strip_suffix(".rb").unwrap_or(path);
    std::iter::once(bare).chain(bare.match_indices('/').map(move |(at, _)| &bare[at + 1..]))
}

impl Walk<'_> {
    /// Anything in the recorded file may be different.
    pub fn everything_in(&mut self, path: &str, trail: Trail) -> Result<()> {
        self.touched.insert(text::stem(path).to_owned());
        let Some((id, entry)) = self.map.find_file(path)?.filter(|(_, entry)| !entry.symbols.is_empty()) else {
            return Ok(());
        };
        if !self.seen_files.insert((path.to_owned(), "everything")) {
            return Ok(());
        }
        let view = self.view(id)?;
        let runners = view.ran_anything()? | self.map.lookup(Topic::LoadedByChild, path)?;
        self.reach(&runners, Signal::File, Reach::Full, format!("runs {path}"), trail);
        if entry.is_test {
            self.pick(path, None, Signal::Edited, "is in an edited file".into(), trail)?;
        } else if view.outline.symbols.len() == 1 && view.outline.doubtful && view.is_loaded {
            self.whole_suite(trail, "the tests load it, and what it defines is not known");
        }
        let mut statements = NodeSet::new();
        for (index, symbol) in view.outline.symbols.iter().enumerate().skip(1) {
            match symbol.kind {
                SymbolKind::Method | SymbolKind::SingletonMethod => _ = self.touched.insert(symbol.name.clone()),
                SymbolKind::Class
                    if self.map.lookup(Topic::Definition, view.names.defined(index).unwrap_or_default())?.len() > 1
                        && symbol.arguments.is_empty() => {}
                _ if REQUIRES.contains(&symbol.name.as_str())
                    || entry.is_test && symbol.kind != SymbolKind::Constant => {}
                _ => statements.extend(view.node(index).map(Node::number)),
            }
        }
        self.reach(&statements, Signal::File, Reach::Full, format!("is in {path}"), trail);
        Ok(())
    }

    pub fn deleted_file(&mut self, was: &View<'_>, trail: Trail) -> Result<()> {
        if was.is_test() {
            let cases = was.recorded.iter().flat_map(|recorded| recorded.entry.cases.clone());
            self.findings.renamed.extend(cases.map(|number| (impact_map_format::CaseId(number), None)));
        }
        // A file that is loaded by a glob or an autoloader is simply not loaded any more.
        let mut requiring = NodeSet::new();
        for name in feature_names(was.path) {
            requiring |= self.map.lookup(Topic::Name, name)?;
        }
        let loading = self.map.lookup(Topic::Loaded, was.path)?;
        self.reach(&cases_of(&loading), Signal::Runs, Reach::Weak, format!("loads {}", was.path), trail);
        for (view, index) in self.symbols_in(&requiring)? {
            let is_edited_too = self.change.file(view.path).is_some();
            if REQUIRES.contains(&view.symbol(index).name.as_str())
                && !is_edited_too
                && self.required_by(&view, index)?.iter().any(|id| Some(*id) == was.recorded.as_ref().map(|it| it.id))
            {
                let trail = self.via(trail, format!("{} requires {}", view.path, was.path));
                self.everything_in(view.path, trail)?;
                self.fails_to_load(view.path, trail)?;
            }
        }
        Ok(())
    }

    /// Loading the file may raise, and so may loading whatever loads it.
    pub fn fails_to_load(&mut self, path: &str, trail: Trail) -> Result<()> {
        let mut waiting = vec![(path.to_owned(), trail)];
        while let Some((path, trail)) = waiting.pop() {
            let is_test = self.map.find_file(&path)?.is_some_and(|(_, entry)| entry.is_test);
            if is_test || !self.seen_files.insert((path.clone(), "fails")) {
                continue;
            }
            if conventions::is_whole_suite(&path) {
                self.whole_suite(trail, format!("{path} may fail to load"));
                continue;
            }
            let loading = self.map.lookup(Topic::Loaded, &path)? | self.map.lookup(Topic::LoadedByChild, &path)?;
            let statements = self.symbols_in(&loading)?;
            let others = &loading
                - statements
                    .iter()
                    .filter_map(|(view, index)| view.node(*index))
                    .map(Node::number)
                    .collect::<NodeSet>();
            self.reach(&others, Signal::File, Reach::Full, format!("loads {path}"), trail);
            for (view, _) in statements {
                let trail = self.via(trail, format!("{} loads {path}", view.path));
                self.everything_in(view.path, trail)?;
                waiting.push((view.path.to_owned(), trail));
            }
        }
        Ok(())
    }

    /// A changed statement may raise as it loads. One test that loads the file would show that.
    pub fn show_that_it_loads(&mut self, path: &str, trail: Trail) -> Result<()> {
        let (mut waiting, mut seen) = (vec![path.to_owned()], Vec::new());
        let mut loaders = NodeSet::new();
        while let Some(current) = waiting.pop() {
            let loading = self.map.lookup(Topic::Loaded, &current)?;
            loaders |= cases_of(&loading);
            for (view, index) in self.symbols_in(&loading)? {
                if view.is_test() {
                    loaders |= view.cases_within(0)?;
                } else if conventions::is_whole_suite(view.path) || conventions::is_boot(view.path) {
                    loaders |= self.all_cases();
                } else if !seen.contains(&view.path) {
                    loaders |= view
                        .owner(index)
                        .map(|class| self.map.lookup(Topic::User, class))
                        .transpose()?
                        .unwrap_or_default();
                    seen.push(view.path);
                    waiting.push(view.path.to_owned());
                }
            }
        }
        self.one_of(&loaders, format!("shows whether {path} still loads"), trail)
    }

    /// Whether a file that the recording did not load is loaded now.
    pub fn will_be_loaded(&self, file: &ChangedFile) -> Result<bool> {
        let path = file.path.as_str();
        if file.old.is_none() && (path.contains("config/initializers/") || !self.listing(path)?.is_empty()) {
            return Ok(true);
        }
        let stem = text::stem(path);
        let is_require = |line: &[u8]| {
            [b"require".as_slice(), b"load"].iter().any(|word| memchr::memmem::find(line, word).is_some())
        };
        let requires = |text: &[u8]| {
            symbols::lines::split(text)
                .any(|line| memchr::memmem::find(line, stem.as_bytes()).is_some() && is_require(line))
        };
        Ok(self
            .change
            .files
            .iter()
            .filter(|other| other.path != path && conventions::is_ruby(&other.path))
            .filter_map(|other| other.new.as_ref()?.text.as_deref())
            .any(requires))
    }

    /// The project's files that a `require` may mean.
    fn required_by(&self, view: &View<'_>, index: usize) -> Result<Vec<FileId>> {
        let symbol = view.symbol(index);
        let Some(feature) = symbol.arguments.last().and_then(|it| it.literal()) else { return Ok(Vec::new()) };
        let feature = format!("{}.rb", feature.trim_end_matches(".rb"));
        if symbol.name == "require_relative" {
            let path = crate::project::normalize(&std::path::Path::new(view.path).with_file_name(&feature));
            return Ok(self.map.find_file(&path.to_string_lossy())?.map(|(id, _)| id).into_iter().collect());
        }
        let mut found = Vec::new();
        for file in self.map.files() {
            let (id, entry) = file?;
            let folder = entry.path.strip_suffix(feature.trim_start_matches("./"));
            if folder.is_some_and(conventions::is_load_path) {
                found.push(id);
            }
        }
        Ok(found)
    }

    pub fn changed_require(&mut self, view: &View<'_>, index: usize, edit: Edit, trail: Trail) -> Result<()> {
        let symbol = view.symbol(index);
        let required = self.required_by(view, index)?;
        let feature = symbol.arguments.last().and_then(|it| it.literal());
        if view.is_loaded
            && (feature.is_none() && symbol.name != "autoload"
                || required.is_empty() && conventions::is_boot(view.path))
        {
            self.whole_suite(trail, format!("{} loads code that may affect anything", view.display(index)));
        }
        for id in required.iter().copied() {
            let entry = self.map.file(id)?;
            let trail = self.via(trail, format!("it loads {}", entry.path));
            match (edit, entry.role) {
                _ if self.change.file(&entry.path).is_some_and(ChangedFile::is_added_or_deleted) => {}
                (Edit::Added, FileRole::NotRun)
                    if view.is_loaded && self.seen_files.insert((entry.path.clone(), "loads")) =>
                {
                    self.starts_loading(id)?
                }
                (Edit::Added, _) => {}
                _ => self.everything_in(&entry.path, trail)?,
            }
        }
        if let (Some(owner), Some(name)) = (
            view.owner(index),
            symbol.arguments.first().and_then(|it| it.literal()).filter(|it| reference::is_constant(it)),
        ) {
            return self.constant(&symbols::names::qualify(owner, name), trail);
        }
        let is_of_new_file = self
            .change
            .files
            .iter()
            .any(|file| file.old.is_none() && Some(text::stem(&file.path)) == feature.map(text::stem));
        if edit == Edit::Added && (!required.is_empty() || is_of_new_file) {
            return Ok(());
        }
        // A library: the file's own code is the likeliest to need it, then whoever names it.
        self.reach(&view.ran_anything()?, Signal::File, Reach::Weak, format!("runs {}", view.path), trail);
        if let Some(feature) = feature.filter(|_| edit != Edit::Added) {
            let name = text::camelize(feature.split('/').next().unwrap_or(feature));
            let naming = self.map.lookup(Topic::LooseConstant, &name)?
                | self.map.lookup(Topic::LooseConstant, &name.to_uppercase())?;
            self.reach(&naming, Signal::Names, Reach::Weak, format!("runs code that names {name}"), trail);
        }
        Ok(())
    }

    /// An unchanged file that nothing loaded before is, for the tests, all new.
    fn starts_loading(&mut self, id: FileId) -> Result<()> {
        let entry = self.map.file(id)?;
        let text = entry.blob.as_ref().and_then(|blob| as_text(self.project.repo.blob(blob)?));
        let outline = symbols::outline(&entry.path, text.as_deref());
        if outline.doubtful {
            let trail = self.begin(format!("{} is loaded now", entry.path));
            self.whole_suite(trail, format!("{} is loaded now, and does not parse", entry.path));
            return Ok(());
        }
        let mut view = View::new(self.map, &entry.path, &outline)?;
        view.is_loaded = true;
        let all: Vec<_> = (0..outline.symbols.len()).map(Difference::Added).collect();
        self.differences(&view, &view, &all, &[]).map(drop)
    }
}
