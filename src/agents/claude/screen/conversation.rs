//! Reads how the last turn stands from the conversation above the input box.
//!
//! Invariant: only the end of the last turn counts, and of that only what Claude Code itself
//! wrote. A banner is an entry of its own; a mention of one is in the middle of an entry.

use super::rows::{Ink, ScreenRow, join};
use super::wordings::{Wording, Wordings};
use crate::agents::claude::Zone;
use crate::model::{Failure, FailureKind, Time};

/// Text further in than any wrapped entry is a hint at the right margin.
const DEEPEST_INDENT: usize = 8;
const SPINNER_MARKS: &str = "·✢✳✶✻✽✺✹✷✸∗*+";
const TASK_MARKS: [char; 10] = ['✔', '✓', '◼', '◻', '☐', '☒', '■', '□', '…', '◯'];

#[derive(Clone, Copy, Debug, PartialEq)]
enum EntryRole {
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
struct ScreenEntry {
    kind: EntryRole,
    text: String,
    /// Claude Code colours its own errors, and leaves the model's words alone.
    coloured: bool,
}

/// How the last turn stands, by the screen alone.
#[derive(Debug, PartialEq)]
pub enum ScreenTurn {
    Running,
    /// Nothing says that it runs, and nothing says that it is over.
    Open,
    Over,
    Failed(Failure),
}

/// The part of the screen above the input box, split into entries.
pub struct Conversation<'a> {
    entries: Vec<ScreenEntry>,
    styled: bool,
    /// The greeting names a version that closes every turn with a summary.
    greeted_by_stamper: bool,
    wordings: &'a Wordings,
}

impl<'a> Conversation<'a> {
    pub fn parse(rows: &[ScreenRow], wordings: &'a Wordings) -> Self {
        let mut entries: Vec<ScreenEntry> = Vec::new();
        let mut after_gap = true;
        // An earlier session may have left its last frame above this one's.
        let greeting = rows
            .iter()
            .rposition(|row| wordings.matches(Wording::Greeting, &row.text));
        for row in &rows[greeting.unwrap_or(0)..] {
            if !row.is_blank() {
                match (
                    ScreenEntry::begin(row, after_gap, entries.last()),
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
            styled: rows.iter().any(ScreenRow::is_styled),
            greeted_by_stamper: greeting
                .is_some_and(|at| wordings.matches(Wording::Stamp, &rows[at].text)),
            wordings,
        }
    }

    pub fn is_fresh(&self) -> bool {
        !self.entries.iter().any(ScreenEntry::is_of_a_turn)
    }

    /// Whether a reply is the last thing, in a version that closes every turn with a summary.
    pub fn lacks_summary(&self) -> bool {
        let is_stamp = |entry: &ScreenEntry| {
            entry.kind == EntryRole::Spinner && self.says(Wording::Stamp, entry)
        };
        let stamps = self.greeted_by_stamper || self.entries.iter().any(is_stamp);
        let last = self.backwards().find(|entry| entry.is_of_a_turn());
        stamps && last.is_some_and(|entry| entry.kind == EntryRole::Reply)
    }

    /// Whether a survey under the last turn would take a key for its answer.
    pub fn has_overlay(&self) -> bool {
        let entries = self.entries.iter().rev();
        let mut since_prompt = entries.take_while(|entry| entry.kind != EntryRole::Prompt);
        since_prompt.any(|entry| self.says(Wording::Overlay, entry))
    }

    /// The hints that lie right above the input box.
    pub fn hints(&self) -> impl Iterator<Item = &str> {
        let entries = self.entries.iter().rev();
        let hints = entries
            .take_while(|entry| matches!(entry.kind, EntryRole::Furniture | EntryRole::Notice));
        hints.map(|entry| entry.text.as_str())
    }

    pub fn last_turn(&self, now: Time, zone: &Zone) -> ScreenTurn {
        if self.is_spinning() {
            return ScreenTurn::Running;
        }
        // A notice about a limit repeats its banner, but without the zone.
        let mut notice = None;
        let mut turn = ScreenTurn::Open;
        let mut prose_follows = false;
        for entry in self.backwards() {
            if turn == ScreenTurn::Open && self.shows_work(entry) {
                return ScreenTurn::Running;
            }
            let own = self.may_be_banner(entry, prose_follows);
            let failure = own.then(|| self.wordings.failure(&entry.text, now, zone));
            match (failure.flatten(), entry.kind) {
                (Some(failure), EntryRole::Notice) if is_limit(&failure) => {
                    notice.get_or_insert(failure);
                }
                (Some(failure), _) => return ScreenTurn::Failed(more_exact(failure, notice)),
                (None, EntryRole::Reply | EntryRole::Prompt) => break,
                (None, EntryRole::Prose) => prose_follows = true,
                (None, EntryRole::Spinner) if turn == ScreenTurn::Open => {
                    turn = ScreenTurn::Over;
                    if self.says(Wording::BackgroundWait, entry) {
                        turn = ScreenTurn::Running;
                    }
                }
                (None, _) if self.says(Wording::Interrupted, entry) => {
                    turn = ScreenTurn::Over;
                    break;
                }
                (None, _) => {}
            }
        }
        notice.map_or(turn, ScreenTurn::Failed)
    }

    /// Leaves out what shows after a turn without being one: a survey, a tip, `/status`.
    fn backwards(&self) -> impl Iterator<Item = &ScreenEntry> {
        let is_aside =
            |entry| self.says(Wording::Aside, entry) || self.says(Wording::Overlay, entry);
        self.entries
            .iter()
            .rev()
            .filter(move |&entry| !is_aside(entry))
    }

    /// Some versions put their banners under the model's own mark, and leave one uncoloured.
    fn may_be_banner(&self, entry: &ScreenEntry, prose_follows: bool) -> bool {
        match entry.kind {
            EntryRole::Result | EntryRole::Notice => true,
            EntryRole::Reply if self.styled && !self.says(Wording::UnknownModel, entry) => {
                entry.coloured
            }
            EntryRole::Reply => !prose_follows && !self.says(Wording::Narration, entry),
            EntryRole::Prompt | EntryRole::Spinner | EntryRole::Prose | EntryRole::Furniture => {
                false
            }
        }
    }

    /// Prompts that wait for their turn may lie below a live spinner; a reply never does.
    fn is_spinning(&self) -> bool {
        let marked = [EntryRole::Spinner, EntryRole::Reply, EntryRole::Notice];
        let last = self.backwards().find(|entry| {
            let failed = self.says(Wording::Error, entry) && !self.shows_work(entry);
            failed || self.says(Wording::Interrupted, entry) || marked.contains(&entry.kind)
        });
        last.is_some_and(|entry| match entry.kind {
            EntryRole::Spinner if is_summary(&entry.text) => false,
            EntryRole::Spinner if entry.text.contains('…') || entry.text.contains("...") => true,
            EntryRole::Spinner if self.says(Wording::Working, entry) => true,
            _ => marked.contains(&entry.kind) && self.says(Wording::Spinner, entry),
        })
    }

    fn shows_work(&self, entry: &ScreenEntry) -> bool {
        matches!(entry.kind, EntryRole::Result | EntryRole::Notice)
            && self.says(Wording::Working, entry)
    }

    fn says(&self, wording: Wording, entry: &ScreenEntry) -> bool {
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

impl ScreenEntry {
    fn is_of_a_turn(&self) -> bool {
        matches!(self.kind, EntryRole::Prompt | EntryRole::Reply)
    }

    /// The entry that starts on `row`, or none if the row continues the one before.
    fn begin(row: &ScreenRow, after_gap: bool, before: Option<&ScreenEntry>) -> Option<Self> {
        let content = row.text.trim_start();
        let mark = content.chars().next()?;
        let rest = &content[mark.len_utf8()..];
        let marked = rest.is_empty() || rest.starts_with(' ');
        let introduced = before.is_some_and(|entry| {
            matches!(entry.kind, EntryRole::Reply | EntryRole::Prose) && entry.text.ends_with(':')
        });
        let follows_command = before
            .is_some_and(|entry| entry.kind == EntryRole::Prompt && entry.text.starts_with('!'));
        let (kind, text) = match (row.indent(), mark) {
            (0, '❯' | '>') if marked => (EntryRole::Prompt, rest),
            (0, '!') => (EntryRole::Prompt, content),
            (0, '●' | '⏺' | '•') if marked => (EntryRole::Reply, rest),
            (..=1, _) if marked && SPINNER_MARKS.contains(mark) => (EntryRole::Spinner, rest),
            (0, _) if marked && !mark.is_alphanumeric() => (EntryRole::Notice, rest),
            (0, _) => (EntryRole::Notice, content),
            (..=3, '⎿' | '└') if follows_command => (EntryRole::Prose, rest),
            (..=3, '⎿' | '└') if !(after_gap && introduced) => (EntryRole::Result, rest),
            (indent, _) if indent > DEEPEST_INDENT => (EntryRole::Furniture, content),
            _ if !after_gap => return None,
            _ if is_task_list(content) => (EntryRole::Furniture, content),
            _ => (EntryRole::Prose, content),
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
    let second_word = text.split(' ').nth(1).unwrap_or_default();
    let counts_tasks = text.starts_with(char::is_numeric) && second_word.starts_with("task");
    counts_tasks || text.starts_with(TASK_MARKS)
}
