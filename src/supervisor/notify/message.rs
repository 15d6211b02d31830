//! A notice as every channel starts from it: inert, and cut to size.

use super::AnswerTokens;
use crate::model::project::notice::{Notice, NoticeKind};
use crate::model::text;

const TITLE_CHARACTERS: usize = 100;
const LINK_BYTES: usize = 400;
const CUT: &str = "\n[cut short: `claude-watchdog why` shows all of it]";

/// A notice that is safe to show, before it is put into a channel's format.
#[derive(Clone, Debug)]
pub struct OutgoingNotice {
    pub(super) kind: NoticeKind,
    pub(super) title: String,
    pub(super) body: String,
    pub(super) link: Option<String>,
    pub(super) tokens: Option<AnswerTokens>,
}

/// How much of a body a channel takes, in the units in which it weighs characters.
#[derive(Clone, Copy)]
pub(super) struct Room {
    /// Past this many, a question is better read at a desk.
    pub parts: usize,
    pub each: usize,
    /// The last part may have less, since it also carries the buttons.
    pub last: usize,
}

impl Room {
    pub const fn even(parts: usize, each: usize) -> Self {
        Self {
            parts,
            each,
            last: each,
        }
    }
}

/// As much of a message as a channel takes at once.
pub(super) struct Part {
    pub title: String,
    pub body: String,
    pub is_last: bool,
    /// Whether the parts together hold the whole body.
    pub is_whole: bool,
}

impl OutgoingNotice {
    pub fn new(project: Option<&str>, notice: &Notice, tokens: Option<AnswerTokens>) -> Self {
        let title = match project {
            Some(project) => format!("{project}: {}", notice.title),
            None => notice.title.clone(),
        };
        let title = text::clip(&title, TITLE_CHARACTERS);
        let link = notice.link.as_deref().and_then(text::web_link);
        Self {
            kind: notice.kind,
            title: title.chars().take(TITLE_CHARACTERS).collect(),
            body: text::inert(notice.body.trim()),
            link: link.filter(|link| link.len() <= LINK_BYTES),
            tokens,
        }
    }

    /// Splits the body so that each part fits. Only a call for a person gets several parts; any
    /// other notice is cut short.
    pub(super) fn parts(&self, room: Room, weigh: impl Fn(char) -> usize) -> Vec<Part> {
        let most = match self.kind {
            NoticeKind::NeedsPerson => room.parts,
            _ => 1,
        };
        let mut bodies = Vec::new();
        let mut rest = self.body.as_str();
        while bodies.is_empty() || (bodies.len() < most && !rest.is_empty()) {
            let fits = |limit| break_point(rest, limit, &weigh) == rest.len();
            let limit = if fits(room.last) {
                room.last
            } else if bodies.len() + 1 == most {
                room.last - CUT.chars().map(&weigh).sum::<usize>()
            } else if fits(room.each) {
                // It is too long to be the last part, so some must be left for another.
                room.last
            } else {
                room.each
            };
            let (body, after) = rest.split_at(break_point(rest, limit, &weigh));
            bodies.push(body);
            rest = after;
        }
        let total = bodies.len();
        let is_whole = rest.is_empty();
        let part = |(number, body): (usize, &str)| Part {
            title: match total {
                1 => self.title.clone(),
                _ => format!("{} ({number}/{total})", self.title),
            },
            body: body.to_owned()
                + if number == total && !is_whole {
                    CUT
                } else {
                    ""
                },
            is_last: number == total,
            is_whole,
        };
        (1..).zip(bodies).map(part).collect()
    }
}

/// Where the first part ends: at a line's end, unless that would waste half of it.
fn break_point(text: &str, limit: usize, weigh: impl Fn(char) -> usize) -> usize {
    let mut weight = 0;
    let overflow = text.char_indices().find(|&(_, c)| {
        weight += weigh(c);
        weight > limit
    });
    let Some((end, _)) = overflow else {
        return text.len();
    };
    let line_end = text[..end].rfind('\n').filter(|at| *at > end / 2);
    line_end.map_or(end, |at| at + 1)
}

#[cfg(test)]
impl OutgoingNotice {
    pub(super) fn saying(kind: NoticeKind, body: &str) -> Self {
        Self::new(Some("shop"), &Notice::new(kind, "Title", body), None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROOM: Room = Room::even(4, 200);

    #[test]
    fn a_long_question_arrives_whole_in_numbered_parts() {
        let body = "é plan line\n".repeat(40);
        let parts = OutgoingNotice::saying(NoticeKind::NeedsPerson, &body).parts(ROOM, |_| 1);
        assert_eq!(parts[1].title, "shop: Title (2/3)");
        assert!(parts[0].is_whole && parts[0].body.ends_with("line\n"));
        let joined: String = parts.iter().map(|part| part.body.as_str()).collect();
        assert_eq!(joined, body.trim());
    }

    #[test]
    fn what_does_not_fit_says_so() {
        for (kind, count) in [(NoticeKind::Error, 1), (NoticeKind::NeedsPerson, 4)] {
            let parts = OutgoingNotice::saying(kind, &"x".repeat(5000)).parts(ROOM, |_| 1);
            assert_eq!(parts.len(), count);
            let last = parts.last().unwrap();
            assert!(!last.is_whole && last.body.ends_with(CUT) && last.body.len() == 200);
        }
    }

    #[test]
    fn only_web_links_are_kept() {
        let link = |link: &str| {
            let notice = Notice::new(NoticeKind::Error, "", "").with_link(Some(link.into()));
            OutgoingNotice::new(None, &notice, None).link
        };
        assert_eq!(link("javascript:alert(1)"), None);
        assert_eq!(link("https://h/a>b").unwrap(), "https://h/a%3Eb");
    }
}
