//! Safe views of the parts of CRuby's C API that magnus does not offer, or not cheaply enough.
//!
//! Every function here needs a Ruby thread and live objects. The extension has no threads of its
//! own, and only ever holds objects that are on Ruby's stack or pinned by [`pin`].
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_int};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use magnus::rb_sys::AsRawValue;
use magnus::{Error, RArray, Ruby, Value};
use rb_sys::ruby_value_type as Type;
use rb_sys::{ID, VALUE};

pub const NESTING_PINS: usize = 512;
/// These follow those.
pub const NAME_PINS: usize = 256;
const PINS: usize = NESTING_PINS + NAME_PINS;
static PINNED: [AtomicUsize; PINS] = [const { AtomicUsize::new(0) }; PINS];

pub fn register_pins() {
    for pin in &PINNED {
        // SAFETY: the address is static, as wide as a VALUE, and only ever holds `false` or a live object.
        unsafe { rb_sys::rb_gc_register_address(pin.as_ptr().cast()) }
    }
}

/// Keeps an object alive and in place, so that its address can stand for it.
pub fn pin(index: usize, object: VALUE) {
    PINNED[index].store(object as usize, Relaxed);
}

pub fn pinned(index: usize) -> VALUE {
    PINNED[index].load(Relaxed) as VALUE
}

fn type_of(object: VALUE) -> Type {
    // SAFETY: any live object has a type.
    unsafe { rb_sys::macros::RB_TYPE(object) }
}

pub fn is_module(object: VALUE) -> bool {
    matches!(type_of(object), Type::RUBY_T_CLASS | Type::RUBY_T_MODULE)
}

pub fn integer(object: VALUE) -> Option<i64> {
    // SAFETY: it is a fixnum.
    rb_sys::macros::FIXNUM_P(object).then(|| unsafe { rb_sys::macros::FIX2LONG(object) })
}

/// Lends the bytes of a String or Symbol. `read` must not allocate Ruby objects.
pub fn with_bytes<T>(object: VALUE, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
    let string = match type_of(object) {
        Type::RUBY_T_STRING => object,
        // SAFETY: it is a Symbol, which keeps its name alive.
        Type::RUBY_T_SYMBOL => unsafe { rb_sys::rb_sym2str(object) },
        _ => return None,
    };
    // SAFETY: it is a String, and no Ruby code runs while its bytes are lent.
    let bytes = unsafe {
        let (start, length) = (rb_sys::macros::RSTRING_PTR(string), rb_sys::macros::RSTRING_LEN(string));
        if start.is_null() { &[] } else { std::slice::from_raw_parts(start.cast(), length as usize) }
    };
    Some(read(bytes))
}

pub fn is_named(symbol: Value, name: &str) -> bool {
    with_bytes(symbol.as_raw(), |own| own == name.as_bytes()) == Some(true)
}

/// All that a method without arguments yields. An enumerator would do the same at several times the cost.
pub fn yielded(ruby: &Ruby, receiver: Value, method: &str) -> Result<RArray, Error> {
    unsafe extern "C" fn push(item: VALUE, list: VALUE, _: c_int, _: *const VALUE, _: VALUE) -> VALUE {
        // SAFETY: `list` is the Array below, which is on the stack while the block is called.
        unsafe { rb_sys::rb_ary_push(list, item) }
    }
    let list = ruby.ary_new();
    // SAFETY: there are no arguments, and `push` has the signature of a block.
    magnus::rb_sys::protect(|| unsafe {
        rb_sys::rb_block_call(receiver.as_raw(), intern(method), 0, std::ptr::null(), Some(push), list.as_raw())
    })?;
    Ok(list)
}

pub fn text(object: VALUE) -> Option<String> {
    with_bytes(object, |bytes| String::from_utf8_lossy(bytes).into_owned())
}

/// Visits the items of nested Arrays, or the object itself. Each stays on the stack, where the collector sees it.
pub fn each_flattened(object: VALUE, visit: &mut impl FnMut(VALUE)) {
    /// The Arrays around an item, innermost first.
    struct Around<'a>(VALUE, Option<&'a Around<'a>>);

    fn descend(object: VALUE, around: Option<&Around<'_>>, visit: &mut impl FnMut(VALUE)) {
        if type_of(object) != Type::RUBY_T_ARRAY {
            return visit(object);
        }
        // An Array may hold itself.
        if std::iter::successors(around, |outer| outer.1).any(|outer| outer.0 == object) {
            return;
        }
        // SAFETY: it is an Array.
        for index in 0..unsafe { rb_sys::macros::RARRAY_LEN(object) } {
            // SAFETY: it is an Array, and the index is checked by Ruby.
            descend(unsafe { rb_sys::rb_ary_entry(object, index) }, Some(&Around(object, around)), visit);
        }
    }
    descend(object, None, visit);
}

pub fn intern(name: &str) -> ID {
    // SAFETY: the pointer and length describe `name`.
    unsafe { rb_sys::rb_intern2(name.as_ptr().cast(), name.len() as _) }
}

pub fn instance_variable(object: VALUE, name: ID) -> VALUE {
    // SAFETY: any object may be asked; a variable that is not set reads as nil.
    unsafe { rb_sys::rb_attr_get(object, name) }
}

/// The String of a path argument, without calling `to_path`: Pathname keeps it in `@path`.
pub fn path_string(object: VALUE) -> VALUE {
    if type_of(object) == Type::RUBY_T_OBJECT { instance_variable(object, intern("@path")) } else { object }
}

/// The value of a keyword in what may be a Hash of options.
pub fn option(options: VALUE, keyword: &str) -> Option<VALUE> {
    // SAFETY: it is a Hash, and a Symbol key is looked up without running Ruby code.
    (type_of(options) == Type::RUBY_T_HASH)
        .then(|| unsafe { rb_sys::rb_hash_lookup(options, rb_sys::macros::ID2SYM(intern(keyword))) })
}

/// The value under a String key in what may be a Hash. Allocates.
pub fn entry(hash: VALUE, key: &str) -> Option<VALUE> {
    let missing = rb_sys::Qundef as VALUE;
    // SAFETY: it is a Hash, and the pointer and length describe `key`.
    let found =
        || unsafe { rb_sys::rb_hash_lookup2(hash, rb_sys::rb_str_new(key.as_ptr().cast(), key.len() as _), missing) };
    (type_of(hash) == Type::RUBY_T_HASH).then(found).filter(|value| *value != missing)
}

/// The name of a class or module as a String, or nil. Ignores any override of `name`.
pub fn module_name(object: VALUE) -> VALUE {
    // SAFETY: it is a class or module.
    if is_module(object) { unsafe { rb_sys::rb_mod_name(object) } } else { rb_sys::Qnil as VALUE }
}

/// Grows in the order in which objects were first asked for it.
pub fn object_id(object: VALUE) -> Option<i64> {
    if rb_sys::macros::SPECIAL_CONST_P(object) {
        return None;
    }
    // SAFETY: any heap object may be asked.
    integer(unsafe { rb_sys::rb_obj_id(object) })
}

/// May allocate, so it is called before the recorder is locked.
pub fn current_fiber() -> VALUE {
    // SAFETY: called on a Ruby thread.
    unsafe { rb_sys::rb_fiber_current() }
}

/// The file of the Ruby code that called the running C method.
pub fn caller_path() -> Option<Vec<u8>> {
    // SAFETY: Ruby gives null or a C string that lives as long as the calling frame.
    unsafe { rb_sys::rb_sourcefile().as_ref().map(|path| CStr::from_ptr(path).to_bytes().to_vec()) }
}

/// Sets a variable for child processes without going through `ENV`, which tests stub.
pub fn set_environment(name: &CStr, value: Option<&str>) {
    set_variable(name, value.map(str::as_bytes));
}

pub fn set_variable(name: &CStr, value: Option<&[u8]>) {
    // SAFETY: both are C strings, and Ruby changes its own environment under the same lock, the GVL.
    unsafe {
        match value.and_then(|value| CString::new(value).ok()) {
            Some(value) => libc::setenv(name.as_ptr(), value.as_ptr(), 1),
            None => libc::unsetenv(name.as_ptr()),
        };
    }
}

/// What `ulimit -f` allows, in bytes.
pub fn largest_file() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: it writes only to `limit`, and leaves it alone on failure.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur as _
}

/// The code of one stack frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Frame(pub VALUE);

#[derive(PartialEq, Eq)]
pub enum FrameKind {
    File,
    ClassBody,
    /// A block outside any method.
    Block,
    Other,
}

impl Frame {
    pub fn kind(self) -> FrameKind {
        // SAFETY: the frame came from `rb_profile_frames` and is still on the stack.
        let label = unsafe { rb_sys::rb_profile_frame_label(self.0) };
        let kind = |label: &[u8]| {
            let starts = |starts: &[&str]| starts.iter().any(|start| label.starts_with(start.as_bytes()));
            if starts(&["<top ", "<main>", "<compiled>"]) {
                FrameKind::File
            } else if starts(&["<class:", "<module:", "singleton class"]) {
                FrameKind::ClassBody
            } else if starts(&["block in ", "block ("]) {
                FrameKind::Block
            } else {
                FrameKind::Other
            }
        };
        with_bytes(label, kind).unwrap_or(FrameKind::Other)
    }

    /// None for a method that is written in C.
    pub fn path(self) -> Option<String> {
        // SAFETY: as in `kind`.
        text(unsafe { rb_sys::rb_profile_frame_path(self.0) })
    }

    pub fn shares_file_with(self, other: Self) -> bool {
        // SAFETY: as in `kind`.
        let (own, others) = unsafe { (rb_sys::rb_profile_frame_path(self.0), rb_sys::rb_profile_frame_path(other.0)) };
        own == others || with_bytes(own, |own| with_bytes(others, |others| own == others)).flatten() == Some(true)
    }
}

/// Whether the running code is that of a file or a class body itself.
pub fn is_in_load_statement() -> bool {
    let mut top: VALUE = 0;
    // SAFETY: the buffer holds one frame, and lines are not asked for.
    let depth = unsafe { rb_sys::rb_profile_frames(0, 1, &raw mut top, std::ptr::null_mut()) };
    depth == 1 && matches!(Frame(top).kind(), FrameKind::File | FrameKind::ClassBody)
}

/// The top of the current fiber's stack, innermost frame first. Reading it allocates no Ruby object.
///
/// The collector does not see these frames. They are good only until the recorder's lock is released, which is
/// the first moment at which it can run.
#[derive(Default)]
pub struct Stack {
    frames: Vec<VALUE>,
    lines: Vec<c_int>,
    depth: usize,
}

impl Stack {
    /// Reads up to `limit` frames. Their lines cost several times more than the frames do.
    pub fn read(&mut self, limit: usize, with_lines: bool) {
        if self.frames.len() < limit {
            self.frames.resize(limit, 0);
            self.lines.resize(limit, 0);
        }
        let lines = if with_lines { self.lines.as_mut_ptr() } else { std::ptr::null_mut() };
        // SAFETY: both buffers hold at least `limit` items.
        self.depth = unsafe { rb_sys::rb_profile_frames(0, limit as c_int, self.frames.as_mut_ptr(), lines) } as usize;
    }

    /// How far below the top `frame` is, if it is on the stack. Leaves at least that much read.
    pub fn find(&mut self, frame: Frame) -> Option<usize> {
        let mut limit = 16;
        loop {
            self.read(limit, false);
            let found = self.frames[..self.depth].iter().position(|other| *other == frame.0);
            if found.is_some() || self.depth < limit {
                return found;
            }
            limit *= 32;
        }
    }

    /// As `find`, for the last place in which the frame is.
    pub fn find_outermost(&mut self, frame: Frame) -> Option<usize> {
        let mut limit = 512;
        self.read(limit, false);
        while self.depth == limit {
            limit *= 32;
            self.read(limit, false);
        }
        self.frames[..self.depth].iter().rposition(|other| *other == frame.0)
    }

    pub fn top(&mut self) -> Option<Frame> {
        self.read(1, false);
        self.frames[..self.depth].first().copied().map(Frame)
    }

    /// The frames last read, with their lines if those were asked for.
    pub fn frames(&self) -> impl Iterator<Item = (Frame, u32)> + '_ {
        self.frames[..self.depth].iter().zip(&self.lines).map(|(frame, line)| (Frame(*frame), (*line).max(0) as u32))
    }
}
