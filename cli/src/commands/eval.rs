use clap::Args;
use impact_selector::{Error, Result};

use crate::exit::Exit;

#[derive(Args)]
pub struct Arguments {}

pub fn run(_: Arguments) -> Result<Exit> {
    Err(Error::unable("this command is not built yet", "see `impact --help`"))
}
