use clap::Args;
use impact_selector::{Result, output};

use super::MapOption;
use super::select::Printing;
use crate::exit::Exit;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  impact who app/models/invoice.rb:14\n  impact who 'Invoice#total'\n  impact who Limits::MAX"
)]
pub struct Arguments {
    /// A file, a line of its recorded version, or a method, class or constant
    #[arg(value_name = "FILE[:LINE]|SYMBOL")]
    target: String,
    #[command(flatten)]
    map: MapOption,
    #[command(flatten)]
    printing: Printing,
}

pub fn run(arguments: &Arguments) -> Result<Exit> {
    let selection = arguments.map.selector()?.who(&arguments.target)?;
    arguments.printing.print(&selection, || output::text::users(&arguments.target, &selection))
}
