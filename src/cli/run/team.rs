//! Which agents do a piece of work, and with which flags.

use std::path::Path;

use anyhow::bail;

use super::flags::WorkFlags;
use crate::agents;
use crate::cli::output;
use crate::model::config::AgentConfig;
use crate::model::{AgentKind, Env, Lead, Life, Place, Refusal, Standby, State};

/// An agent, with its flags.
#[derive(Clone, Default)]
pub struct Member {
    pub agent: AgentKind,
    pub flags: Vec<String>,
}

/// The agent that begins, and the one that takes over at a long usage limit.
#[derive(Clone, Default)]
pub struct Team {
    pub first: Member,
    pub fallback: Option<Member>,
}

impl Team {
    pub fn of(args: &WorkFlags, own: &AgentConfig, shared: &AgentConfig) -> anyhow::Result<Self> {
        let config = own.or(shared);
        let agent = args.agent.or(config.name).unwrap_or_default();
        let member = |agent| Member {
            agent,
            flags: own.args_for(agent, shared).unwrap_or_default(),
        };
        let mut first = member(agent);
        if !args.flags.is_empty() {
            first.flags.clone_from(&args.flags);
        } else if config.args.is_some() && own.args_for(agent, shared).is_none() {
            output::warn(format!(
                "agent.args are another agent's, so {agent} does not get them; set agent.name if they are for it"
            ))?;
        }
        let fallback = fallback(args, agent)?.or(config.fallback.filter(|other| *other != agent));
        Ok(Self {
            first,
            fallback: fallback.map(member),
        })
    }

    /// A run that goes on keeps its agent, and the flags that it had unless new ones are given.
    pub fn going_on(args: &WorkFlags, state: &State) -> anyhow::Result<Self> {
        let agent = state.agent();
        if args.agent.is_some_and(|other| other != agent) {
            bail!(
                Refusal::usage(format!("{} is under way with {agent}", state.name))
                    .hint("leave out --agent, or cancel it and run it anew")
            );
        }
        let flags = args.flags.clone();
        let fallback = fallback(args, agent)?.map(|agent| Member {
            agent,
            flags: Vec::new(),
        });
        Ok(Self {
            first: Member { agent, flags },
            fallback,
        })
    }

    /// The team of an earlier lead, with `first` in front again if the other had taken over.
    pub fn behind(lead: &Lead, first: AgentKind) -> Self {
        let member = |lead: &Lead| Member {
            agent: lead.agent,
            flags: lead.arguments.clone(),
        };
        match lead.relief() {
            Some(other) if other.agent == first => Self {
                first: member(&other),
                fallback: Some(member(lead)),
            },
            other => Self {
                first: member(lead),
                fallback: other.as_ref().map(member),
            },
        }
    }

    pub fn members(&self) -> impl Iterator<Item = &Member> {
        std::iter::once(&self.first).chain(&self.fallback)
    }

    /// Refuses now what would stop either agent later.
    pub fn plan_lead(&self, place: Place, folder: &Path, env: &Env) -> Result<Lead, Refusal> {
        let plan = |member: &Member, place| {
            agents::of(member.agent).plan_lead(place, folder, &member.flags, env)
        };
        let mut lead = plan(&self.first, place)?;
        if let Some(fallback) = &self.fallback {
            let other = plan(fallback, Place::Headless(Life::Down))?;
            agents::of(other.agent).require_sign_in(&other, env)?;
            lead.standby = Some(Standby::of(other, None));
        }
        Ok(lead)
    }
}

fn fallback(args: &WorkFlags, agent: AgentKind) -> Result<Option<AgentKind>, Refusal> {
    if args.fallback == Some(agent) {
        return Err(
            Refusal::usage(format!("{agent} cannot be its own fallback"))
                .hint("name the other agent, or leave out --fallback"),
        );
    }
    Ok(args.fallback)
}
