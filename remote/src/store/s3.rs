//! S3, and whatever speaks its protocol. Credentials come from the standard variables and nowhere else.

use impact_selector::{Error, Result};
use ureq::http::{Method, StatusCode};

use super::signature::{Credentials, escape};
use super::web::{self, Web, parse_url};
use super::{Attempt, Failure, Store, Transfers, variable};
use crate::Name;
use crate::address::shown;

const MOST_PAGES: usize = 100;
const CREDENTIALS_HINT: &str =
    "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION, and that the key may list, read and write there";

pub struct S3<'a> {
    /// The bucket's URL, which ends in a slash.
    bucket: String,
    /// Empty, or ends in a slash.
    prefix: String,
    /// None for a public bucket.
    credentials: Option<Credentials>,
    web: Web<'a>,
}

/// The text of each element of this name. S3's answers nest none in itself, and give these no attributes.
fn elements<'a>(xml: &'a str, name: &str) -> Vec<&'a str> {
    let (open, close) = (format!("<{name}>"), format!("</{name}>"));
    xml.split(&open).skip(1).filter_map(|rest| Some(rest.split_once(&close)?.0)).collect()
}

impl<'a> S3<'a> {
    pub fn new(bucket: &str, prefix: &str, app: &str, transfers: Transfers<'a>) -> Result<Self> {
        let region = variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION")).unwrap_or("us-east-1".into());
        let bucket = match variable("AWS_ENDPOINT_URL_S3").or_else(|| variable("AWS_ENDPOINT_URL")) {
            Some(endpoint) => format!("{}/{bucket}/", endpoint.trim_end_matches('/')),
            // Amazon's certificate covers no name with a further dot.
            None if bucket.contains('.') => format!("https://s3.{region}.amazonaws.com/{bucket}/"),
            None => format!("https://{bucket}.s3.{region}.amazonaws.com/"),
        };
        let credentials = match (variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY")) {
            (Some(id), Some(secret)) => Some(Credentials { id, secret, token: variable("AWS_SESSION_TOKEN"), region }),
            (None, None) => None,
            _ => {
                return Err(Error::usage("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set", "set both"));
            }
        };
        let prefix = if prefix.is_empty() { app.to_owned() } else { format!("{prefix}/{app}") };
        Ok(Self { bucket, prefix, credentials, web: Web::new(&["AWS_CA_BUNDLE", "SSL_CERT_FILE"], transfers)? })
    }

    /// None if the bucket has no such key.
    fn request(&self, method: &Method, rest: &str, body: &[u8]) -> Attempt<Option<Vec<u8>>> {
        let url = parse_url(&format!("{}{rest}", self.bucket)).ok_or_else(|| {
            let hint = "set AWS_ENDPOINT_URL to one such as https://HOST:PORT, and check AWS_REGION";
            Error::usage(format!("`{}` is not a URL", shown(&self.bucket)), hint)
        })?;
        let sign = |credentials: &Credentials| credentials.sign(method, &url, body, jiff::Timestamp::now());
        let answer = self.web.send(method, &url, &self.credentials.as_ref().map(sign).unwrap_or_default(), body)?;
        if answer.status.is_success() {
            return Ok(Some(answer.body));
        }
        // The rest of a complaint may quote the credentials.
        let complaint = String::from_utf8_lossy(&answer.body);
        let code =
            elements(&complaint, "Code").into_iter().find(|code| code.bytes().all(|it| it.is_ascii_alphabetic()));
        if answer.status == StatusCode::NOT_FOUND && method != Method::PUT && code != Some("NoSuchBucket") {
            return Ok(None);
        }
        let detail = code.map_or(String::new(), |code| format!(" ({code})"));
        Err(web::refusal(method, &url, answer.status, &detail, CREDENTIALS_HINT))
    }

    fn key(&self, name: &Name) -> String {
        format!("{}{name}", escape(&self.prefix).replace("%2F", "/"))
    }
}

impl Store for S3<'_> {
    fn list(&self, _: &[String]) -> Attempt<Vec<Name>> {
        let (mut names, mut resume) = (Vec::new(), String::new());
        for _ in 0..MOST_PAGES {
            // In the order that the signature needs.
            let query = format!("?{resume}delimiter=%2F&list-type=2&prefix={}", escape(&self.prefix));
            let page = self.request(&Method::GET, &query, b"")?.unwrap_or_default();
            let page = String::from_utf8_lossy(&page);
            if !page.contains("</ListBucketResult>") {
                return Err(Failure::lasting(
                    format!("{} did not answer with a list of keys", shown(&self.bucket)),
                    "check AWS_ENDPOINT_URL and the bucket's name",
                ));
            }
            names.extend(elements(&page, "Key").into_iter().filter_map(|key| Name::parse(key.rsplit('/').next()?)));
            match elements(&page, "NextContinuationToken").first().filter(|token| !token.is_empty()) {
                Some(token) => resume = format!("continuation-token={}&", escape(&token.replace("&amp;", "&"))),
                None => return Ok(names),
            }
        }
        Err(Failure::lasting(
            format!("{} lists over {MOST_PAGES} pages of keys", shown(&self.bucket)),
            "give the maps a prefix of their own, as in s3://BUCKET/impact",
        ))
    }

    fn get(&self, name: &Name) -> Attempt<Option<Vec<u8>>> {
        self.request(&Method::GET, &self.key(name), b"")
    }

    fn put(&self, name: &Name, packed: &[u8]) -> Attempt<()> {
        self.request(&Method::PUT, &self.key(name), packed).map(drop)
    }

    fn remove(&self, names: &[Name]) -> Attempt<()> {
        names.iter().try_for_each(|name| self.request(&Method::DELETE, &self.key(name), b"").map(drop))
    }
}
