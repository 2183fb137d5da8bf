//! `ImpactRecorder::Native::Resident`: what `ruby/lib/impact_runner/resident` calls.

use magnus::rb_sys::AsRawValue;
use magnus::{Error, Module, Object, RArray, RModule, Value, function};

use super::{journal, keeper, proxy, sightings};
use crate::observe::path_bytes;
use crate::{faults, vm};

fn text(value: Value) -> Option<String> {
    vm::text(value.as_raw())
}

fn paths(list: RArray) -> Vec<String> {
    list.into_iter().filter_map(|path| vm::text(vm::path_string(path.as_raw()))).collect()
}

pub fn define(native: RModule) -> Result<(), Error> {
    let resident = native.define_module("Resident")?;
    macro_rules! define {
        ($name:literal / $arity:tt ($($argument:ident: $kind:ty),*) $body:expr) => {
            resident.define_singleton_method($name, function!(|$($argument: $kind),*| faults::contain(|| $body), $arity))?
        };
    }
    define!("attach" / 1 (state: Value) proxy::attach(&text(state).unwrap_or_default()));
    define!("await_end" / 0 () proxy::await_end());

    define!("begin" / 1 (state: Value) keeper::begin(&text(state).unwrap_or_default()));
    define!("warming?" / 0 () journal::is_kept());
    define!("note_read" / 1 (path: Value) path_bytes(path.as_raw()).map(|path| sightings::read(&path)));
    define!("note_features" / 1 (features: RArray) sightings::features(&paths(features)));
    define!("note_missed" / 1 (name: Value) text(name).map(|name| journal::with(|it| it.note_missed_feature(&name))));
    define!("halt" / 2 (has_reached_tests: bool, obstacle: Value) keeper::halt(has_reached_tests, text(obstacle)));

    define!("obstacle" / 0 () keeper::obstacle());
    define!("enter_pause" / 5 (place: Value, seconds: f64, helper: Value, features: RArray, load_path: RArray)
        keeper::enter_pause(text(place).unwrap_or_default(), seconds, text(helper), &paths(features), &paths(load_path)));
    define!("leave_pause" / 1 (first_fork: Option<i32>) keeper::leave_pause(first_fork));
    define!("detach" / 0 () keeper::detach());
    define!("register" / 1 (pid: u32) keeper::register(pid));
    define!("await_order" / 0 () keeper::await_order());
    define!("adopt" / 1 (fork: i32) keeper::adopt(fork));
    define!("resume" / 0 () keeper::resume());
    define!("confirm" / 0 () keeper::confirm());
    Ok(())
}
