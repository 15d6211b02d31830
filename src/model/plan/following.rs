//! Works out and records what has become of each box, from the plan's file as it reads now.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

use super::likeness::{heading_key, likeness, stems};
use super::{
    Author, Checkbox, Edit, MOST_BOXES, Mark, PlanEntry, PlanEvent, PlanFile, PlanSighting, Role,
};
use crate::model::project::context::Cx;
use crate::model::{Event, State};

/// A rewritten box is sought among this many on either side, to bound the work.
const NEARBY: usize = 100;

pub fn follow(cx: &mut Cx, sighting: &PlanSighting, editor: Author) {
    let file = match sighting {
        PlanSighting::Found(file) => file,
        PlanSighting::Gone if editor == Author::Session => &PlanFile::default(),
        // A person who takes the whole file away, as by switching branches, has finished nothing.
        PlanSighting::Gone | PlanSighting::Unknown => return,
    };
    if let Some(file) = file.moved_to.clone() {
        cx.record(Event::Plan(PlanEvent::PlanMoved { file }));
    }
    let edits = edits(&cx.state, file, editor);
    if !edits.is_empty() {
        cx.record(Event::Plan(PlanEvent::PlanEdited { edits }));
    }
}

/// What `editor` has changed.
pub fn edits(state: &State, file: &PlanFile, editor: Author) -> Vec<Edit> {
    let entries = &state.plan.entries;
    let current = state.phase_index();
    let phases = &state.config.phases;
    let names = phases.iter().map(|phase| heading_key(&phase.name));
    let pinned: HashMap<_, _> = names.zip(0..).collect();
    let pinned_as = |title: &String| pinned.get(&heading_key(title)).copied();
    let same_phases: Vec<_> = file.phases.iter().map(pinned_as).collect();
    let phase_of = |checkbox: &Checkbox| same_phases[checkbox.role.phase()?];

    let mut pairs = Pairs::new(entries, &file.boxes);
    pairs.join_equal(|entry| entry.role.phase(), phase_of);
    pairs.join_equal(|_| Some(0), |_| Some(0));
    pairs.join_alike();

    let mut edits = Vec::new();
    for (place, old) in entries.iter().enumerate() {
        let now = pairs.box_of[place].map(|at| &file.boxes[at]);
        let entry = match now.filter(|now| is_still_there(old, now)) {
            Some(now) => updated(old, now, phase_of(now)),
            None => removed(old, editor, current),
        };
        edits.extend((entry != *old).then_some(Edit { place, entry }));
    }
    // A box under a heading that is new, or reworded, goes with the box above it.
    let mut place = entries.len();
    let mut above = current;
    for (now, known) in file.boxes.iter().zip(&pairs.entry_of) {
        if let Some(known) = known {
            above = entries[*known].role.phase().unwrap_or(above);
        } else if place < 2 * MOST_BOXES && now.role != Role::Remark {
            let phase = phase_of(now).unwrap_or(above);
            let entry = PlanEntry::of(now, editor).in_phase(phase);
            edits.push(Edit { place, entry });
            place += 1;
        }
    }
    edits
}

/// A todo that is moved to "later", or made optional or a person's, has left the work.
fn is_still_there(old: &PlanEntry, now: &Checkbox) -> bool {
    match (old.role, now.role) {
        (Role::Todo { .. }, Role::LeftOut) => false,
        (Role::Todo { .. }, Role::Optional | Role::ForPerson) => now.done,
        _ => true,
    }
}

fn updated(old: &PlanEntry, now: &Checkbox, phase: Option<usize>) -> PlanEntry {
    let mut entry = PlanEntry {
        role: old.role,
        ..PlanEntry::of(now, old.author)
    };
    // A tick on a person's box may be the session's, so the box is handed over all the same.
    if old.role == Role::ForPerson {
        entry.mark = old.mark;
    }
    match phase {
        Some(phase) if !now.done => entry.in_phase(phase),
        _ => entry,
    }
}

fn removed(old: &PlanEntry, editor: Author, phase: usize) -> PlanEntry {
    let mark = match (old.mark, old.role) {
        (Mark::Open, Role::Todo { .. })
            if editor == Author::Session && old.author == Author::Person =>
        {
            Mark::Vanished { phase }
        }
        (Mark::Open, Role::Todo { .. }) => Mark::Withdrawn,
        (mark, _) => mark,
    };
    PlanEntry {
        mark,
        ..old.clone()
    }
}

/// Which box of the file each entry has become, and the other way round.
struct Pairs<'a> {
    entries: &'a [PlanEntry],
    boxes: &'a [Checkbox],
    box_of: Vec<Option<usize>>,
    entry_of: Vec<Option<usize>>,
}

fn unpaired(partners: &[Option<usize>]) -> Vec<usize> {
    Vec::from_iter((0..partners.len()).filter(|at| partners[*at].is_none()))
}

impl<'a> Pairs<'a> {
    fn new(entries: &'a [PlanEntry], boxes: &'a [Checkbox]) -> Self {
        Self {
            entries,
            boxes,
            box_of: vec![None; entries.len()],
            entry_of: vec![None; boxes.len()],
        }
    }

    fn join(&mut self, entry: usize, checkbox: usize) {
        if self.box_of[entry].is_none() && self.entry_of[checkbox].is_none() {
            self.box_of[entry] = Some(checkbox);
            self.entry_of[checkbox] = Some(entry);
        }
    }

    /// Joins, in order, those that have the same words and are in the same group.
    fn join_equal(
        &mut self,
        group_of_entry: impl Fn(&PlanEntry) -> Option<usize>,
        group_of_box: impl Fn(&Checkbox) -> Option<usize>,
    ) {
        let mut waiting = HashMap::<_, VecDeque<_>>::new();
        for at in unpaired(&self.entry_of) {
            let key = (group_of_box(&self.boxes[at]), &self.boxes[at].text);
            waiting.entry(key).or_default().push_back(at);
        }
        for place in unpaired(&self.box_of) {
            let key = (
                group_of_entry(&self.entries[place]),
                &self.entries[place].text,
            );
            if let Some(at) = waiting.get_mut(&key).and_then(VecDeque::pop_front) {
                self.join(place, at);
            }
        }
    }

    /// Joins what was reworded, the likeliest first.
    fn join_alike(&mut self) {
        let mut new = unpaired(&self.entry_of);
        new.retain(|at| self.boxes[*at].role != Role::Remark);
        if new.is_empty() {
            return;
        }
        let new: Vec<_> = (new.into_iter().map(|at| (at, stems(&self.boxes[at].text)))).collect();
        let mut likely = Vec::new();
        for (rank, place) in unpaired(&self.box_of).into_iter().enumerate() {
            let old = stems(&self.entries[place].text);
            let first = rank.min(new.len()).saturating_sub(NEARBY);
            for (at, words) in new.iter().skip(first).take(2 * NEARBY) {
                likely.extend(likeness(&old, words).map(|score| (Reverse(score), place, *at)));
            }
        }
        likely.sort_unstable();
        for (_, place, at) in likely {
            self.join(place, at);
        }
    }
}
