//! Given a project, when something is seen, then a step.

mod audit;
mod fallback;
mod gates;
mod harness;
mod looping;
mod mishaps;
mod people;
mod plans;
mod protocol;
mod recovery;
mod routing;
mod secrets;
mod work;

use chrono::TimeDelta;

use self::harness::{Harness, LEAD, NAME, terminal};
use super::step::Mode;
use crate::model::config::{PhaseConfig, ProjectConfig};
use crate::model::plan::Todo;
use crate::model::*;

const THEIRS: Process = Process { pid: 8, started: 2 };

fn todos(done: &[bool]) -> Vec<Todo> {
    done.iter()
        .zip(1..)
        .map(|(&done, number)| Todo {
            text: format!("todo {number}"),
            done,
        })
        .collect()
}

fn phase(name: &str) -> PhaseConfig {
    PhaseConfig {
        name: name.into(),
        ..PhaseConfig::default()
    }
}
