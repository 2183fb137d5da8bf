use impact_map_format::Map;
use impact_prune::{Options, Suite};
use impact_selector::change::{Change, Range};
use impact_selector::{Granularity, Request, Result, Selection, Selector};

use crate::mutate::Random;
use crate::support::Project;
use crate::{driver, map_output, sample, text_output};

const HEADER: usize = 184;
const FIRST_EXTENT: usize = 40;
/// The last table holds the bitmaps, which are not compressed.
const TABLES: usize = 9;

/// A sound map, and changes to select for.
struct Bench {
    project: Project,
    bytes: Vec<u8>,
    changes: Vec<(Request, Change)>,
}

impl Bench {
    fn new() -> Self {
        let project = sample::recorded();
        let paths = sample::edit(&project);
        let bytes = std::fs::read(project.path("tmp/impact/map.bin")).unwrap();
        let mut bench = Self { project, bytes, changes: Vec::new() };
        let selector = bench.open(bench.bytes.clone()).unwrap();
        for path in paths {
            let range = Range { paths: Some(vec![path.into()]), ..Range::default() };
            for granularity in [Granularity::Method, Granularity::Line] {
                let request = Request { range: range.clone(), granularity, ..Request::default() };
                bench.changes.push((request.clone(), selector.change(&request).unwrap()));
            }
        }
        bench
    }

    fn open(&self, bytes: Vec<u8>) -> Result<Selector> {
        Ok(Selector::new(Map::from_bytes(bytes)?, impact_selector::Project::find(self.project.cwd())?))
    }
}

fn select(selector: &Selector, (request, change): &(Request, Change)) -> Result<Selection> {
    selector.rank(change, &selector.findings(change, request)?, request)
}

#[test]
fn damaged_map() {
    let bench = Bench::new();
    let sound = bench.open(bench.bytes.clone()).unwrap();
    let json = |selection: Selection| serde_json::to_string(&selection).unwrap();
    let expected: Vec<_> = bench.changes.iter().map(|change| json(select(&sound, change).unwrap())).collect();
    assert!(expected.iter().all(|selection| selection.contains("_test.rb")), "{expected:#?}");
    driver::run("damaged_map", 400, |random| {
        let mut bytes = bench.bytes.clone();
        for _ in 0..random.size(2) {
            if random.below(8) == 0 { random.mangle(&mut bytes, &["IMPACTMP"]) } else { random.overwrite(&mut bytes) }
        }
        let is_same = bytes == bench.bytes;
        let Ok(selector) = bench.open(bytes) else { return false };
        assert_eq!(selector.map.verify().is_ok(), is_same);
        let at = random.below(bench.changes.len());
        select(&selector, &bench.changes[at]).map(|selection| assert_eq!(json(selection), expected[at])).is_ok()
    });
}

#[test]
fn forged_map() {
    let bench = Bench::new();
    let tables = take_apart(&bench.bytes);
    assert!(put_together(&bench.bytes[..HEADER], &tables) == bench.bytes, "this file knows the layout");
    driver::run("forged_map", 400, |random| {
        let (mut header, mut tables) = (bench.bytes[..HEADER].to_vec(), tables.clone());
        for _ in 0..random.size(1) {
            // Records are chosen by their size, so that every field has the same chance.
            let mut at = random.below(HEADER + tables.iter().flatten().map(Vec::len).sum::<usize>());
            let holds_it = |record: &&mut Vec<u8>| at.checked_sub(record.len()).map(|rest| at = rest).is_none();
            match tables.iter_mut().flatten().find(holds_it) {
                Some(record) => random.forge(record),
                None => random.overwrite(&mut header),
            }
        }
        bench.open(put_together(&header, &tables)).is_ok_and(|selector| use_all_of(&selector, &bench, random).is_ok())
    });
}

/// `select` and `prune` do not verify a map first, so they get it even if it is inconsistent.
fn use_all_of(selector: &Selector, bench: &Bench, random: &mut Random) -> Result<()> {
    if !decodes(&selector.map) && random.below(8) > 0 {
        return Ok(selector.map.verify()?);
    }
    for (request, change) in bench.changes.iter().skip(random.below(2)).step_by(2) {
        let Ok(findings) = selector.findings(change, request) else { continue };
        let Ok(selection) = selector.rank(change, &findings, request) else { continue };
        text_output::selection(&selection);
        _ = selector.why(
            random.pick::<&str>(&["test/cart_test.rb:5", "test/rates_test.rb", "total"]),
            &findings,
            &selection,
        );
    }
    _ = selector.who(random.pick::<&str>(&["lib/cart.rb:12", "lib/rates.rb", "Rates", "Cart#total"]));
    if random.below(4) == 0 {
        let options = Options { sources: Vec::new(), baseline: 0.0, allow_different_values: true };
        _ = Suite::read(selector, options).and_then(|mut suite| {
            let report = impact_prune::recalled_report(&mut suite)?;
            impact_prune::patch::render(&suite, &report)
        });
    }
    let data = selector.map.to_data()?;
    map_output::export(&data);
    let sound = Map::from_bytes(bench.bytes.clone())?.to_data()?;
    impact_engine::merge(vec![data, sound]).to_bytes()?;
    Ok(())
}

/// Time is better spent on the maps that get past the decoder.
fn decodes(map: &Map) -> bool {
    !map.verify().is_err_and(|error| error.to_string().contains("does not decode"))
}

fn number(bytes: &[u8], at: usize) -> usize {
    u32::from_le_bytes(*bytes[at..].first_chunk().unwrap()) as usize
}

/// Each table's records, without checksums and compression.
fn take_apart(map: &[u8]) -> Vec<Vec<Vec<u8>>> {
    let table = |table: usize| {
        let (start, count) = (number(map, FIRST_EXTENT + 16 * table), number(map, FIRST_EXTENT + 16 * table + 8));
        let offset = |index: usize| start + 4 * (count + 1) + number(map, start + 4 * index);
        let records = (0..count).map(|index| &map[offset(index) + 4..offset(index + 1)]);
        let unpack = |record: &[u8]| impact_map_format::decompress(record).unwrap();
        records.map(|record| if table + 1 < TABLES { unpack(record) } else { record.to_vec() }).collect()
    };
    (0..TABLES).map(table).collect()
}

fn put_together(header: &[u8], tables: &[Vec<Vec<u8>>]) -> Vec<u8> {
    let mut map = header.to_vec();
    let set = |map: &mut [u8], at: usize, value: usize| map[at..at + 4].copy_from_slice(&(value as u32).to_le_bytes());
    for (table, records) in tables.iter().enumerate() {
        let start = map.len();
        set(&mut map, FIRST_EXTENT + 16 * table, start);
        map.resize(start + 4 * (records.len() + 1), 0);
        let first_record = map.len();
        for (index, record) in records.iter().enumerate() {
            let stored = if table + 1 < TABLES { impact_map_format::compress(record) } else { record.clone() };
            let mut checksum = crc32fast::Hasher::new_with_initial(!(index as u32));
            checksum.update(&stored);
            map.extend(checksum.finalize().to_le_bytes().into_iter().chain(stored));
            let end = map.len() - first_record;
            set(&mut map, start + 4 * (index + 1), end);
        }
    }
    let (length, content) = (map.len(), crc32fast::hash(&map[HEADER..]));
    set(&mut map, 16, length);
    set(&mut map, 24, content as usize);
    let checksum = crc32fast::hash(&map[16..HEADER]);
    set(&mut map, 12, checksum as usize);
    map
}
