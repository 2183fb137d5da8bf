pub type Result<T> = std::result::Result<T, Error>;

/// Why some bytes are not a usable map or shard.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is not a file that impact wrote")]
    Foreign,
    #[error("it has format version {found}, and this release reads version {supported}")]
    Version { found: u32, supported: u32 },
    #[error("it is damaged ({0})")]
    Damaged(&'static str),
    #[error("it outgrows the format ({0})")]
    TooLarge(&'static str),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
