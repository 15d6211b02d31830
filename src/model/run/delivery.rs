//! Folds the events of the pending instruction.

use chrono::TimeDelta;

use super::Run;
use crate::model::{Delivery, Event, Instruction, Pending, Purpose, Route, Time};

const RESEND_DELAY: TimeDelta = TimeDelta::seconds(2);

impl Run {
    pub(super) fn apply_delivery(&mut self, at: Time, event: &Event) {
        if let Event::InstructionPlanned { instruction } = event {
            return self.plan(instruction);
        }
        let Some(pending) = &mut self.pending else {
            return;
        };
        let is_it = |marker: &str| marker == pending.instruction.marker;
        match event {
            Event::InstructionAttempted { marker } if is_it(marker) => {
                pending.delivery = Delivery::InDoubt { at };
                self.disturbed |= pending.instruction.route == Route::Interrupt;
            }
            Event::InstructionSent { marker, channel } if is_it(marker) => {
                pending.delivery = Delivery::Sent {
                    at,
                    channel: *channel,
                };
            }
            Event::InstructionFailed { marker, .. } if is_it(marker) => {
                pending.delivery = Delivery::Unsent;
                pending.instruction.due = at + RESEND_DELAY;
                pending.failures += 1;
            }
            Event::InstructionDeferred { marker } if is_it(marker) => {
                pending.delivery = Delivery::Unsent;
                // No interruption has gone, so whatever cuts this turn is a person's Esc.
                self.disturbed &=
                    pending.instruction.route != Route::Interrupt || pending.failures > 0;
            }
            Event::InstructionRerouted { marker, .. } if is_it(marker) => {
                pending.instruction.route = Route::Restart;
                pending.delivery = Delivery::Unsent;
                self.counters.restarts += 1;
            }
            Event::InstructionReceived { marker } if is_it(marker) => {
                self.asked = Some(pending.instruction.purpose);
                self.phase.briefed |= pending.instruction.purpose == Purpose::Opening;
                self.crashed_at = None;
                (self.pending, self.disturbed, self.phase.begun) = (None, false, true);
            }
            Event::InstructionDropped { marker, .. } if is_it(marker) => self.pending = None,
            _ => {}
        }
    }

    fn plan(&mut self, instruction: &Instruction) {
        self.instructions += 1;
        self.counters.stalls += u32::from(instruction.route == Route::Interrupt);
        self.waved_on = false;
        self.forget_check();
        match instruction.purpose {
            Purpose::Handover => self.counters.restarts += 1,
            Purpose::Words | Purpose::Answer => self.reopen_work(),
            _ => {}
        }
        self.counters.restarts +=
            u32::from(instruction.route == Route::Restart && instruction.purpose != Purpose::Words);
        self.pending = Some(Pending {
            instruction: instruction.clone(),
            delivery: Delivery::Unsent,
            failures: 0,
        });
    }
}
