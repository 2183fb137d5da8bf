//! Finding a folder in a path, at any depth.

pub(super) fn in_folder(path: &str, folder: &str) -> bool {
    after_folder(path, folder).is_some()
}

/// Splits a path around the first `folder` in it, which ends in a slash: `(root, rest)`.
pub(super) fn around_folder<'a>(path: &'a str, folder: &str) -> Option<(&'a str, &'a str)> {
    let (at, _) = path.match_indices(folder).find(|(at, _)| *at == 0 || path[..*at].ends_with('/'))?;
    Some((&path[..at], &path[at + folder.len()..]))
}

pub(super) fn after_folder<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    around_folder(path, folder).map(|(_, rest)| rest)
}
