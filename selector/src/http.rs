//! What every HTTP client here starts from.

use std::sync::Arc;

use ureq::tls::{TlsConfig, TlsConfigBuilder};

/// ureq's TLS defaults with a provider. Every agent needs one: without it an `https` request panics.
pub fn tls_config() -> TlsConfigBuilder {
    TlsConfig::builder().unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
}
