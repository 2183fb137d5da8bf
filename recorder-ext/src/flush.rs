//! Appends records to this process's shard. A failure to write never reaches the user's tests.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use impact_map_format::shard::{self, Hits, Record};
use roaring::RoaringBitmap;

use crate::resident::journal;
use crate::units::Units;
use crate::vm;

pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as u64)
}

pub struct ShardWriter {
    path: PathBuf,
    buffer: Vec<u8>,
    /// Where the records after the first begin, until anything is written.
    opening: usize,
    /// A bit for each unit that this shard has described.
    described: Vec<u64>,
    /// Writing past the limit on a file's size would kill the process.
    room: u64,
    is_broken: bool,
}

impl ShardWriter {
    pub fn new(folder: &std::path::Path, start: &Record) -> Self {
        let path = folder.join(format!("{}-{}.{}", now(), std::process::id(), shard::EXTENSION));
        let mut writer = Self {
            path,
            buffer: shard::preamble(),
            opening: 0,
            described: Vec::new(),
            room: vm::largest_file(),
            is_broken: false,
        };
        writer.write(start);
        writer.opening = writer.buffer.len();
        writer
    }

    /// Makes all that a warm-up has held back the start of another process's shard.
    pub fn restart(&mut self, folder: &std::path::Path, start: &Record) {
        let held = std::mem::replace(self, Self::new(folder, start));
        self.buffer.extend(&held.buffer[held.opening..]);
        self.described = held.described;
    }

    pub fn write(&mut self, record: &Record) {
        shard::append(&mut self.buffer, record);
    }

    /// Describes those of `hits` that are new to the shard, so that a record may use them.
    pub fn describe(&mut self, hits: &RoaringBitmap, units: &Units) -> Hits {
        self.described.resize(self.described.len().max(hits.max().unwrap_or(0) as usize / 64 + 1), 0);
        hits.iter().for_each(|number| {
            let (word, bit) = (&mut self.described[number as usize / 64], 1 << (number % 64));
            if *word & bit == 0 {
                *word |= bit;
                shard::append(&mut self.buffer, &Record::Unit(number, units.describe(number)));
            }
        });
        Hits::new(hits)
    }

    /// The file is not kept open: a test may close every descriptor, or count them.
    pub fn flush(&mut self) {
        if journal::is_kept() {
            return;
        }
        // Nothing may follow a lost record.
        if !self.is_broken && !self.buffer.is_empty() && self.append().is_none() {
            self.is_broken = true;
            // An empty file may still fit.
            let _ = File::create(self.path.with_extension(shard::UNWRITTEN));
        }
        self.buffer.clear();
    }

    fn append(&mut self) -> Option<()> {
        self.room = self.room.checked_sub(self.buffer.len() as u64)?;
        OpenOptions::new().append(true).create(true).open(&self.path).ok()?.write_all(&self.buffer).ok()
    }
}
