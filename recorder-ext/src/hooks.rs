//! What the VM calls: tracepoints, allocators and the fork handlers.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::OnceLock;

use magnus::rb_sys::{AsRawValue, FromRawValue};
use magnus::value::ReprValue;
use magnus::{Error, Module, RClass, RModule, Ruby, Value, kwargs};
use rb_sys::{RUBY_EVENT_B_CALL, RUBY_EVENT_CALL, RUBY_EVENT_LINE, VALUE};

use crate::lock::{self, with_recorder};
use crate::resident::{journal, sightings};
use crate::source::{Eval, Event, Hook, Tracing};
use crate::{entries, faults, observe, vm};

const ENTRY_EVENTS: u32 = RUBY_EVENT_CALL | RUBY_EVENT_B_CALL;

pub fn install() {
    with_recorder(|recorder| journal::start(recorder.project.repository()));
    vm::register_pins();
    // SAFETY: the handlers only take and release a lock, read the clock and store to atomics.
    unsafe { libc::pthread_atfork(Some(lock::before_fork), Some(lock::after_fork), Some(lock::after_fork_in_child)) };
}

/// Traces newly compiled code if it belongs to the project. `script` is an eval's source, or nil.
pub fn compiled(ruby: &Ruby, iseq: Value, script: Value) -> Result<(), Error> {
    let Some(path) = vm::text(iseq.funcall::<_, _, Value>("path", ())?.as_raw()) else { return Ok(()) };
    if script.is_nil() && journal::is_kept() {
        sightings::read(path.as_bytes());
    }
    let (first_line, leaves_code) = match script.is_nil() {
        true => (1, true),
        false => (iseq.funcall("first_lineno", ())?, !vm::yielded(ruby, iseq, "each_child")?.is_empty()),
    };
    let fiber = vm::current_fiber();
    let plan = |eval: Option<Eval<'_>>| with_recorder(|recorder| recorder.compiled(&path, eval, fiber));
    let plan_eval = |script: &[u8]| plan(Some(Eval { script, first_line, leaves_code }));
    let tracing = vm::with_bytes(script.as_raw(), plan_eval).unwrap_or_else(|| plan(None));
    match tracing.flatten() {
        Some(Tracing::Lines(hook)) => {
            trace(ruby, iseq, hook, RUBY_EVENT_LINE)?;
            let needed = entries::needed_in(ruby, hook.source, iseq)?;
            needed.into_iter().try_for_each(|code| trace(ruby, code, hook, ENTRY_EVENTS))
        }
        Some(Tracing::OnlyLines(hook)) => trace(ruby, iseq, hook, RUBY_EVENT_LINE),
        Some(Tracing::Entries(hook)) => trace(ruby, iseq, hook, ENTRY_EVENTS),
        Some(Tracing::Everything(hook)) => trace(ruby, iseq, hook, RUBY_EVENT_LINE | ENTRY_EVENTS),
        None => Ok(()),
    }
}

/// Asks for events from this code and all that is nested in it.
fn trace(ruby: &Ruby, iseq: Value, hook: &'static Hook, events: u32) -> Result<(), Error> {
    let data = std::ptr::from_ref(hook).cast_mut().cast();
    // SAFETY: the hook is static, and `on_event` only reads through the pointer. The traced code keeps
    // the tracepoint alive; a reference held here would keep every eval's code alive with it.
    let tracepoint = unsafe { Value::from_raw(rb_sys::rb_tracepoint_new(0, events, Some(on_event), data)) };
    match tracepoint.funcall::<_, _, Value>("enable", (kwargs!(ruby, "target" => iseq),)) {
        // Code with none of these events has nothing to report.
        Err(error) if error.is_kind_of(ruby.exception_arg_error()) => Ok(()),
        other => other.map(drop),
    }
}

unsafe extern "C" fn on_event(tracepoint: VALUE, data: *mut c_void) {
    // SAFETY: `data` is the static hook given to this tracepoint, and an event is being delivered to it.
    let (hook, details, is_entry, line) = unsafe {
        let details = rb_sys::rb_tracearg_from_tracepoint(tracepoint);
        let is_entry = rb_sys::rb_tracearg_event_flag(details) != RUBY_EVENT_LINE;
        let line = if is_entry {
            vm::integer(rb_sys::rb_tracearg_lineno(details))
        } else {
            Some(rb_sys::rb_sourceline().into())
        };
        (&*data.cast::<Hook>(), details, is_entry, line.unwrap_or(0))
    };
    // SAFETY: the event is still being delivered.
    let receiver = || unsafe { rb_sys::rb_tracearg_self(details) };
    faults::contain(|| hear(hook, hook.event(line, is_entry), receiver));
}

#[inline(always)]
fn hear(hook: &'static Hook, event: Event, receiver: impl Fn() -> VALUE) {
    if !event.slot.state.is_credited() || !lock::is_settled() {
        // The fiber matters only to loads and fills.
        let fiber = if lock::is_settled() { 0 } else { vm::current_fiber() };
        with_recorder(|recorder| recorder.hit(event, fiber));
    }
    if event.slot.state.is_site(|| vm::is_module(receiver())) {
        hook.source.sites(event.line).for_each(|site| observe::cache_site(site, receiver()));
    }
    if let Some(script) = hook.script {
        if script.site.get().is_none() {
            // Under the lock, so that no fork comes in the middle.
            with_recorder(|_| script.parse(event));
        }
        script.site.get().into_iter().flatten().for_each(|site| observe::cache_site(site, receiver()));
    }
}

type Allocator = unsafe extern "C" fn(VALUE) -> VALUE;

/// Ruby's allocators for plain objects, structs and exceptions. Marshal knows other classes by their
/// allocator, so those are left alone.
static ALLOCATORS: OnceLock<[Option<Allocator>; 3]> = OnceLock::new();

unsafe extern "C" fn allocate<const KIND: usize>(class: VALUE) -> VALUE {
    faults::contain(|| observe::instance(class));
    let original =
        ALLOCATORS.get().and_then(|allocators| allocators[KIND]).expect("set before any class is given this");
    // SAFETY: this stands in for `original` on this class or its superclass.
    unsafe { original(class) }
}

/// Notes every instance made of a class and its subclasses.
pub fn count_instances(ruby: &Ruby, class: RClass) -> Result<(), Error> {
    // SAFETY: any class may be asked.
    let allocator_of = |class: Value| unsafe { rb_sys::rb_get_alloc_func(class.as_raw()) };
    if ALLOCATORS.get().is_none() {
        let a_struct: Value = ruby.class_object().const_get::<_, RModule>("Process")?.const_get("Tms")?;
        let samples = [ruby.class_object().as_value(), a_struct, ruby.exception_exception().as_value()];
        let _ = ALLOCATORS.set(samples.map(allocator_of));
    }
    let address = |allocator: Option<Allocator>| allocator.map(|function| function as usize);
    let own = address(allocator_of(class.as_value()));
    let wrappers: [Allocator; 3] = [allocate::<0>, allocate::<1>, allocate::<2>];
    let originals = ALLOCATORS.get().into_iter().flatten();
    if let Some((_, wrapper)) =
        originals.zip(wrappers).find(|(original, _)| own.is_some() && address(**original) == own)
    {
        // SAFETY: the wrapper allocates through the very function that it replaces.
        unsafe { rb_sys::rb_define_alloc_func(class.as_raw(), Some(wrapper)) };
    }
    Ok(())
}
