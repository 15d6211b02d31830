//! Has another agent take over, in the same folder, when a usage limit will last long.
//!
//! Invariant: the two change places only if that gains over half an hour, so they never do so
//! back and forth while both are limited.

use std::path::PathBuf;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::model::project::context::{Cx, Flow, GO_ON, STOP};
use crate::model::project::notice::NoticeKind;
use crate::model::project::prompts::handover;
use crate::model::{
    AgentKind, Event, Exit, Lead, Life, Place, Purpose, Request, Route, State, Time, text,
};

const LEAST_GAIN: TimeDelta = TimeDelta::minutes(30);

/// The agent that is not at work, with the fields of a `Lead` that are its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Standby {
    pub agent: AgentKind,
    pub config_dir: PathBuf,
    pub config_variable: Option<String>,
    pub arguments: Vec<String>,
    pub variables: Vec<String>,
    /// The end of the limit for which it gave the work up.
    pub limited_until: Option<Time>,
}

impl Standby {
    pub fn of(lead: Lead, limited_until: Option<Time>) -> Box<Self> {
        Box::new(Self {
            agent: lead.agent,
            config_dir: lead.config_dir,
            config_variable: lead.config_variable,
            arguments: lead.arguments,
            variables: lead.variables,
            limited_until,
        })
    }
}

impl Lead {
    /// The lead that its standby would be, but for a conversation.
    pub fn relief(&self) -> Option<Self> {
        let standby = *self.standby.clone()?;
        Some(Self {
            agent: standby.agent,
            place: Place::Headless(Life::Down),
            folder: self.folder.clone(),
            config_dir: standby.config_dir,
            config_variable: standby.config_variable,
            arguments: standby.arguments,
            variables: standby.variables,
            slot: self.slot,
            ..Self::default()
        })
    }
}

impl State {
    /// Whether its standby should take over, if its lead must wait until then.
    pub(in crate::model) fn would_fall_back(&self, until: Time, now: Time) -> bool {
        let standby = self.lead.as_ref().and_then(|lead| lead.standby.as_ref());
        standby.is_some_and(|standby| {
            standby.limited_until.unwrap_or(now).max(now) + LEAST_GAIN < until
        })
    }
}

/// For an instruction that is about to wait for a limit. Stops the step if it will not have to.
pub fn spare_the_wait(cx: &mut Cx) -> Flow {
    let limit = cx.run()?.limit.until();
    let Some(until) = limit.filter(|until| cx.state.would_fall_back(*until, cx.now)) else {
        return GO_ON;
    };
    cx.stop_if_dry("have the fallback agent take over")?;
    // A step shares its limit with the account of the lead that it ends with, so the change waits.
    if !cx.shares_limit() {
        take_over(cx, until);
    }
    cx.request(Request::Observe);
    STOP
}

/// The lead, which must wait until then, and its standby change places.
pub fn take_over(cx: &mut Cx, until: Time) {
    let Some((old, relief)) =
        (cx.state.lead.clone()).and_then(|old| old.relief().map(|relief| (old, relief)))
    else {
        return;
    };
    if let Some(process) = old.process() {
        cx.record(Event::LeadExited { exit: Exit::ByUs });
        cx.record(Event::LeftoverNoted { process });
    }
    let former = cx.profile().name;
    let left = text::span(until - cx.now);
    let reason = format!("takes over from {former}, whose usage limit lasts for {left}");
    let lead = Lead {
        conversation: cx.fresh_conversation(),
        standby: Some(Standby::of(old, Some(until))),
        ..relief
    };
    cx.record(Event::LeadChanged {
        lead,
        reason: reason.clone(),
    });
    if cx.state.has_begun() {
        cx.notify(
            NoticeKind::Recovery,
            format!("{} {reason}", cx.profile().name),
            "",
        );
        if (cx.state.pending_purpose()).is_none_or(Purpose::resumes_a_turn) {
            cx.plan(
                Purpose::Handover,
                Route::AtRest,
                cx.now,
                &handover(&cx.state),
            );
        }
    }
}

/// What must go before an instruction that is the first which the new agent gets.
pub fn briefing(state: &State, purpose: Purpose) -> Option<String> {
    let tells_all = matches!(purpose, Purpose::Handover | Purpose::Attempt);
    (state.live_run()?.has_new_agent && !tells_all).then(|| handover(state))
}
