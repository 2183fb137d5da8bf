//! Reads a scenario file. Knows nothing of what the steps do.

/// A `--- NAME ARGUMENT` heading and the lines under it.
pub struct Step<'a> {
    pub line: usize,
    pub name: &'a str,
    pub argument: &'a str,
    pub body: String,
}

/// The steps of a scenario, without the description that opens it.
pub fn steps(text: &str) -> Vec<Step<'_>> {
    let mut steps: Vec<Step> = Vec::new();
    for (index, line) in text.lines().enumerate() {
        if let Some((name, argument)) = heading(line) {
            steps.push(Step { line: index + 1, name, argument, body: String::new() });
        } else if let Some(step) = steps.last_mut() {
            step.body.extend([line, "\n"]);
        }
    }
    steps
}

fn heading(line: &str) -> Option<(&str, &str)> {
    let rest = line.strip_prefix("--- ")?;
    let (name, argument) = rest.split_once(' ').unwrap_or((rest, ""));
    (!name.is_empty()).then_some((name, argument))
}

impl Step<'_> {
    /// The body's lines, each split at its first space.
    pub fn pairs(&self) -> Result<Vec<(&str, &str)>, String> {
        self.body
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| line.split_once(' ').ok_or_else(|| format!("the scenario is wrong: `{line}` needs two parts")))
            .collect()
    }

    /// The body read as a diff: the text before and the text after.
    pub fn sides(&self) -> (String, String) {
        let without = |mark: char| {
            self.body
                .lines()
                .filter(|line| !line.starts_with(mark))
                .flat_map(|line| line.chars().skip(1).chain(['\n']))
                .collect()
        };
        (without('+'), without('-'))
    }
}
