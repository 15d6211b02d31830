//! Reads a capture of Claude Code's terminal, plain or with its styling.
//!
//! Invariant: typing is safe only into a whole, empty input box at rest. Whatever is not
//! recognised is `Unknown`, and unsafe.

mod conversation;
mod frame;
mod rows;
#[cfg(test)]
mod tests;
mod wordings;

use self::conversation::{Conversation, ScreenTurn};
use self::frame::{Bottom, DialogBox, InputBox};
use self::rows::{ScreenRow, join};
pub use self::wordings::{Wording, Wordings};
use super::{Zone, limit};
use crate::agents::ScreenReading;
use crate::model::{Failure, FailureKind, Status, Time};

/// `now` and `zone` only serve to resolve a reset time.
pub fn read(capture: &str, wordings: &Wordings, now: Time, zone: &Zone) -> ScreenReading {
    let rows = rows::parse(capture);
    let reader = ScreenReader {
        wordings,
        now,
        zone,
    };
    match frame::bottom(&rows, wordings) {
        Bottom::Input(input) => reader.input(&input),
        Bottom::Dialog(dialog) => reader.dialog(&dialog),
        Bottom::Shell => ScreenReading::of(Status::Exited, "a shell has the terminal"),
        Bottom::Other => ScreenReading::of(Status::Unknown, "no input box, dialog or shell shows"),
    }
}

impl ScreenReading {
    fn of(status: Status, reason: &'static str) -> Self {
        Self {
            status,
            reason,
            ..Self::default()
        }
    }

    fn failed(failure: Failure) -> Self {
        let (status, reason) = match failure.kind {
            FailureKind::UsageLimit { .. } => (Status::RateLimited, "a usage limit holds"),
            FailureKind::SignedOut
            | FailureKind::NoCredit
            | FailureKind::UnknownModel
            | FailureKind::AutoModeUnavailable => {
                (Status::NeedsHuman, "no retry can cure the last error")
            }
            FailureKind::Passing
            | FailureKind::ContextFull
            | FailureKind::Rejected
            | FailureKind::BrokenHistory
            | FailureKind::OutputLimit
            | FailureKind::ToolsRefused => (Status::Error, "the last turn ended in an error"),
        };
        Self {
            resume_at: resets_at(&failure),
            failure: Some(failure),
            ..Self::of(status, reason)
        }
    }
}

fn resets_at(failure: &Failure) -> Option<Time> {
    match failure.kind {
        FailureKind::UsageLimit { resets_at } => resets_at,
        _ => None,
    }
}

/// A footer has hints at both margins.
fn columns(footer: &[ScreenRow]) -> impl Iterator<Item = &str> {
    let columns = footer.iter().flat_map(|row| row.content().split("  "));
    columns.map(str::trim)
}

struct ScreenReader<'a> {
    wordings: &'a Wordings,
    now: Time,
    zone: &'a Zone,
}

impl ScreenReader<'_> {
    fn input(&self, input: &InputBox) -> ScreenReading {
        let conversation = Conversation::parse(input.above, self.wordings);
        let has_draft = input.has_draft(conversation.is_fresh(), self.wordings);
        let turn = conversation.last_turn(self.now, self.zone);
        let vim_insert = input.footer_says(Wording::VimInsert, self.wordings);
        // Without styling, a draft or vim's mode hides the only sign of a streaming reply.
        // The completions of a command may cover the sign that the turn is over.
        let may_stream = turn == ScreenTurn::Open
            && !input.styled
            && (has_draft || vim_insert)
            && !input.text().starts_with('/');
        let running = input.is_greyed()
            || input.footer_says(Wording::BusyHint, self.wordings)
            || (!has_draft && self.wordings.matches(Wording::BusyHint, &input.text()))
            || (may_stream && conversation.lacks_summary());
        let reading = match turn {
            _ if running => {
                ScreenReading::of(Status::InProgress, "the input box shows a running turn")
            }
            ScreenTurn::Running => {
                ScreenReading::of(Status::InProgress, "a spinner or a retry shows")
            }
            ScreenTurn::Failed(failure) => ScreenReading::failed(failure),
            ScreenTurn::Open | ScreenTurn::Over => self.footer_failure(input).map_or(
                ScreenReading::of(Status::WaitingForInput, "the last turn is over"),
                ScreenReading::failed,
            ),
        };
        let covered =
            conversation.has_overlay() || input.footer_says(Wording::Overlay, self.wordings);
        // Only styling can prove that words in the box are not a person's.
        let empty = !has_draft && (input.styled || input.text().is_empty());
        ScreenReading {
            draft: has_draft.then(|| input.text()),
            warnings: self.warnings(&conversation, input.footer),
            vim_insert,
            safe_to_type: empty && !covered && reading.status != Status::InProgress,
            ..reading
        }
    }

    fn dialog(&self, dialog: &DialogBox) -> ScreenReading {
        let text = dialog.text();
        let limit_menu = dialog.is_limit_menu(self.wordings);
        let reading = if limit_menu {
            let conversation = Conversation::parse(dialog.above, self.wordings);
            ScreenReading::failed(match conversation.last_turn(self.now, self.zone) {
                ScreenTurn::Failed(banner) if resets_at(&banner).is_some() => banner,
                _ => self.limit(join([text.as_str()])),
            })
        } else {
            ScreenReading::of(Status::NeedsHuman, "a dialog is open")
        };
        ScreenReading {
            dialog: Some(text),
            limit_menu,
            ..reading
        }
    }

    /// The footer shows a wait for a reset, or a missing sign-in, even with no banner in sight.
    fn footer_failure(&self, input: &InputBox) -> Option<Failure> {
        if input.footer_says(Wording::LimitWait, self.wordings) {
            let rows = input.footer.iter().map(ScreenRow::content);
            let wait = rows.skip_while(|row| !self.wordings.matches(Wording::LimitWait, row));
            return Some(self.limit(join(wait.take(2))));
        }
        let mut hints = columns(input.footer);
        let hint = hints.find(|hint| self.wordings.matches(Wording::SignedOut, hint))?;
        self.wordings.failure(hint, self.now, self.zone)
    }

    fn limit(&self, message: String) -> Failure {
        let resets_at = limit::reset_time(&message, self.now, self.zone);
        let kind = FailureKind::UsageLimit { resets_at };
        Failure { kind, message }
    }

    fn warnings(&self, conversation: &Conversation, footer: &[ScreenRow]) -> Vec<String> {
        let hints = conversation.hints().chain(columns(footer));
        let warnings = hints.filter(|hint| self.wordings.matches(Wording::Warning, hint));
        warnings.map(str::to_owned).collect()
    }
}
