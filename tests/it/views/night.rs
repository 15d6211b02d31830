//! A made-up night of work, written straight into a sandbox's log.

use chrono::{TimeDelta, Utc};
use claude_watchdog::journal::Journal;
use claude_watchdog::model::checkpoints::Tree;
use claude_watchdog::model::judge::budget::BudgetEvent;
use claude_watchdog::model::judge::{Action, Decision, Method};
use claude_watchdog::model::plan::Todo;
use claude_watchdog::model::proof::CheckOutcome;
use claude_watchdog::model::shipping::ShippingEvent;
use claude_watchdog::model::*;
use claude_watchdog::platform::Home;
use serde_json::{Value, json};

use crate::support::{Sandbox, block_on, merge};

/// How long ago minute 0 was.
const LENGTH_MINUTES: i64 = 480;
const TREE: Tree = Tree(0);

pub struct Night<'a> {
    sandbox: &'a Sandbox,
    dusk: Time,
    project: String,
    at: Time,
    batches: Vec<(Time, String, Event)>,
}

impl<'a> Night<'a> {
    pub fn new(sandbox: &'a Sandbox) -> Self {
        let dusk = Utc::now() - TimeDelta::minutes(LENGTH_MINUTES);
        Self {
            sandbox,
            dusk,
            project: String::new(),
            at: dusk,
            batches: Vec::new(),
        }
    }

    pub fn record(&mut self) {
        let (journal, _) = Journal::open(&Home::at(&self.sandbox.watchdog_home)).unwrap();
        self.batches.sort_by_key(|(at, ..)| *at);
        block_on(async {
            for batch in self.batches.chunk_by(|a, b| (a.0, &a.1) == (b.0, &b.1)) {
                let (at, project, _) = batch[0].clone();
                let events = batch.iter().map(|(.., event)| event.clone()).collect();
                journal
                    .append(Some(project.into()), at, events)
                    .await
                    .unwrap();
            }
            journal.close().await;
        });
    }

    pub fn at(&mut self, minute: i64) -> &mut Self {
        self.at = self.dusk + TimeDelta::minutes(minute);
        self
    }

    pub fn event(&mut self, event: Event) -> &mut Self {
        self.batches.push((self.at, self.project.clone(), event));
        self
    }

    /// The events that follow are this project's.
    pub fn register(&mut self, name: &str, task: &str, patch: Value) -> &mut Self {
        let mut config = json!({"projectName": name, "repoPath": self.sandbox.home.join(name)});
        merge(&mut config, patch);
        self.project = name.into();
        self.event(Event::Registered {
            config: Pinned(serde_json::from_value(config).unwrap()),
            source: None,
            goal: Goal::Plan {
                task: Some(task.into()),
            },
        })
    }

    pub fn begin(&mut self, name: &str, task: &str, phases: &[&str]) -> &mut Self {
        let lead = Lead {
            conversation: format!("{name}-session").into(),
            folder: self.sandbox.home.join(name),
            ..Lead::default()
        };
        let configs: Vec<_> = phases.iter().map(|name| json!({"name": name})).collect();
        self.register(name, task, json!({"phases": configs}))
            .event(Event::RunStarted {
                tag: "t".into(),
                invited: true,
            })
            .event(Event::LeadChanged {
                lead,
                reason: "launched".into(),
            })
            .phase(0, phases.first().unwrap_or(&"task"))
    }

    pub fn phase(&mut self, index: usize, name: &str) -> &mut Self {
        self.event(Event::PhaseStarted {
            index,
            name: name.into(),
        })
        .work()
    }

    pub fn work(&mut self) -> &mut Self {
        self.event(Event::TurnBegan)
            .status(Status::InProgress, "a turn is running")
    }

    fn status(&mut self, status: Status, reason: &str) -> &mut Self {
        self.event(Event::StatusChanged {
            status,
            reason: reason.into(),
            check: None,
        })
    }

    pub fn todos(&mut self, done: usize, texts: &[&str]) -> &mut Self {
        let todo = |(index, text): (usize, &&str)| Todo {
            text: (*text).into(),
            done: index < done,
        };
        self.event(Event::TodosChanged {
            todos: texts.iter().enumerate().map(todo).collect(),
            listed: None,
        })
    }

    fn end_turn(&mut self, ending: Ending) -> &mut Self {
        let turn = TurnEnd {
            id: self.at.to_string().into(),
            ending,
            tools: 1,
        };
        self.event(Event::TurnEnded {
            own_work: None,
            turn,
            tree: Some(TREE),
            content: None,
        })
    }

    pub fn reply(&mut self, text: &str, usd: f64) -> &mut Self {
        self.end_turn(Ending::Replied(text.into()))
            .event(Event::Spent {
                conversation: 0.0,
                more: usd,
            })
    }

    pub fn fail(&mut self, message: &str) -> &mut Self {
        let failure = Failure {
            kind: FailureKind::Passing,
            message: message.into(),
        };
        self.end_turn(Ending::Failed(failure))
            .status(Status::Error, message)
    }

    pub fn limit(&mut self, until_minute: i64) -> &mut Self {
        let until = self.dusk + TimeDelta::minutes(until_minute);
        let instruction = Instruction {
            marker: "[wd:t-1]".into(),
            purpose: Purpose::AfterLimit,
            route: Route::AtRest,
            due: until,
            text: String::new(),
        };
        self.fail("You've hit your 5-hour limit")
            .status(Status::RateLimited, "usage limit")
            .event(Event::Limited { until })
            .event(Event::InstructionPlanned { instruction })
    }

    pub fn fail_check(&mut self, output: &str) -> &mut Self {
        let outcome = CheckOutcome::Failed {
            command: "cargo test".into(),
            output: output.into(),
        };
        self.event(Event::Checked {
            summary: None,
            outcome,
            tree: Some(TREE),
            content: None,
        })
    }

    pub fn judge(&mut self, reasoning: &str, usd: f64) -> &mut Self {
        let decision = Decision {
            method: Method::Judge,
            confidence: 0.9,
            cost: usd,
            ..Decision::by_rule(Action::Continue, reasoning)
        };
        let settled = BudgetEvent::CostSettled {
            reserved_at: self.at,
            reserved: 0.01,
            usd,
        };
        self.event(Event::Budget(BudgetEvent::CostReserved { usd: 0.01 }))
            .event(Event::Budget(settled))
            .event(Event::Decided {
                status: Status::Error,
                idle_seconds: 0,
                decision,
            })
    }

    pub fn ask(&mut self, title: &str, detail: &str) -> &mut Self {
        let dialog = DialogId {
            instance: "1".into(),
            request: Some("digest".into()),
            wants_words: false,
        };
        let hold = Hold {
            id: self.at.timestamp_millis().unsigned_abs(),
            since: self.at,
            cause: Cause::Dialog(dialog),
            title: title.into(),
            detail: detail.into(),
        };
        self.event(Event::Held { hold })
            .status(Status::NeedsHuman, title)
    }

    pub fn close(&mut self, name: &str, commit: &str, number: u32, summary: &str) -> &mut Self {
        let pull_request = Some(format!("https://github.example/acme/shop/pull/{number}"));
        self.event(Event::Checked {
            summary: None,
            outcome: CheckOutcome::Passed,
            tree: Some(TREE),
            content: None,
        })
        .event(Event::Shipping(ShippingEvent::CommitConfirmed {
            commit: commit.into(),
        }))
        .event(Event::PhaseCompleted {
            name: name.into(),
            summary: summary.into(),
            pull_request,
            account: None,
        })
    }

    pub fn complete(&mut self) -> &mut Self {
        self.status(Status::PhaseComplete, "done")
            .event(Event::RunCompleted {
                verified: true,
                summary: "done".into(),
                cancelled: false,
            })
    }

    /// 450 minutes: 8 recovering, 95 limited, 25 waiting for a person, and the rest working.
    pub fn shop(&mut self) -> &mut Self {
        self.at(0).begin(
            "shop",
            "Add checkout: an orders schema, a payments API and the cart page",
            &["schema", "api", "cart page"],
        );
        self.at(62)
            .reply("The migration is written.", 2.25)
            .close(
                "schema",
                "4f1c9ab0",
                41,
                "Orders and line items, with a reversible migration",
            )
            .phase(1, "api");
        self.at(101)
            .fail("API Error: 529 Overloaded")
            .at(104)
            .work();
        self.at(140)
            .reply("The endpoints are in place.", 3.5)
            .fail_check("running 31 tests\nrefund_is_idempotent ... FAILED");
        self.judge("The failure is in the new code", 0.0004).work();
        self.at(175).limit(270).at(270).work();
        self.at(298)
            .reply("All tests pass.", 1.25)
            .close("api", "b7d20e31", 42, "Charges and idempotent refunds")
            .phase(2, "cart page");
        self.at(335)
            .ask("Bash needs permission", "npm install @stripe/stripe-js");
        self.at(360)
            .event(Event::Answered {
                question: 1,
                choice: Choice::Approve,
            })
            .event(Event::Released {
                by: Release::Answer,
            })
            .work();
        self.at(402)
            .event(Event::LeadExited {
                exit: Exit::Crashed,
            })
            .status(Status::Exited, "crashed")
            .at(407)
            .work();
        self.at(450)
            .todos(3, &["Cart", "Totals", "Pay button"])
            .reply("The cart page is done.", 2.5);
        self.close(
            "cart page",
            "09e6c5d2",
            43,
            "Cart, totals and the pay button",
        )
        .complete()
    }

    /// `shop` and four others: asking, working, limited and not begun.
    pub fn five_projects(&mut self) -> &mut Self {
        let steps = [
            "Add the invoices table",
            "Backfill from orders",
            "Switch reads to invoices",
            "Drop the legacy tables",
            "Update the runbook",
        ];
        self.shop().at(190).begin(
            "billing",
            "Move invoices to their own table",
            &["migrate", "clean up"],
        );
        self.at(260)
            .fail("API Error: 500 Internal server error")
            .at(266)
            .work();
        self.at(395)
            .reply("Reads now use invoices.", 4.1)
            .close("migrate", "77ac01de", 18, "Invoices")
            .phase(1, "clean up")
            .todos(3, &steps);
        self.at(466).ask(
            "Bash needs permission",
            "psql staging -c 'DROP TABLE legacy_invoices'",
        );
        self.at(300)
            .begin("docs-site", "Port the guides", &[])
            .todos(5, &["Guide"; 8])
            .reply("Five are ported.", 1.62)
            .work();
        self.at(240)
            .begin("parser", "Fix the fuzzer's finds", &[])
            .todos(2, &["Crash"; 9])
            .reply("Two are fixed.", 6.3)
            .at(415)
            .limit(527);
        self.at(470).register("website", "Redesign", json!({}))
    }
}
