//! The loads and cache fills that are under way.
//!
//! Ruby says when they begin but not when they end, so each remembers its stack frame and is over
//! once its fiber's stack no longer holds that frame.

use std::ops::RangeInclusive;

use rb_sys::VALUE;

use crate::faults;
use crate::source::{Event, Source};
use crate::vm::{self, Frame, FrameKind, Stack};

/// Something under way. Its `scope` is an index into the recorder's scopes.
pub enum Activity {
    /// `statement` is the line at class level and the line in its blocks; `frame` is found at the file's first event.
    Load {
        source: &'static Source,
        frame: Option<Frame>,
        statement: (u32, u32),
        scope: Option<usize>,
    },
    SiteFill {
        frame: Frame,
        lines: &'static RangeInclusive<u32>,
        scope: usize,
    },
    /// Begun and ended by a probe. What a quiet one reads is nobody's dependency.
    Fill {
        quiet: bool,
        scope: usize,
    },
}

#[derive(Default)]
pub struct Nesting {
    /// Innermost last, each with its fiber.
    open: Vec<(VALUE, Activity)>,
    /// The scopes of fills for which there was no room. They are taken to last as long as the test.
    endless: Vec<usize>,
    stack: Stack,
}

impl Nesting {
    pub fn is_empty(&self) -> bool {
        self.open.is_empty() && self.endless.is_empty()
    }

    pub fn clear(&mut self) {
        self.open.clear();
        self.endless.clear();
    }

    pub fn endless(&self) -> &[usize] {
        &self.endless
    }

    pub fn top_frame(&mut self) -> Option<Frame> {
        self.stack.top()
    }

    pub fn begin(&mut self, fiber: VALUE, activity: Activity) {
        if self.open.len() == vm::NESTING_PINS / 2 && !self.make_room() {
            return faults::report("too many files were loading at once");
        }
        self.open.push((fiber, activity));
        self.pin_from(self.open.len() - 1);
    }

    /// Fibers and threads that end in a fill leave it open, since no later event of theirs shows that it is over.
    fn make_room(&mut self) -> bool {
        let oldest = self.open.iter().enumerate().find_map(|(index, (_, activity))| match activity {
            Activity::SiteFill { scope, .. } => Some((index, *scope)),
            _ => None,
        });
        let Some((index, scope)) = oldest else { return false };
        self.endless.extend(Some(scope).filter(|scope| !self.endless.contains(scope)));
        self.remove(index);
        true
    }

    /// Whether this site's fill in this frame is among the innermost activities.
    pub fn is_filling(&mut self, fiber: VALUE, own_frame: Frame, own_lines: &RangeInclusive<u32>) -> bool {
        let mut fills = self.of(fiber).map_while(|activity| match activity {
            Activity::SiteFill { frame, lines, .. } => Some((*frame, *lines)),
            _ => None,
        });
        fills.any(|(frame, lines)| frame == own_frame && std::ptr::eq(lines, own_lines))
    }

    fn pin_from(&self, first: usize) {
        for (index, (fiber, activity)) in self.open.iter().enumerate().skip(first) {
            vm::pin(index * 2, *fiber);
            if let Activity::Load { frame: Some(frame), .. } | Activity::SiteFill { frame, .. } = activity {
                vm::pin(index * 2 + 1, frame.0);
            }
        }
    }

    fn remove(&mut self, index: usize) {
        self.open.remove(index);
        self.pin_from(index);
    }

    pub fn end_fill(&mut self, fiber: VALUE) {
        if let Some(index) =
            self.open.iter().rposition(|(own, it)| *own == fiber && matches!(it, Activity::Fill { .. }))
        {
            self.remove(index);
        }
    }

    /// This fiber's activities, innermost first.
    pub fn of(&mut self, fiber: VALUE) -> impl Iterator<Item = &mut Activity> {
        self.open.iter_mut().rev().filter(move |(own, _)| *own == fiber).map(|(_, activity)| activity)
    }

    /// Drops what has ended and moves a load on to its next statement. Says whether `event` is just
    /// that statement starting, which is no dependency of anything.
    pub fn refresh(&mut self, fiber: VALUE, event: Option<Event>) -> bool {
        let mut in_fill = false;
        for index in (0..self.open.len()).rev() {
            let (own, activity) = &mut self.open[index];
            if *own != fiber {
                continue;
            }
            match activity {
                // What is outside a live fill is live too.
                Activity::SiteFill { frame, lines, .. } if !in_fill => {
                    in_fill = is_running(&mut self.stack, *frame, lines, event);
                    if !in_fill {
                        self.remove(index);
                    }
                }
                Activity::SiteFill { .. } | Activity::Fill { .. } => {}
                Activity::Load { source, frame, statement, scope } => {
                    let own_event = event.filter(|event| std::ptr::eq(event.source, *source));
                    let is_new = frame.is_none();
                    if is_new && own_event.is_some() {
                        *frame = self.stack.top().filter(|top| top.kind() == FrameKind::File);
                    }
                    let Some((file, depth)) = frame.and_then(|file| Some((file, self.stack.find(file)?))) else {
                        self.remove(index);
                        continue;
                    };
                    let Some(event) = own_event else { return false };
                    let (now, is_own_line) = current_statement(&mut self.stack, file, depth, event);
                    if now != *statement {
                        (*statement, *scope) = (now, None);
                    }
                    if is_new {
                        self.pin_from(index);
                    }
                    return is_own_line;
                }
            }
        }
        false
    }
}

/// Whether `frame` is on the stack at one of `lines`.
fn is_running(stack: &mut Stack, frame: Frame, lines: &RangeInclusive<u32>, event: Option<Event>) -> bool {
    match (stack.find(frame), event) {
        (None, _) => false,
        (Some(0), Some(event)) if lines.contains(&event.line) => true,
        (Some(depth), _) => {
            // A method's blocks share its frame's identity, and it may call itself.
            is_at(stack, depth, frame, lines)
                || stack
                    .find_outermost(frame)
                    .is_some_and(|outermost| outermost > depth && is_at(stack, outermost, frame, lines))
        }
    }
}

fn is_at(stack: &mut Stack, depth: usize, frame: Frame, lines: &RangeInclusive<u32>) -> bool {
    stack.read(depth + 1, true);
    stack.frames().any(|(other, line)| other == frame && lines.contains(&line))
}

fn current_statement(stack: &mut Stack, file: Frame, depth: usize, event: Event) -> ((u32, u32), bool) {
    stack.read(depth + 1, true);
    let mut inner = None;
    for (position, (frame, line)) in stack.frames().enumerate() {
        let line = if position == 0 { event.line } else { line };
        match frame.kind() {
            FrameKind::Block if inner.is_none() && frame.shares_file_with(file) => inner = Some((position, line)),
            FrameKind::File | FrameKind::ClassBody if frame.shares_file_with(file) => {
                let (innermost, inner_line) = inner.unwrap_or((position, line));
                return ((line, inner_line), innermost == 0 && !event.is_entry);
            }
            _ => {}
        }
    }
    ((event.line, event.line), false)
}
