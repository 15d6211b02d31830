//! The tokens behind the Approve and Deny buttons.
//!
//! A token is a keyed hash of one answer to one question, so nothing is stored, a restart keeps
//! it valid, and it dies with its question.

use std::{fs, io};

use crate::model::Choice;
use crate::platform::{self, Home};

const KEY_FILE: &str = "reply.key";

/// The secret that tokens are made with.
pub struct Key([u8; blake3::KEY_LEN]);

impl Key {
    /// Reads the key, or makes one if it is missing or damaged. This blocks.
    pub fn load(home: &Home) -> io::Result<Self> {
        let path = home.join(KEY_FILE);
        if let Some(key) = fs::read(&path).ok().and_then(|key| key.try_into().ok()) {
            return Ok(Self(key));
        }
        let mut key = [0; blake3::KEY_LEN];
        getrandom::fill(&mut key).map_err(io::Error::other)?;
        platform::write_private(&path, key)?;
        Ok(Self(key))
    }

    pub fn ticket(&self, project: &str, question: u64) -> Ticket {
        let token = |choice: &str| {
            let answer = format!("{choice} {question} {project}");
            blake3::keyed_hash(&self.0, answer.as_bytes())
        };
        Ticket {
            project: project.into(),
            approve: token("approve"),
            deny: token("deny"),
        }
    }
}

/// The right to answer one question.
#[derive(Clone, Debug)]
pub struct Ticket {
    project: String,
    approve: blake3::Hash,
    deny: blake3::Hash,
}

impl Ticket {
    /// What the Approve button posts.
    pub(super) fn approval(&self) -> String {
        format!("{} {}", self.approve, self.project)
    }

    /// What the Deny button posts.
    pub(super) fn denial(&self) -> String {
        format!("{} {}", self.deny, self.project)
    }

    /// What a reply says to this question, if it is genuine. Hashes compare in constant time.
    pub fn choice(&self, reply: &Reply) -> Option<Choice> {
        let approves = (reply.token == self.approve).then_some(Choice::Approve);
        approves.or((reply.token == self.deny).then_some(Choice::Deny(None)))
    }
}

/// A post on the reply topic. Anyone may have written it.
#[derive(Debug)]
pub struct Reply {
    pub project: String,
    token: blake3::Hash,
}

impl Reply {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (token, project) = text.split_once(' ')?;
        Some(Self {
            project: project.into(),
            token: token.parse().ok()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_gives_one_answer_to_one_question() {
        let key = Key([1; 32]);
        let ticket = key.ticket("my shop", 7);
        for (post, choice) in [
            (ticket.approval(), Choice::Approve),
            (ticket.denial(), Choice::Deny(None)),
        ] {
            let reply = Reply::parse(&post).unwrap();
            assert_eq!(reply.project, "my shop");
            assert_eq!(ticket.choice(&reply), Some(choice));
            let others = [
                key.ticket("my shop", 8),
                key.ticket("blog", 7),
                Key([2; 32]).ticket("my shop", 7),
            ];
            assert!(others.iter().all(|other| other.choice(&reply).is_none()));
        }
        assert!(Reply::parse("approve shop").is_none());
    }

    #[test]
    fn the_key_survives_a_restart_and_a_damaged_one_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        let first = Key::load(&home).unwrap().0;
        assert_eq!(Key::load(&home).unwrap().0, first);
        fs::write(home.join(KEY_FILE), "").unwrap();
        assert_ne!(Key::load(&home).unwrap().0, first);
    }
}
