//! The only module that knows `bincode` and deflate.

use std::cell::RefCell;

use bincode::config::standard;
use serde::{Serialize, de::DeserializeOwned};
use zlib_rs::{DeflateConfig, Inflate, InflateFlush, Status};

use crate::{Error, Result};

/// No record decodes to more than this, whatever lengths its bytes claim.
pub(crate) const RECORD_LIMIT: usize = 64 << 20;
/// Deflate cannot expand by more than this factor.
const LARGEST_EXPANSION: usize = 1032;
const WINDOW_BITS: u8 = 15;

thread_local! {
    /// Setting one up costs more than inflating a record does.
    static INFLATER: RefCell<Inflate> = RefCell::new(Inflate::new(false, WINDOW_BITS));
}

pub fn encode<T: Serialize + ?Sized>(value: &T) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, standard()).expect("plain data always serializes")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    match bincode::serde::decode_from_slice(bytes, standard().with_limit::<RECORD_LIMIT>()) {
        Ok((value, used)) if used == bytes.len() => Ok(value),
        _ => Err(Error::Damaged("a record does not decode")),
    }
}

/// The size in four bytes, then the deflated bytes.
pub fn compress(bytes: &[u8]) -> Vec<u8> {
    let mut buffer = vec![0; zlib_rs::compress_bound(bytes.len())];
    // A negative window asks for no header and no checksum; each record has its own.
    let config = DeflateConfig { level: 5, window_bits: -i32::from(WINDOW_BITS), ..DeflateConfig::default() };
    let (deflated, _) = zlib_rs::compress_slice(&mut buffer, bytes, config);
    [&(bytes.len() as u32).to_le_bytes(), &*deflated].concat()
}

pub fn decompress(bytes: &[u8]) -> Result<Vec<u8>> {
    const DAMAGED: Error = Error::Damaged("a record does not decompress");
    let (size, deflated) = bytes.split_first_chunk().ok_or(DAMAGED)?;
    let size = u32::from_le_bytes(*size) as usize;
    if size > RECORD_LIMIT.min(bytes.len().saturating_mul(LARGEST_EXPANSION)) {
        return Err(Error::Damaged("a record claims an impossible size"));
    }
    let mut buffer = vec![0; size];
    INFLATER.with_borrow_mut(|inflater| {
        inflater.reset(false);
        let status = inflater.decompress(deflated, &mut buffer, InflateFlush::Finish);
        if status == Ok(Status::StreamEnd) && inflater.total_out() == size as u64 { Ok(buffer) } else { Err(DAMAGED) }
    })
}

pub(crate) fn pack<T: Serialize + ?Sized>(value: &T) -> Vec<u8> {
    compress(&encode(value))
}

pub(crate) fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    decode(&decompress(bytes)?)
}
