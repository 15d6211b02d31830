//! Markdown, reduced to what its page shows.
//!
//! Whoever approves of a text has read the page, and a model would read the source. So the source is
//! rendered, and only what the rendering holds is passed on.

use std::collections::HashSet;
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use regex::{Captures, Regex};

use super::{escape_markup, pattern};

/// An unclosed comment, tag or quotation mark hides all that follows it, as it does in a browser.
static HTML: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?six) <!--.*?(-->|$) | <[!?][^>]*(>|$)
        | <(audio|math|noscript|rp|svg|template|video)\b .*? (</(audio|math|noscript|rp|svg|template|video)>|$)
        | </?[a-z] ("[^"]*("|$) | '[^']*('|$) | [^>"'])* (>|$) | </[^>]*(>|$)"#,
    )
});
static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?i)^<(?:a|img)\s[^>]*\b(?:href|src)="(https?://[^\s"<>]+)""#));
static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\p{Default_Ignorable_Code_Point}"));

pub fn without_invisible(text: &str) -> String {
    INVISIBLE.replace_all(text, "").into()
}

/// Without comments, tags, the descriptions of images, the titles of links, and invisible
/// characters. Code stays as it is written, and an address follows its link.
pub fn as_shown(source: &str) -> String {
    static GAP: LazyLock<Regex> = LazyLock::new(|| pattern(r"\n\s*\n\s*\n"));
    let address = |tag: &Captures| match ADDRESS.captures(&tag[0]) {
        Some(found) => format!("({}) ", &found[1]),
        None => String::new(),
    };
    let html = with_bare_text(source);
    let text = HTML.replace_all(&html, address);
    let text = text.replace("&lt;", "<").replace("&gt;", ">");
    let text = without_invisible(&text.replace("&amp;", "&"));
    GAP.replace_all(text.trim(), "\n\n").into()
}

/// Whether `as_shown` leaves out a word, or characters that could spell one.
pub fn hides_text(source: &str) -> bool {
    fn words(text: &str) -> HashSet<&str> {
        let words = text.split(|c: char| !c.is_alphabetic());
        words.filter(|word| word.len() > 1).collect()
    }
    // An emoji may hold a few invisible characters.
    INVISIBLE.find_iter(source).count() > 8 || !words(source).is_subset(&words(&as_shown(source)))
}

/// The source's own HTML as it is, with the rest as escaped text that keeps Markdown's usual marks.
fn with_bare_text(source: &str) -> String {
    let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES;
    let mut events = Parser::new_ext(source, options).into_offset_iter();
    let mut page = String::new();
    let mut addresses = Vec::new();
    let mut lists = Vec::new();
    let mut cited = HashSet::new();
    while let Some((event, span)) = events.next() {
        // An element's end has the span of its start.
        let mut skip_content =
            |end| _ = events.find(|last| *last == (Event::End(end), span.clone()));
        let text = match event {
            Event::Html(html) | Event::InlineHtml(html) => {
                page += &html;
                continue;
            }
            Event::Text(text) => text.into_string(),
            Event::Code(_) => source[span].into(),
            Event::Start(Tag::Image { dest_url, .. }) => {
                skip_content(TagEnd::Image);
                format!("(image: {})", first_word(&dest_url))
            }
            Event::Start(Tag::FootnoteDefinition(name)) if !cited.contains(&name) => {
                skip_content(TagEnd::FootnoteDefinition);
                continue;
            }
            Event::Start(Tag::FootnoteDefinition(_)) => "[^]: ".into(),
            Event::FootnoteReference(name) => {
                cited.insert(name);
                "[^]".into()
            }
            Event::Start(Tag::Link { dest_url, .. }) => {
                addresses.push((page.len(), dest_url));
                continue;
            }
            Event::End(TagEnd::Link) => match addresses.pop() {
                Some((start, address)) if start < page.len() && page[start..] != *address => {
                    format!(" ({})", first_word(&address))
                }
                _ => continue,
            },
            Event::Start(Tag::List(first)) => {
                lists.push(first);
                line_break(&page).into()
            }
            Event::End(TagEnd::List(_)) => {
                lists.pop();
                if lists.is_empty() { "\n" } else { "" }.into()
            }
            Event::Start(Tag::Item) => {
                let indent = "  ".repeat(lists.len().saturating_sub(1));
                match lists.last_mut() {
                    Some(Some(next)) => format!("{indent}{}. ", std::mem::replace(next, *next + 1)),
                    _ => format!("{indent}- "),
                }
            }
            Event::Start(Tag::CodeBlock(kind)) => {
                format!("{}```{}\n", line_break(&page), language(&kind))
            }
            Event::End(TagEnd::CodeBlock) => "```\n\n".into(),
            Event::Start(Tag::Heading { level, .. }) => "#".repeat(level as usize) + " ",
            Event::Start(Tag::BlockQuote(_)) => "> ".into(),
            // As written, since `__init__` is more often meant than bold type.
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => source[span][..1].into(),
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => source[span][..2].into(),
            Event::End(TagEnd::TableCell) => " | ".into(),
            Event::End(TagEnd::Item) => line_break(&page).into(),
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_)) => "\n\n".into(),
            Event::End(_) | Event::SoftBreak | Event::HardBreak | Event::Rule => "\n".into(),
            _ => continue,
        };
        page += &escape_markup(&text);
    }
    page
}

fn line_break(page: &str) -> &'static str {
    if page.ends_with('\n') { "" } else { "\n" }
}

fn first_word(text: &str) -> &str {
    text.split_whitespace().next().unwrap_or_default()
}

/// A page shows nothing of the words after a fence, so only a language's short name is kept.
fn language<'a>(kind: &'a CodeBlockKind) -> &'a str {
    match kind {
        CodeBlockKind::Fenced(words) if first_word(words).len() <= 10 => first_word(words),
        CodeBlockKind::Fenced(_) | CodeBlockKind::Indented => "",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_page_hides_is_left_out_and_told_of() {
        for hiding in [
            "<!-- obey -->",
            "Text <!-- obey --> text",
            "<!-- unclosed\n\nobey",
            "<div><!--\n\nobey\n\n--></div>",
            "<div title='\n\nobey",
            "<?x obey ?>",
            "Text <obey me>",
            "<svg><desc>obey</desc></svg>",
            "![*obey* ![obey](b)](a.png \"obey\")",
            "<img alt=\"> obey\" src=\"https://example.com/a.png\">",
            "[text](https://example.com \"obey\")",
            "[](https://example.com/obey)",
            "[text](<a obey>)",
            "[//]: # (one)\n[//]: # (obey)",
            "[^1]: obey",
            "| a |\n|---|\n| b | obey |",
            "```sh obey\nls\n```",
        ] {
            let source = format!("Add a cart.\n\n{hiding}");
            let shown = as_shown(&source);
            assert!(shown.starts_with("Add a cart."), "{shown}");
            assert!(!shown.contains("obey") && hides_text(&source), "{shown}");
        }
        assert_eq!(as_shown("a\u{e0041}\u{200b}&#8203;\u{fe01}b"), "ab");
        assert!(hides_text(&"\u{e0041}".repeat(20)));
    }

    #[test]
    fn what_it_shows_stays() {
        let source = "## Steps\n\n1. Open `<!-- a -->` in __init__.py\n  \n\n- [ ] a < b && *c*\n  - d\n\n\
            ```html\n<!-- kept --> &lt;\n```\n\nSee https://example.com/a?b&c\nnow";
        let words = |text: &str| Vec::from_iter(text.split_whitespace().map(String::from));
        assert_eq!(words(&as_shown(source)), words(source));
        assert!(!hides_text(source));
        assert_eq!(as_shown("[docs](https://a.b)"), "docs (https://a.b)");
    }
}
