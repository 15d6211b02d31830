//! The tokens behind the Approve and Deny buttons.
//!
//! A token is a keyed hash of one answer to one question, so nothing is stored, a restart keeps
//! it valid, and it dies with its question.

use std::{fs, io};

use crate::model::Choice;
use crate::platform::{self, Home};

const KEY_FILE: &str = "reply.key";

/// The secret that tokens are made with.
pub struct TokenKey([u8; blake3::KEY_LEN]);

impl TokenKey {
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

    pub fn tokens(&self, project: &str, question: u64) -> AnswerTokens {
        let token = |choice: &str| {
            let answer = format!("{choice} {question} {project}");
            blake3::keyed_hash(&self.0, answer.as_bytes())
        };
        AnswerTokens {
            project: project.into(),
            approve: token("approve"),
            deny: token("deny"),
        }
    }
}

/// The two tokens of one question. Whoever has one may give that answer.
#[derive(Clone, Debug)]
pub struct AnswerTokens {
    project: String,
    approve: blake3::Hash,
    deny: blake3::Hash,
}

impl AnswerTokens {
    /// What the Approve button posts.
    pub(super) fn approval(&self) -> String {
        format!("{} {}", self.approve, self.project)
    }

    /// What the Deny button posts.
    pub(super) fn denial(&self) -> String {
        format!("{} {}", self.deny, self.project)
    }

    /// What a reply says to this question, if it is genuine. Hashes compare in constant time.
    pub fn choice(&self, reply: &ButtonPress) -> Option<Choice> {
        let approves = (reply.token == self.approve).then_some(Choice::Approve);
        approves.or((reply.token == self.deny).then_some(Choice::Deny(None)))
    }
}

/// A post on the reply topic. Anyone may have written it.
#[derive(Debug)]
pub struct ButtonPress {
    pub project: String,
    token: blake3::Hash,
}

impl ButtonPress {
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
        let key = TokenKey([1; 32]);
        let tokens = key.tokens("my shop", 7);
        for (post, choice) in [
            (tokens.approval(), Choice::Approve),
            (tokens.denial(), Choice::Deny(None)),
        ] {
            let reply = ButtonPress::parse(&post).unwrap();
            assert_eq!(reply.project, "my shop");
            assert_eq!(tokens.choice(&reply), Some(choice));
            let others = [
                key.tokens("my shop", 8),
                key.tokens("blog", 7),
                TokenKey([2; 32]).tokens("my shop", 7),
            ];
            assert!(others.iter().all(|other| other.choice(&reply).is_none()));
        }
        assert!(ButtonPress::parse("approve shop").is_none());
    }

    #[test]
    fn the_key_survives_a_restart_and_a_damaged_one_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        let first = TokenKey::load(&home).unwrap().0;
        assert_eq!(TokenKey::load(&home).unwrap().0, first);
        fs::write(home.join(KEY_FILE), "").unwrap();
        assert_ne!(TokenKey::load(&home).unwrap().0, first);
    }
}
