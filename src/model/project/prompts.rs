//! The prompts that give a session its work, and the parts that all prompts are made of.

use crate::model::judge::{Action, Decision};
use crate::model::plan::{Todo, prompts};
use crate::model::proof::prompts::{
    confirmation, failed_check, failing_baseline, first_failure, ground_rules, second_thought,
};
use crate::model::shipping::{self, PhaseFacts};
use crate::model::{Cause, Choice, Goal, Purpose, Run, Stage, State, queue, text};

pub(in crate::model) const UNATTENDED: &str = "Nobody is watching this session, so decide small things yourself. \
    If you truly need a person, end your reply with one line: BLOCKED: why";
pub(in crate::model) const LISTED_TODOS: usize = 20;
pub const YES_TO_OPEN_QUESTION: &str = "The person has answered with a plain yes. If that does not settle \
    what you asked, decide it yourself, and say what you chose.";
const ACCOUNT: &str = "The person will read your reply later. Say in it what the work now does, what you \
    assumed, and what they should beware of.";
/// How much is quoted of each message of a person's, and of what an attempt that failed has said.
const QUOTED_BYTES: usize = 2000;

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
            later_words(run, 0).filter(|_| is_new),
            checklist(state),
            Some(ground_rules(state)),
            failing_baseline(state, run),
            note,
            queue::prompts::own_worktree(state),
            shipping::commit_order(state, run),
            Some(ACCOUNT.into()),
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
        _ => None,
    });
    let second_thought = state.live_run().and_then(second_thought);
    let go_on = || "The work is not finished yet. Go on with it.".into();
    let situation = situation.or_else(|| second_thought.is_none().then(go_on));
    let skill = decision.skill.as_ref();
    let use_skill = skill.map(|skill| format!("Use the skill {skill} for this."));
    let diagnose = (decision.action == Action::Investigate)
        .then(|| "Find the cause before you change anything.".into());
    let ticking = match purpose {
        Purpose::NextTodo => prompts::how_to_tick(state),
        _ => None,
    };
    paragraphs([
        situation,
        ticking,
        second_thought,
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

/// What the person has sent from that phase on.
pub(in crate::model) fn later_words(run: &Run, first_phase: usize) -> Option<String> {
    let sent = run.words.iter().filter(|(phase, _)| *phase >= first_phase);
    let sent =
        Vec::from_iter(sent.map(|(_, words)| quoted(text::first_lines(words, QUOTED_BYTES))));
    (!sent.is_empty()).then(|| {
        format!(
            "The person has since sent this. Where it differs from the task, the latest word stands:{}",
            sent.join("\n")
        )
    })
}

/// For a new conversation that takes over the work.
pub fn handover(state: &State) -> String {
    let lead_in = "You take over from an earlier conversation. Its work is in this folder: \
        look at the changes and the latest commits first, then finish the task.";
    let summary = state.live_run().map(|run| &run.phase.account.summary);
    let summary = summary.filter(|summary| !summary.is_empty());
    let past = summary.map(|summary| format!("Its account of the work:{}", quoted(summary)));
    takeover(state, lead_in.into(), past)
}

/// For a new conversation that takes over from one that got nowhere.
pub fn next_attempt(state: &State, run: &Run) -> String {
    let attempts = &run.phase.attempts;
    let files = match (attempts.has_rewound, run.phase.has_changed()) {
        (_, false) => "The files are as they were before it began.",
        (true, true) => {
            "The files are back as they were when the check did best, so its later changes are gone."
        }
        (false, true) => "Its work is in this folder, and you may keep or undo any of that.",
    };
    let lead_in = format!(
        "An earlier conversation tried this task, and was stopped: {}. {files} Find the cause for \
         yourself, and do not repeat what has failed.",
        attempts.reason
    );
    let said = text::last_lines(&run.phase.account.summary, QUOTED_BYTES);
    let past = paragraphs([
        (!said.is_empty()).then(|| {
            format!(
                "What it said that it tried, which may be wrong:{}",
                quoted(said)
            )
        }),
        (run.failure()).map(|(command, output)| first_failure(run, command, output)),
    ]);
    takeover(state, lead_in, Some(past).filter(|past| !past.is_empty()))
}

/// All that a first prompt says, with `past` on what the conversation before has done.
fn takeover(state: &State, lead_in: String, past: Option<String>) -> String {
    let run = state.live_run();
    let todos = |done: bool| {
        let alike = state.todos.iter().filter(move |todo| todo.done == done);
        alike.map(|todo| &todo.text)
    };
    paragraphs([
        Some(lead_in),
        state.task().map(|task| format!("The task:\n{task}")),
        list(
            "Phases that are finished:",
            run.into_iter().flat_map(|run| &run.finished),
        ),
        phase(state, true),
        run.and_then(|run| later_words(run, 0)),
        past,
        list("Done already:", todos(true)),
        list("Still to do:", todos(false)),
        Some(ground_rules(state)),
        run.and_then(|run| {
            let config = state.git_config();
            let facts = PhaseFacts::new(&config, run.phase.index, run.started_at);
            shipping::note(&run.shipping, facts)
        }),
        queue::prompts::own_worktree(state),
        run.and_then(|run| shipping::commit_order(state, run)),
        Some(ACCOUNT.into()),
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
