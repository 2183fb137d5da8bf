//! What the environment variables held at the recording, against what they hold now. A map has salted hashes only.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::os::unix::ffi::OsStrExt;

use impact_engine::Variable;
use impact_map_format::{MapData, NodeSet, Topic, cases_of};
use sha2::{Digest, Sha256};

use crate::change::{as_text, read_file};
use crate::git::EntryKind;
use crate::project::{Mapped, Project};
use crate::{Result, conventions};

/// A file that was looked for may have come since.
const FILE_USES: [Topic; 2] = [Topic::Read, Topic::Probed];

/// What a suite would start with here: this process's variables, and the dotenv files that git does not show.
pub struct Environment<'a> {
    project: &'a Project,
    dotenv_files: Vec<Vec<u8>>,
}

impl<'a> Environment<'a> {
    pub fn new<'p>(project: &'a Project, untracked: impl IntoIterator<Item = &'p str>) -> Self {
        let paths: BTreeSet<&str> = untracked.into_iter().filter(|path| conventions::is_dotenv(path)).collect();
        let texts = paths.into_iter().filter_map(|path| read_file(&project.repo, path, EntryKind::File));
        Self { project, dotenv_files: texts.filter_map(as_text).collect() }
    }

    /// Whether a variable is compared at all.
    pub fn counts(&self, name: &str) -> bool {
        !name.is_empty()
            && !conventions::is_ordinary_variable(name)
            && !self.project.config.quiet_variables.matches(name)
    }

    /// Stands for a variable's value, or for its being unset.
    pub fn hash(&self, salt: &[u8], name: &str) -> u32 {
        let own = std::env::var_os(name);
        hash(
            [salt, name.as_bytes()]
                .into_iter()
                .chain(own.as_deref().map(OsStrExt::as_bytes))
                .chain(self.in_files(name)),
        )
    }

    /// What the files say of a variable: all of their text, where its value may depend on other lines.
    fn in_files(&self, name: &str) -> Vec<&[u8]> {
        let naming = self.dotenv_files.iter().filter(|text| memchr::memmem::find(text, name.as_bytes()).is_some());
        naming
            .flat_map(|text| match impact_syntax::dotenv::entries(text) {
                Some(mut entries) => entries.remove(name).into_iter().flatten().map(str::as_bytes).collect(),
                None => vec![text.as_slice()],
            })
            .collect()
    }

    fn checkout(&self, salt: &[u8]) -> u32 {
        hash([salt, rustix::system::uname().nodename().to_bytes(), self.project.root.as_os_str().as_bytes()])
    }
}

/// It is short, so that a match tells little of a secret.
fn hash<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u32 {
    let digest = parts.into_iter().fold(Sha256::new(), |all, part| all.chain_update(part).chain_update([0])).finalize();
    u32::from_le_bytes([digest[0], digest[1], digest[2], digest[3]])
}

/// Notes what each variable holds that the project's code asked for, or that an ignored dotenv file set for a gem.
pub(crate) fn add_to_map(project: &Project, data: &mut MapData) {
    let used = data.keys.keys().filter(|(topic, path)| FILE_USES.contains(topic) && data.file_index(path).is_none());
    let environment = Environment::new(project, used.map(|(_, path)| path.as_str()));
    let salt = format!("{:x}", RandomState::new().hash_one(data.info.recorded_at));
    let mut held = Vec::new();
    for ((_, key), readers) in data.keys.iter().filter(|((topic, _), _)| *topic == Topic::Variable) {
        let name = key.trim_end_matches('=');
        // Whoever found a file's variable unset came before the file was read, as its loader does.
        let is_from_file =
            !environment.in_files(name).is_empty() && data.keys.contains_key(&(Topic::Variable, format!("{name}=")));
        if environment.counts(name) && is_from_file == key.ends_with('=') {
            let (checkout, value) = (environment.checkout(salt.as_bytes()), environment.hash(salt.as_bytes(), name));
            held.push((format!("{name}\n{salt} {checkout:x} {value:x}"), readers.clone()));
        }
    }
    held.iter().for_each(|(key, readers)| data.add(Topic::Held, key, readers));
}

/// The variables that differ. A reader that was recorded with several values counts only if none is the present one.
pub(crate) fn differences(Mapped { project, map }: Mapped<'_>) -> Result<Vec<Variable>> {
    let held = map.keys_under(Topic::Held, "")?;
    let mut untracked = Vec::new();
    for topic in FILE_USES.into_iter().filter(|_| !held.is_empty()) {
        for (path, _) in map.keys_under(topic, "")?.into_iter().filter(|(path, _)| conventions::is_dotenv(path)) {
            untracked.extend(map.find_file(path)?.is_none().then_some(path));
        }
    }
    let environment = Environment::new(project, untracked);
    let (mut same, mut other) = (BTreeMap::<&str, NodeSet>::new(), BTreeMap::<_, NodeSet>::new());
    for (key, readers) in held {
        let Some((name, stamp)) = key.rsplit_once('\n').filter(|(name, _)| environment.counts(name)) else { continue };
        let [salt, checkout, value] = stamp.split(' ').collect::<Vec<_>>()[..] else { continue };
        if value == format!("{:x}", environment.hash(salt.as_bytes(), name)) {
            *same.entry(name).or_default() |= map.set(readers)?;
        } else {
            let was_recorded_here = checkout == format!("{:x}", environment.checkout(salt.as_bytes()));
            *other.entry((name, was_recorded_here)).or_default() |= map.set(readers)?;
        }
    }
    let variables = other.into_iter().map(|((name, was_recorded_here), readers)| Variable {
        readers: readers - same.get(name).unwrap_or(&NodeSet::new()),
        name: name.to_owned(),
        was_recorded_here,
    });
    Ok(variables.filter(|variable| !variable.readers.is_empty()).collect())
}

/// Names the variables whose readers a selection may leave out. `are_followed` is whether it follows any.
pub(crate) fn warning(variables: &[Variable], are_followed: bool) -> Option<String> {
    let is_open = |it: &&Variable| !are_followed || (!it.was_recorded_here && cases_of(&it.readers) != it.readers);
    let names = Vec::from_iter(variables.iter().filter(is_open).map(|it| it.name.as_str())).join(", ");
    let left_out = if are_followed { "what the boot does with it" } else { "under `--split` that" };
    (!names.is_empty()).then(|| {
        format!(
            "the environment differs from the recording's in {names}, and {left_out} selects nothing; \
             if that is expected, add to `quiet_variables` in impact.toml"
        )
    })
}
