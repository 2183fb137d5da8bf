//! Workers that share one suite: through a real Redis, and under the Knapsack gem.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::answers::items;
use crate::support::{Finished, Project, Running, tools};

const WORKER: &str = include_str!("queue_worker.rb");
const CI_QUEUE: &str = "ruby -Ilib -Itest ../minitest-queue run test/*_test.rb test/integration/*_test.rb";
const SHOP_VERDICTS: [(&str, &str); 4] = [
    ("CartTest#test_empty", "passed"),
    ("CartTest#test_total", "newly_failing"),
    ("CheckoutTest#test_pays", "newly_failing"),
    ("InvoiceTest#test_amount", "newly_failing"),
];

struct Team {
    project: Project,
    /// How many its suite has.
    tests: usize,
    redis: PathBuf,
    _server: Running,
}

impl Team {
    fn of(mut project: Project, tests: usize) -> Option<Self> {
        let redis = tools::find("redis-server").filter(|_| project.has_gem("redis"))?;
        let socket = project.path("../redis");
        let options = ["--port", "0", "--save", "", "--dir", "..", "--unixsocket", socket.to_str().unwrap()];
        let (server, deadline) =
            (project.start(redis.to_str().unwrap(), &options), Instant::now() + Duration::from_secs(60));
        while !socket.exists() {
            assert!(Instant::now() < deadline, "Redis has not started");
            std::thread::sleep(Duration::from_millis(20));
        }
        project.set_env("QUEUE_SOCKET", socket);
        ["../minitest-queue", "../knapsack_pro"].into_iter().for_each(|name| project.write(name, WORKER));
        Some(Self { project, tests, redis, _server: server })
    }

    fn empty_the_queue(&self) {
        self.project
            .run(self.redis.with_file_name("redis-cli").to_str().unwrap(), &["-s", "../redis", "flushall"])
            .success();
    }

    /// Two workers at once, each in a checkout of its own, of which each takes at most `share` items.
    fn work(&self, share: usize, command: &str) -> [Finished; 2] {
        self.empty_the_queue();
        self.project.shell("rm -rf ../1 ../2; cp -R . ../1; cp -R . ../2").success();
        let start = |name| self.project.start("bash", &["-c", &format!("cd ../{name}; SHARE={share} {command}")]);
        [1, 2].map(start).map(Running::wait)
    }

    #[track_caller]
    fn records_and_runs(&self, share: usize, runner: &str, edit: impl Fn(), expected: &[(&str, &str)]) {
        self.work(share, &format!("impact record -- {runner}")).iter().for_each(|worker| _ = worker.success());
        let parts = ["../1/tmp/impact/map.bin", "../2/tmp/impact/map.bin"];
        self.project.impact(&[&["map", "merge", "-o", "tmp/impact/map.bin"], &parts[..]].concat()).success();
        assert_eq!(self.project.map_info()["cases"], self.tests);
        edit();
        judge(&self.work(share, &format!("impact run --format json -- {runner}")), expected);
    }
}

/// Each selected test has one verdict, from the worker that got it.
#[track_caller]
fn judge(workers: &[Finished], expected: &[(&str, &str)]) {
    let mut verdicts = BTreeMap::new();
    for worker in workers {
        let report: Value = worker.json();
        let results = items(&report["results"]);
        assert_eq!((&report["selection"]["confidence"], &report["errors"]), (&"high".into(), &Value::Array(vec![])));
        assert_eq!(report["elsewhere"], expected.len() - results.len(), "{worker}");
        worker.exits(results.iter().any(|it| it["verdict"] == "newly_failing").into());
        for result in results {
            assert_eq!(result["attempts"], if result["verdict"] == "passed" { 1 } else { 2 }, "{worker}");
            let text = |field: &str| result[field].as_str().unwrap().to_owned();
            assert_eq!(verdicts.insert(text("name"), text("verdict")), None);
        }
    }
    assert_eq!(Vec::from_iter(verdicts.iter().map(|(name, verdict)| (&**name, &**verdict))), expected);
}

fn specs() -> Option<Project> {
    let project = Project::new();
    project.write("lib/rate.rb", "def rate = 1\n");
    for (name, check) in [("a", "rate == 1"), ("b", "true"), ("c", "rate > 0"), ("d", "rate < 2")] {
        let examples = format!("it('holds') {{ raise unless {check} }}\n  it('idles') {{}}");
        project.write(
            &format!("spec/{name}_spec.rb"),
            format!("require './lib/rate'\nRSpec.describe '{name}' do\n  {examples}\nend\n"),
        );
    }
    project.commit("Add the specs");
    project.has_gem("rspec").then_some(project)
}

const SPEC_VERDICTS: [(&str, &str); 3] =
    [("a holds", "newly_failing"), ("c holds", "passed"), ("d holds", "newly_failing")];

#[test]
fn workers_that_take_single_tests() {
    let Some(team) = Team::of(crate::lean(Project::shop()), 7) else { return };
    let project = &team.project;
    team.records_and_runs(4, CI_QUEUE, || project.edit_total(), &SHOP_VERDICTS);
    project.shell(&format!("SHARE=9 impact run -- {CI_QUEUE}")).success().prints("OK: 4 left to other workers");

    // No worker can run a file that none of them loads.
    let partial = CI_QUEUE.replace(" test/integration/*_test.rb", "");
    team.empty_the_queue();
    let worker = project.shell(&format!("SHARE=0 impact run -- {partial}"));
    worker.exits(1).prints("Not run (the command did not load its file)\n  CheckoutTest#test_pays");
    project.shell(&format!("impact run --refresh -- {CI_QUEUE}")).refuses(2, "shares its tests");
}

#[test]
fn workers_that_take_batches_of_minitest_files() {
    let Some(team) = Team::of(crate::lean(Project::shop()), 7) else { return };
    let runner = "ruby -Ilib -Itest ../knapsack_pro queue:minitest";
    team.records_and_runs(2, runner, || team.project.edit_total(), &SHOP_VERDICTS);

    // A worker that dies has not left its tests to anybody.
    team.project.edit("lib/cart.rb", "@prices.sum + 1", "exit!(0)");
    team.empty_the_queue();
    team.project.shell(&format!("SHARE=4 impact run -- {runner}")).exits(1).prints("not run");
}

#[test]
fn workers_that_take_batches_of_spec_files() {
    let Some(team) = specs().and_then(|project| Team::of(project, 8)) else { return };
    let edit = || team.project.edit("lib/rate.rb", "1", "2");
    team.records_and_runs(2, "ruby ../knapsack_pro queue:rspec", edit, &SPEC_VERDICTS);
}

#[test]
fn knapsack_divides_a_selection_between_nodes() {
    let Some(project) = specs().filter(|project| project.has_gem("knapsack")) else { return };
    project.write("Rakefile", "require 'knapsack'\nKnapsack.load_tasks\n");
    project.write("knapsack_rspec_report.json", "{}");
    // Its task runs `bundle exec rspec`, and this project has no bundle.
    project.write("../bin/bundle", "#!/bin/sh\nshift; exec \"$@\"\n");
    project.shell("chmod +x ../bin/bundle").success();
    project.commit_and_record();
    project.edit("lib/rate.rb", "1", "2");
    let node = |index| {
        let variables = format!("PATH=$PWD/../bin:$PATH CI_NODE_TOTAL=2 CI_NODE_INDEX={index}");
        format!("cp -R . ../{index}; cd ../{index}; {variables} impact run --format json -- rake knapsack:rspec")
    };
    judge(&[0, 1].map(|index| project.shell(&node(index))), &SPEC_VERDICTS);
}
