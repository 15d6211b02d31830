//! Decides what follows a reply: by rule where that is enough, otherwise by asking the judge.
//!
//! The actor keeps no count of its own. The limiter and the budget are folded from the log, so
//! neither a new actor nor a new process starts with a clean slate.

mod billing;
mod caller;

use std::rc::Rc;
use std::sync::Arc;

use actix::{Actor, Context, Handler, Message, ResponseFuture};
use secrecy::ExposeSecret;
use tokio::task::spawn_blocking;

use crate::journal::Journal;
use crate::judge::{self, Judge, Question, Route};
use crate::model::Env;
use crate::model::config::{ApiMode, GlobalConfig, ProjectConfig};
use crate::model::decision::{Action, Case, Decision, JudgeAnswer, NoJudge};
use crate::model::secrets::Secrets;
use crate::model::skills::Skill;
use billing::Payer;
use caller::JudgeCaller;

pub struct Decide {
    pub case: Case,
    /// The session's, in which `claude -p` runs.
    pub env: Arc<Env>,
}

impl Message for Decide {
    type Result = Decision;
}

/// Did a turn's tool calls change a file? Without a clear no, the answer is yes.
pub struct Classify {
    pub project: String,
    pub config: Arc<ProjectConfig>,
    pub calls: Vec<String>,
    pub env: Arc<Env>,
}

impl Message for Classify {
    type Result = bool;
}

pub struct DeciderActor(Rc<Decider>);

impl DeciderActor {
    pub fn new(journal: Journal, config: &GlobalConfig) -> Self {
        Self::with_judge(journal, Judge::new(config.api.clone()))
    }

    pub fn with_judge(journal: Journal, judge: Judge) -> Self {
        let caller = JudgeCaller::new(journal.clone(), judge);
        Self(Rc::new(Decider { journal, caller }))
    }
}

impl Actor for DeciderActor {
    type Context = Context<Self>;
}

impl Handler<Decide> for DeciderActor {
    type Result = ResponseFuture<Decision>;

    fn handle(&mut self, Decide { case, env }: Decide, _: &mut Context<Self>) -> Self::Result {
        let decider = Rc::clone(&self.0);
        Box::pin(async move { decider.decide(&case, &env).await })
    }
}

impl Handler<Classify> for DeciderActor {
    type Result = ResponseFuture<bool>;

    fn handle(&mut self, turn: Classify, _: &mut Context<Self>) -> Self::Result {
        let decider = Rc::clone(&self.0);
        Box::pin(async move { decider.classify(&turn).await })
    }
}

struct Decider {
    journal: Journal,
    caller: JudgeCaller,
}

impl Decider {
    async fn decide(&self, case: &Case, env: &Env) -> Decision {
        let api = &self.caller.judge.api;
        let is_for_judge = case.is_ambiguous() || api.enabled && api.mode == ApiMode::Always;
        let skills = if is_for_judge || case.failure.is_some() {
            read_skills(&case.config).await
        } else {
            Vec::new()
        };
        let by_rules = case.by_rules(&skills);
        // The judge could not overrule a call for a person, so it is not asked to.
        if !is_for_judge || by_rules.action == Action::Pause {
            return by_rules;
        }
        let mut payer = Payer::new(&case.project, &case.config);
        let answer = self.consult(&mut payer, case, &skills, env).await;
        let vetted = answer.and_then(|json| JudgeAnswer::vet(&json, case, &skills));
        let decision = vetted.unwrap_or_else(|why| case.without_judge(&skills, why));
        Decision {
            cost: payer.paid,
            ..decision
        }
    }

    async fn consult(
        &self,
        payer: &mut Payer<'_>,
        case: &Case,
        skills: &[Skill],
        env: &Env,
    ) -> Result<String, NoJudge> {
        let judge = &self.caller.judge;
        if !judge.api.enabled {
            return Err(NoJudge::Off);
        }
        let route = judge.route().await?;
        if let Route::Api(key) = &route {
            self.journal.learn_value(key.expose_secret());
        }
        let question = Question::decide(&judge.api.model, case, skills, &self.secrets(env));
        self.caller.ask(payer, &route, &question, env).await
    }

    async fn classify(&self, turn: &Classify) -> bool {
        if !self.caller.judge.api.enabled {
            return true;
        }
        let Some(question) = Question::classify(&turn.calls, &self.secrets(&turn.env)) else {
            return true;
        };
        let mut payer = Payer::new(&turn.project, &turn.config);
        let answer = self
            .caller
            .ask(&mut payer, &Route::Claude, &question, &turn.env);
        match answer.await {
            Ok(answer) => Question::says_changed(&answer),
            Err(why) => {
                tracing::info!(
                    project = turn.project,
                    "assuming that files changed, as {why}"
                );
                true
            }
        }
    }

    fn secrets(&self, env: &Env) -> Secrets {
        self.journal.learn(env);
        self.journal.secrets()
    }
}

async fn read_skills(config: &Arc<ProjectConfig>) -> Vec<Skill> {
    if config.skills.is_empty() {
        return Vec::new();
    }
    let config = Arc::clone(config);
    let reading = spawn_blocking(move || judge::read_skills(&config));
    reading.await.unwrap_or_default()
}
