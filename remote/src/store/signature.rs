//! AWS Signature Version 4, in headers, so that no URL holds a credential.

use aws_lc_rs::{digest, hmac};
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ureq::http::{Method, Uri};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const ALGORITHM: &str = "AWS4-HMAC-SHA256";

pub struct Credentials {
    pub id: String,
    pub secret: String,
    pub token: Option<String>,
    pub region: String,
}

pub fn escape(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn sha256(bytes: &[u8]) -> String {
    hex(digest::digest(&digest::SHA256, bytes).as_ref())
}

fn keyed_hash(key: Vec<u8>, text: &str) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes()).as_ref().to_vec()
}

impl Credentials {
    /// The headers for a request whose path and query are escaped, and whose query is sorted.
    pub fn sign(&self, method: &Method, url: &Uri, body: &[u8], at: Timestamp) -> Vec<(&'static str, String)> {
        let (time, content) = (at.strftime("%Y%m%dT%H%M%SZ").to_string(), sha256(body));
        let host = url.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
        let mut headers =
            vec![("host", host.to_owned()), ("x-amz-content-sha256", content.clone()), ("x-amz-date", time.clone())];
        headers.extend(self.token.clone().map(|token| ("x-amz-security-token", token)));

        let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
        let lines: String = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
        let request =
            [method.as_str(), url.path(), url.query().unwrap_or_default(), &lines, &names, &content].join("\n");
        let scope = format!("{}/{}/s3/aws4_request", at.strftime("%Y%m%d"), self.region);
        let key = scope.split('/').fold(format!("AWS4{}", self.secret).into_bytes(), keyed_hash);
        let signature = hex(&keyed_hash(key, &[ALGORITHM, &time, &scope, &sha256(request.as_bytes())].join("\n")));
        headers.push((
            "authorization",
            format!("{ALGORITHM} Credential={}/{scope}, SignedHeaders={names}, Signature={signature}", self.id),
        ));
        headers
    }
}
