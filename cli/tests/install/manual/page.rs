//! The manual's pages, as their prose and their code blocks.

use std::fs;

use crate::in_checkout;

pub struct Page {
    /// From the root of the checkout.
    pub path: String,
    pub text: String,
    /// The lines outside code blocks.
    pub prose: Vec<String>,
    pub blocks: Vec<Block>,
}

pub struct Block {
    pub language: String,
    pub lines: Vec<String>,
}

#[derive(Debug)]
pub struct Command {
    /// Without its comment.
    pub line: String,
    pub status: i32,
    /// What a `console` block shows below it.
    pub output: Vec<String>,
}

/// The README, then `docs/` by name.
pub fn all() -> Vec<Page> {
    let names = fs::read_dir(in_checkout("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let mut paths = Vec::from_iter(names.map(|name| format!("docs/{}", name.display())));
    paths.retain(|path| path.ends_with(".md"));
    paths.sort();
    ["README.md"].into_iter().chain(paths.iter().map(String::as_str)).map(Page::read).collect()
}

impl Page {
    pub fn read(path: &str) -> Self {
        let text = fs::read_to_string(in_checkout(path)).unwrap_or_else(|error| panic!("{path}: {error}"));
        let (mut prose, mut blocks, mut open) = (Vec::new(), Vec::new(), None::<Block>);
        for line in text.lines() {
            match (line.trim_start().strip_prefix("```"), &mut open) {
                (Some(language), None) => open = Some(Block { language: language.into(), lines: Vec::new() }),
                (Some(_), Some(_)) => blocks.extend(open.take()),
                (None, Some(block)) => block.lines.push(line.into()),
                (None, None) => prose.push(line.into()),
            }
        }
        assert!(open.is_none(), "{path} leaves a code block open");
        Self { path: path.into(), text, prose, blocks }
    }

    /// As GitHub makes them.
    pub fn anchors(&self) -> Vec<String> {
        let headings = self.prose.iter().filter(|line| line.starts_with('#'));
        let is_kept = |letter: &char| letter.is_alphanumeric() || "-_ ".contains(*letter);
        let kept = headings.map(|line| String::from_iter(line.chars().filter(is_kept)));
        kept.map(|words| words.trim().to_lowercase().replace(' ', "-")).collect()
    }

    pub fn links(&self) -> Vec<&str> {
        let rests = self.prose.iter().flat_map(|line| line.split("](").skip(1));
        rests.filter_map(|rest| Some(rest.split_once(')')?.0)).collect()
    }

    /// What stands between backticks.
    pub fn spans(&self) -> Vec<String> {
        self.prose.join(" ").split('`').skip(1).step_by(2).map(str::to_owned).collect()
    }
}

impl Block {
    pub fn commands(&self) -> Vec<Command> {
        let prompt = match self.language.as_str() {
            "sh" => "",
            "console" => "$ ",
            _ => return Vec::new(),
        };
        let mut commands: Vec<Command> = Vec::new();
        for text in self.lines.join("\n").replace("\\\n", "").lines() {
            let Some(typed) = text.strip_prefix(prompt) else {
                commands.last_mut().expect("a console block starts with a command").output.push(text.into());
                continue;
            };
            let (line, comment) = typed.split_once(" # ").unwrap_or((typed, ""));
            let status = comment.strip_prefix("exits ").map_or(0, |status| status.parse().expect("an exit status"));
            commands.push(Command { line: line.trim().into(), status, output: Vec::new() });
        }
        commands
    }
}
