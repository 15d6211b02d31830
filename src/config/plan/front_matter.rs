//! The YAML at the top of a plan, and the todos that Cursor keeps there.
//!
//! It is read line by line, since a model that edits it often leaves it invalid, as with a colon in
//! a value that has no quotes, and since each todo must be known by its line.

use std::sync::LazyLock;

use regex::Regex;

use super::markup::PlanLine;
use crate::model::text::{inert, pattern};

static KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([\w-]+):(\s.*|$)"));

/// How many lines it takes up.
pub fn length(lines: &[&str]) -> usize {
    match lines {
        [rule, key, rest @ ..] if rule.trim_end() == "---" && KEY.is_match(key) => {
            let end = rest.iter().position(|line| line.trim_end() == "---");
            end.map_or(0, |end| end + 3)
        }
        _ => 0,
    }
}

/// Makes each item under `todos` a Markdown box, as the own words of the line that has its text.
pub fn spell_as_boxes(lines: &mut [PlanLine]) {
    let front = lines.iter().take_while(|line| line.is_front_matter);
    for (at, todo) in todos(&Vec::from_iter(front.map(|line| line.raw))) {
        lines[at].own = inert(&todo);
    }
}

fn todos(front: &[&str]) -> Vec<(usize, String)> {
    let lines = front.iter().copied().enumerate();
    let list = lines
        .skip_while(|(_, line)| line.trim_end() != "todos:")
        .skip(1)
        .take_while(|(_, line)| !KEY.is_match(line) && line.trim_end() != "---");
    let mut items = Vec::<Item>::new();
    let mut margin = None;
    for (at, line) in list {
        let words = line.trim();
        let indent = line.len() - line.trim_start().len();
        match (words.strip_prefix("- "), items.last_mut()) {
            (Some(first), _) if *margin.get_or_insert(indent) == indent => {
                items.push(Item::beginning(at, first.trim()));
            }
            (_, Some(item)) => item.read(at, words, Some(indent) == margin.map(|at| at + 2)),
            (_, None) => {}
        }
    }
    items.iter().filter_map(Item::as_box).collect()
}

/// One item of the list. An item that is only a text has one field, with an empty key.
struct Item(Vec<Field>);

struct Field {
    line: usize,
    key: String,
    value: String,
}

impl Item {
    fn beginning(line: usize, words: &str) -> Self {
        let mut item = Self(Vec::new());
        item.read(line, words, true);
        item
    }

    /// A line that is indented further than the keys goes on with the last value.
    fn read(&mut self, line: usize, words: &str, may_be_key: bool) {
        let (key, value) = match (
            KEY.captures(words).filter(|_| may_be_key),
            self.0.last_mut(),
        ) {
            (Some(parts), _) => (parts[1].into(), parts[2].trim().into()),
            (None, Some(last)) => return last.value += &format!(" {words}"),
            (None, None) => (String::new(), words.into()),
        };
        self.0.push(Field { line, key, value });
    }

    fn field(&self, key: &str) -> Option<(usize, &str)> {
        let field = self.0.iter().find(|field| field.key == key)?;
        let value = field.value.trim();
        let folded = value.strip_prefix(['>', '|']);
        let value = folded.map_or(value, |rest| rest.trim_start_matches(['-', '+']).trim());
        let unquoted = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
        Some((
            field.line,
            unquoted('"').or(unquoted('\'')).unwrap_or(value),
        ))
    }

    fn as_box(&self) -> Option<(usize, String)> {
        let keys = ["content", "title", "description", "", "id"];
        let (line, text) = keys.iter().find_map(|key| self.field(key))?;
        let status = self.field("status").map(|(_, word)| word.to_lowercase());
        let typed = match status.as_deref() {
            Some("completed" | "complete" | "done") => format!("- [x] {text}"),
            Some("cancelled" | "canceled") => format!("- [ ] ~~{text}~~"),
            _ => format!("- [ ] {text}"),
        };
        Some((line, typed))
    }
}
