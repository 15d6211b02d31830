//! Given a project, when something is seen, then a step.

mod looping;
mod people;
mod recovery;
mod work;

use chrono::TimeDelta;

use super::{Input, Mode, Request, step};
use crate::model::config::ProjectConfig;
use crate::model::decision::NoJudge;
use crate::model::transition::{Baseline, TransitionEvent};
use crate::model::*;

const LEAD: Process = Process { pid: 7, started: 1 };

/// One project, with instant shared actors and a session that the test speaks for.
struct Stage {
    state: State,
    now: Time,
    mode: Mode,
    seen: Observation,
    tree: u64,
    check: CheckOutcome,
    checks: u32,
    turns: u32,
    sent: Vec<Instruction>,
    /// Requests that the stage does not play out.
    asked: Vec<Request>,
}

impl Stage {
    fn new(configure: impl FnOnce(&mut ProjectConfig)) -> Self {
        Self::toward(Goal::Plan { task: None }, configure)
    }

    fn toward(goal: Goal, configure: impl FnOnce(&mut ProjectConfig)) -> Self {
        let mut config = ProjectConfig {
            verify: Some("check".into()),
            ..ProjectConfig::default()
        };
        configure(&mut config);
        let mut stage = Self {
            state: State::named("shop"),
            now: Time::UNIX_EPOCH + TimeDelta::days(1),
            mode: Mode::Live,
            seen: Observation {
                activity: Activity::AtRest,
                ..Observation::default()
            },
            tree: 0,
            check: CheckOutcome::Passed,
            checks: 0,
            turns: 0,
            sent: Vec::new(),
            asked: Vec::new(),
        };
        stage
            .order(Command::Register {
                config: config.into(),
                source: None,
                goal,
            })
            .unwrap();
        let lead = Lead {
            conversation: "one".into(),
            process: Some(LEAD),
            ..Lead::default()
        };
        stage
            .order(Command::Adopt {
                lead,
                invite: false,
            })
            .unwrap();
        stage
    }

    fn plain() -> Self {
        Self::new(|_| {})
    }

    fn order(&mut self, command: Command) -> Result<(), String> {
        self.feed(Input::Command(command)).map_or(Ok(()), Err)
    }

    fn feed(&mut self, input: Input) -> Option<String> {
        let step = step(&self.state, input, self.now, self.mode);
        step.events
            .iter()
            .for_each(|event| self.state.apply(self.now, event));
        step.requests
            .into_iter()
            .for_each(|request| self.perform(request));
        step.refusal
    }

    fn perform(&mut self, request: Request) {
        let input = match request {
            Request::Observe => return self.look(),
            Request::WakeAt(_) => return,
            Request::Check => {
                self.checks += 1;
                Input::Checked {
                    outcome: self.check.clone(),
                    tree: Tree(self.tree),
                }
            }
            Request::Decide(case) if case.is_ambiguous() => {
                Input::Decided(case.without_judge(&[], NoJudge::Off))
            }
            Request::Decide(case) => Input::Decided(case.by_rules(&[])),
            Request::Git(_) => {
                let baseline = Baseline::default();
                Input::Git(TransitionEvent::RepositorySurveyed {
                    phase: self.state.phase_index(),
                    baseline,
                })
            }
            Request::Send(instruction) => {
                let marker = instruction.marker.clone();
                self.sent.push(instruction);
                let old = self.state.lead.clone().filter(Lead::is_down);
                let channel = if old.is_some() {
                    Channel::Launch
                } else {
                    Channel::Inbox
                };
                let lead = old.map(|old| {
                    Box::new(Lead {
                        process: Some(LEAD),
                        ..old
                    })
                });
                Input::Sent {
                    marker,
                    result: Ok(channel),
                    lead,
                }
            }
            other => return self.asked.push(other),
        };
        self.feed(input);
    }

    fn look(&mut self) {
        let tree = self.state.wants_tree(&self.seen).then_some(Tree(self.tree));
        self.feed(Input::Observed(
            Observation {
                tree,
                ..self.seen.clone()
            }
            .into(),
        ));
    }

    fn wait(&mut self, seconds: i64) {
        self.now += TimeDelta::seconds(seconds);
        self.look();
    }

    fn see(&mut self, activity: Activity) {
        self.seen.activity = activity;
        self.look();
    }

    /// The model has whatever was sent, and is at work on it.
    fn works(&mut self, on: Work) {
        let is_out = self.state.pending().is_some_and(Pending::is_out);
        (self.seen.turn, self.seen.receipt) = (
            None,
            if is_out {
                Receipt::Received
            } else {
                Receipt::Absent
            },
        );
        self.see(Activity::Working {
            on,
            quiet_since: self.now,
        });
        self.seen.receipt = Receipt::Absent;
    }

    fn turn_then(&mut self, ending: Ending, activity: Activity) {
        self.works(Work::Stream);
        self.turns += 1;
        self.seen.turn = Some(TurnEnd {
            id: self.turns.to_string(),
            ending,
            tools: 1,
        });
        self.see(activity);
    }

    fn turn(&mut self, ending: Ending) {
        self.turn_then(ending, Activity::AtRest);
    }

    fn replies(&mut self) {
        self.turn(Ending::Replied("Done.".into()));
    }

    fn edits(&mut self) {
        self.tree += 1;
        self.replies();
    }

    fn fails(&mut self, kind: FailureKind) {
        self.turn(Ending::Failed(Failure {
            kind,
            message: "API Error".into(),
        }));
    }

    fn crashes(&mut self) {
        self.turn_then(Ending::Cut, Activity::Gone { by_person: false });
    }

    fn fail_the_check(&mut self) {
        self.check = CheckOutcome::Failed {
            command: "check".into(),
            output: "3 tests failed".into(),
        };
    }

    fn purposes(&self) -> Vec<Purpose> {
        self.sent
            .iter()
            .map(|instruction| instruction.purpose)
            .collect()
    }

    fn cause(&self) -> Option<&Cause> {
        self.state.hold.as_ref().map(|hold| &hold.cause)
    }
}

fn todos(done: &[bool]) -> Vec<Todo> {
    done.iter()
        .zip(1..)
        .map(|(&done, number)| Todo {
            text: format!("todo {number}"),
            done,
        })
        .collect()
}
