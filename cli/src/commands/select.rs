use std::path::PathBuf;

use clap::{Args, ValueEnum};
use impact_selector::Findings;
use impact_selector::change::Change;
use impact_selector::change::{Range, Since};
use impact_selector::limits::{budget, split};
use impact_selector::{Granularity, Limits, Project, Request, Result, Selection, Selector};

use super::MapOption;
use crate::exit::Exit;
use crate::{output, terminal};

/// What `select`, and every command that selects, is told.
#[derive(Args)]
pub struct Selecting {
    /// Start from the merge base of REV and the head [default: uncommitted changes]
    #[arg(long, value_name = "REV", conflicts_with = "since_map")]
    since: Option<String>,
    /// Take all that differs from the recording; needs no history
    #[arg(long)]
    since_map: bool,
    /// End at REV rather than at the working tree
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// Look for changes only in these paths, and skip the scan of the tree
    #[arg(long, value_name = "PATH", num_args = 1..)]
    files: Option<Vec<PathBuf>>,
    /// Treat these paths or symbols as changed
    #[arg(long, value_name = "PATH|SYMBOL", num_args = 1..)]
    assume: Vec<String>,
    #[command(flatten)]
    pub map: MapOption,
    /// Keep at most N test files
    #[arg(long, value_name = "N")]
    max: Option<usize>,
    /// Keep only tests that score at least X, from 0 to 1
    #[arg(long, value_name = "X", value_parser = fraction)]
    min_score: Option<f64>,
    /// Keep the likeliest tests that fit in this time, such as 30s or 2m
    #[arg(long, value_name = "TIME", value_parser = budget::parse)]
    budget: Option<std::time::Duration>,
    /// Take part I of N parts of about equal time
    #[arg(long, value_name = "I/N", value_parser = split::parse)]
    split: Option<split::Part>,
    /// How closely a changed line is traced
    #[arg(long, value_enum, default_value = "line")]
    granularity: GranularityName,
    /// What the change is meant to do, for Jev
    #[arg(long, value_name = "TEXT")]
    intent: Option<String>,
    /// Never ask Jev
    #[arg(long)]
    no_jev: bool,
    /// Also write the selection and its reasons to DIR, as JSON and Markdown
    #[arg(long, value_name = "DIR")]
    evidence: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum GranularityName {
    Line,
    Method,
    File,
}

impl From<GranularityName> for Granularity {
    fn from(name: GranularityName) -> Self {
        match name {
            GranularityName::Line => Self::Line,
            GranularityName::Method => Self::Method,
            GranularityName::File => Self::File,
        }
    }
}

pub fn fraction(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse().ok().filter(|value| (0.0..=1.0).contains(value)).ok_or("expected a number from 0 to 1")
}

impl Selecting {
    pub fn request(&self, project: &Project) -> Result<Request> {
        let since = if self.since_map { Since::Map } else { self.since.clone().map_or(Since::Head, Since::Revision) };
        let paths =
            self.files.as_ref().map(|typed| typed.iter().map(|path| project.relative(path)).collect()).transpose()?;
        Ok(Request {
            range: Range { since, head: self.head.clone(), paths },
            assumed: self.assume.clone(),
            granularity: self.granularity.into(),
            limits: Limits {
                most_files: self.max,
                least_score: self.min_score,
                budget: self.budget,
                split: self.split,
            },
            intent: self.intent.clone(),
            // The nodes of a split have to agree on the plan.
            may_ask_jev: !self.no_jev && self.split.is_none(),
            uses_local_layer: self.split.is_none(),
            takes_map_as_fresh: false,
            history: None,
        })
    }

    /// Selects, writes any evidence, and shows the warnings.
    pub fn select(&self, selector: &Selector) -> Result<(Change, Findings, Selection)> {
        let request = self.request(&selector.project)?;
        let change = selector.change(&request)?;
        let findings = selector.findings(&change, &request)?;
        let selection = selector.rank(&change, &findings, &request)?;
        self.publish(selector, &findings, &selection)?;
        Ok((change, findings, selection))
    }

    pub fn publish(&self, selector: &Selector, findings: &Findings, selection: &Selection) -> Result<()> {
        if let Some(folder) = &self.evidence {
            output::evidence::write(folder, selection, findings, &selector.project.config.weights)?;
        }
        let is_news =
            |warning: &&String| !warning.starts_with(impact_selector::selection::LEFT_OUT) || is_untold(selector);
        selection.warnings.iter().filter(is_news).for_each(|warning| terminal::warn(warning));
        Ok(())
    }
}

/// True once for each map, and always where that cannot be noted.
fn is_untold(selector: &Selector) -> bool {
    let (note, map) = (selector.project.state_file("told"), selector.map.fingerprint().to_le_bytes());
    let is_untold = !std::fs::read(&note).is_ok_and(|told| told == map);
    if is_untold && selector.project.state_folder().is_ok() {
        let _ = std::fs::write(note, map);
    }
    is_untold
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// Test files, best first; exits 10 and prints nothing if the whole suite has to run
    Paths,
}

#[derive(Args)]
pub struct Printing {
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// End each path with NUL rather than a newline
    #[arg(short = 'z')]
    nul: bool,
}

impl Printing {
    pub fn print(&self, selection: &Selection, as_text: impl FnOnce() -> String) -> Result<Exit> {
        match self.format {
            Format::Text => terminal::print(&as_text())?,
            Format::Json => terminal::print_json(selection)?,
            Format::Paths if selection.whole_suite => {
                terminal::tell("the whole suite has to run");
                return Ok(Exit::WholeSuite);
            }
            Format::Paths => {
                // A path must not pass as one of the runner's options.
                let line = |path: &str| {
                    format!(
                        "{}{path}{}",
                        if path.starts_with('-') { "./" } else { "" },
                        if self.nul { '\0' } else { '\n' }
                    )
                };
                terminal::print(&selection.tests.iter().map(|file| line(&file.test)).collect::<String>())?;
            }
        }
        Ok(Exit::Done)
    }
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  impact select --since main\n  impact select --files app/models/invoice.rb --format json\n  impact select --assume 'Invoice#total'"
)]
pub struct Arguments {
    #[command(flatten)]
    selecting: Selecting,
    #[command(flatten)]
    printing: Printing,
}

pub fn run(arguments: &Arguments) -> Result<Exit> {
    let selector = arguments.selecting.map.selector()?;
    let (change, findings, selection) = arguments.selecting.select(&selector)?;
    let exit = arguments.printing.print(&selection, || output::text::selection(&selection));
    // The process ends here; freeing each decoded record first would take a millisecond or more.
    std::mem::forget((selector, change, findings, selection));
    exit
}
