//! An imitation of Claude Code: a process, a conversation and its turns.

use chrono::TimeDelta;

use super::chance::{Chance, Outcome, Sabotage};
use super::work::Work;
use crate::model::SendError;
use crate::model::looping::Calls;
use crate::model::{
    Activity, BusyWith, Channel, DialogId, Ending, Failure, FailureKind, Instruction, Lead,
    LeadKind, Life, Marker, Move, Observation, Process, Purpose, Receipt, Route, State, Time,
    TurnEnd,
};

pub const TWICE: &str = "an instruction enters the conversation twice";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Doing {
    Gone {
        by_person: bool,
    },
    Starting,
    Resting,
    /// A hung stream has no `due`.
    Working {
        since: Time,
    },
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
    turn: Option<TurnEnd>,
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
    pub fn new(lead: Lead, todos: usize) -> Self {
        Self {
            lead,
            doing: Doing::Gone { by_person: false },
            due: None,
            queue: Vec::new(),
            conversation: Vec::new(),
            turn: None,
            prompt: None,
            calls: Calls::None,
            is_confirming: false,
            work: Work::of(todos),
            is_orphaned: false,
            is_taken: false,
            serial: 0,
        }
    }

    pub fn lead(&self) -> Lead {
        self.lead.clone()
    }

    pub fn next_change(&self) -> Option<Time> {
        self.due
    }

    pub fn observe(&self, state: &State, chance: &Chance) -> Observation {
        let known = state.lead.clone().unwrap_or_default();
        let gone = Activity::Gone { by_person: false };
        let mut seen = Observation {
            activity: gone,
            ..Observation::default()
        };
        if known.conversation == self.lead.conversation {
            let has_moved = self.lead.process().is_some() && known.process() != self.lead.process();
            seen.moved = has_moved.then(|| Move {
                to: self.lead(),
                reason: "found again",
                leaves: None,
            });
            seen.activity = self.activity();
            seen.turn.clone_from(&self.turn);
            seen.prompt.clone_from(&self.prompt);
            seen.calls = self.calls.clone();
            seen.todos.clone_from(&self.work.todos);
            if let Some(pending) = state.pending()
                && chance.sabotage != Some(Sabotage::HideMarkers)
            {
                seen.receipt = self.receipt(&pending.instruction.marker);
            }
        }
        seen.scan = state.wants_scan(&seen).then(|| self.work.scan());
        seen
    }

    fn activity(&self) -> Activity {
        match self.doing {
            Doing::Gone { by_person } => Activity::Gone { by_person },
            Doing::Starting => Activity::Settling,
            Doing::Resting => Activity::AtRest,
            Doing::Working { since } => Activity::Working {
                on: BusyWith::Stream,
                quiet_since: since,
            },
            Doing::Asking { dialog } => Activity::Dialog {
                id: DialogId {
                    wants_words: false,
                    instance: dialog.to_string(),
                    request: Some("rm".into()),
                },
                title: "may it run rm?".into(),
                text: "rm -r build".into(),
            },
        }
    }

    fn receipt(&self, marker: &Marker) -> Receipt {
        match self.conversation.iter().find(|(known, _)| known == marker) {
            Some((_, receipt)) => *receipt,
            None if self.queue.iter().any(|queued| queued.marker == *marker) => Receipt::Queued,
            None => Receipt::Absent,
        }
    }

    /// Does what is due. Whether anything changed.
    pub fn advance(&mut self, chance: &mut Chance) -> Outcome<bool> {
        if self.lead.process().is_some() && chance.strikes(120) {
            chance.note("session", "crashes");
            self.exit(false);
            return Ok(true);
        }
        if self.due.take_if(|due| *due <= chance.now).is_none() {
            return Ok(false);
        }
        match self.doing {
            Doing::Starting | Doing::Resting => self.read_queue(chance)?,
            Doing::Working { .. } if !self.is_orphaned && chance.strikes(8) => {
                self.doing = Doing::Asking {
                    dialog: self.next_serial(),
                };
            }
            Doing::Working { .. } | Doing::Asking { .. } => {
                let ending = self.finish_turn(chance);
                self.end_turn(ending);
                self.due = (!self.queue.is_empty() || self.is_orphaned).then_some(chance.now);
            }
            Doing::Gone { .. } => {}
        }
        chance.note(
            "session",
            (self.doing, self.turn.as_ref().map(|turn| &turn.ending)),
        );
        Ok(true)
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
            if self.receipt(&marker) != Receipt::Absent {
                return Err(TWICE);
            }
            self.conversation.push((marker, Receipt::Recorded));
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
        self.doing = Doing::Working { since: chance.now };
        self.turn = None;
        self.calls = Calls::None;
        self.due = (!chance.strikes(15)).then(|| chance.now + chance.span(100..90_000));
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
        if matches!(ending, Ending::Replied(_)) {
            self.is_confirming = false;
            self.work.end_iteration();
        }
        ending
    }

    fn end_turn(&mut self, ending: Ending) {
        let id = self.next_serial().to_string().into();
        self.turn = Some(TurnEnd {
            id,
            ending,
            tools: 1,
        });
        self.doing = Doing::Resting;
        self.due = None;
    }

    pub fn is_in_turn(&self) -> bool {
        matches!(self.doing, Doing::Working { .. } | Doing::Asking { .. })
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
        if self.is_in_turn() {
            self.end_turn(Ending::Cut);
        }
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
            self.turn = None;
            self.prompt = None;
            self.work.begin_conversation(chance);
        }
        self.lead = lead.clone();
        self.spawn();
        self.queue.push(instruction.clone());
        self.due = Some(chance.now + chance.span(200..3000));
        Ok(())
    }

    pub fn accept(
        &mut self,
        instruction: &Instruction,
        chance: &mut Chance,
    ) -> Outcome<Result<Channel, SendError>> {
        let interrupts = instruction.route == Route::Interrupt;
        match self.doing {
            _ if self.is_orphaned => return Ok(Err(SendError::NeedsRestart("no pipe".into()))),
            Doing::Working { .. } if interrupts => self.end_turn(Ending::Interrupted),
            Doing::Resting => {}
            _ => return Ok(Err(SendError::Overtaken)),
        }
        let channel = match self.lead.kind() {
            LeadKind::Headless => Channel::Stdin,
            _ if interrupts || chance.rng.bool() => Channel::Inbox,
            _ => Channel::StopHook,
        };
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
        self.begin_turn(chance);
        Ok(())
    }

    /// Headless, it finishes or abandons its turn, and exits.
    pub fn lose_supervisor(&mut self, chance: &mut Chance) {
        if self.lead.kind() == LeadKind::Headless && self.lead.process().is_some() {
            self.is_orphaned = true;
            if self.is_in_turn() && chance.rng.bool() {
                self.end_turn(Ending::Interrupted);
            }
            if !matches!(self.doing, Doing::Working { .. }) {
                self.due = Some(Time::UNIX_EPOCH);
            }
        }
    }

    /// A jump of the clock neither hastens its own timers nor counts as silence.
    pub fn shift(&mut self, jump: TimeDelta) {
        self.due = self.due.map(|due| due + jump);
        if let Doing::Working { since } = &mut self.doing {
            *since += jump;
        }
    }

    pub fn be_prompted(&mut self, chance: &mut Chance) {
        if self.lead.process().is_none() {
            self.spawn();
        }
        self.prompt = Some(self.next_serial().to_string());
        self.is_taken = false;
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
            Doing::Working { .. } | Doing::Asking { .. } => {
                self.end_turn(Ending::Interrupted);
                self.is_taken = true;
                "Esc"
            }
        };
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
