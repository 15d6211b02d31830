//! Reads a session's page from its accessibility tree.
//!
//! Invariant: words in the conversation are never taken for a control, a sign-in or a card, and
//! for a banner only when they stand alone at its very end.

#[cfg(test)]
mod tests;

use std::ops::Range;

use super::Error;
use super::tree::{Handle, PageTree, TextRun};
use crate::agents::claude::Zone;
use crate::agents::claude::screen::{Wording, Wordings};
use crate::model::plan::Todo;
use crate::model::{Failure, Time};

/// What a session's page shows at one instant.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WebPage {
    pub draft: Option<String>,
    pub busy: bool,
    /// The text of the approval card or dialog that is open.
    pub card: Option<String>,
    /// `None` if no list shows, which may be because it has scrolled away.
    pub todos: Option<Vec<Todo>>,
    pub failure: Option<Failure>,
    /// A person stopped the last turn.
    pub interrupted: bool,
    /// The user's turns that show, oldest first.
    pub prompts: Vec<String>,
    /// What follows the last of them, a line of text to a line.
    pub reply: String,
    /// The branch that the session says it works on.
    pub branch: Option<String>,
    pub warnings: Vec<String>,
    pub(super) composer: Handle,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum PageRegion {
    /// Around the conversation, where only the page itself writes.
    Frame,
    Prompt,
    Reply,
    /// A button's label, a draft, a card or the list of other sessions.
    Aside,
}

struct PageReader<'a> {
    tree: &'a PageTree,
    wordings: &'a Wordings,
    lines: Vec<TextRun>,
    places: Vec<PageRegion>,
}

impl WebPage {
    pub(super) fn read(
        tree: &PageTree,
        wordings: &Wordings,
        now: Time,
        zone: &Zone,
    ) -> Result<Self, Error> {
        let mut reader = PageReader {
            tree,
            wordings,
            lines: tree.lines(),
            places: vec![PageRegion::Frame; tree.nodes.len()],
        };
        let transcript = reader.all(Wording::PageTranscript).next();
        reader.place(transcript.map(|at| tree.subtree(at)), PageRegion::Reply);
        let turns: Vec<_> = reader.subtrees(Wording::PageUserTurn);
        reader.place(turns.clone(), PageRegion::Prompt);
        reader.place(reader.subtrees(Wording::PageSidebar), PageRegion::Aside);
        let card = reader.card();
        let composer = reader.in_frame(Wording::PageComposer).last();
        let busy = reader
            .in_frame(Wording::PageStop)
            .any(|at| !tree.nodes[at].disabled);
        let meters = reader.in_frame(Wording::PageMeter);
        let warnings = meters.map(|at| tree.nodes[at].name.clone()).collect();
        reader.place(composer.map(|at| tree.subtree(at)), PageRegion::Aside);
        reader.place(card.clone(), PageRegion::Aside);

        // A modal dialog hides the rest of the page from the tree.
        let is_session = card.is_some() || (transcript.is_some() && composer.is_some());
        if let Some(obstacle) = reader.obstacle(is_session) {
            return Err(obstacle);
        }
        let branch = reader.branch();
        reader.place(reader.buttons(), PageRegion::Aside);
        let reply = reader.reply(turns.last().map_or(0, |turn| turn.end));
        let composer = composer
            .map(|at| tree.nodes[at].clone())
            .unwrap_or_default();
        Ok(Self {
            draft: Some(composer.value.trim().to_owned()).filter(|text| !text.is_empty()),
            busy,
            card: card.map(|card| reader.text(card)),
            todos: reader.todos(),
            failure: reader.failure(&reply, now, zone),
            interrupted: reply
                .last()
                .is_some_and(|line| reader.says(Wording::Interrupted, line)),
            prompts: turns.into_iter().map(|turn| reader.text(turn)).collect(),
            reply: joined(reply),
            branch,
            warnings,
            composer: composer.handle,
        })
    }

    /// Whether a message with this marker is in the conversation.
    pub fn shows(&self, marker: &str) -> bool {
        self.prompts.iter().any(|prompt| prompt.contains(marker)) || self.reply.contains(marker)
    }
}

fn joined<'a>(lines: impl IntoIterator<Item = &'a TextRun>) -> String {
    let texts: Vec<_> = lines.into_iter().map(|line| line.text.as_str()).collect();
    texts.join("\n")
}

impl PageReader<'_> {
    fn all(&self, wording: Wording) -> impl Iterator<Item = usize> {
        let nodes = self.tree.nodes.iter().enumerate();
        nodes.filter_map(move |(at, node)| node.is(wording, self.wordings).then_some(at))
    }

    fn in_frame(&self, wording: Wording) -> impl Iterator<Item = usize> {
        self.all(wording)
            .filter(|&at| self.places[at] == PageRegion::Frame)
    }

    fn subtrees(&self, wording: Wording) -> Vec<Range<usize>> {
        self.all(wording).map(|at| self.tree.subtree(at)).collect()
    }

    fn buttons(&self) -> Vec<Range<usize>> {
        let buttons = (0..self.places.len()).filter(|&at| self.tree.nodes[at].role == "button");
        buttons.map(|at| self.tree.subtree(at)).collect()
    }

    fn place(&mut self, subtrees: impl IntoIterator<Item = Range<usize>>, place: PageRegion) {
        for subtree in subtrees {
            self.places[subtree].fill(place);
        }
    }

    fn lines_in(&self, place: PageRegion) -> impl Iterator<Item = &TextRun> {
        self.lines
            .iter()
            .filter(move |line| self.places[line.at] == place)
    }

    fn says(&self, wording: Wording, line: &TextRun) -> bool {
        self.wordings.matches(wording, &line.text)
    }

    fn text(&self, subtree: Range<usize>) -> String {
        joined(self.lines.iter().filter(|line| subtree.contains(&line.at)))
    }

    fn obstacle(&self, is_session: bool) -> Option<Error> {
        let shows = |wording| {
            self.lines_in(PageRegion::Frame)
                .any(|line| self.says(wording, line))
        };
        let title = self.tree.nodes.first().map_or("", |root| &root.name);
        if shows(Wording::PageExpired) {
            Some(Error::Expired)
        } else if is_session {
            None
        } else if shows(Wording::PageBotCheck)
            || self.wordings.matches(Wording::PageBotCheck, title)
        {
            Some(Error::BotCheck)
        } else if shows(Wording::PageSignIn) {
            Some(Error::SignIn)
        } else {
            Some(Error::Unrecognised)
        }
    }

    /// Known by its own mark or, should that change, by its buttons.
    fn card(&self) -> Option<Range<usize>> {
        let is_live =
            |&at: &usize| self.places[at] != PageRegion::Aside && !self.tree.nodes[at].disabled;
        let root = self.all(Wording::PageCard).find(is_live).or_else(|| {
            let button = self.all(Wording::PageCardButton).find(is_live)?;
            self.tree.parent(button)
        })?;
        Some(self.tree.subtree(root))
    }

    fn branch(&self) -> Option<String> {
        let mut lines = self.lines_in(PageRegion::Frame);
        let line = lines.find(|line| self.says(Wording::PageBranch, line))?;
        Some(line.text.clone())
    }

    fn reply(&self, from: usize) -> Vec<&TextRun> {
        self.lines_in(PageRegion::Reply)
            .filter(|line| line.at >= from)
            .collect()
    }

    fn failure(&self, reply: &[&TextRun], now: Time, zone: &Zone) -> Option<Failure> {
        let closing = match reply {
            [.., before, _] if before.text.ends_with(':') => None,
            [.., last] => Some(*last).filter(|line| !self.is_quoted(line)),
            [] => None,
        };
        let mut banners = self.lines_in(PageRegion::Frame).chain(closing);
        banners.find_map(|line| self.wordings.failure(&line.text, now, zone))
    }

    fn is_quoted(&self, line: &TextRun) -> bool {
        let mut ancestors = std::iter::successors(Some(line.at), |&at| self.tree.parent(at));
        ancestors.any(|at| self.tree.nodes[at].is(Wording::PageQuote, self.wordings))
    }

    /// The checkboxes under the last todo heading that has any.
    fn todos(&self) -> Option<Vec<Todo>> {
        let lines = self.lines.iter().rev();
        let mut headings = lines.filter(|line| self.says(Wording::PageTodos, line));
        headings.find_map(|heading| {
            let nodes = &self.tree.nodes;
            let is_box = |&at: &usize| nodes[at].role == "checkbox";
            let first = (heading.at..nodes.len()).find(is_box)?;
            // The list is the smallest part of the page that holds both.
            let mut ancestors = std::iter::successors(Some(first), |&at| self.tree.parent(at));
            let list = self.tree.subtree(ancestors.find(|&at| at < heading.at)?);
            let is_own = matches!(self.places[first], PageRegion::Reply | PageRegion::Frame);
            let boxes = (first..list.end).filter(is_box);
            is_own.then(|| boxes.map(|at| self.todo(at)).collect())
        })
    }

    /// A checkbox with no name stands before its text.
    fn todo(&self, at: usize) -> Todo {
        let checkbox = &self.tree.nodes[at];
        let beside = || self.lines.iter().find(|line| line.at > at);
        let text = match checkbox.name.trim() {
            "" => beside().map_or("", |line| &line.text),
            name => name,
        };
        Todo {
            text: text.to_owned(),
            done: checkbox.checked,
        }
    }
}
