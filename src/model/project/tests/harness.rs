//! One project's core, with a log, instant shared actors, and a session that the test speaks for.

use std::collections::VecDeque;
use std::sync::Arc;

use chrono::TimeDelta;

use crate::agents;
use crate::model::checkpoints::{Content, Scan, Tree};
use crate::model::config::{Api, ProjectConfig};
use crate::model::judge::NoJudge;
use crate::model::project::core::{Core, Directive, Message, Response, Ticket};
use crate::model::project::step::Mode;
use crate::model::proof::{
    AuditEvent, CheckOutcome, CheckSummary, Finding, ProofJob, Site, Verdict,
};
use crate::model::shipping::{GitJob, Inspection, ShippingEvent, Survey};
use crate::model::text::secrets::Secrets;
use crate::model::*;

pub const NAME: &str = "shop";
pub const LEAD: Process = Process { pid: 7, started: 1 };

pub struct Harness {
    core: Core<()>,
    pub world: World,
    pub log: Vec<Event>,
    pub now: Time,
    pub secrets: Secrets,
    pub seen: Observation,
    /// Stands for what the files hold.
    pub files: u64,
    pub commits: u64,
    pub check: CheckOutcome,
    pub changed_protected: Vec<String>,
    /// What the audit and the reviewer find.
    pub findings: Vec<Finding>,
    /// What an audit allows, where there is a check.
    pub earned: Verdict,
    pub objections: Vec<Finding>,
    pub baseline: CheckOutcome,
    pub baselines: Vec<Site>,
    pub is_disk_full: bool,
    /// A review stays out until `settle`.
    pub is_review_slow: bool,
    /// The last that was set.
    pub alarm: Option<Time>,
    /// What every send meets.
    pub send_error: Option<SendError>,
    pub checks: u32,
    pub decisions: u32,
    turns: u32,
    pub sent: Vec<Instruction>,
    /// Effects that the harness does not play out. They stay out until `settle`.
    pub asked: Vec<Effect>,
    open: Vec<Ticket>,
}

fn failure() -> CheckOutcome {
    CheckOutcome::Failed {
        command: "check".into(),
        output: "3 tests failed".into(),
    }
}

pub fn terminal(conversation: &str, process: Process) -> Lead {
    Lead {
        place: Place::Terminal(Life::Running(process)),
        conversation: conversation.into(),
        ..Lead::default()
    }
}

impl Harness {
    pub fn plain() -> Self {
        Self::new(|_| {})
    }

    pub fn new(configure: impl FnOnce(&mut ProjectConfig)) -> Self {
        Self::toward(Goal::Plan { task: None }, configure)
    }

    pub fn toward(goal: Goal, configure: impl FnOnce(&mut ProjectConfig)) -> Self {
        let mut harness = Self::registered(goal, configure);
        harness.adopt(terminal("one", LEAD));
        harness
    }

    pub fn headless() -> Self {
        let mut harness = Self::registered(Goal::Plan { task: None }, |_| {});
        harness.adopt(Lead {
            place: Place::Headless(Life::Running(LEAD)),
            ..terminal("one", LEAD)
        });
        harness
    }

    pub fn registered(goal: Goal, configure: impl FnOnce(&mut ProjectConfig)) -> Self {
        let mut config = ProjectConfig {
            verify: Some("check".into()),
            ..ProjectConfig::default()
        };
        configure(&mut config);
        let mut harness = Self {
            core: Core::new(NAME.into(), None, Mode::Live, agents::profile),
            world: World::default(),
            log: Vec::new(),
            secrets: Secrets::default(),
            now: Time::UNIX_EPOCH + TimeDelta::days(1),
            seen: Observation {
                activity: Activity::AtRest,
                ..Observation::default()
            },
            files: 0,
            commits: 0,
            check: CheckOutcome::Passed,
            changed_protected: Vec::new(),
            findings: Vec::new(),
            earned: Verdict::Verified,
            objections: Vec::new(),
            baseline: failure(),
            baselines: Vec::new(),
            is_disk_full: false,
            is_review_slow: false,
            alarm: None,
            send_error: None,
            checks: 0,
            decisions: 0,
            turns: 0,
            sent: Vec::new(),
            asked: Vec::new(),
            open: Vec::new(),
        };
        let register = Command::Register {
            config: config.into(),
            source: None,
            goal,
        };
        harness.order(register).unwrap();
        harness
    }

    pub fn state(&self) -> &State {
        &self.world.projects[NAME]
    }

    /// A new supervisor, which knows only the log.
    pub fn restart(&mut self, mode: Mode) {
        self.core = Core::new(
            NAME.into(),
            self.world.projects.get(NAME).cloned(),
            mode,
            agents::profile,
        );
        self.open.clear();
        self.asked.clear();
        self.order(Command::Woke).unwrap();
    }

    pub fn order(&mut self, command: Command) -> Response {
        self.tell(Message::Command(command, Some(()))).unwrap()
    }

    pub fn adopt(&mut self, lead: Lead) {
        let invite = false;
        self.order(Command::Adopt { lead, invite }).unwrap();
    }

    pub fn say(&mut self, text: &str) -> Response {
        self.order(Command::Send {
            text: text.into(),
            take_over: false,
            question: None,
        })
    }

    /// Ends the effects that are out, the first of them with this result.
    pub fn settle(&mut self, mut input: Option<Input>) {
        self.asked.clear();
        for ticket in std::mem::take(&mut self.open) {
            self.tell(Message::Returned(ticket, input.take()));
        }
    }

    /// Gives the reply, if there was one.
    pub fn tell(&mut self, message: Message<()>) -> Option<Response> {
        let mut mail = VecDeque::from([message]);
        let mut reply = None;
        while let Some(message) = mail.pop_front() {
            for action in self.core.handle(message, self.now, &self.secrets) {
                match action {
                    Directive::Append { at, events } => {
                        mail.push_back(Message::Appended(self.append(at, events)));
                    }
                    Directive::Start(ticket, request) => match self.perform(request) {
                        Ok(input) => mail.push_back(Message::Returned(ticket, Some(input))),
                        Err(effect) => {
                            self.asked.push(*effect);
                            self.open.push(ticket);
                        }
                    },
                    Directive::Reply((), result) => reply = Some(result),
                    Directive::SetAlarm(time) => self.alarm = Some(time),
                    _ => {}
                }
            }
        }
        reply
    }

    fn append(&mut self, at: Time, events: Vec<Event>) -> Result<Option<Arc<State>>, String> {
        if self.is_disk_full {
            return Err("the disk is full".into());
        }
        for event in events {
            self.log.push(event.clone());
            self.world.apply(&Record {
                seq: self.log.len() as u64,
                at,
                project: Some(NAME.into()),
                event,
            });
        }
        Ok(self.world.projects.get(NAME).cloned())
    }

    fn scan(&self) -> Scan {
        Scan {
            tree: Tree(self.files + 1000 * self.commits),
            content: Content(self.files),
        }
    }

    fn perform(&mut self, request: Request) -> Result<Input, Box<Effect>> {
        Ok(match request {
            Request::Observe => {
                let mut seen = self.seen.clone();
                seen.scan = self.state().wants_scan(&seen).then(|| self.scan());
                seen.moved = self.seen.moved.take();
                Input::Observed(seen.into())
            }
            Request::Decide(case) => {
                self.decisions += 1;
                let decision = case.without_asking(&Api::default(), &[]);
                Input::Decided {
                    situation: case.situation,
                    decision: decision.unwrap_or_else(|| case.after_asking(&[], Err(NoJudge::Off))),
                }
            }
            Request::Classify(_) => Input::Classified(Err(NoJudge::Off)),
            Request::Perform(Effect::Proof(ProofJob::Check)) => {
                self.checks += 1;
                Input::Checked {
                    outcome: self.check.clone(),
                    summary: CheckSummary::default(),
                    scan: Some(self.scan()),
                }
            }
            Request::Perform(Effect::Proof(ProofJob::Baseline(site))) => {
                self.baselines.push(site);
                Input::Audit(AuditEvent::BaselineTaken {
                    phase: self.state().phase_index(),
                    commands: self.state().check_digest(),
                    outcome: self.baseline.clone(),
                    summary: CheckSummary::default(),
                    scan: (site != Site::Copy).then(|| self.scan()),
                })
            }
            Request::Perform(Effect::Proof(ProofJob::Audit(content))) => {
                Input::Audit(AuditEvent::Audited {
                    content,
                    commands: self.state().check_digest(),
                    findings: self.findings.clone(),
                    changed: Vec::new(),
                    earned: Some(if self.state().checks().is_empty() {
                        Verdict::Unverified
                    } else {
                        self.earned
                    }),
                    shown_by: Vec::new(),
                })
            }
            Request::Perform(Effect::Review(content)) if !self.is_review_slow => {
                Input::Audit(AuditEvent::Reviewed {
                    content,
                    objections: self.objections.clone(),
                    failure: None,
                    cost: 0.5,
                })
            }
            Request::Perform(Effect::Git(job)) => Input::Git(self.git(job)),
            Request::Perform(Effect::Send(instruction)) => self.send(instruction),
            Request::Perform(other) => return Err(other.into()),
        })
    }

    fn git(&self, job: GitJob) -> ShippingEvent {
        match job {
            GitJob::Survey { phase, .. } => ShippingEvent::RepositorySurveyed {
                phase,
                baseline: Survey::default(),
            },
            GitJob::Inspect(asked) => ShippingEvent::WorkInspected {
                inspection: Inspection {
                    tree: asked.tree,
                    protected: self.changed_protected.clone(),
                    work: None,
                },
            },
            other => panic!("{other:?} needs a repository"),
        }
    }

    fn send(&mut self, instruction: Instruction) -> Input {
        let marker = instruction.marker.clone();
        if let Some(error) = self.send_error.clone() {
            return Input::Sent {
                marker,
                result: Err(error),
                lead: None,
            };
        }
        self.sent.push(instruction);
        let down = self.state().lead.clone().filter(Lead::is_down);
        Input::Sent {
            marker,
            result: Ok(if down.is_some() {
                Channel::Launch
            } else {
                Channel::Inbox
            }),
            lead: down.map(|lead| lead.with_life(Life::Running(LEAD)).into()),
        }
    }

    pub fn observe(&mut self) {
        self.tell(Message::Wake);
    }

    pub fn wait(&mut self, seconds: i64) {
        self.now += TimeDelta::seconds(seconds);
        self.observe();
    }

    pub fn see(&mut self, activity: Activity) {
        self.seen.activity = activity;
        self.observe();
    }

    /// The model has whatever was sent, and is at work on it.
    pub fn works(&mut self, on: BusyWith) {
        let is_out = self.state().pending().is_some_and(Pending::is_out);
        self.seen.turn = None;
        if is_out {
            self.seen.receipt = Receipt::Received;
        }
        self.see(Activity::Working {
            on,
            quiet_since: self.now,
        });
        self.seen.receipt = Receipt::Absent;
    }

    pub fn turn_then(&mut self, ending: Ending, activity: Activity) {
        self.works(BusyWith::Stream);
        self.turns += 1;
        self.seen.turn = Some(TurnEnd {
            id: self.turns.to_string().into(),
            ending,
            tools: 1,
        });
        self.see(activity);
    }

    pub fn turn(&mut self, ending: Ending) {
        self.turn_then(ending, Activity::AtRest);
    }

    pub fn replies(&mut self) {
        self.turn(Ending::Replied("Done.".into()));
    }

    pub fn edits(&mut self) {
        self.files += 1;
        self.replies();
    }

    pub fn fails(&mut self, kind: FailureKind) {
        self.turn(Ending::Failed(Failure {
            kind,
            message: "API Error".into(),
        }));
    }

    pub fn crashes(&mut self) {
        self.turn_then(Ending::Cut, Activity::Gone { by_person: false });
    }

    pub fn fail_the_check(&mut self) {
        self.check = failure();
    }

    pub fn purposes(&self) -> Vec<Purpose> {
        self.sent
            .iter()
            .map(|instruction| instruction.purpose)
            .collect()
    }

    pub fn cause(&self) -> Option<&Cause> {
        self.state().hold().map(|hold| &hold.cause)
    }
}
