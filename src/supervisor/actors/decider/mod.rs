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

use self::billing::Payer;
use self::caller::JudgeCaller;
use crate::agents::judge::{self, Judge, JudgeRoute, Question, SignInSource};
use crate::journal::Journal;
use crate::model::config::{GlobalConfig, ProjectConfig};
use crate::model::judge::skills::Skill;
use crate::model::judge::{Case, Decision, NoJudge};
use crate::model::text::secrets::Secrets;
use crate::model::{Env, ProjectName};
use crate::platform::spawn_blocking;

/// Asks what should follow a reply.
pub struct Decide {
    pub case: Case,
    /// The session's, in which `claude -p` runs.
    pub env: Arc<Env>,
}

impl Message for Decide {
    type Result = Decision;
}

/// Asks whether a turn's tool calls changed a file.
pub struct Classify {
    pub project: ProjectName,
    pub config: Arc<ProjectConfig>,
    pub calls: Vec<String>,
    pub env: Arc<Env>,
}

impl Message for Classify {
    type Result = Result<bool, NoJudge>;
}

/// The actor that decides for every project.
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
    type Result = ResponseFuture<Result<bool, NoJudge>>;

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
        let skills = if case.needs_skills(api) {
            read_skills(&case.config).await
        } else {
            Vec::new()
        };
        if let Some(decision) = case.without_asking(api, &skills) {
            return decision;
        }
        let mut payer = Payer::new(&case.project, &case.config);
        let answer = self.consult(&mut payer, case, &skills, env).await;
        Decision {
            cost: payer.paid,
            ..case.after_asking(&skills, answer)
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
        let route = self.route().await?;
        let question = Question::decide(&judge.api.model, case, skills, &self.learn_secrets(env));
        self.ask(payer, &route, &question, env).await
    }

    async fn classify(&self, turn: &Classify) -> Result<bool, NoJudge> {
        if !self.caller.judge.api.enabled {
            return Err(NoJudge::Off);
        }
        let route = self.route().await?;
        let model = &self.caller.judge.api.model;
        let question = Question::classify(model, &turn.calls, &self.learn_secrets(&turn.env))
            .ok_or_else(|| NoJudge::Unusable("the calls are too long to ask about".into()))?;
        let mut payer = Payer::new(&turn.project, &turn.config);
        let answer = self.ask(&mut payer, &route, &question, &turn.env).await?;
        Ok(Question::says_changed(&answer))
    }

    async fn route(&self) -> Result<JudgeRoute, NoJudge> {
        let route = self.caller.judge.route().await?;
        if let JudgeRoute::Api(key) = &route {
            self.journal.learn_value(key.expose_secret());
        }
        Ok(route)
    }

    async fn ask(
        &self,
        payer: &mut Payer<'_>,
        route: &JudgeRoute,
        question: &Question,
        env: &Env,
    ) -> Result<String, NoJudge> {
        let state = self.journal.project(payer.name);
        let lead = state.as_ref().and_then(|state| state.lead.as_ref());
        let origin = SignInSource { env, lead };
        self.caller.ask(payer, route, question, origin).await
    }

    fn learn_secrets(&self, env: &Env) -> Arc<Secrets> {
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
