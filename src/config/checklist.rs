//! Todos kept as Markdown checkboxes.

use std::path::Path;

use super::markdown::Outline;
use super::{Problem, read_text};
use crate::model::plan::Todo;
use crate::model::text::one_line;

/// The checkboxes of the whole file, or those beneath the heading `section`.
///
/// A missing file or heading is an error, since an empty list would pass for finished work.
pub fn read(path: &Path, section: Option<&str>) -> Result<Vec<Todo>, Problem> {
    todos(&read_text(path)?, section).ok_or_else(|| {
        let section = section.unwrap_or_default();
        Problem::new(path, format!("has no heading \"{section}\"; put it back"))
    })
}

fn todos(text: &str, section: Option<&str>) -> Option<Vec<Todo>> {
    let outline = Outline::of(text);
    let within = match section.map(|title| one_line(title).to_lowercase()) {
        None => 0..usize::MAX,
        Some(wanted) => {
            // The shallowest match wins: a phase outranks a subheading of the same name.
            let headings = outline.headings.iter();
            let named = headings.filter(|heading| heading.title.to_lowercase() == wanted);
            outline.section(named.min_by_key(|heading| heading.level)?)
        }
    };
    Some(outline.todos(within).cloned().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, section: Option<&str>, expected: &[(&str, bool)]) {
        let found = todos(text, section).unwrap();
        let found: Vec<_> = found.iter().map(|t| (t.text.as_str(), t.done)).collect();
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
    }

    #[test]
    fn a_section_holds_its_subheadings_and_no_more() {
        let text = "# API\n- [ ] a\n## Tests\n- [ ] b\n# Tests\n- [x] c\n";
        check(text, Some("api"), &[("a", false), ("b", false)]);
        check(text, Some("Tests"), &[("c", true)]);
        assert_eq!(todos(text, Some("Docs")), None);
    }
}
