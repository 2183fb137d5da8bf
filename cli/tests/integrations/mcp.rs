//! `impact mcp`, with the official Rust SDK as its client.

use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rmcp::model::{CallToolRequestParams, CallToolResult, ClientRequest, ProgressNotificationParam, Request};
use rmcp::service::{NotificationContext, PeerRequestOptions, RequestHandle, RunningService};
use rmcp::{ClientHandler, RoleClient, ServiceExt};
use serde_json::{Value, json};
use tokio::process::{Child, Command};

use crate::support::answers::{column, row};
use crate::support::{IMPACT, Project};

const UNTOUCHED: &str = "when it was recorded, it ran, read and named nothing that the change reaches";

#[derive(Clone, Default)]
struct Listener(Arc<Mutex<Vec<ProgressNotificationParam>>>);

impl ClientHandler for Listener {
    async fn on_progress(&self, report: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        self.0.lock().unwrap().push(report);
    }
}

struct Agent {
    server: Child,
    client: RunningService<RoleClient, Listener>,
}

fn parameters(tool: &'static str, arguments: Value) -> CallToolRequestParams {
    CallToolRequestParams::new(tool).with_arguments(arguments.as_object().unwrap().clone())
}

impl Agent {
    async fn connect(project: &Project, options: &[&str]) -> Self {
        let variables = project.run("env", &["-0"]).stdout;
        let mut server = Command::new(IMPACT);
        server.arg("mcp").args(options).current_dir(project.cwd()).kill_on_drop(true);
        server.env_clear().envs(variables.split('\0').filter_map(|pair| pair.split_once('=')));
        let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let pipes = (server.stdout.take().unwrap(), server.stdin.take().unwrap());
        Self { server, client: Listener::default().serve(pipes).await.unwrap() }
    }

    async fn call(&self, tool: &'static str, arguments: Value) -> CallToolResult {
        self.client.call_tool(parameters(tool, arguments)).await.unwrap()
    }

    async fn ask(&self, tool: &'static str, arguments: Value) -> Value {
        let result = self.call(tool, arguments).await;
        assert_ne!(result.is_error, Some(true), "{result:?}");
        result.structured_content.unwrap()
    }

    async fn refusal(&self, tool: &'static str, arguments: Value) -> String {
        let result = self.call(tool, arguments).await;
        assert_eq!(result.is_error, Some(true), "{result:?}");
        result.content[0].as_text().unwrap().text.clone()
    }

    async fn start_run(&self) -> RequestHandle<RoleClient> {
        let request = ClientRequest::CallToolRequest(Request::new(parameters("run", json!({}))));
        self.client.send_cancellable_request(request, PeerRequestOptions::no_options()).await.unwrap()
    }
}

async fn until(what: &str, holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came about that {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

#[tokio::test]
async fn an_agent_selects_asks_runs_and_fixes() {
    let project = crate::recorded_shop();
    let mut agent = Agent::connect(&project, &["--no-serve"]).await;
    let tools = agent.client.list_all_tools().await.unwrap();
    assert_eq!(Vec::from_iter(tools.iter().map(|tool| &*tool.name)), ["run", "select", "who", "why"]);
    assert!(tools.iter().all(|tool| tool.output_schema.as_ref().unwrap()["properties"]["summary"]["type"] == "string"));
    assert!(!serde_json::to_string(&tools).unwrap().contains("uint"));
    assert_eq!(tools[2].input_schema["required"], json!(["target"]));

    let users = agent.ask("who", json!({"target": "Tax.on", "limit": 1})).await;
    assert_eq!(
        (column(&users["tests"]["first"], "file"), &users["tests"]["total"]),
        (vec!["test/tax_test.rb"], &json!(3))
    );
    assert!(agent.ask("run", json!({})).await["summary"].as_str().unwrap().starts_with("Nothing has changed"));

    project.edit("lib/cart.rb", "@prices.sum", "puts 'año <3'\n      @prices.sum + 1");
    let selected = agent.ask("select", json!({})).await;
    assert!(selected["summary"].as_str().unwrap().starts_with("Selected 4 of 7 tests in 3 files"), "{selected}");
    assert_eq!((&selected["changed"]["first"], &selected["confidence"]), (&json!(["Cart#total"]), &json!("high")));
    let explained = agent.ask("why", json!({"test": "test/cart_test.rb"})).await;
    assert_eq!(explained["summary"], "2 of 3 tests selected.");
    assert_eq!(row(&explained["groups"]["first"], "note", UNTOUCHED)["tests"]["first"], json!(["CartTest#test_full"]));

    let verdicts = agent.ask("run", json!({"show_output": true, "limit": 1})).await;
    assert_eq!((&verdicts["ok"], &verdicts["counts"]), (&json!(false), &json!({"newly_failing": 3, "passed": 1})));
    assert_eq!(column(&verdicts["failures"]["first"], "test"), ["CartTest#test_total"]);
    assert_eq!(verdicts["failures"]["first"][0]["implicated"], json!(["Cart#total"]));
    assert!(verdicts["output"].to_string().contains("año <3"), "{verdicts}");
    let reports = agent.client.service().0.lock().unwrap().clone();
    assert!(reports.iter().any(|it| it.progress == 4.0 && it.total == Some(4.0)), "{reports:?}");
    assert!(reports.iter().any(|it| it.message.as_deref() == Some("retrying 3 failures")), "{reports:?}");

    project.edit("lib/cart.rb", "sum + 1", "sum + 0");
    let verdicts = agent.ask("run", json!({})).await;
    assert_eq!((&verdicts["ok"], &verdicts["output"]), (&json!(true), &Value::Null), "{verdicts}");
    agent.client.cancel().await.unwrap();
    assert!(agent.server.wait().await.unwrap().success());
}

/// Ends the project's resident, however the test ends.
struct Stopper<'a>(&'a Project);

impl Drop for Stopper<'_> {
    fn drop(&mut self) {
        let _ = self.0.impact(&["serve", "--stop"]);
    }
}

#[tokio::test]
async fn the_server_starts_a_resident_and_its_runs_fork_from_that() {
    let project = crate::recorded_shop();
    let (_stopper, mut agent) = (Stopper(&project), Agent::connect(&project, &[]).await);
    let resident = || project.impact(&["serve", "--status", "--format", "json"]).json()["resident"].take();
    let is_ready = |it: Value| it["is_booting"] == false && it["checkpoints"][0].is_object();
    until("the resident was ready", || is_ready(resident())).await;
    let before = resident();
    // The helper loads all of lib/, so only a test file is read after the last checkpoint.
    project.edit("test/tax_test.rb", "5,", "6,");
    assert_eq!(agent.ask("run", json!({})).await["counts"], json!({"newly_failing": 1}));
    assert!(resident()["forks"].as_u64() > before["forks"].as_u64());

    project.edit("test/tax_test.rb", "6,", "File.write('../id', $$) && sleep,");
    let call = agent.start_run().await;
    let id = || std::fs::read_to_string(project.path("../id")).unwrap_or_default();
    until("the test began", || !id().is_empty()).await;
    call.cancel(None).await.unwrap();
    until("the fork ended", || {
        project.run("ps", &["-o", "stat=", "-p", &id()]).stdout.lines().all(|it| it.contains('Z'))
    })
    .await;
    agent.client.cancel().await.unwrap();
    assert!(agent.server.wait().await.unwrap().success());
    assert_eq!(resident()["pid"], before["pid"]);
}

#[tokio::test]
async fn a_flood_of_failures_gives_a_short_answer() {
    let project = crate::lean(Project::app("def rate = 1\n", &[]));
    let tests = "40.times { |n| define_method(\"test_#{n}\") { assert rate == 1, \"#{'x' * 300}\\n\" * 20 } }";
    project.write("test/app_test.rb", format!("require 'test_helper'\nclass AppTest < Minitest::Test\n{tests}\nend\n"));
    project.write("impact.toml", "[run]\nretries = 0\n");
    project.commit_and_record();
    project.edit("lib/app.rb", "1", "2");
    let verdicts = Agent::connect(&project, &["--no-serve"]).await.ask("run", json!({})).await;
    assert_eq!(verdicts["failures"]["total"], 40);
    assert!(verdicts.to_string().len() < 16_000, "{} bytes", verdicts.to_string().len());
}

#[tokio::test]
async fn a_wrong_call_is_told_its_cause_and_the_next_step() {
    let mut project = crate::lean(Project::shop());
    project.cd("..");
    let agent = Agent::connect(&project, &["--no-serve", "--project", "project"]).await;
    let refusal = agent.refusal("select", json!({})).await;
    assert!(refusal.contains("there is no map") && refusal.contains("hint: run `impact record`"), "{refusal}");
    project.impact(&["mcp", "--project", "nowhere"]).refuses(2, "nowhere is not a folder");
    project.cd("project");
    project.record(&[]).success();
    assert!(agent.refusal("why", json!({"test": "--help"})).await.contains("no test is called `--help`"));
    assert!(agent.refusal("select", json!({"since": "--evidence=x"})).await.contains("--evidence=x"));
    assert!(agent.refusal("run", json!({"budget": "soon"})).await.contains("soon"));
    let unknown = agent.client.call_tool(parameters("run", json!({"sinse": "main"}))).await;
    assert!(format!("{unknown:?}").contains("unknown field `sinse`"), "{unknown:?}");
}

#[tokio::test]
async fn no_process_outlives_a_cancelled_call_or_a_killed_server() {
    let project = crate::lean(Project::app("def work = 1\n", &[("works", "assert work")]));
    project.commit_and_record();
    let hang = "def work\n  File.write('../ids', [Process.ppid, $$, spawn('sleep', '300')].join(','))\n  sleep\nend\n";
    project.write("lib/app.rb", hang);
    let ids = || std::fs::read_to_string(project.path("../ids")).unwrap_or_default();
    // One that nobody has waited for yet is dead all the same.
    let alive =
        || project.run("ps", &["-o", "stat=", "-p", &ids()]).stdout.lines().filter(|it| !it.contains('Z')).count();
    let mut agent = Agent::connect(&project, &["--no-serve"]).await;
    for is_killed in [false, true] {
        project.write("../ids", "");
        let call = agent.start_run().await;
        until("the test began", || !ids().is_empty()).await;
        assert_eq!(alive(), 3);
        assert_eq!(agent.ask("select", json!({})).await["tests"]["total"], 1);
        if is_killed {
            agent.server.kill().await.unwrap()
        } else {
            call.cancel(None).await.unwrap()
        }
        until("the run, the suite and its child ended", || alive() == 0).await;
    }
}
