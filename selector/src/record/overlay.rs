//! Adding a run to a map as a segment, and compacting a map whose segments have grown.

use impact_engine::refresh::{self, Fate, Run};
use impact_map_format::{FileRole, Info, Map, MapData, NodeSet, Recording, Scope, ScopeKind};
use indicatif::ProgressBar;

use super::{finish, index_recording, maker};
use crate::change::Change;
use crate::drift::DriftCache;
use crate::history::CoChanges;
use crate::index::{Earlier, Snapshot};
use crate::{Mapped, Project, Result};

/// Each segment makes a selection a little slower.
const MOST_SEGMENTS: usize = 16;
/// Segments may take this share of the base's room, or else this many bytes.
const ROOM: (usize, usize) = (4, 256 << 10);

/// A map of the present files, in which nothing has run.
pub fn blank(project: &Project, sources: Vec<String>) -> Result<Map> {
    let start = (None, Earlier::default());
    let (data, _) = index_recording(project, Recording::default(), start, sources, &ProgressBar::hidden())?;
    Ok(Map::from_bytes(finish(project, data)?.to_bytes()?)?)
}

/// The map with a run laid over it, as [`index_recording`] gave that. With no map, it has only that run.
pub fn lay_over(
    project: &Project,
    map: Option<&Map>,
    (mut data, snapshot): (MapData, Snapshot),
    fates: Vec<Fate>,
    run: &Run,
) -> Result<Map> {
    let made;
    let below = match map {
        Some(map) if map.info().maker.is_some() => map,
        Some(first_format) => {
            made = compact(Some(project), first_format)?;
            &made
        }
        None => {
            let process = (Scope { kind: ScopeKind::Process, label: String::new() }, NodeSet::new());
            let info = Info { maker: Some(maker(project)), ..Info::default() };
            made = Map::from_bytes(MapData { info, scopes: vec![process], ..MapData::default() }.to_bytes()?)?;
            &made
        }
    };
    let (info, old) = (&mut data.info, below.info());
    info.signals.extend(old.signals.iter().cloned());
    info.signals.sort_unstable();
    info.signals.dedup();
    if info.ruby.is_empty() {
        info.ruby.clone_from(&old.ruby);
    }
    data.keys.retain(|(topic, _), _| !topic.is_derived());
    let drift = |_| {
        let change = Change::from_recording_to(&project.repo, below, snapshot.files)?;
        let was_loaded =
            |path: &str| data.file_index(path).is_some_and(|at| data.files[at].entry.role != FileRole::NotRun);
        let may_be_loaded = |path: &str| !run.has_run_all_owed || was_loaded(path);
        DriftCache::default().knowing(Mapped { project, map: below }, &change.files, &may_be_loaded)
    };
    let drift = map.map(drift).transpose()?.unwrap_or_default();
    let segment = refresh::segment(below, data, fates, run, &drift)?;
    let grown = Map::from_bytes([below.bytes(), &segment.bytes].concat())?;
    match run.part {
        _ if segment.needs_compaction || map.is_none() => compact(Some(project), &grown),
        // The merge does it once for all nodes.
        Some(_) if grown.segment_count() <= 2 * MOST_SEGMENTS => Ok(grown),
        _ => settle(Some(project), grown),
    }
}

/// Compacts a map if its segments are too many or too large.
pub fn settle(project: Option<&Project>, map: Map) -> Result<Map> {
    let base = map.layer_ends()[0];
    let has_room = map.segment_count() <= MOST_SEGMENTS && map.bytes().len() - base <= (base / ROOM.0).max(ROOM.1);
    if has_room { Ok(map) } else { compact(project, &map) }
}

/// The same map as a base alone, with its index made anew.
fn compact(project: Option<&Project>, map: &Map) -> Result<Map> {
    let mut data = impact_engine::merge(vec![map.to_data()?]);
    if let Some(project) = project {
        data.info.maker.get_or_insert_with(|| maker(project));
        project.repo.head()?.inspect(|head| CoChanges::read(&project.repo, head).add_to(&mut data));
    }
    Ok(Map::from_bytes(data.to_bytes()?)?)
}
