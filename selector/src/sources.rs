//! Changed files to what the engine starts from: the outlines of both versions, with as little parsing as can be.

use std::borrow::Cow;
use std::sync::Arc;

use impact_engine::{Cause, Parsed, Question, Source, Target};
use impact_map_format::Map;
use impact_model::{BlobId, ChangedFile, Entry, EntryKind, FileRole, Outline, Version, conventions};
use impact_syntax::diff::Difference;
use impact_syntax::outline_after_edit;
use rayon::prelude::*;

use crate::change::as_text;
use crate::project::Mapped;
use crate::{Result, git};

/// Gives the outline of a version that the map does not have, given a way to parse it.
pub type Memory<'m> = &'m (dyn Fn(&str, &BlobId, &dyn Fn() -> Outline) -> Arc<Outline> + Sync);

pub fn of_change<'a>(mapped: Mapped<'a>, files: &'a [ChangedFile]) -> Result<Vec<Source<'a>>> {
    remembering(mapped, files, &|_, _, parse| Arc::new(parse()))
}

pub fn remembering<'a>(mapped: Mapped<'a>, files: &'a [ChangedFile], memory: Memory<'_>) -> Result<Vec<Source<'a>>> {
    files.par_iter().map(|file| source(mapped, Cause::Changed, Cow::Borrowed(file), memory)).collect()
}

/// Adds the unchanged files that the sources start to load, and those that these load in turn.
pub fn add_newly_loaded<'a>(
    mapped: Mapped<'a>,
    question: &mut Question<'a>,
    find: impl Fn(&Map, &Question<'_>) -> impact_map_format::Result<Vec<(String, BlobId)>>,
) -> Result<()> {
    loop {
        let found = find(mapped.map, question)?;
        if found.is_empty() {
            return Ok(());
        }
        for (path, id) in found {
            let new = Version { text: mapped.project.repo.blob(&id).and_then(as_text), entry: Entry::file(id) };
            let file = Cow::Owned(ChangedFile { path, old: None, new: Some(new) });
            question.sources.push(source(mapped, Cause::NewlyLoaded, file, &|_, _, parse| Arc::new(parse()))?);
        }
    }
}

fn source<'a>(mapped: Mapped<'a>, cause: Cause, file: Cow<'a, ChangedFile>, memory: Memory<'_>) -> Result<Source<'a>> {
    let (map, path) = (mapped.map, file.path.as_str());
    let entry = map.find_file(path)?;
    let was_run = entry.is_some_and(|(_, entry)| entry.role != FileRole::NotRun);
    let is_code =
        conventions::has_symbols(path) || conventions::is_template(path) || (was_run && !conventions::is_yaml(path));
    let recorded = entry.filter(|(_, entry)| !entry.symbols.is_empty());
    let recorded =
        recorded.map(|(id, entry)| map.symbols(id).map(|it| (entry.blob.as_ref(), &it.outline))).transpose()?;
    let outline = |version: &Option<Version>, known: Option<(&Outline, &[u8])>| -> Result<Parsed<'a>> {
        let Some(version) = version.as_ref().filter(|it| is_code && it.entry.kind == EntryKind::File) else {
            return Ok(Parsed::Nothing);
        };
        if let Some((_, outline)) = recorded.filter(|(blob, _)| *blob == Some(&version.entry.id)) {
            return Ok(Parsed::Recorded(outline));
        }
        let parse = || {
            let Some(text) = version.text.as_deref().filter(|_| !conventions::is_template(path)) else {
                return impact_syntax::outline(path, version.text.as_deref());
            };
            let after_recorded = || {
                let (blob, outline) = recorded?;
                Some(outline_after_edit(path, outline, &as_text(mapped.project.repo.blob_if_at_hand(blob?)?)?, text))
            };
            let after_known = known.map(|(outline, known_text)| outline_after_edit(path, outline, known_text, text));
            after_known.or_else(after_recorded).unwrap_or_else(|| impact_syntax::outline(path, Some(text)))
        };
        Ok(Parsed::Fresh(memory(path, &version.entry.id, &parse)))
    };
    let old = outline(&file.old, None)?;
    let old_text = file.old.as_ref().and_then(|it| it.text.as_deref()).filter(|_| !old.symbols.is_empty());
    let new = outline(&file.new, old_text.map(|text| (&*old, text)))?;
    let old_target =
        file.old.as_ref().filter(|old| old.entry.kind == EntryKind::Link).map(|old| target(mapped, path, old));
    let mut source = Source { old_target, ..Source::new(cause, file, old, new) };
    let is_in_body = |it: &Difference| matches!(it, Difference::Modified { head: false, .. });
    let has_lines = entry.is_some_and(|(_, entry)| !entry.is_test);
    if let Some((Some(blob), _)) = recorded.filter(|_| has_lines && source.differences.iter().any(is_in_body))
        && source.text_of(blob).is_none()
    {
        source.recorded_text = mapped.project.repo.blob_if_at_hand(blob).and_then(as_text);
    }
    Ok(source)
}

fn target(Mapped { project, .. }: Mapped<'_>, path: &str, link: &Version) -> Target {
    let Some(written) = &link.text else { return Target::Unknown };
    let target = git::normalize(&project.root.join(path).with_file_name(&*String::from_utf8_lossy(written)));
    let inside = project.repo.project_path_of(&target.canonicalize().unwrap_or(target));
    inside.map_or(Target::OutsideRepository, Target::Path)
}
