//! What the VM calls: the library's entry point, tracepoints, allocators and the fork handler.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::OnceLock;

use magnus::rb_sys::{AsRawValue, FromRawValue};
use magnus::value::ReprValue;
use magnus::{Error, Module, RClass, RModule, Ruby, Value, kwargs};
use rb_sys::{RUBY_EVENT_B_CALL, RUBY_EVENT_CALL, RUBY_EVENT_LINE, VALUE};

use crate::recorder::{self, with_recorder};
use crate::source::{Hook, Tracing};
use crate::{entries, observe, vm};

const ENTRY_EVENTS: u32 = RUBY_EVENT_CALL | RUBY_EVENT_B_CALL;

/// Defines nothing in a Ruby of another minor version, whose objects are laid out differently.
#[unsafe(export_name = "Init_libimpact_recorder")]
extern "C" fn init() {
    // SAFETY: Ruby exports this constant, three integers in every version.
    let running = unsafe { rb_sys::ruby_api_version };
    if running[..2] != [rb_sys::RUBY_API_VERSION_MAJOR as i32, rb_sys::RUBY_API_VERSION_MINOR as i32] {
        return;
    }
    // SAFETY: Ruby calls this on its own thread. The recorder's state is behind a lock, so any Ractor may call in.
    let ruby = unsafe {
        rb_sys::rb_ext_ractor_safe(true);
        Ruby::get_unchecked()
    };
    // The gem finds out about a failure by the methods that are missing.
    let _ = crate::define(&ruby);
}

pub fn install() {
    extern "C" fn in_forked_child() {
        recorder::note_fork();
    }
    vm::register_pins();
    // SAFETY: the handler only reads the clock and stores to atomics.
    unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) };
}

/// Traces newly compiled code if it belongs to the project. `script` is an eval's source, or nil.
pub fn compiled(ruby: &Ruby, iseq: Value, script: Value) -> Result<(), Error> {
    let Some(path) = vm::text(iseq.funcall::<_, _, Value>("path", ())?.as_raw()) else { return Ok(()) };
    let first_line = if script.is_nil() { 1 } else { iseq.funcall("first_lineno", ())? };
    let fiber = vm::current_fiber();
    let plan = |script: Option<&[u8]>| with_recorder(|recorder| recorder.compiled(&path, script, first_line, fiber));
    let tracing = vm::with_bytes(script.as_raw(), |script| plan(Some(script))).unwrap_or_else(|| plan(None));
    match tracing.flatten() {
        Some(Tracing::Lines(hook)) => {
            trace(ruby, iseq, hook, RUBY_EVENT_LINE)?;
            let needed = entries::needed_in(ruby, hook.source, iseq)?;
            needed.into_iter().try_for_each(|code| trace(ruby, code, hook, ENTRY_EVENTS))
        }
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
    let event = hook.event(line, is_entry);
    if !event.slot.state.is_credited() || !recorder::is_settled() {
        // The fiber matters only to loads and fills.
        let fiber = if recorder::is_settled() { 0 } else { vm::current_fiber() };
        with_recorder(|recorder| recorder.hit(event, fiber));
    }
    // SAFETY: the event is still being delivered.
    let receiver = || unsafe { rb_sys::rb_tracearg_self(details) };
    if event.slot.state.is_site(|| vm::is_module(receiver()))
        && let Some(site) = hook.site(event.line)
    {
        observe::cache_site(site, receiver());
    }
}

type Allocator = unsafe extern "C" fn(VALUE) -> VALUE;

/// Ruby's allocators for plain objects, structs and exceptions. Marshal knows other classes by their
/// allocator, so those are left alone.
static ALLOCATORS: OnceLock<[Option<Allocator>; 3]> = OnceLock::new();

unsafe extern "C" fn allocate<const KIND: usize>(class: VALUE) -> VALUE {
    observe::instance(class);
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
