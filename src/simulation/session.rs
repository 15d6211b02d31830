//! An imitation of Claude Code: a process, a conversation, and the work that is left.

use chrono::TimeDelta;

use super::{Checked, Fate};
use crate::model::looping::Calls;
use crate::model::step::SendError;
use crate::model::{
    Activity, Channel, DialogId, Ending, Failure, FailureKind, Instruction, Lead, LeadKind, Move,
    Observation, Process, Receipt, Route, State, Time, Todo, Tree, TurnEnd, Work,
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
    /// Markers that it has accepted, but not yet put in the conversation.
    queue: Vec<String>,
    conversation: Vec<(String, Receipt)>,
    turn: Option<TurnEnd>,
    prompt: Option<String>,
    calls: Calls,
    todos: Vec<Todo>,
    tree: u64,
    is_broken: bool,
    /// A headless session whose pipes died with the supervisor.
    is_orphaned: bool,
    /// A person pressed Esc or closed it, and has not handed it back.
    pub is_taken: bool,
    serial: u32,
}

impl Session {
    pub fn new(lead: Lead, todos: usize) -> Self {
        let todo = |number| Todo {
            text: format!("todo {number}"),
            done: false,
        };
        Self {
            lead,
            doing: Doing::Gone { by_person: false },
            due: None,
            queue: Vec::new(),
            conversation: Vec::new(),
            turn: None,
            prompt: None,
            calls: Calls::None,
            todos: (0..todos).map(todo).collect(),
            tree: 0,
            is_broken: false,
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

    pub fn tree(&self) -> Tree {
        Tree(self.tree)
    }

    pub fn passes_check(&self) -> bool {
        !self.is_broken
    }

    pub fn observe(&self, state: &State, fate: &Fate) -> Observation {
        let known = state.lead.clone().unwrap_or_default();
        let gone = Activity::Gone { by_person: false };
        let mut seen = Observation {
            activity: gone,
            todos: self.todos.clone(),
            ..Observation::default()
        };
        if known.conversation == self.lead.conversation {
            let has_moved = self.lead.process.is_some() && known.process != self.lead.process;
            seen.moved = has_moved.then(|| Move {
                to: self.lead(),
                reason: "found again",
                leaves: None,
            });
            seen.activity = self.activity();
            (seen.turn, seen.prompt) = (self.turn.clone(), self.prompt.clone());
            seen.calls = self.calls.clone();
            let pending = state
                .pending()
                .map(|pending| self.receipt(&pending.instruction.marker));
            seen.receipt = pending.filter(|_| !fate.hides_markers).unwrap_or_default();
        }
        seen.tree = state.wants_tree(&seen).then(|| self.tree());
        seen
    }

    fn activity(&self) -> Activity {
        match self.doing {
            Doing::Gone { by_person } => Activity::Gone { by_person },
            Doing::Starting => Activity::Settling,
            Doing::Resting => Activity::AtRest,
            Doing::Working { since } => Activity::Working {
                on: Work::Stream,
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

    fn receipt(&self, marker: &str) -> Receipt {
        match self.conversation.iter().find(|(known, _)| known == marker) {
            Some((_, receipt)) => *receipt,
            None if self.queue.iter().any(|queued| queued == marker) => Receipt::Queued,
            None => Receipt::Absent,
        }
    }

    /// Does what is due. Whether anything changed.
    pub fn advance(&mut self, fate: &mut Fate) -> Checked<bool> {
        if self.lead.process.is_some() && fate.strikes(120) {
            fate.note("session", "crashes");
            self.exit(false);
            return Ok(true);
        }
        if self.due.take_if(|due| *due <= fate.now).is_none() {
            return Ok(false);
        }
        match self.doing {
            Doing::Starting | Doing::Resting => self.read_queue(fate)?,
            Doing::Working { .. } if !self.is_orphaned && fate.strikes(8) => {
                self.doing = Doing::Asking {
                    dialog: self.next_serial(),
                };
            }
            Doing::Working { .. } | Doing::Asking { .. } => {
                let ending = self.work(fate);
                self.end_turn(ending);
                self.due = (!self.queue.is_empty() || self.is_orphaned).then_some(fate.now);
            }
            Doing::Gone { .. } => {}
        }
        fate.note(
            "session",
            (self.doing, self.turn.as_ref().map(|turn| &turn.ending)),
        );
        Ok(true)
    }

    fn read_queue(&mut self, fate: &mut Fate) -> Checked {
        self.doing = Doing::Resting;
        if self.queue.is_empty() && self.is_orphaned {
            self.exit(false);
        }
        if self.queue.is_empty() {
            return Ok(());
        }
        for marker in std::mem::take(&mut self.queue) {
            if self.receipt(&marker) != Receipt::Absent {
                return Err(TWICE);
            }
            self.conversation.push((marker, Receipt::Recorded));
        }
        // Past its cap on Stop hooks, Claude Code records an answer and starts no turn.
        if self.is_orphaned || !fate.strikes(12) {
            self.begin_turn(fate);
        }
        Ok(())
    }

    fn begin_turn(&mut self, fate: &mut Fate) {
        self.conversation
            .iter_mut()
            .for_each(|(_, receipt)| *receipt = Receipt::Received);
        (self.doing, self.turn) = (Doing::Working { since: fate.now }, None);
        self.due = (!fate.strikes(15)).then(|| fate.now + fate.span(100..90_000));
    }

    fn work(&mut self, fate: &mut Fate) -> Ending {
        self.calls = Calls::OnlyRead;
        if fate.strikes(4) {
            return mishap(fate);
        }
        let open = self.todos.iter_mut().find(|todo| !todo.done);
        if open.is_some() || self.is_broken || fate.strikes(3) {
            open.into_iter().for_each(|todo| todo.done = true);
            (self.tree, self.calls) = (self.tree + 1, Calls::Edited);
            self.is_broken = fate.strikes(3);
        }
        Ending::Replied("Done.".into())
    }

    fn end_turn(&mut self, ending: Ending) {
        let id = self.next_serial().to_string();
        self.turn = Some(TurnEnd {
            id,
            ending,
            tools: 1,
        });
        (self.doing, self.due) = (Doing::Resting, None);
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
        self.lead.process = Some(Process { pid, started: 0 });
        (self.doing, self.is_orphaned) = (Doing::Starting, false);
    }

    pub fn exit(&mut self, by_person: bool) {
        if self.is_in_turn() {
            self.end_turn(Ending::Cut);
        }
        self.queue.clear();
        (self.doing, self.due, self.lead.process) = (Doing::Gone { by_person }, None, None);
    }

    /// Starts a process for `lead`, with the instruction on its command line.
    pub fn launch(&mut self, lead: &Lead, marker: &str, fate: &mut Fate) -> Checked {
        if self.lead.process.is_some() {
            return Err("a session is launched beside a live copy");
        }
        if lead.conversation != self.lead.conversation {
            (self.conversation, self.turn, self.prompt) = (Vec::new(), None, None);
        }
        self.lead = lead.clone();
        self.spawn();
        self.queue.push(marker.into());
        self.due = Some(fate.now + fate.span(200..3000));
        Ok(())
    }

    pub fn accept(
        &mut self,
        instruction: &Instruction,
        fate: &mut Fate,
    ) -> Checked<Result<Channel, SendError>> {
        let interrupts = instruction.route == Route::Interrupt;
        match self.doing {
            _ if self.is_orphaned => return Ok(Err(SendError::NeedsRestart("no pipe".into()))),
            Doing::Working { .. } if interrupts => self.end_turn(Ending::Interrupted),
            Doing::Resting => {}
            _ => return Ok(Err(SendError::Overtaken)),
        }
        let channel = match self.lead.kind {
            LeadKind::Headless => Channel::Stdin,
            _ if interrupts || fate.rng.bool() => Channel::Inbox,
            _ => Channel::StopHook,
        };
        // A hook may die before its answer is read, and a queue may go unread.
        let goes_astray = fate.strikes(12);
        if channel.queues() {
            self.queue.push(instruction.marker.clone());
            self.due = (!goes_astray).then(|| fate.now + fate.span(0..2000));
        } else if !goes_astray {
            self.queue.push(instruction.marker.clone());
            self.read_queue(fate)?;
        }
        Ok(Ok(channel))
    }

    pub fn close_dialog(&mut self, fate: &mut Fate) -> Result<(), String> {
        if !matches!(self.doing, Doing::Asking { .. }) || self.is_orphaned {
            return Err("no dialog is open".into());
        }
        self.begin_turn(fate);
        Ok(())
    }

    /// Headless, it finishes or abandons its turn, and exits.
    pub fn lose_supervisor(&mut self, fate: &mut Fate) {
        if self.lead.kind == LeadKind::Headless && self.lead.process.is_some() {
            self.is_orphaned = true;
            if self.is_in_turn() && fate.rng.bool() {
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

    pub fn be_prompted(&mut self, fate: &mut Fate) {
        if self.lead.process.is_none() {
            self.spawn();
        }
        self.prompt = Some(self.next_serial().to_string());
        self.is_taken = false;
        self.begin_turn(fate);
    }

    /// What a person does in its terminal.
    pub fn be_meddled_with(&mut self, fate: &mut Fate) {
        let deed = match self.doing {
            _ if self.lead.kind == LeadKind::Headless || !self.queue.is_empty() => return,
            Doing::Gone { .. } | Doing::Starting => return,
            Doing::Resting if fate.rng.u8(..3) == 0 => {
                self.exit(true);
                self.is_taken = true;
                "/exit"
            }
            Doing::Resting => {
                self.be_prompted(fate);
                "a prompt"
            }
            Doing::Asking { .. } if fate.rng.bool() => {
                self.begin_turn(fate);
                "yes"
            }
            Doing::Working { .. } | Doing::Asking { .. } => {
                self.end_turn(Ending::Interrupted);
                self.is_taken = true;
                "Esc"
            }
        };
        fate.note("person", deed);
    }
}

fn mishap(fate: &mut Fate) -> Ending {
    let kind = match fate.rng.u8(..10) {
        0 => return Ending::Replied("BLOCKED: which database?".into()),
        1 | 2 => return Ending::Replied("I will think about it.".into()),
        3 => FailureKind::SignedOut,
        4 => FailureKind::ContextFull,
        5 => FailureKind::UsageLimit { resets_at: None },
        6 => FailureKind::UsageLimit {
            resets_at: Some(fate.now + fate.span(-60_000..9_000_000)),
        },
        _ => FailureKind::Passing,
    };
    Ending::Failed(Failure {
        kind,
        message: "API Error".into(),
    })
}
