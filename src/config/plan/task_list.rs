//! A night's tasks in one Markdown file: a task for each `##` section, or else for each open item.
//!
//! Invariant: no words are dropped in silence. Those of no task are notes, which every task gets.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use super::checkbox::{self, Shape};
use super::markup::{self, PlanLine, plain};
use super::outline::{end_of_item, real_heading_at};
use crate::config::{Loaded, Problem, read_text};
use crate::model::text::{clip, lists};

const MOST_TASKS: usize = 1000;
/// An item has no heading, so its first words name it.
const ITEM_NAME_CHARS: usize = 40;
const SECTION_NAME_CHARS: usize = 60;
/// Headings that seldom name a task.
const NO_TASKS: &str = "background backlog context done later notes rules tasks todo todos tonight";
const NOTES: &str = "These notes are for every task of the list that yours is from:";

/// One task of the file.
#[derive(Clone, Debug, PartialEq)]
pub struct ListedTask {
    pub name: String,
    pub line: usize,
    pub text: String,
    pub verify: Option<String>,
    /// Names, each with the line that gives it.
    pub after: Vec<(String, usize)>,
}

/// The lines of a task, or of one that is done already.
struct Block {
    lines: Range<usize>,
    /// Its first line, without the marks of a heading or a list.
    title: String,
    is_open: bool,
    is_section: bool,
}

/// A comment that says something to us.
enum Directive<'a> {
    Verify(&'a str),
    After(&'a str),
}

/// The tasks, each after those of the file that it names. `is_queued` says whether an `after` may
/// name a task that is not in the file.
pub fn read(
    path: &Path,
    is_queued: impl Fn(&str) -> bool,
) -> Result<Loaded<Vec<ListedTask>>, Problem> {
    parse(path, &read_text(path)?, is_queued)
}

fn parse(
    path: &Path,
    text: &str,
    is_queued: impl Fn(&str) -> bool,
) -> Result<Loaded<Vec<ListedTask>>, Problem> {
    let problem = |at: usize, message: &str| Problem::new(path, message).at(at + 1);
    let Loaded {
        value: lines,
        mut warnings,
    } = markup::lines(path, text);
    // The tasks that follow would be taken for code or a remark, or their checks would be lost.
    if !warnings.is_empty() {
        return Err(warnings.remove(0));
    }
    let blocks = Some(sections(&lines)).filter(|sections| !sections.is_empty());
    let blocks = blocks.unwrap_or_else(|| items(&lines));
    let open = Vec::from_iter(blocks.iter().filter(|block| block.is_open));
    if open.is_empty() {
        let at = blocks.first().map_or(0, |block| block.lines.start);
        let cause = if blocks.is_empty() {
            "no task was found"
        } else {
            "every task is ticked"
        };
        return Err(problem(
            at,
            &format!("{cause}; give each task a ## heading, or make it an open item of a list"),
        ));
    }
    if let Some(extra) = open.get(MOST_TASKS) {
        return Err(problem(
            extra.lines.start,
            "this is task 1,001, and a file may have 1,000; split it",
        ));
    }

    for (at, line) in lines.iter().enumerate() {
        if let Some(key) = line
            .comments
            .iter()
            .find_map(|comment| misspelt_key(comment))
        {
            return Err(problem(
                at,
                &format!("this comment would be passed over; begin it with `{key}:`, or reword it"),
            ));
        }
    }

    let in_blocks = BTreeSet::from_iter(blocks.iter().flat_map(|block| block.lines.clone()));
    let outside = Vec::from_iter((0..lines.len()).filter(|at| !in_blocks.contains(at)));
    for &at in &outside {
        if directives(&lines[at]).next().is_some() {
            return Err(problem(
                at,
                "this comment is in no task; move it into one, or give --verify or --after for all",
            ));
        }
        if checkbox::is_list_item(&lines[at].own)
            && lines[at].indent == Some(0)
            && warnings.is_empty()
        {
            let rule = if open[0].is_section {
                "each task has a ## heading"
            } else {
                "each task has a box"
            };
            warnings.push(problem(
                at,
                &format!("{rule} in this file, so this item is a note that all tasks get"),
            ));
        }
    }
    warnings.extend(
        doubts(&lines, &open)
            .into_iter()
            .map(|(at, doubt)| problem(at, &doubt)),
    );
    let is_heading = |at: usize| real_heading_at(&lines, at).is_some() || is_rule(&lines[at]);
    let notes = words(&lines, outside.into_iter().filter(|at| !is_heading(*at)));

    let mut tasks = Vec::new();
    let mut taken = BTreeMap::new();
    for block in open {
        let mut task = task(path, &lines, block)?;
        let whole = slug(&block.title, usize::MAX);
        if let Some(first) = taken.insert(whole, task.line) {
            let message = format!(
                "the task in line {first} is named {} too; reword one",
                task.name
            );
            return Err(problem(block.lines.start, &message));
        }
        // Two long titles may begin alike.
        let is_free = |name: &String| tasks.iter().all(|other: &ListedTask| other.name != *name);
        let numbered = (2..).map(|number| format!("{}-{number}", task.name));
        task.name = [task.name.clone()]
            .into_iter()
            .chain(numbered)
            .find(is_free)
            .unwrap_or_default();
        if !notes.is_empty() {
            task.text += &format!("\n\n{NOTES}\n{notes}");
        }
        tasks.push(task);
    }
    let done = blocks.iter().filter(|block| !block.is_open);
    let done = BTreeSet::from_iter(done.map(Block::name));
    resolve_names(path, &mut tasks, &done, is_queued)?;
    let value = in_order(path, tasks)?;
    Ok(Loaded { value, warnings })
}

impl Block {
    fn new(lines: Range<usize>, typed: &str, is_section: bool) -> Self {
        let boxed = checkbox::leading(typed);
        Self {
            lines,
            is_open: boxed
                .as_ref()
                .is_none_or(|boxed| !boxed.done && boxed.shape != Shape::Struck)
                && !(typed.starts_with("~~") && typed.ends_with("~~")),
            title: boxed.map_or_else(|| plain(typed), |boxed| boxed.text),
            is_section,
        }
    }

    fn name(&self) -> String {
        slug(
            &self.title,
            if self.is_section {
                SECTION_NAME_CHARS
            } else {
                ITEM_NAME_CHARS
            },
        )
    }
}

/// In a file of tasks, `##` begins a heading whatever follows it.
fn heading_at<'a>(lines: &'a [PlanLine], at: usize) -> Option<(usize, &'a str)> {
    let tight = lines[at]
        .own
        .strip_prefix("##")
        .filter(|rest| !rest.starts_with('#'));
    real_heading_at(lines, at).or(tight.map(|title| (2, title.trim())))
}

/// What a person may have meant otherwise than it is read.
fn doubts(lines: &[PlanLine], blocks: &[&Block]) -> Vec<(usize, String)> {
    let mut doubts = Vec::new();
    for block in blocks.iter().filter(|block| block.is_section) {
        let is_open_box =
            |line: &&PlanLine| checkbox::leading(&line.own).is_some_and(|boxed| !boxed.done);
        let boxes = lines[block.lines.clone()]
            .iter()
            .skip(1)
            .filter(is_open_box)
            .count();
        let name = block.name();
        if lists(NO_TASKS, &name) || blocks.len() == 1 && boxes > 1 {
            let remedy = "for notes or a list of tasks, take the ## heading away";
            doubts.push((
                block.lines.start,
                format!("this whole section is one task, {name}; {remedy}"),
            ));
        }
    }
    let is_boxless = |block: &&Block| {
        !block.is_section && checkbox::leading(&lines[block.lines.start].own).is_none()
    };
    if blocks.iter().all(is_boxless) {
        let deeper =
            (0..lines.len()).find(|at| heading_at(lines, *at).is_some_and(|(level, _)| level > 2));
        doubts.extend(deeper.map(|at| {
            (
                at,
                "each item is a task, and this heading is none; to make it one, begin it with ##"
                    .into(),
            )
        }));
    }
    for (at, line) in lines.iter().enumerate() {
        if ["verify:", "after:"]
            .iter()
            .any(|key| unlisted(&line.own).starts_with(key))
        {
            doubts.push((at, "this line is read as words of the task; for a check or an order, put it between <!-- and -->".into()));
        }
    }
    doubts
}

/// The key that a comment was probably meant to begin with, and does not.
fn misspelt_key(comment: &str) -> Option<&'static str> {
    let (word, _) = comment.trim().split_once([':', '=', ' '])?;
    let is_right = comment
        .split_once(':')
        .is_some_and(|(key, _)| key.trim() == word);
    let word = word.to_lowercase();
    let is_like = |key: &&str| match strsim::damerau_levenshtein(key, &word) {
        0 => !is_right && *key == "verify",
        distance => is_right && distance <= 2,
    };
    ["verify", "after"].into_iter().find(is_like)
}

fn sections(lines: &[PlanLine]) -> Vec<Block> {
    let headings = (0..lines.len()).filter_map(|at| Some((at, heading_at(lines, at)?)));
    let headings = Vec::from_iter(headings.filter(|(_, (level, _))| *level <= 2));
    let ends = headings
        .iter()
        .skip(1)
        .map(|(at, _)| *at)
        .chain([lines.len()]);
    let tasks = headings
        .iter()
        .zip(ends)
        .filter(|((_, (level, _)), _)| *level == 2);
    tasks
        .map(|((at, (_, title)), end)| Block::new(*at..end, title, true))
        .collect()
}

/// Where some items have a box, the others are no tasks.
fn items(lines: &[PlanLine]) -> Vec<Block> {
    let mut all = Vec::new();
    let mut at = 0;
    while at < lines.len() {
        let mut end = end_of_item(lines, at);
        if checkbox::is_list_item(&lines[at].own) && !is_rule(&lines[at]) {
            // A comment, or the rest of a sentence, is often not indented.
            while lines.get(end).is_some_and(|line| goes_on(line, lines, end)) {
                end += 1;
            }
            all.push(at..end);
        }
        at = end;
    }
    let has_box = |item: &Range<usize>| checkbox::leading(&lines[item.start].own).is_some();
    if all.iter().any(has_box) {
        all.retain(has_box);
    }
    let block =
        |item: Range<usize>| Block::new(item.clone(), unlisted(&lines[item.start].own), false);
    all.into_iter().map(block).collect()
}

fn goes_on(line: &PlanLine, lines: &[PlanLine], at: usize) -> bool {
    let is_joined = lines[at - 1].indent.is_some() || line.indent != Some(0);
    is_joined && !checkbox::is_list_item(&line.own) && real_heading_at(lines, at).is_none()
}

fn unlisted(item: &str) -> &str {
    let rest = item.trim().split_once(char::is_whitespace);
    rest.filter(|_| checkbox::has_bullet(item))
        .map_or(item, |(_, rest)| rest)
        .trim()
}

/// A thematic break, or a heading's underline.
fn is_rule(line: &PlanLine) -> bool {
    let marks = line.own.replace(' ', "");
    marks.len() >= 3
        && "-=*_"
            .chars()
            .any(|mark| marks.trim_matches(mark).is_empty())
}

fn task(path: &Path, lines: &[PlanLine], block: &Block) -> Result<ListedTask, Problem> {
    let problem = |at: usize, message: &str| Problem::new(path, message).at(at + 1);
    let start = block.lines.start;
    let name = block.name();
    if name.is_empty() {
        return Err(problem(
            start,
            "this task has no letter or digit to be named by; give it some words",
        ));
    }
    let (mut checks, mut after) = (Vec::new(), Vec::new());
    for at in block.lines.clone() {
        for directive in directives(&lines[at]) {
            match directive {
                Directive::Verify(text) | Directive::After(text)
                    if text.is_empty() || text.contains('\n') =>
                {
                    return Err(problem(
                        at,
                        "expected one line, as in <!-- verify: npm test --> or <!-- after: cart -->",
                    ));
                }
                Directive::Verify(command) => checks.push(command),
                Directive::After(names) => {
                    after.extend(names.split(',').map(|name| (name.trim().into(), at + 1)))
                }
            }
        }
    }
    // Its own line keeps the marks of code, which the title has lost.
    let first = match heading_at(lines, start) {
        Some((_, typed)) if block.is_section => typed,
        _ => unlisted(&lines[start].own),
    };
    let first = checkbox::after_box(first);
    let rest = words(
        lines,
        (start + 1..block.lines.end).filter(|at| !is_rule(&lines[*at])),
    );
    let gap = if block.is_section { "\n\n" } else { "\n" };
    Ok(ListedTask {
        name,
        line: start + 1,
        text: format!("{first}{gap}{rest}").trim_end().into(),
        verify: markup::all_of(&checks),
        after,
    })
}

fn directives<'a>(line: &'a PlanLine) -> impl Iterator<Item = Directive<'a>> {
    let checks = line.directives("verify").map(Directive::Verify);
    checks.chain(line.directives("after").map(Directive::After))
}

/// What these lines say, code included, but not their comments.
fn words(lines: &[PlanLine], which: impl Iterator<Item = usize>) -> String {
    let shown = which.filter_map(|at| match &lines[at] {
        line if line.is_code => Some(line.raw.trim_end()),
        line if line.is_blank() && line.indent.is_some() => None,
        line => Some(line.own.trim_end()),
    });
    Vec::from_iter(shown).join("\n").trim_matches('\n').into()
}

/// The words in lower case, with dashes between them, as many as fit.
fn slug(title: &str, most_chars: usize) -> String {
    let title = title.to_lowercase().replace(['\'', '’'], "");
    let mut slug = String::new();
    for word in title
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
    {
        if slug.is_empty() {
            slug.extend(word.chars().take(most_chars));
        } else if slug.chars().count() + word.chars().count() < most_chars {
            slug += &format!("-{word}");
        } else {
            break;
        }
    }
    slug
}

/// An `after` may give a heading as it is written. One that names a ticked task is met.
fn resolve_names(
    path: &Path,
    tasks: &mut [ListedTask],
    done: &BTreeSet<String>,
    is_queued: impl Fn(&str) -> bool,
) -> Result<(), Problem> {
    let listed = BTreeSet::from_iter(tasks.iter().map(|task| task.name.clone()));
    for task in tasks {
        for (typed, line) in std::mem::take(&mut task.after) {
            let slugs = [SECTION_NAME_CHARS, ITEM_NAME_CHARS].map(|chars| slug(&typed, chars));
            let queued = || {
                [&typed]
                    .into_iter()
                    .chain(&slugs)
                    .find(|name| is_queued(name))
            };
            match slugs
                .iter()
                .find(|name| listed.contains(*name))
                .or_else(queued)
            {
                Some(name) => task.after.push((name.clone(), line)),
                None if slugs.iter().any(|name| done.contains(name)) => {}
                None => {
                    let nearest = listed
                        .iter()
                        .min_by_key(|name| strsim::levenshtein(name, &slugs[0]));
                    let message = format!(
                        "no task is named {:?}, in this file or in the queue; the nearest name here is {}",
                        clip(&typed, SECTION_NAME_CHARS),
                        nearest.unwrap_or(&task.name)
                    );
                    return Err(Problem::new(path, message).at(line));
                }
            }
        }
    }
    Ok(())
}

/// The file's order, as far as `after` allows.
fn in_order(path: &Path, mut waiting: Vec<ListedTask>) -> Result<Vec<ListedTask>, Problem> {
    let mut unplaced = BTreeSet::from_iter(waiting.iter().map(|task| task.name.clone()));
    let mut placed = Vec::new();
    while !waiting.is_empty() {
        let awaited = |task: &ListedTask| {
            task.after
                .iter()
                .find(|(name, _)| unplaced.contains(name))
                .cloned()
        };
        let Some(next) = waiting.iter().position(|task| awaited(task).is_none()) else {
            // Each waits for another, so this many steps from any of them end inside a circle.
            let step = |(name, _): &(String, usize)| {
                awaited(waiting.iter().find(|task| task.name == *name)?)
            };
            let (name, line) = std::iter::successors(awaited(&waiting[0]), step)
                .nth(waiting.len())
                .unwrap_or_default();
            let message = format!(
                "this is circular, since {name} would wait for itself; take one `after` out"
            );
            return Err(Problem::new(path, message).at(line));
        };
        unplaced.remove(&waiting[next].name);
        placed.push(waiting.remove(next));
    }
    Ok(placed)
}

#[cfg(test)]
#[path = "tests/task_list.rs"]
mod tests;
