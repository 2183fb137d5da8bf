//! Writes a project out as text, with its `require`s, comments and layout.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Framework, Node, Part, Piece, Project, Role, Value};

/// Each path's text.
pub type Files = BTreeMap<String, String>;

/// Some look like code, or name what the code names.
const COMMENTS: &[&str] = &["# The total, at the usual rate.", "# @cost ||= price", "# def call; end", "# private"];

pub fn files(project: &Project) -> Files {
    let (helper, helper_path, framework) = match project.framework {
        Framework::Minitest => ("test_helper", "test/test_helper.rb", "require \"minitest/autorun\"\n"),
        Framework::RSpec => ("spec_helper", "spec/spec_helper.rb", ""),
    };
    let mut files = Files::from([
        (helper_path.into(), format!("{framework}require \"app\"\n")),
        ("lib/app.rb".into(), boot(project)),
    ]);
    for part in &project.parts {
        for (place, file) in part.files.iter().enumerate().filter(|(_, file)| file.present) {
            let mut text = String::new();
            if place == 0 {
                let uses = part.uses();
                let required = project.parts.iter().filter(|it| it.role == Role::Required && uses.contains(&it.id));
                let features = part.is_tests().then_some(helper).into_iter().chain(required.map(feature));
                text.extend(features.map(|feature| format!("require \"{feature}\"\n")));
            }
            let is_ruby = file.path.ends_with(".rb");
            let indent = if is_ruby { ["  ", "  ", "  ", "    ", "\t"][file.layout % 5] } else { "  " };
            Writer { project, is_ruby, indent, text: &mut text }.nodes(&file.nodes, 0);
            files.insert(file.path.clone(), text);
        }
    }
    files
}

fn feature(part: &Part) -> &str {
    part.files[0].path.trim_start_matches("lib/").trim_end_matches(".rb")
}

fn boot(project: &Project) -> String {
    let with_role = |role| project.parts.iter().filter(move |part| part.role == role);
    let mut text = String::new();
    for part in with_role(Role::Autoloaded) {
        let uses = part.calls.iter().chain(part.offers.iter().map(|offer| &offer.constant));
        let constants: BTreeSet<&str> = uses.filter_map(|it| it.split(|it: char| !it.is_alphabetic()).next()).collect();
        text.extend(constants.iter().map(|constant| format!("autoload :{constant}, \"{}\"\n", feature(part))));
    }
    text.extend(with_role(Role::Booted).map(|part| format!("require \"{}\"\n", feature(part))));
    text
}

struct Writer<'a> {
    project: &'a Project,
    is_ruby: bool,
    indent: &'a str,
    text: &'a mut String,
}

impl Writer<'_> {
    fn nodes(&mut self, nodes: &[Node], depth: usize) {
        for node in nodes.iter().filter(|node| node.present) {
            let layout = if self.is_ruby { node.layout } else { 0 };
            let comment = COMMENTS[layout % COMMENTS.len()];
            match layout % 13 {
                1 => self.write(comment, depth),
                2..5 => self.text.push('\n'),
                _ => {}
            }
            if let Some(line) = self.on_one_line(node, layout) {
                self.write(&line, depth);
                continue;
            }
            for clause in &node.clauses {
                let mut line = self.line(&clause.line);
                if layout % 3 == 1 && line.starts_with('@') {
                    line = line.replacen(" = ", "=", 1).replacen(" ||= ", "||=", 1);
                }
                if layout % 17 == 1 {
                    line = format!("{line} {comment}");
                }
                self.write(&line, depth);
                self.nodes(&clause.body, depth + 1);
            }
        }
    }

    /// A method of one statement, between semicolons or with no `end`.
    fn on_one_line(&self, node: &Node, layout: usize) -> Option<String> {
        let [head, _] = &node.clauses[..] else { return None };
        let [statement] = &head.body[..] else { return None };
        let [body] = &statement.clauses[..] else { return None };
        let (head, body) = (self.line(&head.line), self.line(&body.line));
        match layout % 11 {
            _ if !node.starts_with("def ") || !statement.present || head.contains('=') => None,
            1 => Some(format!("{head}; {body}; end")),
            2 => Some(format!("{head} = ({body})")),
            _ => None,
        }
    }

    fn write(&mut self, lines: &str, depth: usize) {
        for (place, line) in lines.lines().enumerate() {
            self.text.extend([&self.indent.repeat(depth + place.min(1)), line, "\n"]);
        }
    }

    fn line(&self, pieces: &[Piece]) -> String {
        let text = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Number(number) => number.to_string(),
            Piece::Value(it) => value(it),
            Piece::Choice(choices) => choices[0].clone(),
            Piece::Expected(case) => self.project.expected.get(case).unwrap_or(&0).to_string(),
            Piece::Cases => String::new(),
        };
        pieces.iter().map(text).collect()
    }
}

fn value(it: &Value) -> String {
    match it {
        Value::Number(number) => number.to_string(),
        Value::Call(_, text) => text.clone(),
        Value::Form(form, operands) => {
            let operands = operands.iter().map(value).chain([String::new()]);
            form.split('_').zip(operands).map(|(text, operand)| format!("{text}{operand}")).collect()
        }
    }
}
