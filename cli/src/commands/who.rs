use clap::Args;
use impact_selector::Result;

use super::MapOption;
use super::select::{Format, Printing};
use crate::exit::Exit;
use crate::{output, terminal};

#[derive(Args)]
#[command(
    after_help = "Examples:\n  impact who app/models/invoice.rb:14\n  impact who 'Invoice#total'\n  impact who Limits::MAX"
)]
pub struct Arguments {
    /// A file, one of its lines, or a method, class or constant
    #[arg(value_name = "FILE[:LINE]|SYMBOL")]
    target: String,
    #[command(flatten)]
    map: MapOption,
    #[command(flatten)]
    printing: Printing,
}

pub fn run(arguments: &Arguments) -> Result<Exit> {
    let mut selection = arguments.map.selector()?.who_or_near(&arguments.target)?;
    selection.warnings.iter().for_each(|warning| terminal::warn(warning));
    // Here the whole suite is listed like any other answer, so no exit code has to stand for it.
    selection.whole_suite &= arguments.printing.format != Format::Paths;
    arguments.printing.print(&selection, || output::text::users(&arguments.target, &selection))
}
