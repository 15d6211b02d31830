//! Codex as a `Session`.

use std::collections::BTreeSet;
use std::io;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use futures_util::future::LocalBoxFuture;
use tokio::sync::oneshot;
use tokio::time::sleep;

use super::launch;
use super::link::Link;
use super::rollout::{Rollout, Thread};
use super::server::Output;
use crate::agents::memory::lock;
use crate::agents::session::read_until_caught_up;
use crate::agents::{HookCall, Launch, LeadContext, LeadMemory, News, Sent, Session, WorkFolder};
use crate::model::{
    Activity, Approach, BusyWith, Channel, Choice, ConversationId, Ending, Env, FailureKind,
    Former, Instruction, Lead, LeadKind, Life, Move, Observation, OwnWork, Place, Process, Receipt,
    Refusal, SendError,
};
use crate::platform::{process, run_bounded};

const INTERRUPT_PAUSE: Duration = Duration::from_millis(5);
/// How many pauses we wait for an interruption, which usually takes a tenth of a second.
const INTERRUPT_PAUSES: u32 = 1000;
/// A model that thinks sends nothing down the pipe, so after this long its bytes are counted.
const SILENCE: TimeDelta = TimeDelta::seconds(1);
const LOST: &str = "the connection to it was lost when the supervisor restarted";
const NO_HOOK: &str = "Codex does not run our hook, so its commands get no checkpoint first";

/// Codex as a `Session`. One serves all of a project's leads, from launch to launch.
pub struct CodexSession(Arc<Memory>);

/// `rollouts` is locked first, and for as long as a file takes to read.
#[derive(Default)]
struct Memory {
    lead: Weak<LeadMemory>,
    rollouts: Mutex<Vec<Rollout>>,
    link: Mutex<Option<Link>>,
}

impl CodexSession {
    pub fn new(lead: Weak<LeadMemory>) -> Self {
        Self(Arc::new(Memory {
            lead,
            ..Memory::default()
        }))
    }

    fn with_link<T>(
        &self,
        lead: &Lead,
        with: impl FnOnce(&mut Link) -> Result<T, String>,
    ) -> Result<T, String> {
        let mut link = lock(&self.0.link);
        let link = link
            .as_mut()
            .filter(|link| Some(link.process) == lead.process());
        with(link.ok_or(LOST)?)
    }

    async fn read<T: Send + 'static>(
        &self,
        context: &LeadContext,
        read: fn(&Memory, &LeadContext) -> io::Result<T>,
    ) -> Result<T, String> {
        let (memory, context) = (self.0.clone(), context.clone());
        let read = run_bounded(move || read(&memory, &context)).await;
        (read.unwrap_or_else(|fault| Err(fault.into())))
            .map_err(|error| format!("its rollout cannot be read: {error}"))
    }

    async fn past(&self, context: &LeadContext) -> Result<Thread, String> {
        self.read(context, |memory, context| {
            memory.thread(context, &context.lead.conversation)
        })
        .await
    }

    async fn launch(&self, context: &LeadContext, first: &Instruction) -> Result<Sent, SendError> {
        let past = self.past(context).await.map_err(SendError::Failed)?;
        let (mut link, output) = Box::pin(launch::open(context, &past)).await?;
        let lead = Lead {
            place: Place::Headless(Life::Running(link.process)),
            conversation: link.thread.clone(),
            launched: true,
            ..context.lead.clone()
        };
        (link.start_turn(&first.marker, &first.message())).map_err(SendError::Failed)?;
        tokio::spawn(listen(output, Arc::downgrade(&self.0), link.process));
        *lock(&self.0.link) = Some(link);
        Ok(Sent {
            channel: Channel::Launch,
            lead: Some(lead),
        })
    }

    /// A prompt would join the running turn, so that has to be over first.
    async fn interrupt(&self, lead: &Lead) -> Result<(), String> {
        self.with_link(lead, Link::interrupt)?;
        for _ in 0..INTERRUPT_PAUSES {
            if self.with_link(lead, |link| Ok(link.turn.is_none()))? {
                return Ok(());
            }
            sleep(INTERRUPT_PAUSE).await;
        }
        Err("it does not end its turn".into())
    }
}

async fn listen(mut output: Output, memory: Weak<Memory>, process: Process) {
    while let Some(message) = output.next().await {
        let Some(memory) = memory.upgrade() else {
            continue;
        };
        let is_news = (lock(&memory.link).as_mut())
            .is_some_and(|link| link.process == process && link.hear(&message, Utc::now()));
        if let Some(lead) = memory.lead.upgrade().filter(|_| is_news) {
            lead.wake();
        }
    }
}

impl Session for CodexSession {
    fn observe<'a>(&'a self, context: &'a LeadContext) -> LocalBoxFuture<'a, Observation> {
        let read = move || async move {
            let seen = self.read(context, Memory::observe).await;
            seen.unwrap_or_else(|why| Observation {
                activity: Activity::Unreadable(why),
                ..Observation::default()
            })
        };
        Box::pin(read_until_caught_up(read, |seen| {
            seen.activity == Activity::Settling
        }))
    }

    fn send<'a>(
        &'a self,
        context: &'a LeadContext,
        instruction: &'a Instruction,
    ) -> LocalBoxFuture<'a, Result<Sent, SendError>> {
        Box::pin(async {
            let lead = &context.lead;
            if lead.is_down() {
                return self.launch(context, instruction).await;
            }
            if lead.kind() == LeadKind::Terminal {
                let why = "it is open in Codex's own terminal; close that, and resume";
                return Err(SendError::NeedsPerson(why.into()));
            }
            let seen = self.observe(context).await;
            context.ensure_current()?;
            if instruction.approach(&seen, &context.state)? == Approach::Interruption {
                self.interrupt(lead)
                    .await
                    .map_err(SendError::NeedsRestart)?;
            }
            self.with_link(lead, |link| {
                link.start_turn(&instruction.marker, &instruction.message())
            })
            .map_err(SendError::NeedsRestart)?;
            Ok(Channel::Stdin.into())
        })
    }

    fn answer<'a>(
        &'a self,
        context: &'a LeadContext,
        choice: &'a Choice,
    ) -> LocalBoxFuture<'a, Result<(), SendError>> {
        let answered = self.with_link(&context.lead, |link| match link.dialog() {
            Some(Activity::Dialog { id, .. }) if context.state.awaits_answer_to(&id) => {
                link.answer(choice)
            }
            _ => Err("the request is no longer open".into()),
        });
        Box::pin(async { answered.map_err(SendError::Failed) })
    }

    fn cut<'a>(&'a self, context: &'a LeadContext) -> LocalBoxFuture<'a, ()> {
        // If that fails, its process is ended next.
        Box::pin(async { drop(self.with_link(&context.lead, Link::interrupt)) })
    }

    fn work<'a>(
        &'a self,
        context: &'a LeadContext,
    ) -> LocalBoxFuture<'a, Result<WorkFolder, Refusal>> {
        Box::pin(async { Ok(context.own_folder()) })
    }

    fn hand_over<'a>(
        &'a self,
        context: &'a LeadContext,
        terminal: Process,
        env: Env,
    ) -> LocalBoxFuture<'a, Result<(Launch, Lead), Refusal>> {
        Box::pin(async move {
            let lead = &context.lead;
            let past = self.past(context).await.map_err(Refusal::unavailable)?;
            if past.turn.is_none() {
                return Err(
                    Refusal::unfit("Codex has not begun its thread").hint("try again once it has")
                );
            }
            let verb = ["resume", "--no-daemon", &lead.conversation];
            let how = launch::prepare(context, &past, &verb, env.clone()).await;
            let mut how = how.map_err(Refusal::unavailable)?;
            how.after = lead.process().filter(|own| process::is_alive(*own));
            how.move_to_terminal(&env);
            (context.memory.launch()).set_env(how.env.clone(), Some(terminal));
            let place = Place::Terminal(Life::Running(terminal));
            Ok((
                how,
                Lead {
                    place,
                    ..lead.clone()
                },
            ))
        })
    }

    fn hear_hook(&self, _: HookCall, _: LeadKind) -> Option<oneshot::Receiver<String>> {
        None
    }

    fn hear_news(&self, news: News) {
        if let (News::Woke(now), Some(link)) = (news, &mut *lock(&self.0.link)) {
            link.heard_at = now;
        }
    }

    fn clear(&self) {
        *lock(&self.0.link) = None;
    }
}

/// All of these block.
impl Memory {
    fn thread(&self, context: &LeadContext, id: &ConversationId) -> io::Result<Thread> {
        let mut rollouts = lock(&self.rollouts);
        let known = rollouts.iter().position(|rollout| rollout.id == *id);
        let index = known.unwrap_or_else(|| {
            rollouts.push(Rollout::new(id.clone()));
            rollouts.len() - 1
        });
        let prices = &context.settings.config.api.prices;
        rollouts[index]
            .refresh(&context.lead.config_dir, prices)
            .cloned()
    }

    fn observe(&self, context: &LeadContext) -> io::Result<Observation> {
        let (lead, state) = (&context.lead, &context.state);
        // Asked first, so that the rollout of a process that has gone is read whole.
        let alive = lead.process().filter(|own| process::is_alive(*own));
        let is_launching =
            lead.is_down() && state.pending().is_some_and(|pending| pending.is_out());
        let is_linked =
            || (lock(&self.link).as_ref()).is_some_and(|link| process::is_alive(link.process));
        if is_launching && is_linked() {
            return Ok(Observation::default());
        }
        let mut thread = self.thread(context, &lead.conversation)?;
        let mut seen = Observation::default();
        if let Some(to) = is_launching.then(|| launch::unrecorded(context)).flatten() {
            let found = self.thread(context, &to.conversation)?;
            if receipt(context, &found) == Receipt::Received {
                thread = found;
                seen.moved = Some(Move {
                    to,
                    reason: "found in the thread that was started for it",
                    former: Former::LeftAlone,
                });
            }
        }
        seen.activity = unlinked_activity(lead, alive.is_some(), &thread);
        // Nothing announces a turn in a person's terminal.
        seen.is_provisional = alive.is_some() && lead.kind() == LeadKind::Terminal;
        if thread.turn.is_some() {
            let own = state
                .todos
                .len()
                .saturating_sub(state.listed_todos.unwrap_or(0));
            seen.todos = state.todos[..own].into();
        }
        let recorded = state.nested_sessions.iter().map(|(id, _)| id);
        let mut subagents = BTreeSet::from_iter(recorded.filter(|id| is_thread(id)).cloned());
        self.count_bytes(alive);
        if let Some(link) =
            (lock(&self.link).as_ref()).filter(|link| link.thread == lead.conversation)
        {
            subagents.extend(link.subagents.iter().cloned());
            add_link(&mut seen, link, &thread, alive);
        }
        lock(&self.rollouts)
            .retain(|rollout| rollout.id == lead.conversation || subagents.contains(&rollout.id));
        for id in subagents {
            let cost = self.thread(context, &id)?.cost;
            seen.nested_sessions.push((id, cost));
        }
        add_thread(&mut seen, context, thread);
        Ok(seen)
    }

    /// npm's launcher stays as the parent of the Codex that holds the connection.
    fn count_bytes(&self, alive: Option<Process>) {
        let is_silent = |link: &Link| link.turn.is_some() && Utc::now() - link.heard_at > SILENCE;
        let Some(own) = alive.filter(|_| lock(&self.link).as_ref().is_some_and(is_silent)) else {
            return;
        };
        let is_codex =
            |child: &Process| process::name(*child).is_some_and(|name| name.starts_with("codex"));
        let family = process::descendants(own)
            .into_iter()
            .filter(is_codex)
            .chain([own]);
        let bytes = family.filter_map(process::bytes_received).sum();
        if let Some(link) = &mut *lock(&self.link)
            && link
                .bytes
                .replace(bytes)
                .is_some_and(|before| before != bytes)
        {
            link.heard_at = Utc::now();
        }
    }
}

/// Codex names a thread by a UUID of version 7, which nothing else that a lead pays for has.
fn is_thread(id: &str) -> bool {
    uuid::Uuid::parse_str(id).is_ok_and(|id| id.get_version_num() == 7)
}

/// A Codex that has lost its pipe is about to exit. One in a terminal is the person's, and is
/// never taken for stalled.
fn unlinked_activity(lead: &Lead, is_alive: bool, thread: &Thread) -> Activity {
    let is_persons = lead.kind() == LeadKind::Terminal;
    match &thread.turn {
        _ if !is_alive => Activity::Gone {
            by_person: is_persons,
        },
        Some(turn) if turn.ending.is_none() => Activity::Working {
            on: if is_persons {
                BusyWith::Tool
            } else {
                BusyWith::Nothing
            },
            quiet_since: thread.written_at,
        },
        _ => Activity::AtRest,
    }
}

fn add_link(seen: &mut Observation, link: &Link, thread: &Thread, alive: Option<Process>) {
    seen.refused_commit.clone_from(&link.refused_commit);
    if let Some(plan) = &link.plan {
        seen.todos.clone_from(plan);
    }
    let said = if alive == Some(link.process) {
        seen.activity = link.activity(thread, Utc::now());
        seen.background = link.running.values().cloned().collect();
        seen.repeated_call = link.repeats.repeated_call().map(String::from);
        link.setback.clone()
    } else {
        // Only a Codex that died before its first turn has said why.
        Some(link.input.complaint()).filter(|said| thread.turn.is_none() && !said.is_empty())
    };
    seen.warnings
        .extend(said.map(|said| format!("the session said: {said}")));
    seen.warnings
        .extend((!link.has_hook).then(|| NO_HOOK.into()));
}

fn add_thread(seen: &mut Observation, context: &LeadContext, thread: Thread) {
    let is_gone = matches!(seen.activity, Activity::Gone { .. });
    if let Some(turn) =
        (thread.turn.as_ref()).filter(|_| is_gone || seen.activity == Activity::AtRest)
    {
        let mut end = turn.end();
        // A Codex that loses its pipe notes its turn as interrupted.
        if is_gone && end.ending == Ending::Interrupted {
            end.ending = Ending::Cut;
        }
        seen.own_work = (turn.tools == 0).then_some(OwnWork::None);
        seen.turn = Some(end);
    }
    seen.receipt = receipt(context, &thread);
    seen.extra_usage_until = thread.extra_usage_until();
    seen.spend = thread.cost;
    seen.usage = thread.windows;
    seen.prompt = thread.prompt;
}

/// An instruction that a thread was too full to take in counts too, since a new thread follows.
fn receipt(context: &LeadContext, thread: &Thread) -> Receipt {
    let (Some(run), Some(pending)) = (context.state.live_run(), context.state.pending()) else {
        return Receipt::Absent;
    };
    let is_turned_away = thread.turn.as_ref().is_some_and(|turn| {
        let is_full = matches!(&turn.ending, Some(Ending::Failed(failure)) if failure.kind == FailureKind::ContextFull);
        is_full && !turn.has_prompt && pending.is_out() && run.turn.is_news(&turn.end())
    });
    if is_turned_away || (thread.markers.iter()).any(|marker| pending.instruction.marker == *marker)
    {
        Receipt::Received
    } else {
        Receipt::Absent
    }
}
