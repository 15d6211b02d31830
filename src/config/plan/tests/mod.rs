mod boxes;
mod json;
mod phases;

use std::path::Path;

use super::{ParsedPlan, parse};
use crate::config::Loaded;
use crate::model::plan::Role;

#[track_caller]
fn loaded(text: &str) -> Loaded<ParsedPlan> {
    parse(Path::new("PLAN.md"), text, None).unwrap()
}

fn refusal(text: &str) -> String {
    parse(Path::new("PLAN.md"), text, None)
        .unwrap_err()
        .to_string()
}

fn warnings(text: &str) -> Vec<String> {
    Vec::from_iter(loaded(text).warnings.iter().map(ToString::to_string))
}

/// Each phase as `name: open todos`, with `✓` before a finished one.
fn outline(text: &str) -> String {
    let reading = loaded(text).value;
    let phases = reading.phases.iter().enumerate().map(|(phase, parsed)| {
        let open = reading
            .with_role(Role::Todo { phase })
            .filter(|todo| !todo.done);
        let open = Vec::from_iter(open.map(|todo| todo.text.as_str())).join(" ");
        let tick = if parsed.finished { "✓" } else { "" };
        let colon = if open.is_empty() { "" } else { ": " };
        format!("{tick}{}{colon}{open}", parsed.name)
    });
    Vec::from_iter(phases).join(" | ")
}

/// Reports every case that fails. A `;` in a plan stands for a line break.
#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let found = cases
        .iter()
        .map(|(text, expected)| (text, expected, outline(&text.replace(';', "\n"))));
    let wrong = Vec::from_iter(found.filter(|(_, expected, found)| *expected != found));
    assert!(wrong.is_empty(), "{wrong:#?}");
}
