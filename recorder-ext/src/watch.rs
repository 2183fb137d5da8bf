//! Shows the arguments of a method, such as `File.read`, to an observer before it runs.
//!
//! The method is replaced where it stands by a C function that calls the original under another
//! name. A prepended module would recurse for ever under `Minitest::Mock`'s and others' aliasing,
//! and a Ruby wrapper would shift the caller that warnings and errors report.
#![allow(unsafe_code)]

use std::ffi::{CString, c_int};
use std::sync::OnceLock;

use magnus::rb_sys::AsRawValue;
use magnus::value::ReprValue;
use magnus::{Error, Ruby, Value};
use rb_sys::{ID, VALUE};

use crate::observe::{self, Observer};
use crate::resident::{journal, sightings};
use crate::{faults, vm};

type Wrapper = unsafe extern "C" fn(c_int, *const VALUE, VALUE) -> VALUE;

macro_rules! wrappers {
    ($($tens:literal)*) => { [$(wrappers!(@ones $tens: 0 1 2 3 4 5 6 7 8 9)),*] };
    (@ones $tens:literal: $($one:literal)*) => { [$(call_through::<{ $tens * 10 + $one }>),*] };
}

/// A C method is not told which method it is, so each watched one has a function of its own.
const WRAPPERS: [[Wrapper; 10]; 12] = wrappers!(0 1 2 3 4 5 6 7 8 9 10 11);
/// The original method, the recorder's observer, and the journal's.
static WATCHED: [OnceLock<(ID, Observer, Option<Observer>)>; 120] = [const { OnceLock::new() }; 120];

/// A call on its way to the original method.
struct Call {
    receiver: VALUE,
    original: ID,
    count: c_int,
    arguments: *const VALUE,
    keywords: c_int,
    has_returned: bool,
}

unsafe extern "C" fn call_through<const SLOT: usize>(count: c_int, arguments: *const VALUE, receiver: VALUE) -> VALUE {
    let (original, observer, journals) = *WATCHED[SLOT].get().expect("set before the method is defined");
    // SAFETY: Ruby passes `count` arguments. `call` outlives both functions that are given its
    // address, and nothing here needs dropping if the original raises.
    unsafe {
        let given = if count > 0 { std::slice::from_raw_parts(arguments, count as usize) } else { &[] };
        faults::contain(|| observer(receiver, given));
        if let Some(observer) = journals.filter(|_| journal::is_kept()) {
            faults::contain(|| observer(receiver, given));
        }
        let keywords = rb_sys::rb_keyword_given_p();
        let mut call = Call { receiver, original, count, arguments, keywords, has_returned: false };
        let call = (&raw mut call) as VALUE;
        rb_sys::rb_ensure(Some(call_original), call, Some(after_original), call)
    }
}

unsafe extern "C" fn call_original(call: VALUE) -> VALUE {
    // SAFETY: this is the address of a live `Call`. With no block function, `rb_block_call_kw` passes
    // on the caller's block.
    unsafe {
        let call = &mut *(call as *mut Call);
        let result =
            rb_sys::rb_block_call_kw(call.receiver, call.original, call.count, call.arguments, None, 0, call.keywords);
        call.has_returned = true;
        result
    }
}

/// An error's backtrace names the method twice, for the wrapper and for the original. The gem takes one out.
unsafe extern "C" fn after_original(call: VALUE) -> VALUE {
    // SAFETY: this is the address of a live `Call`, and Ruby's pending error is nil or an exception.
    // Ruby puts that error back afterwards.
    unsafe {
        let (call, error) = (&*(call as *const Call), rb_sys::rb_errinfo());
        if !call.has_returned && error != rb_sys::Qnil as VALUE {
            let arguments = [error, rb_sys::macros::ID2SYM(call.original)];
            let _ = magnus::rb_sys::protect(|| {
                let watch = rb_sys::rb_path2class(c"ImpactRecorder::Watch".as_ptr());
                rb_sys::rb_funcallv(watch, vm::intern("hide_from"), 2, arguments.as_ptr())
            });
        }
    }
    rb_sys::Qnil as VALUE
}

/// Watches the instance method `name` of `owner`, which the gem has aliased as `original`.
pub fn install(ruby: &Ruby, owner: Value, name: String, original: String, observer: String) -> Result<(), Error> {
    let refuse = |why: &'static str| Error::new(ruby.exception_arg_error(), why);
    let journals = sightings::named(&observer, &name);
    let observer = observe::named(&observer).ok_or_else(|| refuse("unknown observer"))?;
    let name =
        CString::new(name).ok().filter(|_| vm::is_module(owner.as_raw())).ok_or_else(|| refuse("not a method"))?;
    let watched = (vm::intern(&original), observer, journals);
    let slot = WATCHED.iter().position(|slot| slot.set(watched).is_ok()).ok_or_else(|| refuse("too many watches"))?;
    let wrapper = WRAPPERS.as_flattened()[slot];
    magnus::rb_sys::protect(|| {
        // SAFETY: `owner` is a module, and arity -1 is the calling convention of `Wrapper`. Ruby
        // declares the function without parameters.
        unsafe {
            let function = std::mem::transmute::<Wrapper, unsafe extern "C" fn() -> VALUE>(wrapper);
            rb_sys::rb_define_method(owner.as_raw(), name.as_ptr(), Some(function), -1);
        }
        ruby.qnil().as_value().as_raw()
    })
    .map(drop)
}
