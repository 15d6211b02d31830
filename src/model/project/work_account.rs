//! What a session has said of a phase's work, which a person reads in the morning.

use serde::{Deserialize, Serialize};

use crate::model::{Purpose, text};

/// Of a long summary, the first reply tells of the work as a whole, and the last ones of its state.
const FIRST_BYTES: usize = 4000;
const LAST_BYTES: usize = 4000;

/// The session's own words on a phase's work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Account")]
pub struct WorkAccount {
    /// Its replies before `answer`, in order. A later one adds to the earlier ones, since a caveat
    /// is seldom said twice.
    pub summary: String,
    /// What it last said when it was asked about the work, and changed nothing.
    pub answer: String,
}

impl WorkAccount {
    /// `has_work` says whether any turn so far has changed the folder.
    pub(super) fn hear(
        &mut self,
        reply: &str,
        asked: Option<Purpose>,
        changed_files: bool,
        has_work: bool,
    ) {
        use Purpose::{Background, Confirm, Findings, Loop, Review, Shipping};
        // A turn that only commits, like a loop's clean turn, has nothing to tell of the work.
        let is_beside_the_work = asked == Some(Shipping) || asked == Some(Loop) && has_work;
        if is_beside_the_work && !changed_files {
            return;
        }
        let earlier_answer = std::mem::take(&mut self.answer);
        self.add(&earlier_answer);
        let was_questioned = matches!(asked, Some(Confirm | Findings | Review | Background));
        if was_questioned && !changed_files && !self.summary.is_empty() {
            self.answer = reply.into();
        } else {
            self.add(reply);
        }
    }

    fn add(&mut self, reply: &str) {
        let reply = reply.trim();
        let is_repeated = format!("\n\n{}\n\n", self.summary).contains(&format!("\n\n{reply}\n\n"));
        if reply.is_empty() || is_repeated {
            return;
        }
        let all = format!("{}\n\n{reply}", self.summary);
        let all = all.trim();
        self.summary = if all.len() > FIRST_BYTES + LAST_BYTES {
            let first = text::first_lines(all, FIRST_BYTES).trim_end();
            format!("{first}\n\n…\n\n{}", text::last_lines(all, LAST_BYTES))
        } else {
            all.into()
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_reply_and_the_latest_outlast_any_number_of_turns() {
        let mut account = WorkAccount::default();
        account.hear("Caveat: no euros.", Some(Purpose::Opening), true, true);
        for turn in 0..2000 {
            account.hear(&format!("Fix {turn}."), Some(Purpose::Fix), true, true);
        }
        account.hear("I assumed UTC.", Some(Purpose::Confirm), false, true);
        account.hear("Committed.", Some(Purpose::Shipping), false, true);
        let WorkAccount { summary, answer } = account.clone();
        assert!(summary.starts_with("Caveat: no euros.") && summary.ends_with("Fix 1999."));
        assert!(summary.len() < 8100 && summary.matches('…').count() == 1);
        assert_eq!(answer, "I assumed UTC.");

        account.hear("Merged.", Some(Purpose::Shipping), true, true);
        assert!(account.summary.ends_with("I assumed UTC.\n\nMerged."));
    }
}
