//! One HTTP request, for both the plain and the S3 store. Its errors hold no credentials, and
//! nothing that the server wrote.

use std::io::Read;

use impact_selector::{Error, Result};
use ureq::http::request::Builder;
use ureq::http::{Method, Request, Response, StatusCode, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};
use ureq::{Agent, AsSendBody, Body, SendBody};

use super::environment::variable;
use super::proxy;
use super::transfers::{Attempt, Failure, Transfers, progress};
use crate::address::{redact, shown};

const LARGEST_COMPLAINT: u64 = 64 << 10;

pub struct Web<'a> {
    agent: Agent,
    transfers: Transfers<'a>,
}

pub struct Answer {
    pub status: StatusCode,
    pub location: Option<String>,
    pub body: Vec<u8>,
}

pub fn parse_url(text: &str) -> Option<Uri> {
    let url: Uri = text.parse().ok()?;
    let host = url.authority()?.as_str().rsplit('@').next()?;
    let has_sound_port = url.port().is_some() || host == url.host()?;
    (matches!(url.scheme_str()?, "http" | "https") && !host.is_empty() && has_sound_port).then_some(url)
}

/// Those in the file that the first of these variables names, else the usual public ones.
fn root_certificates(variables: &[&str]) -> Result<RootCerts> {
    let Some(path) = variables.iter().find_map(|name| variable(name)) else { return Ok(RootCerts::WebPki) };
    let pem = std::fs::read(&path).map_err(Error::io("read the certificates in", path.as_ref()))?;
    let certificate = |item| if let Ok(PemItem::Certificate(certificate)) = item { Some(certificate) } else { None };
    let found: Vec<_> = parse_pem(&pem).take_while(|item| item.is_ok()).filter_map(certificate).collect();
    if found.is_empty() {
        return Err(Error::usage(format!("{path} holds no certificate"), "name a file of certificates in PEM form"));
    }
    Ok(RootCerts::new_with_certs(&found))
}

impl<'a> Web<'a> {
    pub fn new(certificate_variables: &[&str], transfers: Transfers<'a>) -> Result<Self> {
        let silence = Some(transfers.silence);
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!("impact/", env!("CARGO_PKG_VERSION")))
            .tls_config(TlsConfig::builder().root_certs(root_certificates(certificate_variables)?).build())
            .timeout_resolve(silence)
            .timeout_connect(silence)
            .timeout_per_read(silence)
            .timeout_per_write(silence)
            .timeout_global(Some(transfers.longest()));
        Ok(Self { agent: config.build().into(), transfers })
    }

    fn run(&self, url: &Uri, request: Builder, body: impl AsSendBody) -> Attempt<Response<Body>> {
        let malformed = |_| Error::usage("a credential holds a character that HTTP forbids", "set its variable again");
        let request = self.agent.configure_request(request.body(body).map_err(malformed)?);
        self.agent.run(request.proxy(proxy::for_url(url)?).build()).map_err(|error| broken(url, error))
    }

    /// Follows no redirect.
    pub fn send(&self, method: &Method, url: &Uri, headers: &[(&str, String)], body: &[u8]) -> Attempt<Answer> {
        let request = Request::builder().method(method).uri(url);
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let response = if method == Method::PUT {
            let mut reader = progress("Uploading", Some(body.len() as u64)).wrap_read(body);
            let request =
                request.header("content-length", body.len()).header("content-type", "application/octet-stream");
            self.run(url, request, SendBody::from_reader(&mut reader))?
        } else {
            self.run(url, request, ())?
        };
        let (head, content) = response.into_parts();
        let location = head.headers.get("location").and_then(|value| value.to_str().ok()).map(str::to_owned);
        let mut answer = Answer { status: head.status, location, body: Vec::new() };
        if head.status.is_success() {
            self.transfers.check_size(content.content_length().unwrap_or(0))?;
            let reader = progress("Downloading", content.content_length()).wrap_read(content.into_reader());
            let read = reader.take(self.transfers.most_bytes + 1).read_to_end(&mut answer.body);
            self.transfers.check_size(read.map_err(|error| broken(url, error.into()))? as u64)?;
        } else {
            // The status is the news; the rest may be missing.
            let _ = content.into_reader().take(LARGEST_COMPLAINT).read_to_end(&mut answer.body);
        }
        Ok(answer)
    }
}

fn is_distrusted(error: &ureq::Error) -> bool {
    let tls = match error {
        ureq::Error::Rustls(tls) => Some(tls),
        ureq::Error::Io(error) => error.get_ref().and_then(|inner| inner.downcast_ref()),
        _ => None,
    };
    matches!(tls, Some(rustls::Error::InvalidCertificate(_) | rustls::Error::NoCertificatesPresented))
}

fn broken(url: &Uri, error: ureq::Error) -> Failure {
    let place = shown(&url.to_string());
    let said = redact(&error.to_string());
    match error {
        ureq::Error::Timeout(_) => Failure::passing(
            format!("{place} timed out"),
            "check the network, or raise `timeout` under [remote] in impact.toml",
        ),
        _ if is_distrusted(&error) => Failure::lasting(
            format!("cannot trust {place}: {said}"),
            "if your own authority signed its certificate, name that authority's file in SSL_CERT_FILE",
        ),
        _ => Failure::passing(
            format!("the transfer with {place} failed: {said}"),
            "check the address, the network, and HTTPS_PROXY and NO_PROXY",
        ),
    }
}

/// An answer that is not the one hoped for. `credentials` is the hint for one that denies access.
pub fn refusal(method: &Method, url: &Uri, status: StatusCode, detail: &str, credentials: &str) -> Failure {
    let cause = format!("{method} {} was answered with {status}{detail}", shown(&url.to_string()));
    match status.as_u16() {
        401 | 403 => Failure::lasting(cause, credentials),
        408 | 429 | 500 | 502..=504 => Failure::passing(cause, "the server is in trouble; try later"),
        413 => Failure::lasting(cause, "raise the server's limit on uploads (nginx: client_max_body_size)"),
        _ => {
            Failure::lasting(cause, format!("check the address and region, and that the server allows {method} there"))
        }
    }
}
