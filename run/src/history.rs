//! The outcomes of earlier runs, each tied to the moment at which it was seen. Its size is bounded.

use std::collections::{BTreeMap, BTreeSet};

use crate::learnt::snapshot::{Snapshot, Texts};
use impact_map_format::{BlobId, Map, Outcome, decode, encode};
use impact_selector::local::Notes;
use serde::{Deserialize, Serialize};

const MOST_MOMENTS: usize = 48;
const MOST_SIGHTINGS: usize = 4;
const MOST_BYTES: usize = 16 << 20;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    pub snapshot: Snapshot,
    /// A hash of the command and the Ruby.
    pub setting: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Witness {
    /// The recorder saw all that the case depended on.
    Traced,
    /// The outcome says nothing of any other code.
    Untraced,
    /// `--check-base`, which is untraced too.
    BaseCheck,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    pub moment: u32,
    pub outcome: Outcome,
    pub failure: u64,
    pub witness: Witness,
}

/// All the shadow runs so far.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub runs: usize,
    pub failures: usize,
    pub missed: usize,
    pub seconds: f64,
    pub seconds_saved: f64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct History {
    /// The fingerprint of the map that the case numbers belong to.
    map: u64,
    pub moments: BTreeMap<u32, Moment>,
    pub texts: Texts,
    /// By case, oldest first.
    pub sightings: BTreeMap<u32, Vec<Sighting>>,
    /// When all the cases of a test file were last listed; None stands for the whole suite.
    pub listed: BTreeMap<Option<String>, u32>,
    pub tally: Tally,
}

impl History {
    /// Only the tally outlives a map.
    pub fn decode(bytes: &[u8], map: &Map) -> Self {
        let stored: Self = decode(bytes).unwrap_or_default();
        if stored.map == map.fingerprint() {
            stored
        } else {
            Self { map: map.fingerprint(), tally: stored.tally, ..Self::default() }
        }
    }

    pub fn add_moment(&mut self, moment: Moment) -> u32 {
        if let Some((number, _)) = self.moments.iter().find(|(_, known)| **known == moment) {
            return *number;
        }
        let number = self.moments.last_key_value().map_or(0, |(last, _)| last + 1);
        self.moments.insert(number, moment);
        number
    }

    pub fn add_sighting(&mut self, case: u32, new: Sighting) {
        let all = self.sightings.entry(case).or_default();
        all.retain(|old| *old != new && (old.witness != Witness::BaseCheck || new.witness != Witness::BaseCheck));
        all.push(new);
        if all.len() > MOST_SIGHTINGS {
            // A look at the base cost a boot of its own.
            all.remove(usize::from(all[0].witness == Witness::BaseCheck));
        }
    }

    /// Forgets the oldest moments until the rest fit, which can only make a test run again.
    pub fn encode_within_bounds(mut self, notes: &Notes) -> Vec<u8> {
        while self.moments.len() > MOST_MOMENTS {
            self.moments.pop_first();
        }
        loop {
            self.drop_unused(notes);
            let bytes = encode(&self);
            if bytes.len() <= MOST_BYTES {
                return bytes;
            }
            if self.moments.pop_first().is_none() {
                return encode(&Self { texts: Texts::new(), ..self });
            }
        }
    }

    fn drop_unused(&mut self, notes: &Notes) {
        let moments = &mut self.moments;
        self.sightings.values_mut().for_each(|all| all.retain(|it| moments.contains_key(&it.moment)));
        self.sightings.retain(|_, all| !all.is_empty());
        self.listed.retain(|_, moment| moments.contains_key(moment));
        let seen = self.sightings.values().flatten().map(|it| &it.moment);
        let used: BTreeSet<&u32> = seen.chain(self.listed.values()).collect();
        moments.retain(|number, _| used.contains(number));
        let edited = moments.values().flat_map(|it| it.snapshot.edits.values().flatten()).map(|entry| &entry.id);
        let needed: BTreeSet<&BlobId> = edited.chain(notes.learnt_cases().map(|(_, case)| &case.blob)).collect();
        self.texts.retain(|id, _| needed.contains(id));
    }
}

#[cfg(test)]
mod tests {
    use impact_selector::git::Entry;

    use super::*;

    fn after_runs(runs: u32, text_size: usize) -> (History, usize) {
        let mut history = History::default();
        for run in 0..runs {
            let id = BlobId(run.to_le_bytes().to_vec());
            let edits = BTreeMap::from([("a.rb".to_owned(), Some(Entry::file(id.clone())))]);
            history.texts.insert(id, vec![b'x'; text_size]);
            let moment = history.add_moment(Moment { snapshot: Snapshot { edits, ..Snapshot::default() }, setting: 0 });
            for case in [0, run + 1] {
                history.add_sighting(
                    case,
                    Sighting { moment, outcome: Outcome::Passed, failure: 0, witness: Witness::Traced },
                );
            }
        }
        let bytes = history.encode_within_bounds(&Notes::default());
        (decode(&bytes).unwrap(), bytes.len())
    }

    #[test]
    fn the_oldest_runs_are_forgotten() {
        let (history, _) = after_runs(200, 10);
        assert_eq!([history.moments.len(), history.texts.len()], [MOST_MOMENTS; 2]);
        assert_eq!(history.sightings[&0].len(), MOST_SIGHTINGS);
        assert!(history.sightings.contains_key(&200) && !history.sightings.contains_key(&1));

        let (history, size) = after_runs(2, MOST_BYTES / 2);
        assert!(size <= MOST_BYTES && history.sightings.contains_key(&2));
    }
}
