//! Files that hold a JSON array of entries. An error names the entry and its field.

use std::io::Read;
use std::path::{Component, Path};

use impact_selector::storage::write_atomically;
use impact_selector::{Error, Result, text};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

const LARGEST_FILE: u64 = 256 << 20;

/// What is wrong with an entry.
pub type Complaint = String;

pub struct Fields(serde_json::Map<String, Value>);

impl Fields {
    pub fn optional<T: DeserializeOwned>(&mut self, name: &str) -> std::result::Result<Option<T>, Complaint> {
        let value = self.0.remove(name).unwrap_or_default();
        // Other fields are the user's own, but a slip of the pen would change the figures unseen.
        if let Some(typed) = self.0.keys().find(|typed| value.is_null() && is_slip(typed, name)) {
            return Err(format!("does `{typed}` mean `{name}`?"));
        }
        serde_json::from_value(value).map_err(|error| format!("`{name}`: {error}"))
    }

    pub fn required<T: DeserializeOwned>(&mut self, name: &str) -> std::result::Result<T, Complaint> {
        self.optional(name)?.ok_or_else(|| format!("`{name}` is missing"))
    }

    /// Text, or a number such as that of a pull request.
    pub fn id(&mut self) -> std::result::Result<String, Complaint> {
        label(&self.required("id")?).ok_or_else(|| "`id` is neither text nor a number".into())
    }
}

/// The same word but for its case, separators or plural.
fn is_slip(typed: &str, name: &str) -> bool {
    let bare = |word: &str| word.to_lowercase().replace(['_', '-'], "").trim_end_matches('s').to_owned();
    bare(typed) == bare(name)
}

fn label(id: &Value) -> Option<String> {
    id.as_str().map(str::to_owned).or_else(|| id.as_number().map(ToString::to_string))
}

/// A path within the project, without any leading `./`.
pub fn project_path(path: &str) -> std::result::Result<String, Complaint> {
    let tidy = path.trim_start_matches("./");
    let is_inside = !tidy.is_empty() && Path::new(tidy).components().all(|part| matches!(part, Component::Normal(_)));
    if is_inside { Ok(tidy.to_owned()) } else { Err(format!("`{path}` is not a path within the project")) }
}

/// `shape` describes an entry, for the hint.
pub fn read<T>(
    path: &Path,
    shape: &str,
    parse: impl Fn(&mut Fields) -> std::result::Result<T, Complaint>,
) -> Result<Vec<T>> {
    let wrong =
        |what: String| Error::usage(format!("{}{what}", path.display()), format!("give a JSON array of {shape}"));
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
        .map_err(|error| wrong(format!(" cannot be read: {error}")))?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(wrong(format!(" is over {} MB", LARGEST_FILE >> 20)));
    }
    let document =
        serde_json::from_slice(&text::normalize(&bytes)).map_err(|error| wrong(format!(" is not JSON: {error}")))?;
    let Value::Array(entries) = document else { return Err(wrong(" is not an array".into())) };
    let parse_entry = |(index, entry): (usize, Value)| {
        let name = entry.get("id").and_then(label).map_or(String::new(), |id| format!(" (`{id}`)"));
        let parsed = match entry {
            Value::Object(fields) => parse(&mut Fields(fields)),
            _ => Err("it is not an object".into()),
        };
        parsed.map_err(|complaint| wrong(format!(", entry {}{name}: {complaint}", index + 1)))
    };
    entries.into_iter().enumerate().map(parse_entry).collect()
}

/// Finds out that a file cannot be written before the work for it, rather than after.
pub fn check_place(path: &Path) -> Result<()> {
    if path.is_dir() {
        return Err(Error::usage(format!("{} is a folder", path.display()), "give `--out` the name of a file"));
    }
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let trial = std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    trial.map(drop).map_err(Error::io("write to", folder))
}

/// One entry a line, so that the file diffs well.
pub fn write(path: &Path, entries: &[impl Serialize]) -> Result<()> {
    let line = |entry| format!("\n{}", serde_json::to_string(entry).expect("plain data always serializes"));
    write_atomically(path, format!("[{}\n]\n", entries.iter().map(line).collect::<Vec<_>>().join(",")).as_bytes())
}
