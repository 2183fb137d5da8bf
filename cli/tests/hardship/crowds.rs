//! Eight commands at once in one checkout.

use crate::support::samples::test_file;
use crate::support::{IMPACT, Project};
use crate::{assert_map_is_whole, publish_another_map, shop};

fn all_succeed(project: &Project, commands: &[Vec<&str>]) {
    let running: Vec<_> = commands.iter().map(|arguments| project.start(IMPACT, arguments)).collect();
    running.into_iter().for_each(|command| _ = command.wait().success());
    assert_eq!(project.shell("ls ../scratch").success().stdout, "");
}

#[test]
fn different_commands_do_not_disturb_each_other() {
    let project = shop();
    publish_another_map(&project);
    let commands = [
        "record",
        "record --update",
        "run --rerun --assume Tax",
        "run --rerun --assume Cart",
        "select --assume Cart",
        "map pull --force ../store",
        "map push ../store",
        "prune report --no-confirm",
    ];
    all_succeed(&project, &commands.map(|command| command.split(' ').collect()));
    assert_map_is_whole(&project);
}

#[test]
fn updates_of_one_map_all_count() {
    let project = shop();
    let paths: Vec<String> = (0..8).map(|number| format!("test/new{number}_test.rb")).collect();
    for (number, path) in paths.iter().enumerate() {
        project.write(path, test_file(&format!("New{number}Test"), &[("it", "assert_equal 1, Tax.on(10)")]));
    }
    project.commit("Add tests");
    let update = |path| vec!["record", "--update", "--", "ruby", "-Ilib", "-Itest", path];
    all_succeed(&project, &paths.iter().map(|path| update(path.as_str())).collect::<Vec<_>>());
    assert_eq!(project.export().cases().len(), 7 + 8);
}
