//! Which proxy a request goes through, by the rules of curl and git. ureq's own choice ignores the
//! scheme, and goes around a proxy that it cannot use.

use impact_selector::{Error, Result};
use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

use super::environment::variable;

fn first_set(names: &[&'static str]) -> Option<(&'static str, String)> {
    names.iter().find_map(|name| Some((*name, variable(name)?)))
}

pub fn for_url(url: &Uri) -> Result<Option<Proxy>> {
    let own =
        if url.scheme_str() == Some("https") { ["https_proxy", "HTTPS_PROXY"] } else { ["http_proxy", "HTTP_PROXY"] };
    let Some((name, address)) = first_set(&own).or_else(|| first_set(&["all_proxy", "ALL_PROXY"])) else {
        return Ok(None);
    };
    if first_set(&["no_proxy", "NO_PROXY"]).is_some_and(|(_, list)| is_exempt(url, &list)) {
        return Ok(None);
    }
    // The address may hold a password, so only its variable is named.
    match Proxy::new(&address) {
        Ok(proxy) if matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https) => Ok(Some(proxy)),
        _ => Err(Error::usage(
            format!("{name} is not the address of an HTTP proxy"),
            "set it to http://HOST:PORT, or list the remote's host in NO_PROXY",
        )),
    }
}

/// A name in the list also covers the hosts below it.
fn is_exempt(url: &Uri, list: &str) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']).to_ascii_lowercase();
    let with_port = url.port_u16().map(|port| format!("{host}:{port}"));
    list.to_ascii_lowercase().split([',', ' ']).any(|entry| {
        let domain = entry.trim_start_matches(['*', '.']);
        let covers =
            |name: &String| name.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
        entry == "*" || (!domain.is_empty() && (covers(&host) || with_port.as_ref().is_some_and(covers)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exemption_covers_a_host_and_those_below_it() {
        let url = "https://maps.Shop.invalid:8443/index".parse().unwrap();
        for list in ["*", "shop.invalid", "other, .shop.invalid", "*.shop.invalid", "maps.shop.invalid:8443"] {
            assert!(is_exempt(&url, list), "{list}");
        }
        for list in ["", ",", "hop.invalid", "maps", "maps.shop.invalid:443"] {
            assert!(!is_exempt(&url, list), "{list}");
        }
    }
}
