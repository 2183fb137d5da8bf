//! Holds the README and `docs/` to the product. A code block's language says what is done with it:
//!
//! | Language | Test |
//! |---|---|
//! | `sh` | Each command runs in `demo/`, on a branch with a harmless edit, unless it is in [`ELSEWHERE`]. |
//! | `console` | Each `$` command runs in the scenarios' Rails app, and has to print what is shown. |
//! | `diff` | The edit is made in that app, for the rest of the page. |
//! | `toml` | It has to pass as `impact.toml`. |
//!
//! A command has to exit 0, or as its comment `# exits N` says. In output, `...` stands for more lines, or for the
//! rest of one. Times and sizes may differ, and so may the scores and the order that follow from times.

mod page;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use self::page::{Command, Page};
use crate::in_checkout;
use crate::support::{Finished, Project};

const MOST_LINES: usize = 1450;
const MOST_COLUMNS: usize = 120;
const LANGUAGES: [&str; 6] = ["sh", "console", "diff", "toml", "json", "text"];
/// Only these are started, so that no new command can install something or reach a service from here.
const PROGRAMS: [&str; 2] = ["impact", "ruby"];

/// The commands that cannot run here, each with the file that covers it, and words from the place where it does.
const ELSEWHERE: &[(&str, &str, &str)] = &[
    ("bin/demo", "bin/demo", "show impact select"),
    ("bin/test", "bin/test", "cargo test --workspace"),
    ("gem install impact-0.1.0-x86_64-linux.gem", "cli/tests/install/gem.rs", "fn one_platform_gem_records"),
    ("gem build impact.gemspec && gem install impact-0.1.0.gem", "bin/check-install", "install_source()"),
    ("bundle install", "bin/check-install", "install_gemfile()"),
    (
        "cargo build --release && cp target/release/impact ~/.local/bin/",
        "cli/tests/install/gem.rs",
        "fn a_copy_of_the_binary_records",
    ),
    ("cargo install --locked --git URL", "bin/check-install", "install_cargo()"),
    (
        r#"ln -sf "$(impact doctor --print binary)" ~/.local/bin/impact"#,
        "cli/tests/install/gem.rs",
        "$(impact doctor --print binary)",
    ),
    ("impact watch", "cli/tests/run/watch.rs", "fn a_save_shows_its_failure_and_the_keys_work"),
    ("impact record --update -- bin/rails test:system", "cli/tests/record.rs", "fn update_adds_to_the_map"),
    (
        "mkdir -p tmp/shards && docker compose run app sh -c 'IMPACT_SHARDS=\"$PWD/tmp/shards\" IMPACT_ROOT=\"$PWD\"   \
         RUBYOPT=\"-r$(impact doctor --print recorder) --disable=yjit\" DISABLE_SPRING=1 bin/rails test'",
        "cli/tests/shipping/merge.rs",
        "const UNDER_VARIABLES",
    ),
    ("impact map merge tmp/shards", "cli/tests/shipping/merge.rs", "fn shards_recorded_through_variables_merge"),
    (
        "impact map merge tmp/impact/nodes --expect 4 && impact map push",
        "cli/tests/install/workflows.rs",
        "fn the_github_jobs",
    ),
    (
        r#"impact record --map tmp/part.bin -- bundle exec rspec-queue --queue "$REDIS_URL""#,
        "cli/tests/integrations/queues.rs",
        "fn workers_that_take_batches_of_spec_files",
    ),
    (
        r#"impact run --since main -- bundle exec rspec-queue --queue "$REDIS_URL""#,
        "cli/tests/integrations/queues.rs",
        "fn workers_that_take_batches_of_spec_files",
    ),
    (
        "impact eval ci-failures --workflow ci.yml --branch main --out cases.json && impact eval --cases cases.json",
        "cli/tests/eval/ci.rs",
        "fn a_case_is_all_since_the_last_green_run",
    ),
];

fn is_elsewhere(command: &Command) -> bool {
    ELSEWHERE.iter().any(|(line, ..)| *line == command.line)
}

#[track_caller]
fn run(project: &Project, page: &Page, command: &Command) -> Finished {
    let is_known = |part: &str| PROGRAMS.contains(&part.split(' ').next().unwrap());
    assert!(command.line.split(" && ").all(is_known), "{}: tie `{}` to its test in ELSEWHERE", page.path, command.line);
    let finished = project.shell(&command.line);
    assert!(finished.status.code() == Some(command.status), "{} expects {}: {finished}", page.path, command.status);
    finished
}

/// Ends the resident that a page has started, also if the test fails.
struct Demo(Project);

impl Drop for Demo {
    fn drop(&mut self) {
        let _ = self.0.impact(&["serve", "--stop"]);
    }
}

/// Recorded on main, whose map is published. The branch has a commit that changes code and a test.
fn demo() -> Demo {
    let mut project = Project::new();
    project.set_env("GITHUB_STEP_SUMMARY", project.path("../summary.md"));
    project.copy_from(in_checkout("demo").as_ref());
    // Rake would take longer to start than the tests do to run.
    project.shell("rm Rakefile; git init -q --bare ../origin.git; git remote add origin ../origin.git").success();
    project.commit("Open the shop");
    project.shell("impact record; impact map push; git checkout -qb topic").success();
    project.edit("lib/shop/coupon.rb", "100.0).floor", "100.0).truncate");
    project.edit("test/coupon_test.rb", "discount(999)", "discount(998)");
    project.commit("Round toward zero");
    project.shell("cp -a . ../fresh").success();
    Demo(project)
}

#[test]
fn its_commands_and_settings_work() {
    let Demo(project) = &demo();
    if !project.has_gem("simplecov") {
        return;
    }
    for page in page::all() {
        for block in page.blocks.iter().filter(|block| block.language == "toml") {
            project.write("impact.toml", block.lines.join("\n"));
            project.shell("impact select; rm impact.toml").success();
        }
        let commands = page.blocks.iter().filter(|block| block.language == "sh").flat_map(|block| block.commands());
        commands.filter(|command| !is_elsewhere(command)).for_each(|command| _ = run(project, &page, &command));
        project.shell("impact serve --stop; git clean -qfdx; cp -a ../fresh/tmp .").success();
    }
}

/// Without what depends on the machine: times, sizes, and the score at the start of a line.
fn steady(line: &str) -> String {
    let is_number = |word: &str| word.trim_start_matches('(').parse::<f64>().is_ok();
    let is_unit = |word: &str| ["ms", "s", "min", "KB"].contains(&word.trim_end_matches([')', ';', ',']));
    let words = Vec::from_iter(line.split(' '));
    let is_measure = |at: usize| is_number(words[at]) && words.get(at + 1).is_some_and(|next| is_unit(next));
    let is_score = |at: usize| at == 2 && line.starts_with("  ") && is_number(words[at]);
    let varies = |at: usize| is_score(at) || is_measure(at) || (at > 0 && is_measure(at - 1));
    Vec::from_iter((0..words.len()).map(|at| if varies(at) { "N" } else { words[at] })).join(" ")
}

/// The first line that is shown and not printed, or else printed and not shown.
fn difference(shown: &[String], printed: &str) -> Option<String> {
    let mut left = Vec::from_iter(printed.lines().map(steady));
    for line in shown.iter().filter(|line| *line != "...").map(|line| steady(line)) {
        let fits = |it: &String| line.strip_suffix("...").map_or(*it == line, |start| it.starts_with(start));
        let Some(at) = left.iter().position(fits) else { return Some(line) };
        left.remove(at);
    }
    left.into_iter().next().filter(|_| !shown.iter().any(|line| line == "..."))
}

#[test]
fn only_times_may_differ_from_the_output_that_is_shown() {
    let shown = ["Selected 2, about 0.06 s", "  0.97 a_test.rb (1 test, 0.00 s)"].map(String::from);
    assert_eq!(difference(&shown, "Selected 2, about 12 s\n  0.91 a_test.rb (1 test, 1.5 s)\n"), None);
    assert!(difference(&shown, "Selected 3, about 12 s\n  0.91 a_test.rb (1 test, 1.5 s)\n").is_some());
    assert!(difference(&shown, "Selected 2, about 12 s\n  0.91 a_test.rb (1 test, 1.5 s)\nGaps\n").is_some());
}

fn apply(project: &Project, diff: &[String]) {
    let side = |sign| Vec::from_iter(diff[1..].iter().filter_map(|line| line.strip_prefix(sign))).join("\n");
    project.edit(diff[0].strip_prefix("--- ").expect("a diff starts with its path"), &side('-'), &side('+'));
}

#[test]
fn its_output_is_what_impact_prints() {
    let project = Project::new();
    if !project.has_gem("rails") {
        return;
    }
    project.copy_from(in_checkout("scenarios/bases/rails").as_ref());
    project.commit("Open the shop");
    let mut pages = page::all();
    // That page records the map for the others.
    pages.sort_by_key(|page| page.path != "docs/start.md");
    for page in pages {
        for block in &page.blocks {
            match block.language.as_str() {
                "diff" => apply(&project, &block.lines),
                "console" => block.commands().iter().for_each(|command| {
                    let finished = run(&project, &page, command);
                    let line = difference(&command.output, &format!("{}{}", finished.stderr, finished.stdout));
                    assert!(line.is_none(), "{} differs in {line:?}: {finished}", page.path);
                }),
                _ => {}
            }
        }
        project.shell("git checkout -q .; rm -f tmp/impact/local.bin").success();
    }
}

#[test]
fn no_command_escapes_these_tests() {
    let pages = page::all();
    for Page { path, prose, blocks, .. } in &pages {
        assert_eq!(prose.iter().find(|line| line.starts_with("    ")), None, "{path}: put code in a fenced block");
        for block in blocks {
            assert!(LANGUAGES.contains(&block.language.as_str()), "{path}: give each block one of {LANGUAGES:?}");
        }
    }
    let commands = Vec::from_iter(pages.iter().flat_map(|page| &page.blocks).flat_map(|block| block.commands()));
    for (line, path, words) in ELSEWHERE {
        assert!(commands.iter().any(|command| command.line == *line), "the manual no longer has `{line}`");
        assert!(fs::read_to_string(in_checkout(path)).unwrap().contains(words), "{path} no longer covers `{line}`");
    }
}

#[test]
fn the_commands_scripts_and_options_in_its_prose_exist() {
    let (project, mut helps) = (Project::without_git(), BTreeMap::new());
    for page in page::all() {
        for span in page.spans() {
            let words = Vec::from_iter(span.split(" -- ").next().unwrap().split(' '));
            let known = if words[0] == "impact" {
                let is_name = |word: &&str| word.starts_with(char::is_lowercase);
                let names = Vec::from_iter(words[1..].iter().copied().take_while(is_name).chain(["--help"]));
                helps.entry(names.join(" ")).or_insert_with(|| project.impact(&names).success().stdout.clone()).clone()
            } else if words[0].starts_with("benches/") && !words[0].ends_with('/') {
                fs::read_to_string(in_checkout(words[0])).unwrap_or_else(|_| panic!("{}: no `{span}`", page.path))
            } else {
                continue;
            };
            for option in words.iter().filter(|word| word.starts_with("--") && word.len() > 2) {
                assert!(known.contains(option), "{}: `{span}` has no {option}", page.path);
            }
        }
    }
}

#[test]
fn its_links_resolve() {
    let (pages, readme) = (page::all(), Page::read("README.md"));
    for page in &pages[1..] {
        assert!(readme.links().contains(&page.path.as_str()), "the README does not list {}", page.path);
    }
    for page in pages.iter().chain(&["cli/tests/oracle/README.md", "scenarios/README.md"].map(Page::read)) {
        for link in page.links().into_iter().filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let beside = Path::new(&page.path).with_file_name(file).display().to_string();
            let target = if file.is_empty() { &page.path } else { &beside };
            assert!(Path::new(&in_checkout(target)).exists(), "{}: no file for {link}", page.path);
            let has_anchor = anchor.is_empty() || Page::read(target).anchors().iter().any(|it| it == anchor);
            assert!(has_anchor, "{}: no heading for {link}", page.path);
        }
    }
}

#[test]
fn it_stays_short() {
    let pages = page::all();
    let lines: usize = pages.iter().map(|page| page.text.lines().count()).sum();
    assert!(lines <= MOST_LINES, "the manual has {lines} lines, and may have {MOST_LINES}");
    for page in &pages {
        let long = page.text.lines().find(|line| !line.starts_with('|') && line.chars().count() > MOST_COLUMNS);
        assert_eq!(long, None, "{} has a line of over {MOST_COLUMNS} columns", page.path);
    }
}
