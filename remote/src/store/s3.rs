//! S3, and whatever speaks its protocol. Credentials come from the standard variables and nowhere else.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use impact_selector::{Error, Result};
use md5::{Digest, Md5};
use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};
use serde::Deserialize;
use ureq::http::{Method, StatusCode};

use super::environment::variable;
use super::interface::Store;
use super::transfers::{Attempt, Failure, Transfers};
use super::web::{self, Web, parse_url};
use crate::Name;
use crate::address::shown;

const MOST_PAGES: usize = 100;
/// The signature is in the URL's query, which no message shows. S3 allows clocks to differ by this much.
const SIGNATURE_LIFE: Duration = Duration::from_mins(15);
const CREDENTIALS_HINT: &str =
    "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION, and that the key may list, read and write there";

pub struct S3<'a> {
    bucket: Bucket,
    /// Empty, or ends in a slash.
    prefix: String,
    /// None for a public bucket.
    credentials: Option<Credentials>,
    web: Web<'a>,
}

/// An answer, by its root element. Services differ in their XML namespaces, so those are not looked at.
#[derive(Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
enum Document {
    ListBucketResult {
        #[serde(default)]
        contents: Vec<Object>,
        next_continuation_token: Option<String>,
    },
    Error {
        code: String,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Object {
    key: String,
}

fn document(xml: &[u8]) -> Option<Document> {
    quick_xml::de::from_str(&String::from_utf8_lossy(xml)).ok()
}

/// At Amazon, unless another endpoint is given.
fn bucket(name: &str, region: &str, endpoint: Option<String>) -> Result<Bucket> {
    // Amazon's certificate covers no name with a further dot.
    let suits_a_host = name.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == b'-');
    let style = if endpoint.is_none() && suits_a_host { UrlStyle::VirtualHost } else { UrlStyle::Path };
    let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
    let endpoint = endpoint.unwrap_or_else(|| format!("https://s3.{region}.{domain}"));
    let bucket = endpoint.parse().ok().and_then(|url| Bucket::new(url, style, name.to_owned(), region.to_owned()).ok());
    bucket.ok_or_else(|| not_a_url(&endpoint))
}

fn not_a_url(text: &str) -> Error {
    let hint = "set AWS_ENDPOINT_URL to one such as https://HOST:PORT, and check AWS_REGION";
    Error::usage(format!("`{}` is not a URL", shown(text)), hint)
}

impl<'a> S3<'a> {
    pub fn new(name: &str, prefix: &str, app: &str, transfers: Transfers<'a>) -> Result<Self> {
        let region = variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION")).unwrap_or("us-east-1".into());
        let bucket = bucket(name, &region, variable("AWS_ENDPOINT_URL_S3").or_else(|| variable("AWS_ENDPOINT_URL")))?;
        let credentials = match (variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY")) {
            (Some(id), Some(secret)) => Some(match variable("AWS_SESSION_TOKEN") {
                Some(token) => Credentials::new_with_token(id, secret, token),
                None => Credentials::new(id, secret),
            }),
            (None, None) => None,
            _ => {
                return Err(Error::usage("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set", "set both"));
            }
        };
        let prefix = if prefix.is_empty() { app.to_owned() } else { format!("{prefix}/{app}") };
        Ok(Self { bucket, prefix, credentials, web: Web::new(&["AWS_CA_BUNDLE", "SSL_CERT_FILE"], transfers)? })
    }

    /// None if the bucket has no such key.
    fn request<'r>(&self, method: &Method, mut action: impl S3Action<'r>, body: &[u8]) -> Attempt<Option<Vec<u8>>> {
        // The server refuses an upload that was damaged on its way, and with Object Lock any that has no checksum.
        let checksum = (method == Method::PUT).then(|| ("content-md5", BASE64_STANDARD.encode(Md5::digest(body))));
        checksum.iter().for_each(|(name, value)| action.headers_mut().insert(*name, value.clone()));
        let url = action.sign(SIGNATURE_LIFE);
        let url = parse_url(url.as_str()).ok_or_else(|| not_a_url(self.bucket.base_url().as_str()))?;
        let answer = self.web.send(method, &url, checksum.as_slice(), body)?;
        if answer.status.is_success() {
            return Ok(Some(answer.body));
        }
        // The rest of a complaint may quote the credentials.
        let code = match document(&answer.body) {
            Some(Document::Error { code }) if code.bytes().all(|it| it.is_ascii_alphabetic()) => Some(code),
            _ => None,
        };
        if answer.status == StatusCode::NOT_FOUND && method != Method::PUT && code.as_deref() != Some("NoSuchBucket") {
            return Ok(None);
        }
        let detail = code.as_ref().map_or(String::new(), |code| format!(" ({code})"));
        let refusal = web::refusal(method, &url, answer.status, &detail, CREDENTIALS_HINT);
        Err(match code.as_deref() {
            // These come with status 400, though the network is at fault.
            Some("RequestTimeout" | "BadDigest") => Failure::passing(Error::from(refusal).cause, "check the network"),
            _ => refusal,
        })
    }

    fn key(&self, name: &Name) -> String {
        format!("{}{name}", self.prefix)
    }
}

impl Store for S3<'_> {
    fn list(&self, _: &[String]) -> Attempt<Vec<Name>> {
        let (mut names, mut resume) = (Vec::new(), None);
        let place = shown(self.bucket.base_url().as_str());
        for _ in 0..MOST_PAGES {
            // A listing is a GET of the bucket itself.
            let mut action = self.bucket.get_object(self.credentials.as_ref(), "");
            for (name, value) in [("list-type", "2"), ("delimiter", "/"), ("prefix", &self.prefix)] {
                action.query_mut().insert(name, value);
            }
            resume.into_iter().for_each(|token: String| action.query_mut().insert("continuation-token", token));
            let page = self.request(&Method::GET, action, b"")?.unwrap_or_default();
            let Some(Document::ListBucketResult { contents, next_continuation_token }) = document(&page) else {
                let hint = "check AWS_ENDPOINT_URL and the bucket's name";
                return Err(Failure::lasting(format!("{place} did not answer with a list of keys"), hint));
            };
            names.extend(contents.iter().filter_map(|object| Name::parse(object.key.rsplit('/').next()?)));
            resume = next_continuation_token.filter(|token| !token.is_empty());
            if resume.is_none() {
                return Ok(names);
            }
        }
        Err(Failure::lasting(
            format!("{place} lists over {MOST_PAGES} pages of keys"),
            "give the maps a prefix of their own, as in s3://BUCKET/impact",
        ))
    }

    fn get(&self, name: &Name) -> Attempt<Option<Vec<u8>>> {
        self.request(&Method::GET, self.bucket.get_object(self.credentials.as_ref(), &self.key(name)), b"")
    }

    fn put(&self, name: &Name, packed: &[u8]) -> Attempt<()> {
        self.request(&Method::PUT, self.bucket.put_object(self.credentials.as_ref(), &self.key(name)), packed).map(drop)
    }

    fn remove(&self, names: &[Name]) -> Attempt<()> {
        names.iter().map(|name| self.key(name)).try_for_each(|key| {
            self.request(&Method::DELETE, self.bucket.delete_object(self.credentials.as_ref(), &key), b"").map(drop)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_is_in_the_domain_of_its_region() {
        let url = |name, region| bucket(name, region, None).unwrap().base_url().to_string();
        assert_eq!(url("maps", "eu-west-1"), "https://maps.s3.eu-west-1.amazonaws.com/");
        assert_eq!(url("maps", "cn-north-1"), "https://maps.s3.cn-north-1.amazonaws.com.cn/");
        assert_eq!(url("our.maps", "cn-northwest-1"), "https://s3.cn-northwest-1.amazonaws.com.cn/our.maps/");
        assert!(bucket("maps", "no region", None).is_err());
    }
}
