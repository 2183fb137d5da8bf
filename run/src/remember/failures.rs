//! How the open failures came about: after which tests, and with which messages.

use impact_map_format::{Map, Topic};
use impact_selector::local::{Notes, store};
use impact_selector::{Project, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::company::{self, Companies, Failures, Member};
use crate::course::Course;
use crate::history::History;
use crate::messages::Failure;
use crate::roster::{Roster, Standing};
use crate::verdict::Verdict;

/// Each open failure keeps the shortest company in which it failed. `verdicts` and `numbers` are by case.
pub fn note_companies(
    stored: &mut Failures,
    roster: &Roster,
    earlier: &Companies,
    notes: &Notes,
    verdicts: &[Option<Verdict>],
    numbers: &[Option<u32>],
) {
    let mut open = Vec::new();
    for (at, case) in roster.cases.iter().enumerate() {
        let is_open = match verdicts[at] {
            Some(verdict) => verdict.blocks(),
            None => case.standing != Standing::Gone,
        };
        open.extend(
            case.company_of_failure()
                .or(earlier.of(at))
                .filter(|_| is_open)
                .map(|(company, needs_it)| (at, company, needs_it)),
        );
    }
    // Those that this run did not have are another's to settle.
    let is_left = |member: &Member| {
        member.needs_company.is_some()
            && !roster.files.contains_key(&member.path)
            && notes.pending.contains_key(&member.path)
    };
    stored.orders.retain(|order| order.iter().any(is_left));
    for order in company::longest(open.iter().map(|(_, company, _)| *company)) {
        let own = open.iter().filter(|(_, company, _)| company.as_ptr() == order.as_ptr());
        let failures: FxHashMap<_, _> = own.map(|(at, _, needs_company)| (*at, *needs_company)).collect();
        let member = |at: &usize| {
            let (path, name) = (roster.cases[*at].path.clone(), roster.cases[*at].name.clone());
            Member { path, name, number: numbers[*at], needs_company: failures.get(at).copied() }
        };
        stored.orders.push(order.iter().map(member).collect());
    }
}

pub fn note_messages(stored: &mut Failures, roster: &Roster, course: &Course, history: &History, map: &Map) {
    let seen: FxHashSet<u64> = history.sightings.values().flatten().map(|it| it.failure).collect();
    let is_recorded =
        |it: u64| map.keys_under(Topic::Failure, &format!("{it:016x}")).is_ok_and(|keys| !keys.is_empty());
    let at_base = course.at_base.values().flatten().filter_map(|attempt| attempt.failure.as_ref());
    let failures = at_base.chain(roster.cases.iter().filter_map(|case| case.failure()));
    stored.keep(failures, |fingerprint| seen.contains(&fingerprint) || is_recorded(fingerprint));
}

/// A map holds no messages, so those of a recording stay in this checkout.
pub fn note_recorded(project: &Project, map: &Map, failures: &[Failure]) -> Result<()> {
    store::update(project, map, |layer| {
        let mut stored = Failures::decode(&layer.failures, map.fingerprint());
        stored.keep(failures.iter(), |_| false);
        layer.failures = stored.encode();
    })
}
