//! Draws the project: its goal, its phases and its kind of session.

use std::num::NonZeroU32;

use fastrand::Rng;

use super::Simulation;
use super::chance::{Chance, Outcome};
use super::session::Session;
use super::supervisor::Supervisor;
use claude_watchdog::model::config::{PhaseConfig, ProjectConfig};
use claude_watchdog::model::project::looping::LoopSpec;
use claude_watchdog::model::{Command, Goal, Lead, Life, Place};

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
    let mut session = Session::new(lead.clone(), chance.rng.usize(..4));
    let start = if is_launched {
        Command::Run(lead)
    } else {
        session.be_prompted(chance);
        Command::Adopt {
            lead: session.lead(),
            invite: false,
        }
    };

    let config = config(&mut chance.rng, is_plan).into();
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

fn config(rng: &mut Rng, has_phases: bool) -> ProjectConfig {
    let verify = rng.bool().then(|| "make test".into());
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
        verify,
        phases,
        ..ProjectConfig::default()
    }
}
