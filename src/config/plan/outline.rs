//! A Markdown plan as a tree of sections, with the boxes in each.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::checkbox::{self, Shape, TypedBox};
use super::heading::{self, Audience, Heading};
use super::markup::{PlanLine, plain};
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

/// A heading and what stands under it. Sections name one another by their index in the outline.
#[derive(Debug, Default)]
pub struct PlanSection {
    pub heading: Heading,
    level: usize,
    /// The index of its heading's line.
    pub start: usize,
    pub parent: usize,
    pub children: Vec<usize>,
    /// Whom it is for, by its own heading and those above it.
    pub audience: Audience,
    /// Boxes for the session, not counting those of the sections beneath.
    pub own_todos: usize,
    /// Its heading begins with one of those boxes.
    pub is_todo: bool,
}

impl PlanSection {
    pub fn has_real_heading(&self) -> bool {
        self.level < NAMED_LINE
    }
}

/// A box, with its place in the plan and whom that makes it for.
#[derive(Debug)]
pub struct PlacedBox {
    pub typed: TypedBox,
    pub audience: Audience,
    /// The indexes of its line, and of those that are indented under it.
    pub lines: std::ops::Range<usize>,
}

/// The sections and boxes of a Markdown plan, from which its phases are chosen.
pub struct Outline {
    pub sections: Vec<PlanSection>,
    /// For each line, the innermost section that it is in.
    pub section_of: Vec<usize>,
    pub boxes: Vec<PlacedBox>,
    /// The title, if there is one that spans every other heading, and otherwise the root.
    pub top: usize,
    /// Its front matter lists todos, which are those of the whole text.
    pub has_front_todos: bool,
}

impl Outline {
    pub fn of(lines: &[PlanLine]) -> Self {
        let mut outline = Self {
            sections: vec![PlanSection::default()],
            section_of: Vec::new(),
            boxes: Vec::new(),
            top: ROOT,
            has_front_todos: (lines.iter()).any(|line| line.is_front_matter && !line.is_blank()),
        };
        outline.divide(lines);
        outline.find_title();
        outline.hand_down_audiences();
        outline.place_boxes(lines);
        outline.follow_index();
        outline.count_todos();
        outline
    }

    /// Makes the boxes of a section, and of those beneath it, the person's. Gives the lines of the
    /// open ones.
    pub fn give_to_person(&mut self, section: usize) -> Vec<usize> {
        let is_inside = |at| self.outwards(at).any(|outer| outer == section);
        let is_inside = Vec::from_iter((0..self.sections.len()).map(is_inside));
        let mut open = Vec::new();
        for placed in &mut self.boxes {
            let line = placed.lines.start;
            if is_inside[self.section_of[line]] && placed.audience == Audience::Session {
                placed.audience = Audience::Person;
                open.extend((!placed.typed.done).then_some(line));
            }
        }
        self.sections[section].audience = Audience::Person;
        self.count_todos();
        open
    }

    /// A section, and then those around it, out to the root.
    pub fn outwards(&self, section: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(section), |&at| {
            (at != ROOT).then(|| self.sections[at].parent)
        })
    }

    fn divide(&mut self, lines: &[PlanLine]) {
        let mut current = ROOT;
        for at in 0..lines.len() {
            if let Some((level, typed)) =
                real_heading_at(lines, at).or_else(|| stand_in_at(lines, at))
            {
                let is_above = |outer: &usize| self.sections[*outer].level < level;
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
            Some(boxed) if boxed.shape != Shape::Tick => boxed.text,
            _ => plain(typed),
        };
        let index = self.sections.len();
        self.sections[parent].children.push(index);
        self.sections.push(PlanSection {
            heading: Heading::new(title.trim_end_matches(':').into(), typed),
            level,
            start,
            parent,
            ..PlanSection::default()
        });
        index
    }

    /// A line such as "Out of scope:" speaks for one paragraph or list, not for all that follows.
    fn ends_aside(&self, current: usize, lines: &[PlanLine], at: usize) -> bool {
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
            Vec::from_iter(children.filter(|child| self.sections[*child].has_real_heading()))
        };
        if let [only] = real(ROOT)[..]
            && (self.sections[only].level == 1 || !real(only).is_empty())
        {
            self.top = only;
        }
    }

    /// The title is skipped: it names the plan's subject, and "Rollback" there sets nothing aside.
    fn hand_down_audiences(&mut self) {
        for at in (1..self.sections.len()).filter(|at| *at != self.top) {
            let inherited = self.sections[self.sections[at].parent].audience;
            self.sections[at].audience = inherited.max(self.sections[at].heading.audience);
        }
    }

    fn place_boxes(&mut self, lines: &[PlanLine]) {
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
                let around =
                    outer.filter(|placed| placed.lines.contains(&at) && placed.lines.start < at);
                let section = &self.sections[index];
                let audience = (around.map(|placed| placed.audience))
                    .fold(own_audience(&typed).max(section.audience), Audience::max);
                self.boxes.push(PlacedBox {
                    typed,
                    audience,
                    lines: at..end,
                });
            }
        }
    }

    /// A box outside the named phases that names one of them is an entry of an index. Its lines
    /// move to that phase.
    fn follow_index(&mut self) {
        let phases = self.named_phases();
        for place in 0..self.boxes.len() {
            let lines = self.boxes[place].lines.clone();
            let list = self.section_of[lines.start];
            let is_named = |at: usize| at != self.top && self.sections[at].heading.names.is_some();
            if self.boxes[place].audience != Audience::Session || self.outwards(list).any(is_named)
            {
                continue;
            }
            let id = heading::phase_named_in(&self.boxes[place].typed.text);
            let Some(&Some(phase)) = id.and_then(|id| phases.get(&id)) else {
                continue;
            };
            let moved = self.section_of[lines.clone()].iter_mut();
            moved.filter(|at| **at == list).for_each(|at| *at = phase);
            let entry = self.boxes[place..].iter_mut();
            for placed in entry.take_while(|placed| lines.contains(&placed.lines.start)) {
                placed.audience = placed.audience.max(self.sections[phase].audience);
            }
        }
    }

    /// The section of each id, such as `phase 2`. It is `None` if there are several.
    fn named_phases(&self) -> HashMap<String, Option<usize>> {
        let mut phases = HashMap::new();
        for (at, section) in self.sections.iter().enumerate() {
            if let Some(id) = &section.heading.names
                && at != self.top
                && !self.is_under_reference(at)
            {
                let entry = phases.entry(id.clone());
                entry.and_modify(|only| *only = None).or_insert(Some(at));
            }
        }
        phases
    }

    /// Whether a heading above it talks about the work, as "Timeline" does.
    pub fn is_under_reference(&self, section: usize) -> bool {
        let mut above = self.outwards(self.sections[section].parent);
        above.any(|outer| {
            outer != ROOT && outer != self.top && self.sections[outer].heading.is_reference()
        })
    }

    fn count_todos(&mut self) {
        for section in &mut self.sections {
            (section.own_todos, section.is_todo) = (0, false);
        }
        for placed in &self.boxes {
            if placed.audience == Audience::Session && placed.typed.shape != Shape::Tick {
                let at = self.section_of[placed.lines.start];
                let section = &mut self.sections[at];
                section.own_todos += 1;
                section.is_todo |= at != ROOT && section.start == placed.lines.start;
            }
        }
    }
}

fn own_audience(typed: &TypedBox) -> Audience {
    match typed.shape {
        Shape::Struck => Audience::Nobody,
        Shape::Starred => Audience::Optional,
        Shape::Plain => heading::audience_of_todo(&typed.text),
        Shape::Tick => Audience::Session,
    }
}

pub fn end_of_item(lines: &[PlanLine], at: usize) -> usize {
    if !checkbox::is_list_item(&lines[at].own) {
        return at + 1;
    }
    let is_under = |line: &&PlanLine| line.indent.is_none() || line.indent > lines[at].indent;
    let following = lines[at + 1..].iter().take(LONGEST_ITEM);
    at + 1 + following.take_while(is_under).count()
}

/// Adds the lines onto which the todo's first sentence was wrapped.
pub fn with_wrapped(typed: TypedBox, item: &[PlanLine]) -> TypedBox {
    let goes_on = |line: &&PlanLine| !line.is_blank() && !checkbox::is_list_item(&line.own);
    let wrapped = item[1..].iter().take_while(goes_on);
    let parts = [typed.text]
        .into_iter()
        .chain(wrapped.map(|line| plain(&line.own)));
    let text = Vec::from_iter(parts).join(" ").trim().into();
    TypedBox { text, ..typed }
}

/// The level and the text of the heading on that line, if `#` or an underline marks it as one.
pub fn real_heading_at<'a>(lines: &'a [PlanLine], at: usize) -> Option<(usize, &'a str)> {
    let own = lines[at].own.trim_end();
    if let Some(parts) = HASHES.captures(own) {
        let level = parts[1].len();
        let start = parts.get(2)?.start();
        // "#Note" is a tag, but "##Notes" and "#Phase 1" lack only a space.
        let is_tag = level == 1 && !parts[2].trim().is_empty();
        let text = own[start..parts.get(3)?.end()].trim();
        return (!is_tag || heading::phase_named_in(text).is_some()).then_some((level, text));
    }
    let level = underlined(lines, at).filter(|_| is_free_text(&lines[at]))?;
    Some((level, own))
}

/// Whether the line has words that start at the margin, outside any list.
fn is_free_text(line: &PlanLine) -> bool {
    !line.is_blank() && line.indent == Some(0) && !checkbox::is_list_item(line.own.trim_end())
}

/// The level and the text of a line that stands for a heading, as a bold one does.
fn stand_in_at<'a>(lines: &'a [PlanLine], at: usize) -> Option<(usize, &'a str)> {
    let own = lines[at].own.trim_end();
    if !is_free_text(&lines[at]) || HASHES.is_match(own) {
        return None;
    }
    let is_bold = BOLD.is_match(own);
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
fn underlined(lines: &[PlanLine], at: usize) -> Option<usize> {
    let own = lines[at].own.trim();
    let under = lines.get(at + 1)?.own.trim();
    // One dash is a bullet, and two are an underline only for a heading that is as short.
    let shortest = own.chars().count().clamp(2, 3);
    let is_line_of =
        |line: &str, mark: char| line.len() >= shortest && line.trim_matches(mark).is_empty();
    let is_apart = at == 0
        || lines[at - 1].is_blank()
        || is_line_of(&lines[at - 1].own, '=')
        || is_line_of(&lines[at - 1].own, '-');
    let is_sentence = own.ends_with(['.', '!', ':', '|', '。']) || own.len() > 2 * LONGEST_LABEL;
    if is_line_of(own, '-') || is_line_of(own, '=') {
        None
    } else if is_line_of(under, '=') {
        Some(1)
    } else {
        (is_line_of(under, '-') && is_apart && !is_sentence && !BOLD.is_match(own)).then_some(2)
    }
}
