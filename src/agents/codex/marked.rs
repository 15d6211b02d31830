//! The threads of each Codex that a lead's commands have started.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use chrono::TimeDelta;
use serde_json::Value;

use super::rollout::{self, Rollout};
use super::{settings, text_of};
use crate::agents::LeadContext;
use crate::model::{AgentKind, Time};
use crate::platform::process;

/// A rollout names no parent. This is the one variable whose value Codex writes there, as `originator`.
pub const MARK_VARIABLE: &str = "CODEX_INTERNAL_ORIGINATOR_OVERRIDE";
/// The first line holds the model's instructions.
const LONGEST_FIRST_LINE: u64 = 1 << 20;

/// The rollouts that have been seen, with a reader for each that has the mark.
#[derive(Default)]
pub struct MarkedThreads(BTreeMap<PathBuf, Option<Rollout>>);

impl MarkedThreads {
    /// In US dollars, of all that began since the project was registered. It blocks.
    pub fn cost(&mut self, context: &LeadContext, mark: &str) -> f64 {
        let Some(folder) = folder_of_commands(context) else {
            return 0.0;
        };
        let since = context.state.registered_at;
        // A name has the local date.
        let oldest = (since - TimeDelta::days(1))
            .format("rollout-%F")
            .to_string();
        let is_recent = |file: &PathBuf| file.file_name() >= Some(oldest.as_ref());
        for file in rollout::latest_first(&folder).take_while(is_recent) {
            if !self.0.contains_key(&file)
                && let Some(line) = first_line(&file)
            {
                let began = text_of(&line["timestamp"]).parse::<Time>();
                let is_ours =
                    line["payload"]["originator"] == mark && began.is_ok_and(|at| at >= since);
                let open = || Rollout::new(text_of(&line["payload"]["id"]).into());
                self.0.insert(file, is_ours.then(open));
            }
        }
        let prices = &context.settings.config.api.prices;
        let threads = self.0.values_mut().flatten();
        threads
            .filter_map(|rollout| Some(rollout.refresh(&folder, prices).ok()?.cost))
            .sum()
    }
}

fn folder_of_commands(context: &LeadContext) -> Option<PathBuf> {
    if context.lead.agent == AgentKind::Codex {
        return Some(context.lead.config_dir.clone());
    }
    let env = context.memory.env();
    let env = env.unwrap_or_else(|| process::own_environment().into());
    settings::folder(&env).ok()
}

/// `None` until it is whole.
fn first_line(file: &Path) -> Option<Value> {
    let file = BufReader::new(File::open(file).ok()?).take(LONGEST_FIRST_LINE);
    serde_json::from_str(&file.lines().next()?.ok()?).ok()
}
