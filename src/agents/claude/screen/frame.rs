//! Finds who has the bottom of the screen: the input box, a dialog or a shell.
//!
//! Invariant: a box is live only if it is whole and nothing but its indented footer lies below.
//! A shell that has taken the terminal back always breaks one or the other.

use super::rows::{Ink, ScreenRow, Style, join};
use super::wordings::{Wording, Wordings};

/// What has the bottom of the screen, and so would get a key.
pub enum Bottom<'a> {
    Input(InputBox<'a>),
    Dialog(DialogBox<'a>),
    Shell,
    Other,
}

/// The box in which a prompt is typed, and what lies around it.
pub struct InputBox<'a> {
    pub above: &'a [ScreenRow],
    pub footer: &'a [ScreenRow],
    mark: (char, Style),
    typed: Vec<(char, Style)>,
    height: usize,
    /// Whether the capture kept its styling.
    pub styled: bool,
}

/// A dialog or menu that is open in the input box's place.
pub struct DialogBox<'a> {
    pub above: &'a [ScreenRow],
    rows: &'a [ScreenRow],
}

pub fn bottom<'a>(rows: &'a [ScreenRow], wordings: &Wordings) -> Bottom<'a> {
    if let Some(input) = InputBox::find(rows, wordings) {
        return match input.footer_dialog(wordings) {
            _ if input.footer_says(Wording::OtherView, wordings) => Bottom::Other,
            Some(dialog) => Bottom::Dialog(dialog),
            None => Bottom::Input(input),
        };
    }
    if shows_shell(rows, wordings) {
        return Bottom::Shell;
    }
    DialogBox::find(rows, wordings).map_or(Bottom::Other, Bottom::Dialog)
}

/// A rule, which may hold a title, or the top of a box.
fn opens(row: &ScreenRow) -> bool {
    let text = &row.text;
    text.starts_with(['─', '▔', '━']) || (text.starts_with("╭─") && text.ends_with('╮'))
}

/// A rule with no title, or the bottom of a box.
fn closes(row: &ScreenRow) -> bool {
    let line = row.text.trim_start_matches('╰').trim_end_matches('╯');
    line.starts_with("───") && (line.chars().all(|symbol| symbol == '─') || hides_rows(row))
}

/// `─── ↑ 4 more ───`, beside a draft that is too tall for its box.
fn hides_rows(rule: &ScreenRow) -> bool {
    let title = rule.text.trim_start_matches(['─', ' ']);
    title.starts_with(['↑', '↓']) && title.contains(" more ")
}

fn is_edge(row: &ScreenRow) -> bool {
    opens(row) || closes(row)
}

/// The choice under a menu's cursor.
fn choice(row: &ScreenRow) -> Option<&str> {
    let content = row.content();
    let mut marks = ["❯ ", "> ", "› "].into_iter();
    marks.find_map(|mark| content.strip_prefix(mark))
}

fn is_numbered(text: &str) -> bool {
    let number = text.split_once(". ").map(|(number, _)| number);
    number.is_some_and(|number| number.parse::<u8>().is_ok())
}

fn shows_shell(rows: &[ScreenRow], wordings: &Wordings) -> bool {
    let is_prompt = |row: &ScreenRow| {
        let in_menu = choice(row).is_some_and(is_numbered);
        let says = |wording| wordings.matches(wording, &row.text);
        !in_menu && (says(Wording::ShellPrompt) || says(Wording::Exited))
    };
    // The shell prints from wherever the cursor was, over the frame, and leaves the rest standing.
    let is_debris = |pair: &[ScreenRow]| {
        let reports_exit = |text: &str| wordings.matches(Wording::Exited, text);
        let before = &pair[0];
        let row = &pair[1];
        row.is_flush()
            && !row.text.starts_with(['╌', '│'])
            && (row.text.ends_with("───")
                || reports_exit(&row.text)
                || reports_exit(before.content()))
    };
    let frame = rows.iter().rposition(is_edge).map(|edge| &rows[edge..]);
    rows.last().is_some_and(is_prompt) || frame.is_some_and(|rows| rows.windows(2).any(is_debris))
}

impl<'a> InputBox<'a> {
    fn find(rows: &'a [ScreenRow], wordings: &Wordings) -> Option<Self> {
        let lower = rows.iter().rposition(ScreenRow::is_flush)?;
        let upper = rows[..lower].iter().rposition(is_edge)?;
        let (first, rest) = rows[upper + 1..lower].split_first()?;
        let boxed = rows[upper].text.starts_with('╭');
        let inside =
            |row: &ScreenRow| row.text.starts_with('│') == boxed && (boxed || !row.is_flush());
        let footer = &rows[lower + 1..];
        // A status line may imitate a prompt, but leaves out the sign that ends one.
        let prompt_below = footer.last().is_some_and(|row| {
            row.text.ends_with(['$', '❯']) || wordings.matches(Wording::ShellPrompt, &row.text)
        });
        if !opens(&rows[upper]) || !closes(&rows[lower]) || !rest.iter().all(inside) || prompt_below
        {
            return None;
        }
        let side = if boxed { 2 } else { 0 };
        let cells = |row: &'a ScreenRow| {
            let has_right_side = boxed && row.text.ends_with('│');
            let length = row.text.chars().count() - usize::from(has_right_side);
            row.cells()
                .take(length)
                .skip(side)
                .chain([(' ', Style::default())])
        };
        let mut typed = cells(first).chain(rest.iter().flat_map(cells));
        let scrolled = hides_rows(&rows[upper]) || hides_rows(&rows[lower]);
        let mark = typed
            .next()
            .filter(|(mark, _)| scrolled || "❯>!#&".contains(*mark))?;
        Some(Self {
            above: &rows[..upper],
            footer,
            mark,
            typed: typed.collect(),
            height: 1 + rest.len(),
            styled: rows[upper..].iter().any(ScreenRow::is_styled),
        })
    }

    /// A list under the box can hold the focus. One that completes a draft is part of the draft.
    fn footer_dialog(&self, wordings: &Wordings) -> Option<DialogBox<'a>> {
        let says = |wording| self.footer_says(wording, wordings);
        let text = self.text();
        // The wait for a limit offers Esc too, but takes no other key.
        let hinted = says(Wording::DialogHint) && !says(Wording::LimitWait);
        let focused = hinted
            || self
                .footer
                .iter()
                .any(|row| row.content().starts_with("❯ "));
        (focused && (text.is_empty() || is_numbered(&text))).then_some(DialogBox {
            above: self.above,
            rows: self.footer,
        })
    }

    pub fn footer_says(&self, wording: Wording, wordings: &Wordings) -> bool {
        let rows = || self.footer.iter().map(ScreenRow::content);
        rows().any(|row| wordings.matches(wording, row)) || wordings.matches(wording, &join(rows()))
    }

    /// What shows in the box, be it a draft or a placeholder.
    pub fn text(&self) -> String {
        let text: String = self.typed.iter().map(|&(symbol, _)| symbol).collect();
        join([text.as_str()])
    }

    /// Claude Code greys the prompt mark while a turn runs.
    pub fn is_greyed(&self) -> bool {
        let (_, style) = self.mark;
        style.dim || style.ink == Ink::Grey
    }

    pub fn has_draft(&self, fresh: bool, wordings: &Wordings) -> bool {
        let text = self.text();
        if !matches!(self.mark.0, '❯' | '>') || text.starts_with('[') {
            return true;
        }
        if text.is_empty() {
            return self.height > 1;
        }
        if self.styled {
            return !self.is_faint();
        }
        let says = |wording| wordings.matches(wording, &text);
        !(says(Wording::Placeholder) || (fresh && says(Wording::FirstPlaceholder)))
    }

    /// A placeholder is dim throughout, but for the cursor on its first character. Some themes
    /// make it grey instead, which counts only if that cursor shows.
    fn is_faint(&self) -> bool {
        let visible = self.typed.iter().filter(|(symbol, _)| *symbol != ' ');
        let mut styles = visible.map(|(_, style)| style).peekable();
        let has_cursor = styles.next_if(|style| style.inverse).is_some();
        let is_faint = |style: &Style| style.dim || has_cursor && style.ink == Ink::Grey;
        styles.peek().is_some() && styles.all(is_faint)
    }
}

impl<'a> DialogBox<'a> {
    fn find(rows: &'a [ScreenRow], wordings: &Wordings) -> Option<Self> {
        let last_rows = rows.iter().rev().filter(|row| !row.is_blank()).take(3);
        let mut ending: Vec<_> = last_rows.map(ScreenRow::content).collect();
        ending.reverse();
        let hinted = wordings.matches(Wording::DialogHint, &join(ending));
        let is_inside =
            |row: &ScreenRow| !row.is_flush() || is_edge(row) || row.text.starts_with('│');

        let cursor = rows.iter().rposition(|row| choice(row).is_some());
        let cursor = cursor.filter(|&at| hinted || rows[at + 1..].iter().all(is_inside));
        let in_menu = cursor.filter(|&at| {
            let framed = !rows[at].is_flush() || rows[at].text.starts_with('│');
            let under_rule = framed && rows[..at].iter().any(opens);
            let in_input_box = rows[at].content().starts_with('>') || !framed;
            let is_quotation = rows[at].text.starts_with('>');
            (choice(&rows[at]).is_some_and(is_numbered) && !is_quotation)
                || (under_rule && !in_input_box)
        });
        let anchor = in_menu.or(hinted.then_some(rows.len()))?;
        let top = rows[..anchor].iter().rposition(opens);
        Some(Self {
            above: &rows[..top.unwrap_or(0)],
            rows: &rows[top.map_or(0, |top| top + 1)..],
        })
    }

    /// Its rows, without blanks and rules.
    pub fn text(&self) -> String {
        let has_words = |line: &&str| line.chars().any(char::is_alphanumeric);
        let lines: Vec<_> = self
            .rows
            .iter()
            .map(ScreenRow::content)
            .filter(has_words)
            .collect();
        lines.join("\n")
    }

    pub fn is_limit_menu(&self, wordings: &Wordings) -> bool {
        let text = join([self.text().as_str()]);
        wordings.matches(Wording::LimitMenu, &text) && !wordings.matches(Wording::Question, &text)
    }
}
