//! Finds the failed tests in what Minitest and RSpec print.

use std::collections::BTreeSet;

pub fn failed_tests(output: &str) -> BTreeSet<&str> {
    let minitest = (output.lines().zip(output.lines().skip(1)))
        .filter(|(heading, _)| heading.ends_with("Failure:") || heading.ends_with("Error:"))
        .filter_map(|(_, line)| minitest_name(line));
    minitest.chain(output.lines().filter_map(rspec_name)).collect()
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
