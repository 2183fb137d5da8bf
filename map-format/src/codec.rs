//! The only module that knows `bincode` and deflate.

use bincode::config::standard;
use serde::{Serialize, de::DeserializeOwned};
use zlib_rs::{DeflateConfig, InflateConfig, ReturnCode};

use crate::{Error, Result};

/// No record decodes to more than this, whatever lengths its bytes claim.
pub(crate) const RECORD_LIMIT: usize = 64 << 20;
/// Deflate cannot expand by more than this factor.
const LARGEST_EXPANSION: usize = 1032;
/// A negative window asks for no header and no checksum; each record has its own.
const RAW_DEFLATE: i32 = -15;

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
    let config = DeflateConfig { level: 5, window_bits: RAW_DEFLATE, ..DeflateConfig::default() };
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
    let (inflated, status) =
        zlib_rs::decompress_slice(&mut buffer, deflated, InflateConfig { window_bits: RAW_DEFLATE });
    if status == ReturnCode::Ok && inflated.len() == size { Ok(buffer) } else { Err(DAMAGED) }
}

pub(crate) fn pack<T: Serialize + ?Sized>(value: &T) -> Vec<u8> {
    compress(&encode(value))
}

pub(crate) fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    decode(&decompress(bytes)?)
}
