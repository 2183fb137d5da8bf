//! `--split`.

use serde_json::Value;

use crate::support::Project;
use crate::support::answers::{cases, column};
use crate::support::samples::{TOTAL_CASES, test_file};

/// The parts, which have to agree on their plan.
fn parts(project: &Project, count: usize) -> Vec<Value> {
    let parts: Vec<Value> = (1..=count).map(|part| project.select(&["--split", &format!("{part}/{count}")])).collect();
    assert!(parts.iter().all(|part| part["split"]["digest"] == parts[0]["split"]["digest"]), "{parts:#?}");
    parts
}

fn digest(project: &Project) -> String {
    project.select(&["--split", "1/2"])["split"]["digest"].as_str().expect("a split has a digest").to_owned()
}

#[test]
fn the_parts_are_disjoint_and_together_the_selection() {
    let project = Project::recorded_shop();
    project.edit_total();
    for count in [1, 2, 5] {
        let mut all: Vec<String> = parts(&project, count).iter().flat_map(cases).collect();
        all.sort();
        assert_eq!(all, TOTAL_CASES);
    }
}

#[test]
fn the_parts_go_by_recorded_time() {
    let project = Project::shop();
    project.edit("test/integration/checkout_test.rb", "sleep 0.15", "sleep 1.5");
    project.commit_and_record();
    project.edit_total();
    assert_eq!(parts(&project, 2).iter().map(|part| cases(part).len()).collect::<Vec<_>>(), [1, 3]);
}

#[test]
fn the_whole_suite_is_divided_with_its_new_files_and_without_its_deleted_ones() {
    let project = Project::recorded_shop();
    project.write("test/later_test.rb", test_file("LaterTest", &[("later", "pass")]));
    project.shell("rm test/tax_test.rb").success();
    project.commit("Change the tests");
    project.write(".ruby-version", "3.1\n");
    project.impact(&["select", "--format", "paths"]).exits(10);

    let parts = parts(&project, 3);
    let mut all: Vec<&str> = parts.iter().flat_map(|part| column(&part["tests"], "test")).collect();
    all.sort_unstable();
    assert_eq!(all, project.shell("git ls-files '*_test.rb'").success().stdout.lines().collect::<Vec<_>>());
    assert!(parts.iter().all(|part| part["split"]["whole_suite"] == true && part["tests"][0]["whole_file"] == true));
    let paths = project.impact(&["select", "--format", "paths", "--split", "2/3"]);
    assert_eq!(paths.success().stdout.lines().collect::<Vec<_>>(), column(&parts[1]["tests"], "test"));
}

#[test]
fn the_digest_is_printed_and_tells_plans_apart() {
    let mut project = Project::recorded_shop();
    project.edit_total();
    let planned = digest(&project);
    project.impact(&["select", "--split", "2/2"]).success().says(&format!("plan digest {planned}"));
    project.shell("cp -a . ../elsewhere").success();
    project.cd("../elsewhere");
    assert_eq!(digest(&project), planned);
    project.edit("lib/tax.rb", "/ 10", "/ 5");
    assert_ne!(digest(&project), planned);
}

#[test]
fn what_this_machine_has_learnt_does_not_change_the_plan() {
    let project = Project::recorded_shop();
    project.edit(
        "lib/tax.rb",
        "amount / 10",
        "Object.const_get('traC'.reverse).new.send('lebal'.reverse)\n    amount / 10",
    );
    project.commit("Call the label, out of a parser's sight");
    let with_label_edited = || {
        project.edit("lib/cart.rb", "\"cart\"", "\"basket\"");
        let found = (project.selected(&[]), digest(&project));
        project.shell("git checkout -q .").success();
        found
    };
    let before = with_label_edited();
    project.impact(&["run", "--since-map"]).success();
    let after = with_label_edited();
    assert_ne!(before.0, after.0);
    assert_eq!(before.1, after.1);
}

#[test]
fn a_part_that_cannot_be_is_refused() {
    let project = Project::without_git();
    for part in ["0/2", "3/2", "1/0", "2", "a/b", "1/99999999999999999999", "1/10001"] {
        project.impact(&["select", "--split", part]).exits(2).says("expected I/N");
    }
}
