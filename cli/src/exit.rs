use impact_selector::ErrorKind;

/// Every exit code. Scripts depend on these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// Done; an empty change or selection too.
    Done = 0,
    TestsFailed = 1,
    /// Wrong arguments or settings.
    Usage = 2,
    /// Could not do the job: no map, a damaged map, an unreadable repository, nothing recorded.
    Unable = 3,
    /// Only for `select --format paths`: run the whole suite.
    WholeSuite = 10,
}

impl From<ErrorKind> for Exit {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::Usage => Self::Usage,
            ErrorKind::Unable => Self::Unable,
        }
    }
}
