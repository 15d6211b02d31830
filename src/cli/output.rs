//! What commands print.

use std::io::{self, ErrorKind, Write};

use crate::model::text::inert;

/// For a result that may hold a path or a name, and with it a terminal's escapes.
pub fn say(text: impl AsRef<str>) -> io::Result<()> {
    writeln!(io::stdout(), "{}", inert(text.as_ref()))
}

pub fn warn(text: impl AsRef<str>) -> io::Result<()> {
    writeln!(io::stderr(), "warning: {}", inert(text.as_ref()))
}

/// Discards what is written once its reader has gone. It is for a command whose exit code is a
/// verdict, which a closed pipe must not change.
pub struct WhileRead<W>(pub W);

impl<W: Write> Write for WhileRead<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(self.0.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(self.0.flush(), ())
    }
}

fn unless_closed<T>(result: io::Result<T>, if_closed: T) -> io::Result<T> {
    match result {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(if_closed),
        other => other,
    }
}
