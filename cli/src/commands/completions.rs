use clap::{Args, Command};
use clap_complete::Shell;
use impact_selector::Result;

use crate::exit::Exit;
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Examples:
  impact completions bash > ~/.local/share/bash-completion/completions/impact
  impact completions zsh > ~/.zfunc/_impact
  impact completions fish > ~/.config/fish/completions/impact.fish")]
pub struct Arguments {
    shell: Shell,
}

pub fn run(arguments: Arguments, mut impact: Command) -> Result<Exit> {
    // Into memory first, since the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut impact, "impact", &mut script);
    terminal::output(|out| out.write_all(&script))?;
    Ok(Exit::Done)
}
