//! `impact map info`, `verify` and `export`.

mod support;

use support::Project;
use support::answers::{column, row};
use support::samples::TOTAL_CASES;

const MAP: &str = "tmp/impact/map.bin";

#[test]
fn info_says_what_was_recorded_and_when() {
    let project = Project::recorded_shop();
    let commit = project.shell("git rev-parse HEAD").success().stdout.trim().to_owned();
    project.impact(&["map", "info"]).success().prints("7 in 4 files").prints(&commit[..12]).prints("format 2");
    let info = project.map_info();
    assert_eq!([&info["cases"], &info["test_files"], &info["unrecorded_test_files"]], [7, 4, 0]);
    assert_eq!([&info["clean"], &info["partial"]], [true, false]);
    assert_eq!(info["commit"], commit);
    assert_eq!(info["bytes"], project.path(MAP).metadata().expect("the map is there").len());
}

#[test]
fn a_named_map_needs_no_project() {
    let (recorded, elsewhere) = (Project::recorded_shop(), Project::without_git());
    for command in ["info", "verify", "export"] {
        elsewhere.impact(&["map", command, "--map", &recorded.path(MAP).to_string_lossy()]).success();
        elsewhere.impact(&["map", command, "--map", "none.bin"]).refuses(3, "there is no map at none.bin");
    }
}

#[test]
fn verify_finds_damage_that_opening_does_not() {
    let project = Project::recorded_shop();
    project.impact(&["map", "verify"]).success().prints("is sound");
    let mut bytes = std::fs::read(project.path(MAP)).expect("read the map");
    *bytes.last_mut().expect("a map has bytes") ^= 1;
    project.write(MAP, bytes);
    project.impact(&["map", "info"]).success();
    project.impact(&["map", "verify"]).refuses(3, "damaged");
    project.impact(&["map", "export"]).refuses(3, "damaged");
}

#[test]
fn export_has_every_tracked_file_with_its_symbols_and_references() {
    let project = Project::recorded_shop();
    let map = project.export();
    assert_eq!(
        column(&map.0["files"], "path"),
        project.shell("git ls-files").success().stdout.lines().collect::<Vec<_>>()
    );
    assert_eq!(map.file("README.md")["blob"], project.shell("git hash-object README.md").success().stdout.trim());
    let amount = row(&map.file("lib/invoice.rb")["symbols"], "name", "amount");
    assert_eq!([&amount["first_line"], &amount["last_line"]], [6, 8]);
    assert_eq!(amount["references"], serde_json::json!(["Tax", "on", "total", "@cart"]));
    assert_eq!(map.ran("lib/cart.rb", "total"), TOTAL_CASES);
}

#[test]
fn a_map_holds_no_absolute_path_source_text_or_failure_message() {
    let source = "# A private remark.\ndef motto\n  'a sentence that only the source has'\nend\n";
    let project = Project::app(source, &[("fails", "File.read(File.expand_path('lib/app.rb')); flunk motto")]);
    project.record(&[]).exits(1);
    let map = impact_map_format::Map::open(&project.path(MAP)).and_then(|map| map.to_data()).expect("read the map");
    let everything = format!("{map:?}");
    for secret in ["impact-test-", "private remark", "only the source has"] {
        assert!(!everything.contains(secret), "{secret} is in {everything}");
    }
}

#[test]
fn a_map_works_in_another_checkout() {
    let mut project = Project::recorded_shop();
    project.shell("git clone -q . ../clone; mkdir ../clone/tmp; mv tmp/impact ../clone/tmp; rm -rf .git lib").success();
    project.cd("../clone");
    project.edit_total();
    assert_eq!(project.selected(&[]), TOTAL_CASES);
}
