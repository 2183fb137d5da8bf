//! Finds the failed tests in what Minitest, test-unit, RSpec and Cucumber print.

use std::collections::BTreeSet;

use crate::support::Project;

pub fn failed_tests(output: &str) -> BTreeSet<String> {
    let minitest = (output.lines().zip(output.lines().skip(1)))
        .filter(|(heading, _)| heading.ends_with("Failure:") || heading.ends_with("Error:"))
        .filter_map(|(_, line)| minitest_name(line));
    let others = output.lines().filter_map(test_unit_name);
    minitest.chain(output.lines().filter_map(rspec_name)).map(str::to_owned).chain(others).collect()
}

/// Reads `Failure: test_total(CartTest)`, and `Error: test_total(CartTest): oops`.
fn test_unit_name(line: &str) -> Option<String> {
    let (method, rest) = line.strip_prefix("Failure: ").or(line.strip_prefix("Error: "))?.split_once('(')?;
    Some(format!("{}#{method}", rest.split_once(')')?.0)).filter(|_| method.starts_with("test"))
}

/// Reads `CartTest#test_total [test/cart_test.rb:6]:`, where the location is optional.
fn minitest_name(line: &str) -> Option<&str> {
    let line = line.strip_suffix(':')?;
    let method = line.find("#test_")?;
    match line[method..].find(" [") {
        Some(length) if line.ends_with(']') => Some(&line[..method + length]),
        _ => Some(line),
    }
}

/// Reads `rspec ./spec/cart_spec.rb:4 # Cart adds prices`.
fn rspec_name(line: &str) -> Option<&str> {
    Some(line.strip_prefix("rspec ")?.split_once(" # ")?.1)
}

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
