//! A plan in Markdown: headings are phases, and checkboxes their todos.

use std::collections::HashSet;
use std::path::Path;

use super::markdown::{Heading, Outline};
use super::text::Lines;
use super::{Problem, read_text};
use crate::model::config::PhaseConfig;

/// At least one phase. A plan without headings is one phase, named after its file.
pub fn read(path: &Path) -> Result<Vec<PhaseConfig>, Problem> {
    phases(path, &read_text(path)?)
}

fn phases(path: &Path, text: &str) -> Result<Vec<PhaseConfig>, Problem> {
    if text.trim().is_empty() {
        return Err(Problem::new(
            path,
            "is empty; write a heading for each phase, with its todos as checkboxes",
        ));
    }
    let outline = Outline::of(text);
    let headings = phase_headings(&outline.headings);
    let Some(first) = headings.first() else {
        return Ok(vec![whole_file(path, text)]);
    };
    check_names(&headings).map_err(|heading| {
        let message = "each phase needs a heading of its own; rename this one";
        Problem::new(path, message).at(Lines::of(text).at(heading.span.start))
    })?;
    if outline.todos(0..first.span.start).any(|todo| !todo.done) {
        let message = "an open checkbox above this first phase belongs to none; move it";
        return Err(Problem::new(path, message).at(Lines::of(text).at(first.span.start)));
    }
    let mut opening = 0;
    let phase = |heading: &Heading| {
        let section = outline.section(heading);
        // The first phase also carries the title and introduction.
        let start = std::mem::replace(&mut opening, section.end);
        let prompt = &text[start..section.end.min(text.len())];
        PhaseConfig {
            name: heading.title.clone(),
            entry_command: Some(prompt.trim().to_owned()),
            todo_section: Some(heading.title.clone()),
            ..PhaseConfig::default()
        }
    };
    Ok(headings.into_iter().map(phase).collect())
}

/// The outermost headings, less a title that spans all the others.
fn phase_headings(all: &[Heading]) -> Vec<&Heading> {
    let headings = match all {
        [title, rest @ ..] if !rest.is_empty() && rest.iter().all(|h| h.level > title.level) => {
            rest
        }
        _ => all,
    };
    let mut outermost: Vec<&Heading> = Vec::new();
    for heading in headings {
        if outermost
            .last()
            .is_none_or(|last| heading.level <= last.level)
        {
            outermost.push(heading);
        }
    }
    outermost
}

/// Fails with the first heading that is blank or repeated.
fn check_names<'a>(headings: &[&'a Heading]) -> Result<(), &'a Heading> {
    let mut seen = HashSet::from([String::new()]);
    let repeated = (headings.iter()).find(|heading| !seen.insert(heading.title.to_lowercase()));
    repeated.map_or(Ok(()), |heading| Err(heading))
}

fn whole_file(path: &Path, text: &str) -> PhaseConfig {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    PhaseConfig {
        name: name.to_lowercase(),
        entry_command: Some(text.trim().to_owned()),
        ..PhaseConfig::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Vec<PhaseConfig>, String> {
        phases(Path::new("PLAN.md"), text).map_err(|problem| problem.to_string())
    }

    #[test]
    fn the_outermost_headings_below_the_title_are_the_phases() {
        let cases: [(&str, &[&str]); 6] = [
            ("# Shop\n## API\n### Notes\n## UI\n", &["API", "UI"]),
            ("# API\n## Notes\n# UI\n", &["API", "UI"]),
            ("API\n===\nUI\n===\n", &["API", "UI"]),
            ("---\ntitle: x\n---\n# API\n```sh\n# no\n```\n", &["API"]),
            ("### Prepare\n## API\n", &["Prepare", "API"]),
            ("- [ ] Just this\n", &["plan"]),
        ];
        for (text, expected) in cases {
            let names: Vec<_> = parse(text).unwrap().into_iter().map(|p| p.name).collect();
            assert_eq!(names, expected, "{text}");
        }
    }

    #[test]
    fn no_word_of_the_plan_is_lost() {
        let phases = parse("# Shop\nUse Rust.\n## API\n- [ ] a\n\n## UI\nPlain.\n").unwrap();
        let prompts: Vec<_> = phases.into_iter().flat_map(|p| p.entry_command).collect();
        assert_eq!(
            prompts,
            ["# Shop\nUse Rust.\n## API\n- [ ] a", "## UI\nPlain."]
        );
    }

    #[test]
    fn a_plan_that_cannot_be_followed_is_refused() {
        let cases = [
            (" \n", "PLAN.md: is empty"),
            ("# API\n# UI\n# api\n", "PLAN.md:3: each phase needs"),
            ("- [ ] stray\n\n# API\n", "PLAN.md:3: an open checkbox"),
        ];
        for (text, expected) in cases {
            let error = parse(text).unwrap_err();
            assert!(error.starts_with(expected), "{error}");
        }
    }
}
