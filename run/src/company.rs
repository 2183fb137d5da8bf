//! The company of a test: the tests that ran before it in its process, in order. An open failure's is kept, since only
//! a pass in the same company says anything of it.

use std::collections::BTreeMap;

use impact_selector::text::shortened;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::messages::Failure;
use crate::roster::{Roster, Standing};

const MOST_MESSAGES: usize = 500;
const LONGEST_MESSAGE: usize = 1000;
/// The hash of the company of a process's first test.
pub const NOBODY: u64 = 0;

pub fn with(company: u64, case: usize) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(&(case as u64).to_le_bytes(), company)
}

/// Of lists that each end with a case, the fewest of which every other is the start.
pub fn longest<'a>(companies: impl IntoIterator<Item = &'a [usize]>) -> Vec<&'a [usize]> {
    let mut by_start: BTreeMap<*const usize, &[usize]> = BTreeMap::new();
    for company in companies.into_iter().filter(|it| !it.is_empty()) {
        let known = by_start.entry(company.as_ptr()).or_default();
        *known = std::cmp::max_by_key(*known, company, |it| it.len());
    }
    let mut all = Vec::from_iter(by_start.into_values());
    all.sort_unstable();
    all
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub path: String,
    pub name: String,
    pub number: Option<u32>,
    /// For one that failed here: whether it was seen to fail in no other company.
    pub needs_company: Option<bool>,
}

/// The part of the local layer that says how the open failures came about.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Failures {
    /// The fingerprint of the map that the numbers belong to.
    pub map: u64,
    /// Each is the start of one process, up to its last open failure.
    pub orders: Vec<Vec<Member>>,
    /// By fingerprint, the likeness and message of failures that the history or the map has.
    pub messages: BTreeMap<u64, (u64, String)>,
}

impl Failures {
    pub fn decode(bytes: &[u8], map: u64) -> Self {
        let mut stored: Self = serde_json::from_slice(bytes).unwrap_or_default();
        if stored.map != map {
            stored.orders.iter_mut().flatten().for_each(|member| member.number = None);
        }
        Self { map, ..stored }
    }

    /// Keeps some messages, and forgets those that are no longer `is_wanted`.
    pub fn keep<'a>(&mut self, failures: impl Iterator<Item = &'a Failure>, is_wanted: impl Fn(u64) -> bool) {
        self.messages.retain(|fingerprint, _| is_wanted(*fingerprint));
        let kept = |it: &Failure| (it.fingerprint, (it.likeness, shortened(&it.message, LONGEST_MESSAGE).into_owned()));
        self.messages.extend(failures.take(MOST_MESSAGES.saturating_sub(self.messages.len())).map(kept));
    }

    pub fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }

    /// The orders as cases of a roster, without those that it lacks.
    pub fn placed(&self, roster: &Roster) -> Companies {
        let mut companies = Companies::default();
        if self.orders.is_empty() {
            return companies;
        }
        let cases = || roster.cases.iter().enumerate();
        let by_number: FxHashMap<_, _> = cases().filter_map(|(at, it)| Some(((it.number?, &it.path), at))).collect();
        let by_name: FxHashMap<_, _> = cases().map(|(at, it)| ((&it.name, &it.path), at)).collect();
        for members in &self.orders {
            let mut order = Vec::new();
            for Member { path, name, number, needs_company } in members {
                let found = number.and_then(|it| by_number.get(&(it, path))).or_else(|| by_name.get(&(name, path)));
                let Some(at) = found else { continue };
                let place = (companies.orders.len(), order.len());
                companies.failures.extend(needs_company.map(|needs_company| (*at, (place.0, place.1, needs_company))));
                order.push(*at);
            }
            companies.orders.push(order);
        }
        companies
    }
}

/// The open failures of a roster, each with its company.
#[derive(Debug, Default)]
pub struct Companies {
    orders: Vec<Vec<usize>>,
    /// Which order, the place in that, and whether it needs its company.
    failures: BTreeMap<usize, (usize, usize, bool)>,
}

impl Companies {
    pub fn failures(&self) -> impl Iterator<Item = usize> {
        self.failures.keys().copied()
    }

    /// The cases that ran before a failure, and then itself; and whether it needs them.
    pub fn of(&self, case: usize) -> Option<(&[usize], bool)> {
        self.failures.get(&case).map(|(order, place, needs_company)| (&self.orders[*order][..=*place], *needs_company))
    }
}

/// The hash of a company that ends with its case. Those that are gone cannot come again.
pub fn hash(company: &[usize], roster: &Roster) -> u64 {
    let before = company.split_last().map_or(&[][..], |(_, before)| before).iter().copied();
    before.filter(|at| roster.cases[*at].standing != Standing::Gone).fold(NOBODY, with)
}
