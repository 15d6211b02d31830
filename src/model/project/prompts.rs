//! The prompts that give a session its work, and the parts that all prompts are made of.

use crate::model::judge::{Action, Decision};
use crate::model::plan::{Todo, prompts};
use crate::model::proof::prompts::{confirmation, failed_check, finish_the_rest, ground_rules};
use crate::model::session::replies::not_done;
use crate::model::shipping::{self, PhaseFacts};
use crate::model::{Cause, Choice, Goal, Purpose, Run, Stage, State, queue, text};

pub(in crate::model) const UNATTENDED: &str = "Nobody is watching this session, so decide small things yourself. \
    If you truly need a person, end your reply with one line: BLOCKED: why";
pub(in crate::model) const LISTED_TODOS: usize = 20;

pub(in crate::model) fn paragraphs<const N: usize>(parts: [Option<String>; N]) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

pub(in crate::model) fn list<'a>(
    heading: &str,
    items: impl Iterator<Item = &'a String>,
) -> Option<String> {
    let lines: String = items
        .take(LISTED_TODOS)
        .map(|item| format!("\n- {item}"))
        .collect();
    (!lines.is_empty()).then(|| format!("{heading}{lines}"))
}

fn phase(state: &State, is_new: bool) -> Option<String> {
    if let Some(pinned) = &state.config.plan {
        return prompts::phase(state, pinned, is_new);
    }
    let phase = state.phase_config()?;
    let number = state.phase_index() + 1;
    let total = state.config.phases.len();
    let named = || {
        paragraphs([
            Some(format!("Phase {number} of {total}: {}", phase.name)),
            phase.description.clone(),
        ])
    };
    Some(paragraphs([
        Some(phase.entry_command.clone().unwrap_or_else(named)),
        list("The phase is done when:", phase.exit_criteria.iter()),
    ]))
}

fn checklist(state: &State) -> Option<String> {
    // A plan's phase holds its todos in its own text.
    let (Some(file), None) = (&state.config.todo_file, &state.config.plan) else {
        return None;
    };
    let file = file.strip_prefix(state.folder()).unwrap_or(file).display();
    list(
        &format!("Tick each of these in {file} as you finish it:"),
        state.open_todos().map(|todo| &todo.text),
    )
}

/// A phase's first prompt. `None` if the task is a person's to give.
pub fn opening(state: &State) -> Option<String> {
    let run = state.live_run()?;
    let task = match &state.goal {
        Goal::Plan { task } => task,
        Goal::Loop(spec) => return run.invited.then(|| spec.instruction(&run.looping)),
        Goal::Guard => return None,
    };
    let is_new = run.finished.is_empty()
        || state
            .phase_config()
            .is_some_and(|phase| phase.fresh_context);
    let task = if is_new { task.clone() } else { None };
    let phase = phase(state, is_new);
    let note = match &run.phase.stage {
        Stage::Opened { note, .. } => note.clone(),
        Stage::Unopened { .. } | Stage::Briefed | Stage::Closing => None,
    };
    (task.is_some() || phase.is_some()).then(|| {
        paragraphs([
            task,
            phase,
            checklist(state),
            Some(ground_rules(state)),
            note,
            queue::prompts::own_worktree(state),
            Some(UNATTENDED.into()),
        ])
    })
}

pub fn nudge(state: &State, purpose: Purpose, decision: &Decision) -> String {
    let situation = state.live_run().and_then(|run| match purpose {
        Purpose::NextTodo => state.open_todos().next().map(|todo| {
            format!(
                "Todos are still open. Go on with the next, and mark it done when it is: {}",
                todo.text
            )
        }),
        Purpose::Fix => run
            .failure()
            .map(|(command, output)| failed_check(run, command, output)),
        Purpose::Confirm => Some(confirmation(state, run)),
        _ => not_done(run.reply()).map(finish_the_rest),
    });
    let situation =
        situation.unwrap_or_else(|| "The work is not finished yet. Go on with it.".into());
    let skill = decision.skill.as_ref();
    let use_skill = skill.map(|skill| format!("Use the skill {skill} for this."));
    let diagnose = (decision.action == Action::Investigate)
        .then(|| "Find the cause before you change anything.".into());
    let ticking = match purpose {
        Purpose::NextTodo => prompts::how_to_tick(state),
        _ => None,
    };
    paragraphs([
        Some(situation),
        ticking,
        use_skill,
        diagnose,
        decision.command.clone(),
        Some(UNATTENDED.into()),
    ])
}

/// For a loop that has settled with todos of its own still open.
pub fn open_todos<'a>(todos: impl Iterator<Item = &'a Todo>) -> String {
    let heading = "These todos are still open. Finish each and mark it done, or delete it:";
    list(heading, todos.map(|todo| &todo.text)).unwrap_or_default()
}

/// Word of any restore that the session has not been told of.
pub fn restore_note(run: &Run) -> Option<String> {
    run.checkpoints.untold.as_ref().map(|paths| {
        format!(
            "The person has put files back to an earlier state: {}. That was meant: do not undo \
             it, and read them again before you edit them.",
            text::quoted_list(paths)
        )
    })
}

/// For a new conversation that takes over the work.
pub fn handover(state: &State) -> String {
    let run = state.live_run();
    let todos = |done: bool| {
        let alike = state.todos.iter().filter(move |todo| todo.done == done);
        alike.map(|todo| &todo.text)
    };
    paragraphs([
        Some(
            "You take over from an earlier conversation. Its work is in this folder: \
            look at the changes and the latest commits first, then finish the task."
                .into(),
        ),
        state.task().map(|task| format!("The task:\n{task}")),
        list(
            "Phases that are finished:",
            run.into_iter().flat_map(|run| &run.finished),
        ),
        phase(state, true),
        run.filter(|run| !run.phase.summary.is_empty()).map(|run| {
            format!(
                "Its last account of the work:{}",
                quoted(&run.phase.summary)
            )
        }),
        list("Done already:", todos(true)),
        list("Still to do:", todos(false)),
        Some(ground_rules(state)),
        run.and_then(|run| {
            let config = state.git_config();
            let facts = PhaseFacts::new(&config, run.phase.index, run.started_at);
            shipping::note(&run.shipping, facts)
        }),
        queue::prompts::own_worktree(state),
        Some(UNATTENDED.into()),
    ])
}

pub fn answer(choice: &Choice, cause: &Cause) -> String {
    let subject = match cause {
        Cause::Approval => "this phase's work",
        Cause::Finding => "the changes that the audit found, so undo them",
        Cause::Suspect => "what keeps your commit from landing",
        _ => "what you asked",
    };
    match choice {
        Choice::Approve => format!("The person approves {subject}. Go ahead."),
        Choice::Deny(None) => format!("The person does not approve {subject}. Find another way."),
        Choice::Deny(Some(reason)) => format!("The person does not approve {subject}: {reason}"),
        Choice::Say(text) => text.clone(),
    }
}

pub(in crate::model) fn quoted(text: &str) -> String {
    text.lines().map(|line| format!("\n> {line}")).collect()
}
