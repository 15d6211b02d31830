//! A page's accessibility tree, in the one form that every driver gives it.

use std::ops::Range;

use crate::agents::claude::screen::{Wording, Wordings};

/// No conversation comes near this; a page that does is not read to its end.
pub const MOST_NODES: usize = 200_000;
/// Roles that run on within a line of text.
const INLINE_ROLES: [&str; 8] = [
    "text", "strong", "emphasis", "code", "link", "mark", "time", "deletion",
];

/// What a driver needs to find a node again.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Handle(pub Vec<i32>);

/// One element of a page's accessibility tree.
#[derive(Clone, Debug, Default)]
pub struct PageNode {
    pub depth: usize,
    /// An ARIA role, or `text`.
    pub role: String,
    pub name: String,
    /// What a field holds.
    pub value: String,
    /// The HTML attribute. Some things on the page have no other mark.
    pub classes: String,
    pub checked: bool,
    pub disabled: bool,
    pub handle: Handle,
}

/// A page's accessibility tree. The nodes lie in document order, so a subtree is a range.
#[derive(Debug, Default)]
pub struct PageTree {
    pub url: String,
    pub nodes: Vec<PageNode>,
}

/// A run of text, as it would stand in a paragraph or a list item.
#[derive(Debug)]
pub struct TextRun {
    /// Its first node.
    pub at: usize,
    pub text: String,
}

impl PageNode {
    /// Whether `role: name`, or a class as `.class`, matches.
    pub fn is(&self, wording: Wording, wordings: &Wordings) -> bool {
        let matches = |text: String| wordings.matches(wording, &text);
        let mut classes = self.classes.split_whitespace();
        self.role != "text"
            && (matches(format!("{}: {}", self.role, self.name.trim()))
                || classes.any(|class| matches(format!(".{class}"))))
    }

    fn is_inline(&self) -> bool {
        INLINE_ROLES.contains(&self.role.as_str())
    }
}

impl PageTree {
    pub fn subtree(&self, root: usize) -> Range<usize> {
        let depth = self.nodes[root].depth;
        let below = self.nodes[root + 1..].iter();
        root..root + 1 + below.take_while(|node| node.depth > depth).count()
    }

    pub fn parent(&self, child: usize) -> Option<usize> {
        let depth = self.nodes[child].depth;
        self.nodes[..child]
            .iter()
            .rposition(|node| node.depth < depth)
    }

    pub fn lines(&self) -> Vec<TextRun> {
        let mut lines: Vec<TextRun> = Vec::new();
        // The blocks that enclose the current node, and the one that the last text was in.
        let mut blocks: Vec<usize> = Vec::new();
        let mut last_block = None;
        for (at, node) in self.nodes.iter().enumerate() {
            while blocks
                .pop_if(|block| self.nodes[*block].depth >= node.depth)
                .is_some()
            {}
            if !node.is_inline() {
                blocks.push(at);
                last_block = None;
            } else if node.role == "text" {
                let block = Some(blocks.last().copied());
                match lines.last_mut() {
                    Some(line) if last_block == block => line.text.push_str(&node.name),
                    _ => lines.push(TextRun {
                        at,
                        text: node.name.clone(),
                    }),
                }
                last_block = block;
            }
        }
        for line in &mut lines {
            line.text = line.text.trim().to_owned();
        }
        lines.retain(|line| !line.text.is_empty());
        lines
    }
}
