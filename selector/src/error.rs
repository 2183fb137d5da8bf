use std::fmt::Display;
use std::path::Path;

pub type Result<T> = std::result::Result<T, Error>;

/// Whose move it is after an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The arguments or settings are wrong.
    Usage,
    /// They are right, but the job cannot be done.
    Unable,
}

/// A cause, and the next step to take.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    pub kind: ErrorKind,
    pub cause: String,
    pub hint: String,
}

impl Error {
    pub fn usage(cause: impl Display, hint: impl Display) -> Self {
        Self { kind: ErrorKind::Usage, cause: cause.to_string(), hint: hint.to_string() }
    }

    pub fn unable(cause: impl Display, hint: impl Display) -> Self {
        Self { kind: ErrorKind::Unable, cause: cause.to_string(), hint: hint.to_string() }
    }

    /// For `map_err`: a failure to `action` the file at `path`.
    pub fn io(action: &str, path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |error| {
            Self::unable(
                format!("cannot {action} {}: {error}", path.display()),
                "check the path, its permissions and the free disk space",
            )
        }
    }

    /// A map that cannot be used; `name` says which.
    pub fn map(name: impl Display, error: impl Into<impact_map_format::Error>) -> Self {
        use impact_map_format::Error::{TooLarge, Version};
        let error = error.into();
        let hint = match error {
            Version { found, supported } if found > supported => "upgrade impact, or run `impact record --force`",
            TooLarge(_) => "record fewer sources with `-s DIR`",
            _ => "run `impact record` to make a new map",
        };
        Self::unable(format!("cannot use {name}: {error}"), hint)
    }
}

impl From<impact_map_format::Error> for Error {
    fn from(error: impact_map_format::Error) -> Self {
        Self::map("the map", error)
    }
}
