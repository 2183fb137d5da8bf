//! A library may keep what it has read from a project's file, or got from a project's block. The recorder cannot see
//! that, so it notes who asked, and whether the work was ever done again.

use std::sync::Arc;

use impact_map_format::Topic;
use impact_model::conventions;
use rb_sys::VALUE;

use crate::epoch;
use crate::lock::with_recorder;
use crate::recorder::Recorder;
use crate::sites::Site;
use crate::vm::{self, Stack};

/// A test's request passes through some hundreds of frames.
const DEEPEST_ASKER: usize = 512;
const DEEPEST_PATHNAME: usize = 8;

/// What runs under the block is followed in its first test alone, so a block that runs often costs nothing.
pub fn block_begins(site: &'static Site) {
    let Some(is_first) = site.is_first_run() else { return };
    let fiber = vm::current_fiber();
    with_recorder(|recorder| {
        if recorder.in_test() && !recorder.within_test() {
            recorder.note(if is_first { Topic::Once } else { Topic::Again }, site.label.as_bytes(), fiber);
            if is_first {
                recorder.scopes.begin_site_fill(site, fiber);
            }
        }
    });
}

pub fn file_is_read(recorder: &mut Recorder, file: &Arc<str>, fiber: VALUE) {
    if recorder.within_test() || conventions::is_scratch(file) {
        return;
    }
    // Its users are known by its lines, and a library compiles it from deep in the stack.
    let is_template = conventions::is_template(file);
    if recorder.in_test()
        && *recorder.first_reads.entry(Arc::clone(file)).or_insert(epoch::current()) != epoch::current()
    {
        return if !is_template {
            recorder.note(Topic::Again, file.as_bytes(), fiber)
        };
    }
    let (mut stack, mut is_beneath_library) = (Stack::default(), false);
    stack.read(if is_template { DEEPEST_PATHNAME } else { DEEPEST_ASKER }, true);
    for (path, line) in stack.frames().filter_map(|(frame, line)| Some((frame.path()?, line))) {
        match recorder.project.locate_inside(path.as_bytes()).filter(|own| recorder.project.traces(own)) {
            _ if path.starts_with(['<', '(']) => {}
            Some(own) => {
                let topic = if is_beneath_library && !is_template { Topic::Asked } else { Topic::ReadBy };
                return recorder.note(topic, format!("{file}\n{own}:{line}").as_bytes(), fiber);
            }
            None => is_beneath_library |= !conventions::is_plumbing(&path) && !path.contains("impact_recorder"),
        }
    }
}

/// Pathname is partly written in Ruby, and from 4.0 partly within the interpreter.
pub fn is_pathname(path: &[u8]) -> bool {
    path.starts_with(b"<internal:") || path.ends_with(b"/pathname.rb")
}

pub fn caller_of_pathname() -> Option<Vec<u8>> {
    let mut stack = Stack::default();
    stack.read(DEEPEST_PATHNAME, false);
    stack.frames().filter_map(|(frame, _)| frame.path()).map(String::into_bytes).find(|path| !is_pathname(path))
}
