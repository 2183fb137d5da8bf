//! Bad input gets a clear message or a wider selection: never a panic, or a false "nothing changed".

mod support;

use std::time::Duration;

use support::Project;
use support::answers::{cases, how};
use support::samples::TOTAL_CASES;

const MAP: &str = "tmp/impact/map.bin";
const READERS: [&[&str]; 5] = [
    &["select"],
    &["select", "--format", "json"],
    &["select", "--format", "paths"],
    &["why", "test"],
    &["who", "Cart"],
];

#[track_caller]
fn assert_all_refuse(project: &Project, cause: &str) {
    READERS.iter().for_each(|command| _ = project.impact(command).refuses(3, cause));
}

/// Every case that uses the cart is selected, and the confidence says that it was not traced closely.
#[track_caller]
fn assert_cart_is_widened(project: &Project) {
    let selection = project.select(&[]);
    assert_ne!(selection["confidence"], "high", "{selection:#}");
    assert!(selection["files"][0]["note"].is_string(), "{selection:#}");
    assert!(selection["whole_suite"] == true || cases(&selection).len() >= 6, "{selection:#}");
}

#[test]
fn no_map() {
    let project = Project::shop();
    assert_all_refuse(&project, "run `impact record`");
    project.impact(&["select", "--map", "lib"]).refuses(3, "not a file that impact wrote");
}

#[test]
fn a_damaged_newer_or_foreign_map() {
    let project = Project::recorded_shop();
    let sound = std::fs::read(project.path(MAP)).expect("read the map");
    let newer = [&sound[..8], &[9, 0, 0, 0], &sound[12..]].concat();
    let maps: [(&[u8], &str); 4] = [
        (&[], "cut short"),
        (&sound[..sound.len() / 2], "damaged"),
        (b"<html>Not found</html>", "not a file that impact wrote"),
        (&newer, "version 9, and this release reads version 2"),
    ];
    for (bytes, cause) in maps {
        project.write(MAP, bytes);
        assert_all_refuse(&project, cause);
    }
}

#[test]
fn damage_anywhere_in_a_map_gives_an_error_or_the_same_answer() {
    let project = Project::recorded_shop();
    project.edit_total();
    let (sound, answer) = (std::fs::read(project.path(MAP)).expect("read the map"), project.select(&[]));
    for at in (0..sound.len()).step_by(sound.len() / 60) {
        let mut bytes = sound.clone();
        bytes[at] ^= 0x10;
        project.write(MAP, bytes);
        let run = project.impact(&["select", "--format", "json"]);
        if run.status.success() { assert_eq!(run.json(), answer) } else { _ = run.refuses(3, "map") }
    }
}

#[test]
fn a_damaged_cache_is_only_a_cache() {
    let project = Project::recorded_shop();
    project.edit("lib/tax.rb", "10", "5");
    project.commit("Drift");
    project.edit_total();
    let answer = project.select(&[]);
    project.shell("test -s tmp/impact/drift.bin; echo nonsense >tmp/impact/drift.bin").success();
    assert_eq!(project.select(&[]), answer);
}

#[test]
fn no_repository() {
    let project = Project::recorded_shop();
    project.shell("rm -rf .git").success();
    assert_all_refuse(&project, "not in a git repository");
    project.record(&[]).refuses(3, "not in a git repository");
}

#[test]
fn no_commits_yet() {
    let project = Project::new();
    project.write_shop();
    project.record(&[]).success();
    project.edit_total();
    project.impact(&["select"]).success().says("no commits yet");
    assert_eq!(project.selected(&[]), TOTAL_CASES);
    project.impact(&["select", "--since", "main"]).refuses(2, "`main`");
}

#[test]
fn an_unknown_revision() {
    let project = Project::recorded_shop();
    for revision in ["mian", "HEAD~9", "HEAD:lib", "--all", "", "main..main"] {
        for flag in ["--since", "--head"] {
            project.impact(&["select", &format!("{flag}={revision}")]).refuses(2, &format!("`{revision}`"));
        }
    }
}

#[test]
fn a_revision_that_shares_no_history() {
    let project = Project::recorded_shop();
    project.shell("git checkout -q --orphan other; git commit -q -m Again").success();
    project.impact(&["select", "--since", "main"]).refuses(3, "--since-map");
}

#[test]
fn a_damaged_repository() {
    let damages = [
        "echo nonsense >.git/index",
        "truncate -s 200 .git/index",
        "echo nonsense >.git/HEAD",
        "echo nonsense >.git/refs/heads/main",
        "echo '[broken' >.git/config",
        "rm -rf .git/objects/??",
        "rm -rf .git; echo 'gitdir: ../gone' >.git",
    ];
    let project = Project::recorded_shop();
    project.edit_total();
    project.shell("cp -R .git ../sound").success();
    for damage in damages {
        project.shell(&format!("rm -rf .git; cp -R ../sound .git; {damage}")).success();
        let run = project.impact(&["select", "--format", "json"]);
        if run.status.success() {
            assert_eq!(cases(&run.json()), TOTAL_CASES, "{damage}")
        } else {
            _ = run.refuses(3, "repository")
        }
    }
}

#[test]
fn a_merge_in_progress() {
    let project = Project::recorded_shop();
    project.shell("git checkout -q -b other").success();
    project.edit("lib/cart.rb", "@prices.sum", "@prices.sum + 2");
    project.edit("lib/tax.rb", "10", "5");
    project.commit("Theirs");
    project.shell("git checkout -q main").success();
    project.edit_total();
    project.commit("Ours");
    project.shell("git merge other").exits(1);
    project.impact(&["select"]).success().says("a merge is in progress");
    assert_cart_is_widened(&project);
    project.shell("git checkout -q --theirs lib/cart.rb").success();
    assert_eq!(project.selected(&[]), [&TOTAL_CASES[..], &["TaxTest#test_tenth"]].concat());
}

#[test]
fn a_source_file_that_turns_binary_unparsable_or_into_a_folder() {
    let project = Project::recorded_shop();
    let source = project.read("lib/cart.rb");
    let utf16: Vec<u8> = source.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [&b"\x89PNG\0\xFF"[..], &utf16, source.replace("if @prices.empty?", "if (").as_bytes()] {
        project.write("lib/cart.rb", content);
        assert_cart_is_widened(&project);
    }
    for replace in ["mkdir lib/cart.rb", "mkfifo lib/cart.rb", "ln -s cart.rb lib/cart.rb"] {
        project.shell(&format!("rm -rf lib/cart.rb; {replace}")).success();
        let selection = project.select(&[]);
        assert!(selection["whole_suite"] == true || cases(&selection).len() >= 6, "{replace}: {selection:#}");
    }
}

/// Selects with at most 1 GB of address space.
#[track_caller]
fn assert_cart_is_widened_in_1_gb(project: &Project) {
    assert_cart_is_widened(project);
    let capped = project.shell("ulimit -v 1048576; impact select --format json").success().json();
    assert_eq!(capped, project.select(&[]));
}

#[test]
fn a_50_mb_file_is_not_parsed() {
    let mut project = Project::recorded_shop();
    project.set_time_limit(Duration::from_secs(30));
    let filler = "def filler; [1, 2, 3]; end\n".repeat(2_000_000);
    project.write("lib/cart.rb", project.read("lib/cart.rb") + &filler);
    assert_cart_is_widened_in_1_gb(&project);
    project.write("dump.sql", &filler);
    assert_eq!(how(&project.select(&["--files", "dump.sql"]), "dump.sql"), "unresolved");
}

#[test]
fn a_huge_or_deep_file_that_the_suite_loads_is_recorded_in_1_gb() {
    let project = Project::shop();
    let comment = format!("# {}\n", "filler ".repeat(14)).repeat(500_000);
    project.write("lib/tax.rb", project.read("lib/tax.rb") + &comment);
    project
        .write("lib/cart.rb", format!("{}def deep\n  1{}\nend\n", project.read("lib/cart.rb"), ".abs".repeat(1_000)));
    project.commit("Grow");
    project.shell("ulimit -v 1048576; impact record").success();
    project.edit_total();
    assert_cart_is_widened_in_1_gb(&project);
}

#[test]
fn nesting_10_000_deep_is_not_followed() {
    let mut project = Project::recorded_shop();
    project.set_time_limit(Duration::from_secs(30));
    let source = project.read("lib/cart.rb");
    let nest = |open: &str, close: &str| format!("{}1{}", open.repeat(10_000), close.repeat(10_000));
    let shapes = [
        ("[", "]"),
        ("(", ")"),
        ("if x\n", "\nend"),
        ("class A\n", "\nend"),
        ("\"#{", "}\""),
        ("1 + ", ""),
        ("", ".a"),
    ];
    for (open, close) in shapes {
        project.write("lib/cart.rb", format!("{source}{}\n", nest(open, close)));
        assert_cart_is_widened_in_1_gb(&project);
    }
    project.write("lib/cart.rb", format!("{source}def deep\n  {} << 1\nend\n", nest("(", ")")));
    assert_cart_is_widened(&project);
    project.write("config/locales/en.yml", format!("en: {}\n", nest("{a: ", "}")));
    project.write("test/fixtures/carts.yml", format!("{}x\n", "- ".repeat(10_000)));
    project.write("app/views/carts/show.html.erb", format!("<%= {} %>", nest("[", "]")));
    assert_eq!(project.select(&[])["files"].as_array().map(Vec::len), Some(4));
}

#[test]
fn sources_with_a_bom_crlf_or_another_encoding_read_like_clean_ones() {
    let project = Project::shop();
    let clean = project.read("lib/cart.rb");
    let forms: [fn(&str) -> Vec<u8>; 3] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| [b"# encoding: iso-8859-1\n# a\xF1o\n", text.as_bytes()].concat(),
    ];
    for form in forms {
        project.write("lib/cart.rb", form(&clean));
        project.commit_and_record();
        project.write("lib/cart.rb", form(&clean.replace("      0\n", "      1\n")));
        assert_eq!(project.selected(&["--granularity", "line"]), TOTAL_CASES[..1]);
    }
}

#[test]
fn a_file_whose_name_is_not_utf8_is_still_a_change() {
    let project = Project::recorded_shop();
    if project.shell("echo 1 >lib/$'a\\xF1o'.csv").status.success() {
        assert_eq!(how(&project.select(&[]), "lib/a\u{fffd}o.csv"), "unresolved");
        project.commit_and_record();
    }
}
