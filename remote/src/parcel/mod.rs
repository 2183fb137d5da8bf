//! A map as it travels: a header, then under LZMA2 the columns of its base and the bytes of its segments.
//!
//! A stored map is packed record by record, to be read lazily, and so hardly compresses as it is.
//!
//! The header is `IMPACTP1`, the format's version and a checksum.

mod columns;

use std::io::{Read, Write};

use impact_map_format::{Error, FORMAT_VERSION, Map, Result};
use lzma_rust2::{Lzma2Options, Lzma2Reader, Lzma2Writer};

use crate::name::digest;

const MAGIC: &[u8] = b"IMPACTP1";
const DICTIONARY: u32 = 8 << 20;
const LARGEST_UNPACKED: u64 = 1 << 30;
const CUT_SHORT: Error = Error::Damaged("it is cut short");

/// All of a map, or only what follows the first `held` bytes of it.
pub fn pack(map: &Map, held: Option<usize>) -> Result<Vec<u8>> {
    check_test_paths(map)?;
    let base = map.layer_ends()[0];
    let of_base = || Map::from_bytes(map.bytes()[..base].to_vec())?.to_data().map(|data| columns::write(&data));
    let mut content = if held.is_none() { of_base()? } else { Vec::new() };
    if map.format_version() > 1 {
        content = [&(content.len() as u64).to_le_bytes(), &content[..], &map.bytes()[held.unwrap_or(base)..]].concat();
    }
    seal(map.format_version(), &content)
}

fn seal(version: u32, content: &[u8]) -> Result<Vec<u8>> {
    if content.len() as u64 > LARGEST_UNPACKED {
        return Err(Error::TooLarge("over 1 GB before compression"));
    }
    let mut options = Lzma2Options::with_preset(6);
    options.lzma_options.dict_size = DICTIONARY;
    // Nothing in the columns is aligned.
    options.lzma_options.pb = 0;
    let mut writer = Lzma2Writer::new(Vec::new(), options);
    writer.write_all(content)?;
    let body = writer.finish()?;
    Ok([MAGIC, &version.to_le_bytes(), &digest(&body).to_le_bytes(), &body].concat())
}

/// Gives the version and the body of a parcel that is as it was packed.
pub fn check(parcel: &[u8]) -> Result<(u32, &[u8])> {
    let rest = parcel.strip_prefix(MAGIC).ok_or(if MAGIC.starts_with(parcel) { CUT_SHORT } else { Error::Foreign })?;
    let (version, rest) = rest.split_first_chunk().ok_or(CUT_SHORT)?;
    let (checksum, body) = rest.split_first_chunk().ok_or(CUT_SHORT)?;
    let found = u32::from_le_bytes(*version);
    if !(1..=FORMAT_VERSION).contains(&found) {
        return Err(Error::Version { found, supported: FORMAT_VERSION });
    }
    if u64::from_le_bytes(*checksum) != digest(body) {
        return Err(Error::Damaged("it is cut short or altered: its checksum does not match"));
    }
    Ok((found, body))
}

/// Adds each parcel in turn to the bytes `below`. Gives a map of which every byte has been checked.
pub fn unpack(below: &[u8], parcels: &[Vec<u8>]) -> Result<Map> {
    let mut bytes = below.to_vec();
    for parcel in parcels {
        let ((version, body), mut content) = (check(parcel)?, Vec::new());
        Lzma2Reader::new(body, DICTIONARY, None)
            .take(LARGEST_UNPACKED.saturating_sub(bytes.len() as u64))
            .read_to_end(&mut content)
            .map_err(|_| Error::Damaged("it does not decompress"))?;
        let split = || {
            let (length, rest) = content.split_first_chunk()?;
            rest.split_at_checked(usize::try_from(u64::from_le_bytes(*length)).ok()?)
        };
        let (base, segments) = if version == 1 { (&content[..], &[][..]) } else { split().ok_or(CUT_SHORT)? };
        if !base.is_empty() {
            bytes.extend(columns::read(base)?.to_bytes()?);
        }
        bytes.extend(segments);
    }
    let map = Map::from_bytes(bytes)?;
    let data = map.to_data()?;
    // Verifying works these out afresh, and among them are paths that `select` reads.
    if data.info != *map.info() {
        return Err(Error::Damaged("its summary names paths or counts that its files do not have"));
    }
    check_test_paths(&map)?;
    Ok(map)
}

/// These paths reach a runner's command line, and lists with one path a line.
fn check_test_paths(map: &Map) -> Result<()> {
    let mut tests = map
        .files_under("")?
        .into_iter()
        .map(|(_, entry)| entry)
        .filter(|entry| entry.is_test || !entry.cases.is_empty());
    if tests.any(|entry| entry.path.starts_with('-') || entry.path.contains(char::is_control)) {
        return Err(Error::Damaged("a test's path could pass as an option of the runner"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use impact_map_format::{Case, FileData, FileEntry, Maker, MapData, NodeSet, Topic};

    use super::*;

    fn sample(path: &str) -> MapData {
        let entry = FileEntry { path: path.into(), is_test: true, ..FileEntry::default() };
        let lines = vec![(3, NodeSet::from([0, 1, 2, 5])), (9, NodeSet::from([4])), (10, NodeSet::from([0, 1, 2, 5]))];
        let mut data = MapData {
            files: vec![FileData {
                entry,
                lines: lines.into_iter().map(|(line, set)| (line, set.into())).collect(),
                ..FileData::default()
            }],
            cases: (0..6).map(|line| Case { line, name: format!("café {line}"), ..Case::default() }).collect(),
            ..MapData::default()
        };
        data.add(Topic::Read, "data/rates.csv", &NodeSet::from([1, 3]));
        data.assign_ranges();
        data
    }

    /// What a sender could write who skips the checks of `pack`.
    fn sealed(columns: &[u8]) -> Vec<u8> {
        seal(1, columns).unwrap()
    }

    fn pack(data: &MapData) -> Result<Vec<u8>> {
        super::pack(&Map::from_bytes(data.to_bytes()?)?, None)
    }

    fn unpack(parcel: &[u8]) -> Result<Map> {
        super::unpack(&[], &[parcel.to_vec()])
    }

    #[test]
    fn a_map_arrives_byte_for_byte() {
        for maker in [None, Some(Maker { extractor: 1, gems: vec!["rake 13.0".into()] })] {
            let mut data = sample("test/a_test.rb");
            data.info.maker = maker;
            assert_eq!(unpack(&pack(&data).unwrap()).unwrap().bytes(), data.to_bytes().unwrap());
        }
    }

    #[test]
    fn every_cut_and_every_flipped_byte_is_refused() {
        let parcel = pack(&sample("test/a_test.rb")).unwrap();
        for at in 0..parcel.len() {
            let mut flipped = parcel.clone();
            flipped[at] ^= 0x10;
            assert!(unpack(&parcel[..at]).is_err() && unpack(&flipped).is_err(), "at {at}");
        }
    }

    #[test]
    fn paths_that_leave_the_project_or_pass_as_options_are_refused() {
        assert!(unpack(&sealed(&columns::write(&sample("test/a_test.rb")))).is_ok());
        for path in ["../a_test.rb", "/tmp/a_test.rb", "--require=a_test.rb", "a_test.rb\n--require=b"] {
            let error = unpack(&sealed(&columns::write(&sample(path)))).err().expect(path);
            assert!(error.to_string().contains("path"), "{path}: {error}");
        }
        let mut data = sample("test/a_test.rb");
        data.info.watched.push("../elsewhere.rb".into());
        assert!(unpack(&sealed(&columns::write(&data))).is_err());
    }

    #[test]
    fn altered_columns_give_an_error_or_another_map() {
        let data = sample("test/a_test.rb");
        let bytes = columns::write(&data);
        for at in 0..bytes.len() {
            assert!(columns::read(&bytes[..at]).is_err(), "cut at {at}");
            let mut altered = bytes.clone();
            altered[at] ^= 0xFF;
            assert!(!columns::read(&altered).is_ok_and(|read| read == data), "at {at}");
        }
    }
}
