//! Turns a command's result into a message and an exit code.

use std::io::{self, Write};
use std::process::ExitCode;

use crate::model::text::inert;
use crate::model::{Refusal, RefusalKind};

const BAD_USAGE: u8 = 2;
pub const NEEDS_PERSON: u8 = 3;

/// `if_unread` is the code for a command that ends because its output is no longer read.
pub fn report(result: anyhow::Result<ExitCode>, if_unread: ExitCode) -> ExitCode {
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
        .and_then(|e| e.downcast_ref::<io::Error>());
    bare.is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
}
