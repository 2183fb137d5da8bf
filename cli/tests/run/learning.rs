//! What a run adds to the local layer, and what that saves or catches later.

use crate::support::Project;
use crate::support::answers::{NONE, case};
use crate::support::samples::{TOTAL_CASES, test_file};
use crate::{result, reword_total, with};

const TWO_METHODS: &str = "def a\n  1\nend\n\ndef b\n  1\nend\n";

#[test]
fn a_further_edit_costs_only_its_own_tests() {
    let project = Project::recorded_shop();
    project.shell("git checkout -q -b work").success();
    reword_total(&project);
    assert_eq!(with(&project.tested(0, &[]), "passed"), TOTAL_CASES);
    project.impact(&["run", "--junit", "report.xml"]).success().prints("OK: 4 already verified");

    project.commit("Reword the total");
    project.edit("lib/cart.rb", "LIMIT = 3", "LIMIT = 1 + 2");
    let report = project.tested(0, &["--since", "main"]);
    assert_eq!(with(&report, "already_verified"), TOTAL_CASES);
    assert_eq!(with(&report, "passed"), ["CartTest#test_full", "CheckoutTest#test_has_room"]);
    assert_eq!(with(&project.tested(0, &["--since", "main", "--rerun"]), "passed").len(), 6);

    project.write(".ruby-version", "3\n");
    assert_eq!(with(&project.tested(0, &[]), "passed").len(), 7);
    let again = project.impact(&["run"]);
    assert!(!again.success().prints("7 already verified").stderr.contains("running"), "{again}");
}

#[test]
fn reverting_half_of_an_edit_runs_the_test_that_needs_it() {
    let project = Project::app(TWO_METHODS, &[("a", "assert_equal 1, a"), ("b", "assert b")]);
    project.commit_and_record();
    project.write("lib/app.rb", "def a\n  b - 1\nend\n\ndef b\n  2\nend\n");
    assert_eq!(with(&project.tested(0, &[]), "passed").len(), 2);
    project.edit("lib/app.rb", "  2\n", "  1\n");
    assert_eq!(with(&project.tested(1, &[]), "newly_failing"), ["AppTest#test_a"]);
}

#[test]
fn a_pass_is_void_once_anything_that_it_used_differs() {
    let ways = [
        ("send(%w[b].first)", "lib/app.rb", "def b\n  1", "def b\n  2"),
        ("Late::ONE", "lib/late.rb", "BASE = 1", "BASE = 2"),
        ("Late.one", "lib/late.rb", "@one ||= 1", "@one ||= 2"),
        ("File.read('da' + 'ta/one').to_i", "data/one", "1", "2"),
        ("File.read('ignored/one').to_i", "ignored/one", "1", "2"),
    ];
    let project = Project::app(&format!("require 'late'\n{TWO_METHODS}"), &[("a", "assert_equal 1, a")]);
    project.write(
        "lib/late.rb",
        "module Late\n  BASE = 1\n  ONE = BASE * 1\n  def self.one\n    @one ||= 1\n  end\nend\n",
    );
    project.write(".gitignore", "tmp/\nignored/\n");
    project.write("data/one", "1");
    project.write("ignored/one", "1");
    project.commit_and_record();
    for (call, path, old, new) in ways {
        project.edit("lib/app.rb", "def a\n  1", &format!("def a\n  {call}"));
        assert_eq!(with(&project.tested(0, &[]), "passed"), ["AppTest#test_a"], "{call}");
        assert_eq!(with(&project.tested(0, &[]), "already_verified"), ["AppTest#test_a"], "{call}");
        project.edit(path, old, new);
        // Even if the selection is told of the first edit alone.
        let report = project.tested(1, &["--retries", "0", "--files", "lib/app.rb"]);
        assert_eq!(with(&report, "newly_failing"), ["AppTest#test_a"], "{call}");
        project.shell("git checkout -q .; rm tmp/impact/local.bin").success();
    }
}

#[test]
fn new_tests_and_edges_are_learnt() {
    let project = Project::recorded_shop();
    project.write(
        "test/label_test.rb",
        test_file("LabelTest", &[("label", "assert_equal 'cart', Cart.new.send('lab' + 'el')")]),
    );
    assert_eq!(with(&project.tested(0, &[]), "passed"), ["LabelTest#test_label"]);
    assert_eq!(with(&project.tested(0, &[]), "already_verified"), ["LabelTest#test_label"]);
    project.commit("Test the label");
    project.edit("lib/cart.rb", "\"cart\"", "\"trolley\"");
    assert!(case(&project.select(&[]), "LabelTest#test_label")["seconds"].is_number());
    assert_eq!(result(&project.tested(1, &[]), "LabelTest#test_label")["earlier"], "passed");
}

#[test]
fn a_run_takes_nothing_from_the_map_and_adds_nothing_that_it_has() {
    let project = Project::recorded_shop();
    let map = std::fs::read(project.path("tmp/impact/map.bin")).unwrap();
    project.edit("lib/invoice.rb", "@cart.total + Tax.on(@cart.total)", "raise");
    project.tested(1, &["--retries", "0"]);
    project.shell("git checkout -q lib").success();
    project.edit("lib/tax.rb", "amount / 10", "amount.div(10)");
    let filtered = project.tested(1, &["--", "ruby", "-Ilib", "-Itest", "test/invoice_test.rb", "-n", "test_amount"]);
    assert_eq!(with(&filtered, "not_run"), ["CheckoutTest#test_pays", "TaxTest#test_tenth"]);
    project.tested(0, &[]);

    let selection = project.select(&[]);
    assert_eq!(project.selected(&[]), ["CheckoutTest#test_pays", "InvoiceTest#test_amount", "TaxTest#test_tenth"]);
    assert!(!selection.to_string().contains("earlier `impact run`"), "{selection:#}");
    assert_eq!(std::fs::read(project.path("tmp/impact/map.bin")).unwrap(), map);
}

#[test]
fn a_failure_stays_selected_until_it_passes() {
    let project = Project::app(TWO_METHODS, &[("a", "a; refute File.exist?('../down')"), ("b", "b")]);
    project.commit_and_record();
    project.write("../down", "");
    project.tested(1, &["--assume", "Object#a"]);
    project.record(&[]).exits(1);
    assert_eq!(project.selected(&[]), ["AppTest#test_a"]);
    project.shell("rm ../down").success();
    assert_eq!(result(&project.tested(0, &[]), "AppTest#test_a")["attempts"], 1);
    assert_eq!(project.selected(&[]), NONE);
}

#[test]
fn a_failing_test_that_is_deleted_is_forgotten() {
    let project = Project::recorded_shop();
    project.edit("test/tax_test.rb", "  def test_tenth", "  def test_doomed\n    flunk\n  end\n\n  def test_tenth");
    project.tested(1, &["--retries", "0"]);
    project.shell("git checkout -q test").success();
    assert_eq!(with(&project.tested(0, &[]), "not_run"), NONE);
    assert_eq!(project.selected(&[]), NONE);
}

#[test]
fn a_file_saved_during_a_run_is_not_verified() {
    // The second is saved and put back, so that only its time tells.
    for script in ["echo '# saved' >> lib/app.rb", "cp lib/app.rb ../old; echo >> lib/app.rb; cp ../old lib/app.rb"] {
        let project =
            Project::app(TWO_METHODS, &[("a", "a; system('sh ../save; rm ../save') if File.exist?('../save')")]);
        project.commit_and_record();
        project.edit("lib/app.rb", "def a\n  1", "def a\n  2");
        project.write("../save", script);
        project.impact(&["run"]).success().says("lib/app.rb was saved while the tests ran");
        assert_eq!(with(&project.tested(0, &[]), "passed"), ["AppTest#test_a"]);
        assert_eq!(with(&project.tested(0, &[]), "already_verified"), ["AppTest#test_a"]);
    }
}

#[test]
fn a_pass_without_the_recorder_or_by_another_command_verifies_nothing() {
    let project =
        Project::app(TWO_METHODS, &[("a", "a; File.write('../traced', defined?(ImpactRecorder::Native).inspect)")]);
    project.commit_and_record();
    project.edit("lib/app.rb", "def a\n  1", "def a\n  2");
    project.impact(&["run", "--no-record"]).success().prints("1 passed");
    assert_eq!(project.read("../traced"), "nil");
    project.impact(&["run"]).success().prints("1 passed");
    project.impact(&["run", "--", "ruby", "-w", "-Ilib", "-Itest", "test/app_test.rb"]).success().prints("1 passed");
}
