//! Presses keys in a lead's pane.
//!
//! Invariant: every paste and every key follows a fresh look at the pane, and Enter is pressed
//! only on text that we typed ourselves.

use std::time::Duration;

use tokio::time::sleep;

use crate::agents::ScreenReading;
use crate::agents::claude::Zone;
use crate::agents::claude::screen::{self, Wordings};
use crate::agents::tmux::{Pane, PaneView, TmuxError};
use crate::model::text::inert;
use crate::model::{Process, Status, Time};
use crate::platform::process;

/// Claude Code wraps a paste of over 800 characters or 3 lines as less trusted content.
const PIECE_BYTES: usize = 700;
const PIECE_LINES: usize = 2;
/// Pastes that come closer together than this count as one.
const PAUSE: Duration = Duration::from_millis(200);
const LOOKS_FOR_ECHO: usize = 25;

/// Why keys were not pressed, or not all of them.
#[derive(Debug, thiserror::Error)]
pub enum KeysError {
    /// Nothing was typed.
    #[error("typing is not safe: {0}")]
    Unsafe(&'static str),
    /// Some of the text may be in the box, unsent.
    #[error("{0}")]
    LeftInBox(&'static str),
    #[error(transparent)]
    Failed(#[from] TmuxError),
}

/// The time of a limit's reset is taken from the transcript, so any date will do here.
fn read(view: &PaneView, wordings: &Wordings) -> ScreenReading {
    screen::read(&view.capture, wordings, Time::default(), &Zone::local())
}

impl Pane {
    pub async fn read(&self, wordings: &Wordings) -> Result<ScreenReading, TmuxError> {
        Ok(read(&self.view().await?, wordings))
    }

    /// Types `text` as a prompt and submits it.
    pub async fn type_if_safe(
        &self,
        lead: Process,
        text: &str,
        wordings: &Wordings,
    ) -> Result<(), KeysError> {
        let text = as_prompt(text).ok_or(KeysError::Unsafe("there is no text to type"))?;
        let reading = self.look(lead, wordings).await?;
        if !reading.safe_to_type {
            return Err(KeysError::Unsafe(obstacle(&reading)));
        }
        // Whatever fails from here on, some of the text may be in the box.
        let submitted = self.submit(lead, &text, wordings).await;
        submitted.map_err(|error| match error {
            KeysError::Unsafe(why) | KeysError::LeftInBox(why) => KeysError::LeftInBox(why),
            KeysError::Failed(_) => KeysError::LeftInBox("tmux stopped answering"),
        })
    }

    async fn submit(
        &self,
        lead: Process,
        text: &str,
        wordings: &Wordings,
    ) -> Result<(), KeysError> {
        let mut typed = String::new();
        for piece in pieces(text) {
            self.paste(piece).await?;
            typed.push_str(piece);
            self.await_echo(lead, &typed, wordings).await?;
        }
        Ok(self.press("Enter").await?)
    }

    /// Closes the usage-limit menu without choosing anything in it.
    pub async fn close_limit_menu(
        &self,
        lead: Process,
        wordings: &Wordings,
    ) -> Result<(), KeysError> {
        if !self.look(lead, wordings).await?.limit_menu {
            return Err(KeysError::Unsafe("the usage-limit menu is not open"));
        }
        Ok(self.press("Escape").await?)
    }

    /// Ends the running turn. In a dialog Esc would be an answer, so it is not pressed there.
    pub async fn interrupt(&self, lead: Process, wordings: &Wordings) -> Result<(), KeysError> {
        let reading = self.look(lead, wordings).await?;
        if reading.status != Status::InProgress {
            return Err(KeysError::Unsafe("the screen shows no running turn"));
        }
        self.press("Escape").await?;
        if reading.vim_insert {
            // That Esc only left insert mode.
            sleep(PAUSE).await;
            if self.look(lead, wordings).await?.status == Status::InProgress {
                self.press("Escape").await?;
            }
        }
        Ok(())
    }

    /// The screen, provided that a key pressed now would reach `lead` and nothing else.
    async fn look(&self, lead: Process, wordings: &Wordings) -> Result<ScreenReading, KeysError> {
        let view = self.view().await?;
        let root = process::identify(view.root);
        let obstacle = if !process::is_alive(lead) {
            "the session has ended"
        } else if !root.is_some_and(|root| process::shares_terminal(root, lead)) {
            // An editor that was started from a pane passes that pane's variables on.
            "the session is not in this pane"
        } else if !process::in_foreground(lead) {
            "another program has the terminal"
        } else if view.diverts_keys {
            "the pane is in copy mode, locked or synchronised"
        } else {
            return Ok(read(&view, wordings));
        };
        Err(KeysError::Unsafe(obstacle))
    }

    /// Waits until the input box, at rest, holds `typed` and nothing else.
    async fn await_echo(
        &self,
        lead: Process,
        typed: &str,
        wordings: &Wordings,
    ) -> Result<(), KeysError> {
        for _ in 0..LOOKS_FOR_ECHO {
            sleep(PAUSE).await;
            let reading = self.look(lead, wordings).await?;
            // A turn that began meanwhile only queues the prompt; a dialog shows no draft.
            if reading.draft.is_some_and(|draft| echoes(&draft, typed)) {
                return Ok(());
            }
        }
        Err(KeysError::Unsafe(
            "the input box does not hold just our text",
        ))
    }
}

fn obstacle(reading: &ScreenReading) -> &'static str {
    match reading.status {
        _ if reading.draft.is_some() => "the input box holds a draft",
        _ if reading.dialog.is_some() => "a dialog is open",
        Status::InProgress | Status::Exited | Status::Unknown => reading.reason,
        _ => "the input box may not be free",
    }
}

/// Text that Claude Code can only take for a prompt.
fn as_prompt(text: &str) -> Option<String> {
    let text = inert(text);
    let text = text.trim();
    let last_word = text.split_whitespace().next_back()?;
    let is_command = text.starts_with(['!', '/', '#', '&', '?', ':'])
        || ["exit", "quit"].contains(&text.to_lowercase().as_str());
    // Enter would add a line after a backslash, and accept a completion after a mention.
    let catches_enter = last_word.ends_with('\\') || last_word.starts_with(['@', '/', ':', '#']);
    let before = if is_command { "Message: " } else { "" };
    let after = if catches_enter { " " } else { "" };
    Some(format!("{before}{text}{after}"))
}

fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let lines = text.split_inclusive('\n').take(PIECE_LINES);
        let length = lines.map(str::len).sum::<usize>().min(PIECE_BYTES);
        let (piece, rest) = text.split_at(text.floor_char_boundary(length));
        text = rest;
        (!piece.is_empty()).then_some(piece)
    })
}

/// The box rewraps text, and of a long one shows only the end.
fn echoes(draft: &str, typed: &str) -> bool {
    let bare = |text: &str| -> String { text.chars().filter(char::is_ascii_graphic).collect() };
    !draft.is_empty() && bare(typed).ends_with(&bare(draft))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_never_becomes_a_command_or_a_key() {
        for (text, typed) in [
            ("  !rm -rf .", "Message: !rm -rf ."),
            ("\n/clear now", "Message: /clear now"),
            ("exit", "Message: exit"),
            ("see C:\\", "see C:\\ "),
            ("read @src", "read @src "),
            ("a\x1b[201~\r\nb\x03", "a\u{fffd}[201~\nb\u{fffd}"),
        ] {
            assert_eq!(as_prompt(text).unwrap(), typed);
        }
        assert_eq!(as_prompt(" \n"), None);
    }

    #[test]
    fn pieces_are_small_and_lose_nothing() {
        let text = format!("a{}\n\n\n\nb\nc", "é".repeat(900));
        assert_eq!(pieces(&text).collect::<String>(), text);
        assert!(pieces(&text).all(|piece| piece.len() <= 800 && piece.split('\n').count() <= 3));
    }

    #[test]
    fn a_persons_keys_among_ours_are_no_echo() {
        assert!(echoes("go o n", "go on") && echoes("two", "one\ntwo"));
        assert!(!echoes("xgo on", "go on") && !echoes("go onx", "go on"));
    }
}
