//! No module of a crate may import, however indirectly, one that imports it. Cargo sees to that between crates.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

const CRATES: &[&str] = &["checkpoint", "model", "syntax", "map-format", "engine", "selector", "run"];

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}

/// The source of a file or folder, tests and comments aside.
fn source(path: &Path) -> String {
    if path.is_dir() {
        return path.read_dir().unwrap().map(|entry| source(&entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap_or_default();
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
    code.filter(|line| !line.trim_start().starts_with("//")).map(|line| format!("{line}\n")).collect()
}

/// The first name of each path that follows `crate::`.
fn imported(source: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for rest in source.split("crate::").skip(1) {
        let paths = if rest.starts_with('{') { rest.split(';').next().unwrap() } else { words(rest).next().unwrap() };
        names.extend(paths.split(',').filter_map(|path| words(path).next()));
    }
    names
}

fn imports(folder: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut modules: BTreeMap<_, _> =
        entries.map(|path| (path.file_stem().unwrap().to_string_lossy().into_owned(), source(&path))).collect();
    let root = modules.remove("lib").unwrap();
    let home = |name: &str| {
        let mut exports = root.split("use ").skip(1).map(|rest| rest.split(';').next().unwrap());
        let exporter = || exports.find(|paths| words(paths).any(|it| it == name)).and_then(|it| words(it).next());
        Some(name).filter(|it| modules.contains_key(*it)).or_else(exporter).map(str::to_owned)
    };
    let of_module = |(name, source): (&String, &String)| {
        (name.clone(), imported(source).into_iter().filter_map(home).filter(|other| other != name).collect())
    };
    modules.iter().map(of_module).collect()
}

#[test]
fn no_imports_go_in_a_circle() {
    for name in CRATES {
        let mut left = imports(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name).join("src"));
        assert!(left.values().any(|imported| !imported.is_empty()), "no imports were found in {name}");
        let is_at_an_end = |left: &BTreeMap<String, BTreeSet<String>>, module: &String| {
            left[module].iter().all(|it| !left.contains_key(it)) || left.values().all(|it| !it.contains(module))
        };
        while let Some(module) = left.keys().find(|module| is_at_an_end(&left, module)).cloned() {
            left.remove(&module);
        }
        assert!(left.is_empty(), "in {name}: {left:?}");
    }
}
