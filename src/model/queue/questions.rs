//! A task's questions before it begins, and the words that a person adds to it.

use super::TaskEvent;
use crate::model::project::context::Cx;
use crate::model::text::count;
use crate::model::{Call, Cause, Goal, Refusal, Release, State, Status};

impl State {
    /// Whether it is a task whose first prompt is yet to be written.
    pub fn is_unbegun_task(&self) -> bool {
        self.entry.is_some() && self.run.latest().is_none()
    }

    /// Those that wait for an answer before it begins.
    pub fn open_questions(&self) -> impl Iterator<Item = &str> {
        let hold = self.hold().filter(|hold| hold.cause == Cause::Unclear);
        hold.into_iter().flat_map(|hold| hold.detail.lines())
    }

    pub(in crate::model) fn apply_amendment(&mut self, words: &str) {
        if let Goal::Plan { task } = &mut self.goal {
            *task = Some(
                task.as_ref()
                    .map_or(words.into(), |task| format!("{task}\n\n{words}")),
            );
        }
    }
}

/// A task that has begun meanwhile is not held up, but the cost counts all the same.
pub fn note(cx: &mut Cx, questions: &[String], cost: f64) {
    if cost > 0.0 {
        cx.spend_aside(cost);
    }
    if !questions.is_empty() && cx.state.is_unbegun_task() {
        let title = format!("{} before it begins", count(questions.len(), "question"));
        cx.hold(Call::new(Cause::Unclear, title, questions.join("\n")));
    }
}

/// The session that asked is not the one that will work, so an answer comes with its questions.
pub fn amend(cx: &mut Cx, text: &str) -> Result<(), Refusal> {
    let text = text.trim();
    if text.is_empty() {
        return Err(Refusal::unfit("the message is empty").hint("give the text to add to the task"));
    }
    let questions = String::from_iter(cx.state.open_questions().map(|line| format!("\n> {line}")));
    let words = if questions.is_empty() {
        text.into()
    } else {
        format!("Before the work began, the person was asked:{questions}\n\nThey answered:\n{text}")
    };
    cx.record(TaskEvent::TaskAmended { words });
    if cx.state.is_held_for(&Cause::Unclear) {
        cx.release(Release::Answer);
        cx.set_status(Status::WaitingForInput, "queued");
    }
    Ok(())
}
