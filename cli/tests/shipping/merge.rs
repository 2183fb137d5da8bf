//! `impact map merge`.

use crate::MAP;
use crate::support::Project;
use crate::support::samples::TOTAL_CASES;

const FIRST: [&str; 2] = ["test/cart_test.rb", "test/tax_test.rb"];
const SECOND: [&str; 2] = ["test/invoice_test.rb", "test/integration/checkout_test.rb"];
/// As docs/recording.md has it.
const UNDER_VARIABLES: &str = r#"mkdir -p "$shards"
    IMPACT_EXTENSION=$(ls "$(dirname "$(impact doctor --print binary)")"/libimpact_recorder.so || true) \
    RUBYOPT="-r$(impact doctor --print recorder) --disable=yjit" IMPACT_SHARDS="$shards" IMPACT_ROOT="$PWD" \
    ruby -Ilib -Itest -e 'Dir["test/**/*_test.rb"].each { |file| require "./#{file}" }'"#;

/// The halves are `../1.bin` and `../2.bin`, recorded in two checkouts. The current folder is the second.
fn record_in_halves(project: &mut Project, second: &[&str]) {
    project.record_part("../1.bin", &FIRST);
    project.shell("git clone -q . ../other").success();
    project.cd("../other");
    project.record_part("../2.bin", second);
}

fn shop_in_halves() -> Project {
    let mut project = Project::shop();
    record_in_halves(&mut project, &SECOND);
    project
}

#[test]
fn halves_from_two_folders_join_alike_in_any_order() {
    let project = shop_in_halves();
    project.map(&["merge", "../1.bin", "../2.bin", "--expect", "2"]).success().says("7 tests in 4 files");
    project.map(&["merge", "../2.bin", "../1.bin", "-o", "../reversed.bin"]).success();
    assert!(project.bytes(MAP) == project.bytes("../reversed.bin"));
    project.edit_total();
    assert_eq!(project.selected(&[]), TOTAL_CASES);
    assert_eq!(project.select(&[])["confidence"], "high");
}

#[test]
fn folders_of_artifacts_are_searched_and_need_no_project() {
    let mut project = shop_in_halves();
    project.cd("..");
    project.shell("mkdir -p all/node-{1,2}/tmp empty; mv 1.bin all/node-1/map.bin; mv 2.bin all/node-2/tmp").success();
    project.map(&["merge", "all", "--expect", "2", "-o", "map.bin"]).success().says("7 tests");
    project.map(&["merge", "all", "empty", "-o", "map.bin"]).refuses(3, "empty holds no shards and no maps");
}

#[test]
fn a_missing_doubled_or_damaged_node_fails_and_writes_nothing() {
    let project = shop_in_halves();
    project.shell("cp ../1.bin ../copy.bin; head -c 500 ../2.bin >../cut.bin").success();
    project.map(&["merge", "../1.bin", "../2.bin", "--expect", "3"]).refuses(3, "expected 3 recordings, but found 2");
    project.map(&["merge", "../1.bin", "../copy.bin", "--expect", "2"]).refuses(3, "counts once");
    project.map(&["merge", "../1.bin", "../3.bin"]).refuses(3, "there is no map at ../3.bin");
    project.map(&["merge", "../1.bin", "../cut.bin"]).refuses(3, "../cut.bin: it is damaged");
    assert!(!project.path(MAP).exists());
    project.map(&["merge", "../1.bin"]).success().says("no recording ran 2 test files");
}

#[test]
fn different_source_trees_are_refused_but_litter_is_not() {
    let project = shop_in_halves();
    let merge_with = |map: &str| {
        project.record_part(map, &SECOND);
        project.map(&["merge", "../1.bin", map])
    };
    project.write("report.xml", "<testsuite/>");
    merge_with("../littered.bin").success();
    project.edit("lib/cart.rb", "\"cart\"", "\"basket\"");
    merge_with("../edited.bin").refuses(3, "uncommitted changes").says("they differ in lib/cart.rb");
    project.commit("Rename the cart");
    merge_with("../later.bin").refuses(3, "different source trees").says(&project.head()[..12]);
}

#[test]
fn a_file_that_one_node_loaded_and_found_no_test_in_is_not_missing() {
    let mut project = Project::shop();
    project.write("test/empty_test.rb", "class EmptyTest < Minitest::Test\nend\n");
    project.commit("Add an empty test");
    record_in_halves(&mut project, &[SECOND[0], SECOND[1], "test/empty_test.rb"]);
    project.map(&["merge", "../1.bin", "../2.bin"]).success();
    assert_eq!(project.map_info()["unrecorded_test_files"], 0);
}

#[test]
fn shards_recorded_through_variables_merge_in_another_checkout() {
    let mut project = Project::shop();
    project.shell(&format!("shards=$PWD/../shards; {UNDER_VARIABLES}")).success();
    project.shell("git clone -q . ../host").success();
    project.cd("../host");
    project.map(&["merge", "../shards", "--expect", "2"]).refuses(3, "expected 2 recordings, but found 1");
    project.map(&["merge", "../shards", "--expect", "1"]).success().says("7 tests in 4 files");
    assert!(project.selected(&["--since-map"]).is_empty());
    project.edit_total();
    assert_eq!(project.selected(&[]), TOTAL_CASES);
}

#[test]
fn shards_join_with_maps_and_count_once_beside_their_own() {
    let project = Project::shop();
    project.record_part("../part.bin", &SECOND);
    project.shell(&format!("shards=$PWD/../shards; {UNDER_VARIABLES}")).success();
    project.map(&["merge", "../shards", "-o", "../whole.bin"]).success();
    project.map(&["merge", "../shards", "../whole.bin", "--expect", "2"]).refuses(3, "counts once");
    project.map(&["merge", "../shards", "../part.bin", "--expect", "2"]).success().says("7 tests in 4 files");
    project.edit_total();
    assert_eq!(project.selected(&[]), TOTAL_CASES);
}

#[test]
fn a_file_saved_after_its_shards_counts_as_changed_even_once_committed() {
    let project = Project::shop();
    project.shell(&format!("shards=$PWD/../shards; {UNDER_VARIABLES}")).success();
    project.edit_total();
    project.map(&["merge", "../shards"]).success().says("lib/cart.rb was saved after");
    project.commit_next_day();
    project.map(&["merge", "../shards"]).success().says("lib/cart.rb was saved after");
    assert!(project.export().file("lib/cart.rb")["blob"].is_null());
}
