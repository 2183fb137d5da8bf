//! Credits each hit to the loads and cache fills that are under way. Their hits gather over many tests.

use impact_map_format::shard::Credit;
use rb_sys::VALUE;
use roaring::RoaringBitmap;
use rustc_hash::FxHashMap;

use crate::nesting::{Activity, Nesting};
use crate::sites::Site;
use crate::units::Slot;

#[derive(Default)]
struct Hits {
    indexes: FxHashMap<Credit, usize>,
    all: Vec<(Credit, RoaringBitmap)>,
    unwritten: FxHashMap<usize, RoaringBitmap>,
}

impl Hits {
    fn index(&mut self, credit: Credit) -> usize {
        *self.indexes.entry(credit).or_insert_with_key(|credit| {
            self.all.push((credit.clone(), RoaringBitmap::new()));
            self.all.len() - 1
        })
    }

    fn add(&mut self, scope: usize, unit: u32) {
        if self.all[scope].1.insert(unit) {
            self.unwritten.entry(scope).or_default().insert(unit);
        }
    }
}

#[derive(Default)]
pub struct Scopes {
    pub nesting: Nesting,
    hits: Hits,
}

impl Scopes {
    /// The indexes stay good.
    pub fn forget_hits(&mut self) {
        self.hits.all.iter_mut().filter(|(_, hits)| !hits.is_empty()).for_each(|(_, hits)| hits.clear());
        self.hits.unwritten.clear();
        self.nesting.clear();
    }

    pub fn take_unwritten(&mut self) -> impl Iterator<Item = (Credit, RoaringBitmap)> {
        let unwritten = std::mem::take(&mut self.hits.unwritten);
        unwritten.into_iter().map(|(scope, hits)| (self.hits.all[scope].0.clone(), hits))
    }

    /// Whether the hit is known to all whom it might be credited to, which spares a look at the stack.
    pub fn know(&mut self, slot: Slot, fiber: VALUE) -> bool {
        let has = |scope: usize| self.hits.all[scope].1.contains(slot.number);
        slot.state.is_credited()
            && self.nesting.endless().iter().all(|scope| has(*scope))
            && self.nesting.of(fiber).all(|activity| match activity {
                Activity::SiteFill { scope, .. } | Activity::Fill { scope, .. } => has(*scope),
                Activity::Load { .. } => false,
            })
    }

    /// Says whether the hit is the running test's as well.
    pub fn credit(&mut self, slot: Slot, fiber: VALUE, can_be_hushed: bool) -> bool {
        self.nesting.endless().iter().for_each(|scope| self.hits.add(*scope, slot.number));
        for activity in self.nesting.of(fiber) {
            match activity {
                Activity::Fill { quiet: true, .. } if can_be_hushed => return false,
                Activity::SiteFill { scope, .. } | Activity::Fill { scope, .. } => self.hits.add(*scope, slot.number),
                Activity::Load { source, statement: (line, inner), scope, .. } => {
                    let credit = || Credit::Load { path: source.path.clone(), line: *line, inner: *inner };
                    let scope = *scope.get_or_insert_with(|| self.hits.index(credit()));
                    self.hits.add(scope, slot.number);
                    return false;
                }
            }
        }
        true
    }

    pub fn begin_site_fill(&mut self, site: &'static Site, fiber: VALUE) {
        let Some(frame) = self.nesting.top_frame() else { return };
        if self.nesting.is_filling(fiber, frame, &site.lines) {
            return;
        }
        self.nesting.refresh(fiber, None);
        let scope = *site.scope.get_or_init(|| self.hits.index(Credit::Fill(site.label.clone())));
        self.nesting.begin(fiber, Activity::SiteFill { frame, lines: &site.lines, scope });
    }

    pub fn begin_fill(&mut self, label: String, quiet: bool, fiber: VALUE) {
        self.nesting.refresh(fiber, None);
        let scope = self.hits.index(Credit::Fill(label));
        self.nesting.begin(fiber, Activity::Fill { quiet, scope });
    }
}
