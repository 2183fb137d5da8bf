use std::io::IsTerminal;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use impact_report::html;
use impact_report::review::Review;
use impact_selector::change::{Range, Since};
use impact_selector::{Result, text};

use super::deliver;
use crate::commands::select::Selecting;
use crate::exit::Exit;
use crate::output::markdown;
use crate::terminal;

const USUAL_PAGE: &str = "report.html";

#[derive(Args)]
#[command(
    after_help = "Examples:\n  impact report --since main -o tmp/impact.html\n  impact report --since main --format markdown >> \"$GITHUB_STEP_SUMMARY\""
)]
pub struct Arguments {
    #[command(flatten)]
    selecting: Selecting,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write to FILE [default: standard output, or tmp/impact/report.html in place of a terminal]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Format {
    /// One page that needs no other file
    #[default]
    Html,
    /// The short form, for a pull request or a job summary
    Markdown,
}

pub fn run(arguments: &Arguments) -> Result<Exit> {
    let selector = arguments.selecting.map.selector()?;
    let (change, findings, selection) = arguments.selecting.select(&selector)?;
    let (review, project) = (Review::of(&selector, &change, &findings, &selection)?, &selector.project);
    review.warnings.iter().skip(selection.warnings.len()).for_each(|warning| terminal::warn(warning));
    let mut file = arguments.output.clone();
    if file.is_none() && arguments.format == Format::Html && std::io::stdout().is_terminal() {
        file = Some(project.state_folder()?.join(USUAL_PAGE));
    }
    let document = match arguments.format {
        Format::Html => {
            let (root, range) = (project.root.to_string_lossy(), arguments.selecting.request(project)?.range);
            html::page(&review, &format!("{}, {}", text::file_name(&root), in_words(&range)))
        }
        Format::Markdown => markdown::review(&review),
    };
    deliver(&document, file.as_deref())?;
    file.inspect(|path| terminal::tell(&format!("wrote {}", path.display())));
    Ok(Exit::Done)
}

fn in_words(range: &Range) -> String {
    let end = range.head.as_ref().map_or(String::new(), |head| format!(", up to {head}"));
    match &range.since {
        Since::Head if range.head.is_none() => "uncommitted changes".into(),
        Since::Head => format!("changes since HEAD{end}"),
        Since::Revision(revision) => format!("changes since {revision}{end}"),
        Since::Map => format!("changes since the recording{end}"),
    }
}
