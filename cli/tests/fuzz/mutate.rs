//! Random changes to bytes. A seed gives the same changes on every machine.

use std::ops::Range;

const LONGEST: usize = 1 << 20;
/// Edges of integers, plain and as bincode's varints.
const NUMBERS: &[&[u8]] = &[
    b"\x00",
    b"\x01",
    b"\x7f",
    b"\xfa",
    b"\xff\xff\xff\xff",
    b"\xff\xff\xff\x7f",
    b"\x00\x00\x00\x00",
    b"\x00\x00\x00\x02",
    b"\xfb\xff\xff",
    b"\xfc\xff\xff\xff\xff",
    b"\xfc\xfe\xff\xff\xff",
    b"\xfc\x00\x00\x00\x01",
    b"\xfc\x01\x00\x00\x02",
    b"\xfc\x01\x00\x00\x04",
    b"\xfd\xff\xff\xff\xff\xff\xff\xff\xff",
];

/// SplitMix64, which no new release of a library can change.
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ mixed >> 31) % limit.max(1) as u64) as usize
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    /// At least 1 and at most `2^bits`; mostly small.
    pub fn size(&mut self, bits: usize) -> usize {
        let bits = self.below(bits + 1);
        1 + self.below(1 << bits)
    }

    fn span(&mut self, bytes: &[u8], bits: usize) -> Range<usize> {
        let start = self.below(bytes.len());
        start..(start + self.size(bits)).min(bytes.len())
    }

    /// Changes some bytes and moves none.
    pub fn overwrite(&mut self, bytes: &mut [u8]) {
        let span = self.span(bytes, 9);
        let (part, number) = (&mut bytes[span], *self.pick(NUMBERS));
        match (self.below(5), part) {
            (0, [first, ..]) => *first ^= 1 << self.below(8),
            (1, [first, ..]) => *first = first.wrapping_add(*self.pick(&[1, 2, 254, 255])),
            (2, part) => part.fill(*self.pick(&[0, 255])),
            (3, part) => part.fill_with(|| self.below(256) as u8),
            (_, part) => part.iter_mut().zip(number).for_each(|(byte, new)| *byte = *new),
        }
    }

    /// Changes one field of a record, as a rule, and leaves the rest readable.
    pub fn forge(&mut self, record: &mut Vec<u8>) {
        let span = self.span(record, 0);
        match self.below(8) {
            0..3 => _ = record.splice(span, self.pick(NUMBERS).iter().copied()),
            3..6 => record[span].fill(self.size(7) as u8 - 1),
            6 => self.overwrite(record),
            _ => self.mangle(record, NUMBERS),
        }
    }

    /// Any change. `words` are those that mean something to the reader.
    pub fn mangle(&mut self, bytes: &mut Vec<u8>, words: &[impl AsRef<[u8]>]) {
        let (span, at, word) = (self.span(bytes, 7), self.below(bytes.len() + 1), self.pick(words).as_ref());
        match self.below(9) {
            0 => self.overwrite(bytes),
            1 => _ = bytes.drain(span),
            2 => bytes.truncate(at),
            3 => _ = bytes.splice(at..at, bytes[span].to_vec()),
            4 => _ = bytes.splice(span.start..span.start, bytes[span].repeat(self.size(8))),
            5 => _ = bytes.splice(at..at, word.repeat(self.size(14))),
            6 => _ = bytes.splice(span, word.iter().copied()),
            _ => _ = bytes.splice(at..at, word.iter().copied()),
        }
        bytes.truncate(LONGEST);
    }
}
