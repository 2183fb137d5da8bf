//! The only module that knows `bincode`, `lz4_flex` and roaring's serialization.

use bincode::config::standard;
use roaring::RoaringBitmap;
use serde::{Serialize, de::DeserializeOwned};

use crate::{Error, Result};

/// No record decodes to more than this, whatever lengths its bytes claim.
pub(crate) const RECORD_LIMIT: usize = 64 << 20;
/// LZ4 cannot expand by more than this factor.
const LARGEST_EXPANSION: usize = 255;

pub fn encode<T: Serialize + ?Sized>(value: &T) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, standard()).expect("plain data always serializes")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    match bincode::serde::decode_from_slice(bytes, standard().with_limit::<RECORD_LIMIT>()) {
        Ok((value, used)) if used == bytes.len() => Ok(value),
        _ => Err(Error::Damaged("a record does not decode")),
    }
}

pub(crate) fn pack<T: Serialize + ?Sized>(value: &T) -> Vec<u8> {
    lz4_flex::block::compress_prepend_size(&encode(value))
}

pub(crate) fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let damaged = |_| Error::Damaged("a record does not decompress");
    let (size, body) = lz4_flex::block::uncompressed_size(bytes).map_err(damaged)?;
    if size > RECORD_LIMIT.min(bytes.len().saturating_mul(LARGEST_EXPANSION)) {
        return Err(Error::Damaged("a record claims an impossible size"));
    }
    decode(&lz4_flex::block::decompress(body, size).map_err(damaged)?)
}

pub(crate) fn encode_set(set: &RoaringBitmap) -> Vec<u8> {
    // Rebuilt, so that equal sets have equal bytes however each was put together.
    let mut canonical = RoaringBitmap::from_sorted_iter(set.iter()).expect("a bitmap iterates in order");
    canonical.optimize();
    let mut bytes = Vec::with_capacity(canonical.serialized_size());
    canonical.serialize_into(&mut bytes).expect("a vector takes any bytes");
    bytes
}

pub(crate) fn decode_set(bytes: &[u8]) -> Result<RoaringBitmap> {
    RoaringBitmap::deserialize_from(bytes).map_err(|_| Error::Damaged("a bitmap does not decode"))
}
