//! Tells a plan's own words from its code blocks, comments and front matter.
//!
//! CommonMark is no guide here. By its rules a fence that is never closed, or a Markdown sample
//! with a fence of its own, turns the rest of a plan into code.

use std::path::Path;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser};
use regex::Regex;

use super::front_matter;
use crate::config::{Loaded, Problem};
use crate::model::text::{inert, one_line, pattern};

static FENCE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[\s>]*(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}|~{3,})\s*([^`]*)$"));
static CODE_SPAN: LazyLock<Regex> = LazyLock::new(|| pattern("``.+?``|`[^`]+`"));

/// A line of Markdown, with its own words told apart from code and comments.
pub struct PlanLine<'a> {
    pub raw: &'a str,
    /// `None` for an empty line.
    pub indent: Option<usize>,
    /// What is neither front matter, a code block nor a comment.
    pub own: String,
    pub is_front_matter: bool,
    /// The comments that begin on it.
    pub comments: Vec<String>,
    /// It is part of a code block.
    pub is_code: bool,
}

impl PlanLine<'_> {
    pub fn is_blank(&self) -> bool {
        self.own.trim().is_empty()
    }

    /// What follows `key:` in each comment that begins so.
    pub fn directives(&self, key: &str) -> impl Iterator<Item = &str> {
        self.comments.iter().filter_map(move |comment| {
            let (own, value) = comment.split_once(':')?;
            own.trim().eq_ignore_ascii_case(key).then_some(value.trim())
        })
    }
}

/// One command that passes if all of these do.
pub fn all_of(commands: &[&str]) -> Option<String> {
    let joined = match commands {
        [] => return None,
        [only] => (*only).into(),
        _ => format!("({})", commands.join(") && (")),
    };
    // A command that was copied from a web page has no-break spaces, at which no shell splits words.
    Some(joined.replace('\u{a0}', " "))
}

fn indent(line: &str) -> usize {
    let blanks = line.chars().take_while(|mark| mark.is_whitespace());
    blanks.map(|blank| if blank == '\t' { 4 } else { 1 }).sum()
}

/// A fence or comment that is never closed draws a warning, and is read as plain text.
pub fn lines<'a>(path: &Path, text: &'a str) -> Loaded<Vec<PlanLine<'a>>> {
    let raw: Vec<_> = text.lines().collect();
    let (is_code, unclosed) = code_blocks(&raw);
    let body = front_matter::length(&raw);
    let line = |(at, (raw, is_code)): (usize, (&&'a str, bool))| PlanLine {
        raw,
        indent: (!raw.trim().is_empty()).then(|| indent(raw)),
        own: inert(if is_code || at < body { "" } else { raw })
            .replace(['\u{200b}', '\u{feff}'], ""),
        is_front_matter: at < body,
        comments: Vec::new(),
        is_code,
    };
    let mut lines: Vec<_> = raw.iter().zip(is_code).enumerate().map(line).collect();
    let fence = unclosed.map(|at| (at, "code fence", "```"));
    let comment = lift_comments(&mut lines).map(|at| (at, "comment", "-->"));
    let warn = |(at, what, end): (usize, &str, &str)| {
        let message = format!(
            "this {what} is never closed, so what follows is read as plan; end it with {end}"
        );
        Problem::new(path, message).at(at + 1)
    };
    Loaded {
        value: lines,
        warnings: fence.into_iter().chain(comment).map(warn).collect(),
    }
}

/// Which lines are code, and the first fence that is never closed. A fence that names a language
/// closes nothing, so within a block it opens an inner one.
fn code_blocks(lines: &[&str]) -> (Vec<bool>, Option<usize>) {
    let mut open = Vec::<(usize, &str)>::new();
    let mut blocks = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        let Some((_, [mark, language])) = FENCE.captures(line).map(|fence| fence.extract()) else {
            continue;
        };
        match open.last() {
            Some((_, outer)) if !mark.starts_with(outer) => {}
            Some(&(start, _)) if language.is_empty() => {
                open.pop();
                blocks.truncate(blocks.partition_point(|&(inner, _)| inner < start));
                blocks.push((start, at));
            }
            _ => open.push((at, mark)),
        }
    }
    let mut is_code = vec![false; lines.len()];
    for (start, end) in blocks {
        is_code[start..=end].fill(true);
    }
    (is_code, open.first().map(|(at, _)| *at))
}

/// Takes the comments out of the lines' own words. Gives the line of one that is never closed.
fn lift_comments(lines: &mut [PlanLine]) -> Option<usize> {
    for at in 0..lines.len() {
        let mut from = 0;
        let starts: Vec<_> = (without_code(&lines[at].own).match_indices("<!--"))
            .map(|(start, _)| start)
            .collect();
        if starts.is_empty() {
            continue;
        }
        let own = std::mem::take(&mut lines[at].own);
        for start in starts {
            if start < from {
                continue;
            }
            lines[at].own += &own[from..start];
            let body = &own[start + "<!--".len()..];
            let comment = match body.split_once("-->") {
                Some((comment, rest)) => {
                    from = own.len() - rest.len();
                    comment.to_owned()
                }
                None => {
                    let Some(more) = lift_rest(&mut lines[at + 1..]) else {
                        lines[at].own += &own[start..];
                        return Some(at);
                    };
                    from = own.len();
                    format!("{body}\n{more}")
                }
            };
            lines[at].comments.push(comment);
        }
        lines[at].own += &own[from..];
    }
    None
}

/// Takes the rest of a comment out of the lines after its first. `None` if it has no end there.
fn lift_rest(lines: &mut [PlanLine]) -> Option<String> {
    let has_mark = |line: &PlanLine| line.own.contains("-->") || line.own.contains("<!--");
    let end = lines.iter().position(has_mark)?;
    let (last, rest) = lines[end].own.split_once("-->")?;
    if last.contains("<!--") {
        return None;
    }
    let last = last.to_owned();
    lines[end].own = rest.to_owned();
    let whole = lines[..end]
        .iter_mut()
        .map(|line| std::mem::take(&mut line.own));
    Some(Vec::from_iter(whole.chain([last])).join("\n"))
}

/// The line with its code spans blanked out, so that every offset still holds.
pub fn without_code(line: &str) -> String {
    let blank = |span: &regex::Captures| "_".repeat(span[0].len());
    CODE_SPAN.replace_all(line, blank).into()
}

/// Inline Markdown as it reads, on one line.
pub fn plain(inline: &str) -> String {
    // A leading word keeps a number or a dash from being taken for a list's.
    let paragraph = format!("a {inline}");
    let words =
        Parser::new_ext(&paragraph, Options::ENABLE_STRIKETHROUGH).map(|event| match event {
            Event::Text(part) | Event::Code(part) | Event::InlineHtml(part) => part,
            _ => "".into(),
        });
    let text: String = words.map(|part| part.into_string()).collect();
    one_line(&text[1..])
}
