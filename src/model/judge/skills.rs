//! Which configured skill, if any, fits a failure.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::model::text::lists;

/// What sets off the skills that have well-known names.
const TRIGGERS: [(&str, &str); 7] = [
    (
        "type-error-resolution",
        "type ?error|typescript.*error|cannot find.*type|property.*does not exist|type.*is not assignable",
    ),
    (
        "compilation-error-resolution",
        "compilation failed|syntax ?error|(cannot|could not) compile|build failed|tsc error",
    ),
    (
        "lint-error-resolution",
        "eslint|prettier|lint (error|warning)|linting failed",
    ),
    (
        "sql-query-optimization",
        "sql.*error|query.*failed|database.*error|syntax.*near",
    ),
    (
        "test-failure-resolution",
        "tests? (result: )?fail|assertion ?(error|failed)",
    ),
    ("api-error-resolution", r"api error|status code [45]\d\d"),
    (
        "dependency-resolution",
        "cannot find module|module ?not ?found|unable to resolve dependenc",
    ),
];

/// Words of any description or any failure, which therefore tie no failure to a skill.
const COMMON_WORDS: &str = "about after all also and any are before but can check claude code \
    does each error expected fail failed failing failure file fix fixe fixing for found from get \
    has have help how into issue its line make more need new not one only other out problem \
    project resolution resolve run running should skill src such test than that the their them \
    then these this use used user using warning was what when which will with work you your";

/// Two words shared with the failure, or the whole of a one-word name.
const LEAST_SCORE: usize = 2;

/// A folder of instructions that the session can be pointed to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skill {
    pub name: String,
    pub description: String,
    folder_name: String,
    /// Its SKILL.md, if that could be read.
    file: Option<PathBuf>,
}

impl Skill {
    pub const FILE: &str = "SKILL.md";

    /// The skill in `folder`, given the text of its SKILL.md.
    pub fn new(folder: &Path, manual: Option<&str>) -> Self {
        // A config written on Windows may be read elsewhere.
        let path = folder.to_string_lossy();
        let folder_name = path.rsplit(['/', '\\']).find(|part| !part.is_empty());
        let folder_name = folder_name.unwrap_or_default().to_owned();
        let field = |key| manual.and_then(|manual| front_matter(manual, key));
        Self {
            name: field("name").unwrap_or_else(|| folder_name.clone()),
            description: field("description").unwrap_or_default(),
            folder_name,
            file: manual.map(|_| folder.join(Self::FILE)),
        }
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name) || self.folder_name.eq_ignore_ascii_case(name)
    }

    /// Tells the session where the skill is, since the agent may not have it installed.
    pub fn pointer(&self) -> Option<String> {
        let file = self.file.as_ref()?.display();
        Some(format!("The skill's instructions are in {file}."))
    }

    fn is_triggered_by(&self, failure: &str) -> bool {
        let known = TRIGGERS.iter().find(|(name, _)| self.is_called(name));
        let triggers = known.and_then(|(_, triggers)| Regex::new(triggers).ok());
        triggers.is_some_and(|triggers| triggers.is_match(failure))
    }

    fn score(&self, failure: &BTreeSet<String>) -> usize {
        let name = telling_words(&self.name);
        let whole_name = !name.is_empty() && name.is_subset(failure);
        let words = &name | &telling_words(&self.description);
        words.intersection(failure).count() + usize::from(whole_name)
    }
}

/// The first skill that the failure triggers, or else the one that describes it best.
pub fn best_for<'a>(failure: &str, skills: &'a [Skill]) -> Option<&'a Skill> {
    let failure = failure.to_lowercase();
    let triggered = skills.iter().find(|skill| skill.is_triggered_by(&failure));
    triggered.or_else(|| {
        let words = telling_words(&failure);
        // Reversed, because `max_by_key` takes the last of equals.
        let reversed = skills.iter().rev();
        let scored = reversed.map(|skill| (skill.score(&words), skill));
        let (score, best) = scored.max_by_key(|(score, _)| *score)?;
        (score >= LEAST_SCORE).then_some(best)
    })
}

fn telling_words(text: &str) -> BTreeSet<String> {
    let is_common = |word: &str| lists(COMMON_WORDS, word);
    text.to_lowercase()
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| word.len() > 2 && !is_common(word))
        .map(|word| word.strip_suffix('s').unwrap_or(word))
        .filter(|word| !is_common(word))
        .map(str::to_owned)
        .collect()
}

/// A top-level YAML scalar, be it plain, quoted or folded over several lines.
fn front_matter(manual: &str, key: &str) -> Option<String> {
    let mut lines = manual.trim_start().lines();
    lines.next().filter(|line| line.trim_end() == "---")?;
    let mut lines = lines.take_while(|line| line.trim_end() != "---");
    let first = lines.find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
    let first = first.trim().trim_start_matches(['>', '|', '-', '+']);
    let rest = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
    let words = [first].into_iter().chain(rest);
    let value: Vec<_> = words.flat_map(str::split_whitespace).collect();
    let value = value.join(" ").trim_matches(['"', '\'']).to_owned();
    (!value.is_empty()).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manual_is_read_as_people_save_it() {
        for manual in [
            "---\nname: locks\ndescription: Untangles deadlocks\n---\nname: other",
            "---\r\nname: \"locks\"\r\ndescription: 'Untangles deadlocks'\r\n---\r\n",
            "\n---\ndescription: >-\n  Untangles\n\n  deadlocks\nname:  locks \n---",
        ] {
            let skill = Skill::new("db".as_ref(), Some(manual));
            let read = (skill.name.as_str(), skill.description.as_str());
            assert_eq!(read, ("locks", "Untangles deadlocks"), "{manual:?}");
        }
        let bare = Skill::new(r"C:\skills\db\".as_ref(), Some("# Notes\nname: other"));
        assert_eq!(bare.name, "db");
    }

    #[test]
    fn a_failure_finds_its_skill_or_none() {
        let locks = "---\ndescription: Use this when tests fail with Postgres deadlocks\n---";
        let skills = [
            Skill::new("readme-generator".as_ref(), None),
            Skill::new("Type-Error-Resolution".as_ref(), None),
            Skill::new("compilation-error-resolution".as_ref(), None),
            Skill::new("db-locks".as_ref(), Some(locks)),
            Skill::new("fix-webpack".as_ref(), None),
        ];
        for (failure, expected) in [
            ("Build failed. Property 'id' does not exist", Some(1)),
            ("error: could not compile `shop`", Some(2)),
            ("postgres: deadlock detected", Some(3)),
            ("webpack exited with 1", Some(4)),
            ("this test failed with an error", None),
            ("README.md is too long", None),
            ("eslint found 2 problems", None),
        ] {
            let expected = expected.map(|index| &skills[index]);
            assert_eq!(best_for(failure, &skills), expected, "{failure}");
        }
    }
}
