//! Finds the failed scenarios in what Cucumber prints.

use crate::support::Project;

pub fn failed_scenarios(project: &Project, output: &str) -> Vec<String> {
    output.lines().filter_map(|line| cucumber_name(project, line)).collect()
}

/// Reads `cucumber features/cart.feature:4 # Scenario: Adding`, and takes the feature and any row from that file.
fn cucumber_name(project: &Project, line: &str) -> Option<String> {
    let (place, title) = line.strip_prefix("cucumber ")?.split_once(" # ")?;
    let (path, lines) = place.split_once(':')?;
    let (source, title) = (project.read(path), title.split_once(": ")?.1.split(", Examples").next()?);
    let feature = source.lines().find_map(|line| line.strip_prefix("Feature: "))?;
    let own = source.lines().nth(lines.split(':').filter_map(|it| it.parse::<usize>().ok()).max()? - 1)?.trim();
    Some(if own.starts_with('|') { format!("{feature}: {title} {own}") } else { format!("{feature}: {title}") })
}
