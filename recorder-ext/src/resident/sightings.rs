//! What each watched call adds to the journal.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use impact_checkpoint::inputs::Input;
use impact_checkpoint::listing::{Listing, alternatives};
use rb_sys::VALUE;

use super::journal::{self, absolute};
use crate::lock::with_recorder;
use crate::observe::{self, Observer, path_bytes};
use crate::vm;

/// They copy the whole environment, and use only the variables that count anyway.
const COPIERS: [&str; 3] = ["/bundler", "/rubygems", "/impact_r"];

/// `observer` is the recorder's own for the method.
pub fn named(observer: &str, method: &str) -> Option<Observer> {
    Some(match (observer, method) {
        ("read", _) => |_, arguments| first(arguments, |path| Input::Content(path.into())),
        ("probe", "mtime") => |_, arguments| first(arguments, time),
        ("probe", _) => |_, arguments| first(arguments, |path| Input::Kind(path.into())),
        ("resolve", _) => resolve,
        ("open", _) => open,
        ("list", _) => |_, arguments| first(arguments, |path| Input::Names(Listing::of_folder(&path))),
        ("glob", _) => glob,
        ("write", _) => |_, arguments| effects(arguments.get(..1).unwrap_or_default(), |_| true),
        ("effect", "mkdir" | "symlink") => |_, arguments| effects(arguments, |path| !path.exists()),
        ("effect" | "rename", _) => |_, arguments| effects(arguments, |_| true),
        ("spawn", _) => spawn,
        ("variable", _) => |_, arguments| variables(arguments.get(..1).unwrap_or_default()),
        ("variables", _) => |_, arguments| variables(arguments),
        ("environment", _) => environment,
        ("pid", _) => pid,
        _ => return None,
    })
}

pub fn read(path: &[u8]) {
    journal::with(|journal| journal.note(Input::Content(absolute(path).into())));
}

/// Ruby's own have no path.
pub fn features(loaded: &[String]) {
    let files = loaded.iter().filter(|feature| feature.starts_with('/'));
    journal::with(|journal| files.for_each(|path| journal.note(Input::Content(path.into()))));
}

fn first(arguments: &[VALUE], input: fn(PathBuf) -> Input) {
    if let Some(path) = arguments.first().copied().and_then(path_bytes) {
        journal::with(|journal| journal.note(input(absolute(&path))));
    }
}

/// A folder's time stands for its names, and each atomic save moves it.
fn time(path: PathBuf) -> Input {
    if path.is_dir() { Input::Names(Listing::of_folder(&path)) } else { Input::Time(path.into()) }
}

fn resolve(_: VALUE, arguments: &[VALUE]) {
    let reads = observe::reads_after_resolving(arguments);
    first(arguments, if reads { |path| Input::Content(path.into()) } else { |path| Input::Kind(path.into()) });
}

fn open(_: VALUE, arguments: &[VALUE]) {
    let mode = arguments.get(1).map(|second| vm::option(*second, "mode").unwrap_or(*second));
    let flags = mode.and_then(vm::integer).map_or(0, |flags| flags as i32);
    let letters = mode.and_then(vm::text).unwrap_or_default();
    // A log grows with each run, which no later boot would notice.
    if flags & libc::O_APPEND != 0 || letters.starts_with('a') {
    } else if flags & libc::O_ACCMODE != libc::O_RDONLY || letters.starts_with('w') || letters.contains('+') {
        effects(&arguments[..1], |_| true);
    } else {
        first(arguments, |path| Input::Content(path.into()));
    }
}

fn effects(paths: &[VALUE], has_effect: fn(&PathBuf) -> bool) {
    for path in paths.iter().filter_map(|path| path_bytes(*path)).map(|path| absolute(&path)) {
        journal::with(|it| if has_effect(&path) { it.note_effect(path) } else { it.note(Input::Kind(path.into())) });
    }
}

fn glob(_: VALUE, arguments: &[VALUE]) {
    let (base, patterns) = observe::globs(arguments);
    journal::with(|journal| {
        for pattern in patterns.iter().flat_map(|pattern| alternatives(pattern)) {
            let listing = Listing::of_glob(&absolute(&base), &pattern);
            journal.note(listing.map_or_else(|path| Input::Kind(path.into()), Input::Names));
        }
    });
}

/// Of what a command reads, only the files that it names are known.
fn spawn(_: VALUE, arguments: &[VALUE]) {
    let mut texts = Vec::new();
    arguments.iter().for_each(|argument| vm::each_flattened(*argument, &mut |part| texts.extend(path_bytes(part))));
    let words = texts.iter().flat_map(|text| text.split(|byte| b" \"';<=".contains(byte)).chain([&text[..]]));
    words.filter(|word| absolute(word).is_file()).for_each(read);
}

fn variables(names: &[VALUE]) {
    let names = Vec::from_iter(names.iter().filter_map(|name| vm::with_bytes(*name, <[u8]>::to_vec)));
    journal::with(|journal| journal.environment.read.extend(names.into_iter().map(OsString::from_vec)));
}

fn environment(_: VALUE, _: &[VALUE]) {
    let caller = String::from_utf8_lossy(&vm::caller_path().unwrap_or_default()).into_owned();
    journal::with(|journal| journal.environment.was_listed |= !COPIERS.iter().any(|it| caller.contains(it)));
}

/// Libraries ask for the pid to notice a fork. A project asks to tell its main process from one.
fn pid(_: VALUE, _: &[VALUE]) {
    let Some(caller) = vm::caller_path() else { return };
    if with_recorder(|it| it.project.locate_inside(&caller).is_some_and(|own| it.project.traces(&own))) == Some(true) {
        journal::with(|journal| journal.obstacle = Some("it asks for its process id"));
    }
}
