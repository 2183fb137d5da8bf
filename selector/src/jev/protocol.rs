//! The request's JSON, and the checks on the reply's.

use serde_json::{Map, Value, json};

use super::candidates::Candidate;
use super::diff::{self, FileDiff};
use crate::config::jev::Questions;

const NONE: &str = "none";
const LONGEST_NAME: usize = 160;

/// How many characters each part of the state may take.
#[derive(Clone, Copy)]
pub struct Size {
    diff: usize,
    intent: usize,
    names_of_a_file: usize,
}

impl Size {
    pub const FULL: Self = Self { diff: 12_000, intent: 2000, names_of_a_file: 800 };
    pub const TRIMMED: Self = Self { diff: 4000, intent: 500, names_of_a_file: 0 };
}

pub struct Inquiry<'a> {
    pub model: &'a str,
    pub questions: &'a Questions,
    pub intent: Option<String>,
    pub files: Vec<FileDiff>,
    pub candidates: Vec<Candidate>,
}

pub struct Answers {
    pub model: Option<String>,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// For each candidate, the probability that it exercises the change.
    pub exercises: Vec<f64>,
    /// A candidate's index, and the probability of that choice.
    pub most_direct: Option<(usize, f64)>,
    pub whole_suite: f64,
}

fn start_of(text: &str, characters: usize) -> String {
    text.chars().take(characters).collect()
}

impl Inquiry<'_> {
    pub fn body(&self, size: Size) -> String {
        json!({"model": self.model, "state": self.state(size), "questions": self.questions()}).to_string()
    }

    fn state(&self, size: Size) -> Value {
        let diffs = diff::share(&self.files.iter().map(|file| file.diff.as_str()).collect::<Vec<_>>(), size.diff);
        let file = |(file, diff): (&FileDiff, String)| json!({"path": file.path, "status": file.status, "diff": diff});
        let mut change = json!({"files": self.files.iter().zip(diffs).map(file).collect::<Value>()});
        if let Some(intent) = &self.intent {
            change["intent"] = start_of(intent, size.intent).into();
        }
        let candidate = |candidate: &Candidate| {
            let mut length = 0;
            let names = candidate.names.iter().map(|name| start_of(name, LONGEST_NAME)).take_while(|name| {
                length += name.chars().count();
                length <= size.names_of_a_file
            });
            json!({"path": candidate.path, "tests": names.collect::<Value>()})
        };
        json!({"change": change, "candidates": self.candidates.iter().map(candidate).collect::<Value>()})
    }

    fn questions(&self) -> Map<String, Value> {
        let yes_or_no = |instructions: &str| json!({"type": "noul", "instructions": instructions});
        let mut questions = Map::from_iter([("whole_suite".into(), yes_or_no(&self.questions.whole_suite))]);
        let mut options = Map::from_iter([(NONE.into(), self.questions.none.as_str().into())]);
        for (index, candidate) in self.candidates.iter().enumerate() {
            questions.insert(format!("test_{index}"), yes_or_no(&self.questions.exercises(&candidate.path)));
            options.insert(candidate.path.clone(), Value::Null);
        }
        if !self.candidates.is_empty() {
            let choice = json!({"type": "choice", "instructions": self.questions.most_direct, "criteria": options});
            questions.insert("most_direct".into(), choice);
        }
        questions
    }

    /// All of the answers or none: a reply that is wrong in one place is not trusted in another.
    pub fn answers(&self, reply: &str) -> Result<Answers, String> {
        let reply: Value = serde_json::from_str(reply).map_err(|_| "the reply is malformed: it is not JSON")?;
        let answers = &reply["answers"];
        let yes = |key: &str| probability(key, &answers[key]["noul"]);
        let tokens = |name: &str| reply["usage"][name].as_u64().unwrap_or(0);
        Ok(Answers {
            model: reply["model"].as_str().map(|model| start_of(model, LONGEST_NAME)),
            input_tokens: tokens("input_tokens"),
            output_tokens: tokens("output_tokens"),
            exercises: (0..self.candidates.len()).map(|at| yes(&format!("test_{at}"))).collect::<Result<_, _>>()?,
            most_direct: if self.candidates.is_empty() { None } else { self.choice(&answers["most_direct"])? },
            whole_suite: yes("whole_suite")?,
        })
    }

    fn choice(&self, answer: &Value) -> Result<Option<(usize, f64)>, String> {
        let chosen = answer["choice"].as_str().ok_or("the reply has no answer to `most_direct`")?;
        let index = self.candidates.iter().position(|candidate| candidate.path == chosen);
        if index.is_none() && chosen != NONE {
            return Err("the answer to `most_direct` is not one of the options".into());
        }
        let stated = [&answer["probabilities"][chosen], &answer["confidence"]].into_iter().filter(|it| !it.is_null());
        let stated = stated.map(|value| probability("most_direct", value)).collect::<Result<Vec<_>, _>>()?;
        Ok(index.zip(Some(*stated.first().ok_or("the answer to `most_direct` has no probability")?)))
    }
}

fn probability(key: &str, value: &Value) -> Result<f64, String> {
    match value.as_f64() {
        Some(probability @ 0.0..=1.0) => Ok(probability),
        _ if value.is_null() => Err(format!("the reply has no answer to `{key}`")),
        _ => Err(format!("the answer to `{key}` is not a probability from 0 to 1")),
    }
}
