//! The bonuses that order test files which reach a change alike.

use crate::support::Project;
use crate::support::answers::column;
use crate::support::samples::test_file;

const CALL: [(&str, &str); 1] = [("it", "rate")];

/// `AlphaTest` is the quicker, and so comes first unless `other` earns a bonus.
fn two_tests(other: &str, cases: &[(&str, &str)]) -> Project {
    let project = Project::app("def rate\n  1\nend\n", &[("nothing", "")]);
    let slow: Vec<_> = cases.iter().map(|(name, body)| (*name, format!("sleep 0.3; {body}"))).collect();
    let slow: Vec<_> = slow.iter().map(|(name, body)| (*name, body.as_str())).collect();
    project.write("test/alpha_test.rb", test_file("AlphaTest", &CALL));
    project.write(other, test_file("OtherTest", &slow));
    project.commit("Start");
    project
}

/// The first file for a change to `rate`, with these weights at 0. Time then only breaks ties.
#[track_caller]
fn first_without(project: &Project, bonuses: &[&str]) -> String {
    project.write(
        "impact.toml",
        bonuses.iter().fold("[weights]\nquickness_bonus = 0\n".to_owned(), |all, it| all + it + "_bonus = 0\n"),
    );
    column(&project.select(&["--assume", "rate"])["tests"], "test")[0].to_owned()
}

#[test]
fn a_test_that_has_changed_with_the_file_comes_first_without_any_history_at_hand() {
    let project = two_tests("test/año other_test.rb", &CALL);
    project.shell("echo >>lib/app.rb; echo >>'test/año other_test.rb'").success();
    project.commit_and_record();
    project.record(&["--update"]).success();
    project.shell("rm -rf .git; git init -q -b main .").success();
    project.commit("Forget the past");
    project.edit("lib/app.rb", "1", "2");
    assert_eq!(first_without(&project, &[]), "test/año other_test.rb");
    assert_eq!(first_without(&project, &["co_change"]), "test/alpha_test.rb");

    project.shell("git checkout -q lib; echo GEM >Gemfile.lock; echo '# A note' >>lib/app.rb").success();
    let selection = project.select(&[]);
    assert_eq!(selection["whole_suite"], true);
    assert_eq!(selection["tests"][0]["reasons"][0], "has often changed with lib/app.rb");
}

#[test]
fn a_test_whose_name_shares_a_word_with_the_file_comes_first() {
    let project = two_tests("test/apps_listing_test.rb", &CALL);
    project.commit_and_record();
    assert_eq!(first_without(&project, &[]), "test/apps_listing_test.rb");
    assert_eq!(first_without(&project, &["nearness"]), "test/alpha_test.rb");
}

#[test]
fn a_test_whose_path_has_a_word_of_the_changed_method_comes_first() {
    let project = two_tests("test/rates_test.rb", &CALL);
    project.commit_and_record();
    assert_eq!(first_without(&project, &[]), "test/rates_test.rb");
    assert_eq!(first_without(&project, &["topic"]), "test/alpha_test.rb");
}

#[test]
fn a_case_that_is_named_after_the_changed_method_comes_first() {
    let project = two_tests("test/other_test.rb", &[("the_rate", "rate")]);
    project.commit_and_record();
    assert_eq!(first_without(&project, &[]), "test/other_test.rb");
    assert_eq!(first_without(&project, &["title"]), "test/alpha_test.rb");
}

#[test]
fn a_file_with_more_of_the_cases_that_reach_the_change_comes_first() {
    let project = two_tests("test/other_test.rb", &[("one", "rate"), ("two", "rate")]);
    project.commit_and_record();
    assert_eq!(first_without(&project, &["breadth"]), "test/other_test.rb");
    assert_eq!(first_without(&project, &["specific"]), "test/other_test.rb");
    assert_eq!(first_without(&project, &["breadth", "specific"]), "test/alpha_test.rb");
}

#[test]
fn a_case_that_failed_in_the_recording_comes_first() {
    let project = two_tests("test/other_test.rb", &[("it", "assert_equal 2, rate")]);
    project.record(&[]).exits(1);
    assert_eq!(first_without(&project, &[]), "test/other_test.rb");
    assert_eq!(first_without(&project, &["failure"]), "test/alpha_test.rb");
}

#[test]
fn a_quick_file_comes_before_one_that_is_only_a_little_likelier() {
    let project = two_tests("test/other_test.rb", &[("it", "sleep 0.5; assert_equal 2, rate")]);
    project.record(&[]).exits(1);
    assert_eq!(column(&project.select(&["--assume", "rate"])["tests"], "test")[0], "test/alpha_test.rb");
    assert_eq!(first_without(&project, &[]), "test/other_test.rb");
}
