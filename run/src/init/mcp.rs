//! Adds `impact mcp` to a client's settings, and leaves every byte that was there as it was.

use std::io::{ErrorKind, Write};
use std::path::Path;

use impact_selector::storage::write_atomically;
use impact_selector::{Error, Project, Result, conventions};
use serde_json::{Value, json};

pub const USUAL_FILE: &str = ".mcp.json";
const NAME: &str = "impact";

/// Says whether it did. An entry of that name is left alone, whatever it holds.
pub fn add_server(project: &Project, path: &Path) -> Result<bool> {
    let key = if path.ends_with(".vscode/mcp.json") { "servers" } else { "mcpServers" };
    let server = server(project, path);
    let refuse = |cause: &str| {
        Error::usage(
            format!("cannot add to {}: {cause}", path.display()),
            format!("correct it, or add this under `{key}` yourself: \"{NAME}\": {server}"),
        )
    };
    let old = match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        other => other.map_err(Error::io("read", path))?,
    };
    let old = String::from_utf8(old).map_err(|_| refuse("it is not UTF-8 text"))?;
    let (mark, text) = old.split_at(if old.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 });
    let text = if text.trim().is_empty() { "{}\n" } else { text };
    let mut wanted: Value = serde_json::from_str(text).map_err(|error| refuse(&format!("it is not JSON: {error}")))?;
    let has_servers = wanted.get(key).is_some();
    let servers = wanted.as_object_mut().and_then(|all| all.entry(key).or_insert(json!({})).as_object_mut());
    let servers = servers.ok_or_else(|| refuse(&format!("it has no object `{key}`")))?;
    if servers.insert(NAME.into(), server.clone()).is_some() {
        return Ok(false);
    }
    let (member, depth) = match has_servers {
        true => (format!("\"{NAME}\": {server:#}"), 2),
        false => (format!("\"{key}\": {:#}", json!({NAME: server})), 1),
    };
    // The right place is the one that gives the wanted value.
    let mut tries = text.match_indices('{').map(|(at, _)| with_member(text, at + 1, &member, depth));
    let new = tries.find(|new| serde_json::from_str::<Value>(new).is_ok_and(|found| found == wanted));
    replace(path, &format!("{mark}{}", new.ok_or_else(|| refuse("it has a key twice"))?)).map(|()| true)
}

fn server(project: &Project, settings: &Path) -> Value {
    let locks = |name: &&str| {
        let lock = std::fs::read(project.root.join(name)).unwrap_or_default();
        String::from_utf8_lossy(&lock).lines().any(|line| line.starts_with("    impact ("))
    };
    // A client starts its servers in the folder that it has open, which is the app's unless the settings lie outside.
    let settings = impact_selector::git::normalize(&project.folder.join(settings));
    let below = project.repo.prefix().trim_end_matches('/');
    match (settings.starts_with(&project.root) || below.is_empty(), conventions::LOCK_FILES.iter().find(|it| locks(it)))
    {
        (true, None) => json!({"command": NAME, "args": ["mcp"]}),
        (true, Some(_)) => json!({"command": "bundle", "args": ["exec", NAME, "mcp"]}),
        (false, None) => json!({"command": NAME, "args": ["mcp", "--project", below]}),
        (false, Some(lock)) => json!({
            "command": "bundle",
            "args": ["exec", NAME, "mcp", "--project", below],
            "env": {"BUNDLE_GEMFILE": format!("{below}/{}", if *lock == "gems.locked" { "gems.rb" } else { "Gemfile" })},
        }),
    }
}

/// Puts a member first in the object that opens just before `at`, and lies `depth` objects deep.
fn with_member(text: &str, at: usize, member: &str, depth: usize) -> String {
    let (before, after) = text.split_at(at);
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let margin = |depth: usize| format!("{line_end}{}", "  ".repeat(depth));
    let member = format!("\n{member}").replace('\n', &margin(depth));
    match after.trim_start() {
        rest if rest.starts_with('}') => format!("{before}{member}{}{rest}", margin(depth - 1)),
        _ => format!("{before}{member},{after}"),
    }
}

/// Such a file may hold tokens, so it keeps its permissions, and a link stays a link.
fn replace(path: &Path, text: &str) -> Result<()> {
    let Ok(real) = path.canonicalize() else { return write_atomically(path, text.as_bytes()) };
    let write = || {
        let mut draft = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
        draft.write_all(text.as_bytes())?;
        draft.as_file().set_permissions(real.metadata()?.permissions())?;
        draft.persist(&real).map(drop).map_err(|error| error.error)
    };
    write().map_err(Error::io("write", path))
}
