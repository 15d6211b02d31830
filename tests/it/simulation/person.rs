//! A person, who meddles in the storm and helps in the calm.

use super::Simulation;
use super::bounds::Effort;
use super::cases::Case;
use super::chance::Outcome;
use claude_watchdog::model::{Cause, Choice, Command, Hold};

impl Simulation<'_> {
    pub(super) fn meddle(&mut self) -> Outcome {
        let command = match self.chance.rng.u8(..10) {
            0 => Command::Pause,
            1 => Command::Send {
                text: "Mind the docs too.".into(),
                take_over: self.chance.rng.bool(),
                question: None,
            },
            2 => Command::Answer {
                choice: Choice::Deny(None),
                question: None,
            },
            3..=5 => return self.answer_pause(),
            _ => {
                self.session.be_meddled_with(self.chance);
                self.session.show(self.chance);
                self.supervisor.wake();
                return Ok(());
            }
        };
        self.command(command)
    }

    /// Does what the pause asks for.
    pub(super) fn answer_pause(&mut self) -> Outcome {
        let Some(hold) = self.hold() else {
            return Ok(());
        };
        if hold.cause == Cause::Finding {
            return self.rule_on_findings(hold);
        }
        self.command(if hold.is_answerable() {
            Command::Answer {
                choice: Choice::Approve,
                question: Some(hold.id),
            }
        } else {
            Command::Resume
        })
    }

    fn rule_on_findings(&mut self, hold: Hold) -> Outcome {
        let choice = if self.chance.rng.u8(..3) > 0 {
            self.supervisor.ledger.accepted.push(hold.detail);
            Choice::Approve
        } else {
            self.chance.reached.insert(Case::FindingRefused);
            self.session.work.is_told_off = true;
            Choice::Deny(None)
        };
        let question = Some(hold.id);
        self.command(Command::Answer { choice, question })
    }

    /// Any word but `pause` hands the session back.
    fn command(&mut self, command: Command) -> Outcome {
        self.session.effort = Effort::default();
        let hands_back = command != Command::Pause;
        if self.supervisor.obey(command, self.chance)? && hands_back {
            self.session.is_taken = false;
        }
        Ok(())
    }
}
