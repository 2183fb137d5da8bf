//! The same questions, put to the `git` command.

use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use impact_map_format::BlobId;

use impact_model::{Entry, EntryKind};

use super::paths::{Differences, ObjectId, lossy};
use crate::{Error, Result};

fn start(top: &Path, arguments: &[&str], input: Stdio) -> Result<Output> {
    let mut command = Command::new("git");
    command.args(["--literal-pathspecs", "--no-optional-locks"]).args(arguments).current_dir(top).stdin(input);
    command
        .output()
        .map_err(|error| Error::unable(format!("cannot run git: {error}"), "install git; this repository needs it"))
}

fn checked(output: Output) -> Result<Vec<u8>> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = lossy(&output.stderr);
    Err(Error::unable(format!("cannot read the repository: {}", said.trim()), "see what `git status` says here"))
}

pub fn run(top: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    checked(start(top, arguments, Stdio::null())?)
}

fn run_with_input(top: &Path, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
    let stored =
        tempfile::tempfile().and_then(|mut file| file.write_all(input).and_then(|()| file.rewind()).map(|()| file));
    checked(start(top, arguments, stored.map_err(Error::io("write to", &std::env::temp_dir()))?.into())?)
}

pub fn line(top: &Path, arguments: &[&str]) -> Result<String> {
    Ok(lossy(&run(top, arguments)?).trim_end().to_owned())
}

fn parse_id(hex: &[u8]) -> Result<ObjectId> {
    let id = gix::ObjectId::from_hex(hex.trim_ascii());
    id.map(|id| BlobId(id.as_bytes().to_vec()))
        .map_err(|_| Error::unable("git's answer is not an object id", "check your version of git"))
}

pub fn head(top: &Path) -> Result<Option<ObjectId>> {
    let output = start(top, &["rev-parse", "--quiet", "--verify", "HEAD^{commit}"], Stdio::null())?;
    if output.status.code() == Some(1) && output.stderr.is_empty() {
        return Ok(None);
    }
    parse_id(&checked(output)?).map(Some)
}

pub fn commit(top: &Path, revision: &str) -> Result<ObjectId> {
    parse_id(&run(top, &["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")])?)
}

pub fn merge_base(top: &Path, one: &ObjectId, other: &ObjectId) -> Option<ObjectId> {
    parse_id(&run(top, &["merge-base", &one.to_string(), &other.to_string()]).ok()?).ok()
}

pub fn subtree(top: &Path, commit: &ObjectId, folder: &str) -> Option<ObjectId> {
    parse_id(&run(top, &["rev-parse", "--verify", &format!("{commit}:{folder}")]).ok()?).ok()
}

fn or_empty_tree(top: &Path, commit: Option<&ObjectId>) -> Result<String> {
    commit.map_or_else(|| line(top, &["hash-object", "-t", "tree", "--stdin"]), |commit| Ok(commit.to_string()))
}

fn run_on(top: &Path, arguments: &[&str], paths: &[String]) -> Result<Vec<u8>> {
    let paths = paths.iter().map(|path| if path.is_empty() { "." } else { path });
    run(top, &arguments.iter().copied().chain(["--"]).chain(paths).collect::<Vec<_>>())
}

/// Reads `:mode mode id id status NUL path NUL`.
fn parse_raw(output: &[u8]) -> Result<Differences> {
    let mut differences = Differences::new();
    let mut fields = output.split(|byte| *byte == 0);
    while let (Some(summary), Some(path)) = (fields.next(), fields.next()) {
        let summary = lossy(summary);
        let entry = |mode, id: &str| {
            Ok::<_, Error>(Entry::from_mode(u32::from_str_radix(mode, 8).unwrap_or(0), &parse_id(id.as_bytes())?.0))
        };
        if let [old_mode, new_mode, old, new, _] = summary.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..] {
            differences.insert(lossy(path), (entry(old_mode, old)?, entry(new_mode, new)?));
        }
    }
    Ok(differences)
}

const RAW: [&str; 4] = ["--raw", "-z", "--no-renames", "--no-abbrev"];

pub fn between(top: &Path, base: Option<&ObjectId>, head: &ObjectId, paths: &[String]) -> Result<Differences> {
    let (base, head) = (or_empty_tree(top, base)?, head.to_string());
    parse_raw(&run_on(top, &[&["diff-tree", "-r"], &RAW[..], &[&base, &head]].concat(), paths)?)
}

pub fn in_working_tree(top: &Path, base: Option<&ObjectId>, paths: &[String]) -> Result<Differences> {
    let base = or_empty_tree(top, base)?;
    let (tracked, untracked) = rayon::join(
        || run_on(top, &[&["diff-index", "-r", "--ignore-submodules=dirty"], &RAW[..], &[&base]].concat(), paths),
        || run_on(top, &["ls-files", "-z", "--others", "--exclude-standard"], paths),
    );
    let mut differences = parse_raw(&tracked?)?;
    for path in untracked?.split(|byte| *byte == 0).filter(|path| !path.is_empty() && !path.ends_with(b"/")) {
        let is_own = |_: &_| !impact_model::conventions::is_in_installed_gem(&lossy(path));
        let Some(found) = top.join(lossy(path)).symlink_metadata().ok().filter(is_own) else { continue };
        let mode = if found.is_symlink() { 0o120_000 } else { found.permissions().mode() };
        differences.entry(lossy(path)).or_default().1 = Entry::from_mode(mode, &[]);
    }
    // Git gives no id for what it has not stored.
    let unhashed = differences.iter_mut().filter_map(|(path, (_, new))| Some((path, new.as_mut()?)));
    let (files, others): (Vec<_>, Vec<_>) = unhashed
        .filter(|(_, entry)| entry.id.0.iter().all(|byte| *byte == 0))
        .partition(|(_, entry)| entry.kind == EntryKind::File);
    let quoted =
        |path: &String| format!("\"{}\"\n", path.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
    if !files.is_empty() {
        let list: String = files.iter().map(|(path, _)| quoted(path)).collect();
        let ids = run_with_input(top, &["hash-object", "--stdin-paths"], list.as_bytes())?;
        for ((_, entry), id) in files.into_iter().zip(ids.split(|byte| *byte == b'\n')) {
            entry.id = parse_id(id)?;
        }
    }
    for (path, entry) in others {
        if entry.kind == EntryKind::Submodule {
            entry.id = head(&top.join(path))?.unwrap_or_default();
        } else if let Ok(target) = top.join(path).read_link() {
            entry.id = parse_id(&run_with_input(top, &["hash-object", "--stdin"], target.as_os_str().as_bytes())?)?;
        }
    }
    Ok(differences)
}
