//! The headings and checkboxes of a Markdown text.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use crate::model::plan::Todo;
use crate::model::text::one_line;

pub struct Heading {
    pub level: HeadingLevel,
    pub title: String,
    pub span: Range<usize>,
}

/// Code blocks and HTML comments contribute nothing.
#[derive(Default)]
pub struct Outline {
    pub headings: Vec<Heading>,
    todos: Vec<(usize, Todo)>,
}

impl Outline {
    pub fn of(text: &str) -> Self {
        let options = Options::ENABLE_TASKLISTS | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
        let mut events = Parser::new_ext(text, options).into_offset_iter();
        let mut outline = Self::default();
        while let Some((event, span)) = events.next() {
            match event {
                Event::Start(Tag::Heading { level, .. }) => {
                    let title = words(&mut events);
                    outline.headings.push(Heading { level, title, span });
                }
                Event::TaskListMarker(done) => {
                    let text = words(&mut events);
                    outline.todos.push((span.start, Todo { text, done }));
                }
                _ => {}
            }
        }
        outline
    }

    /// What follows a heading, up to the next one that is not beneath it.
    pub fn section(&self, heading: &Heading) -> Range<usize> {
        let start = heading.span.end;
        let later = &self.headings[self.headings.partition_point(|h| h.span.start < start)..];
        let next = later.iter().find(|next| next.level <= heading.level);
        start..next.map_or(usize::MAX, |next| next.span.start)
    }

    pub fn todos(&self, within: Range<usize>) -> impl Iterator<Item = &Todo> {
        let index = |offset| self.todos.partition_point(|(at, _)| *at < offset);
        let todos = &self.todos[index(within.start)..index(within.end)];
        todos.iter().map(|(_, todo)| todo)
    }
}

/// The plain text up to the end of the current block, or the start of one inside it.
fn words<'a>(events: &mut impl Iterator<Item = (Event<'a>, Range<usize>)>) -> String {
    let mut text = String::new();
    for (event, _) in events {
        match event {
            Event::Text(part) | Event::Code(part) | Event::InlineHtml(part) => text += &part,
            Event::SoftBreak | Event::HardBreak => text += " ",
            Event::Start(Tag::List(_) | Tag::CodeBlock(_) | Tag::BlockQuote(_))
            | Event::End(TagEnd::Heading(_) | TagEnd::Paragraph | TagEnd::Item) => break,
            _ => {}
        }
    }
    one_line(&text)
}
