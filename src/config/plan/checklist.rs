//! The todos of a `todoFile`. Its boxes and headings are read as a plan's are, but nothing is made
//! of their words: every box in a list is a todo.

use std::path::Path;

use super::checkbox::{self, Shape, TypedBox};
use super::markup::{self, PlanLine};
use super::outline::{end_of_item, real_heading_at, with_wrapped};
use crate::config::{Problem, read_text};
use crate::model::plan::Todo;
use crate::model::text::one_line;

/// The checkboxes of the whole file, or those beneath the heading `section`.
///
/// A missing file or heading is an error, since an empty list would pass for finished work.
pub fn read(path: &Path, section: Option<&str>) -> Result<Vec<Todo>, Problem> {
    todos(path, &read_text(path)?, section).ok_or_else(|| {
        let section = section.unwrap_or_default();
        Problem::new(path, format!("has no heading \"{section}\"; put it back"))
    })
}

fn todos(path: &Path, text: &str, section: Option<&str>) -> Option<Vec<Todo>> {
    let lines = markup::lines(path, text).value;
    let lines = section.map_or(Some(&lines[..]), |title| beneath(&lines, title))?;
    let mut todos = Vec::new();
    // Outside a list, a line that is indented by four columns is code.
    let mut is_in_list = false;
    for (at, line) in lines.iter().enumerate() {
        let has_bullet = checkbox::has_bullet(&line.own);
        match line.indent {
            Some(..4) if has_bullet => is_in_list = true,
            Some(0) if at == 0 || lines[at - 1].is_blank() => is_in_list = false,
            _ => {}
        }
        if is_in_list
            && has_bullet
            && let Some(typed) = checkbox::leading(&line.own)
            && typed.shape != Shape::Tick
        {
            let TypedBox { text, done, .. } =
                with_wrapped(typed, &lines[at..end_of_item(lines, at)]);
            todos.push(Todo { text, done });
        }
    }
    Some(todos)
}

/// The lines under a heading. A phase outranks a subheading of its name, so the shallowest counts.
fn beneath<'a>(lines: &'a [PlanLine<'a>], title: &str) -> Option<&'a [PlanLine<'a>]> {
    let wanted = one_line(title).to_lowercase();
    let headings =
        |from| (from..lines.len()).filter_map(|at| Some((real_heading_at(lines, at)?, at)));
    let named = headings(0).filter(|((_, typed), _)| markup::plain(typed).to_lowercase() == wanted);
    let (level, start) = named.map(|((level, _), at)| (level, at + 1)).min()?;
    let next = headings(start).find(|((next_level, _), _)| *next_level <= level);
    Some(&lines[start..next.map_or(lines.len(), |(_, at)| at)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, section: Option<&str>, expected: &[(&str, bool)]) {
        let found = todos(Path::new(""), text, section).unwrap();
        let found: Vec<_> = found.iter().map(|todo| (&*todo.text, todo.done)).collect();
        assert_eq!(found, expected);
    }

    #[test]
    fn every_kind_of_bullet_counts() {
        let text = "- [ ] dash\n* [x] star\n+ [X] plus\n\n1. [ ] one\n2) [x] two\n";
        let expected = [
            ("dash", false),
            ("star", true),
            ("plus", true),
            ("one", false),
            ("two", true),
        ];
        check(text, None, &expected);
    }

    #[test]
    fn nested_loose_and_wrapped_items_keep_their_own_words() {
        let text = "- [ ] Add **the** `parser`\n  today\n  - [x] lexer\n\n- [ ] Ship\n\n  Later.\n";
        let expected = [
            ("Add the parser today", false),
            ("lexer", true),
            ("Ship", false),
        ];
        check(text, None, &expected);
    }

    #[test]
    fn examples_and_comments_are_no_todos() {
        let text = "```\n- [ ] a\n```\n~~~md\n- [ ] b\n~~~\n<!--\n- [ ] c\n-->\n- [x](link)\n";
        check(text, None, &[]);
        check("As in:\n\n    - [ ] a\n\n[ ] b\n\n- ✅ c\n", None, &[]);
    }

    #[test]
    fn words_that_set_work_aside_in_a_plan_do_not_here() {
        let text = "Later\n---\n**Manual**\n- [ ] (optional) a\n    - [~] b\n";
        check(
            text,
            Some("later"),
            &[("(optional) a", false), ("b", false)],
        );
    }

    #[test]
    fn a_section_holds_its_subheadings_and_no_more() {
        let text = "# API\n- [ ] a\n## Tests\n- [ ] b\n# Tests\n- [x] c\n";
        check(text, Some("api"), &[("a", false), ("b", false)]);
        check(text, Some("Tests"), &[("c", true)]);
        assert_eq!(todos(Path::new(""), text, Some("Docs")), None);
    }
}
