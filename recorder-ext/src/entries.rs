//! Which of a file's methods and blocks need an event when they are entered.
//!
//! Such events are nearly half of all, and most tell nothing: a line of the same method runs next. They
//! are asked for only where no line is sure to, or where that line cannot be told from the definition's.

use magnus::value::ReprValue;
use magnus::{Error, RArray, Ruby, Value};

use crate::source::Source;
use crate::vm;

/// The outermost such methods and blocks in a file's instruction sequence.
pub fn needed_in(ruby: &Ruby, source: &Source, file: Value) -> Result<RArray, Error> {
    let needed = ruby.ary_new();
    Search { ruby, source, needed }.within(file, None)?;
    Ok(needed)
}

struct Search<'a> {
    ruby: &'a Ruby,
    source: &'a Source,
    needed: RArray,
}

/// How a method or block begins.
struct Opening {
    is_method: bool,
    line: u32,
    /// The line that runs first, if that is the next event.
    first_statement: Option<u32>,
}

impl Search<'_> {
    /// `method` is the first line of the method around the code.
    fn within(&self, code: Value, method: Option<u32>) -> Result<(), Error> {
        for child in vm::yielded(self.ruby, code, "each_child")? {
            let Some(opening) = opening(child)? else {
                self.within(child, method)?;
                continue;
            };
            let method = if opening.is_method { Some(opening.line) } else { method };
            let shows_by_a_line = method.zip(opening.first_statement).is_some_and(|(method, first)| first > method)
                // The body of an endless method is an expression, whose line events may all lie in branches.
                && (!opening.is_method || self.source.has_plain_method(opening.line))
                && self.source.sites(opening.line).next().is_none();
            if shows_by_a_line { self.within(child, method)? } else { self.needed.push(child)? }
        }
        Ok(())
    }
}

/// None for a class body, a `rescue` clause and the like.
fn opening(code: Value) -> Result<Option<Opening>, Error> {
    let points: RArray = code.funcall("trace_points", ())?;
    let mut found: Option<Opening> = None;
    for index in 0..points.len() {
        let point: RArray = points.entry(index as isize)?;
        let line = point.entry::<i64>(0)?.try_into().unwrap_or(0);
        let is = |name: &str| point.entry(1).is_ok_and(|event: Value| vm::is_named(event, name));
        if let Some(opening) = found {
            return Ok(Some(Opening { first_statement: is("line").then_some(line), ..opening }));
        }
        found = (is("call") || is("b_call")).then(|| Opening { is_method: is("call"), line, first_statement: None });
    }
    Ok(found)
}
