//! The allocator. Indexing makes and frees small objects by the hundred million, and glibc's took a sixth of its time.
#![allow(unsafe_code)]

use std::ffi::c_void;

use mimalloc::{MiMalloc, sys};

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// Gives the parser, which is written in C, the same allocator. `main` calls this first.
pub fn share_with_parser() {
    // SAFETY: the functions are of one family, align as `malloc` does and never give null. No other thread or
    // parser exists yet.
    unsafe { tree_sitter::set_allocator(Some(tree_sitter::Allocator { malloc, calloc, realloc, free: sys::mi_free })) }
}

fn granted(memory: *mut c_void) -> *mut c_void {
    if memory.is_null() {
        eprintln!("impact: out of memory while parsing; give it more, or leave generated code out with `-s`");
        std::process::exit(crate::exit::Exit::Unable as i32);
    }
    memory
}

unsafe extern "C" fn malloc(size: usize) -> *mut c_void {
    // SAFETY: any size may be asked for.
    granted(unsafe { sys::mi_malloc(size) })
}

unsafe extern "C" fn calloc(count: usize, size: usize) -> *mut c_void {
    // SAFETY: any size may be asked for.
    granted(unsafe { sys::mi_calloc(count, size) })
}

unsafe extern "C" fn realloc(memory: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: the parser passes null, or what it was given here.
    granted(unsafe { sys::mi_realloc(memory, size) })
}
