//! An imitation of Claude Code: a process, a conversation and its turns.

use chrono::TimeDelta;
use claude_watchdog::agents::claude::tracker::{
    Asked, Awaits, End, RegistryStatus, Signal, Stop, TurnProgress, Waits, Wiring,
};
use claude_watchdog::model::project::looping::Calls;
use claude_watchdog::model::{
    Channel, DialogId, Ending, Failure, FailureKind, HookId, Instruction, Lead, LeadKind, Life,
    Marker, Process, Purpose, Receipt, Route, SendError, StopHook, Time, TurnEnd,
};

use super::bounds::Effort;
use super::chance::{Chance, Outcome};
use super::sources::{Sources, Written};
use super::work::Work;

pub const TWICE: &str = "an instruction enters the conversation twice";
/// The tracker takes a registry that shows a dialog for much longer after our answer to mean a
/// second dialog, and its end to be a person's doing.
const CLOSE_SHOWS_WITHIN: TimeDelta = TimeDelta::seconds(2);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Doing {
    Gone {
        by_person: bool,
    },
    Starting,
    Resting,
    /// A hung stream has no `due`.
    Working,
    Asking {
        dialog: u32,
    },
}

pub struct Session {
    lead: Lead,
    doing: Doing,
    /// When it next does something by itself.
    due: Option<Time>,
    /// What it has accepted, but not yet put in the conversation.
    queue: Vec<Instruction>,
    conversation: Vec<(Marker, Receipt)>,
    /// It has been asked to confirm the work, and has not replied yet.
    is_confirming: bool,
    /// What we asked of this turn. `None` if a person began it, or had a hand in it.
    asked: Option<Purpose>,
    has_asked_permission: bool,
    pub effort: Effort,
    turn: TurnProgress,
    /// The Stop hook that waits for the supervisor.
    hook: Option<HookId>,
    pub sources: Sources,
    prompt: Option<String>,
    calls: Calls,
    pub work: Work,
    /// A headless session whose pipes died with the supervisor.
    is_orphaned: bool,
    /// A person pressed Esc or closed it, and has not handed it back.
    pub is_taken: bool,
    serial: u32,
}

impl Session {
    pub fn new(lead: Lead, work: Work) -> Self {
        Self {
            lead,
            doing: Doing::Gone { by_person: false },
            due: None,
            queue: Vec::new(),
            conversation: Vec::new(),
            turn: TurnProgress::None,
            hook: None,
            sources: Sources::default(),
            prompt: None,
            calls: Calls::None,
            is_confirming: false,
            asked: None,
            has_asked_permission: false,
            effort: Effort::default(),
            work,
            is_orphaned: false,
            is_taken: false,
            serial: 0,
        }
    }

    pub fn lead(&self) -> Lead {
        self.lead.clone()
    }

    pub fn next_change(&self) -> Option<Time> {
        self.due.into_iter().chain(self.sources.next_change()).min()
    }

    pub fn kind(&self) -> Wiring {
        match self.lead.kind() {
            LeadKind::Headless if self.is_orphaned => Wiring::Orphaned,
            LeadKind::Headless => Wiring::Piped,
            LeadKind::Terminal | LeadKind::Web => Wiring::Terminal,
        }
    }

    pub fn was_closed_by_person(&self) -> bool {
        self.doing == Doing::Gone { by_person: true }
    }

    pub fn has_crashed(&self) -> bool {
        self.doing == Doing::Gone { by_person: false }
    }

    pub fn request(&self) -> Option<Asked> {
        let Doing::Asking { dialog } = self.doing else {
            return None;
        };
        let id = DialogId {
            wants_words: false,
            instance: dialog.to_string(),
            request: Some("rm".into()),
        };

        (!self.is_orphaned).then_some(Asked {
            id,
            title: "may it run rm?".into(),
            text: "rm -r build".into(),
            waits: Waits::BesideDialog,
        })
    }

    /// Sends the registry and the transcript on their way, as they now are.
    pub fn show(&mut self, chance: &mut Chance) {
        let status = match self.doing {
            Doing::Gone { .. } | Doing::Starting => RegistryStatus::Starting,
            Doing::Resting if self.hook.is_none() => RegistryStatus::Idle,
            Doing::Resting | Doing::Working => RegistryStatus::Busy,
            Doing::Asking { .. } => RegistryStatus::Waiting { is_request: true },
        };
        let queued = self
            .queue
            .iter()
            .map(|queued| (queued.marker.clone(), Receipt::Queued));
        let written = Written {
            turn: self.turn.clone(),
            receipts: self.conversation.iter().cloned().chain(queued).collect(),
            prompt: self.prompt.clone(),
            calls: self.calls.clone(),
            todos: self.work.todos.clone(),
        };
        self.sources.registry.write(status, chance);
        self.sources.transcript.write(written, chance);
        if self.lead.process().is_none() {
            self.sources.registry.on_the_way.hurry();
            self.sources.transcript.on_the_way.hurry();
        }
    }

    /// A hook gives up on a slow supervisor, but a pipe loses nothing.
    fn call(&mut self, signal: Signal, chance: &mut Chance) -> bool {
        let is_heard = match self.kind() {
            Wiring::Terminal => !chance.strikes(15),
            Wiring::Piped => true,
            Wiring::Orphaned => false,
        };
        if let Some(process) = self.lead.process().filter(|_| is_heard) {
            self.sources.hooks.send((process, signal), chance);
        }
        is_heard
    }

    /// For what the supervisor knows before the session goes on.
    fn tell(&mut self, signal: Signal) {
        if let Some(process) = self.lead.process().filter(|_| !self.is_orphaned) {
            self.sources.hooks.send_at_once((process, signal));
        }
    }

    pub fn release_hook(&mut self, meant: Option<HookId>) {
        if let Some(hook) = self
            .hook
            .take_if(|hook| meant.is_none_or(|meant| meant == *hook))
            .or(meant)
        {
            self.tell(Signal::HookLeft {
                hook,
                was_cut: false,
            });
        }
    }

    fn receipt(&self, marker: &Marker) -> Receipt {
        match self.conversation.iter().find(|(known, _)| known == marker) {
            Some((_, receipt)) => *receipt,
            None if self.queue.iter().any(|queued| queued.marker == *marker) => Receipt::Queued,
            None => Receipt::Absent,
        }
    }

    /// Does what is due. Whether it has ended or asks something, which the supervisor learns at
    /// once.
    pub fn advance(&mut self, chance: &mut Chance) -> Outcome<bool> {
        if self.lead.process().is_some() && chance.strikes(120) {
            chance.note("session", "crashes");
            self.exit(false);
            return Ok(true);
        }
        if self.due.take_if(|due| *due <= chance.now).is_none() {
            return Ok(false);
        }
        let must_ask = self.work.asks_in_every_turn(chance) && !self.has_asked_permission;
        match self.doing {
            Doing::Starting | Doing::Resting => self.read_queue(chance)?,
            Doing::Working if !self.is_orphaned && (must_ask || chance.strikes(8)) => {
                self.has_asked_permission = true;
                self.doing = Doing::Asking {
                    dialog: self.next_serial(),
                };
            }
            Doing::Working | Doing::Asking { .. } => {
                let ending = self.finish_turn(chance);
                self.end_turn(ending, chance);
                self.due = (!self.queue.is_empty() || self.is_orphaned).then_some(chance.now);
            }
            Doing::Gone { .. } => {}
        }
        chance.note("session", (self.doing, &self.turn));
        Ok(self.lead.process().is_none() || self.request().is_some())
    }

    fn read_queue(&mut self, chance: &mut Chance) -> Outcome {
        self.doing = Doing::Resting;
        if self.queue.is_empty() && self.is_orphaned {
            self.exit(false);
        }
        if self.queue.is_empty() {
            return Ok(());
        }
        for Instruction {
            marker, purpose, ..
        } in std::mem::take(&mut self.queue)
        {
            self.is_confirming |= purpose == Purpose::Confirm;
            self.work.is_told_off |= purpose == Purpose::Findings;
            self.asked = Some(purpose);
            self.has_asked_permission = false;
            if self.receipt(&marker) != Receipt::Absent {
                return Err(TWICE);
            }
            self.conversation.push((marker, Receipt::Recorded));
            self.open_turn(Awaits::Request);
        }
        // Past its cap on Stop hooks, Claude Code records an answer and starts no turn.
        if self.is_orphaned || !chance.strikes(12) {
            self.begin_turn(chance);
        }
        Ok(())
    }

    fn begin_turn(&mut self, chance: &mut Chance) {
        self.conversation
            .iter_mut()
            .for_each(|(_, receipt)| *receipt = Receipt::Received);
        self.doing = Doing::Working;
        self.hook = None;
        self.open_turn(Awaits::Output);
        self.tell(Signal::Prompted);
        self.calls = Calls::None;
        self.due = (!chance.strikes(15)).then(|| chance.now + chance.span(100..90_000));
    }

    fn open_turn(&mut self, awaits: Awaits) {
        let last_line = self.next_serial().to_string();
        self.turn = TurnProgress::Open { last_line, awaits };
    }

    fn finish_turn(&mut self, chance: &mut Chance) -> Ending {
        let mishap = chance
            .strikes(4)
            .then(|| mishap(chance, self.is_confirming));
        let gets_to_work = mishap.is_none() || chance.rng.bool();
        self.calls = if gets_to_work && self.work.advance(self.is_confirming, chance) {
            Calls::Edited
        } else {
            Calls::OnlyRead
        };
        let ending = mishap.unwrap_or_else(|| Ending::Replied("Done.".into()));
        let has_replied = matches!(ending, Ending::Replied(_));
        self.effort
            .note_turn(self.asked, has_replied, self.calls == Calls::Edited);
        if has_replied {
            self.is_confirming = false;
            self.work.end_iteration();
        }
        ending
    }

    fn end_turn(&mut self, ending: Ending, chance: &mut Chance) {
        let serial = self.next_serial();
        let hook = HookId(serial.into());
        let signal = match &ending {
            _ if self.kind() != Wiring::Terminal => Signal::Ended(End::Result),
            Ending::Replied(reply) => Signal::Stopped {
                stop: Stop {
                    reply: reply.clone(),
                    background: Vec::new(),
                },
                hook: Some(hook),
            },
            Ending::Failed(_) => Signal::Ended(End::Failure),
            Ending::Interrupted | Ending::Cut => Signal::Ended(End::Escape),
        };
        let waits = matches!(signal, Signal::Stopped { .. });
        self.hook = (self.call(signal, chance) && waits).then_some(hook);
        let id = serial.to_string().into();
        self.turn = TurnProgress::Over(TurnEnd {
            id,
            ending,
            tools: 1,
        });
        self.doing = Doing::Resting;
        self.due = None;
    }

    pub fn is_in_turn(&self) -> bool {
        matches!(self.doing, Doing::Working | Doing::Asking { .. })
    }

    pub fn works_for_us(&self) -> bool {
        self.doing == Doing::Working && self.asked.is_some()
    }

    /// Our Esc. It cannot reach an orphan, and in a storm it may be lost.
    pub fn be_cut(&mut self, chance: &mut Chance) {
        if self.doing == Doing::Working && !self.is_orphaned && !chance.strikes(3) {
            self.end_turn(Ending::Interrupted, chance);
        }
    }

    fn next_serial(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    fn spawn(&mut self) {
        let pid = self.next_serial();
        self.lead = self
            .lead()
            .with_life(Life::Running(Process { pid, started: 0 }));
        self.doing = Doing::Starting;
        self.is_orphaned = false;
    }

    pub fn exit(&mut self, by_person: bool) {
        self.hook = None;
        self.queue.clear();
        self.doing = Doing::Gone { by_person };
        self.due = None;
        self.lead = self.lead().with_life(Life::Down);
    }

    /// Starts a process for `lead`, with the instruction on its command line.
    pub fn launch(
        &mut self,
        lead: &Lead,
        instruction: &Instruction,
        chance: &mut Chance,
    ) -> Outcome {
        if self.lead.process().is_some() {
            return Err("a session is launched beside a live copy");
        }
        if lead.conversation != self.lead.conversation {
            self.conversation.clear();
            self.turn = TurnProgress::None;
            self.prompt = None;
            self.work.begin_conversation(chance);
        }
        self.lead = lead.clone();
        self.show(chance);
        self.spawn();
        if self.kind() == Wiring::Piped {
            self.tell(Signal::Began);
        }
        self.queue.push(instruction.clone());
        self.due = Some(chance.now + chance.span(200..3000));
        Ok(())
    }

    pub fn accept(
        &mut self,
        instruction: &Instruction,
        seen: StopHook,
        chance: &mut Chance,
    ) -> Outcome<Result<Channel, SendError>> {
        let interrupts = instruction.route == Route::Interrupt;
        match self.doing {
            _ if self.is_orphaned => return Ok(Err(SendError::NeedsRestart("no pipe".into()))),
            Doing::Working if interrupts => self.end_turn(Ending::Interrupted, chance),
            Doing::Resting => {}
            _ => return Ok(Err(SendError::Overtaken)),
        }
        let channel = match seen {
            _ if self.kind() == Wiring::Piped => Channel::Stdin,
            StopHook::Holds(hook) if !interrupts && self.hook == Some(hook) => Channel::StopHook,
            _ => Channel::Inbox,
        };
        self.release_hook(None);
        if channel != Channel::Inbox {
            self.tell(Signal::Began);
        }
        // A hook may die before its answer is read, and a queue may go unread.
        let goes_astray = chance.strikes(12);
        if channel.queues() {
            self.queue.push(instruction.clone());
            self.due = (!goes_astray).then(|| chance.now + chance.span(0..2000));
        } else if !goes_astray {
            self.queue.push(instruction.clone());
            self.read_queue(chance)?;
        }
        Ok(Ok(channel))
    }

    pub fn close_dialog(&mut self, chance: &mut Chance) -> Result<(), String> {
        if !matches!(self.doing, Doing::Asking { .. }) || self.is_orphaned {
            return Err("no dialog is open".into());
        }
        self.tell(Signal::Answered);
        self.begin_turn(chance);
        self.show(chance);
        self.sources
            .registry
            .on_the_way
            .hurry_to(chance.now + CLOSE_SHOWS_WITHIN);
        Ok(())
    }

    /// Headless, it finishes or abandons its turn, and exits.
    pub fn lose_supervisor(&mut self, chance: &mut Chance) {
        self.hook = None;
        self.sources.hooks = Default::default();
        self.sources.heard.clear();
        if self.lead.kind() == LeadKind::Headless && self.lead.process().is_some() {
            self.is_orphaned = true;
            if self.is_in_turn() && chance.rng.bool() {
                self.end_turn(Ending::Interrupted, chance);
            }
            if !matches!(self.doing, Doing::Working) {
                self.due = Some(Time::UNIX_EPOCH);
            }
        }
    }

    /// A jump of the clock neither hastens its own timers nor counts as silence.
    pub fn shift(&mut self, jump: TimeDelta) {
        self.due = self.due.map(|due| due + jump);
        self.sources.shift(jump);
    }

    pub fn be_prompted(&mut self, chance: &mut Chance) {
        if self.lead.process().is_none() {
            self.spawn();
        }
        self.prompt = Some(self.next_serial().to_string());
        self.is_taken = false;
        self.asked = None;
        self.work.end_iteration();
        self.begin_turn(chance);
    }

    /// What a person does in its terminal.
    pub fn be_meddled_with(&mut self, chance: &mut Chance) {
        let deed = match self.doing {
            _ if self.lead.kind() == LeadKind::Headless || !self.queue.is_empty() => return,
            Doing::Gone { .. } | Doing::Starting => return,
            Doing::Resting if chance.rng.u8(..3) == 0 => {
                self.exit(true);
                self.is_taken = true;
                "/exit"
            }
            Doing::Resting => {
                self.be_prompted(chance);
                "a prompt"
            }
            Doing::Asking { .. } if chance.rng.bool() => {
                self.begin_turn(chance);
                "yes"
            }
            Doing::Working | Doing::Asking { .. } => {
                self.end_turn(Ending::Interrupted, chance);
                self.is_taken = true;
                "Esc"
            }
        };
        self.asked = None;
        self.effort = Effort::default();
        chance.note("person", deed);
    }
}

fn mishap(chance: &mut Chance, is_confirming: bool) -> Ending {
    let kind = match chance.rng.u8(..10) {
        0 => return Ending::Replied("BLOCKED: which database?".into()),
        1 | 2 if !is_confirming => return Ending::Replied("I will think about it.".into()),
        3 => FailureKind::SignedOut,
        4 => FailureKind::ContextFull,
        5 => FailureKind::UsageLimit { resets_at: None },
        6 => FailureKind::UsageLimit {
            resets_at: Some(chance.now + chance.span(-60_000..9_000_000)),
        },
        _ => FailureKind::Passing,
    };
    Ending::Failed(Failure {
        kind,
        message: "API Error".into(),
    })
}
