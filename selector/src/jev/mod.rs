//! Optional re-ranking by TypeSafe's classifier.
//!
//! `diff` and `candidates` decide what is sent, `protocol` words it, `client` and `cache` get the
//! answers, and `verdict` and `firm` hold the rules for what an answer may do. No failure of Jev's is an error.

mod cache;
mod candidates;
mod client;
mod diff;
mod firm;
mod protocol;
mod verdict;

use std::sync::Arc;
use std::time::Instant;

use serde_json::{Value, json};

use self::cache::Cache;
use self::client::{Client, Failure};
use self::protocol::{Answers, Inquiry, Size};
use crate::change::Change;
use crate::evidence::Findings;
use crate::selection::How;
use crate::{Error, Request, Result, Selection, Selector, text};

/// The most test files that are asked about; a larger selection is a reason to ask.
const MOST_CANDIDATES: usize = 48;

/// What came of asking.
struct Consultation {
    model: String,
    candidates: Vec<String>,
    is_cached: bool,
    answers: std::result::Result<Answers, String>,
}

pub fn rerank(
    selector: &Selector,
    change: &Change,
    findings: &Findings,
    request: &Request,
    selection: &mut Selection,
) -> Result<()> {
    let Some(client) = Client::from_environment().filter(|_| is_needed(selection)) else { return Ok(()) };
    let consultation = consult(&client, selector, change, request, selection)?;
    verdict::apply(selector, change, findings, &consultation, selector.project.config.jev.keep.0, selection)
}

/// The selection at each threshold for keeping a test, from one request.
pub fn sweep(
    selector: &Selector,
    change: &Change,
    findings: &Findings,
    request: &Request,
    thresholds: &[f64],
) -> Result<Vec<Selection>> {
    let client = Client::from_environment()
        .ok_or_else(|| Error::usage("Jev needs a key", "set TYPESAFE_API_KEY, or leave out `--jev`"))?;
    let unlimited = Request { may_ask_jev: false, limits: crate::Limits::default(), ..request.clone() };
    let offline = selector.rank(change, findings, &unlimited)?;
    let consultation =
        is_needed(&offline).then(|| consult(&client, selector, change, request, &offline)).transpose()?;
    let at = |keep: &f64| {
        let mut selection = offline.clone();
        if let Some(consultation) = &consultation {
            verdict::apply(selector, change, findings, consultation, *keep, &mut selection)?;
        }
        request.limits.apply(selector, change, &mut selection)?;
        Ok(selection)
    };
    thresholds.iter().map(at).collect()
}

/// One line for a terminal, if Jev was asked.
pub fn summary(selection: &Selection) -> Option<String> {
    let report = selection.jev.as_ref()?;
    let model = text::printable(report["model"].as_str()?);
    if report["error"].is_string() {
        return Some(format!("Jev ({model}) failed, so this is the offline selection."));
    }
    let number = |name: &str| report[name].as_u64().unwrap_or(0) as usize;
    Some(format!(
        "Jev ({model}): {}, {}{}; added {}, dropped {}{}",
        text::count(number("candidates"), "candidate"),
        text::count(number("tokens"), "token"),
        if report["cached"] == true { ", from the cache" } else { "" },
        text::count(number("added"), "test file"),
        number("dropped"),
        if report["whole_suite"] == true { "; every test depends on the change" } else { "" },
    ))
}

/// What Jev said in favour of a selected test file.
pub(crate) fn reason_for(selection: &Selection, path: &str) -> Option<Arc<str>> {
    let file = selection.jev.as_ref().and_then(|_| selection.tests.iter().find(|file| file.test == path))?;
    file.reasons.last().filter(|reason| reason.starts_with(verdict::REASON)).cloned()
}

pub(crate) fn dropped(selection: &Selection, path: &str) -> bool {
    let dropped = selection.jev.as_ref().and_then(|report| report["dropped_tests"].as_array());
    dropped.is_some_and(|tests| tests.iter().any(|test| test == path))
}

fn is_needed(selection: &Selection) -> bool {
    selection.tests.len() > MOST_CANDIDATES
        || selection.files.iter().any(|file| !matches!(file.how, How::Exact | How::Quiet))
}

/// A blank variable counts as unset, as it does for the vendor's own client.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn consult(
    client: &Client,
    selector: &Selector,
    change: &Change,
    request: &Request,
    selection: &Selection,
) -> Result<Consultation> {
    let settings = &selector.project.config.jev;
    let deadline = Instant::now() + settings.deadline.0;
    let model = (variable("IMPACT_JEV_MODEL").or_else(|| variable("MINITEST_IMPACT_JEV_MODEL")))
        .unwrap_or_else(|| settings.model.clone());
    let intent = request.intent.as_deref().map(|intent| client.without_key(intent));
    let mut files = diff::of_change(selector, change, selection)?;
    files.iter_mut().for_each(|file| file.diff = client.without_key(&file.diff));
    let candidates = candidates::choose(selector, change, selection, &files, intent.as_deref())?;
    let inquiry = Inquiry { model: &model, questions: &settings.questions, intent, files, candidates };

    let body = inquiry.body(Size::FULL);
    let cache = Cache::new(&selector.project, client.endpoint(), &body);
    let cached = cache.read().and_then(|reply| inquiry.answers(&reply).ok());
    let is_cached = cached.is_some();
    let ask = || {
        let reply = match client.post(&body, deadline) {
            Err(Failure::TooLarge) => client.post(&inquiry.body(Size::TRIMMED), deadline),
            other => other,
        };
        let reply = reply.map_err(|failure| failure.to_string())?;
        inquiry.answers(&reply).inspect(|_| cache.write(&reply))
    };
    let answers = cached.map_or_else(ask, Ok);
    let candidates = inquiry.candidates.into_iter().map(|candidate| candidate.path).collect();
    Ok(Consultation { model, candidates, is_cached, answers })
}

impl Consultation {
    /// Each candidate, with the probability that it exercises the change.
    fn verdicts<'a>(&'a self, answers: &'a Answers) -> impl Iterator<Item = (&'a str, f64)> {
        self.candidates.iter().map(String::as_str).zip(answers.exercises.iter().copied())
    }

    /// The `jev` member of the selection, before anything is done about the answers.
    fn report(&self) -> Value {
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
