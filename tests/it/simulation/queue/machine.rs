//! The sessions and repositories of a simulated night.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use claude_watchdog::model::checkpoints::{Content, Scan, Tree};
use claude_watchdog::model::config::Api;
use claude_watchdog::model::judge::NoJudge;
use claude_watchdog::model::proof::{AuditEvent, CheckOutcome, CheckSummary, ProofJob, Verdict};
use claude_watchdog::model::queue::{Flaw, Size, Span, TaskEvent, TaskJob, Worktree};
use claude_watchdog::model::shipping::{
    Changes, Diff, GitJob, Inspection, Protected, ShippingEvent, Survey,
};
use claude_watchdog::model::{
    Activity, BusyWith, Channel, Effect, Ending, Input, Instruction, Life, Marker, Observation,
    Process, ProjectName, Purpose, Receipt, Request, State, TurnEnd,
};

use super::UNCHECKED;
use crate::simulation::chance::{Chance, Outcome, Sabotage};

/// A commit is the set of the changes in it, so a merge is a union, and ancestry is inclusion.
type Commit = BTreeSet<u32>;

#[derive(Default)]
pub struct Machine {
    pub is_checked_out: bool,
    landing_branches: BTreeMap<PathBuf, Commit>,
    tasks: BTreeMap<ProjectName, Task>,
    changes: u32,
}

#[derive(Default)]
struct Task {
    repository: PathBuf,
    head: Commit,
    /// What the head was before the last merge.
    own: Commit,
    passed: BTreeSet<Commit>,
    is_in_conflict: bool,
    is_broken: bool,
    process: Option<Process>,
    heard: BTreeSet<Marker>,
    /// What the running turn was asked for.
    turn: Option<Purpose>,
    last_turn: Option<TurnEnd>,
    spend: f64,
}

fn id(commit: &Commit) -> String {
    serde_json::to_string(commit).unwrap()
}

fn parse(id: &str) -> Commit {
    serde_json::from_str(id).unwrap()
}

fn landed(from: &Commit, to: &Commit) -> TaskEvent {
    TaskEvent::TaskLanded {
        size: Size::default(),
        span: Some(Span {
            from: id(from),
            to: id(to),
        }),
    }
}

impl Task {
    fn scan(&self, chance: &Chance) -> Scan {
        let shown = if chance.sabotage == Some(Sabotage::HideMerges) {
            &self.own
        } else {
            &self.head
        };
        let digest = crc32fast::hash(id(shown).as_bytes()).into();
        Scan {
            tree: Tree(digest),
            content: Content(digest),
        }
    }

    fn end_turn(&mut self, ending: Ending) {
        self.turn = None;
        let id = self.heard.len().to_string().into();
        self.last_turn = Some(TurnEnd {
            id,
            ending,
            tools: 1,
        });
    }

    fn observe(&self, state: &State, chance: &Chance) -> Observation {
        let is_heard = state
            .pending()
            .is_some_and(|pending| self.heard.contains(&pending.instruction.marker));
        let mut seen = Observation {
            activity: match (self.process, self.turn) {
                (None, _) => Activity::Gone { by_person: false },
                (Some(_), None) => Activity::AtRest,
                (Some(_), Some(_)) => Activity::Working {
                    on: BusyWith::Stream,
                    quiet_since: chance.now,
                },
            },
            turn: self.last_turn.clone().filter(|_| self.turn.is_none()),
            receipt: if is_heard {
                Receipt::Received
            } else {
                Receipt::Absent
            },
            spend: self.spend,
            ..Observation::default()
        };
        seen.scan = state.wants_scan(&seen).then(|| self.scan(chance));
        seen
    }

    fn hear(&mut self, instruction: Instruction, state: &State) -> Input {
        let process = *self.process.get_or_insert(Process { pid: 1, started: 1 });
        let down = state.lead.clone().filter(|lead| lead.is_down());
        self.turn = Some(instruction.purpose);
        self.heard.insert(instruction.marker.clone());
        Input::Sent {
            marker: instruction.marker,
            result: Ok(Channel::Stdin),
            lead: down.map(|lead| lead.with_life(Life::Running(process)).into()),
        }
    }

    fn check(&mut self) -> CheckOutcome {
        if self.is_broken || self.is_in_conflict {
            return CheckOutcome::Failed {
                command: "check".into(),
                output: "1 test failed".into(),
            };
        }
        self.passed.insert(self.head.clone());
        CheckOutcome::Passed
    }

    fn git(&self, job: GitJob) -> ShippingEvent {
        match job {
            GitJob::Survey { phase, .. } => ShippingEvent::RepositorySurveyed {
                phase,
                baseline: Survey::default(),
            },
            GitJob::Inspect(asked) => {
                let committed = Diff {
                    files: 1,
                    ..Diff::default()
                };
                let work = Some(Changes {
                    head: Some(id(&self.head)),
                    committed,
                    ..Changes::default()
                });
                let inspection = Inspection {
                    tree: asked.tree,
                    protected: Vec::new(),
                    work,
                };
                ShippingEvent::WorkInspected { inspection }
            }
            other => unreachable!("{other:?} needs a remote"),
        }
    }
}

impl Machine {
    pub fn sessions_at_work(&self) -> impl Iterator<Item = &ProjectName> {
        self.tasks
            .iter()
            .filter(|(_, task)| task.turn.is_some())
            .map(|(name, _)| name)
    }

    pub fn has_landed(&self, name: &str) -> bool {
        let task = &self.tasks[name];
        task.head
            .is_subset(&self.landing_branches[&task.repository])
    }

    pub fn must_wait(&self, request: &Request) -> bool {
        self.is_checked_out && *request == Request::Perform(Effect::Task(TaskJob::AwaitBranch))
    }

    /// Lets some turns end, and gives their tasks.
    pub fn advance(&mut self, chance: &mut Chance) -> Vec<ProjectName> {
        let mut ended = Vec::new();
        for (name, task) in &mut self.tasks {
            let Some(purpose) = task.turn.filter(|_| chance.rng.u8(..10) == 0) else {
                continue;
            };
            let asks = chance.strikes(8);
            if purpose != Purpose::Confirm && !asks && !chance.strikes(5) {
                self.changes += 1;
                task.head.insert(self.changes);
                task.own.clone_from(&task.head);
                (task.is_broken, task.is_in_conflict) = (false, false);
            }
            task.spend += 1.0;
            task.end_turn(Ending::Replied(
                if asks { "BLOCKED: which?" } else { "Done." }.into(),
            ));
            ended.push(name.clone());
        }
        ended
    }

    pub fn perform(
        &mut self,
        request: Request,
        state: &State,
        chance: &mut Chance,
    ) -> Outcome<Option<Input>> {
        let task = self.tasks.entry(state.name.clone()).or_default();
        let commands = state.check_digest();
        let summary = CheckSummary::default();
        let effect = match request {
            Request::Observe => {
                return Ok(Some(Input::Observed(task.observe(state, chance).into())));
            }
            Request::Decide(case) => {
                let decision = case
                    .without_asking(&Api::default(), &[])
                    .unwrap_or_else(|| case.after_asking(&[], Err(NoJudge::Off)));
                return Ok(Some(Input::Decided {
                    situation: case.situation,
                    decision,
                }));
            }
            Request::Perform(effect) => effect,
            Request::Classify(_) => unreachable!("a task is no loop"),
        };
        Ok(Some(match effect {
            Effect::Proof(ProofJob::Check) => Input::Checked {
                outcome: task.check(),
                summary,
                scan: Some(task.scan(chance)),
            },
            Effect::Proof(ProofJob::Baseline(_)) => Input::Audit(AuditEvent::BaselineTaken {
                phase: 0,
                commands,
                outcome: CheckOutcome::Passed,
                summary,
                scan: None,
            }),
            Effect::Proof(ProofJob::Audit(content)) => Input::Audit(AuditEvent::Audited {
                content,
                commands,
                findings: Vec::new(),
                changed: Vec::new(),
                earned: Some(Verdict::Verified),
                shown_by: Vec::new(),
            }),
            Effect::Send(instruction) => task.hear(instruction, state),
            Effect::Cut => {
                if task.turn.is_some() {
                    task.end_turn(Ending::Interrupted);
                }
                return Ok(None);
            }
            Effect::EndProcess(process) => {
                (task.process, task.turn) = (None, None);
                Input::ProcessEnded {
                    process,
                    result: Ok(()),
                    last: None,
                }
            }
            Effect::Git(job) => Input::Git(task.git(job)),
            Effect::Task(_) if chance.strikes(12) => Input::Task(TaskEvent::TaskJobFailed {
                reason: "git is busy".into(),
            }),
            Effect::Task(job) => Input::Task(self.do_job(job, state, chance)?),
            Effect::Rewind(_) => Input::Rewound(Ok(())),
            other @ (Effect::Review(_) | Effect::Answer(_) | Effect::Announce(_)) => {
                unreachable!("{other:?} is not asked for")
            }
        }))
    }

    fn do_job(&mut self, job: TaskJob, state: &State, chance: &mut Chance) -> Outcome<TaskEvent> {
        let task = self.tasks.get_mut(&state.name).unwrap();
        let protected = Protected::default();
        task.repository
            .clone_from(&state.entry.as_ref().unwrap().terms.repository);
        let tip = self
            .landing_branches
            .entry(task.repository.clone())
            .or_default();
        let conflicts = |task: &Task| Vec::from_iter(task.is_in_conflict.then(|| "list".into()));
        Ok(match job {
            TaskJob::Reserve => {
                task.head.clone_from(tip);
                TaskEvent::WorktreeReserved {
                    worktree: Worktree {
                        base: id(tip),
                        ..Worktree::default()
                    },
                }
            }
            TaskJob::Prepare(_) => TaskEvent::WorktreeReady { protected },
            TaskJob::Advance { commit, .. } => match parse(&commit) {
                commit if commit.is_subset(tip) => landed(&commit, &commit),
                _ if self.is_checked_out => TaskEvent::LandingBlocked {
                    folder: "shop".into(),
                },
                commit if !tip.is_subset(&commit) => TaskEvent::TaskFoundBehind { onto: id(tip) },
                commit if !task.passed.contains(&commit) => return Err(UNCHECKED),
                _ if chance.strikes(5) => TaskEvent::LandingRefused {
                    flaw: Flaw::SetUpFails {
                        output: "no such package".into(),
                    },
                },
                commit => landed(&std::mem::replace(tip, commit), tip),
            },
            TaskJob::Remake => return Err("a worktree that is whole is made again"),
            TaskJob::EndProcesses => TaskEvent::WorktreeProcessesEnded,
            TaskJob::AwaitBranch => TaskEvent::LandingUnblocked,
            TaskJob::MoveBase { .. } => TaskEvent::BaseMoved { protected },
            TaskJob::Merge(worktree) => {
                let base = parse(&worktree.base);
                if !base.is_subset(&task.head) {
                    task.head.extend(base);
                    (task.is_in_conflict, task.is_broken) =
                        (chance.rng.u8(..4) == 0, chance.rng.u8(..4) == 0);
                }
                TaskEvent::LandingBranchMerged {
                    conflicts: conflicts(task),
                }
            }
            TaskJob::Conclude { .. } => TaskEvent::ConflictsChecked {
                left: conflicts(task),
            },
            TaskJob::Remove { .. } if !task.head.is_subset(tip) => {
                return Err("a worktree goes before its work has landed");
            }
            TaskJob::Remove { .. } => TaskEvent::WorktreeRemoved,
        })
    }
}
