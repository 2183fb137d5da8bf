//! The change as text that may leave the machine.

use crate::change::{Change, ChangedFile, Version, as_text, read_file};
use crate::git::EntryKind;
use crate::selection::How;
use crate::text::{extension, file_name};
use crate::{Mapped, Result, Selection, conventions};
use impact_syntax::lines;

const MOST_FILES: usize = 100;
const CONTEXT_LINES: usize = 2;
const CUT: &str = "\n[cut]";

pub struct FileDiff {
    pub path: String,
    pub status: &'static str,
    /// Empty for a file that is withheld, binary or too large.
    pub diff: String,
}

/// The files that the rules understood least come first.
pub fn of_change(mapped: Mapped<'_>, change: &Change, selection: &Selection) -> Result<Vec<FileDiff>> {
    let settings = &mapped.project.config.jev;
    let is_listed = |path: &str| is_secret(path) || settings.withhold.matches(path);
    let secret_blobs: Vec<_> =
        change.files.iter().filter(|file| is_listed(&file.path)).flat_map(versions).map(|it| &it.entry.id).collect();
    let mut reports: Vec<_> = selection.files.iter().collect();
    reports.sort_by_key(|report| (report.how == How::Quiet, report.how == How::Exact));

    let mut files = Vec::new();
    for report in reports.into_iter().take(MOST_FILES) {
        let path = report.path.clone();
        let Some(file) = change.file(&path) else {
            files.push(FileDiff { path, status: "planned", diff: String::new() });
            continue;
        };
        let status = match (&file.old, &file.new) {
            (None, _) => "added",
            (_, None) => "deleted",
            _ => "modified",
        };
        // A secret stays one under a new name, and what git ignores was never meant to be shared.
        let is_withheld = is_listed(&path)
            || versions(file).any(|version| secret_blobs.contains(&&version.entry.id))
            || mapped.map.find_file(&path)?.is_some_and(|(_, entry)| entry.ignored);
        let diff = if is_withheld { None } else { of_file(mapped, change, file) };
        files.push(FileDiff { path, status, diff: diff.unwrap_or_default() });
    }
    Ok(files)
}

fn versions(file: &ChangedFile) -> impl Iterator<Item = &Version> {
    file.old.iter().chain(&file.new)
}

/// Credentials, keys and environment files, by their paths.
fn is_secret(path: &str) -> bool {
    const ENDINGS: &[&str] = &[
        "key", "pem", "enc", "p8", "p12", "pfx", "ppk", "jks", "keystore", "gpg", "asc", "crt", "der", "kdbx",
        "tfvars", "tfstate",
    ];
    const STARTS: &[&str] = &[
        ".env",
        "id_rsa",
        "id_dsa",
        "id_ecdsa",
        "id_ed25519",
        ".netrc",
        ".npmrc",
        ".pgpass",
        ".htpasswd",
        ".pypirc",
        "database.yml",
    ];
    const FOLDERS: &[&str] = &[".env", ".ssh", ".aws", ".gnupg", ".bundle", ".kamal", ".docker"];
    const WORDS: &[&str] = &["credential", "secret", "password", "api_key", "apikey", "private_key", "service_account"];
    let path = path.to_lowercase();
    let name = file_name(&path);
    let is_code = (conventions::is_ruby(&path) || conventions::is_template(&path))
        && path.split('/').any(|folder| matches!(folder, "app" | "lib" | "test" | "spec"))
        && !conventions::is_boot(&path);
    STARTS.iter().any(|start| name.starts_with(start))
        || name.split('.').skip(1).any(|ending| ending == "env" || ENDINGS.contains(&ending))
        || path.split('/').any(|folder| FOLDERS.contains(&folder))
        || !is_code
            && (WORDS.iter().any(|word| path.replace('-', "_").contains(word))
                || !conventions::is_locale(&path)
                    && extension(&path) != "rb"
                    && path.split(['/', '.', '_', '-']).any(|word| matches!(word, "key" | "keys")))
}

fn of_file(mapped: Mapped<'_>, change: &Change, file: &ChangedFile) -> Option<String> {
    let repo = &mapped.project.repo;
    let text = |version: &Option<Version>, is_on_disk: bool| {
        let Some(Version { entry, text }) = version else { return Some(Vec::new()) };
        let read =
            || if is_on_disk { read_file(repo, &file.path, entry.kind) } else { repo.blob_if_at_hand(&entry.id) };
        let text = text.clone().or_else(|| (entry.kind == EntryKind::File).then(read)?.and_then(as_text))?;
        memchr::memmem::find(&text, b"PRIVATE KEY").is_none().then_some(text)
    };
    Some(unified(&text(&file.old, false)?, &text(&file.new, change.head.is_none())?))
}

fn unified(old: &[u8], new: &[u8]) -> String {
    let (before, after): (Vec<_>, Vec<_>) = (lines::split(old).collect(), lines::split(new).collect());
    let mut out = String::new();
    let mut shown = 0;
    for hunk in lines::hunks(old, new) {
        let [removed, added] = [hunk.old, hunk.new].map(|range| range.start as usize - 1..range.end as usize - 1);
        let context = removed.start.saturating_sub(CONTEXT_LINES).max(shown)..removed.start;
        shown = removed.end;
        out += &format!("@@ line {}\n", added.start + 1);
        for (mark, lines) in [(' ', &before[context]), ('-', &before[removed]), ('+', &after[added])] {
            for line in lines {
                out.extend([&*mark.to_string(), String::from_utf8_lossy(line).trim_end(), "\n"]);
            }
        }
    }
    out
}

/// Cuts the texts to `budget` characters in all. Each has an equal share, and what a short one leaves goes to the rest.
pub fn share(texts: &[&str], mut budget: usize) -> Vec<String> {
    let mut by_length: Vec<_> = texts.iter().map(|text| text.chars().count()).zip(0..).collect();
    by_length.sort_unstable();
    let mut shares = vec![String::new(); texts.len()];
    for (served, (length, index)) in by_length.into_iter().enumerate() {
        let share = length.min(budget / (texts.len() - served));
        budget -= share;
        shares[index] = match share.checked_sub(CUT.len()) {
            _ if share == length => texts[index].to_owned(),
            Some(kept) => texts[index].chars().take(kept).chain(CUT.chars()).collect(),
            None => String::new(),
        };
    }
    shares
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_diff_does_not_crowd_out_the_others() {
        let (long, longer) = ("é".repeat(500), "x".repeat(9000));
        let shares = share(&[&longer, "short", &long], 205);
        assert_eq!(shares.iter().map(|text| text.chars().count()).collect::<Vec<_>>(), [100, 5, 100]);
    }

    #[test]
    fn secrets_are_told_from_code_about_secrets() {
        let secrets = ".env .env.test api/prod.env config/master.key config/credentials/test.yml.enc config/secrets.yml \
            config/initializers/secret_token.rb certs/Server.PEM deploy/id_rsa config/keys/stripe.txt deploy_key";
        secrets.split(' ').for_each(|path| assert!(is_secret(path), "{path}"));
        let others = "app/models/credential.rb app/views/passwords/new.html.erb config/environment.rb data/monkeys.csv";
        others.split(' ').for_each(|path| assert!(!is_secret(path), "{path}"));
    }
}
