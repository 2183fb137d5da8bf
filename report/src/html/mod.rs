//! A review as one HTML file that needs no other.
//!
//! The template escapes all that it prints, and the script sets only text. The lists of tests go in as data, of which
//! the script shows a page at a time.

mod treemap;

use impact_selector::text::{self, printable};
use impact_selector::wording::Named;
use minijinja::{Environment, Value, context};

use self::treemap::Area;
use crate::review::{FileTime, Review, State, printable_lines};

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

const MOST_FILES: usize = 300;
const MOST_ROWS: usize = 4000;
const MOST_ROWS_OF_A_FILE: usize = 800;
const MOST_FAILURES: usize = 30;
const MOST_GAPS: usize = 50;
const LONGEST_MESSAGE: usize = 3000;
/// Its height is 100, and the style sheet keeps its shape.
const FRAME: Area = Area { left: 0.0, top: 0.0, width: 400.0, height: 100.0 };

/// `title` says which change it is.
pub fn page(review: &Review<'_>, title: &str) -> String {
    let selection = review.selection;
    let mut templates = Environment::new();
    templates.add_filter("number", text::number);
    templates.add_filter("counted", |value: usize, noun: &str| text::count(value, noun));
    templates.add_filter("duration", text::duration);
    templates.add_filter("printable", |value: &str| printable(value).into_owned());
    templates.add_filter("message", |value: &str| printable_lines(&text::shortened(value, LONGEST_MESSAGE)));
    // Within a script, only `<` can end the element or start a comment.
    let data = serde_json::to_string(&review.tests).expect("plain data always serializes").replace('<', "\\u003c");
    let values = context! {
        title,
        style => Value::from_safe_string(STYLE.into()),
        script => Value::from_safe_string(SCRIPT.into()),
        data => Value::from_safe_string(data),
        confidence => selection.confidence.name(),
        whole_suite => selection.whole_suite,
        suite => selection.suite,
        selected => if selection.whole_suite { selection.suite.cases } else { selection.cases().count() },
        seconds => selection.seconds() + 0.0,
        dropped => selection.dropped,
        warnings => review.warnings,
        verdicts => review.verdicts,
        errors => review.errors,
        failures => review.failures[..review.failures.len().min(MOST_FAILURES)],
        failure_count => review.failures.len(),
        gaps => selection.gaps[..selection.gaps.len().min(MOST_GAPS)],
        gap_count => selection.gaps.len(),
        lines => context! {
            run => review.lines(State::Run) + review.lines(State::Loaded),
            not_run => review.lines(State::NotRun),
            unknown => review.lines(State::Unknown),
        },
        files => files(review),
        file_count => review.files.len(),
        tiles => tiles(&review.times),
    };
    templates.render_named_str("page.html", PAGE, values).expect("the template fits its values")
}

/// Those with lines that no test runs come first, so that a cut list has them.
fn files(review: &Review<'_>) -> Vec<Value> {
    let mut files: Vec<_> = review.files.iter().map(|file| (file, file.missed())).collect();
    files.sort_by_key(|(file, missed)| (missed.is_empty(), file.how == "quiet"));
    let mut room = MOST_ROWS;
    let describe = |(file, missed): (&crate::review::FileChange, String)| {
        let shown = file.rows.len().min(MOST_ROWS_OF_A_FILE).min(room);
        room -= shown;
        context! { missed, rows => file.rows[..shown], hidden => file.rows.len() - shown, ..Value::from_serialize(file) }
    };
    files.into_iter().take(MOST_FILES).map(describe).collect()
}

fn tiles(times: &[FileTime]) -> Vec<Value> {
    let parts = treemap::parts(times);
    let areas = treemap::lay_out(&Vec::from_iter(parts.iter().map(|part| part.seconds)), FRAME);
    let tile = |(part, area): (&FileTime, Area)| {
        let (left, width) = (100.0 * area.left / FRAME.width, 100.0 * area.width / FRAME.width);
        let (top, height, share) = (area.top, area.height, 100.0 * part.selected_seconds / part.seconds);
        context! {
            path => part.path,
            label => (area.width > 18.0 && height > 8.0).then(|| text::file_name(part.path.trim_end_matches('/'))),
            seconds => part.seconds,
            selected_seconds => part.selected_seconds,
            has_failure => part.has_failure,
            style => format!("left:{left:.3}%;top:{top:.3}%;width:{width:.3}%;height:{height:.3}%;--share:{share:.1}%"),
        }
    };
    parts.iter().zip(areas).map(tile).collect()
}
