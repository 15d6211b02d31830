//! What a session is told after a mishap, a long wait, or a request that went unanswered.

use crate::model::project::prompts::{LISTED_TODOS, UNATTENDED, answer, paragraphs, quoted};
use crate::model::{BackgroundTask, Cause, Choice, FailureKind, Goal, State, text};

pub const UNANSWERED: &str = "Nobody answered in time, so this is declined. Do not ask again: find \
    another way, or go on with what does not need it.";

/// A guard adds nothing to what the person asked for.
fn go_on(state: &State, what_happened: &str) -> String {
    let unattended = (state.goal != Goal::Guard).then(|| UNATTENDED.into());
    paragraphs([
        Some(format!("{what_happened} Go on from where you were.")),
        unattended,
    ])
}

pub fn after_error(state: &State, kind: FailureKind) -> String {
    go_on(
        state,
        match kind {
            FailureKind::OutputLimit => {
                "The last reply was cut at the output limit. Write less at a time, such as a long file in parts."
            }
            FailureKind::ToolsRefused => {
                "Your tool calls were refused for a while, and may work again now."
            }
            _ => "The last turn ended in an API error.",
        },
    )
}

pub fn repeated(call: &str) -> String {
    paragraphs([
        Some(format!("You have made this call again and again, with the same result:{}", quoted(call))),
        Some("Another will not help. Find out why, and try something else. If you are waiting for something, wait for it within one command.".into()),
        Some(UNATTENDED.into()),
    ])
}

pub fn still_running(tasks: &[&BackgroundTask]) -> String {
    let lines = tasks
        .iter()
        .take(LISTED_TODOS)
        .map(|task| quoted(&text::clip(&task.description, 200)));
    format!(
        "You have stopped, and these still run or are scheduled:{}\n\nThey will be waited for no longer. \
         If the work is not finished, go on with it. If it cannot go on until one of them ends, end \
         your reply with one line: WAITING: for what",
        lines.collect::<String>()
    )
}

pub fn after_limit(state: &State) -> String {
    go_on(state, "The usage limit has reset.")
}

pub fn after_cut(state: &State) -> String {
    go_on(
        state,
        "The last turn was cut short, so check whether its last step took effect.",
    )
}

pub fn after_stall(state: &State) -> String {
    go_on(state, "The connection stalled, and the request was cut.")
}

pub fn wake(marker: &str) -> String {
    let number = marker.trim_matches(['[', ']']).trim_start_matches("wd:");
    format!("Act now on instruction {number}, above.")
}

/// For a request that was refused only because its session went before the answer came.
pub fn late_answer(choice: &Choice, request: &str) -> String {
    let answer = match choice {
        Choice::Approve => "The person approves it. Make exactly the same request again.".into(),
        other => answer(other, &Cause::Question),
    };
    format!("This request of yours was cut off before a person saw it:\n\n{request}\n\n{answer}")
}
