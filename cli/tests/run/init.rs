//! `impact init`.

use crate::support::Project;

#[test]
fn it_only_looks_unless_asked_to_write() {
    let project = Project::shop();
    project.shell("git branch -m master; git checkout -q -b work").success();
    let output = project.impact(&["init"]);
    output
        .success()
        .prints("a Ruby project with Minitest")
        .prints("`impact run --since master`")
        .prints("impact record");
    assert_eq!(project.shell("git status --porcelain --ignored").stdout, "");
    crate::verdicts::rails().impact(&["init"]).success().prints("a Rails app with Minitest").prints("bin/rails test");
}

#[test]
fn a_second_time_changes_nothing() {
    let project = Project::shop();
    project.write("CLAUDE.md", "\u{feff}# Notas del año\r\nBe brief.");
    project.impact(&["init", "--config", "--agents"]).success().prints("CLAUDE.md now has");
    let notes = project.read("CLAUDE.md");
    assert!(notes.starts_with("\u{feff}# Notas del año\r\nBe brief.\r\n\r\n") && notes.contains("--since main"));
    assert!(!notes.replace("\r\n", "").contains('\n'));
    project.commit("Set impact up");
    project.impact(&["init", "--config", "--agents"]).success().prints("already has");
    assert_eq!(project.shell("git status --porcelain").stdout, "");
}

#[test]
fn every_commented_setting_is_valid() {
    let project = Project::shop();
    project.impact(&["init", "--config"]).success();
    let is_setting = |line: &&str| line.contains(" = ") || line.contains("[[") || *line == "[run]";
    let text = project.read("impact.toml");
    let settings: Vec<&str> = text.lines().filter(is_setting).map(|line| line.trim_start_matches("# ")).collect();
    project.write("impact.toml", settings.join("\n"));
    project.record(&[]).success().says("7 tests");
}

#[test]
fn the_remotes_default_branch_wins() {
    let mut project = Project::shop();
    project.shell("git checkout -q -b stable; git clone -q . ../clone; git -C ../clone branch main").success();
    project.cd("../clone");
    project.impact(&["init", "--agents", "NOTES.md"]).success();
    assert!(project.read("NOTES.md").contains("--since stable"));
}
