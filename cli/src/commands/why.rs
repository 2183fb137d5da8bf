use clap::Args;
use impact_selector::Result;
use serde_json::json;

use super::ReportFormat;
use super::select::Selecting;
use crate::exit::Exit;
use crate::{output, terminal};

#[derive(Args)]
#[command(
    after_help = "Examples:\n  impact why 'InvoiceTest#test_total'\n  impact why spec/models/invoice_spec.rb:12 --since main"
)]
pub struct Arguments {
    /// A test file, FILE:LINE, or all or part of a test's name
    test: String,
    #[command(flatten)]
    selecting: Selecting,
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
}

pub fn run(arguments: &Arguments) -> Result<Exit> {
    let selector = arguments.selecting.map.selector()?;
    let (_, findings, selection) = arguments.selecting.select(&selector)?;
    let why = |test: &str| selector.why(test, &findings, &selection);
    // Rails names `test "adds up"` `test_adds_up`.
    let as_method = arguments.test.replace(' ', "_");
    let explanations = why(&arguments.test).or_else(|error| why(&as_method).map_err(|_| error))?;
    match arguments.format {
        ReportFormat::Text => terminal::print(&output::text::explanations(&explanations))?,
        ReportFormat::Json => terminal::print_json(&json!({"schema": 1, "tests": explanations}))?,
    }
    Ok(Exit::Done)
}
