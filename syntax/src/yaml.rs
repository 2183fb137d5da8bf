//! YAML as a flat map from dotted keys to hashes of their values, with aliases and merges applied.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use saphyr_parser::{Event, Parser, ScalarStyle};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Aliases can make a small file stand for a huge one.
const MOST_KEYS: usize = 500_000;
const DEEPEST: usize = 100;

enum Value {
    /// A scalar or a whole list, with a scalar's text.
    Leaf(u64, String),
    Mapping(u64, BTreeMap<String, Rc<Value>>),
}

impl Value {
    fn hash(&self) -> u64 {
        match self {
            Self::Leaf(hash, _) | Self::Mapping(hash, _) => *hash,
        }
    }
}

/// An unfinished list or mapping: its anchor, whether it is a mapping, and its items so far.
type Open = (usize, bool, Vec<Rc<Value>>);

fn close(is_mapping: bool, items: &[Rc<Value>], merged: &FxHashMap<u64, Vec<Rc<Value>>>) -> Value {
    let hash =
        items.iter().fold(u64::from(is_mapping), |hash, item| xxh3_64_with_seed(&item.hash().to_le_bytes(), hash));
    if !is_mapping {
        return Value::Leaf(hash, String::new());
    }
    let mut entries = BTreeMap::new();
    for pair in items.chunks_exact(2) {
        match &*pair[0] {
            Value::Leaf(_, key) if key == "<<" => {
                for source in merged.get(&pair[1].hash()).map_or(&pair[1..], Vec::as_slice).iter().rev() {
                    if let Value::Mapping(_, inherited) = &**source {
                        entries.extend(inherited.clone());
                    }
                }
            }
            Value::Leaf(_, key) => drop(entries.insert(key.trim_start_matches(':').to_owned(), Rc::clone(&pair[1]))),
            Value::Mapping(hash, _) => drop(entries.insert(hash.to_string(), Rc::clone(&pair[1]))),
        }
    }
    Value::Mapping(hash, entries)
}

fn documents(text: &str) -> Option<Vec<Rc<Value>>> {
    let (mut anchors, mut lists) = (FxHashMap::<usize, Rc<Value>>::default(), FxHashMap::default());
    let mut open: Vec<Open> = vec![(0, false, Vec::new())];
    for event in Parser::new_from_str(text) {
        let (anchor, value) = match event.ok()?.0 {
            Event::Scalar(text, style, anchor, tag) => {
                // Quotes matter: `"true"` is a string.
                let spelling = format!("{}{tag:?}{text}", u8::from(style == ScalarStyle::Plain));
                (anchor, Rc::new(Value::Leaf(xxh3_64(spelling.as_bytes()), text.into_owned())))
            }
            Event::Alias(anchor) => (0, Rc::clone(anchors.get(&anchor)?)),
            ref start @ (Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _)) => {
                open.push((anchor, matches!(start, Event::MappingStart(..)), Vec::new()));
                (open.len() < DEEPEST).then_some(())?;
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let (anchor, is_mapping, items) = open.pop()?;
                let value = Rc::new(close(is_mapping, &items, &lists));
                if !is_mapping {
                    lists.insert(value.hash(), items);
                }
                (anchor, value)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, Rc::clone(&value));
        }
        open.last_mut()?.2.push(value);
    }
    Some(open.pop()?.2)
}

/// None if it is not YAML, or stands for too much.
pub fn flatten(text: &[u8]) -> Option<BTreeMap<String, u64>> {
    let roots = documents(str::from_utf8(text).ok()?)?;
    let mut waiting: Vec<(String, &Value)> = roots.iter().map(|root| (String::new(), &**root)).collect();
    let mut flat = BTreeMap::new();
    for _ in 0..MOST_KEYS {
        match waiting.pop() {
            None => return Some(flat),
            Some((path, Value::Mapping(_, entries))) if !entries.is_empty() => {
                let within = |key| if path.is_empty() { String::clone(key) } else { format!("{path}.{key}") };
                waiting.extend(entries.iter().map(|(key, value)| (within(key), &**value)));
            }
            Some((path, value)) => *flat.entry(path).or_default() ^= value.hash(),
        }
    }
    None
}

/// Whether only lines of comment differ. One that holds ERB is code, and one in a block of text is data.
pub fn differ_only_in_comments(old: &[u8], new: &[u8]) -> bool {
    let is_data = |line: &&[u8]| !line.trim_ascii_start().starts_with(b"#");
    let [old_data, new_data] = [old, new].map(|text| crate::lines::split(text).filter(is_data));
    old_data.eq(new_data)
        && [old, new].iter().all(|text| memchr::memmem::find(text, b"<%").is_none())
        && changed_keys(old, new).is_some_and(|keys| keys.is_empty())
}

/// The keys whose values differ, or that only one version has.
pub fn changed_keys(old: &[u8], new: &[u8]) -> Option<Vec<String>> {
    let (old, new) = rayon::join(|| flatten(old), || flatten(new));
    let (old, new) = (old?, new?);
    let changed = new.iter().filter(|(key, value)| old.get(*key) != Some(value)).map(|(key, _)| key);
    Some(changed.chain(old.keys().filter(|key| !new.contains_key(*key))).cloned().collect())
}

/// Whether YAML has ERB that does more than give a value.
pub fn has_erb_logic(text: &[u8]) -> bool {
    memchr::memmem::find_iter(text, b"<%").any(|at| text.get(at + 2) != Some(&b'='))
}
