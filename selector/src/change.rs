//! A change: the files that differ, with both versions of those that can be looked into.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;

use impact_map_format::{BlobId, FileEntry, FileRole, Map, Topic};
pub use impact_model::{ChangedFile, Version};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::git::{Differences, Entry, EntryKind, Extent, ObjectId, Repo};
use crate::text::LARGEST_TEXT;
use crate::{Error, Result, conventions, text};

/// Where a change starts.
#[derive(Clone, Debug, Default)]
pub enum Since {
    #[default]
    Head,
    /// The merge base of this revision and the head.
    Revision(String),
    /// The files as they were recorded.
    Map,
}

/// Which change is meant.
#[derive(Clone, Debug, Default)]
pub struct Range {
    pub since: Since,
    /// A revision in place of the working tree.
    pub head: Option<String>,
    /// Limits the change to these files and folders.
    pub paths: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default)]
pub struct Change {
    /// Sorted by path.
    pub files: Vec<ChangedFile>,
    /// The commit that it starts from; None if it starts from the recording, or from nothing.
    pub base: Option<ObjectId>,
    /// The commit that it ends at; None for the working tree.
    pub head: Option<ObjectId>,
    pub warnings: Vec<String>,
}

impl Change {
    pub fn find(repo: &Repo, map: &Map, range: &Range) -> Result<Self> {
        let head = range.head.as_deref().map(|revision| repo.commit(revision)).transpose()?;
        let tip = if head.is_some() { head.clone() } else { repo.head()? };
        let mut change = Self { head, ..Self::default() };
        let from_map = change.find_base(repo, tip, &range.since)?;

        let has_outside = |topic| map.keys_under(topic, "../").map(|keys| !keys.is_empty());
        let uses_outside_files = || -> Result<bool> {
            Ok(!repo.prefix().is_empty() && (has_outside(Topic::Read)? || has_outside(Topic::Loaded)?))
        };
        let extent = match &range.paths {
            Some(paths) => Extent::Paths(paths),
            None if uses_outside_files()? => Extent::Repository,
            None => Extent::Project,
        };
        let mut differences = match &change.head {
            _ if from_map => since_recording(map, repo.files(change.head.as_ref())?)?,
            Some(head) => repo.between(change.base.as_ref(), head, extent)?,
            None => repo.in_working_tree(change.base.as_ref(), extent)?,
        };
        add_unseen_by_git(repo, map, change.head.is_none(), &mut differences)?;
        if let Some(paths) = &range.paths {
            differences.retain(|path, _| paths.iter().any(|own| std::path::Path::new(path).starts_with(own)));
            for path in paths.iter().filter(|path| repo.absolute(path).symlink_metadata().is_err()) {
                if !differences.keys().any(|changed| std::path::Path::new(changed).starts_with(path)) {
                    change
                        .warnings
                        .push(format!("there is no `{path}` in the project, so it adds nothing to the change"));
                }
            }
        }
        if let Some(operation) = repo.operation_in_progress().filter(|_| change.head.is_none()) {
            change.warnings.push(format!("a {operation} is in progress: all that it has brought in counts as changed"));
        }
        change.load(repo, map, differences)?;
        Ok(change)
    }

    pub fn file(&self, path: &str) -> Option<&ChangedFile> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|index| &self.files[index])
    }

    pub fn is_deleted(&self, path: &str) -> bool {
        self.file(path).is_some_and(|file| file.new.is_none())
    }

    /// Sets `base`, or says that the change starts from the recording.
    fn find_base(&mut self, repo: &Repo, tip: Option<ObjectId>, since: &Since) -> Result<bool> {
        match (since, tip) {
            (Since::Map, _) => return Ok(true),
            (Since::Head, Some(_)) => self.base = repo.head()?,
            (Since::Head, None) => {
                self.warnings
                    .push("the repository has no commits yet, so the change is what differs from the recording".into());
                return Ok(true);
            }
            (Since::Revision(revision), tip) => {
                let start = repo.commit(revision);
                self.base = start.as_ref().ok().zip(tip).and_then(|(start, tip)| repo.merge_base(start, &tip));
                if self.base.is_none() && repo.is_shallow() {
                    self.warnings.push(format!(
                        "this shallow clone has no merge base with `{revision}`, so `--since-map` is used"
                    ));
                    return Ok(true);
                }
                start?;
                if self.base.is_none() {
                    return Err(Error::unable(
                        format!("`{revision}` shares no history with the head"),
                        "use `--since-map`",
                    ));
                }
            }
        }
        Ok(false)
    }

    /// The change between two commits themselves, whatever their merge base.
    pub fn between(repo: &Repo, map: &Map, base: &ObjectId, head: &ObjectId) -> Result<Self> {
        let mut change = Self { base: Some(base.clone()), head: Some(head.clone()), ..Self::default() };
        change.load(repo, map, repo.between(Some(base), head, Extent::Project)?)?;
        Ok(change)
    }

    /// The change from the files as they were recorded to a commit.
    pub fn from_recording(repo: &Repo, map: &Map, commit: &ObjectId) -> Result<Self> {
        let mut change = Self { head: Some(commit.clone()), ..Self::default() };
        change.load(repo, map, since_recording(map, repo.files(Some(commit))?)?)?;
        Ok(change)
    }

    /// The change from the files as they were recorded to the working tree, of which `files` is the list.
    pub fn from_recording_to(repo: &Repo, map: &Map, files: BTreeMap<String, Entry>) -> Result<Self> {
        let (mut change, mut differences) = (Self::default(), since_recording(map, files)?);
        add_unseen_by_git(repo, map, true, &mut differences)?;
        change.load(repo, map, differences)?;
        Ok(change)
    }

    fn load(&mut self, repo: &Repo, map: &Map, differences: Differences) -> Result<()> {
        let load = |(path, (old, new)): (String, (Option<Entry>, Option<Entry>))| {
            let was_run = map.find_file(&path)?.is_some_and(|(_, entry)| !entry.symbols.is_empty());
            let version = |entry: Entry, read: &dyn Fn(&Entry) -> Option<Vec<u8>>| {
                let is_wanted =
                    entry.kind == EntryKind::Link || (entry.kind == EntryKind::File && (was_run || is_parsed(&path)));
                Version { text: is_wanted.then(|| read(&entry)).flatten().and_then(as_text), entry }
            };
            // What was recorded may be in no commit here, and git would ask the remote for each such file.
            let read_old =
                |it: &Entry| if self.base.is_some() { repo.blob(&it.id) } else { repo.recorded_blob(&it.id) };
            let read_new =
                |it: &Entry| if self.head.is_some() { repo.blob(&it.id) } else { read_file(repo, &path, it.kind) };
            let (old, new) = (old.map(|entry| version(entry, &read_old)), new.map(|entry| version(entry, &read_new)));
            Ok(ChangedFile { path, old, new })
        };
        let own_state = |path: &String| path.starts_with("tmp/impact/");
        self.files =
            differences.into_par_iter().filter(|(path, _)| !own_state(path)).map(load).collect::<Result<_>>()?;
        Ok(())
    }
}

pub fn is_parsed(path: &str) -> bool {
    conventions::has_symbols(path)
        || conventions::is_yaml(path)
        || conventions::is_template(path)
        || conventions::is_schema(path)
        || conventions::is_asset(path)
        || conventions::is_dotenv(path)
        || conventions::LOCK_FILES.contains(&path)
}

/// Reads a little more than [`LARGEST_TEXT`] at most.
pub fn read_file(repo: &Repo, path: &str, kind: EntryKind) -> Option<Vec<u8>> {
    if kind == EntryKind::Link {
        return Some(repo.absolute(path).read_link().ok()?.as_os_str().as_bytes().to_vec());
    }
    // Opening a named pipe would wait for a writer.
    let file = Some(repo.absolute(path)).filter(|file| file.is_file())?;
    let (file, most) = (std::fs::File::open(file).ok()?, LARGEST_TEXT as u64 + 1);
    let mut content = Vec::with_capacity(file.metadata().ok()?.len().min(most) as usize);
    file.take(most).read_to_end(&mut content).ok()?;
    Some(content)
}

pub fn as_text(content: Vec<u8>) -> Option<Vec<u8>> {
    (content.len() <= LARGEST_TEXT && memchr::memchr(0, &content).is_none())
        .then(|| text::normalize(&content).into_owned())
}

fn recorded(entry: &FileEntry) -> Entry {
    Entry::file(entry.blob.clone().unwrap_or_default())
}

fn since_recording(map: &Map, mut now: BTreeMap<String, Entry>) -> Result<Differences> {
    let mut differences = Differences::new();
    let executables: FxHashSet<&str> = map.keys_under(Topic::Executable, "")?.into_iter().map(|it| it.0).collect();
    for file in map.files() {
        let (_, entry) = file?;
        let present = now.remove(&entry.path);
        let mut old = Entry { id: recorded(entry).id, ..present.clone().unwrap_or_else(|| recorded(entry)) };
        // The first release's maps have no modes.
        if !executables.is_empty() && !entry.ignored {
            old.is_executable = executables.contains(entry.path.as_str());
        }
        if (present.is_some() || !entry.ignored) && (entry.blob.is_none() || present.as_ref() != Some(&old)) {
            differences.insert(entry.path.clone(), (Some(old), present));
        }
    }
    differences.extend(now.into_iter().map(|(path, entry)| (path, (None, Some(entry)))));
    Ok(differences)
}

/// Files that tests run and git ignores, and those that were saved in the middle of the recording.
fn add_unseen_by_git(repo: &Repo, map: &Map, is_working_tree: bool, differences: &mut Differences) -> Result<()> {
    for path in &map.info().watched {
        let Some((_, entry)) = map.find_file(path)?.filter(|_| !differences.contains_key(path)) else { continue };
        let content = read_file(repo, path, EntryKind::File).filter(|_| is_working_tree);
        let id: Option<BlobId> = content.map(|content| repo.untracked_id(&content));
        // An ignored file that is missing has not been generated yet, which says nothing of its content.
        if entry.blob.is_none() || (entry.role != FileRole::Untraced && id.is_some() && id != entry.blob) {
            differences.insert(path.clone(), (Some(recorded(entry)), Some(Entry::file(id.unwrap_or_default()))));
        }
    }
    Ok(())
}
