//! Plays each file in `scenarios/cases` against the real test runners and `impact`.
//! `scenarios/README.md` describes the format.

mod failures;
mod player;
mod resident;
mod script;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

fn main() -> ExitCode {
    let scenarios = Path::new(env!("CARGO_MANIFEST_DIR")).join("../scenarios");
    let mut cases: Vec<PathBuf> = fs::read_dir(scenarios.join("cases"))
        .expect("list scenarios/cases")
        .map(|entry| entry.expect("list scenarios/cases").path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "txt"))
        .collect();
    assert!(!cases.is_empty(), "scenarios/cases holds no scenario");
    cases.sort();

    let trials = cases.into_iter().map(|case| trial(case, scenarios.join("bases"))).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(case: PathBuf, bases: PathBuf) -> Trial {
    let name = case.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Trial::test(name, move || {
        let text = fs::read_to_string(&case)?;
        Ok(player::play(&script::steps(&text), &bases)?)
    })
}
