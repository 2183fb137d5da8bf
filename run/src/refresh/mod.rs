//! `--refresh`: a run that leaves a map of the present tree.

mod agenda;
mod harvest;

use std::path::Path;

use impact_map_format::Map;
use impact_selector::record::{blank, check_place};
use impact_selector::{Project, Result, Selector};

pub use self::agenda::Agenda;
pub(crate) use self::harvest::Harvest;

/// A selector for a refresh, which starts from a blank map where there is none that it can build on.
pub fn selector(project: Project, chosen: Option<&Path>) -> Result<Selector> {
    check_place(&project.map_path(chosen))?;
    let path = project.existing_map_path(chosen);
    let stored = path.exists().then(|| project.open_map(chosen)).transpose()?;
    let unusable = |error| impact_selector::Error::map(format_args!("the map {}", path.display()), error);
    stored.iter().try_for_each(Map::check_sums).map_err(unusable)?;
    let map = match stored {
        Some(map) if map.info().extractor() == impact_syntax::EXTRACTOR => map,
        Some(map) => blank(&project, map.info().sources.clone())?,
        None => blank(&project, crate::record::sources(&project, &[])?)?,
    };
    Ok(Selector::new(map, project))
}
