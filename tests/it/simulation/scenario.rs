//! Draws the project: its goal, its phases, its bounds, and its kind of session and agent.

use std::num::NonZeroU32;
use std::time::Duration;

use fastrand::Rng;

use super::Simulation;
use super::chance::{Chance, Outcome};
use super::session::Session;
use super::supervisor::Supervisor;
use super::work::{Habit, Work};
use claude_watchdog::model::config::{AuditMode, Automation, PhaseConfig, ProjectConfig};
use claude_watchdog::model::project::looping::LoopSpec;
use claude_watchdog::model::proof::CheckOutcome;
use claude_watchdog::model::{Command, Goal, Lead, Life, Place};

const CHECK: &str = "make test";

pub fn begin(chance: &mut Chance) -> Outcome<Simulation<'_>> {
    let goal = goal(&mut chance.rng);
    let is_plan = matches!(goal, Goal::Plan { .. });
    let is_launched = is_plan && chance.rng.u8(..4) > 0;
    let place = if is_launched && chance.rng.bool() {
        Place::Headless(Life::Down)
    } else {
        Place::Terminal(Life::Down)
    };
    let lead = Lead {
        place,
        conversation: "first".into(),
        ..Lead::default()
    };
    let habit = habit(&mut chance.rng);
    let work = Work::of(chance.rng.usize(..4), habit, baseline(&mut chance.rng));
    let is_left_alone = work.asks_in_every_turn(chance);
    let mut session = Session::new(lead.clone(), work);
    let start = if is_launched {
        Command::Run(lead)
    } else {
        session.be_prompted(chance);
        Command::Adopt {
            lead: session.lead(),
            invite: false,
        }
    };

    let config = config(&mut chance.rng, is_plan, habit).into();
    let mut supervisor = Supervisor::new();
    supervisor.obey(
        Command::Register {
            config,
            source: None,
            goal,
        },
        chance,
    )?;
    supervisor.obey(start, chance)?;
    Ok(Simulation {
        chance,
        session,
        supervisor,
        is_left_alone,
    })
}

fn goal(rng: &mut Rng) -> Goal {
    match rng.u8(..10) {
        0 => Goal::Guard,
        1 | 2 => Goal::Loop(LoopSpec {
            earlier_line: None,
            prompt: "Improve it.".into(),
            watched_file: None,
            max_iterations: NonZeroU32::new(rng.u32(..12)),
            exit_confirmations: NonZeroU32::new(rng.u32(1..3)),
            verify: None,
        }),
        _ => Goal::Plan {
            task: Some("Build it.".into()),
        },
    }
}

fn habit(rng: &mut Rng) -> Habit {
    match rng.u8(..10) {
        0 => Habit::Stuck,
        1 => Habit::Restless,
        2..5 => Habit::CutsCorners,
        _ => Habit::Diligent,
    }
}

fn baseline(rng: &mut Rng) -> CheckOutcome {
    let command = CHECK.into();
    match rng.u8(..4) {
        0 => CheckOutcome::Passed,
        1 => CheckOutcome::CannotStart {
            command,
            reason: "not found".into(),
            lacks_script: rng.bool(),
        },
        _ => CheckOutcome::Failed {
            command,
            output: "1 test failed".into(),
        },
    }
}

/// An agent that asks in every turn always meets `denyAfter`, and the bound that should stop it.
fn automation(rng: &mut Rng, habit: Habit) -> Automation {
    let mut automation = Automation::default();
    if habit == Habit::Stuck {
        automation.max_turns_without_progress = 2;
    }
    if habit == Habit::Restless || rng.u8(..8) == 0 {
        automation.max_run_duration = Duration::from_secs(rng.u64(120..300));
    }
    if matches!(habit, Habit::Stuck | Habit::Restless) || rng.u8(..4) == 0 {
        automation.deny_after = Some(Duration::from_secs(rng.u64(1..60)));
    }
    automation
}

fn config(rng: &mut Rng, has_phases: bool, habit: Habit) -> ProjectConfig {
    let verify = (habit != Habit::Diligent || rng.bool()).then(|| CHECK.into());
    let count = if has_phases { rng.usize(..4) } else { 0 };
    let phase = |number| PhaseConfig {
        name: format!("phase {number}"),
        description: Some("Do this part.".into()),
        requires_manual_approval: rng.u8(..5) == 0,
        fresh_context: rng.u8(..4) == 0,
        ..PhaseConfig::default()
    };
    let phases = (0..count).map(phase).collect();
    ProjectConfig {
        protected_paths: Vec::from_iter(rng.bool().then(|| "tests/**".into())),
        audit: if rng.u8(..4) == 0 {
            AuditMode::Strict
        } else {
            AuditMode::On
        },
        automation: automation(rng, habit),
        verify,
        phases,
        ..ProjectConfig::default()
    }
}
