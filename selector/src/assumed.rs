//! `--assume` and `impact who`: a file, a folder or a symbol that is taken to change.

use impact_engine::{Facts, Source, View};
use impact_model::{FileId, Topic, symbols_of};

use crate::project::Mapped;
use crate::{Error, Result};

pub fn sources<'a>(Mapped { project, map }: Mapped<'a>, target: &str) -> Result<Vec<Source<'a>>> {
    let path = project.relative(target.as_ref()).unwrap_or_default();
    let recorded = map.files_under(&format!("{path}/"))?.into_iter().chain(map.find_file(&path)?);
    let mut sources: Vec<_> = recorded.map(|(_, entry)| Source::assumed(&entry.path, true)).collect();
    if sources.is_empty() {
        for (file, index) in Facts::consult(map, |facts| symbols_called(facts, target))? {
            sources.push(Source::assumed_symbol(map.file(file)?, &map.symbols(file)?.outline, index, None));
        }
    }
    if sources.is_empty() {
        if !target.contains('/') && !project.root.join(&path).is_file() {
            return Err(Error::usage(
                format!("the map has no file or symbol `{target}`"),
                "give a path, or a name such as `Cart#total`, `Cart.find` or `Cart::LIMIT`",
            ));
        }
        sources.push(Source::assumed(&path, false));
    }
    Ok(sources)
}

/// The recorded symbols called `Cart#total`, `Cart.find`, `Cart::LIMIT` or `Cart`, or just `total`.
fn symbols_called(facts: &Facts<'_>, wanted: &str) -> Vec<(FileId, usize)> {
    let last = wanted.rsplit(['#', '.']).next().unwrap_or(wanted);
    let mut nodes = facts.lookup(Topic::Definition, last);
    if nodes.is_empty() && last == wanted {
        let (ending, all) = (format!("::{wanted}"), facts.keys_under(Topic::Definition, ""));
        all.into_iter().filter(|(name, _)| name.ends_with(&ending)).for_each(|(_, set)| nodes |= facts.set(set));
    }
    let is_meant = |(file, index): &(FileId, usize)| {
        let name = || View::recorded(facts, *file).at(*index).name();
        last == wanted || name().strip_suffix(wanted).is_some_and(|rest| rest.is_empty() || rest.ends_with("::"))
    };
    // A file whose symbols are damaged reads as empty, and `consult` reports it.
    let is_readable = |(file, index): &(FileId, usize)| *index < facts.symbols(*file).outline.symbols.len();
    symbols_of(&nodes).filter_map(|id| facts.locate(id)).filter(is_readable).filter(is_meant).collect()
}
