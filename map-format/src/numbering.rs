//! Each process numbers the units in its own way. These tables join them into the recording's one numbering.

use std::sync::Arc;

use roaring::RoaringBitmap;
use rustc_hash::FxHashMap;

use crate::shard::{Hits, Unit};
use crate::{Error, Result, Topic};

/// The recording's number of each unit.
#[derive(Debug, Default)]
pub(crate) struct Numbering {
    /// By path, then by line and whether it is an entry.
    lines: FxHashMap<Arc<str>, FxHashMap<(u32, bool), u32>>,
    probes: FxHashMap<(Topic, String), u32>,
}

impl Numbering {
    /// A new unit is added to `units`, and its place there is its number.
    pub fn number(&mut self, unit: Unit, units: &mut Vec<Unit>) -> u32 {
        let next = units.len() as u32;
        let number = match &unit {
            Unit::Line { path, line } | Unit::Entry { path, line } => {
                let place = (*line, matches!(unit, Unit::Entry { .. }));
                *self.lines.entry(path.clone()).or_default().entry(place).or_insert(next)
            }
            Unit::Probe { topic, key } => *self.probes.entry((*topic, key.clone())).or_insert(next),
        };
        if number == next {
            units.push(unit);
        }
        number
    }
}

const PAGE: u32 = 32;
const UNKNOWN: u32 = u32::MAX;

/// One process's numbers to the recording's. Hits come in runs of neighbours, so they are looked up by the page.
#[derive(Debug, Default)]
pub(crate) struct Translation(FxHashMap<u32, [u32; PAGE as usize]>);

impl Translation {
    pub fn insert(&mut self, own: u32, shared: u32) {
        self.0.entry(own / PAGE).or_insert([UNKNOWN; PAGE as usize])[(own % PAGE) as usize] = shared;
    }

    pub fn of(&self, hits: &Hits) -> Result<RoaringBitmap> {
        let (mut numbers, mut page) = (Vec::new(), (UNKNOWN, None));
        for own in &hits.units()? {
            if page.0 != own / PAGE {
                page = (own / PAGE, self.0.get(&(own / PAGE)));
            }
            match page.1.map_or(UNKNOWN, |page| page[(own % PAGE) as usize]) {
                UNKNOWN => return Err(Error::Damaged("a hit names an unknown unit")),
                shared => numbers.push(shared),
            }
        }
        numbers.sort_unstable();
        numbers.dedup();
        Ok(crate::set_of_sorted(&numbers))
    }
}
