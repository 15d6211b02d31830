//! What a person, or the supervisor, can ask of a project, and how each command is obeyed.
//!
//! Invariant: a command is obeyed whole, or else it is refused with the remedy and records nothing.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::context::Cx;
use super::step::Conditions;
use super::{lifecycle, looping, people};
use crate::model::config::ProjectConfig;
use crate::model::losses::Losses;
use crate::model::queue::{Grant, Terms, questions, task};
use crate::model::text::secrets::{Secrets, has_secret, secret_in_check};
use crate::model::{
    AgentKind, Call, Cause, Choice, Event, Exit, Goal, Lead, Pinned, ProjectName, Refusal, Release,
    Request, Severity, State, Time, checkpoints, command_line, no_such_project,
};

/// One thing that is asked of a project.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Command {
    Register {
        config: Pinned,
        source: Option<PathBuf>,
        goal: Goal,
    },
    /// Registers a project that has no config file and obeys `start`, both or neither.
    #[serde(skip)]
    Create {
        config: Pinned,
        goal: Goal,
        start: Box<Command>,
    },
    Import {
        phase: usize,
        paused: bool,
        complete: bool,
    },
    Unregister,
    Reload(Pinned),
    /// Begin or continue the work, launching this lead if none is alive.
    Run(Lead),
    /// Join the queue, which launches this lead when it starts the task.
    Enqueue {
        lead: Lead,
        terms: Box<Terms>,
    },
    /// A session has read a task that waits, at this cost in US dollars, and may have questions.
    NoteQuestions {
        questions: Vec<String>,
        cost: f64,
    },
    #[serde(skip)]
    Grant(Grant),
    /// With `invite`, the first prompt is ours to give.
    Adopt {
        lead: Lead,
        invite: bool,
    },
    /// This process is about to resume the conversation in a person's terminal.
    Attach(Lead),
    Pause,
    Resume,
    /// The same as `Pause`, and the running turn is ended.
    PauseNow,
    /// Ends the running turn, and then the run.
    Cancel,
    /// The check in force becomes this one, and the work goes on.
    CorrectCheck(String),
    /// `question` guards against answering a later one than was shown.
    Answer {
        #[serde(rename = "verdict")]
        choice: Choice,
        question: Option<u64>,
    },
    Send {
        text: String,
        take_over: bool,
        /// As for `Answer`, since words answer a dialog that is open.
        #[serde(default)]
        question: Option<u64>,
    },
    StopLoop,
    /// A person is about to restore files. `in_turn` is the session's own word on whether it works.
    BeginRestore {
        in_turn: bool,
    },
    /// `paths` are those that the restore changed.
    EndRestore {
        checkpoint: u32,
        paths: Vec<String>,
        /// What is still lost, if the restore was in the latest run's folder.
        #[serde(default)]
        losses: Option<Losses>,
    },
    /// Another session of the same account has hit its usage limit.
    Limit {
        until: Time,
        agent: AgentKind,
    },
    Woke,
    /// The project's actor keeps failing.
    SetAside {
        reason: String,
    },
}

impl Command {
    /// What a `Create` starts with. Any other command is its own start.
    pub fn start(&self) -> &Self {
        match self {
            Self::Create { start, .. } => start,
            other => other,
        }
    }

    /// The config that it brings.
    pub fn config(&self) -> Option<&Pinned> {
        match self {
            Self::Register { config, .. } | Self::Create { config, .. } | Self::Reload(config) => {
                Some(config)
            }
            _ => None,
        }
    }

    /// The session that it starts or takes up.
    pub fn lead(&self) -> Option<&Lead> {
        match self.start() {
            Self::Run(lead) | Self::Adopt { lead, .. } | Self::Enqueue { lead, .. } => Some(lead),
            _ => None,
        }
    }
}

/// A command to a project that does not exist yet.
pub fn register(
    name: &ProjectName,
    command: Command,
    conditions: Conditions,
) -> Result<Cx, Refusal> {
    let (config, source, goal, start) = match command {
        Command::Register {
            config,
            source,
            goal,
        } => (config, source, goal, None),
        Command::Create {
            config,
            goal,
            start,
        } => (config, None, goal, Some(*start)),
        _ => return Err(no_such_project(name)),
    };
    let state = State::registered(
        name.clone(),
        conditions.now,
        config.clone(),
        source.clone(),
        goal.clone(),
    );
    let mut cx = Cx::new(state, conditions);
    cx.record(Event::Registered {
        config,
        source,
        goal,
    });
    if let Some(start) = start {
        obey(&mut cx, start)?;
    }
    Ok(cx)
}

pub fn obey(cx: &mut Cx, command: Command) -> Result<(), Refusal> {
    task::require_fitting(&cx.state, &command)?;
    match command {
        Command::Register { .. } | Command::Create { .. } => {
            let name = &cx.state.name;
            return Err(
                Refusal::unfit(format!("{name} is registered already")).hint(format!(
                    "to read its config again, run `{}`",
                    command_line("reload", name, None)
                )),
            );
        }
        Command::Import {
            phase,
            paused,
            complete,
        } => import(cx, phase, paused, complete)?,
        Command::Unregister => _ = lifecycle::retire(cx, "unregistered by a person"),
        Command::Reload(config) => reload(cx, config)?,
        Command::Run(lead) => run(cx, lead)?,
        Command::Enqueue { lead, terms } => task::enqueue(cx, lead, *terms),
        Command::NoteQuestions { questions, cost } => questions::note(cx, &questions, cost),
        Command::Send { text, .. } if cx.state.is_unbegun_task() => questions::amend(cx, &text)?,
        Command::Grant(grant) => task::obey(cx, grant),
        Command::Adopt { lead, invite } => adopt(cx, lead, invite),
        Command::Attach(lead) => attach(cx, lead),
        Command::Pause => people::pause(cx)?,
        Command::PauseNow => people::pause_now(cx)?,
        Command::Cancel => people::cancel(cx)?,
        Command::Resume => people::resume(cx)?,
        Command::CorrectCheck(check) => correct_check(cx, check)?,
        Command::Answer { choice, question } => people::answer(cx, choice, question)?,
        Command::Send {
            text,
            take_over,
            question,
        } => people::send(cx, text, take_over, question)?,
        Command::StopLoop => looping::cancel(cx)?,
        Command::BeginRestore { in_turn } => checkpoints::begin_restore(cx, in_turn)?,
        Command::EndRestore {
            checkpoint,
            paths,
            losses,
        } => checkpoints::end_restore(cx, checkpoint, paths, losses),
        Command::Limit { until, agent } if agent == cx.state.agent() => {
            note_shared_limit(cx, until)
        }
        // Another agent has taken over since.
        Command::Limit { .. } => {}
        Command::Woke => {
            let run = cx.state.live_run();
            if run.is_some_and(|run| run.clock.is_running()) {
                cx.record(Event::Woke);
            }
        }
        Command::SetAside { reason } => {
            cx.problem(Severity::Critical, &reason);
            let title = "set aside after repeated faults of the watchdog's own";
            cx.hold(Call::new(Cause::SetAside, title, reason));
            return Ok(());
        }
    }
    cx.request(Request::Observe);
    Ok(())
}

pub fn refuse_secret_in_check(command: &Command) -> Result<(), Refusal> {
    let own = match command {
        Command::Register {
            goal: Goal::Loop(spec),
            ..
        }
        | Command::Create {
            goal: Goal::Loop(spec),
            ..
        } => spec.verify.as_ref(),
        Command::CorrectCheck(check) => Some(check),
        _ => None,
    };
    let of_config = command.config().into_iter().flat_map(|config| {
        let of_phases = config.phases.iter().map(|phase| &phase.verify);
        of_phases.chain([&config.verify, &config.worktree.setup])
    });
    for check in of_config.flatten().chain(own) {
        if has_secret(check) {
            let shown = Secrets::default().redact(check);
            let refusal = secret_in_check();
            return Err(Refusal {
                cause: format!("{shown}: {}", refusal.cause),
                ..refusal
            });
        }
    }
    Ok(())
}

fn import(cx: &mut Cx, phase: usize, paused: bool, complete: bool) -> Result<(), Refusal> {
    cx.record(Event::Imported { phase });
    if complete {
        lifecycle::start_run(cx, false);
        cx.record(Event::RunCompleted {
            verified: false,
            summary: "completed under the PowerShell watchdog".into(),
            cancelled: false,
        });
    } else if paused {
        people::pause(cx)?;
    }
    Ok(())
}

fn note_shared_limit(cx: &mut Cx, until: Time) {
    let run = cx.state.live_run();
    if run.is_some_and(|run| run.limit.until().is_none_or(|own| own < cx.now)) {
        cx.record(Event::Limited { until });
    }
}

fn reload(cx: &mut Cx, config: Pinned) -> Result<(), Refusal> {
    let index = cx.state.phase_index();
    let name_at = |config: &Pinned| config.phases.get(index).map(|phase| phase.name.clone());
    if cx.state.live_run().is_some()
        && let Some(current) = name_at(&cx.state.config)
        && name_at(&config).as_ref() != Some(&current)
    {
        return Err(Refusal::unfit(format!(
            "phase {} is under way as \"{current}\", and the new config has another in its place",
            index + 1
        ))
        .hint("put it back, or unregister the project to start over"));
    }
    cx.record(Event::Reloaded { config });
    Ok(())
}

/// It replaces the check that could not start, or else the phase's own, or else the project's.
fn correct_check(cx: &mut Cx, check: String) -> Result<(), Refusal> {
    if check.trim().is_empty() {
        return Err(Refusal::unfit("the check is empty")
            .hint("give a command that exits 0 once the work is done"));
    }
    if matches!(&cx.state.goal, Goal::Loop(spec) if spec.verify.is_some()) {
        return Err(Refusal::unfit("a loop's check comes with its prompt")
            .hint("start it again with /watchdog:start"));
    }
    let mut config = ProjectConfig::clone(&cx.state.config);
    let phase = config.phases.get_mut(cx.state.phase_index());
    let own = phase.map(|phase| &mut phase.verify);
    let is_shared_one_broken = cx.state.is_held_for(&Cause::CheckCannotStart)
        && cx.state.live_run().is_some_and(|run| {
            run.broken_check.is_some() && run.broken_check == cx.state.config.verify
        });
    match own {
        Some(own @ Some(_)) if !is_shared_one_broken => *own = Some(check),
        _ => config.verify = Some(check),
    }
    cx.record(Event::Reloaded {
        config: config.into(),
    });
    people::resume(cx)
}

fn run(cx: &mut Cx, planned: Lead) -> Result<(), Refusal> {
    let has_begun = cx.state.has_begun();
    if !has_begun && cx.state.config.phases.is_empty() && cx.state.goal.task().is_none() {
        return Err(Refusal::unfit(format!("{} has no phases", cx.state.name))
            .hint("give a task, as in `claude-watchdog run \"fix the tests\"`"));
    }
    if cx.state.driven_lead().is_none_or(Lead::is_down) {
        let reason = if has_begun {
            "to be resumed"
        } else {
            "to be launched"
        };
        cx.record(Event::LeadChanged {
            lead: cx.state.lead_after_run(planned),
            reason: reason.into(),
        });
    }
    match cx.state.live_run() {
        None => lifecycle::start_run(cx, true),
        Some(run) if !run.invited => cx.record(Event::Invited),
        Some(_) => {}
    }
    // A question stays open; `run` shows it again.
    if cx.state.hold().is_some_and(|hold| !hold.is_answerable()) {
        people::resume(cx)?;
    }
    Ok(())
}

fn adopt(cx: &mut Cx, lead: Lead, invite: bool) {
    if (cx.state.lead.as_ref()).is_some_and(|old| !old.is_same_session(&lead)) {
        cx.drop_pending("it was meant for the previous session");
        // No person would ever end the previous session if it is headless, so we do.
        if let Some(process) = lifecycle::own_headless(&cx.state) {
            cx.record(Event::LeftoverNoted { process });
            lifecycle::end_leftover(cx);
        }
    }
    cx.record(Event::LeadChanged {
        lead,
        reason: "adopted".into(),
    });
    if cx.state.live_run().is_none() {
        lifecycle::start_run(cx, invite);
    }
    cx.release_unless_paused(Release::Answer);
}

fn attach(cx: &mut Cx, lead: Lead) {
    if let Some(process) = cx.state.lead_process() {
        // A turn that is cut for a person waits for them, as after their Esc.
        if cx.state.live_run().is_some_and(|run| run.turn.is_running()) {
            people::leave_to_person(cx, "taken over by a person");
        }
        cx.record(Event::LeadExited { exit: Exit::ByUs });
        cx.record(Event::LeftoverNoted { process });
        lifecycle::end_leftover(cx);
    }
    cx.record(Event::LeadChanged {
        lead,
        reason: "attached to a terminal".into(),
    });
}
