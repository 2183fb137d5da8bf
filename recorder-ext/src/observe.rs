//! Turns what a probe saw into keys: paths, constants, translations, tables.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use impact_map_format::Topic;
use rb_sys::VALUE;
use rustc_hash::FxBuildHasher;

use crate::lock::{self, with_recorder};
use crate::recorder::Recorder;
use crate::sites::{Site, Visit};
use crate::source::Event;
use crate::{epoch, libraries, project, sql, variables, vm};

/// Is shown a watched method's receiver and arguments.
pub type Observer = fn(VALUE, &[VALUE]);

pub fn named(name: &str) -> Option<Observer> {
    Some(match name {
        "read" => |_, arguments| first_path(Topic::Read, arguments),
        "write" => |_, arguments| first_path(Topic::Wrote, arguments),
        "rename" => |_, arguments| first_path(Topic::Wrote, arguments.get(1..).unwrap_or_default()),
        "probe" => |_, arguments| first_path(Topic::Probed, arguments),
        "open" => open,
        "resolve" => resolve,
        "spawn" => spawn,
        "list" => list,
        "glob" => glob,
        "constant" => constant,
        "translation" => translation,
        "template" => template,
        "variable" => |_, arguments| variables::read(arguments.get(..1).unwrap_or_default()),
        "variables" => |_, arguments| variables::read(arguments),
        "environment" => |_, _| variables::read_all(),
        "exit" => |_, _| _ = with_recorder(Recorder::finish),
        // Only a warm-up's journal has a use for these.
        "effect" | "pid" => |_, _| {},
        _ => return None,
    })
}

pub fn noting(note: impl FnOnce(&mut Recorder, VALUE)) {
    let fiber = vm::current_fiber();
    with_recorder(|recorder| note(recorder, fiber));
}

/// Notes a String or Symbol, or each one in an Array.
pub fn each_text(topic: Topic, keys: VALUE) {
    noting(|recorder, fiber| {
        vm::each_flattened(keys, &mut |key| _ = vm::with_bytes(key, |key| recorder.note(topic, key, fiber)));
    });
}

/// Notes that an instance of `class` is made. That happens too often to look its name up each time.
pub fn instance(class: VALUE) {
    /// The epoch in which each of the names that are pinned for this was noted.
    static NOTED_IN: [AtomicU32; vm::NAME_PINS] = [const { AtomicU32::new(0) }; vm::NAME_PINS];

    let name = vm::module_name(class);
    let place = FxBuildHasher.hash_one(name) as usize % vm::NAME_PINS;
    let pin = vm::NESTING_PINS + place;
    if lock::is_settled() && vm::pinned(pin) == name && NOTED_IN[place].load(Relaxed) == epoch::current() {
        return;
    }
    each_text(Topic::Instance, name);
    if lock::is_settled() {
        vm::pin(pin, name);
        NOTED_IN[place].store(epoch::current(), Relaxed);
    }
}

pub fn entry(path: &str, line: u32) {
    noting(|recorder, fiber| {
        if let Some(source) = recorder.source(path) {
            recorder.hit(Event::entry(source, line), fiber);
        }
    });
}

pub fn path_bytes(path: VALUE) -> Option<Vec<u8>> {
    vm::with_bytes(vm::path_string(path), <[u8]>::to_vec)
}

fn first_path(topic: Topic, arguments: &[VALUE]) {
    if let Some(first) = arguments.first() {
        path(topic, *first);
    }
}

pub fn path(topic: Topic, path: VALUE) {
    let Some(path) = path_bytes(path) else { return };
    noting(|recorder, fiber| {
        // Loaders, reloaders and reporters stat and read every source file; that is not a use of it.
        if topic == Topic::Probed && !is_deliberate(recorder) {
            return;
        }
        let Some(found) = recorder.project.locate(&path) else { return };
        if topic != Topic::Read || !project::is_source(&found) || is_deliberate(recorder) {
            recorder.note(topic, found.as_bytes(), fiber);
        }
        if topic == Topic::Read && !project::is_source(&found) {
            libraries::file_is_read(recorder, &found, fiber);
        }
    });
}

/// Whether a test, or the project's own code, is what looks at the file system.
fn is_deliberate(recorder: &mut Recorder) -> bool {
    recorder.in_test()
        || vm::caller_path()
            .and_then(
                |caller| if libraries::is_pathname(&caller) { libraries::caller_of_pathname() } else { Some(caller) },
            )
            .and_then(|caller| recorder.project.locate_inside(&caller))
            .is_some_and(|caller| caller.ends_with(".rb"))
}

fn open(_: VALUE, arguments: &[VALUE]) {
    let mode = arguments.get(1).map(|second| vm::option(*second, "mode").unwrap_or(*second));
    let only_writes = mode.is_some_and(|mode| match vm::integer(mode) {
        Some(flags) => flags as i32 & libc::O_ACCMODE == libc::O_WRONLY,
        None => vm::with_bytes(mode, |mode| mode.starts_with(b"w") || mode.starts_with(b"a")) == Some(true),
    });
    // As RSpec opens its file of statuses.
    let updates = libc::O_RDWR | libc::O_CREAT;
    if mode.and_then(vm::integer).is_some_and(|flags| flags as i32 & updates == updates) {
        first_path(Topic::Wrote, arguments);
    }
    first_path(if only_writes { Topic::Wrote } else { Topic::Read }, arguments);
}

/// Bootsnap resolves a YAML or JSON file's path in Ruby, then reads it or its cache in C.
pub fn reads_after_resolving(arguments: &[VALUE]) -> bool {
    let is_data = |path: Vec<u8>| [".yml", ".yaml", ".json"].iter().any(|ending| path.ends_with(ending.as_bytes()));
    let from_bootsnap =
        || vm::caller_path().is_some_and(|caller| memchr::memmem::find(&caller, b"bootsnap/compile_cache").is_some());
    arguments.first().copied().and_then(path_bytes).is_some_and(is_data) || from_bootsnap()
}

fn resolve(_: VALUE, arguments: &[VALUE]) {
    first_path(if reads_after_resolving(arguments) { Topic::Read } else { Topic::Probed }, arguments);
}

/// A command depends on the project's files that it names. If it is kept from the recorder, any Ruby may be among them.
fn spawn(_: VALUE, arguments: &[VALUE]) {
    let has_recorder = |options: &[u8]| memchr::memmem::find(options, b"impact_recorder").is_some();
    let mut is_traced = std::env::var_os("RUBYOPT").is_some_and(|options| has_recorder(options.as_encoded_bytes()));
    let (mut words, mut folder) = (Vec::new(), String::new());
    let mut read = |part: VALUE| {
        let option = |name| Some(String::from_utf8_lossy(&path_bytes(vm::option(part, name)?)?).into_owned());
        words.extend(option("in"));
        folder.extend(option("chdir").map(|chdir| chdir + "/"));
        if let Some(options) = vm::entry(part, "RUBYOPT") {
            is_traced &= vm::with_bytes(options, has_recorder) == Some(true);
        }
        is_traced &= !vm::option(part, "unsetenv_others").is_some_and(rb_sys::macros::TEST);
        let text = String::from_utf8_lossy(&path_bytes(part).unwrap_or_default()).into_owned();
        is_traced &= !["RUBYOPT", "rubyopt", "env -i"].iter().any(|sign| text.contains(sign));
        words.extend(text.split([' ', '"', '\'', ';', '<', '=']).map(str::to_owned).chain([text.clone()]));
    };
    arguments.iter().for_each(|argument| vm::each_flattened(*argument, &mut read));
    noting(|recorder, fiber| {
        let (words, in_test) =
            (words.iter().filter(|word| !word.is_empty() && !project::is_ruby(word)), recorder.in_test());
        for word in words.filter(|_| in_test).flat_map(|word| [word.clone(), format!("{folder}{word}")]) {
            if let Some(path) = recorder.project.locate(word.as_bytes()).filter(|path| recorder.project.has(path)) {
                recorder.note(Topic::Read, path.as_bytes(), fiber);
            }
        }
        if !is_traced && recorder.in_test() {
            recorder.note(Topic::LoadedByChild, impact_map_format::ANY_FILE.as_bytes(), fiber);
        }
    });
}

fn listing(folder: &[u8], pattern: &[u8]) {
    noting(|recorder, fiber| {
        if let Some(key) = recorder.project.locate_glob(folder, pattern).filter(|_| is_deliberate(recorder)) {
            recorder.note(Topic::Listed, key.as_bytes(), fiber);
        }
    });
}

fn list(_: VALUE, arguments: &[VALUE]) {
    if let Some(folder) = arguments.first().copied().and_then(path_bytes) {
        listing(&folder, b"*");
    }
}

/// The base and the patterns.
pub fn globs(arguments: &[VALUE]) -> (Vec<u8>, Vec<Vec<u8>>) {
    let base = arguments.last().and_then(|options| path_bytes(vm::option(*options, "base")?)).unwrap_or_default();
    let mut patterns = Vec::new();
    for argument in arguments {
        vm::each_flattened(*argument, &mut |pattern| patterns.extend(path_bytes(pattern)));
    }
    (base, patterns)
}

fn glob(_: VALUE, arguments: &[VALUE]) {
    let (base, patterns) = globs(arguments);
    patterns.iter().for_each(|pattern| listing(&base, pattern));
}

/// Joins Strings and Symbols, also those in Arrays, and skips anything else.
fn join(parts: &[VALUE], separator: u8) -> Vec<u8> {
    let mut joined = Vec::with_capacity(96);
    for part in parts {
        vm::each_flattened(*part, &mut |piece| {
            vm::with_bytes(piece, |bytes| {
                for word in bytes.split(|byte| *byte == separator).filter(|word| !word.is_empty()) {
                    joined.extend(word);
                    joined.push(separator);
                }
            });
        });
    }
    joined.pop();
    joined
}

fn constant(owner: VALUE, arguments: &[VALUE]) {
    let Some(name) = arguments.first() else { return };
    let key = join(&[vm::module_name(owner), *name], b' ');
    noting(|recorder, fiber| recorder.note(Topic::ConstantLookup, &key, fiber));
}

fn translation(_: VALUE, arguments: &[VALUE]) {
    let key = match *arguments {
        [locale, key, scope, ..] => join(&[locale, scope, key], b'.'),
        _ => join(arguments, b'.'),
    };
    noting(|recorder, fiber| recorder.note(Topic::Translation, &key, fiber));
}

/// The arguments are a template's name and the folders to look in.
fn template(_: VALUE, arguments: &[VALUE]) {
    let [name, folders, ..] = *arguments else { return };
    let mut keys = Vec::new();
    vm::each_flattened(folders, &mut |folder| keys.push(join(&[folder, name], b'/')));
    if keys.is_empty() {
        keys.push(join(&[name], b'/'));
    }
    noting(|recorder, fiber| keys.iter().for_each(|key| recorder.note(Topic::Template, key, fiber)));
}

pub fn sql(statement: VALUE) {
    noting(|recorder, fiber| {
        vm::with_bytes(statement, |sql| sql::each_table(sql, |table| recorder.note(Topic::Table, table, fiber)));
    });
}

pub fn request(path: VALUE) {
    noting(|recorder, fiber| {
        recorder.note(Topic::PathSegment, b"", fiber);
        vm::with_bytes(path, |path| {
            for segment in
                path.split(|byte| matches!(byte, b'/' | b'.')).filter(|part| !part.iter().all(u8::is_ascii_digit))
            {
                recorder.note(Topic::PathSegment, segment, fiber);
            }
        });
    });
}

/// A line that may fill a cache is about to run on `owner`.
pub fn cache_site(site: &'static Site, owner: VALUE) {
    if site.is_handed_block() {
        return libraries::block_begins(site);
    }
    let Some(Visit { is_shared, is_news, is_filling }) = site.visit(owner) else { return };
    // A fill that is under way depends on the value too, though the test may have used it before.
    let is_to_note = is_news || (is_shared && !lock::is_settled());
    if is_to_note || is_filling {
        noting(|recorder, fiber| {
            if is_to_note {
                recorder.note_cache(site, fiber);
            }
            if is_filling && !recorder.within_test() {
                recorder.scopes.begin_site_fill(site, fiber);
            }
        });
    }
}
