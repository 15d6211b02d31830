//! The rules that a check calls in a makefile or a justfile. Those that build the product are no
//! part of the harness, so they stay as the session left them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::calls::sounds_like_checking;
use crate::model::text;

pub fn is_one(name: &str) -> bool {
    matches!(
        name,
        "Makefile" | "makefile" | "GNUmakefile" | "justfile" | "Justfile"
    ) || name.ends_with(".mk")
}

/// A rule with its recipe, an assignment, or any other line.
#[derive(Default, PartialEq)]
pub struct MakeBlock<'a> {
    pub targets: Vec<&'a str>,
    pub prerequisites: Vec<&'a str>,
    pub variable: Option<&'a str>,
    pub lines: Vec<&'a str>,
}

pub fn blocks(text: &str) -> Vec<MakeBlock<'_>> {
    static HEAD: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"^(?:(?:export|override) +)?(?<variable>[\w.-]+) *[:?+!]*=|^(?<targets>[^\s#:=][^:=]*)::?(?<prerequisites>[^;#]*)";
        text::pattern(pattern)
    });
    let mut blocks: Vec<MakeBlock> = Vec::new();
    for line in text
        .lines()
        .filter(|line| !line.trim().is_empty() && !line.starts_with('#'))
    {
        let goes_on = |last: &&mut MakeBlock| {
            last.lines.last().is_some_and(|line| line.ends_with('\\'))
                || !last.targets.is_empty() && line.starts_with(['\t', ' '])
        };
        if let Some(last) = blocks.last_mut().filter(goes_on) {
            last.lines.push(line);
            continue;
        }
        let head = HEAD.captures(line);
        let part = |name| Some(head.as_ref()?.name(name)?.as_str());
        let words = |name| part(name).unwrap_or_default().split_whitespace().collect();
        blocks.push(MakeBlock {
            targets: words("targets"),
            prerequisites: words("prerequisites"),
            variable: part("variable"),
            lines: vec![line],
        });
    }
    blocks
}

impl MakeBlock<'_> {
    pub fn is_among(&self, targets: &BTreeSet<String>) -> bool {
        self.targets.iter().any(|target| targets.contains(*target))
    }

    fn uses(&self, variable: &str) -> bool {
        let spellings = [
            format!("$({variable})"),
            format!("${{{variable}}}"),
            format!("$({variable}:"),
            format!("{{{{{variable}}}}}"),
        ];
        self.lines
            .iter()
            .any(|line| spellings.iter().any(|spelling| line.contains(spelling)))
    }
}

/// The new text with the old one's checking rules and their variables. `None` if those are the same.
pub fn with_rules_of(old: &str, new: &str, targets: &BTreeSet<String>) -> Option<String> {
    if targets.is_empty() {
        return None;
    }
    let old = blocks(old);
    let new = blocks(new);
    let is_harness = |block: &MakeBlock| match block.variable {
        Some("SHELL" | "MAKEFLAGS" | ".SHELLFLAGS" | ".DEFAULT_GOAL") => true,
        Some(variable) => {
            let mut users = old.iter().filter(|user| user.uses(variable)).peekable();
            let is_for_checks = |user: &MakeBlock| {
                user.is_among(targets) || user.variable.is_some_and(sounds_like_checking)
            };
            users.peek().is_some() && (sounds_like_checking(variable) || users.all(is_for_checks))
        }
        None => {
            block.is_among(targets)
                || block
                    .targets
                    .iter()
                    .any(|target| matches!(*target, ".IGNORE" | ".ONESHELL"))
        }
    };
    if old
        .iter()
        .filter(|block| is_harness(block))
        .eq(new.iter().filter(|block| is_harness(block)))
    {
        return None;
    }
    // Each goes where its namesake is, since the order of variables and the first rule matter.
    let mut originals: Vec<_> = old.iter().filter(|block| is_harness(block)).collect();
    let mut lines = Vec::new();
    for block in &new {
        if is_harness(block) {
            let namesakes = originals.extract_if(.., |original| {
                (&original.targets, original.variable) == (&block.targets, block.variable)
            });
            lines.extend(namesakes.flat_map(|block| &block.lines).copied());
        } else {
            lines.extend(&block.lines);
        }
    }
    lines.extend(originals.iter().flat_map(|block| &block.lines));
    Some(lines.join("\n") + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_called_rule_and_its_variables_go_back_and_the_build_stays() {
        let text = |sources: &str, cases: &str, run: &str| {
            format!(
                "SOURCES = {sources}\nCASES = {cases}\napp: $(SOURCES)\n\tcc $(SOURCES)\ntest: app\n\t{run} $(CASES)\n"
            )
        };
        let mix = |new: String| {
            with_rules_of(
                &text("a.c", "1 2", "./app"),
                &new,
                &BTreeSet::from(["test".into()]),
            )
        };
        assert_eq!(mix(text("a.c b.c", "1 2", "./app")), None);
        assert_eq!(
            mix(text("a.c b.c", "1", "-./app") + ".IGNORE:\n"),
            Some(text("a.c b.c", "1 2", "./app"))
        );
    }
}
