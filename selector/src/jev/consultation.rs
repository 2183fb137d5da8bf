//! What came of asking.

use serde_json::{Value, json};

use super::protocol::Answers;

pub struct Consultation {
    pub model: String,
    pub candidates: Vec<String>,
    pub is_cached: bool,
    pub answers: std::result::Result<Answers, String>,
}

impl Consultation {
    /// Each candidate, with the probability that it exercises the change.
    pub fn verdicts<'a>(&'a self, answers: &'a Answers) -> impl Iterator<Item = (&'a str, f64)> {
        self.candidates.iter().map(String::as_str).zip(answers.exercises.iter().copied())
    }

    /// The `jev` member of the selection, before anything is done about the answers.
    pub fn report(&self) -> Value {
        let answers = self.answers.as_ref().ok();
        let (input, output) = answers.map_or((0, 0), |answers| (answers.input_tokens, answers.output_tokens));
        let probabilities = answers.into_iter().flat_map(|answers| self.verdicts(answers));
        json!({
            "model": answers.and_then(|answers| answers.model.as_ref()).unwrap_or(&self.model),
            "candidates": self.candidates.len(),
            "tokens": input.saturating_add(output),
            "input_tokens": input,
            "output_tokens": output,
            "cached": self.is_cached,
            "answers": probabilities.map(|(test, yes)| json!({"test": test, "probability": yes})).collect::<Value>(),
            "most_direct": null,
            "whole_suite": false,
            "added": 0,
            "dropped": 0,
            "dropped_tests": [],
            "error": self.answers.as_ref().err(),
        })
    }
}
