//! Ruby files that the binary carries, so that one installed without the gem can still run tests.

use std::path::{Path, PathBuf};

use impact_selector::storage::write_atomically;
use impact_selector::{Project, Result};

/// Each file's path in `ruby/lib`, and its text.
pub type Files = [(&'static str, &'static str)];

/// Carries these files of `ruby/lib`, and the adapters of the test frameworks with what they need.
#[macro_export]
macro_rules! carry {
    ($($path:literal),* $(,)?) => {
        $crate::carry![@only
            "impact_recorder/frameworks.rb",
            "impact_recorder/frameworks/aliases.rb",
            "impact_recorder/frameworks/cucumber.rb",
            "impact_recorder/frameworks/minitest.rb",
            "impact_recorder/frameworks/queues.rb",
            "impact_recorder/frameworks/rspec.rb",
            "impact_recorder/frameworks/test_unit.rb",
            "impact_recorder/guard.rb",
            "impact_recorder/libraries.rb",
            $($path),*
        ]
    };
    (@only $($path:literal),*) => {
        &[$(($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../ruby/lib/", $path)))),*]
    };
}

/// Gives the folder that holds them. It is outside the project if it can be, since many suites empty `tmp/`.
pub fn unpack(files: &Files, project: &Project) -> Result<PathBuf> {
    let name = format!("lib-{:016x}", xxhash_rust::xxh3::xxh3_64(&impact_map_format::encode(files)));
    let folder = |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")));
    match cache.map(|cache| write(files, &cache.join("impact").join(&name))) {
        Some(Ok(library)) => Ok(library),
        _ => write(files, &project.state_folder()?.join(name)),
    }
}

fn write(files: &Files, library: &Path) -> Result<PathBuf> {
    for (path, text) in files {
        let path = library.join(path);
        if !std::fs::read(&path).is_ok_and(|found| found == text.as_bytes()) {
            write_atomically(&path, text.as_bytes())?;
        }
    }
    Ok(library.to_owned())
}
