//! What a caller asks of a selection.

use std::sync::Arc;

use impact_engine::Granularity;

use crate::change::Range;
use crate::history::CoChanges;
use crate::limits::Limits;

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub range: Range,
    /// Paths and symbols to treat as changed.
    pub assumed: Vec<String>,
    pub granularity: Granularity,
    pub limits: Limits,
    /// What the change is meant to do.
    pub intent: Option<String>,
    /// Jev is asked only if this is set, there is a key, and the rules were not enough.
    pub may_ask_jev: bool,
    /// Whether what is particular to this checkout counts: what `impact run` has learnt, and the environment.
    pub uses_local_layer: bool,
    /// Leaves out what changed between the recording and the base, for replaying a commit that is older than the map.
    pub takes_map_as_fresh: bool,
    /// In place of the history in the map, for replaying a commit that is part of that.
    pub history: Option<Arc<CoChanges>>,
}
