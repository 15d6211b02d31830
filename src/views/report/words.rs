//! What the person and the session have said of the work, in their own words.

use super::RunStory;
use super::sections::Passage;
use crate::model::WorkAccount;
use crate::views::Tone;

impl RunStory {
    /// The task, and what the person has sent since.
    pub(super) fn request(&self) -> Vec<Passage> {
        let task = self.task().map(Passage::Quote);
        task.into_iter().chain(self.later_words()).collect()
    }

    pub(super) fn later_words(&self) -> Vec<Passage> {
        let sent = self
            .state
            .run
            .latest()
            .into_iter()
            .flat_map(|run| &run.words);
        let mut blocks = Vec::from_iter(sent.filter_map(|(_, words)| Passage::quote(words)));
        if !blocks.is_empty() {
            blocks.insert(0, Passage::Line(Tone::Quiet, "You sent later:".into()));
        }
        blocks
    }

    /// The session's account of each phase. `has_findings` says that its last answer is shown with those.
    pub(super) fn accounts(&self, has_findings: bool) -> Vec<Passage> {
        let Some(run) = self.state.run.latest() else {
            return Vec::new();
        };
        let earlier = self
            .history
            .phases
            .split_last()
            .map_or(&[][..], |(_, earlier)| earlier);
        let mut blocks = Vec::new();
        for phase in earlier {
            let account = phase.account.iter();
            blocks.extend(account.flat_map(|account| told(Some(&phase.name), account, true)));
        }
        let name = (!earlier.is_empty()).then_some(run.phase.name.as_str());
        blocks.extend(told(name, &run.phase.account, !has_findings));
        blocks
    }
}

fn told(phase: Option<&str>, account: &WorkAccount, with_answer: bool) -> Vec<Passage> {
    let Some(summary) = Passage::quote(&account.summary) else {
        return Vec::new();
    };
    let mut blocks = Vec::from_iter(phase.map(|name| Passage::plain(format!("{name}:"))));
    blocks.push(summary);
    let is_news = with_answer && !account.summary.contains(account.answer.trim());
    if let Some(answer) = Passage::quote(&account.answer).filter(|_| is_news) {
        let lead_in = "Asked about the work, it added:";
        blocks.extend([Passage::Line(Tone::Quiet, lead_in.into()), answer]);
    }
    blocks
}
