//! `impact` beside other tools: MCP clients, SimpleCov, a browser, and further test frameworks and runners.

#[path = "../support/mod.rs"]
mod support;

mod coverage;
mod cucumber;
mod first_minutes;
mod mcp;
mod mcp_settings;
mod queues;
mod report;
mod test_unit;

/// Without Minitest's plugins, whose loading would be most of a small suite's time.
fn lean(mut project: support::Project) -> support::Project {
    project.set_env("MT_NO_PLUGINS", "1");
    project
}

fn recorded_shop() -> support::Project {
    let project = lean(support::Project::shop());
    project.record(&[]).success();
    project
}

/// Each case of a run by its name.
fn verdicts(report: &serde_json::Value) -> serde_json::Value {
    let results = support::answers::items(&report["results"]).iter();
    results.map(|it| (it["name"].as_str().unwrap().to_owned(), it["verdict"].clone())).collect()
}
