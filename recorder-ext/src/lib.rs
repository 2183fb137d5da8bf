//! The Ruby extension: events to per-test sets to shards. It knows nothing of git or selection.
//!
//! `hooks` and `watch` hear events from the VM, `recorder` credits them to scopes, and `flush`
//! appends them to the process's shard. This file binds `ImpactRecorder::Native` for the gem's
//! adapters and probes. All `unsafe` is in `vm`, `hooks` and `watch`.

mod arena;
mod entries;
mod evaluated;
mod flush;
mod hooks;
mod memo_syntax;
mod nesting;
mod observe;
mod project;
mod recorder;
mod sites;
mod source;
mod sql;
mod units;
mod vm;
mod watch;

use impact_map_format::shard::{CaseResult, Record};
use impact_map_format::{Class, Framework, Outcome, Topic};
use magnus::rb_sys::AsRawValue;
use magnus::{Error, Module, Object, RArray, RModule, Ruby, Value, function};

use crate::project::Project;
use crate::recorder::{Recorder, with_recorder};

/// Users' text in any encoding; never calls a method that a test may have stubbed.
fn text(value: Value) -> String {
    vm::text(value.as_raw()).unwrap_or_default()
}

fn texts(list: RArray) -> Vec<String> {
    list.into_iter().map(text).collect()
}

fn topic(ruby: &Ruby, name: Value) -> Result<Topic, Error> {
    vm::with_bytes(name.as_raw(), |name| Topic::named(str::from_utf8(name).ok()?))
        .flatten()
        .ok_or_else(|| Error::new(ruby.exception_arg_error(), "unknown topic"))
}

fn start(ruby_version: String) -> bool {
    let Some((project, shards)) = Project::from_environment() else { return false };
    recorder::install(Recorder::new(project, shards, ruby_version));
    hooks::install();
    true
}

fn end_case(serial: u32, fields: RArray) -> Result<(), Error> {
    let path = text(fields.entry(1)?);
    let result = CaseResult {
        framework: if text(fields.entry(0)?) == "rspec" { Framework::Rspec } else { Framework::Minitest },
        path: project_path(&path).unwrap_or(path),
        line: fields.entry::<i64>(2)?.try_into().unwrap_or(0),
        name: text(fields.entry(3)?),
        locator: text(fields.entry(4)?),
        outcome: match text(fields.entry(5)?).as_str() {
            "passed" => Outcome::Passed,
            "failed" => Outcome::Failed,
            _ => Outcome::Skipped,
        },
        failure: text(fields.entry(6)?),
        micros: 0,
    };
    with_recorder(|recorder| recorder.end_case(serial, result));
    Ok(())
}

fn project_path(path: &str) -> Option<String> {
    with_recorder(|recorder| recorder.project.locate_inside(path.as_bytes()).map(|path| path.to_string())).flatten()
}

fn note(ruby: &Ruby, name: Value, key: Value) -> Result<(), Error> {
    observe::each_text(topic(ruby, name)?, key.as_raw());
    Ok(())
}

fn note_path(ruby: &Ruby, name: Value, path: Value) -> Result<(), Error> {
    observe::path(topic(ruby, name)?, path.as_raw());
    Ok(())
}

fn describe_class(name: Value, foreign: bool, is_module: bool, parents: RArray, methods: RArray, table: Value) {
    let table = vm::text(table.as_raw());
    let class = Class { name: text(name), foreign, is_module, parents: texts(parents), methods: texts(methods), table };
    write(Record::Class(class));
}

fn write(record: Record) {
    with_recorder(|recorder| recorder.write(&record));
}

fn features(paths: RArray) {
    let paths = texts(paths);
    with_recorder(|recorder| paths.iter().for_each(|path| recorder.write_feature(path)));
}

fn begin_group(label: Value) -> Option<u32> {
    let label = text(label);
    with_recorder(|recorder| recorder.begin_group(label)).flatten()
}

fn begin_fill(label: Value, quiet: bool) {
    let (label, fiber) = (text(label), vm::current_fiber());
    with_recorder(|recorder| recorder.begin_fill(label, quiet, fiber));
}

fn end_fill() {
    let fiber = vm::current_fiber();
    with_recorder(|recorder| recorder.end_fill(fiber));
}

fn incomplete(reason: Value) {
    let reason = text(reason);
    with_recorder(|recorder| recorder.incomplete(reason));
}

fn define(ruby: &Ruby) -> Result<(), Error> {
    let native: RModule = ruby.define_module("ImpactRecorder")?.define_module("Native")?;
    native.define_singleton_method("start", function!(start, 1))?;
    native.define_singleton_method("finish", function!(|| _ = with_recorder(Recorder::finish), 0))?;
    native.define_singleton_method("within_test?", function!(|| with_recorder(|it| it.within_test()), 0))?;
    native.define_singleton_method("project_path", function!(|path| project_path(&text(path)), 1))?;

    native.define_singleton_method("compiled", function!(hooks::compiled, 2))?;
    native.define_singleton_method("count_instances", function!(hooks::count_instances, 1))?;
    native.define_singleton_method("watch", function!(watch::install, 4))?;

    native.define_singleton_method("begin_group", function!(begin_group, 1))?;
    native.define_singleton_method("end_group", function!(|serial| _ = with_recorder(|it| it.end_group(serial)), 1))?;
    native.define_singleton_method("begin_case", function!(|| with_recorder(Recorder::begin_case).flatten(), 0))?;
    native.define_singleton_method("end_case", function!(end_case, 2))?;

    native.define_singleton_method("begin_fill", function!(begin_fill, 2))?;
    native.define_singleton_method("end_fill", function!(end_fill, 0))?;

    native.define_singleton_method("note", function!(note, 2))?;
    native.define_singleton_method("note_path", function!(note_path, 2))?;
    native.define_singleton_method("note_entry", function!(|path, line| observe::entry(&text(path), line), 2))?;
    native.define_singleton_method("note_sql", function!(|sql: Value| observe::sql(sql.as_raw()), 1))?;
    native.define_singleton_method("note_request", function!(|path: Value| observe::request(path.as_raw()), 1))?;

    native.define_singleton_method("describe_class", function!(describe_class, 6))?;
    native.define_singleton_method("features", function!(features, 1))?;
    native.define_singleton_method("signal", function!(|name| write(Record::Signal(text(name))), 1))?;
    native.define_singleton_method("incomplete", function!(incomplete, 1))
}
