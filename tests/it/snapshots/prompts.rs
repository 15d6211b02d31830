//! Each prompt in each of its forms, from the library, since runs reach few of them quickly.
//!
//! States are folded from events in their stored form, which does not change when code moves.

use claude_watchdog::model::checkpoints::Tree;
use claude_watchdog::model::config::ProjectConfig;
use claude_watchdog::model::judge::{Action, Decision};
use claude_watchdog::model::plan::Todo;
use claude_watchdog::model::project::prompts;
use claude_watchdog::model::proof::{self, Finding, Verdict};
use claude_watchdog::model::session::{self, mentions};
use claude_watchdog::model::shipping::{self, GitJob, Next, PhaseFacts, ProvedWork, Shipping};
use claude_watchdog::model::{
    BackgroundTask, Cause, Choice, FailureKind, Purpose, State, Time, queue,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Page;
use crate::support::merge;

const NOW: Time = Time::UNIX_EPOCH;

#[track_caller]
fn stored<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn config(patch: Value) -> ProjectConfig {
    let mut config = json!({"projectName": "shop", "repoPath": "/srv/shop", "verify": "make test"});
    merge(&mut config, patch);
    stored(config)
}

/// The state of a run that has begun, after these events.
fn state_of(goal: Value, patch: Value, events: &[Value]) -> State {
    let mut state = State::registered("shop".into(), NOW, config(patch).into(), None, stored(goal));
    let started = json!({"RunStarted": {"tag": "ab12", "invited": true}});
    for event in [started, phase_started(0)].iter().chain(events) {
        state.apply(NOW, &stored(event.clone()));
    }
    state
}

fn task(patch: Value, events: &[Value]) -> State {
    state_of(json!({"Plan": {"task": "Build a shop"}}), patch, events)
}

fn phase_started(index: usize) -> Value {
    let name = ["cart", "till"][index];
    json!({"PhaseStarted": {"index": index, "name": name}})
}

fn second_phase() -> [Value; 2] {
    let completed = json!({"PhaseCompleted": {"name": "cart", "summary": ""}});
    [completed, phase_started(1)]
}

fn two_phases(fresh_context: bool) -> Value {
    json!({"phases": [
        {"name": "cart", "description": "Add a cart", "exitCriteria": ["It rolls", "It stops"]},
        {"name": "till", "entryCommand": "Add a till", "verify": "make till",
            "freshContext": fresh_context},
    ]})
}

fn todos() -> Value {
    json!([{"text": "Add wheels", "done": true}, {"text": "Add a brake", "done": false}])
}

fn todos_changed() -> Value {
    json!({"TodosChanged": {"todos": todos()}})
}

fn terms() -> Value {
    let issue = json!({"repository": "acme/shop", "number": 7});
    json!({"after": [], "repository": "/srv/shop", "environment": "0123", "issue": issue})
}

/// The end of a turn. Its words serve as its id, so two turns need different words.
fn replied(text: &str) -> Value {
    let turn = json!({"id": text, "ending": {"Replied": text}, "tools": 1});
    json!({"TurnEnded": {"turn": turn, "tree": 1, "ownWork": {"Files": [1]}}})
}

/// A check of the same files each time, in which so many tests fail.
fn checked(failed: u32) -> Value {
    let outcome = match failed {
        0 => json!("Passed"),
        _ => json!({"Failed": {"command": "make test", "output": "cart.c:3\nno wheels"}}),
    };
    let failing = Vec::from_iter((0..failed).map(|number| format!("cart_{number}")));
    let counts = json!({"passed": 4, "failed": failed, "skipped": 1});
    let summary = json!({"counts": counts, "failing": failing, "end": ""});
    json!({"Checked": {"outcome": outcome, "tree": 1, "summary": summary}})
}

fn findings() -> Value {
    json!([
        {"level": "stands", "kind": "testGone", "path": "tests/cart.c", "detail": "it is gone"},
        {"level": "testsChanged", "kind": "replayFails", "detail": "an old test fails"},
    ])
}

#[test]
fn first_prompts_read_as_recorded() {
    let queued = json!({"Task": {"TaskQueued": {"terms": terms()}}});
    let opened = json!({"PhaseOpened": {"note": "A note from git."}});
    let checklist = json!({"todoFile": "/srv/shop/TODO.md"});
    let midway = [todos_changed(), replied("It has wheels.\nIt rolls.")];
    let states = [
        ("no check", task(json!({"verify": null}), &[])),
        ("a queued task", task(json!({}), &[queued.clone(), opened])),
        ("a checklist", task(checklist, &midway)),
        ("phase 1", task(two_phases(false), &[])),
        ("phase 2", task(two_phases(false), &second_phase())),
        ("a fresh context", task(two_phases(true), &second_phase())),
    ];
    let mut page = Page::default();
    for (name, state) in &states {
        let opening = prompts::opening(state).unwrap();
        page.add(&format!("opening: {name}"), opening);
        page.add(&format!("handover: {name}"), prompts::handover(state));
    }
    let checkout = checkout(json!({}));
    let baseline = json!({"checkout": checkout, "protected": {"globs": [], "files": {}}});
    let surveyed =
        json!({"Transition": {"RepositorySurveyed": {"phase": 0, "baseline": baseline}}});
    let mut failed = checked(2)["Checked"].clone();
    merge(&mut failed, json!({"phase": 0, "commands": 1}));
    let mut events = vec![
        queued,
        surveyed,
        json!({"Audit": {"BaselineTaken": failed}}),
    ];
    let commits = json!({"automation": {"autoCommit": true}});
    let mut template = json!({"commitStrategy": {"commitMessageTemplate": "feat: {summary}"}});
    merge(&mut template, commits.clone());
    for (name, patch) in [("a failing check", &commits), ("a template", &template)] {
        let opening = prompts::opening(&task(patch.clone(), &events)).unwrap();
        page.add(&format!("opening: {name}"), opening);
    }
    events.extend([
        json!({"WordsSent": {"text": "Leave out the bell."}}),
        replied("I tried glue."),
        json!({"AttemptGivenUp": {"reason": "no progress in 3 turns", "backTo": 2}}),
        json!({"Rewound": {}}),
        checked(1),
    ]);
    let state = task(commits, &events);
    let attempt = prompts::next_attempt(&state, state.live_run().unwrap());
    page.add("a second attempt", attempt);
    let plain = Decision::by_rule(Action::Continue, "");
    page.add(
        "its confirmation",
        prompts::nudge(&state, Purpose::Confirm, &plain),
    );
    let spec = json!({"prompt": "Tidy up.", "max_iterations": 9, "exit_confirmations": 2});
    let looping = state_of(json!({"Loop": spec}), json!({}), &[]);
    page.add("opening: a loop", prompts::opening(&looping).unwrap());
    let issue = queue::prompts::issue(7, "Fix \"#3\"", "See @notes.md\nIt squeaks.", '@');
    page.add("issue", issue);
    page.assert_recorded("first_prompts", &[]);
}

/// A pinned plan of two phases with one todo each, overlaid with `patch`.
fn plan(patch: Value, first_phase: &str) -> Value {
    let todo =
        |text, phase| json!({"text": text, "done": false, "role": {"Todo": {"phase": phase}}});
    let mut plan = json!({
        "phases": [{"line": 3, "finished": false}, {"line": 9, "finished": false}],
        "boxes": [todo("Add wheels", 0), todo("Add a drawer", 1)],
    });
    merge(&mut plan, patch);
    let phases = json!([
        {"name": "cart", "entryCommand": first_phase},
        {"name": "till", "entryCommand": "Add a till"},
    ]);
    json!({"todoFile": "/srv/shop/PLAN", "plan": plan, "phases": phases})
}

fn plan_edited(place: usize, text: &str, mark: &str) -> Value {
    let role = json!({"Todo": {"phase": 0}});
    let entry = json!({"text": text, "role": role, "mark": mark, "author": "Person"});
    json!({"Plan": {"PlanEdited": {"edits": [{"place": place, "entry": entry}]}}})
}

#[test]
fn the_phases_of_a_plan_read_as_recorded() {
    let long = Vec::from_iter((1..2000).map(|number| format!("Line {number}."))).join("\n");
    let short = |patch| plan(patch, "Add a cart");
    let oversized = plan(json!({"background": long}), &long);
    let ticked = [plan_edited(0, "Add wheels", "Done")];
    let edited = [
        plan_edited(0, "Add wheels", "Withdrawn"),
        plan_edited(2, "Add runners", "Open"),
    ];
    let states = [
        ("stories", task(short(json!({"format": "Stories"})), &[])),
        ("tasks", task(short(json!({"format": "Tasks"})), &[])),
        ("ticked already", task(short(json!({})), &ticked)),
        ("edited", task(short(json!({})), &edited)),
        ("too long", task(oversized.clone(), &[])),
        ("after a long background", task(oversized, &second_phase())),
    ];
    let mut page = Page::default();
    for (name, state) in &states {
        page.add(name, prompts::opening(state).unwrap());
    }
    // The last line of a long text stays, since it shows where the text was cut.
    let filler = (
        r"(?:(?:> )?Line \d+\.\n)+((?:> )?Line \d+\.)",
        "[lines]\n$1",
    );
    page.assert_recorded("plan_prompts", &[filler]);
}

#[test]
fn prompts_about_the_work_read_as_recorded() {
    let mut page = Page::default();
    let plain = Decision::by_rule(Action::Continue, "");
    let mut nudge = |name: &str, purpose, events: &[Value]| {
        let text = prompts::nudge(&task(json!({}), events), purpose, &plain);
        page.add(&format!("nudge: {name}"), text);
    };
    nudge("next todo", Purpose::NextTodo, &[todos_changed()]);
    nudge("go on", Purpose::Continue, &[]);
    nudge(
        "admitted",
        Purpose::Continue,
        &[replied("NOT DONE: a brake")],
    );
    let admitted = [replied("NOT DONE: it needs gettext"), checked(1)];
    nudge("admitted, and it fails", Purpose::Fix, &admitted);
    nudge("confirm", Purpose::Confirm, &[]);
    let dropped = json!({"Audit": {"TodosRemoved": {"planned": [], "own": ["Add a bell"]}}});
    let audit = json!({"content": 1, "commands": 1, "findings": findings(), "changed": []});
    let audited = json!({"Audit": {"Audited": audit}});
    nudge("confirm changes", Purpose::Confirm, &[dropped, audited]);
    for (name, failures) in [
        ("first failure", &[1][..]),
        ("fewer failures", &[2, 1]),
        ("more failures", &[1, 2]),
        ("flaky", &[0, 1]),
        ("in circles", &[1; 6]),
    ] {
        let turn = |(number, failed): (usize, &u32)| {
            [replied(&format!("Try {number}.")), checked(*failed)]
        };
        let events = Vec::from_iter(failures.iter().enumerate().flat_map(turn));
        nudge(name, Purpose::Fix, &events);
    }

    let phased = task(two_phases(false), &[]);
    let confirm = prompts::nudge(&phased, Purpose::Confirm, &plain);
    page.add("nudge: confirm a phase", confirm);
    let judged = Decision {
        skill: Some("/debug".into()),
        command: Some("Look at the axle.".into()),
        ..Decision::by_rule(Action::Investigate, "")
    };
    let investigate = prompts::nudge(&phased, Purpose::Continue, &judged);
    page.add("nudge: by the judge", investigate);

    let todos: Vec<Todo> = stored(todos());
    page.add("open todos", prompts::open_todos(todos.iter()));
    let findings: Vec<Finding> = stored(findings());
    page.add("findings", proof::prompts::standing_findings(&findings));
    page.add("objections", proof::prompts::objections(&findings));
    let paths = ["cart.c".into(), "till.c".into()];
    page.add("conflicts", queue::prompts::conflicts("night", &paths));
    let run = phased.live_run().unwrap();
    let broken = queue::prompts::broken_by_merge("night", run, "make test", "no wheels");
    page.add("broken by a merge", broken);
    page.assert_recorded("work_prompts", &[]);
}

#[test]
fn recoveries_and_answers_read_as_recorded() {
    let mut page = Page::default();
    let restored = json!({"Checkpoint": {"Restored": {"checkpoint": 1, "paths": ["cart.c"]}}});
    let state = task(json!({}), &[restored]);
    for (name, kind) in [
        ("an API error", FailureKind::Passing),
        ("the output limit", FailureKind::OutputLimit),
        ("refused tools", FailureKind::ToolsRefused),
    ] {
        page.add(name, session::prompts::after_error(&state, kind));
    }
    page.add("a usage limit", session::prompts::after_limit(&state));
    let guard = state_of(json!("Guard"), json!({}), &[]);
    page.add(
        "a usage limit, in a guard",
        session::prompts::after_limit(&guard),
    );
    page.add("a cut", session::prompts::after_cut(&state));
    page.add("a stall", session::prompts::after_stall(&state));
    page.add("a repeated call", session::prompts::repeated("Bash: make"));
    let background = BackgroundTask::unnamed();
    page.add(
        "still running",
        session::prompts::still_running(&[&background]),
    );
    let note = prompts::restore_note(state.live_run().unwrap());
    page.add("a restore", note.unwrap());
    page.add("wake", session::prompts::wake("[wd:ab12-3]"));

    for (name, choice) in [
        ("approve", Choice::Approve),
        ("deny", Choice::Deny(None)),
        ("deny with a reason", Choice::Deny(Some("Too dear.".into()))),
        ("say", Choice::Say("Take the red one.".into())),
    ] {
        let causes = [Cause::Approval, Cause::Finding, Cause::Question];
        let answers = causes.map(|cause| prompts::answer(&choice, &cause));
        page.add(name, answers.join("\n"));
        let late = session::prompts::late_answer(&choice, "Bash: make install");
        page.add(&format!("{name}, late"), late);
    }
    page.add("approve an open question", prompts::YES_TO_OPEN_QUESTION);
    page.add("unanswered", session::prompts::UNANSWERED);

    let mentions = "Read @spec.md and @secret, and write to me@example.com";
    let state = state_of(json!({"Plan": {"task": "See @spec.md"}}), json!({}), &[]);
    page.add("mentions", mentions::defuse(mentions, &state, '@'));

    page.assert_recorded("recovery_prompts", &[]);
}

/// The phases of a run on their way through git. The test plays git and GitHub.
struct Phases {
    config: ProjectConfig,
    state: Shipping,
    index: usize,
    branch: String,
    /// What the run was queued with, or null.
    terms: Value,
    page: Page,
}

impl Phases {
    /// A run that commits each phase and opens a pull request for it, overlaid with `patch`.
    fn new(patch: Value) -> Self {
        let mut publishing = json!({
            "automation": {"autoCommit": true},
            "commitStrategy": {"prCreation": "phase-completion"},
        });
        merge(&mut publishing, patch);
        Self {
            config: config(publishing),
            state: Shipping::default(),
            index: 0,
            branch: String::new(),
            terms: Value::Null,
            page: Page::default(),
        }
    }

    fn record(&mut self, event: Value) {
        self.state.apply(NOW, &stored(event));
    }

    fn open(&mut self, index: usize, checkout: Value) {
        self.index = index;
        let facts = PhaseFacts::new(&self.config, index, NOW);
        let Next::Do(GitJob::Survey { branch, .. }) = shipping::open(&self.state, facts).next
        else {
            panic!("a phase begins with a survey");
        };
        let protected = json!({"globs": [], "files": {}});
        let baseline = json!({"checkout": checkout, "protected": protected});
        self.record(json!({"RepositorySurveyed": {"phase": index, "baseline": baseline}}));
        self.record(json!({"BranchCreated": {"branch": branch}}));
        self.branch = branch;
        let facts = PhaseFacts::new(&self.config, index, NOW);
        let Next::Opened { note, warning } = shipping::open(&self.state, facts).next else {
            panic!("a phase with a branch is open");
        };
        self.page.add("opening note", note.unwrap());
        if let Some(warning) = warning {
            self.page.add("opening warning", warning);
        }
    }

    /// Finds the work committed on its branch, but for `patch`.
    fn inspect(&mut self, patch: Value) {
        let diff =
            json!({"files": 2, "insertions": 9, "deletions": 4, "deleted_tests": ["tests/old.c"]});
        let mut inspection = json!({"tree": 1, "protected": [], "work": {
            "head": "c0ffee1", "branch": self.branch, "uncommitted": [], "disturbed": [],
            "committed": diff,
        }});
        merge(&mut inspection, patch);
        self.record(json!({"WorkInspected": {"inspection": inspection}}));
    }

    /// Adds what is said next of work that is proved.
    #[track_caller]
    fn close(&mut self, heading: &str) {
        let todos: Vec<Todo> = stored(todos());
        let findings: Vec<Finding> = stored(findings());
        let terms: Option<_> = stored(self.terms.clone());
        let verify = self.config.verify.as_deref();
        let work = ProvedWork {
            tree: Tree(1),
            checks: verify.as_slice(),
            task: Some("Build a shop that sells carts and tills, and that takes cards as well"),
            todos: &todos,
            cost: Some(1.5),
            reply: "Done.",
            refused_commit: heading
                .ends_with("again")
                .then_some("lint: cart.c:3: a tab"),
            summary: "The cart rolls.",
            verdict: Verdict::Verified,
            shown_by: &[],
            findings: &findings,
            is_approved: false,
            terms: terms.as_ref(),
        };
        let facts = PhaseFacts::new(&self.config, self.index, NOW);
        let step = shipping::protect(&self.state, facts, work.tree)
            .unwrap_or_else(|| shipping::close(&self.state, facts, work));
        for event in &step.events {
            self.state.apply(NOW, event);
        }
        let text = match step.next {
            Next::Tell(text) | Next::CallPerson(text) => text,
            Next::Do(GitJob::Propose(proposal)) => {
                format!("{}\n\n{}", proposal.title, proposal.body)
            }
            other => panic!("{heading}: {other:?}"),
        };
        self.page.add(heading, text);
    }

    fn push(&mut self) {
        self.inspect(json!({}));
        self.record(json!({"CommitConfirmed": {"commit": "c0ffee1"}}));
        self.record(json!({"BranchPushed": {"branch": self.branch, "commit": "c0ffee1"}}));
    }
}

fn checkout(uncommitted: Value) -> Value {
    json!({"head": "5ca1ab1", "branch": "main", "uncommitted": uncommitted, "unused_branch": ""})
}

#[test]
fn what_is_said_of_git_in_a_run_of_phases_reads_as_recorded() {
    let mut patch = two_phases(true);
    patch["protectedPaths"] = json!(["tests/**"]);
    let mut phases = Phases::new(patch);
    phases.open(0, checkout(json!({"ideas.txt": 1})));
    let work = |changes| json!({"work": changes});
    for (heading, inspection) in [
        ("protected files", json!({"protected": ["tests/cart.c"]})),
        ("another branch", work(json!({"branch": "main"}))),
        ("commit", work(json!({"uncommitted": ["cart.c", "a.log"]}))),
        ("commit, again", work(json!({"uncommitted": ["cart.c"]}))),
        ("scratch files", work(json!({"uncommitted": ["a.log"]}))),
    ] {
        phases.inspect(inspection);
        phases.close(heading);
    }

    phases.push();
    phases.close("pull request");
    let pull = json!({"number": 3, "url": "url", "base": "main", "commit": "c0ffee1"});
    phases.record(json!({"PullRequestOpened": {"pull_request": pull}}));
    phases.record(json!({"FeedbackRead": {"feedback": {"Open": {
        "head": "c0ffee1", "changes_requested": true,
        "ci": {"Red": {"failed": [{"name": "unit", "details": "no wheels\n\nexit 1"}]}},
        "remarks": [{"id": "r1", "author": "ann", "text": "Rename it."}],
    }}}}));
    phases.close("feedback");

    phases.inspect(work(json!({"disturbed": ["ideas.txt"]})));
    phases.close("earlier changes disturbed");
    phases.inspect(work(json!({"uncommitted": ["cart.c"]})));
    phases.close("commit a fix");
    phases.open(1, checkout(json!({})));
    phases.page.assert_recorded("git_in_phases", &[]);
}

#[test]
fn what_is_said_of_git_for_an_issue_reads_as_recorded() {
    let mut phases = Phases::new(json!({}));
    phases.config.verify = None;
    phases.terms = terms();
    phases.open(0, Value::Null);
    phases.inspect(json!({"work": {"uncommitted": ["cart.c"]}}));
    phases.close("commit");
    phases.push();
    phases.close("pull request");
    phases.page.assert_recorded("git_for_an_issue", &[]);
}
