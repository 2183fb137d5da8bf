//! `impact init --mcp`.

use serde_json::{Value, json};

use crate::support::Project;

fn settings(project: &Project, path: &str) -> Value {
    serde_json::from_str(project.read(path).trim_start_matches('\u{feff}')).unwrap()
}

#[test]
fn each_client_gets_the_command_that_works_where_it_starts() {
    let mut project = Project::shop();
    project.impact(&["init", "--mcp"]).success().prints(".mcp.json now has");
    assert_eq!(
        settings(&project, ".mcp.json"),
        json!({"mcpServers": {"impact": {"command": "impact", "args": ["mcp"]}}})
    );

    project.write("api/Gemfile", "");
    project.cd("api");
    project.impact(&["init", "--mcp", "../.cursor/mcp.json"]).success();
    assert_eq!(
        settings(&project, "../.cursor/mcp.json")["mcpServers"]["impact"]["args"],
        json!(["mcp", "--project", "api"])
    );
    project.write("Gemfile.lock", "GIT\r\n  specs:\r\n    impact (0.1.0)\r\n");
    project.impact(&["init", "--mcp", ".vscode/mcp.json"]).success();
    let bundled = json!({"command": "bundle", "args": ["exec", "impact", "mcp"]});
    assert_eq!(settings(&project, ".vscode/mcp.json"), json!({"servers": {"impact": bundled}}));
}

#[test]
fn what_the_file_holds_stays_as_it_is() {
    let project = Project::shop();
    let (start, end) =
        ("\u{feff}{\"z\": \"{año}\",\r\n  \"mcpServers\": {", "\r\n    \"b\": {\"n\": 1.50}, \"a\": {}}}");
    project.write("../shared.json", format!("{start}{end}"));
    project.shell("chmod 600 ../shared.json; ln -s ../shared.json .mcp.json").success();
    project.impact(&["init", "--mcp"]).success();
    let text = project.read("../shared.json");
    assert!(text.starts_with(start) && text.ends_with(end) && !text.replace("\r\n", "").contains('\n'), "{text}");
    assert_eq!(settings(&project, ".mcp.json")["mcpServers"]["impact"]["command"], "impact");
    project.shell("ls -l ../shared.json").prints("-rw-------");
    project.impact(&["init", "--mcp"]).success().prints("already has");
    assert_eq!(project.read("../shared.json"), text);
}

#[test]
fn a_file_that_is_not_understood_is_not_touched() {
    let project = Project::shop();
    for (text, cause) in [("{\n// mine\n}", "line 2"), ("{\"mcpServers\": []}", "no object"), ("[]", "no object")] {
        project.write(".mcp.json", text);
        project.impact(&["init", "--mcp"]).refuses(2, cause).says("\"impact\": {");
        assert_eq!(project.read(".mcp.json"), text);
    }
}
