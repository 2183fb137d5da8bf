//! The Ruby extension: events to per-test sets to shards. It knows nothing of git or selection.
//!
//! `hooks` and `watch` hear events from the VM, and `native` the calls of the gem's adapters and probes.
//! `recorder` credits them to scopes, and `flush` appends them to the process's shard. `resident` pauses and
//! resumes a boot. All `unsafe` is here and in `vm`, `hooks`, `watch` and `resident/descriptors`.

mod arena;
mod entries;
mod epoch;
mod evaluated;
mod faults;
mod flush;
mod hooks;
mod libraries;
mod lock;
mod native;
mod nesting;
mod observe;
mod project;
mod recorder;
mod resident;
mod scopes;
mod sites;
mod source;
mod sql;
mod units;
mod variables;
mod vm;
mod watch;

use magnus::Module;

/// Defines nothing in a Ruby of another minor version, whose objects are laid out differently.
#[allow(unsafe_code)]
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
        magnus::Ruby::get_unchecked()
    };
    // The gem finds out about a failure by the methods that are missing.
    faults::contain(|| {
        native::define(&ruby)?;
        resident::native::define(ruby.define_module("ImpactRecorder")?.define_module("Native")?)
    });
}
