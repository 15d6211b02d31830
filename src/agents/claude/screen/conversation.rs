//! Reads how the last turn stands from the conversation above the input box.
//!
//! Invariant: only the end of the last turn counts, and of that only what Claude Code itself
//! wrote. A banner is an entry of its own; a mention of one is in the middle of an entry.

use super::rows::{Ink, Row, join};
use super::wordings::{Wording, Wordings};
use crate::agents::claude::Zone;
use crate::model::{Failure, FailureKind, Time};

/// Text further in than any wrapped entry is a hint at the right margin.
const DEEPEST_INDENT: usize = 8;
const SPINNER_MARKS: &str = "·✢✳✶✻✽✺✹✷✸∗*+";
const TASK_MARKS: [char; 10] = ['✔', '✓', '◼', '◻', '☐', '☒', '■', '□', '…', '◯'];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Prompt,
    /// The model's words, or a tool call.
    Reply,
    /// What hangs under another entry: a tool's output, or a banner.
    Result,
    Notice,
    /// A spinner, or the line that it becomes when the turn is over.
    Spinner,
    /// A later paragraph of a reply, a summary of tool calls, or a `!` command's output.
    Prose,
    /// A task list or a hint.
    Furniture,
}

#[derive(Debug)]
struct Entry {
    kind: Kind,
    text: String,
    /// Claude Code colours its own errors, and leaves the model's words alone.
    coloured: bool,
}

#[derive(Debug, PartialEq)]
pub enum Turn {
    Running,
    /// Nothing says that it runs, and nothing says that it is over.
    Open,
    Over,
    Failed(Failure),
}

pub struct Conversation<'a> {
    entries: Vec<Entry>,
    styled: bool,
    /// The greeting names a version that closes every turn with a summary.
    greeted_by_stamper: bool,
    wordings: &'a Wordings,
}

impl<'a> Conversation<'a> {
    pub fn parse(rows: &[Row], wordings: &'a Wordings) -> Self {
        let mut entries: Vec<Entry> = Vec::new();
        let mut after_gap = true;
        // An earlier session may have left its last frame above this one's.
        let greeting = rows
            .iter()
            .rposition(|row| wordings.matches(Wording::Greeting, &row.text));
        for row in &rows[greeting.unwrap_or(0)..] {
            if !row.is_blank() {
                match (
                    Entry::begin(row, after_gap, entries.last()),
                    entries.last_mut(),
                ) {
                    (Some(entry), _) => entries.push(entry),
                    (None, Some(last)) => last.text.extend([" ", &join([row.content()])]),
                    (None, None) => {}
                }
            }
            after_gap = row.is_blank();
        }
        Self {
            entries,
            styled: rows.iter().any(Row::is_styled),
            greeted_by_stamper: greeting
                .is_some_and(|at| wordings.matches(Wording::Stamp, &rows[at].text)),
            wordings,
        }
    }

    pub fn is_fresh(&self) -> bool {
        let is_turn = |entry: &Entry| matches!(entry.kind, Kind::Prompt | Kind::Reply);
        !self.entries.iter().any(is_turn)
    }

    /// Whether a reply is the last thing, in a version that closes every turn with a summary.
    pub fn lacks_summary(&self) -> bool {
        let is_stamp = |e: &Entry| e.kind == Kind::Spinner && self.says(Wording::Stamp, e);
        let stamps = self.greeted_by_stamper || self.entries.iter().any(is_stamp);
        let last = self
            .backwards()
            .find(|entry| matches!(entry.kind, Kind::Prompt | Kind::Reply));
        stamps && last.is_some_and(|entry| entry.kind == Kind::Reply)
    }

    /// Whether a survey under the last turn would take a key for its answer.
    pub fn has_overlay(&self) -> bool {
        let entries = self.entries.iter().rev();
        let mut since_prompt = entries.take_while(|entry| entry.kind != Kind::Prompt);
        since_prompt.any(|entry| self.says(Wording::Overlay, entry))
    }

    /// The hints that lie right above the input box.
    pub fn hints(&self) -> impl Iterator<Item = &str> {
        let entries = self.entries.iter().rev();
        let hints = entries.take_while(|e| matches!(e.kind, Kind::Furniture | Kind::Notice));
        hints.map(|entry| entry.text.as_str())
    }

    pub fn last_turn(&self, now: Time, zone: &Zone) -> Turn {
        if self.is_spinning() {
            return Turn::Running;
        }
        // A notice about a limit repeats its banner, but without the zone.
        let mut notice = None;
        let mut turn = Turn::Open;
        let mut prose_follows = false;
        for entry in self.backwards() {
            if turn == Turn::Open && self.shows_work(entry) {
                return Turn::Running;
            }
            let own = self.may_be_banner(entry, prose_follows);
            let failure = own.then(|| self.wordings.failure(&entry.text, now, zone));
            match (failure.flatten(), entry.kind) {
                (Some(failure), Kind::Notice) if is_limit(&failure) => {
                    notice.get_or_insert(failure);
                }
                (Some(failure), _) => return Turn::Failed(more_exact(failure, notice)),
                (None, Kind::Reply | Kind::Prompt) => break,
                (None, Kind::Prose) => prose_follows = true,
                (None, Kind::Spinner) if turn == Turn::Open && self.awaits_agents(entry) => {
                    turn = Turn::Running;
                }
                (None, Kind::Spinner) if turn == Turn::Open => turn = Turn::Over,
                (None, _) if self.says(Wording::Interrupted, entry) => {
                    turn = Turn::Over;
                    break;
                }
                (None, _) => {}
            }
        }
        notice.map_or(turn, Turn::Failed)
    }

    /// Leaves out what shows after a turn without being one: a survey, a tip, `/status`.
    fn backwards(&self) -> impl Iterator<Item = &Entry> {
        let is_aside =
            |entry| self.says(Wording::Aside, entry) || self.says(Wording::Overlay, entry);
        self.entries
            .iter()
            .rev()
            .filter(move |&entry| !is_aside(entry))
    }

    /// Some versions put their banners under the model's own mark, and leave one uncoloured.
    fn may_be_banner(&self, entry: &Entry, prose_follows: bool) -> bool {
        match entry.kind {
            Kind::Result | Kind::Notice => true,
            Kind::Reply if self.styled && !self.says(Wording::UnknownModel, entry) => {
                entry.coloured
            }
            Kind::Reply => !prose_follows && !self.says(Wording::Narration, entry),
            Kind::Prompt | Kind::Spinner | Kind::Prose | Kind::Furniture => false,
        }
    }

    /// Prompts that wait for their turn may lie below a live spinner; a reply never does.
    fn is_spinning(&self) -> bool {
        let is_marked =
            |entry: &Entry| matches!(entry.kind, Kind::Spinner | Kind::Reply | Kind::Notice);
        let last = self.backwards().find(|entry| {
            let failed = self.says(Wording::Error, entry) && !self.shows_work(entry);
            failed || self.says(Wording::Interrupted, entry) || is_marked(entry)
        });
        last.is_some_and(|entry| match entry.kind {
            Kind::Spinner if is_summary(&entry.text) => false,
            Kind::Spinner if entry.text.contains('…') || entry.text.contains("...") => true,
            Kind::Spinner if self.says(Wording::Working, entry) => true,
            _ => is_marked(entry) && self.says(Wording::Spinner, entry),
        })
    }

    fn shows_work(&self, entry: &Entry) -> bool {
        matches!(entry.kind, Kind::Result | Kind::Notice) && self.says(Wording::Working, entry)
    }

    fn awaits_agents(&self, entry: &Entry) -> bool {
        self.says(Wording::BackgroundWait, entry)
    }

    fn says(&self, wording: Wording, entry: &Entry) -> bool {
        self.wordings.matches(wording, &entry.text)
    }
}

/// `Worked for 3m`, whatever the verb.
fn is_summary(text: &str) -> bool {
    text.split_once(" for ").is_some_and(|(verb, rest)| {
        !verb.contains(' ') && verb.ends_with("ed") && rest.starts_with(char::is_numeric)
    })
}

fn is_limit(failure: &Failure) -> bool {
    matches!(failure.kind, FailureKind::UsageLimit { .. })
}

fn more_exact(banner: Failure, notice: Option<Failure>) -> Failure {
    match banner.kind {
        FailureKind::UsageLimit { resets_at: Some(_) } => banner,
        _ => notice.unwrap_or(banner),
    }
}

impl Entry {
    /// The entry that starts on `row`, or none if the row continues the one before.
    fn begin(row: &Row, after_gap: bool, before: Option<&Entry>) -> Option<Self> {
        let content = row.text.trim_start();
        let mark = content.chars().next()?;
        let rest = &content[mark.len_utf8()..];
        let marked = rest.is_empty() || rest.starts_with(' ');
        let introduced = before.is_some_and(|entry| {
            matches!(entry.kind, Kind::Reply | Kind::Prose) && entry.text.ends_with(':')
        });
        let follows_command =
            before.is_some_and(|e| e.kind == Kind::Prompt && e.text.starts_with('!'));
        let (kind, text) = match (row.indent(), mark) {
            (0, '❯' | '>') if marked => (Kind::Prompt, rest),
            (0, '!') => (Kind::Prompt, content),
            (0, '●' | '⏺' | '•') if marked => (Kind::Reply, rest),
            (..=1, _) if marked && SPINNER_MARKS.contains(mark) => (Kind::Spinner, rest),
            (0, _) if marked && !mark.is_alphanumeric() => (Kind::Notice, rest),
            (0, _) => (Kind::Notice, content),
            (..=3, '⎿' | '└') if follows_command => (Kind::Prose, rest),
            (..=3, '⎿' | '└') if !(after_gap && introduced) => (Kind::Result, rest),
            (indent, _) if indent > DEEPEST_INDENT => (Kind::Furniture, content),
            _ if !after_gap => return None,
            _ if is_task_list(content) => (Kind::Furniture, content),
            _ => (Kind::Prose, content),
        };
        let first_letter = row.cells().find(|(symbol, _)| symbol.is_alphanumeric());
        Some(Self {
            kind,
            text: join([text]),
            coloured: first_letter.is_some_and(|(_, style)| style.ink == Ink::Colour),
        })
    }
}

fn is_task_list(text: &str) -> bool {
    let counts_tasks = text.starts_with(char::is_numeric)
        && text
            .split(' ')
            .nth(1)
            .is_some_and(|w| w.starts_with("task"));
    counts_tasks || text.starts_with(TASK_MARKS)
}
