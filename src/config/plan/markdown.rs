//! Reads a Markdown plan: gives each line and each box to a phase, to the background, or to nobody.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use super::checkbox::{self, Shape};
use super::heading::{self, Audience};
use super::markup::{self, PlanLine};
use super::outline::{Outline, PlacedBox, ROOT};
use super::{NAME_COLUMNS, ParsedPhase, ParsedPlan, front_matter, phases};
use crate::config::{Loaded, Problem};
use crate::model::plan::{Checkbox, Format, Role};
use crate::model::text::{clip, count};

#[derive(Clone, Copy, PartialEq)]
enum LineOwner {
    Phase(usize),
    Background,
    Nobody,
}

struct MarkdownReader<'a> {
    path: &'a Path,
    lines: &'a [PlanLine<'a>],
    outline: &'a Outline,
    /// The section of each phase.
    chosen: &'a [usize],
    /// One for each line.
    owners: Vec<LineOwner>,
    warnings: Vec<Problem>,
}

pub fn read(path: &Path, text: &str) -> Result<Loaded<ParsedPlan>, Problem> {
    let Loaded {
        value: mut lines,
        mut warnings,
    } = markup::lines(path, text);
    front_matter::spell_as_boxes(&mut lines);
    let has_unclosed_markup = !warnings.is_empty();
    let mut outline = Outline::of(&lines);
    let mut chosen = phases::choose(&outline);
    for stranger in phases::take_strangers(&outline, &mut chosen) {
        if let Some(first) = outline.give_to_person(stranger).first() {
            let message = format!(
                "the boxes under {:?} are left to you, since it is none of the numbered phases; \
                 to have them done, give it a number like theirs",
                outline.sections[stranger].heading.title
            );
            warnings.push(Problem::new(path, message).at(first + 1));
        }
    }
    let mut reader = MarkdownReader {
        path,
        lines: &lines,
        outline: &outline,
        chosen: &chosen,
        owners: owners(&outline, &chosen),
        warnings,
    };
    let boxes: Vec<_> = outline
        .boxes
        .iter()
        .map(|placed| reader.checkbox(placed))
        .collect();
    if has_unclosed_markup || boxes.iter().all(|todo| todo.role == Role::Remark) {
        reader.warn_of_hidden_boxes();
    }
    reader.warn_of_stray_boxes();
    reader.warn_of_left_out();
    let value = ParsedPlan {
        format: if outline.has_front_todos {
            Format::FrontMatter
        } else {
            Format::Markdown
        },
        phases: reader.phases(&boxes)?,
        background: reader.background(),
        background_headings: reader.outermost(|owner, audience| {
            owner == LineOwner::Background && audience == Audience::Session
        }),
        left_out: reader.outermost(|_, audience| audience >= Audience::OutOfScope),
        boxes,
        tag: None,
    };
    let warnings = reader.warnings;
    Ok(Loaded { value, warnings })
}

fn owners(outline: &Outline, chosen: &[usize]) -> Vec<LineOwner> {
    let phase_of: HashMap<_, _> = chosen.iter().copied().zip(0..).collect();
    let owner = |&at: &usize| {
        // A title's own boxes make a phase, but that does not take in the sections below it.
        let reaches = |outer: usize| {
            let mut between = outline.outwards(at).take_while(|inner| *inner != outer);
            chosen == [ROOT] && outline.sections[ROOT].own_todos == 0
                || outline.has_front_todos
                || outer != ROOT && outer != outline.top
                || between.all(|inner| !outline.sections[inner].has_real_heading())
        };
        let mut around = outline.outwards(at).filter(|outer| reaches(*outer));
        match outline.sections[at].audience {
            Audience::Nobody => LineOwner::Nobody,
            Audience::OutOfScope => LineOwner::Background,
            _ => (around.find_map(|outer| phase_of.get(&outer)))
                .map_or(LineOwner::Background, |phase| LineOwner::Phase(*phase)),
        }
    };
    let mut owners: Vec<_> = outline.section_of.iter().map(owner).collect();
    for placed in &outline.boxes {
        if matches!(placed.audience, Audience::Person | Audience::Nobody) {
            owners[placed.lines.clone()].fill(LineOwner::Nobody);
        }
    }
    owners
}

impl MarkdownReader<'_> {
    fn warn(&mut self, line: usize, message: String) {
        let warning = Problem::new(self.path, message).at(line + 1);
        self.warnings.push(warning);
    }

    fn checkbox(&self, placed: &PlacedBox) -> Checkbox {
        let role = match (placed.audience, self.owners[placed.lines.start]) {
            _ if placed.typed.shape == Shape::Tick => Role::Remark,
            (Audience::Session, LineOwner::Phase(phase)) => Role::Todo { phase },
            (Audience::Optional, _) => Role::Optional,
            (Audience::Person, _) => Role::ForPerson,
            _ => Role::LeftOut,
        };
        let text = placed.typed.text.clone();
        let done = placed.typed.done;
        Checkbox { text, done, role }
    }

    fn warn_of_left_out(&mut self) {
        let mut causes = BTreeMap::<_, Vec<_>>::new();
        let outline = self.outline;
        let is_left_out = |placed: &&PlacedBox| self.checkbox(placed).role == Role::LeftOut;
        for placed in outline.boxes.iter().filter(is_left_out) {
            let around = outline.outwards(outline.section_of[placed.lines.start]);
            let cause = around.filter(|at| outline.sections[*at].audience >= Audience::OutOfScope);
            let lines = causes.entry(cause.last()).or_default();
            lines.push(placed.lines.start);
        }
        for (at, section) in outline.sections.iter().enumerate() {
            let is_set_aside = section.audience >= Audience::OutOfScope
                && outline.sections[section.parent].audience < Audience::OutOfScope;
            if is_set_aside && section.heading.names.is_some() && !causes.contains_key(&Some(at)) {
                let message = "this heading marks its phase as no work for now, so that is left out; \
                               if it is work, rename it";
                self.warn(section.start, message.into());
            }
        }
        for (cause, lines) in causes {
            let why = match cause.map(|at| &outline.sections[at].heading.title) {
                Some(title) => format!("{title:?} is no work for now; to have it done, rename it"),
                None => "it is struck through or cancelled; to have it done, undo that".into(),
            };
            self.warn_of_boxes(&lines, &why);
        }
    }

    fn warn_of_boxes(&mut self, lines: &[usize], why: &str) {
        let numbers = Vec::from_iter(lines.iter().map(|at| (at + 1).to_string())).join(", ");
        let subject = match lines {
            [] => return,
            [_] => "this box is".into(),
            _ => format!("the boxes on lines {numbers} are"),
        };
        self.warn(lines[0], format!("{subject} left out, since {why}"));
    }

    /// A box in a code block or a comment is taken for an example. It may be work if a fence is
    /// never closed, or if the plan has no other box, as when it was pasted from a chat.
    fn warn_of_hidden_boxes(&mut self) {
        let is_hidden = |at: &usize| {
            let line = &self.lines[*at];
            let typed = checkbox::leading(line.raw);
            line.is_blank() && typed.is_some_and(|typed| !typed.done && !typed.text.is_empty())
        };
        let lines: Vec<_> = (0..self.lines.len()).filter(is_hidden).collect();
        let why = "a code block or a comment holds no todos; move out any that are work";
        self.warn_of_boxes(&lines, why);
    }

    fn warn_of_stray_boxes(&mut self) {
        let mut read = vec![0; self.lines.len()];
        for placed in self
            .outline
            .boxes
            .iter()
            .filter(|placed| !placed.typed.done)
        {
            read[placed.lines.start] += 1;
        }
        let has_stray = |at: &usize| checkbox::count_open(&self.lines[*at].own) > read[*at];
        let lines: Vec<_> = (0..self.lines.len()).filter(has_stray).collect();
        let why = "a todo's box comes first on its line; give each todo a line of its own";
        self.warn_of_boxes(&lines, why);
    }

    fn phases(&mut self, boxes: &[Checkbox]) -> Result<Vec<ParsedPhase>, Problem> {
        let mut lines = vec![Vec::new(); self.chosen.len()];
        for (at, owner) in self.owners.iter().enumerate() {
            if let LineOwner::Phase(phase) = owner {
                lines[*phase].push(at);
            }
        }
        self.warn_of_idle_checks();
        if self.chosen == [ROOT] && self.is_bare(&lines[0], boxes) {
            return Ok(Vec::new());
        }
        let mut open = vec![None; self.chosen.len()];
        for checkbox in boxes {
            if let Role::Todo { phase } = checkbox.role {
                *open[phase].get_or_insert(0) += usize::from(!checkbox.done);
            }
        }
        let sections = self.chosen.iter().zip(lines).zip(open);
        sections
            .map(|((section, lines), open)| self.phase(*section, &lines, open))
            .collect()
    }

    /// Whether the whole text is no instruction, once what is not for the session is taken out.
    fn is_bare(&self, lines: &[usize], boxes: &[Checkbox]) -> bool {
        let outline = self.outline;
        let mut is_frame = vec![false; self.lines.len()];
        let headings = outline.sections[1..]
            .iter()
            .map(|section| section.start..section.start + 1);
        for range in headings.chain(outline.boxes.iter().map(|placed| placed.lines.clone())) {
            is_frame[range].fill(true);
        }
        let has_words = |at: &usize| self.lines[*at].raw.contains(char::is_alphanumeric);
        let is_whole = lines.len() == self.lines.len() && boxes.is_empty();
        let has_todos = boxes
            .iter()
            .any(|todo| todo.role == Role::Todo { phase: 0 });
        !has_todos && !(lines.iter()).any(|at| has_words(at) && (is_whole || !is_frame[*at]))
    }

    /// `open` is `None` for a phase without todos.
    fn phase(
        &mut self,
        at: usize,
        lines: &[usize],
        open: Option<usize>,
    ) -> Result<ParsedPhase, Problem> {
        let outline = self.outline;
        let section = &outline.sections[if at == ROOT { outline.top } else { at }];
        let heading = &section.heading;
        if let Some(open @ 1..) = open
            && heading.is_marked_done
            && heading.names.is_some()
        {
            let todos = count(open, "open todo");
            let message = format!("this is marked as done but has {todos}, so it counts as work");
            self.warn(section.start, message);
        }
        let is_said_done = || {
            let mut around = outline.outwards(at).filter(|outer| *outer != outline.top);
            let mut own = lines.iter().filter(|line| outline.section_of[**line] == at);
            around.any(|outer| outline.sections[outer].heading.is_marked_done)
                || own.any(|line| heading::says_done(&self.lines[*line].own))
        };
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        let name = match heading.title.as_str() {
            "" => &stem.to_lowercase(),
            title => title,
        };
        Ok(ParsedPhase {
            name: clip(name, NAME_COLUMNS),
            line: outline.sections[at].start + 1,
            text: self.text(lines.iter().copied()),
            verify: self.check(lines)?,
            finished: open.map_or_else(is_said_done, |open| open == 0),
        })
    }

    fn checks_on(&self, line: usize) -> impl Iterator<Item = &str> {
        self.lines[line].directives("verify")
    }

    /// A phase with several checks must pass them all.
    fn check(&self, lines: &[usize]) -> Result<Option<String>, Problem> {
        let mut commands = Vec::new();
        for &at in lines {
            for command in self.checks_on(at) {
                if command.is_empty() || command.contains('\n') {
                    let message = "expected one line, as in <!-- verify: cargo test cart -->";
                    return Err(Problem::new(self.path, message).at(at + 1));
                }
                commands.push(command);
            }
        }
        Ok(super::markup::all_of(&commands))
    }

    fn warn_of_idle_checks(&mut self) {
        for at in 0..self.lines.len() {
            if !matches!(self.owners[at], LineOwner::Phase(_))
                && self.checks_on(at).next().is_some()
            {
                let message = "this check is in no phase, so it is never run; \
                               move it into one, or give it as --verify";
                self.warn(at, message.into());
            }
        }
    }

    fn background(&self) -> String {
        self.text((0..self.lines.len()).filter(|at| self.owners[*at] == LineOwner::Background))
    }

    fn text(&self, lines: impl Iterator<Item = usize>) -> String {
        let lines: Vec<_> = lines.map(|at| self.lines[at].raw).collect();
        lines.join("\n").trim().into()
    }

    /// The titles of the outermost sections of a kind, less those that only lead to phases.
    fn outermost(&self, is_of_kind: impl Fn(LineOwner, Audience) -> bool) -> Vec<String> {
        let outline = self.outline;
        let leads: HashSet<_> = (self.chosen.iter())
            .flat_map(|at| outline.outwards(*at))
            .chain([ROOT, outline.top])
            .collect();
        let counts = |at: usize| {
            let section = &outline.sections[at];
            !leads.contains(&at)
                && (section.has_real_heading() || section.audience > Audience::Person)
                && is_of_kind(self.owners[section.start], section.audience)
        };
        let sections = outline.sections.iter().enumerate();
        sections
            .filter(|(at, section)| counts(*at) && !counts(section.parent))
            .map(|(_, section)| clip(&section.heading.title, NAME_COLUMNS))
            .collect()
    }
}
