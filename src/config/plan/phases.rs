//! Chooses the sections of a Markdown plan that are its phases.

use std::collections::{HashMap, HashSet};

use super::heading::Audience;
use super::outline::{Outline, PlanSection, ROOT};

/// Takes those out of `phases` that stand beside numbered ones, and are neither numbered nor known
/// to be work. Such a section may be a rollback, or for later, in a language that we do not know.
pub fn take_strangers(outline: &Outline, phases: &mut Vec<usize>) -> Vec<usize> {
    let chooser = Chooser::new(outline);
    let heading = |at: usize| &outline.sections[at].heading;
    let has_names = phases.iter().any(|at| heading(*at).names.is_some());
    let mut lengths = HashMap::new();
    for (word, _) in phases.iter().filter_map(|at| heading(*at).series.as_ref()) {
        *lengths.entry(word).or_insert(0) += 1;
    }
    // Beside named phases, a bare number is only that of a chapter.
    let is_in_series = |(word, number): &(String, u32)| match word.as_str() {
        "" => !has_names && lengths[word] > 1,
        _ => *number <= 1 || lengths[word] > 1,
    };
    let is_numbered = |at: usize| {
        heading(at).names.is_some() || heading(at).series.as_ref().is_some_and(is_in_series)
    };
    let is_known = |at: usize| {
        let mut around = outline.outwards(at).filter(|outer| !chooser.is_top(*outer));
        chooser.is_top(at)
            || chooser.holds_named[at]
            || chooser.is_closing(at)
            || around.any(|outer| heading(outer).is_known_work())
    };
    if !phases.iter().any(|at| is_numbered(*at)) {
        return Vec::new();
    }
    let strangers = phases.extract_if(.., |at| !is_numbered(*at) && !is_known(*at));
    strangers.collect()
}

/// In the order in which they are worked. A line belongs to the innermost phase around it.
pub fn choose(outline: &Outline) -> Vec<usize> {
    if outline.has_front_todos {
        return vec![ROOT];
    }
    let chooser = Chooser::new(outline);
    let mut phases = Vec::new();
    chooser.descend(ROOT, &mut phases);
    let heading = |at: &usize| &outline.sections[*at].heading;
    if let Some(first_named) = phases.iter().position(|at| heading(at).names.is_some()) {
        // Criteria that a plan opens with can be met only once its steps are done.
        let early = phases.drain(..first_named);
        let (closing, opening): (Vec<_>, _) = early.partition(|at| chooser.is_closing(*at));
        return [opening, phases, closing].concat();
    }
    if phases.is_empty() {
        chooser.row_of_headings().unwrap_or(vec![ROOT])
    } else if phases.iter().all(|at| heading(at).is_closing()) {
        // Every box is a criterion, so the work itself is in the prose, which is one phase.
        vec![ROOT]
    } else {
        phases
    }
}

struct Chooser<'a> {
    outline: &'a Outline,
    /// For each section: how many todos it holds, at any depth.
    todos: Vec<usize>,
    /// Whether it names a phase that is to be worked, and whether any section beneath it does.
    is_named: Vec<bool>,
    holds_named: Vec<bool>,
}

impl<'a> Chooser<'a> {
    fn new(outline: &'a Outline) -> Self {
        let count = outline.sections.len();
        let mut chooser = Self {
            outline,
            todos: vec![0; count],
            is_named: vec![false; count],
            holds_named: vec![false; count],
        };
        for (at, section) in outline.sections.iter().enumerate() {
            for outer in outline.outwards(at) {
                chooser.todos[outer] += section.own_todos;
            }
        }
        chooser.find_named();
        chooser
    }

    fn section(&self, at: usize) -> &'a PlanSection {
        &self.outline.sections[at]
    }

    fn is_top(&self, at: usize) -> bool {
        at == ROOT || at == self.outline.top
    }

    /// Whether all its todos are criteria for the finished work, by its heading or by those beneath.
    fn is_closing(&self, at: usize) -> bool {
        let section = self.section(at);
        let mut holders = section.children.iter().filter(|at| self.todos[**at] > 0);
        let has_only_inner = section.own_todos == 0 && self.todos[at] > 0;
        section.heading.is_closing() || has_only_inner && holders.all(|at| self.is_closing(*at))
    }

    fn find_named(&mut self) {
        let outline = self.outline;
        let named = || {
            let sections = outline.sections.iter().enumerate();
            sections
                .filter_map(|(at, section)| Some((at, section, section.heading.names.as_deref()?)))
        };
        let with_todos = || named().filter(|(at, ..)| self.todos[*at] > 0);
        let ids: HashSet<_> = with_todos().map(|(.., id)| id).collect();
        let parents: HashSet<_> = with_todos().map(|(_, section, _)| section.parent).collect();
        let boxed: HashSet<_> = (outline.boxes.iter())
            .filter(|placed| placed.audience != Audience::Session)
            .map(|placed| outline.section_of[placed.lines.start])
            .filter(|at| outline.sections[*at].audience == Audience::Session)
            .collect();
        let is_work = |&(at, section, id): &(usize, &PlanSection, &str)| {
            let is_mentioned = !id.is_empty() && ids.contains(id) || outline.is_under_reference(at);
            // In running prose, a bold "Step 1" more often explains than divides.
            let stands_out = section.has_real_heading()
                || self.is_top(section.parent)
                || parents.contains(&section.parent);
            let is_prose_phase = stands_out && !is_mentioned && !boxed.contains(&at);
            section.audience == Audience::Session
                && !self.is_top(at)
                && !self.is_todo_of_parent(at)
                && (self.todos[at] > 0 || is_prose_phase)
        };
        let work: Vec<_> = named().filter(is_work).map(|(at, ..)| at).collect();
        for at in work {
            self.is_named[at] = true;
            for outer in outline.outwards(at).skip(1) {
                self.holds_named[outer] = true;
            }
        }
    }

    /// A heading with a box, and no more boxes under it.
    fn is_todo_of_parent(&self, at: usize) -> bool {
        let section = self.section(at);
        section.is_todo && self.todos[at] == 1 && !self.is_top(section.parent)
    }

    fn descend(&self, at: usize, phases: &mut Vec<usize>) {
        let section = self.section(at);
        let mut children = section.children.clone();
        children.retain(|at| self.todos[*at] > 0 || self.is_named[*at] || self.holds_named[*at]);
        let is_minor = |child: &usize| {
            let is_minor =
                !self.section(*child).has_real_heading() || self.is_todo_of_parent(*child);
            is_minor && !self.is_named[*child]
        };
        let (minor, major): (Vec<_>, Vec<_>) = children.iter().copied().partition(is_minor);
        // Right under the title, bold lines that each lead their own boxes stand for headings.
        let has_bold_phases = self.is_top(at) && section.own_todos == 0 && minor.len() > 1;
        let has_own_todos = section.own_todos > 0 || !minor.is_empty() && !has_bold_phases;
        let is_one_piece = has_own_todos
            || major.len() == 1
            || major.iter().any(|at| self.section(*at).heading.is_part());
        if self.is_named[at] || is_one_piece && !self.is_top(at) && !self.holds_named[at] {
            return phases.push(at);
        }
        phases.extend(has_own_todos.then_some(at));
        for child in if has_bold_phases { children } else { major } {
            self.descend(child, phases);
        }
    }

    /// The outermost headings, if each is an instruction.
    fn row_of_headings(&self) -> Option<Vec<usize>> {
        let mut row = self.section(self.outline.top).children.clone();
        row.retain(|at| {
            let section = self.section(*at);
            section.has_real_heading() && section.audience == Audience::Session
        });
        let is_prose = row.iter().any(|at| self.section(*at).heading.is_prose());
        (row.len() > 1 && !is_prose).then_some(row)
    }
}
