//! The message of a task's commit: the session's own words, and the trailers by which we know it.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::queue::LandedWork;
use crate::model::text;

const TASK: &str = "Watchdog-Task: ";
const WORK: &str = "Watchdog-Work: ";

/// The ids of the landings in a commit. A squash quotes the messages that it joins, indented.
pub fn works_in(message: &str) -> impl Iterator<Item = &str> {
    let lines = message.lines();
    lines.filter_map(|line| line.trim().strip_prefix(WORK))
}

/// The commits that `git revert` says that it has undone.
pub fn reverted_by(message: &str) -> impl Iterator<Item = &str> {
    let lines = message.lines();
    lines.filter_map(|line| line.strip_prefix("This reverts commit ")?.strip_suffix('.'))
}

/// A session may copy our trailers from the commits before its own.
pub fn without_ours(message: &str) -> String {
    let is_ours = |line: &&str| [TASK, WORK].iter().any(|key| line.trim().starts_with(key));
    Vec::from_iter(message.lines().filter(|line| !is_ours(line))).join("\n")
}

/// One message of several. The first gives the subject, and all trailers come last, each once.
pub fn joined(messages: &[String], works: &[&LandedWork]) -> String {
    static TRAILERS: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r"\n\n(?:[A-Za-z][A-Za-z0-9-]*: .+(?:\n|$))+$"));
    let (mut paragraphs, mut trailers) = (Vec::new(), Vec::new());
    for message in messages.iter().map(|message| message.trim()) {
        let end = TRAILERS
            .find(message)
            .map_or(message.len(), |found| found.start());
        push_new(&mut paragraphs, &message[..end]);
        for line in message[end..].lines() {
            push_new(&mut trailers, line);
        }
    }
    for work in works {
        push_new(&mut trailers, &format!("{TASK}{}", work.task));
        push_new(&mut trailers, &format!("{WORK}{}", work.id));
    }
    if paragraphs.is_empty() {
        paragraphs.extend(works.first().map(|work| work.task.to_string()));
    }
    push_new(&mut paragraphs, &trailers.join("\n"));
    paragraphs.join("\n\n") + "\n"
}

fn push_new(all: &mut Vec<String>, text: &str) {
    if !text.is_empty() && !all.iter().any(|known| known == text) {
        all.push(text.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_join_under_the_first_subject_with_their_trailers_last() {
        let messages = [
            "feat: a cart\n\nIt has wheels.\n\nSigned-off-by: A <a@example.com>\n",
            "fix: its axle\n\nWatchdog-Task: till\nSigned-off-by: A <a@example.com>",
            "fix: its axle",
        ];
        assert_eq!(
            joined(&messages.map(without_ours), &[]),
            "feat: a cart\n\nIt has wheels.\n\nfix: its axle\n\nSigned-off-by: A <a@example.com>\n"
        );
    }
}
