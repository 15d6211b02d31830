//! Follows the edits to a person's plan.

use super::context::Cx;
use crate::model::Event;
use crate::model::plan::{self, Author, PlanEvent, PlanFile, Sighting};

pub fn follow(cx: &mut Cx, sighting: &Sighting, editor: Author) {
    let file = match sighting {
        Sighting::Found(file) => file,
        Sighting::Gone if editor == Author::Session => &PlanFile::default(),
        // A person who takes the whole file away, as by switching branches, has finished nothing.
        Sighting::Gone | Sighting::Unknown => return,
    };
    if let Some(file) = file.moved_to.clone() {
        cx.record(Event::Plan(PlanEvent::PlanMoved { file }));
    }
    let edits = plan::edits(&cx.state, file, editor);
    if !edits.is_empty() {
        cx.record(Event::Plan(PlanEvent::PlanEdited { edits }));
    }
}
