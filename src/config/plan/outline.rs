//! A Markdown plan as a tree of sections, with the boxes in each.

use std::sync::LazyLock;

use regex::Regex;

use super::checkbox::{self, Shape, Typed};
use super::heading::{self, Audience, Heading};
use super::markup::{Line, plain};
use crate::model::text::pattern;

/// The section that holds the whole file.
pub const ROOT: usize = 0;
/// Lines that stand for headings rank below the six real levels.
const NAMED_LINE: usize = 7;
const BOLD_LINE: usize = 8;
const LABEL: usize = 9;
const LONGEST_LABEL: usize = 60;
/// How far back a box looks for those that it is indented under, and how far on for its own lines.
const MOST_NESTED: usize = 100;
const LONGEST_ITEM: usize = 1000;

static HASHES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\s{0,3}(#{1,6})(\s+|$|\p{Lu})(.*?)(\s+#+)?\s*$"));
static BOLD: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\*\*|__)(.+?)(\*\*|__)(.*)$"));

#[derive(Debug, Default)]
pub struct Section {
    pub heading: Heading,
    level: usize,
    /// The index of its heading's line.
    pub start: usize,
    pub parent: usize,
    pub children: Vec<usize>,
    /// By its own heading, and those above it.
    pub audience: Audience,
    /// Boxes for the session, not counting those of the sections beneath.
    pub own_todos: usize,
    /// Its heading is one of them.
    pub is_todo: bool,
}

impl Section {
    pub fn has_real_heading(&self) -> bool {
        self.level < NAMED_LINE
    }
}

#[derive(Debug)]
pub struct Placed {
    pub typed: Typed,
    pub audience: Audience,
    /// The indexes of its line, and of those that are indented under it.
    pub lines: std::ops::Range<usize>,
}

pub struct Outline {
    pub sections: Vec<Section>,
    /// For each line, the innermost section that it is in.
    pub section_of: Vec<usize>,
    pub boxes: Vec<Placed>,
    /// The title, if there is one that spans every other heading, and otherwise the root.
    pub top: usize,
}

impl Outline {
    pub fn of(lines: &[Line]) -> Self {
        let mut outline = Self {
            sections: vec![Section::default()],
            section_of: Vec::new(),
            boxes: Vec::new(),
            top: ROOT,
        };
        outline.divide(lines);
        outline.find_title();
        outline.hand_down_audiences();
        outline.place_boxes(lines);
        outline
    }

    /// A section, and then those around it, out to the root.
    pub fn outwards(&self, section: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(section), |&at| {
            (at != ROOT).then(|| self.sections[at].parent)
        })
    }

    fn divide(&mut self, lines: &[Line]) {
        let mut current = ROOT;
        for at in 0..lines.len() {
            if let Some((level, typed)) = heading_at(lines, at) {
                let is_above = |it: &usize| self.sections[*it].level < level;
                let parent = self.outwards(current).find(is_above).unwrap_or(ROOT);
                current = self.open(parent, level, at, typed);
            } else if self.ends_aside(current, lines, at) {
                current = self.sections[current].parent;
            }
            self.section_of.push(current);
        }
    }

    fn open(&mut self, parent: usize, level: usize, start: usize, typed: &str) -> usize {
        let title = match checkbox::leading(typed) {
            Some(it) if it.shape != Shape::Tick => it.text,
            _ => plain(typed),
        };
        let index = self.sections.len();
        self.sections[parent].children.push(index);
        self.sections.push(Section {
            heading: Heading::new(title.trim_end_matches(':').into(), typed),
            level,
            start,
            parent,
            ..Section::default()
        });
        index
    }

    /// A line such as "Out of scope:" speaks for one paragraph or list, not for all that follows.
    fn ends_aside(&self, current: usize, lines: &[Line], at: usize) -> bool {
        let section = &self.sections[current];
        section.level > NAMED_LINE
            && section.heading.audience != Audience::Session
            && at > section.start + 2
            && lines[at - 1].indent.is_none()
            && !lines[at].is_blank()
            && lines[at].indent == Some(0)
            && !checkbox::is_list_item(&lines[at].own)
    }

    fn find_title(&mut self) {
        let real = |parent: usize| {
            let children = self.sections[parent].children.iter().copied();
            Vec::from_iter(children.filter(|it| self.sections[*it].has_real_heading()))
        };
        if let [only] = real(ROOT)[..]
            && (self.sections[only].level == 1 || !real(only).is_empty())
        {
            self.top = only;
        }
    }

    /// A title names the subject, which may well be a rollback.
    fn hand_down_audiences(&mut self) {
        for at in (1..self.sections.len()).filter(|at| *at != self.top) {
            let inherited = self.sections[self.sections[at].parent].audience;
            self.sections[at].audience = inherited.max(self.sections[at].heading.audience);
        }
    }

    fn place_boxes(&mut self, lines: &[Line]) {
        for (at, line) in lines.iter().enumerate() {
            let index = self.section_of[at];
            let is_heading = index != ROOT && self.sections[index].start == at;
            let own = match HASHES.is_match(&line.own) {
                true => line.own.trim_start().trim_start_matches('#'),
                false => &line.own,
            };
            let mut found = checkbox::in_row(own);
            let end = if is_heading {
                at + 1
            } else {
                end_of_item(lines, at)
            };
            found.extend(checkbox::leading(own).map(|typed| with_wrapped(typed, &lines[at..end])));
            for typed in found {
                let outer = self.boxes.iter().rev().take(MOST_NESTED);
                let around = outer.filter(|it| it.lines.contains(&at) && it.lines.start < at);
                let section = &mut self.sections[index];
                let audience = (around.map(|it| it.audience))
                    .fold(own_audience(&typed).max(section.audience), Audience::max);
                if audience == Audience::Session && typed.shape != Shape::Tick {
                    section.own_todos += 1;
                    section.is_todo |= is_heading;
                }
                self.boxes.push(Placed {
                    typed,
                    audience,
                    lines: at..end,
                });
            }
        }
    }
}

fn own_audience(typed: &Typed) -> Audience {
    match typed.shape {
        Shape::Struck => Audience::Nobody,
        Shape::Starred => Audience::Optional,
        Shape::Plain => heading::audience_of_todo(&typed.text),
        Shape::Tick => Audience::Session,
    }
}

fn end_of_item(lines: &[Line], at: usize) -> usize {
    if !checkbox::is_list_item(&lines[at].own) {
        return at + 1;
    }
    let is_under = |line: &&Line| line.indent.is_none() || line.indent > lines[at].indent;
    at + 1
        + lines[at + 1..]
            .iter()
            .take(LONGEST_ITEM)
            .take_while(is_under)
            .count()
}

/// Adds the lines onto which the todo's first sentence was wrapped.
fn with_wrapped(typed: Typed, item: &[Line]) -> Typed {
    let goes_on = |line: &&Line| !line.is_blank() && !checkbox::is_list_item(&line.own);
    let wrapped = item[1..].iter().take_while(goes_on);
    let parts = [typed.text]
        .into_iter()
        .chain(wrapped.map(|line| plain(&line.own)));
    let text = Vec::from_iter(parts).join(" ").trim().into();
    Typed { text, ..typed }
}

/// The level and the text of the heading on that line, or of what stands for one.
fn heading_at<'a>(lines: &'a [Line], at: usize) -> Option<(usize, &'a str)> {
    let own = lines[at].own.trim_end();
    if let Some(parts) = HASHES.captures(own) {
        let level = parts[1].len();
        let start = parts.get(2)?.start();
        // "#Note" is a tag, but "##Notes" and "#Phase 1" lack only a space.
        let is_tag = level == 1 && !parts[2].trim().is_empty();
        let text = own[start..parts.get(3)?.end()].trim();
        return (!is_tag || heading::phase_named_in(text).is_some()).then_some((level, text));
    }
    let is_bold = BOLD.is_match(own);
    if own.is_empty() || lines[at].indent > Some(0) || checkbox::is_list_item(own) {
        return None;
    }
    if let Some(level) = underlined(lines, at) {
        return Some((level, own));
    }
    let is_short = own.chars().count() <= LONGEST_LABEL;
    let is_all_bold = BOLD
        .captures(own)
        .is_some_and(|parts| !parts[4].contains(char::is_alphanumeric));
    let leads_a_list = || {
        let next = lines[at + 1..].iter().take(2).find(|line| !line.is_blank());
        next.is_some_and(|line| checkbox::leading(&line.own).is_some())
    };
    let may_name = is_bold || is_short && !own.ends_with('.') && leads_a_list();
    if may_name && !own.starts_with('|') && heading::phase_named_in(&plain(own)).is_some() {
        Some((NAMED_LINE, own))
    } else if is_all_bold {
        Some((BOLD_LINE, own))
    } else {
        (is_short && own.ends_with(':') && !own.starts_with(['|', '>'])).then_some((LABEL, own))
    }
}

/// Dashes under a sentence, or under the last line of a paragraph, are a rule.
fn underlined(lines: &[Line], at: usize) -> Option<usize> {
    let own = lines[at].own.trim();
    let under = lines.get(at + 1)?.own.trim();
    let is_line_of = |line: &str, mark| line.len() >= 3 && line.chars().all(|c| c == mark);
    let is_apart = at == 0
        || lines[at - 1].is_blank()
        || ['=', '-']
            .iter()
            .any(|c| is_line_of(&lines[at - 1].own, *c));
    let is_sentence = own.ends_with(['.', '!', ':', '|', '。']) || own.len() > 2 * LONGEST_LABEL;
    if is_line_of(own, '-') || is_line_of(own, '=') {
        None
    } else if is_line_of(under, '=') {
        Some(1)
    } else {
        (is_line_of(under, '-') && is_apart && !is_sentence && !BOLD.is_match(own)).then_some(2)
    }
}
