//! Writes a miss as a scenario, which fails until the miss is mended. `scenarios/README.md` has the format.

use std::collections::BTreeSet;

use crate::checkout::Tool;
use crate::edits::Made;
use crate::judge::Miss;
use crate::render::{self, Files};
use crate::runner;
use crate::shrink::Finding;

pub fn text(finding: &Finding, tool: &Tool, origin: &str) -> String {
    let Finding { history, edit, verdict } = finding;
    let mut text = format!("{} ({origin}).\n--- suite {}\n", summary(finding), runner::suite(&edit.project));
    let mut files = Files::new();
    for (place, version) in history.0.iter().enumerate() {
        text += &changes(&mut files, render::files(&version.project));
        text += if place == 0 {
            "--- record\n"
        } else {
            "--- shell\ngit add -A && git commit -q --allow-empty -m Change\n"
        };
        if let Some(command) = version.update_command().filter(|_| place > 0) {
            text += &format!("impact record --update -- {command}\n");
        }
    }
    let options: String = tool.select_options.iter().map(|option| format!(" {option}")).collect();
    let edits = changes(&mut files, render::files(&edit.project));
    if verdict.miss == Some(Miss::Load) {
        // `fails` cannot say that nothing loads, so it shows only that all was well before.
        let selected = runner::files(&edit.project, "$files");
        return format!(
            "{text}--- select\n--- fails\n{edits}--- shell\n\
             files=$(impact select --no-jev --format paths{options}) || exit $(($? != 10))\n\
             if [ -z \"$files\" ] || {selected}; then echo 'MISSED that the suite does not load'; exit 1; fi\n"
        );
    }
    let failed: String = verdict.failed.iter().map(|test| format!("{} {}\n", test.file, test.name)).collect();
    format!("{text}{edits}--- select{options}\n--- fails\n{failed}")
}

fn summary(Finding { history, edit, verdict }: &Finding) -> String {
    let list = |made: &[Made]| {
        made.iter().map(|made| format!("{} in {}", made.edit, made.construct)).collect::<Vec<_>>().join(" and ")
    };
    let commits = history.0[1..].iter().map(|version| {
        let update = if version.update_command().is_some() { " and an update" } else { "" };
        format!(", after a commit ({}){update}", list(&version.made))
    });
    let constructs: BTreeSet<&str> = edit.project.parts.iter().map(|part| part.construct.as_str()).collect();
    let missed = if let Some(Miss::Test(name)) = &verdict.miss { name } else { "a suite that does not load" };
    format!(
        "{}{} misses {missed} at {} confidence, among {}",
        list(&edit.made),
        commits.collect::<String>(),
        verdict.confidence,
        Vec::from_iter(constructs).join(", ")
    )
}

/// The steps that turn `files` into `next`.
fn changes(files: &mut Files, next: Files) -> String {
    let gone = files.keys().filter(|path| !next.contains_key(*path));
    let mut steps: String = gone.map(|path| format!("--- shell\ngit rm -q {path}\n")).collect();
    for (path, new) in next.iter().filter(|(path, new)| files.get(*path) != Some(new)) {
        steps += &match files.get(path).filter(|old| !old.is_empty()) {
            Some(old) => format!("--- edit {path}\n{}", diff(old, new)),
            None => format!("--- file {path}\n{new}"),
        };
    }
    *files = next;
    steps
}

/// One hunk, with as much context as makes it match once.
fn diff(text: &str, new: &str) -> String {
    let (old, new): (Vec<&str>, Vec<&str>) =
        (text.split_inclusive('\n').collect(), new.split_inclusive('\n').collect());
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let tail = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let end = old.len() - tail;
    let (from, to) = (1..)
        .map(|context| (start.saturating_sub(context), old.len().min(end + context)))
        .find(|&(from, to)| {
            let hunk = old[from..to].concat();
            text.find(&hunk) == text.rfind(&hunk)
        })
        .expect("the whole text matches once");
    let runs =
        [(' ', &old[from..start]), ('-', &old[start..end]), ('+', &new[start..new.len() - tail]), (' ', &old[end..to])];
    runs.iter().flat_map(|(mark, lines)| lines.iter().map(move |line| format!("{mark}{line}"))).collect()
}
