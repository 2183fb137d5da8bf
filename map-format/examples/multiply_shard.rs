//! Writes copies of a shard whose cases have other names, to stand for a suite that is so many times as large.
//!
//!     multiply_shard SHARD COPIES FOLDER

use std::path::Path;

use impact_map_format::shard::{self, Record};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [source, copies, folder] = &arguments[..] else {
        return Err("usage: multiply_shard SHARD COPIES FOLDER".into());
    };
    let original = std::fs::read(source)?;
    for copy in 0..copies.parse::<u32>()? {
        let mut bytes = shard::preamble();
        for record in shard::records(&original[..])? {
            let mut record = record?;
            if let Record::CaseEnded { result, .. } = &mut record {
                result.name += &format!("_{copy}");
            }
            shard::append(&mut bytes, &record);
        }
        std::fs::write(Path::new(folder).join(format!("{copy}.{}", shard::EXTENSION)), bytes)?;
    }
    Ok(())
}
