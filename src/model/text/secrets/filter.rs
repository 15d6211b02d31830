//! Which parts of an input are prose, and so are filtered for secrets on their way into `step`.
//!
//! Invariant: events are made of inputs alone, so no secret that we can recognise reaches the log.
//! Paths, project names, markers and ids are not `HoldsProse`, so they cannot be filtered. Most
//! patterns here name every field, so that a new one does not compile until it is placed.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::{REDACTED, Secrets};
use crate::model::config::PhaseConfig;
use crate::model::judge::{Decision, Method, NoJudge};
use crate::model::plan::{Checkbox, Plan, PlanFile, PlanSighting, Todo};
use crate::model::project::notice::Notice;
use crate::model::proof::{AuditEvent, CheckOutcome, CheckSummary, Finding};
use crate::model::queue::{Flaw, TaskEvent};
use crate::model::shipping::{Ci, FailedCheck, Feedback, Remark, ShippingEvent};
use crate::model::{
    Activity, BackgroundTask, Checklist, Choice, Command, Ending, Goal, Input, Lead, Move,
    Observation, Pinned, SendError, State, TurnEnd,
};

/// Takes the secrets out of an input for this project. If they were in a person's own words, gives
/// the warning for that person.
pub fn withhold(
    input: &mut Input,
    name: &str,
    state: Option<&State>,
    secrets: &Secrets,
) -> Option<String> {
    let command = match &*input {
        Input::Command(command) => Some(command),
        _ => None,
    };
    let config = (command.and_then(Command::config)).or(state.map(|state| &state.config));
    let folders = [
        config.map(|config| config.repo_path.as_path()),
        command.and_then(Command::lead).map(|lead| &*lead.folder),
        state.map(State::folder),
    ];
    let paths = folders.into_iter().flatten().filter_map(Path::to_str);
    let names: Vec<_> = paths.chain([name]).collect();
    let is_persons = command.is_some();
    let secrets = secrets.sparing(&names);
    let mut filter = Filter::new(&secrets);
    input.redact(&mut filter);
    let kinds = Vec::from_iter(filter.removed).join(" and ");
    (is_persons && !kinds.is_empty()).then(|| {
        format!(
            "{kinds} was taken out of what you wrote, since secrets are never stored; the session \
             gets {REDACTED} in its place. Name a variable or a file that holds it instead"
        )
    })
}

/// One pass of `Secrets` over a value, which notes what it removes.
pub struct Filter<'a> {
    secrets: &'a Secrets,
    /// The kinds of secret that it has removed.
    removed: BTreeSet<&'a str>,
}

impl<'a> Filter<'a> {
    pub fn new(secrets: &'a Secrets) -> Self {
        let removed = BTreeSet::new();
        Self { secrets, removed }
    }
}

/// A value with text in it that may hold a secret.
pub trait HoldsProse {
    fn redact(&mut self, filter: &mut Filter);
}

impl HoldsProse for String {
    fn redact(&mut self, filter: &mut Filter) {
        if let Cow::Owned(clean) = filter.secrets.redact(self) {
            let found = filter.secrets.locate(self);
            filter.removed.extend(found.iter().map(|(_, kind)| kind));
            *self = clean;
        }
    }
}

impl<T: HoldsProse> HoldsProse for Option<T> {
    fn redact(&mut self, filter: &mut Filter) {
        self.iter_mut().for_each(|item| item.redact(filter));
    }
}

impl<T: HoldsProse> HoldsProse for Vec<T> {
    fn redact(&mut self, filter: &mut Filter) {
        self.iter_mut().for_each(|item| item.redact(filter));
    }
}

impl<T: HoldsProse> HoldsProse for Box<T> {
    fn redact(&mut self, filter: &mut Filter) {
        T::redact(self, filter);
    }
}

impl<T, E: HoldsProse> HoldsProse for Result<T, E> {
    fn redact(&mut self, filter: &mut Filter) {
        if let Err(error) = self {
            error.redact(filter);
        }
    }
}

/// Implements `HoldsProse` by a table: each pattern of the type, and the prose that it binds.
macro_rules! prose {
    ($($holder:ty { $($pattern:pat => [$($field:expr),*],)* })*) => {$(
        impl HoldsProse for $holder {
            fn redact(&mut self, filter: &mut Filter) {
                match self {
                    $($pattern => { $($field.redact(filter);)* })*
                }
            }
        }
    )*};
}

prose! {
    Input {
        Self::Command(command) => [command],
        Self::Observed(seen) => [seen],
        Self::Checked { outcome, summary, scan: _ } => [outcome, summary],
        Self::Audit(event) => [event],
        Self::Decided { decision, situation: _ } => [decision],
        Self::Classified(answer) => [answer],
        Self::Sent { result, lead, marker: _ } => [result, lead],
        Self::ProcessEnded { result, last, process: _ } => [result, last],
        Self::AnswerSent(result) => [result],
        Self::Rewound(result) => [result],
        Self::Git(outcome) => [outcome],
        Self::Task(outcome) => [outcome],
    }
    Command {
        Self::Register { config, goal, source: _ } => [config, goal],
        Self::Create { config, goal, start } => [config, goal, start],
        Self::Reload(config) => [config],
        Self::Run(lead) | Self::Attach(lead) | Self::Adopt { lead, invite: _ } => [lead],
        Self::Answer { choice, question: _ } => [choice],
        Self::Send { text, take_over: _, question: _ } => [text],
        Self::CorrectCheck(command) => [command],
        Self::SetAside { reason } => [reason],
        Self::NoteQuestions { questions, cost: _ } => [questions],
        Self::Import { phase: _, paused: _, complete: _ } | Self::Limit { until: _, agent: _ } => [],
        Self::BeginRestore { in_turn: _ } | Self::EndRestore { checkpoint: _, paths: _, losses: _ } => [],
        Self::Unregister | Self::Pause | Self::Resume | Self::StopLoop | Self::Woke => [],
        Self::Enqueue { lead, terms: _ } => [lead],
        Self::PauseNow | Self::Cancel | Self::Grant(_) => [],
    }
    Goal {
        Self::Plan { task } => [task],
        Self::Loop(spec) => [spec.prompt, spec.verify],
        Self::Guard => [],
    }
    PhaseConfig {
        Self {
            description, entry_command, exit_criteria, verify,
            name: _, todo_section: _, auto_progress: _, requires_manual_approval: _,
            fresh_context: _, estimated_duration: _,
        } => [description, entry_command, exit_criteria, verify],
    }
    Choice {
        Self::Approve => [],
        Self::Deny(reason) => [reason],
        Self::Say(text) => [text],
    }
    Observation {
        Self {
            activity, turn, task, todos, checklist, moved, warnings, watched_prompt,
            is_provisional: _, prompt: _, receipt: _, scan: _, spend: _, auto_continue: _, calls: _,
            repeated_call, background, saved, may_be_escape: _, own_work: _, hook: _,
            usage: _, dropped_todos, unpushed_branch: _, is_worktree_lost: _, has_screen: _,
            nested_sessions: _, has_uncounted_session: _, extra_usage_until: _, refused_commit,
        } => [
            activity, turn, task, todos, checklist, moved, warnings, watched_prompt,
            repeated_call, background, dropped_todos, refused_commit, saved.warning
        ],
    }
    BackgroundTask {
        Self { description, id: _, is_subagent: _, wakes_at: _ } => [description],
    }
    Move {
        Self { to, reason: _, former: _ } => [to],
    }
    Activity {
        Self::Dialog { title, text, id: _ } => [title, text],
        Self::Unreadable(why) => [why],
        Self::Working { on: _, quiet_since: _ } | Self::Gone { by_person: _ } => [],
        Self::Settling | Self::AtRest => [],
    }
    TurnEnd {
        Self { ending, id: _, tools: _ } => [ending],
    }
    Ending {
        Self::Replied(reply) => [reply],
        Self::Failed(failure) => [failure.message],
        Self::Interrupted | Self::Cut => [],
    }
    Todo {
        Self { text, done: _ } => [text],
    }
    Checklist {
        Self::Read(todos) => [todos],
        Self::Plan(sighting) => [sighting],
        Self::None | Self::Unreadable => [],
    }
    PlanSighting {
        Self::Found(file) => [file],
        Self::Unknown | Self::Gone => [],
    }
    PlanFile {
        Self { boxes, moved_to: _, phases: _ } => [boxes],
    }
    Plan {
        Self { background, left_out, boxes, format: _, phases: _, tag: _ } => [background, left_out, boxes],
    }
    Checkbox {
        Self { text, done: _, role: _ } => [text],
    }
    CheckOutcome {
        Self::Passed => [],
        Self::Failed { command, output } => [command, output],
        Self::CannotStart { command, reason, lacks_script: _ } => [command, reason],
    }
    CheckSummary {
        Self { failing, end, counts: _, was_unconfined: _ } => [failing, end],
    }
    AuditEvent {
        Self::BaselineTaken { outcome, summary, phase: _, commands: _, scan: _ }
            => [outcome, summary],
        Self::Audited { findings, shown_by, content: _, commands: _, changed: _, earned: _ }
            => [findings, shown_by],
        Self::Reviewed { objections, failure, content: _, cost: _ } => [objections, failure],
        // The others are no inputs: `step` makes them of what has come through here.
        _ => [],
    }
    Finding {
        Self { detail, level: _, kind: _, path: _ } => [detail],
    }
    Decision {
        Self {
            reasoning, command, method,
            action: _, skill: _, confidence: _, impact: _, cost: _,
        } => [reasoning, command, method],
    }
    Method {
        Self::RulesBecause(why) => [why],
        Self::Rules | Self::Judge => [],
    }
    NoJudge {
        Self::Throttled(why) | Self::OverBudget(why) | Self::Unusable(why) => [why],
        Self::Off => [],
    }
    SendError {
        Self::Failed(why) | Self::Blocked(why) | Self::NeedsRestart(why) | Self::NeedsPerson(why) => [why],
        Self::Overtaken => [],
    }
    ShippingEvent {
        Self::GitStepFailed { reason } | Self::MergeRefused { reason, .. } => [reason],
        Self::FeedbackRead { feedback } => [feedback],
        // The other outcomes of a job hold only paths, branches, commits and addresses.
        _ => [],
    }
    TaskEvent {
        Self::TaskJobFailed { reason } | Self::SetUpFailed { output: reason } => [reason],
        Self::WorktreeStuck { reason } => [reason],
        Self::LandingRefused { flaw: Flaw::CheckFails { output, .. } | Flaw::SetUpFails { output } } => [output],
        // The other outcomes of a job hold only paths, branches, commits and words of our own.
        _ => [],
    }
    Feedback {
        Self::Open { ci, remarks, head: _, changes_requested: _, ran: _ } => [ci, remarks],
        Self::Merged | Self::Closed => [],
    }
    Ci {
        Self::Running { failed } | Self::Red { failed } => [failed],
        Self::Blocked { reason } => [reason],
        Self::Absent | Self::Expected | Self::Green => [],
    }
    FailedCheck {
        Self { details, name: _ } => [details],
    }
    Remark {
        Self { text, id: _, author: _ } => [text],
    }
    Notice {
        Self { title, body, kind: _, link: _, question: _ } => [title, body],
    }
}

impl HoldsProse for Pinned {
    fn redact(&mut self, filter: &mut Filter) {
        let config = Arc::make_mut(&mut self.0);
        config.phases.redact(filter);
        config.plan.redact(filter);
        config.human_in_loop.requires_approval_for.redact(filter);
        for text in [
            &mut config.verify,
            &mut config.worktree.setup,
            &mut config.repo_url,
            &mut config.github.api_url,
            &mut config.commit_strategy.commit_message_template,
        ] {
            text.redact(filter);
        }
    }
}

/// A launch takes its flags from memory, as they were given, so there is nothing to warn of.
impl HoldsProse for Lead {
    fn redact(&mut self, filter: &mut Filter) {
        let is_prose = |word: &&mut String| !Path::new(word).is_absolute();
        let of_standby = self
            .standby
            .iter_mut()
            .flat_map(|other| &mut other.arguments);
        for word in self.arguments.iter_mut().chain(of_standby).filter(is_prose) {
            word.redact(&mut Filter::new(filter.secrets));
        }
    }
}
