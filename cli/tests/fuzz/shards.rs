use impact_map_format::{Info, Map, Recording, Result, encode, shard};
use impact_selector::index::{self, Snapshot};

use crate::support::Project;
use crate::{driver, sample};

/// The shard of the test process comes last, after that of its child.
fn shards_of(project: &Project) -> Vec<Vec<u8>> {
    let paths = project.path("../shards").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|ending| ending == shard::EXTENSION));
    let mut shards: Vec<_> = paths.map(|path| std::fs::read(path).unwrap()).collect();
    shards.sort_by_key(Vec::len);
    assert_eq!(shards.len(), 2);
    shards
}

fn join(shards: &[Vec<u8>]) -> Result<Recording> {
    let mut recording = Recording::default();
    shards.iter().try_for_each(|shard| recording.add_shard(std::io::Cursor::new(shard)))?;
    recording.finish();
    Ok(recording)
}

#[test]
fn damaged_shard() {
    let sound = shards_of(&sample::recorded());
    let content = |recording: &Recording| format!("{:?}", (&recording.cases, &recording.scopes, &recording.classes));
    let expected = content(&join(&sound).unwrap());
    driver::run("damaged_shard", 3000, |random| {
        let (mut shards, which) = (sound.clone(), random.below(sound.len()));
        // A shard that is cut, or lacks whole records, may be that of a killed process: it only has to be read.
        if random.below(4) == 0 {
            random.mangle(&mut shards[which], &[shard::preamble()]);
            return join(&shards).is_ok();
        }
        random.overwrite(&mut shards[which]);
        let Ok(recording) = join(&shards) else { return false };
        let looks_cut = shards[which].last_chunk::<18>() != sound[which].last_chunk();
        assert!(looks_cut || !recording.incomplete.is_empty() || content(&recording) == expected);
        true
    });
}

#[test]
fn forged_shard() {
    let sample = sample::recorded();
    let project = impact_selector::Project::find(sample.cwd()).unwrap();
    let snapshot = Snapshot { files: project.repo.files(None).unwrap(), unstable: Default::default() };
    let bodies = |shard: &Vec<u8>| shard::records(&shard[..]).unwrap().map(|record| encode(&record.unwrap())).collect();
    let sound: Vec<Vec<Vec<u8>>> = shards_of(&sample).iter().map(bodies).collect();
    driver::run("forged_shard", 400, |random| {
        let mut shards = sound.clone();
        let records = &mut shards[usize::from(random.below(8) > 0)];
        for _ in 0..random.size(1) {
            let (one, other) = (random.below(records.len()), random.below(records.len()));
            match random.below(8) {
                0 => records.swap(one, other),
                1 => records[one] = records[other].clone(),
                _ => random.forge(&mut records[one]),
            }
        }
        let Ok(recording) = join(&shards.iter().map(|records| seal(records)).collect::<Vec<_>>()) else { return false };
        let Ok(mut data) =
            index::build(&project.repo, recording, (&snapshot, index::Earlier::default()), Info::default(), &|_| ())
        else {
            return false;
        };
        impact_engine::index::derive(&mut data);
        Map::from_bytes(data.to_bytes().unwrap()).unwrap().verify().expect("a map that is written can be read");
        true
    });
}

fn seal(bodies: &[Vec<u8>]) -> Vec<u8> {
    let frame =
        |body: &Vec<u8>| [&(body.len() as u32).to_le_bytes(), &crc32fast::hash(body).to_le_bytes(), &body[..]].concat();
    shard::preamble().into_iter().chain(bodies.iter().flat_map(frame)).collect()
}
