//! The real DeciderActor on a real log, in this process.

use std::sync::Arc;

use actix::{Actor, Addr, System};
use claude_watchdog::agents::judge::Judge;
use claude_watchdog::journal::Journal;
use claude_watchdog::model::Env;
use claude_watchdog::model::config::Api;
use claude_watchdog::model::judge::{Case, Decision, Method, NoJudge, Situation};
use claude_watchdog::platform::Home;
use claude_watchdog::supervisor::actors::decider::{Decide, DeciderActor};
use futures_util::future::join_all;

use super::service::KEY;
use crate::support::Sandbox;
use crate::support::http::Server;

pub fn judge_at(server: &Server) -> Judge {
    let api = Api {
        base_url: server.url(),
        ..Api::default()
    };
    Judge {
        find_key: || Some(KEY.into()),
        ..Judge::new(api)
    }
}

/// A case that the rules cannot read.
pub fn question(project: &str) -> Case {
    Case {
        project: project.into(),
        situation: Situation::OpenTodos,
        reply: "Shall I go on?".into(),
        ..Case::default()
    }
}

/// One life of the decider: it opens the sandbox's log, serves `work`, and closes the log.
pub fn with_decider<T>(
    sandbox: &Sandbox,
    judge: Judge,
    work: impl AsyncFnOnce(Addr<DeciderActor>, Arc<Env>) -> T,
) -> T {
    let (journal, _) = Journal::open(&Home::at(&sandbox.watchdog_home)).unwrap();
    System::new().block_on(async {
        let decider = DeciderActor::with_judge(journal.clone(), judge).start();
        let outcome = work(decider, environment(sandbox)).await;
        journal.close().await;
        outcome
    })
}

/// Puts all the cases at once.
pub fn decide_all(
    sandbox: &Sandbox,
    judge: Judge,
    cases: impl IntoIterator<Item = Case>,
) -> Vec<Decision> {
    with_decider(sandbox, judge, async |decider, env| {
        let ask = |case| {
            let env = Arc::clone(&env);
            decider.send(Decide { case, env })
        };
        let decisions = join_all(cases.into_iter().map(ask)).await;
        decisions.into_iter().map(Result::unwrap).collect()
    })
}

pub fn decide(sandbox: &Sandbox, judge: Judge, case: Case) -> Decision {
    decide_all(sandbox, judge, [case]).remove(0)
}

#[track_caller]
pub fn assert_unusable(decision: &Decision, cause: &str) {
    let Method::RulesBecause(NoJudge::Unusable(why)) = &decision.method else {
        panic!("expected a judge unusable for {cause:?}: {decision:?}");
    };
    assert!(why.contains(cause), "{cause:?} is missing from {why:?}");
}

fn environment(sandbox: &Sandbox) -> Arc<Env> {
    let command = sandbox.program("claude");
    let text = |os: &std::ffi::OsStr| os.to_str().unwrap().to_owned();
    let variables = command.get_envs();
    Arc::new(
        variables
            .map(|(name, value)| (text(name), text(value.unwrap())))
            .collect(),
    )
}
