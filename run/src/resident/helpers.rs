//! A warm-up loads the test helper before any test file. That suits a run only if its own files would do the same.

use std::path::Path;

use impact_selector::conventions::TEST_HELPERS as HELPERS;

/// Some file has to require it, and none may do more than require before that. In doubt it is left out.
pub fn loaded_first<'p>(root: &Path, files: impl Iterator<Item = &'p str>) -> String {
    let (mut first, mut later) = ([false; HELPERS.len()], [false; HELPERS.len()]);
    for path in files {
        let text = String::from_utf8_lossy(&std::fs::read(root.join(path)).unwrap_or_default()).into_owned();
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        let mut is_at_top = true;
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            is_at_top &= line.starts_with("require");
            for (at, _) in HELPERS.iter().enumerate().filter(|(_, it)| line.contains("require") && line.contains(*it)) {
                *(if is_at_top { &mut first[at] } else { &mut later[at] }) = true;
            }
        }
    }
    Vec::from_iter((0..HELPERS.len()).filter(|at| first[*at] && !later[*at]).map(|at| HELPERS[at])).join(" ")
}
