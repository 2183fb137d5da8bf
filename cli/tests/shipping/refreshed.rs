//! Refreshed maps: those of a split's nodes, and what of them travels.

use crate::MAP;
use crate::support::answers::NONE;
use crate::support::samples::TOTAL_CASES;
use crate::support::{IMPACT, Project};

impl Project {
    /// Commits an edit that reaches the tests of `Cart#total`.
    pub fn reword_total(&self) {
        self.edit("lib/cart.rb", "@prices.sum", "0 + @prices.sum");
        self.commit_next_day();
    }

    /// Runs one of two parts of a refresh, from the map here, into `../nodes`.
    fn refresh_part(&self, part: u8) {
        let map = format!("../nodes/{part}.bin");
        self.shell(&format!("mkdir -p ../nodes && rm -f {map} && ([ ! -e {MAP} ] || cp {MAP} {map})")).success();
        self.impact(&["run", "--refresh", "--split", &format!("{part}/2"), "--map", &map]).success();
    }
}

/// The size in brackets at the end of what a push or a pull says.
fn kilobytes(said: &str) -> f64 {
    let (number, unit) =
        said.trim().trim_end_matches(')').rsplit_once('(').and_then(|it| it.1.split_once(' ')).unwrap();
    number.replace(',', "").parse::<f64>().unwrap() / if unit == "KB" { 1.0 } else { 1000.0 }
}

/// For any kind of remote. It takes a recorded shop.
pub fn only_what_is_lacking_travels(project: &mut Project, remote: &str) {
    let many: String = (0..2000u64).map(|it| format!("def m{:x} = {it}\n", it * 7919 * it)).collect();
    project.write("lib/tax.rb", project.read("lib/tax.rb") + &many);
    project.advance();
    let whole = kilobytes(&project.map(&["push", remote]).success().stderr);
    project.shell(&format!("git clone -q . ../lean && cd ../lean && impact map pull {remote}")).success();
    for _ in 0..2 {
        project.reword_total();
        project.impact(&["run", "--refresh"]).success();
        assert!(kilobytes(&project.map(&["push", remote, "--keep", "1"]).success().stderr) * 5.0 < whole);
    }
    let pushed = project.bytes(MAP);
    project.cd("../lean");
    project.shell("git pull -q").success();
    assert!(kilobytes(&project.map(&["pull", remote]).success().stderr) * 3.0 < whole);
    assert!(project.bytes(MAP) == pushed, "the map changed on its way");
    project.shell(&format!("rm {MAP}")).success();
    project.map(&["pull", remote]).success();
    assert!(project.bytes(MAP) == pushed, "a parent was expired");
    project.cd("../project");
}

#[test]
fn only_what_is_lacking_travels_to_a_folder() {
    only_what_is_lacking_travels(&mut Project::recorded_shop(), "../store");
}

#[test]
fn the_nodes_of_a_split_make_one_map_also_from_none() {
    let project = Project::shop();
    for segments in [0, 2] {
        [1, 2].into_iter().for_each(|part| project.refresh_part(part));
        project.map(&["merge", "../nodes", "--expect", "2"]).success();
        let info = project.map_info();
        assert_eq!([&info["cases"], &info["due"], &info["due_files"], &info["segments"]], [7, 0, 0, segments]);
        assert_eq!(project.selected(&["--since-map"]), NONE);
        project.map(&["push", "../store"]).success();
        project.reword_total();
        assert_eq!(project.selected(&["--since-map"]), TOTAL_CASES);
    }
}

#[test]
fn a_lost_node_is_named_and_its_tests_stay_due() {
    let project = Project::recorded_shop();
    project.reword_total();
    project.refresh_part(2);
    project.map(&["merge", "../nodes", "--expect", "2"]).refuses(3, "none is of part 1/2");
    project.map(&["merge", "../nodes"]).success().says("no map is of part 1/2");
    assert_eq!(project.selected(&[]), ["CheckoutTest#test_pays"]);
}

#[test]
fn nodes_that_made_different_plans_are_refused() {
    let project = Project::recorded_shop();
    project.reword_total();
    project.refresh_part(1);
    project.record(&[]).success();
    project.refresh_part(2);
    project.map(&["merge", "../nodes"]).refuses(3, "different plans");
}

#[test]
fn two_pipelines_that_push_at_once_both_leave_a_map() {
    let project = Project::recorded_shop();
    project.map(&["push", "../store"]).success();
    let pipelines = ["../1.bin", "../2.bin"].map(|map| {
        project.reword_total();
        project.shell(&format!("cp {MAP} {map}")).success();
        project.impact(&["run", "--refresh", "--map", map]).success();
        (map, project.head())
    });
    let pushes = pipelines
        .each_ref()
        .map(|(map, _)| project.start(IMPACT, &["map", "push", "../store", "--map", map, "--keep", "2"]));
    pushes.into_iter().for_each(|push| _ = push.wait().success());
    for (map, commit) in pipelines {
        project.map(&["pull", "../store", "--commit", &commit]).success();
        assert!(project.bytes(MAP) == project.bytes(map), "another map came back for {commit}");
    }
}

#[test]
fn a_map_of_uncommitted_code_does_not_take_its_commits_place() {
    let project = Project::recorded_shop();
    project.edit("lib/tax.rb", "amount / 10", "amount.div(10)");
    project.impact(&["run", "--refresh"]).success();
    project.map(&["push", "../store"]).refuses(3, "uncommitted changes to lib/tax.rb");
    project.commit("Reword the tax");
    project.impact(&["run", "--refresh"]).success();
    project.map(&["push", "../store"]).success();
}

#[test]
fn nodes_that_share_a_file_by_case_make_a_whole_map_once_every_case_has_run() {
    let project = Project::app("", &[("a", "assert true"), ("b", "assert true"), ("c", "assert true")]);
    project.commit("Start");
    for (name, is_partial) in [("a", true), ("b", true), ("c", false)] {
        let (map, filter) = (format!("../nodes/{name}.bin"), format!("test_{name}"));
        project.record(&["--map", &map, "--", "ruby", "-Ilib", "-Itest", "test/app_test.rb", "-n", &filter]).success();
        project.map(&["merge", "../nodes"]).success();
        assert_eq!(project.map_info()["partial"], is_partial, "{name}");
    }
}

#[test]
fn a_refreshed_map_has_no_path_of_its_checkout() {
    let project = Project::app("", &[("fails", "flunk __dir__ if File.read('note') == 'b'")]);
    project.write("note", "a");
    project.commit_and_record();
    project.write("note", "b");
    project.impact(&["run", "--refresh"]).exits(1);
    let export = project.map(&["export"]);
    assert!(!export.success().prints("test_fails").stdout.contains(&*project.cwd().to_string_lossy()));
}
