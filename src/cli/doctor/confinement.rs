//! Whether checks are confined on this machine, and which projects have that switched off.

use std::collections::BTreeSet;
use std::path::Path;

use super::Diagnosis;
use crate::model::config::ConfinementConfig;
use crate::platform::Home;
use crate::platform::confinement::mechanism;
use crate::{config, journal};

pub fn diagnose(home: &Home) -> Diagnosis {
    let mechanism = match mechanism() {
        Ok(name) => name,
        Err(why) => {
            return Diagnosis::warning(
                format!("checks are not confined, since {why}"),
                "use Linux 5.19 or later with Landlock enabled, or work in a container",
            );
        }
    };
    let world = journal::read_world(home).unwrap_or_default();
    let unfinished = world.projects.values().filter(|state| !state.is_complete());
    let here = config::load_project(&config::project_file(Path::new(""))).ok();
    let here = here.map(|loaded| loaded.value);
    let configs = unfinished.map(|state| &*state.config).chain(&here);
    let unconfined: BTreeSet<_> = configs
        .filter(|config| !config.confinement.enabled)
        .map(|config| config.project_name.as_str())
        .collect();
    let fix = "set confinement.enabled to true in the project's config";
    if !unconfined.is_empty() {
        let names = Vec::from_iter(unconfined).join(", ");
        Diagnosis::warning(format!("checks are not confined in {names}"), fix)
    } else if here.is_none() && !ConfinementConfig::default().enabled {
        Diagnosis::warning(
            format!("checks are not confined by {mechanism} unless you ask"),
            fix,
        )
    } else {
        Diagnosis::fine(format!("checks run under {mechanism}"))
    }
}
