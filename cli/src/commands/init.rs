use std::path::PathBuf;

use clap::Args;
use impact_run::init::{self, Survey, mcp, rake};
use impact_selector::text::printable;
use impact_selector::{Project, Result, config};

use crate::exit::Exit;
use crate::terminal;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  impact init\n  impact init --config --agents --mcp\n  impact init --agents CLAUDE.md"
)]
pub struct Arguments {
    /// Write a commented impact.toml, unless there is one
    #[arg(long)]
    config: bool,
    /// Add the paragraph for coding agents to FILE [default: AGENTS.md, or CLAUDE.md if only that exists]
    #[arg(long, value_name = "FILE")]
    agents: Option<Option<PathBuf>>,
    /// Add `impact mcp` to the MCP servers in FILE [default: .mcp.json]
    #[arg(long, value_name = "FILE")]
    mcp: Option<Option<PathBuf>>,
    /// Write lib/tasks/impact.rake, for `bin/rails test:impact` with the gem only in the test group
    #[arg(long)]
    rake: bool,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let project = Project::find_for_recording(&super::current_folder()?)?;
    let survey = Survey::of(&project);
    let mut lines = vec![format!("{} is {}.", project.root.display(), survey.kind)];
    lines.push(match &survey.command {
        Some(command) => format!("Its suite runs with: {command}"),
        None => format!("Set `command` in {} to what runs its suite.", config::FILE_NAME),
    });
    if arguments.config {
        let done = if survey.write_settings(&project)? { "is written" } else { "exists, and is left as it is" };
        lines.push(format!("{} {done}.", config::FILE_NAME));
    } else if !project.root.join(config::FILE_NAME).exists() {
        lines.push(format!("`impact init --config` writes a commented {}; none is needed.", config::FILE_NAME));
    }
    let file = arguments.agents.clone().flatten().unwrap_or_else(|| init::agents_file(&project));
    let name = file.strip_prefix(&project.root).unwrap_or(&file).display();
    if arguments.agents.is_some() {
        let done = if survey.write_paragraph(&file)? { "now has" } else { "already has" };
        lines.push(format!("{name} {done} the paragraph for coding agents."));
    }
    match &arguments.mcp {
        Some(file) => {
            let file = file.clone().unwrap_or_else(|| project.root.join(mcp::USUAL_FILE));
            let done = if mcp::add_server(&project, &file)? { "now has" } else { "already has" };
            let name = file.strip_prefix(&project.root).unwrap_or(&file).display();
            lines.push(format!("{name} {done} the MCP server `impact`."));
        }
        None => lines.push(format!("`impact init --mcp` adds the MCP server to {}.", mcp::USUAL_FILE)),
    }
    if arguments.rake {
        let done = if rake::write(&project)? { "is written" } else { "exists, and is left as it is" };
        lines.push(format!("{} {done}.", rake::FILE));
    } else if rake::is_worth_suggesting(&project) {
        lines.push("`impact init --rake` adds `bin/rails test:impact`, if the gem is only in the test group.".into());
    }
    let next = format!("`impact run --since {}`", survey.default_branch);
    lines.push(if survey.has_map {
        format!("Next: {next}.")
    } else {
        format!("Next: `impact record` once, then {next}.")
    });
    if arguments.agents.is_none() {
        lines.push(format!(
            "\n`impact init --agents` adds this to {name}, for coding agents:\n\n{}",
            survey.paragraph()
        ));
    }
    let text: String =
        lines.iter().flat_map(|line| line.lines()).map(|line| format!("{}\n", printable(line))).collect();
    terminal::print(&text).map(|()| Exit::Done)
}
