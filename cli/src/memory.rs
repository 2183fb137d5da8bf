//! The allocator. Indexing makes and frees small objects by the hundred million, and glibc's took a sixth of its time.
#![allow(unsafe_code)]

use std::ffi::{c_long, c_void};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use impact_syntax::ruby::{Allocator, set_allocator};
use mimalloc::{MiMalloc, sys};

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// Syntax trees are short-lived. Among the outlines, which stay, they would be strewn over pages that are not in cache.
static PARSER_HEAP: AtomicPtr<sys::mi_heap_t> = AtomicPtr::new(std::ptr::null_mut());

/// Each stage of indexing frees what the last one built. By default the system gets that back only a second later.
const PURGE_DELAY_MILLIS: c_long = 50;

/// Also gives the parser, which is written in C, a heap of the same allocator. `main` calls this first.
pub fn set_up() {
    // SAFETY: the heap is never deleted, and any thread may use it. The functions are of one family, align as
    // `malloc` does and never give null. No other thread or parser exists yet.
    unsafe {
        sys::mi_option_set(sys::mi_option_purge_delay, PURGE_DELAY_MILLIS);
        PARSER_HEAP.store(granted(sys::mi_heap_new()), Relaxed);
        set_allocator(Some(Allocator { malloc, calloc, realloc, free: sys::mi_free }));
    }
}

fn granted<T>(memory: *mut T) -> *mut T {
    if memory.is_null() {
        eprintln!("impact: out of memory while parsing; give it more, or leave generated code out with `-s`");
        std::process::exit(crate::exit::Exit::Unable as i32);
    }
    memory
}

unsafe extern "C" fn malloc(size: usize) -> *mut c_void {
    // SAFETY: any size may be asked for.
    granted(unsafe { sys::mi_heap_malloc(PARSER_HEAP.load(Relaxed), size) })
}

unsafe extern "C" fn calloc(count: usize, size: usize) -> *mut c_void {
    // SAFETY: any size may be asked for.
    granted(unsafe { sys::mi_heap_calloc(PARSER_HEAP.load(Relaxed), count, size) })
}

unsafe extern "C" fn realloc(memory: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: the parser passes null, or what it was given here.
    granted(unsafe { sys::mi_heap_realloc(PARSER_HEAP.load(Relaxed), memory, size) })
}
