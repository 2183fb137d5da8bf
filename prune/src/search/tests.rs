use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const UNITS: u32 = 12;
const TRIGGERS: u32 = 2;
const FILE_SIZE: u32 = 8;

prop_compose! {
    /// A test, its units and triggers, and the hidden arms that it really takes.
    fn any_test()(
        units in btree_set(0..UNITS + TRIGGERS, 0..7),
        arms in btree_set(0..4u32, 0..3),
        flags in [prop::bool::weighted(0.85); 3],
        (value, shape) in (0..2u64, 0..3u64),
    ) -> (Test, Set, Set) {
        let [is_sound, is_removable, was_rerun] = flags;
        let arms = Set::from_iter(arms);
        let test = Test {
            is_sound,
            is_removable,
            values: Some(Values::made_up(value, shape)),
            is_in_doubt: !arms.is_empty(),
            arms: was_rerun.then(|| arms.clone()),
            ..Test::default()
        };
        (test, Set::from_iter(units), arms)
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(8), failure_persistence: None, cases: 1000, ..Config::default() })]

    #[test]
    fn the_safe_proposals_together_uncover_nothing(
        suite in vec(any_test(), 1..30),
        baseline in prop::sample::select(vec![0.0, 0.1, 0.25, 0.5, 1.0]),
        allow_different_values: bool,
    ) {
        let ids = || 0..suite.len() as u32;
        let in_file = |id: u32| id / FILE_SIZE * FILE_SIZE..(id / FILE_SIZE + 1) * FILE_SIZE;
        let tests: Vec<_> = ids().map(|id| Test { siblings: in_file(id), ..suite[id as usize].0.clone() }).collect();
        let runners = |unit| ids().filter(|id| suite[*id as usize].1.contains(unit)).collect::<Set>();
        let all: Vec<_> = (0..UNITS + TRIGGERS).map(runners).collect();
        let (units, triggers) = all.split_at(UNITS as usize);
        let options = Options { sources: Vec::new(), baseline, allow_different_values };
        let findings = search(&tests, &units.iter().collect::<Vec<_>>(), triggers, &options).findings;

        let removed: Set = findings.iter().filter(|finding| finding.is_safe).map(|finding| finding.test).collect();
        let covered = |without: &Set| {
            let staying = ids().filter(|id| !without.contains(*id)).map(|id| &suite[id as usize]);
            let sound = staying.filter(|(test, ..)| test.is_sound);
            sound.fold((Set::new(), Set::new()), |all, (_, units, arms)| (all.0 | units, all.1 | arms))
        };
        prop_assert_eq!(covered(&removed), covered(&Set::new()));
        for finding in &findings {
            let (test, kept) = (&tests[finding.test as usize], &tests[finding.kept as usize]);
            prop_assert!(test.is_sound && kept.is_sound && !finding.units.is_empty());
            prop_assert!(findings.iter().all(|other| other.test != finding.kept));
            if finding.confidence == Confidence::High {
                prop_assert!(test.siblings == kept.siblings && (allow_different_values || !finding.has_other_values));
                prop_assert!(finding.units.iter().all(|unit| units[*unit as usize].contains(finding.kept)));
                prop_assert!(suite[finding.test as usize].2.is_subset(&suite[finding.kept as usize].2));
            }
        }
    }
}
