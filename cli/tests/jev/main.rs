//! Jev through the CLI, against a stand-in on loopback. Nothing here reaches the real service.

mod stand_in;
#[path = "../support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use stand_in::{KEY, Reply, StandIn, answers};
use support::Project;

const PRICE: &str = "class Price\n  def total\n    1 + 1\n  end\n\n  def label\n    'price'\n  end\nend\n";

/// A test file for each name, which makes its call on a `Price`.
fn recorded(tests: impl IntoIterator<Item = (String, &'static str)>) -> Project {
    let project = Project::new();
    project.write("lib/price.rb", PRICE);
    for (name, call) in tests {
        let head = "require 'minitest/autorun'\nrequire 'price'\n";
        let class = format!("class T{name} < Minitest::Test\n  def test_{name}\n    assert {call}\n  end\nend\n");
        project.write(&format!("test/{name}_test.rb"), format!("{head}{class}"));
    }
    project.commit("start");
    project.impact(&["record"]).success();
    project
}

/// Two tests run a changed method, and a new data file cannot be traced.
fn small() -> Project {
    let tests = [("cart", "Price.new.total"), ("order", "Price.new.total"), ("shipping", "true"), ("zebra", "true")];
    let project = recorded(tests.map(|(name, call)| (name.to_owned(), call)));
    project.edit("lib/price.rb", "1 + 1", "1 + 2");
    project.write("data/shipping_zones.csv", "north,5\n");
    project
}

fn serve(project: &mut Project, reply: impl Fn(usize, &Value) -> Reply + Send + 'static) -> StandIn {
    let stand_in = StandIn::start(reply);
    project.set_env("TYPESAFE_BASE_URL", &stand_in.url);
    project.set_env("TYPESAFE_API_KEY", KEY);
    stand_in
}

fn all_no(_: usize, request: &Value) -> Reply {
    Reply::ok(answers(request, |_| 0.0, "none"))
}

fn yes_to(word: &'static str) -> impl Fn(usize, &Value) -> Reply {
    move |_, request| Reply::ok(answers(request, |text| if text.contains(word) { 0.9 } else { 0.1 }, "none"))
}

fn select(project: &Project, options: &[&str]) -> Value {
    let finished = project.impact(&[&["select", "--format", "json"], options].concat());
    assert!(!finished.stdout.contains(KEY) && !finished.stderr.contains(KEY), "{finished}");
    finished.success().json()
}

fn files(selection: &Value) -> Vec<&str> {
    selection["tests"].as_array().unwrap().iter().map(|file| file["test"].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_falls_back(project: &Project, cause: &str) {
    let selection = select(project, &[]);
    assert_eq!(selection["tests"], select(project, &["--no-jev"])["tests"]);
    assert!(selection["jev"]["error"].as_str().is_some_and(|error| error.contains(cause)), "{}", selection["jev"]);
    assert!(selection["warnings"].to_string().contains("offline selection"));
}

#[test]
fn it_reorders_adds_and_widens_but_keeps_a_small_selection_whole() {
    let mut project = small();
    for (word, first) in [("cart", "test/cart_test.rb"), ("order", "test/order_test.rb")] {
        serve(&mut project, yes_to(word));
        let selection = select(&project, &[]);
        assert_eq!((files(&selection)[0], files(&selection).len()), (first, 2));
    }

    let stand_in = serve(&mut project, yes_to("shipping"));
    let selection = select(&project, &["--intent", "charge by zone"]);
    assert_eq!(files(&selection)[2], "test/shipping_test.rb");
    assert_eq!(selection["tests"][2]["cases"][0]["name"], "Tshipping#test_shipping");
    let report = ["model", "candidates", "tokens", "added"].map(|name| selection["jev"][name].clone());
    assert_eq!(report, [json!("jev-1.13.0"), json!(3), json!(460), json!(1)]);
    let intent = ["--intent", "charge by zone"];
    let summary = "Jev (jev-1.13.0): 3 candidates, 460 tokens, from the cache; added 1 test file, dropped 0";
    project.impact(&[&["select"][..], &intent].concat()).success().prints(summary);
    project.impact(&["why", "test_shipping"]).success().prints("Jev: exercises the change (0.90)");
    let body = &stand_in.requests()[0].body;
    assert_eq!(body["questions"].as_object().unwrap().len(), 3 + 2);
    for expected in ["charge by zone", "+north,5", "-    1 + 1", "Tcart#test_cart"] {
        assert!(body["state"].to_string().contains(expected), "{expected}");
    }

    serve(&mut project, |_, request| Reply::ok(answers(request, |_| 0.0, "test/shipping_test.rb")));
    assert_eq!(files(&select(&project, &[]))[0], "test/shipping_test.rb");

    serve(&mut project, yes_to("every test"));
    project.impact(&["select", "--format", "paths"]).exits(10);
    project.write("impact.toml", "[jev]\nwhole_suite = 0.95\n");
    project.impact(&["select", "--format", "paths"]).success();
    project.write("impact.toml", "[jev]\nkeep = 2\n");
    project.impact(&["select"]).exits(2);
}

#[test]
fn it_drops_only_weak_picks_from_a_large_selection() {
    let exact = (0..5).map(|number| (format!("exact{number}"), "Price.new.total"));
    let mut project = recorded(exact.chain((0..50).map(|number| (format!("weak{number}"), "Price.new.label"))));
    project.edit("lib/price.rb", "1 + 1", "1 + 2");
    let stand_in = serve(&mut project, all_no);
    let selection = select(&project, &["--granularity", "file"]);
    let dropped = selection["jev"]["dropped"].as_u64().unwrap() as usize;
    assert_eq!(files(&selection).iter().filter(|path| path.contains("exact")).count(), 5);
    assert!(dropped >= 43 && files(&selection).len() == 55 - dropped, "{selection}");
    assert_eq!(stand_in.requests()[0].body["state"]["candidates"].as_array().unwrap().len(), 48);
    let first_dropped = selection["jev"]["dropped_tests"][0].as_str().unwrap();
    project.impact(&["why", first_dropped, "--granularity", "file"]).success().prints("Jev dropped it");

    for settings in ["[jev]\nmay_drop = false\n", "always_run = ['test/weak*']\n"] {
        project.write("impact.toml", settings);
        assert_eq!(files(&select(&project, &["--granularity", "file"])).len(), 55);
    }
    project.write("impact.toml", "");
    project.edit("lib/price.rb", "'price'", "'cost'");
    let selection = select(&project, &[]);
    assert_eq!((files(&selection).len(), &selection["jev"]["candidates"]), (55, &json!(48)));

    // With a syntax error the rules know only who ran the file. The map still saw them run what changed.
    project.edit("lib/price.rb", "'cost'", "'cost");
    let selection = select(&project, &[]);
    assert_eq!((files(&selection).len(), &selection["jev"]["dropped"]), (55, &json!(0)), "{selection}");
}

#[test]
fn it_asks_once_and_only_when_it_may_and_must() {
    let mut project = small();
    let stand_in = serve(&mut project, yes_to("shipping"));
    assert!(select(&project, &["--no-jev"])["jev"].is_null());
    assert!(select(&project, &["--files", "lib/price.rb"])["jev"].is_null());
    project.set_env("TYPESAFE_API_KEY", " ");
    assert!(select(&project, &[])["jev"].is_null());
    assert_eq!(stand_in.requests().len(), 0);

    project.set_env("TYPESAFE_API_KEY", KEY);
    let (first, second) = (select(&project, &[]), select(&project, &[]));
    assert_eq!((&first["tests"], &second["jev"]["cached"]), (&second["tests"], &json!(true)));
    assert_eq!(stand_in.requests().len(), 1);
    project.shell("for f in tmp/impact/jev/*; do echo damaged >$f; done").success();
    assert_eq!(select(&project, &[])["tests"], first["tests"]);

    project.set_env("MINITEST_IMPACT_JEV_MODEL", "jev-1.14.0");
    select(&project, &[]);
    project.set_env("IMPACT_JEV_MODEL", "jev-latest");
    select(&project, &[]);
    let models: Vec<_> = stand_in.requests().iter().map(|request| request.body["model"].clone()).collect();
    assert_eq!(models, ["jev-1.13.0", "jev-1.13.0", "jev-1.14.0", "jev-latest"]);
}

#[test]
fn secrets_stay_here_and_the_diff_is_shared() {
    let mut project = small();
    project.write("impact.toml", "[jev]\nwithhold = ['private']\n");
    for path in [".env", "config/master.key", "config/credentials.yml", "private/a.txt"] {
        project.write(path, format!("token: hush {path}\n"));
    }
    project.write("copied.txt", project.read(".env"));
    project.write("odd.txt", "-----BEGIN PRIVATE KEY-----\nhush\n");
    project.write("a_large.txt", format!("{KEY}\n{}", "é filler\n".repeat(9000)));
    let stand_in = serve(&mut project, all_no);
    select(&project, &[]);
    let body = &stand_in.requests()[0].body;
    let text = body.to_string();
    assert!(!text.contains("hush") && !text.contains(KEY) && text.contains("+north,5") && text.contains(".env"));
    let diffs = body["state"]["change"]["files"].as_array().unwrap().iter().map(|file| file["diff"].as_str().unwrap());
    assert_eq!(diffs.map(|diff| diff.chars().count()).sum::<usize>(), 12_000);
}

#[test]
fn a_refusal_is_reported_and_not_retried() {
    let mut project = small();
    for (status, detail, cause) in [
        (400, json!({"error_type": "api_usage_error", "message": "unknown model"}), "HTTP 400: unknown model"),
        (401, json!(format!("{KEY} is wrong")), "HTTP 401: [key] is wrong"),
        (422, json!([{"loc": ["body"], "msg": "field required", "type": "missing"}]), "HTTP 422: field required"),
    ] {
        let stand_in = serve(&mut project, move |_, _| Reply::error(status, detail.clone()));
        assert_falls_back(&project, cause);
        assert_eq!(stand_in.requests().len(), 1);
    }
    let stand_in = serve(&mut project, |_, _| Reply::Status(307, "Location: /elsewhere\r\n", String::new()));
    assert_falls_back(&project, "HTTP 307");
    assert_eq!(stand_in.requests().len(), 1);
    project.impact(&["select"]).success().prints("this is the offline selection").says("HTTP 307");
}

#[test]
fn a_request_over_the_token_limit_is_trimmed_once() {
    let mut project = small();
    let too_large = || Reply::error(400, json!({"error_type": "max_tokens_exceeded"}));
    let stand_in = serve(&mut project, move |count, body| if count == 0 { too_large() } else { all_no(count, body) });
    assert!(select(&project, &[])["jev"]["error"].is_null());
    assert_eq!(select(&project, &[])["jev"]["cached"], true);
    let sizes: Vec<_> = stand_in.requests().iter().map(|request| request.body.to_string().len()).collect();
    assert!(sizes.len() == 2 && sizes[1] < sizes[0]);

    let stand_in = serve(&mut project, move |_, _| too_large());
    assert_falls_back(&project, "token limit");
    assert_eq!(stand_in.requests().len(), 2);
}

#[test]
fn retries_follow_the_vendors_rules_within_the_deadline() {
    let mut project = small();
    project.write("impact.toml", "[jev]\ndeadline = 40\n");
    let limited = |header| Reply::Status(429, header, String::new());
    let stand_in = serve(
        &mut project,
        move |count, body| if count == 0 { limited("Retry-After: 1\r\n") } else { all_no(0, body) },
    );
    assert!(select(&project, &[])["jev"]["error"].is_null());
    let requests = stand_in.requests();
    assert!(requests[1].at - requests[0].at >= Duration::from_secs(1));
    assert_eq!(requests[1].headers["x-typesafe-retry-count"], "1");

    let stand_in = serve(&mut project, move |_, _| limited("Retry-After: 50\r\n"));
    assert_falls_back(&project, "HTTP 429, and a retry would miss the deadline");
    assert_eq!(stand_in.requests().len(), 1);

    let stand_in = serve(&mut project, |_, _| Reply::error(529, json!("overloaded")));
    assert_falls_back(&project, "HTTP 529");
    assert_eq!(stand_in.requests().len(), 3);

    let stand_in = serve(&mut project, |count, body| if count == 0 { Reply::HangUp } else { all_no(count, body) });
    assert!(select(&project, &[])["jev"]["error"].is_null());
    assert_eq!(stand_in.requests().len(), 2);
}

#[test]
fn a_hang_ends_at_the_deadline() {
    let mut project = small();
    serve(&mut project, |_, _| Reply::Hang);
    let start = Instant::now();
    assert_falls_back(&project, "timed out");
    assert!((9.9..60.0).contains(&start.elapsed().as_secs_f64()));

    project.write("impact.toml", "[jev]\ndeadline = 1\n");
    serve(&mut project, |_, _| Reply::Stall);
    assert_falls_back(&project, "timed out");
}

#[test]
fn a_reply_that_is_wrong_anywhere_is_neither_used_nor_cached() {
    let mut project = small();
    serve(&mut project, |_, _| Reply::ok("<html>"));
    assert_falls_back(&project, "malformed");
    serve(&mut project, |_, _| Reply::ok("[".repeat(100_000)));
    assert_falls_back(&project, "malformed");
    serve(&mut project, |_, _| Reply::ok(" ".repeat(2 << 20)));
    assert_falls_back(&project, "over 1 MB");
    for (pointer, value, cause) in [
        ("/answers", json!([]), "no answer"),
        ("/answers/test_1", Value::Null, "no answer to `test_1`"),
        ("/answers/test_0/noul", json!(1.5), "not a probability"),
        ("/answers/whole_suite/noul", json!("yes"), "not a probability"),
        ("/answers/most_direct/confidence", json!(-1), "not a probability"),
        ("/answers/most_direct/choice", json!("test/other_test.rb"), "not one of the options"),
    ] {
        serve(&mut project, move |_, request| {
            let mut reply = answers(request, |_| 0.7, "none");
            *reply.pointer_mut(pointer).unwrap() = value.clone();
            Reply::ok(reply)
        });
        assert_falls_back(&project, cause);
    }
    assert!(!project.path("tmp/impact/jev").exists());
}
