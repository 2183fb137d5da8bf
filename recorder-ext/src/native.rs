//! `ImpactRecorder::Native`: what the gem's adapters and probes call.

use impact_map_format::shard::{CaseResult, Record};
use impact_map_format::{Class, Framework, Outcome, Topic};
use magnus::rb_sys::AsRawValue;
use magnus::{Error, Module, Object, RArray, RClass, RModule, Ruby, Value, function};

use crate::lock::{self, with_recorder};
use crate::project::Project;
use crate::recorder::Recorder;
use crate::{faults, hooks, observe, vm, watch};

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
    faults::install(shards.clone());
    lock::install(Recorder::new(project, shards, ruby_version));
    hooks::install();
    true
}

fn end_case(serial: u32, fields: RArray) -> Result<(), Error> {
    let path = text(fields.entry(1)?);
    let result = CaseResult {
        framework: match text(fields.entry(0)?).as_str() {
            "rspec" => Framework::Rspec,
            "test-unit" => Framework::TestUnit,
            "cucumber" => Framework::Cucumber,
            _ => Framework::Minitest,
        },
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
    with_recorder(|recorder| recorder.scopes.begin_fill(label, quiet, fiber));
}

fn end_fill() {
    let fiber = vm::current_fiber();
    with_recorder(|recorder| recorder.scopes.nesting.end_fill(fiber));
}

fn incomplete(reason: Value) {
    let reason = text(reason);
    with_recorder(|recorder| recorder.incomplete(reason));
}

pub fn define(ruby: &Ruby) -> Result<(), Error> {
    let native: RModule = ruby.define_module("ImpactRecorder")?.define_module("Native")?;
    // Defines a method that gives nil from the first panic on. Only one marked `try` may raise.
    macro_rules! define {
        ($name:literal / $arity:tt ($($argument:ident: $kind:ty),*) try $body:expr) => {
            native.define_singleton_method(
                $name,
                function!(|$($argument: $kind),*| faults::contain(|| $body).transpose(), $arity),
            )?
        };
        ($name:literal / $arity:tt ($($argument:ident: $kind:ty),*) $body:expr) => {
            native.define_singleton_method($name, function!(|$($argument: $kind),*| faults::contain(|| $body), $arity))?
        };
    }
    define!("start" / 1 (version: String) start(version));
    define!("finish" / 0 () with_recorder(Recorder::finish));
    define!("within_test?" / 0 () with_recorder(|it| it.within_test()));
    define!("project_path" / 1 (path: Value) project_path(&text(path)));

    define!("compiled" / 2 (ruby: &Ruby, code: Value, script: Value) try hooks::compiled(ruby, code, script));
    define!("count_instances" / 1 (ruby: &Ruby, class: RClass) try hooks::count_instances(ruby, class));
    define!("watch" / 4
        (ruby: &Ruby, owner: Value, name: String, original: String, observer: String)
        try watch::install(ruby, owner, name, original, observer));

    define!("begin_group" / 1 (label: Value) begin_group(label));
    define!("end_group" / 1 (serial: u32) with_recorder(|it| it.end_group(serial)));
    define!("begin_case" / 0 () with_recorder(Recorder::begin_case).flatten());
    define!("end_case" / 2 (serial: u32, fields: RArray) try end_case(serial, fields));

    define!("begin_fill" / 2 (label: Value, quiet: bool) begin_fill(label, quiet));
    define!("end_fill" / 0 () end_fill());

    define!("note" / 2 (ruby: &Ruby, topic: Value, key: Value) try note(ruby, topic, key));
    define!("note_path" / 2 (ruby: &Ruby, topic: Value, path: Value) try note_path(ruby, topic, path));
    define!("note_entry" / 2 (path: Value, line: u32) observe::entry(&text(path), line));
    define!("note_sql" / 1 (sql: Value) observe::sql(sql.as_raw()));
    define!("note_request" / 1 (path: Value) observe::request(path.as_raw()));

    define!("describe_class" / 6
        (name: Value, foreign: bool, is_module: bool, parents: RArray, methods: RArray, table: Value)
        describe_class(name, foreign, is_module, parents, methods, table));
    define!("features" / 1 (paths: RArray) features(paths));
    define!("signal" / 1 (name: Value) write(Record::Signal(text(name))));
    define!("incomplete" / 1 (reason: Value) incomplete(reason));
    define!("fault" / 1 (fault: Value) faults::report(&text(fault)));
    define!("rehearse_panic" / 0 () lock::rehearse_panic());
    Ok(())
}
