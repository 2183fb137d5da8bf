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
use crate::vm;

type Wrapper = unsafe extern "C" fn(c_int, *const VALUE, VALUE) -> VALUE;

macro_rules! wrappers {
    ($($tens:literal)*) => { [$(wrappers!(@ones $tens: 0 1 2 3 4 5 6 7 8 9)),*] };
    (@ones $tens:literal: $($one:literal)*) => { [$(call_through::<{ $tens * 10 + $one }>),*] };
}

/// A C method is not told which method it is, so each watched one has a function of its own.
const WRAPPERS: [[Wrapper; 10]; 8] = wrappers!(0 1 2 3 4 5 6 7);
static WATCHED: [OnceLock<(ID, Observer)>; 80] = [const { OnceLock::new() }; 80];

unsafe extern "C" fn call_through<const SLOT: usize>(count: c_int, arguments: *const VALUE, receiver: VALUE) -> VALUE {
    let (original, observer) = *WATCHED[SLOT].get().expect("set before the method is defined");
    // SAFETY: Ruby passes `count` arguments. Nothing here needs dropping if the call raises, and
    // with no block function `rb_block_call_kw` passes on the caller's block.
    unsafe {
        observer(receiver, if count > 0 { std::slice::from_raw_parts(arguments, count as usize) } else { &[] });
        let keywords = rb_sys::rb_keyword_given_p();
        rb_sys::rb_block_call_kw(receiver, original, count, arguments, None, 0, keywords)
    }
}

/// Watches the instance method `name` of `owner`, which the gem has aliased as `original`.
pub fn install(ruby: &Ruby, owner: Value, name: String, original: String, observer: String) -> Result<(), Error> {
    let refuse = |why: &'static str| Error::new(ruby.exception_arg_error(), why);
    let observer = observe::named(&observer).ok_or_else(|| refuse("unknown observer"))?;
    let name =
        CString::new(name).ok().filter(|_| vm::is_module(owner.as_raw())).ok_or_else(|| refuse("not a method"))?;
    let watched = (vm::intern(&original), observer);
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
