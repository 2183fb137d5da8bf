//! The scan of the working tree against git itself, under seeded random operations.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use impact_selector::git::{Extent, Repo};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// Names that are each other's folders and prefixes, that sort around a slash, or that are ignored.
const PATHS: &[&str] = &["a", "a/b", "a/b/c", "a/d", "a.b", "a-b/c", "año x", "e.log", "a/e.log", "build/f", "g/h/i/j"];

/// Shell commands on the path `$1`. Those that do not apply fail, which is as good.
const OPERATIONS: &[&str] = &[
    "put 1",
    "put 2",
    "put 2",
    r#"printf '1\r\n' >"$1""#,
    r#"rm -rf "$1""#,
    r#"rm -rf "$1"; mkdir -p "$1""#,
    r#"rm -rf "$1"; ln -s nowhere "$1""#,
    r#"test -f "$1" && chmod +x "$1""#,
    r#"touch -c "$1""#,
    r#"mv "$1" moved"#,
    r#"echo "/$1" >>.gitignore"#,
    r#"test -d "$1" && printf '*\n!b\n' >"$1/.gitignore""#,
    r#"git add -f "$1""#,
    r#"git add -N "$1""#,
    r#"git rm -rq --cached "$1""#,
    r#"git checkout -q HEAD -- "$1""#,
    "git add -A",
    "git commit -qm next",
    "git status",
    "git stash -q",
    "git reset -q",
];

const START: &str = r#"git init -q; printf '*.log\nbuild/\n' >.gitignore; echo 'a/** text' >.gitattributes
for path in a/b/c a/d a.b 'año x' g/h/i/j; do mkdir -p "$(dirname "$path")"; echo 1 >"$path"; done
git add -A; git commit -qm start; git tag start"#;

/// Makes the path a file, whatever is in its way.
const PUT: &str = r#"put() { for p in "${path%%/*}" "${path%/*}"; do test -d "$p" || rm -f "$p"; done
rm -rf "$path"; mkdir -p "$(dirname "$path")"; echo "$1" >"$path"; }; path=$1"#;

fn shell(top: &Path, script: &str, path: &str) -> String {
    let identity =
        ["AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"].map(|it| (format!("GIT_{it}"), "dev"));
    let output = Command::new("sh")
        .args(["-c", &format!("{PUT}\n{script}"), "sh", path])
        .current_dir(top)
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .envs(identity)
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .output();
    String::from_utf8_lossy(&output.expect("run sh").stdout).into_owned()
}

/// What `git status` would show with everything staged, as each path with its new id. A scratch
/// index keeps the real one as stale as it was.
fn by_git(top: &Path, base: &str, within: &str) -> BTreeSet<String> {
    let script = format!(
        "cp -p .git/index .git/trial; export GIT_INDEX_FILE=.git/trial; git add -A; git diff-index --cached --raw -z --no-renames {base} -- \"$1\""
    );
    let raw = shell(top, &script, within);
    let fields: Vec<&str> = raw.split('\0').collect();
    let new_id = |summary: &str| summary.split(' ').nth(3).unwrap_or_default().trim_start_matches('0').to_owned();
    fields.chunks_exact(2).map(|pair| format!("{} {}", pair[1], new_id(pair[0]))).collect()
}

fn by_scan(top: &Path, base: &str, extent: Extent<'_>) -> BTreeSet<String> {
    let repo = Repo::open(top, top);
    let found = repo.in_working_tree(Some(&repo.commit(base).expect("find the base")), extent).expect("scan the tree");
    let describe = |(path, (_, new)): (String, (_, Option<impact_selector::git::Entry>))| {
        format!("{path} {}", new.map(|entry| entry.id.to_string()).unwrap_or_default().trim_start_matches('0'))
    };
    found.into_iter().map(describe).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, max_shrink_iters: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_scan_agrees_with_git(steps in vec((select(OPERATIONS), select(PATHS)), 1..16), within in select(PATHS)) {
        let folder = tempfile::tempdir()?;
        let top = folder.path();
        shell(top, START, "");
        steps.iter().for_each(|(operation, path)| drop(shell(top, operation, path)));
        for base in ["HEAD", "start"] {
            prop_assert_eq!(by_scan(top, base, Extent::Project), by_git(top, base, "."));
        }
        prop_assert_eq!(by_scan(top, "HEAD", Extent::Paths(&[within.to_owned()])), by_git(top, "HEAD", within));
    }
}
