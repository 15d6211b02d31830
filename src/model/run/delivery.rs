//! Folds the events of the pending instruction.

use chrono::TimeDelta;

use super::{CheckState, Referral, Run, Setting};
use crate::model::{Delivery, Event, Instruction, Lead, Marker, Pending, Purpose, Route, Time};

/// The waits after the first failures of a send, in seconds. The last stands for all the rest.
const RESEND_DELAYS: [i64; 6] = [2, 2, 4, 8, 15, 30];

impl Run {
    pub(super) fn apply_delivery(&mut self, at: Time, event: &Event, setting: &Setting) {
        if let Event::InstructionPlanned { instruction } = event {
            return self.plan(instruction, setting);
        }
        let Some(pending) = &mut self.pending else {
            return;
        };
        let is_it = |marker: &Marker| *marker == pending.instruction.marker;
        let interrupts = pending.instruction.route == Route::Interrupt;
        match event {
            Event::InstructionAttempted { marker } if is_it(marker) => {
                pending.delivery = Delivery::InDoubt { at };
                self.expects_cut |= interrupts;
            }
            Event::InstructionSent { marker, channel } if is_it(marker) => {
                pending.delivery = Delivery::Sent {
                    at,
                    channel: *channel,
                };
            }
            Event::InstructionFailed { marker, .. } if is_it(marker) => {
                if let Delivery::Sent { channel, .. } = pending.delivery {
                    pending.lost_in = Some(channel);
                }
                pending.delivery = Delivery::Unsent;
                let step = (pending.failures as usize).min(RESEND_DELAYS.len() - 1);
                pending.instruction.due = at + TimeDelta::seconds(RESEND_DELAYS[step]);
                pending.deferrals = 0;
                pending.failures += 1;
            }
            Event::InstructionDeferred { marker } if is_it(marker) => {
                pending.delivery = Delivery::Unsent;
                pending.deferrals += 1;
                // No interruption has gone, so whatever cuts this turn is a person's Esc.
                if interrupts && pending.failures == 0 {
                    self.expects_cut = false;
                }
            }
            Event::InstructionRerouted { marker, .. } if is_it(marker) => {
                pending.instruction.route = Route::Restart;
                pending.routed_for = setting.lead.and_then(Lead::process);
                pending.delivery = Delivery::Unsent;
                self.counters.restarts += 1;
            }
            Event::InstructionReceived { marker } if is_it(marker) => {
                let purpose = pending.instruction.purpose;
                self.receive(purpose);
            }
            Event::InstructionDropped { marker, .. } if is_it(marker) => self.pending = None,
            _ => {}
        }
    }

    fn plan(&mut self, instruction: &Instruction, setting: &Setting) {
        let Instruction { purpose, route, .. } = instruction;
        self.instructions += 1;
        self.turn.refer(Referral::without_resume);
        self.turn.set_check(CheckState::Open);
        if purpose.is_a_persons() {
            self.reopen_work();
        }
        let restarts =
            *purpose == Purpose::Handover || *route == Route::Restart && *purpose != Purpose::Words;
        self.counters.restarts += u32::from(restarts);
        let repeats = *purpose == Purpose::Repeat;
        self.counters.stalls += u32::from(*route == Route::Interrupt && !repeats);
        self.counters.repeats += u32::from(repeats);
        self.background.since = None;
        self.cut_ordered_at = None;
        self.pending = Some(Pending {
            instruction: instruction.clone(),
            delivery: Delivery::Unsent,
            failures: 0,
            deferrals: 0,
            routed_for: setting.lead.and_then(Lead::process),
            lost_in: None,
        });
    }

    fn receive(&mut self, purpose: Purpose) {
        self.pending = None;
        self.asked = Some(purpose);
        self.checkpoints.untold = None;
        self.expects_cut = false;
        self.phase.begin();
        match purpose {
            Purpose::Opening => self.phase.brief(),
            Purpose::Confirm => self.phase.confirmations += 1,
            Purpose::Transition => self.transition.note_told(),
            _ if purpose.resumes_a_turn() => self.looping.note_cut(false),
            _ => {}
        }
    }
}
