//! What commands print, and the codes that they exit with.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::process::ExitCode;

use ratatui::crossterm::terminal;

use crate::model::text::{inert, inert_json};
use crate::model::{Refusal, RefusalKind};

const BAD_USAGE: u8 = 2;
pub const NEEDS_PERSON: u8 = 3;

/// Prints a command's error. `if_unread` is the code for a command that ends because its output is no
/// longer read.
pub fn exit_code(result: anyhow::Result<ExitCode>, if_unread: ExitCode) -> ExitCode {
    match result {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => if_unread,
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: {}", inert(&format!("{error:#}")));
            if error
                .downcast_ref::<Refusal>()
                .is_some_and(|refusal| refusal.kind == RefusalKind::Usage)
            {
                ExitCode::from(BAD_USAGE)
            } else {
                ExitCode::FAILURE
            }
        }
    }
}

/// A reader such as `head` has seen enough. Only a bare write error counts, so that a broken
/// connection to the supervisor is still reported.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let bare = error
        .chain()
        .next()
        .and_then(|cause| cause.downcast_ref::<io::Error>());
    bare.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// For a result that may hold a path or a name, and with it a terminal's escapes.
pub fn say(text: impl AsRef<str>) -> io::Result<()> {
    writeln!(io::stdout(), "{}", inert(text.as_ref()))
}

pub fn warn(text: impl AsRef<str>) -> io::Result<()> {
    writeln!(io::stderr(), "warning: {}", inert(text.as_ref()))
}

/// An output that discards what is written once its reader has gone. It is for a command whose exit
/// code is a verdict, which a closed pipe must not change.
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

const USUAL_WIDTH: usize = 80;

pub fn width() -> usize {
    let size = io::stdout()
        .is_terminal()
        .then(terminal::size)
        .and_then(Result::ok);
    size.filter(|(columns, _)| *columns > 0)
        .map_or(USUAL_WIDTH, |(columns, _)| columns.into())
}

/// For a view's lines, which are inert already, or for JSON. Colours are dropped where they are not
/// wanted.
pub fn print(lines: &[String]) -> io::Result<()> {
    anstream::stdout().write_all(inert_json(&(lines.join("\n") + "\n")).as_bytes())
}
