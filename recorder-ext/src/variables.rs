//! Who reads which environment variable.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use impact_map_format::Topic;
use rb_sys::VALUE;

use crate::observe::noting;
use crate::recorder::Recorder;
use crate::vm;

pub fn read(names: &[VALUE]) {
    noting(|recorder, fiber| {
        let is_own = is_asked_by_project(recorder);
        for mut name in names.iter().filter_map(|name| vm::with_bytes(*name, <[u8]>::to_vec)) {
            if is_own {
                recorder.note(Topic::Variable, &name, fiber);
            }
            if std::env::var_os(OsStr::from_bytes(&name)).is_some() {
                name.push(b'=');
                recorder.note(Topic::Variable, &name, fiber);
            }
        }
    });
}

pub fn read_all() {
    noting(|recorder, fiber| {
        if is_asked_by_project(recorder) {
            recorder.note(Topic::Variable, b"", fiber);
        }
    });
}

/// ERB in YAML is evaluated without the name of its file.
fn is_asked_by_project(recorder: &mut Recorder) -> bool {
    vm::caller_path().is_some_and(|caller| {
        caller == b"(erb)" || recorder.project.locate_inside(&caller).is_some_and(|own| recorder.project.traces(&own))
    })
}
