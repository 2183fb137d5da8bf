//! Data goes to standard output; progress, warnings and errors go to standard error.

use std::io::{BufWriter, ErrorKind, Write};

use anstyle::{AnsiColor, Style};
use impact_selector::text::printable;
use impact_selector::{Error, Result};
use serde::Serialize;

fn labelled(label: &str, colour: AnsiColor, message: &str) {
    let style = Style::new().bold().fg_color(Some(colour.into()));
    let lines: Vec<_> = message.lines().map(printable).collect();
    // There is nowhere to report that standard error is closed.
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", lines.join("\n  "));
}

pub fn error(error: &Error) {
    labelled("error", AnsiColor::Red, &error.cause);
    labelled("hint", AnsiColor::Cyan, &error.hint);
}

pub fn warn(message: &str) {
    labelled("warning", AnsiColor::Yellow, message);
}

pub fn tell(message: &str) {
    labelled("impact", AnsiColor::Green, message);
}

/// A reader that has had enough, as `head` does, is no failure.
pub fn output(write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, std::io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::io("write to", "standard output".as_ref())(error))
        }
        _ => Ok(()),
    }
}

pub fn print(text: &str) -> Result<()> {
    output(|out| out.write_all(text.as_bytes()))
}

/// The styles in it reach only a terminal.
pub fn print_styled(text: &str) -> Result<()> {
    match anstream::AutoStream::choice(&std::io::stdout()) {
        anstream::ColorChoice::Never => print(&anstream::adapter::strip_str(text).to_string()),
        _ => print(text),
    }
}

pub fn print_json(document: &impl Serialize) -> Result<()> {
    let mut bytes = serde_json::to_vec(document).expect("plain data always serializes");
    bytes.push(b'\n');
    output(|out| out.write_all(&bytes))
}
