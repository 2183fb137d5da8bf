//! Seeded properties of maps and shards.

mod arbitrary;

use impact_map_format::shard::{self, Record};
use impact_map_format::{Map, MapData, Node, NodeSet, Recording, ScopeId, merge};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

fn open(data: &MapData) -> Map {
    Map::from_bytes(data.to_bytes().expect("write a map")).expect("open a map")
}

/// Everything that can be asked lazily about `data`; None where the map gave an error.
fn answers(map: &Map, data: &MapData) -> Vec<Option<String>> {
    let mut found = vec![Some(format!("{:?} {} {}", map.info(), map.suite_seconds(), map.symbol_count()))];
    let mut note = |answer: impact_map_format::Result<String>| found.push(answer.ok());
    map.cases().for_each(|case| note(case.map(|case| format!("{case:?}"))));
    for file in &data.files {
        let describe = || {
            let Some((id, entry)) = map.find_file(&file.entry.path)? else { return Ok("none".to_owned()) };
            let symbols = map.symbols(id)?;
            let sets = symbols.ran.iter().copied().chain(map.lines(id)?.into_iter().map(|(_, set)| set));
            let sets: Vec<NodeSet> = sets.map(|set| map.set(set)).collect::<Result<_, _>>()?;
            Ok(format!("{entry:?} {:?} {sets:?}", symbols.outline))
        };
        note(describe());
    }
    for id in 0..data.scopes.len() as u32 {
        note(map.scope(ScopeId(id)).map(|scope| format!("{scope:?}")));
    }
    data.classes.iter().for_each(|class| note(map.class(&class.name).map(|class| format!("{class:?}"))));
    data.keys.keys().for_each(|(topic, key)| note(map.lookup(*topic, key).map(|nodes| format!("{nodes:?}"))));
    found
}

fn joined(maps: &[MapData]) -> MapData {
    merge(maps.to_vec(), |_, _| true)
}

fn shard_of(records: &[Record]) -> Vec<u8> {
    let mut bytes = shard::preamble();
    records.iter().for_each(|record| shard::append(&mut bytes, record));
    bytes
}

/// What can be read before any error.
fn readable(bytes: &[u8]) -> Vec<Record> {
    shard::records(bytes).into_iter().flatten().map_while(Result::ok).collect()
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_map_round_trips(data in arbitrary::map(150)) {
        let map = open(&data);
        prop_assert_eq!(&map.to_data()?, &data);
        for ((topic, key), nodes) in &data.keys {
            prop_assert_eq!(&map.lookup(*topic, key)?, nodes);
            prop_assert!(map.lookup(*topic, &format!("{key}?"))?.is_empty(), "no key has a question mark");
        }
        for (index, file) in data.files.iter().enumerate() {
            prop_assert_eq!(map.find_file(&file.entry.path)?.map(|(id, _)| id.index()), Some(index));
            for symbol in 0..file.outline.symbols.len() {
                let (id, place) = map.locate(file.entry.symbol_id(symbol))?;
                prop_assert_eq!((id.index(), place), (index, symbol));
            }
        }
    }

    #[test]
    fn merging_does_not_depend_on_order(maps in arbitrary::maps_of_one_tree(3, 12)) {
        let [a, b, c] = [&maps[0], &maps[1], &maps[2]].map(|map| || map.clone());
        let merged = joined(&maps);
        prop_assert_eq!(&joined(&[c(), a(), b()]), &merged);
        prop_assert_eq!(&joined(&[b(), a(), c()]), &merged);
        prop_assert_eq!(&open(&merged).to_data()?, &merged);
    }

    #[test]
    fn merging_loses_no_case_that_ran_a_symbol(maps in arbitrary::maps_of_one_tree(2, 12)) {
        let merged = joined(&maps);
        let runners = |map: &MapData, nodes: &NodeSet| -> Vec<_> {
            let cases = nodes.iter().filter_map(|node| if let Node::Case(id) = Node::from_number(node) { Some(&map.cases[id.index()]) } else { None });
            cases.map(|case| (case.file, case.line, case.name.clone())).collect()
        };
        for map in &maps {
            for (before, after) in map.files.iter().zip(&merged.files).flat_map(|(own, joined)| own.ran.iter().zip(&joined.ran)) {
                let kept = runners(&merged, after);
                prop_assert!(runners(map, before).iter().all(|case| kept.contains(case)));
            }
        }
    }

    #[test]
    fn a_cut_shard_is_good_up_to_its_last_whole_record(records in arbitrary::records()) {
        let bytes = shard_of(&records);
        let ends: Vec<usize> = (1..=records.len()).map(|count| shard_of(&records[..count]).len()).collect();
        for length in 0..=bytes.len() {
            let read: Vec<Record> = shard::records(&bytes[..length])?.collect::<Result<_, _>>()?;
            prop_assert_eq!(&read[..], &records[..ends.partition_point(|end| *end <= length)]);
        }
    }

    #[test]
    fn a_flipped_shard_never_gives_a_record_that_was_not_written(records in arbitrary::records(), flip in 1..=255u8) {
        let sound = shard_of(&records);
        for at in 0..sound.len() {
            let mut bytes = sound.clone();
            bytes[at] ^= flip;
            let read = readable(&bytes);
            prop_assert!(records.starts_with(&read) && (read.len() < records.len() || records.is_empty()));
        }
    }

    #[test]
    fn records_in_any_order_are_joined_or_refused(shards in prop::collection::vec(arbitrary::records(), 1..4)) {
        let mut recording = Recording::default();
        shards.iter().for_each(|records| drop(recording.add_shard(std::io::Cursor::new(shard_of(records)))));
        recording.finish();
        let hits = recording.cases.iter().map(|case| case.hits.units()).chain(recording.scopes.values().cloned());
        prop_assert!(hits.flatten().all(|unit| (unit as usize) < recording.units.len()));
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn any_flipped_byte_of_a_map_gives_an_error_or_the_same_answer(data in arbitrary::map(4), flip in 1..=255u8) {
        let (sound, expected) = (data.to_bytes()?, answers(&open(&data), &data));
        for at in 0..sound.len() {
            let mut bytes = sound.clone();
            bytes[at] ^= flip;
            let Ok(map) = Map::from_bytes(bytes) else { continue };
            prop_assert!(map.verify().is_err(), "byte {} is not checked", at);
            for (answer, right) in answers(&map, &data).iter().zip(&expected) {
                prop_assert!(answer.is_none() || answer == right, "byte {}: {:?}", at, answer);
            }
        }
    }

    #[test]
    fn a_cut_or_lengthened_map_does_not_open(data in arbitrary::map(4), extra in any::<Index>()) {
        let sound = data.to_bytes()?;
        prop_assert!((0..sound.len()).all(|length| Map::from_bytes(sound[..length].to_vec()).is_err()));
        prop_assert!(Map::from_bytes([&sound[..], &sound[..=extra.index(sound.len())]].concat()).is_err());
    }
}
