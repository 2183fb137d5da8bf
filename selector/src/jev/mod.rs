//! Optional re-ranking by TypeSafe's classifier.
//!
//! `diff` and `candidates` decide what is sent, `protocol` words it, `client` and `cache` get the
//! answers, and `verdict` and `firm` hold the rules for what an answer may do. No failure of Jev's is an error.

mod cache;
mod candidates;
mod client;
mod consultation;
mod diff;
mod firm;
mod protocol;
mod verdict;

use std::time::Instant;

use self::cache::Cache;
use self::candidates::MOST_CANDIDATES;
use self::client::{Client, Failure, variable};
use self::consultation::Consultation;
use self::protocol::{Inquiry, Size};
use crate::change::Change;
use crate::selection::How;
use crate::{Error, Mapped, Request, Result, Selection, text};
use impact_engine::Findings;

pub fn rerank(
    mapped: Mapped<'_>,
    change: &Change,
    findings: &Findings,
    request: &Request,
    selection: &mut Selection,
) -> Result<()> {
    let Some(client) = Client::from_environment().filter(|_| is_needed(selection)) else { return Ok(()) };
    let consultation = consult(&client, mapped, change, request, selection)?;
    verdict::apply(mapped, change, findings, &consultation, mapped.project.config.jev.keep.0, selection)
}

/// The selection at each threshold for keeping a test, from one request.
pub fn sweep(
    mapped: Mapped<'_>,
    change: &Change,
    findings: &Findings,
    request: &Request,
    offline: &Selection,
    thresholds: &[f64],
) -> Result<Vec<Selection>> {
    let client = Client::from_environment()
        .ok_or_else(|| Error::usage("Jev needs a key", "set TYPESAFE_API_KEY, or leave out `--jev`"))?;
    let consultation = is_needed(offline).then(|| consult(&client, mapped, change, request, offline)).transpose()?;
    let at = |keep: &f64| {
        let mut selection = offline.clone();
        if let Some(consultation) = &consultation {
            verdict::apply(mapped, change, findings, consultation, *keep, &mut selection)?;
        }
        request.limits.apply(mapped, change, &mut selection)?;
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

pub(crate) fn dropped(selection: &Selection, path: &str) -> bool {
    let dropped = selection.jev.as_ref().and_then(|report| report["dropped_tests"].as_array());
    dropped.is_some_and(|tests| tests.iter().any(|test| test == path))
}

fn is_needed(selection: &Selection) -> bool {
    selection.tests.len() > MOST_CANDIDATES
        || selection.files.iter().any(|file| !matches!(file.how, How::Exact | How::Quiet))
}

fn consult(
    client: &Client,
    mapped: Mapped<'_>,
    change: &Change,
    request: &Request,
    selection: &Selection,
) -> Result<Consultation> {
    let settings = &mapped.project.config.jev;
    let deadline = Instant::now() + settings.deadline.0;
    let model = (variable("IMPACT_JEV_MODEL").or_else(|| variable("MINITEST_IMPACT_JEV_MODEL")))
        .unwrap_or_else(|| settings.model.clone());
    let intent = request.intent.as_deref().map(|intent| client.without_key(intent));
    let mut files = diff::of_change(mapped, change, selection)?;
    files.iter_mut().for_each(|file| file.diff = client.without_key(&file.diff));
    let candidates = candidates::choose(mapped, change, selection, &files, intent.as_deref())?;
    let inquiry = Inquiry { model: &model, questions: &settings.questions, intent, files, candidates };

    let body = inquiry.body(Size::FULL);
    let cache = Cache::new(mapped.project, client.endpoint(), &body);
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
