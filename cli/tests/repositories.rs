//! Checkouts of every shape.

mod support;

use support::Project;
use support::answers::{NONE, cases, column};
use support::samples::{TOTAL_CASES, skip};

/// Edits, stages and commits, and asks at each step.
#[track_caller]
fn assert_follows_an_edit(project: &Project) {
    assert_eq!(column(&project.select(&[])["files"], "path"), NONE);
    project.edit_total();
    for range in [&[][..], &["--since-map"], &["--files", "lib/cart.rb"]] {
        let selection = project.select(range);
        assert_eq!(cases(&selection), TOTAL_CASES, "{range:?}");
        assert_eq!(column(&selection["files"], "path"), ["lib/cart.rb"], "{range:?}");
    }
    project.shell("git add lib/cart.rb").success();
    assert_eq!(project.selected(&[]), TOTAL_CASES);
    project.commit("Add a fee");
    assert_eq!(project.selected(&[]), NONE);
    assert_eq!(project.selected(&["--since", "HEAD~"]), TOTAL_CASES);
    assert_eq!(project.selected(&["--since", "HEAD~", "--head", "HEAD"]), TOTAL_CASES);
}

fn shop_made_with(option: &str) -> Option<Project> {
    let project = Project::without_git();
    if !project.run("git", &["init", "-q", "-b", "main", option]).status.success() {
        skip(&format!("this git has no {option}"));
        return None;
    }
    project.write_shop();
    project.commit_and_record();
    Some(project)
}

/// Moves into a clone that has the map.
fn move_to_clone(project: &mut Project, options: &str) {
    let clone = format!("git clone -q {options} \"file://$PWD\" ../clone; cp -R tmp ../clone");
    project.shell(&format!("git config uploadpack.allowFilter true; {clone}")).success();
    project.cd("../clone");
}

#[test]
fn sha_256() {
    shop_made_with("--object-format=sha256").iter().for_each(assert_follows_an_edit);
}

#[test]
fn reftable() {
    shop_made_with("--ref-format=reftable").iter().for_each(assert_follows_an_edit);
}

#[test]
fn a_git_folder_that_lies_elsewhere() {
    shop_made_with("--separate-git-dir=../store").iter().for_each(assert_follows_an_edit);
}

#[test]
fn packed_refs_a_detached_head_and_other_kinds_of_index() {
    let settings = [
        "git gc -q; git checkout -q --detach",
        "git update-index --split-index",
        "git config feature.manyFiles true; rm .git/index; git reset -q; git status",
    ];
    for setting in settings {
        let project = Project::recorded_shop();
        project.shell(setting).success();
        assert_follows_an_edit(&project);
    }
}

#[test]
fn a_shallow_clone_falls_back_to_the_map() {
    let mut project = Project::recorded_shop();
    project.shell("git checkout -q -b topic").success();
    project.edit_total();
    project.commit("Add a fee");
    project.commit("Put the merge base out of reach");
    move_to_clone(&mut project, "--depth 1 --no-single-branch");
    for revision in ["origin/main", "HEAD~"] {
        let run = project.impact(&["select", "--since", revision, "--format", "json"]);
        // The old text is not in the clone, but the map has its symbols.
        assert_eq!(cases(&run.success().says("--since-map").json()), TOTAL_CASES);
    }
}

#[test]
fn a_shallow_clone_without_the_recorded_text() {
    let mut project = Project::recorded_shop();
    project.edit_total();
    project.commit("Add a fee");
    move_to_clone(&mut project, "--depth 1");
    assert_eq!(project.selected(&["--since-map"]), TOTAL_CASES);
}

#[test]
fn a_partial_clone_fetches_what_it_lacks() {
    for filter in ["blob:none", "tree:0"] {
        let mut project = Project::recorded_shop();
        project.edit_total();
        project.commit("Add a fee");
        move_to_clone(&mut project, &format!("--filter={filter}"));
        assert_eq!(project.selected(&["--since", "HEAD~"]), TOTAL_CASES, "{filter}");
    }
}

#[test]
fn files_outside_a_sparse_checkout_are_not_deleted() {
    for options in ["--no-sparse-index", "--sparse-index"] {
        let project = Project::shop();
        project.write("site/deep/logo.svg", "<svg/>\n");
        project.commit_and_record();
        project.shell(&format!("git sparse-checkout set --cone {options} lib test tmp; test ! -e site")).success();
        assert_follows_an_edit(&project);
    }
}

#[test]
fn a_linked_worktree_reads_the_main_map_until_it_has_its_own() {
    let mut project = Project::recorded_shop();
    project.shell("git worktree add -q ../linked").success();
    project.cd("../linked");
    assert_follows_an_edit(&project);
    project.record(&["--", "ruby", "-Ilib", "-Itest", "test/tax_test.rb"]).exits(3).says("lacks 6 of the 7");
    project.record(&["--update", "--", "ruby", "-Ilib", "-Itest", "test/tax_test.rb"]).success().says("7 tests");
    project.record(&["--force", "--", "ruby", "-Ilib", "-Itest", "test/tax_test.rb"]).success();
    assert_eq!(project.map_info()["cases"], 1);
    project.cd("../project");
    assert_eq!(project.map_info()["cases"], 7);
}

fn shop_with_a_submodule() -> Project {
    let project = Project::shop();
    let library = "git init -q -b main ../rates; git mv lib/tax.rb tax.rb; mv tax.rb ../rates; git -C ../rates add .; git -C ../rates commit -qm Start";
    project.shell(&format!("{library}; git -c protocol.file.allow=always submodule -q add ../rates rates")).success();
    project.edit("test/test_helper.rb", "require 'tax'", "require './rates/tax'");
    project.commit_and_record();
    project
}

#[test]
fn an_edit_inside_a_submodule_selects_its_users() {
    let project = shop_with_a_submodule();
    assert_follows_an_edit(&project);
    project.edit("rates/tax.rb", "10", "5");
    let selects_users = |range: &[&str]| {
        let selection = project.select(range);
        assert!(
            selection["whole_suite"] == true || cases(&selection).contains(&"TaxTest#test_tenth".into()),
            "{selection:#}"
        );
    };
    selects_users(&[]);
    project.shell("git -C rates commit -qam 'Raise the tax'").success();
    selects_users(&[]);
    project.commit("Take the new rates");
    selects_users(&["--since", "HEAD~", "--head", "HEAD"]);
}

#[test]
fn a_submodule_that_moved_to_another_commit_is_a_change() {
    let project = shop_with_a_submodule();
    project.write("rates/extra.rb", "EXTRA = 1\n");
    project.shell("git -C rates add .; git -C rates commit -qm 'Add a file'").success();
    assert_eq!(column(&project.select(&[])["files"], "path"), ["rates"]);
    project.shell("git submodule -q deinit -f rates").success();
    assert_eq!(column(&project.select(&[])["files"], "path"), NONE);
}

#[test]
fn a_project_may_itself_be_a_submodule() {
    let mut project = Project::recorded_shop();
    let add = "git -c protocol.file.allow=always submodule -q add ../project shop";
    project.shell(&format!("git init -q ../outer; cd ../outer; {add}; cp -R ../project/tmp shop")).success();
    project.cd("../outer/shop");
    assert_follows_an_edit(&project);
}

#[test]
fn a_checkout_of_another_user_never_reads_as_unchanged() {
    for (option, is_read) in [("--quiet", true), ("--ref-format=reftable", false)] {
        let Some(project) = shop_made_with(option) else { continue };
        project.edit_total();
        if !project.shell("chown -R 54321 .").status.success() {
            return skip("only root can give a checkout away");
        }
        project.shell("git status").exits(128);
        if is_read {
            assert_eq!(project.selected(&[]), TOTAL_CASES);
            project.impact(&["select", "--since", "mian"]).refuses(2, "`mian`");
        } else {
            project.impact(&["select"]).refuses(3, "safe.directory");
        }
    }
}

#[test]
fn a_file_that_git_filters_is_unchanged_when_only_touched() {
    let project = Project::shop();
    project
        .shell(
            "git config filter.upper.clean 'tr a-z A-Z'; echo '*.dat filter=upper' >.gitattributes; echo abc >big.dat",
        )
        .success();
    project.commit_and_record();
    project.shell("touch big.dat lib/cart.rb").success();
    assert_eq!(column(&project.select(&[])["files"], "path"), NONE);
    project.write("big.dat", "abd\n");
    assert_eq!(column(&project.select(&[])["files"], "path"), ["big.dat"]);
}
