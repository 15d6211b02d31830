//! What a session is told of its phase of a person's plan.

use super::{Format, Mark, Plan, Role};
use crate::model::State;
use crate::model::project::prompts::{list, paragraphs, quoted};
use crate::model::text::{first_lines, quoted_list};

/// Together they stay within a command line on Windows, which is how a first prompt travels.
const PHASE_BYTES: usize = 16_000;
const BACKGROUND_BYTES: usize = 8000;
/// A conversation that has had the background gets it again only if it is this short.
const REPEATED_BYTES: usize = 2000;

fn file(state: &State) -> String {
    let file = state.plan_file().unwrap_or("".as_ref());
    let file = file.strip_prefix(state.folder()).unwrap_or(file);
    file.display().to_string()
}

/// `is_new` is for a conversation that has had no earlier phase.
pub fn phase(state: &State, plan: &Plan, is_new: bool) -> Option<String> {
    let index = state.phase_index();
    let file = file(state);
    let text = state.phase_config()?.entry_command.as_deref()?;
    let number = index + 1;
    let total = plan.phases.len();
    let line = plan.phases.get(index)?.line;
    let shown = first_lines(text, PHASE_BYTES);
    let left_out = quoted_list(&plan.left_out);
    Some(paragraphs([
        Some(format!(
            "The person's plan is in {file}, and this is phase {number} of {total}. \
             Do this phase, and leave the rest of the plan."
        )),
        background(plan, &file, is_new),
        (!left_out.is_empty()).then(|| format!("Do not carry out these parts of it: {left_out}.")),
        Some(format!("The phase:\n\n{shown}")),
        (shown.len() < text.len()).then(|| {
            format!(
                "The phase is longer than that. Read all of it in {file}, from about line {line}."
            )
        }),
        changes(state, plan),
        ticking(state, plan),
    ]))
}

fn background(plan: &Plan, file: &str, is_new: bool) -> Option<String> {
    let text = &plan.background;
    if !is_new && text.len() > REPEATED_BYTES {
        return Some(format!(
            "The plan's background and rules, in {file}, still hold."
        ));
    }
    let shown = first_lines(text, BACKGROUND_BYTES);
    let more = (shown.len() < text.len()).then(|| format!("\nThere is more of it in {file}."));
    (!text.is_empty()).then(|| {
        format!(
            "The plan's background. Keep to its rules, but it is no work of this phase:{}{}",
            quoted(shown),
            more.unwrap_or_default()
        )
    })
}

/// The phase's text is as it was pinned, so this says how its todos differ by now.
fn changes(state: &State, plan: &Plan) -> Option<String> {
    let phase = state.phase_index();
    let mut added = Vec::new();
    let mut gone = Vec::new();
    for (place, entry) in state.plan.entries.iter().enumerate() {
        let pinned = plan.boxes.get(place);
        let pinned = pinned.filter(|old| old.role == Role::Todo { phase });
        let is_open = entry.is_todo_in(phase) && entry.mark == Mark::Open;
        match pinned {
            Some(old) if is_open && !old.done && old.text == entry.text => {}
            _ if is_open => added.push(&entry.text),
            Some(old) if !old.done && !entry.is_todo_in(phase) => gone.push(&old.text),
            _ => {}
        }
    }
    let text = paragraphs([
        list(
            "The plan has changed since. These are to be done too:",
            added.into_iter(),
        ),
        list("These are no longer part of this phase:", gone.into_iter()),
    ]);
    (!text.is_empty()).then_some(text)
}

fn ticking(state: &State, plan: &Plan) -> Option<String> {
    let todos = state.plan.todos(state.phase_index());
    let has_role = |role| plan.boxes.iter().any(|checkbox| checkbox.role == role);
    let sentences = [
        match todos.iter().all(|todo| todo.done) {
            _ if todos.is_empty() => None,
            true => Some(
                "Its todos are ticked already. Make sure that the work is all there, and do \
                 whatever is missing."
                    .into(),
            ),
            false => how_to_tick(state).map(|how| format!("{how} Remove no open todo.")),
        },
        has_role(Role::Optional).then(|| "What is marked as optional holds nothing up.".into()),
        has_role(Role::ForPerson).then(|| "Leave checks by hand to the person, unticked.".into()),
    ];
    Some(Vec::from_iter(sentences.into_iter().flatten()).join(" ")).filter(|text| !text.is_empty())
}

pub fn how_to_tick(state: &State) -> Option<String> {
    let file = file(state);
    Some(match state.config.plan.as_ref()?.format {
        Format::Markdown => format!("Tick each todo's box in {file} as you finish it."),
        Format::FrontMatter => format!(
            "As you finish each todo in the front matter of {file}, set its status to completed. \
             Tick any box in the text likewise."
        ),
        Format::Stories => format!("Once the story is done, set its \"passes\" to true in {file}."),
        Format::Tasks => format!(
            "Set the \"status\" of each subtask, and then of the task, to \"done\" in {file} as \
             you finish it."
        ),
    })
}
