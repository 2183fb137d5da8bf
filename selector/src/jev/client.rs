//! HTTP, with the vendor's rules for retries, inside one deadline. No text from here holds the key.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use serde_json::Value;
use ureq::http::{HeaderMap, Uri};

const BASE_URL: &str = "https://api.typesafe.ai";
const RETRIES: u32 = 2;
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// A server that asks for a longer wait gets the usual one.
const LONGEST_ASKED_WAIT: f64 = 60.0;
const LARGEST_REPLY: u64 = 1 << 20;
const LONGEST_DETAIL: usize = 200;
/// A shorter key is a placeholder, and hiding it would garble ordinary words.
const SHORTEST_KEY: usize = 6;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("the request is over the model's token limit, even when trimmed (HTTP 400, max_tokens_exceeded)")]
    TooLarge,
    #[error("{0}")]
    Final(String),
    /// With how long the server asked to wait.
    #[error("{0}")]
    Passing(String, Option<Duration>),
}

pub struct Client {
    key: String,
    endpoint: String,
}

impl Client {
    /// None without a key. The endpoint is no setting, so that a checkout cannot redirect the key.
    pub fn from_environment() -> Option<Self> {
        let key = variable("TYPESAFE_API_KEY")?;
        let base = variable("TYPESAFE_BASE_URL").unwrap_or_else(|| BASE_URL.into());
        Some(Self { key, endpoint: format!("{}/v1/systemone", base.trim_end_matches('/')) })
    }

    pub fn endpoint(&self) -> &str {
        &self.endpoint
    }

    pub fn without_key(&self, text: &str) -> String {
        if self.key.len() < SHORTEST_KEY { text.to_owned() } else { text.replace(&self.key, "[key]") }
    }

    pub fn post(&self, body: &str, deadline: Instant) -> Result<String, Failure> {
        let mut retry = 0;
        loop {
            match self.try_once(body, retry, deadline) {
                Err(Failure::Passing(cause, asked)) if retry < RETRIES => {
                    let wait = asked.unwrap_or_else(|| backoff(retry));
                    if Instant::now() + wait >= deadline {
                        return Err(Failure::Final(format!("{cause}, and a retry would miss the deadline")));
                    }
                    std::thread::sleep(wait);
                    retry += 1;
                }
                other => return other,
            }
        }
    }

    fn try_once(&self, body: &str, retry: u32, deadline: Instant) -> Result<String, Failure> {
        if !self.key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Failure::Final("TYPESAFE_API_KEY has characters that no key has; set it again".into()));
        }
        let is_web = |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https"));
        let uri = (self.endpoint.parse().ok().filter(is_web))
            .ok_or_else(|| Failure::Final("TYPESAFE_BASE_URL is not an http or https address".into()))?;
        let mut config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!("impact/", env!("CARGO_PKG_VERSION")))
            .timeout_global(Some(deadline.saturating_duration_since(Instant::now())));
        if matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            config = config.proxy(None);
        }
        let mut request = (config.build().new_agent().post(uri))
            .header("Authorization", format!("Bearer {}", self.key))
            .header("Content-Type", "application/json");
        if retry > 0 {
            request = request.header("X-TypeSafe-Retry-Count", retry.to_string());
        }
        let mut response = request.send(body).map_err(|error| self.broken(&error))?;
        let bytes = response.body_mut().with_config().limit(LARGEST_REPLY).read_to_vec();
        let text = |bytes: Vec<u8>| self.without_key(&String::from_utf8_lossy(&bytes));
        match response.status().as_u16() {
            200..=299 => bytes.map(text).map_err(|error| self.broken(&error)),
            status => Err(self.refusal(status, response.headers(), &bytes.map(text).unwrap_or_default())),
        }
    }

    fn broken(&self, error: &ureq::Error) -> Failure {
        match error {
            ureq::Error::Timeout(_) => Failure::Final("the request timed out: no answer came by the deadline".into()),
            ureq::Error::BodyExceedsLimit(_) => Failure::Final("the answer is over 1 MB".into()),
            _ => Failure::Passing(self.without_key(&format!("the connection failed ({error})")), None),
        }
    }

    fn refusal(&self, status: u16, headers: &HeaderMap, body: &str) -> Failure {
        if status == 413 || (status == 400 && body.contains("max_tokens_exceeded")) {
            return Failure::TooLarge;
        }
        let advice = match status {
            400 | 404 => "; check IMPACT_JEV_MODEL and TYPESAFE_BASE_URL",
            401 | 403 => "; check TYPESAFE_API_KEY",
            _ => "",
        };
        let detail = serde_json::from_str(body).map_or(String::new(), |body: Value| describe(&body["detail"]));
        let detail: String = self.without_key(&detail).chars().take(LONGEST_DETAIL).collect();
        let cause = format!("HTTP {status}{}{detail}{advice}", if detail.is_empty() { "" } else { ": " });
        match status {
            408 | 429 | 500..=599 => Failure::Passing(cause, asked_wait(headers, crate::storage::seconds_now())),
            _ => Failure::Final(cause),
        }
    }
}

/// An error's `detail` is a string, an object or a list.
fn describe(detail: &Value) -> String {
    match detail {
        Value::String(text) => text.clone(),
        Value::Array(problems) => problems.first().map_or(String::new(), describe),
        _ => ["message", "msg", "error_type"].iter().find_map(|name| detail[name].as_str()).unwrap_or("").to_owned(),
    }
}

/// Doubles with each retry, and up to a quarter is taken off at random.
fn backoff(retry: u32) -> Duration {
    let chance = (RandomState::new().hash_one(retry) % 1000) as f64 / 1000.0;
    (FIRST_WAIT * (1 << retry)).mul_f64(1.0 - chance / 4.0)
}

fn asked_wait(headers: &HeaderMap, now: u64) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let until = |date: &str| Some(http_date(date)?.saturating_sub(now) as f64);
    let seconds = (header("retry-after-ms").and_then(|text| Some(text.parse::<f64>().ok()? / 1000.0)))
        .or_else(|| header("retry-after").and_then(|text| text.parse().ok().or_else(|| until(text))))?;
    (0.0..=LONGEST_ASKED_WAIT).contains(&seconds).then(|| Duration::from_secs_f64(seconds))
}

/// Seconds since 1970. Git's parser reads the same dates, given a numeric zone.
fn http_date(text: &str) -> Option<u64> {
    let time = gix::date::parse(&format!("{}+0000", text.strip_suffix("GMT")?), None).ok()?;
    time.seconds.try_into().ok()
}

/// A blank variable counts as unset, as it does for the vendor's own client.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_in_each_form_and_obeyed_up_to_a_minute() {
        let wait = |name: &'static str, value: &str| {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            asked_wait(&headers, 784_111_770).map(|wait| wait.as_millis())
        };
        assert_eq!(wait("retry-after", "2"), Some(2000));
        assert_eq!(wait("retry-after-ms", "250"), Some(250));
        assert_eq!(wait("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"), Some(7000));
        assert_eq!(["61", "-1", "NaN", "soon"].map(|value| wait("retry-after", value)), [None; 4]);
    }
}
