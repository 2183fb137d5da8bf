//! The places that keep packed maps. A store knows names and bytes, and nothing of what is in them.

mod environment;
mod folder;
mod git;
mod http;
mod interface;
mod proxy;
mod s3;
mod transfers;
mod web;

use impact_selector::{Project, Result};

pub use environment::variable;
pub use interface::Store;
pub use transfers::Transfers;

use crate::address::Address;

pub fn open<'a>(address: Address, project: &'a Project, transfers: Transfers<'a>) -> Result<Box<dyn Store + 'a>> {
    let app = app_folder(project.repo.prefix());
    Ok(match address {
        Address::Git(remote) => Box::new(git::Git::new(remote, &app, project, transfers)?),
        Address::Http(url) => Box::new(http::Http::new(&url, &app, transfers)?),
        Address::S3 { bucket, prefix } => Box::new(s3::S3::new(&bucket, &prefix, &app, transfers)?),
        Address::Folder(path) => Box::new(folder::Folder { path: path.join(app), transfers }),
    })
}

/// Keeps the maps of a repository's apps apart: empty, or a word that suits refs and URLs, and a slash.
fn app_folder(prefix: &str) -> String {
    let spell = |byte: u8| match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' => char::from(byte).to_string(),
        _ => format!("_{byte:02x}"),
    };
    prefix.strip_suffix('/').map_or(String::new(), |folder| folder.bytes().map(spell).collect::<String>() + "/")
}
