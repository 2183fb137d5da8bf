//! A folder as the remote, and with it what `push` and `pull` decide whatever the remote.

use crate::support::Project;
use crate::support::samples::test_file;
use crate::{MAP, any_store};

const STORE: &str = "../ci cache";

#[test]
fn life_cycle() {
    any_store::life_cycle(&mut Project::recorded_shop(), STORE);
}

#[test]
fn pushes_at_once_all_survive() {
    any_store::pushes_at_once_all_survive(&Project::recorded_shop(), STORE);
}

#[test]
fn the_remote_is_typed_or_else_a_variable_or_else_a_setting() {
    let mut project = Project::recorded_shop();
    project.map(&["push"]).refuses(2, "`origin` is neither a git remote");
    project.map(&["push", "ftp://127.0.0.1/maps"]).refuses(2, "of no kind");
    project.write("impact.toml", "[remote]\nurl = '../set'");
    project.cd("lib");
    project.map(&["push"]).success().says("to the folder ../set");
    project.set_env("IMPACT_REMOTE", "../../variable");
    project.map(&["push"]).success();
    project.map(&["push", "../../typed"]).success();
    project.shell("cd ../.. && ls set/*.map variable/*.map typed/*.map").success();
}

#[test]
fn a_damaged_copy_replaces_nothing_and_another_push_cures_it() {
    let project = Project::recorded_shop();
    let old = project.bytes(MAP);
    project.commit_next_day();
    project.record(&["--map", "../new.bin"]).success();
    for damage in ["truncate -s -1 \"$1\"", ": >\"$1\"", "echo '<html>' >\"$1\""] {
        project.map(&["push", STORE, "--map", "../new.bin"]).success().says("pushed the map");
        project.shell(&format!("set -- '{STORE}'/*.map; [ $# = 1 ]; {damage}")).success();
        project.map(&["pull", STORE]).refuses(3, "nothing was replaced");
        assert!(project.bytes(MAP) == old);
    }
    project.map(&["push", STORE, "--map", "../new.bin"]).success();
    project.write(MAP, &old[..100]);
    project.map(&["pull", STORE]).success();
    assert!(project.bytes(MAP) == project.bytes("../new.bin"));
}

#[test]
fn a_nearer_map_here_stays_unless_it_is_only_a_part() {
    let project = Project::recorded_shop();
    let published = project.head();
    project.map(&["push", STORE]).success();
    let own = project.advance();
    project.map(&["pull", STORE]).success().says("kept the map here").prints(&own);
    project.map(&["pull", STORE, "--force"]).success().prints(&published);
    project.shell("rm -r tmp").success();
    project.record_part(MAP, &["test/tax_test.rb"]);
    project.map(&["pull", STORE]).success().prints(&published);
}

#[test]
fn one_nodes_share_is_not_pushed_but_a_map_without_system_tests_is() {
    let project = Project::shop();
    project.write("test/system/visit_test.rb", test_file("VisitTest", &[("visit", "pass")]));
    project.commit("Add a system test");
    let tests = ["test/cart_test.rb", "test/invoice_test.rb", "test/tax_test.rb", "test/integration/checkout_test.rb"];
    project.record_part(MAP, &tests[..2]);
    project.map(&["push", STORE]).refuses(3, "lacks 2 of 4 test files");
    assert!(project.published(STORE).is_empty());
    project.map(&["push", STORE, "--force"]).success();
    project.record_part(MAP, &tests);
    project.map(&["push", STORE]).success();
}

#[test]
fn the_map_of_a_run_that_died_is_never_pushed() {
    let project = Project::app("", &[("a", "pass"), ("b", "Process.kill(:KILL, Process.pid); sleep")]);
    project.commit("Add the app");
    project.record(&[]).exits(1);
    project.map(&["merge", MAP]).success().says("the map is partial");
    project.map(&["push", STORE, "--force"]).refuses(3, "the map is partial");
}

#[test]
fn a_push_expires_old_maps_as_the_settings_say() {
    let project = Project::shop();
    project.map(&["push", STORE]).refuses(3, "there is no map");
    project.map(&["expire", STORE]).refuses(2, "--keep");
    project.write("impact.toml", "[remote]\nkeep = 2");
    let publish = |()| {
        let commit = project.advance();
        project.map(&["push", STORE]).success();
        commit
    };
    let [_, second, third] = [(); 3].map(publish);
    assert_eq!(project.published(STORE), [second.clone().min(third.clone()), second.max(third.clone())]);
    project.map(&["expire", STORE, "--keep-days", "0"]).success();
    assert_eq!(project.published(STORE), [third]);
}
