//! Appends records to this process's shard. A failure to write never reaches the user's tests.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use impact_map_format::shard::{self, Hits, Record, Unit};
use roaring::RoaringBitmap;

pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as u64)
}

pub struct ShardWriter {
    path: PathBuf,
    buffer: Vec<u8>,
    /// The units that this shard has described.
    described: RoaringBitmap,
    is_broken: bool,
}

impl ShardWriter {
    pub fn new(folder: &std::path::Path, start: &Record) -> Self {
        let path = folder.join(format!("{}-{}.{}", now(), std::process::id(), shard::EXTENSION));
        let mut writer = Self { path, buffer: shard::preamble(), described: RoaringBitmap::new(), is_broken: false };
        writer.write(start);
        writer
    }

    pub fn write(&mut self, record: &Record) {
        shard::append(&mut self.buffer, record);
    }

    /// Describes those of `hits` that are new to the shard, so that a record may use them.
    pub fn describe(&mut self, hits: &RoaringBitmap, units: &[Unit]) -> Hits {
        let new = hits - &self.described;
        for number in &new {
            self.write(&Record::Unit(number, units[number as usize].clone()));
        }
        self.described |= new;
        Hits::new(hits)
    }

    /// The file is not kept open: a test may close every descriptor, or count them.
    pub fn flush(&mut self) {
        if !self.is_broken && !self.buffer.is_empty() {
            let file = OpenOptions::new().append(true).create(true).open(&self.path);
            // Nothing may follow a lost record. The shard then lacks its end, which marks the map as partial.
            self.is_broken = file.and_then(|mut file| file.write_all(&self.buffer)).is_err();
        }
        self.buffer.clear();
    }
}
