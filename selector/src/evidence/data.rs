//! Files as data: who read them, asked about them, listed their folder or names them.

use std::path::Path;

use impact_map_format::{NodeSet, Topic, cases_of};

use super::{Reach, Resolution, Trail, Walk, noted};
use crate::change::ChangedFile;
use crate::git::EntryKind;
use crate::selection::How;
use crate::symbols::yaml;
use crate::weights::Signal;
use crate::{Result, config, conventions, text};

impl Walk<'_> {
    pub fn data_file(&mut self, file: &ChangedFile, trail: Trail) -> Result<Resolution> {
        let (path, before) = (file.path.as_str(), self.hits);
        if conventions::is_yaml(path) && self.yaml_comments(file, trail)? {
            return Ok(noted(How::Exact, super::ruby::ONLY_COMMENTS));
        }
        self.touched.insert(text::file_name(path).to_owned());
        if self.settings_by_key(file, trail)? {
            return Ok(noted(How::Convention, "traced by the names of its changed keys"));
        }
        self.as_data(file, trail)?;
        self.drain()?;
        let was_read = self.hits > before;
        // A program other than Ruby may read it, or a library that opens files in C.
        let mut naming = self.map.lookup(Topic::Name, path)?;
        if !was_read && !conventions::is_quiet(path) {
            naming |= self.map.lookup(Topic::Name, text::file_name(path))?;
            // Asking about a file tells its size too. But a page asks about each asset only to link to it.
            if !conventions::is_asset(path) {
                naming |= cases_of(&self.map.lookup(Topic::Probed, path)?);
            }
            for folder in Path::new(path).ancestors().skip(1).filter_map(Path::to_str).filter(|it| !it.is_empty()) {
                // A command was given the folder.
                naming |= self.map.lookup(Topic::Read, folder)?;
                if folder.contains('/') {
                    naming |= self.map.lookup(Topic::Name, folder)?;
                }
            }
        }
        self.reach(&naming, Signal::Static, Reach::Weak, format!("runs code that names {path}"), trail);
        self.drain()?;
        let is_named = self.hits > before;
        if conventions::is_asset(path) {
            self.asset(file, trail)?;
        }
        self.drain()?;
        Ok(match (was_read, is_named, self.hits > before) {
            (true, ..) => (How::Exact, None),
            (_, true, _) => noted(How::Convention, "no test was seen to read it, but some name it"),
            (.., true) => noted(How::Convention, "only a browser uses it"),
            _ => noted(How::Unresolved, "no test was seen to read it"),
        })
    }

    /// A test may look at the comments in YAML that it reads, but what was parsed during a load is the same.
    fn yaml_comments(&mut self, file: &ChangedFile, trail: Trail) -> Result<bool> {
        let (path, is_in_place) = (&file.path, !file.is_added_or_deleted() && !file.changes_mode());
        let readers = self.map.lookup(Topic::Read, path)?;
        let is_same = is_in_place && file.texts().is_some_and(|(old, new)| yaml::differ_only_in_comments(old, new));
        if !is_same || readers.is_empty() {
            return Ok(false);
        }
        let readers = readers | self.map.lookup(Topic::Name, path)?;
        self.reach(&readers, Signal::Reads, Reach::Weak, format!("reads {path}"), trail);
        Ok(true)
    }

    /// Reaches whoever read the file or, if it came or went, could have noticed that.
    pub fn as_data(&mut self, file: &ChangedFile, trail: Trail) -> Result<()> {
        let path = file.path.as_str();
        // Boot code that reads a file which the settings call quiet does not depend on it.
        let reach = if self.project.config.quiet.matches(path) { Reach::Weak } else { Reach::Full };
        self.reach_key((Topic::Read, path), Signal::Reads, reach, format!("reads {path}"), trail)?;
        if !file.is_added_or_deleted() && !file.changes_mode() {
            return Ok(());
        }
        // Loading the files of a folder is followed through what each of them defines.
        let reach = if conventions::is_ruby(path) { Reach::Weak } else { reach };
        let mut asking = self.map.lookup(Topic::Probed, path)?;
        let mut listing = self.listing(path)?;
        for folder in Path::new(path).ancestors().skip(1).filter_map(Path::to_str).filter(|folder| !folder.is_empty()) {
            let recorded = self.map.files_under(&format!("{folder}/"))?;
            if !recorded.iter().all(|(_, entry)| self.change.is_deleted(&entry.path)) {
                break;
            }
            asking |= self.map.lookup(Topic::Probed, folder)?;
            listing |= self.listing(folder)?;
        }
        self.reach(&asking, Signal::Reads, reach, format!("asks about {path}"), trail);
        if reach == Reach::Weak {
            // Only a test's own listing, or one that makes cases or constants, matters.
            for (view, index) in self.symbols_in(&listing)?.iter().filter(|(view, _)| view.is_test()) {
                self.test_statement(view, *index, Reach::Full, trail)?;
            }
        }
        self.reach(&listing, Signal::Reads, reach, format!("lists the folder of {path}"), trail);
        Ok(())
    }

    /// The ERB in a YAML file refers to what changed, so the file may read differently.
    pub fn erb_in_yaml(&mut self, path: &str, reach: Reach, trail: Trail) -> Result<()> {
        let sets = conventions::fixture_sets(path);
        for (_, table) in self.fixture_tables()?.iter().filter(|(set, _)| sets.contains(&set.as_str())) {
            self.table(table, trail)?;
        }
        self.reach_key((Topic::Read, path), Signal::Reads, reach, format!("reads {path}"), trail)
    }

    /// The nodes that listed a glob which the path matches.
    pub fn listing(&self, path: &str) -> Result<NodeSet> {
        let mut nodes = NodeSet::new();
        for (pattern, listers) in self.map.keys_under(Topic::Listed, "")? {
            let fixed = &pattern[..pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len())];
            let ending = &pattern[pattern.rfind(['*', '?', ']', '}', '\\']).map_or(0, |at| at + 1)..];
            let may_match = path.starts_with(fixed.trim_end_matches('/')) && path.ends_with(ending.trim_matches('/'));
            // A glob that only Ruby can read counts as matching.
            if may_match && config::glob(pattern.trim_end_matches('/')).ok().is_none_or(|glob| glob.is_match(path)) {
                nodes |= self.map.set(listers)?;
            }
        }
        Ok(nodes)
    }

    /// Settings that `config_for` read at boot reach whoever names them, if their readers can be found that way.
    fn settings_by_key(&mut self, file: &ChangedFile, trail: Trail) -> Result<bool> {
        let path = file.path.as_str();
        if file.is_added_or_deleted() || self.map.lookup(Topic::Settings, path)?.is_empty() {
            return Ok(false);
        }
        let Some(keys) = file
            .texts()
            .filter(|(old, new)| ![old, new].iter().any(|it| yaml::has_erb_logic(it)))
            .and_then(|(old, new)| yaml::changed_keys(old, new))
        else {
            return Ok(false);
        };
        let reading = self.map.lookup(Topic::Read, path)?;
        let of_file = self.map.lookup(Topic::Name, text::stem(path))? - &reading;
        if cases_of(&of_file).is_empty() || keys.iter().any(|key| !key.contains('.')) {
            return Ok(false);
        }
        let mut readers = Vec::new();
        for key in &keys {
            // The first segment is the environment.
            let by_key = key
                .split('.')
                .skip(1)
                .try_fold(NodeSet::new(), |all, part| self.map.lookup(Topic::Name, part).map(|nodes| all | nodes))?;
            if by_key.is_empty() {
                return Ok(false);
            }
            readers.push((by_key, format!("runs code that names the setting {key}")));
        }
        readers.push((of_file | cases_of(&reading), format!("runs code that names the settings in {path}")));
        readers.into_iter().for_each(|(nodes, did)| self.reach(&nodes, Signal::Names, Reach::Full, did, trail));
        Ok(true)
    }

    /// The recorder notes where a link led, and what is in a submodule: all of that may be different now.
    pub fn link_or_submodule(&mut self, file: &ChangedFile, trail: Trail) -> Result<Resolution> {
        let (path, before) = (file.path.as_str(), self.hits);
        self.as_data(file, trail)?;
        let mut targets = vec![path.to_owned()];
        if let Some(old) = file.old.as_ref().filter(|old| old.entry.kind == EntryKind::Link) {
            let Some(target) = &old.text else {
                return Ok(self.whole_suite(trail, "where the link led before is not known"));
            };
            let target = crate::project::normalize(
                &self.project.root.join(path).with_file_name(&*String::from_utf8_lossy(target)),
            );
            let target = target.canonicalize().unwrap_or(target);
            match self.project.repo.project_path_of(&target) {
                Some(inside) => targets.push(inside),
                None => return Ok(self.whole_suite(trail, "the link led out of the repository")),
            }
        }
        for target in targets {
            let within = format!("{target}/");
            let mut users = self.map.lookup(Topic::Read, &target)? | self.map.lookup(Topic::Probed, &target)?;
            for topic in [Topic::Read, Topic::Probed, Topic::Listed] {
                users |= self.under(topic, &within)?;
            }
            self.reach(&users, Signal::File, Reach::Full, format!("reads {target}"), trail);
            for (_, entry) in self.map.files_under(&within)?.into_iter().chain(self.map.find_file(&target)?) {
                if entry.role == impact_map_format::FileRole::Untraced {
                    self.whole_suite(trail, format!("the tests load {}, which is not traced", entry.path));
                }
                self.everything_in(&entry.path, trail)?;
            }
        }
        self.drain()?;
        Ok(noted(if self.hits > before { How::File } else { How::Unresolved }, "it is a link or a submodule"))
    }
}
