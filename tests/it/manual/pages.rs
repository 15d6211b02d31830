//! The README, and the pages under `docs/`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::repository;
use crate::support::Sandbox;

/// Half an hour's reading.
const MOST_WORDS_IN_THE_GUIDE: usize = 7_000;

fn pages_under(folder: &Path) -> Vec<PathBuf> {
    let mut pages = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            pages.extend(pages_under(&path));
        } else if path.extension().is_some_and(|extension| extension == "md") {
            pages.push(path);
        }
    }
    pages
}

fn every_page() -> Vec<PathBuf> {
    let mut pages = pages_under(&repository().join("docs"));
    pages.push(repository().join("README.md"));
    pages
}

fn read(page: &Path) -> String {
    fs::read_to_string(page).unwrap()
}

fn events(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES)
}

/// Each file that a page links to or shows, with the anchor in it, which may be empty.
fn relative_links(page: &Path) -> Vec<(PathBuf, String)> {
    let mut links = Vec::new();
    for event in events(&read(page)) {
        if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            && !dest_url.contains("://")
        {
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = match file {
                "" => page.to_owned(),
                _ => page.parent().unwrap().join(file),
            };
            links.push((target, anchor.to_owned()));
        }
    }
    links
}

/// The anchor of each heading, as GitHub makes it.
fn anchors(text: &str) -> Vec<String> {
    let mut anchors = Vec::new();
    for (event, range) in events(text).into_offset_iter() {
        if let Event::Start(Tag::Heading { .. }) = event {
            let title = text[range].trim_start_matches('#').trim();
            let mut anchor = title.to_lowercase().replace(' ', "-");
            anchor.retain(|sign| sign.is_alphanumeric() || "-_".contains(sign));
            anchors.push(anchor);
        }
    }
    anchors
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let mut broken = Vec::new();
    for page in every_page() {
        for (target, anchor) in relative_links(&page) {
            let is_there =
                target.exists() && (anchor.is_empty() || anchors(&read(&target)).contains(&anchor));
            if !is_there {
                broken.push(format!("{}: {}#{anchor}", page.display(), target.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let links = relative_links(&repository().join("README.md"));
    let linked = BTreeSet::from_iter(links.into_iter().map(|(target, _)| target));
    for page in pages_under(&repository().join("docs")) {
        assert!(linked.contains(&page), "{}", page.display());
    }
}

#[test]
fn the_guide_is_short() {
    let pages = pages_under(&repository().join("docs/guide"));
    let words = |page: &PathBuf| read(page).split_whitespace().count();
    let total: usize = pages.iter().map(words).sum();
    assert!(total <= MOST_WORDS_IN_THE_GUIDE, "{total} words");
}

/// The arguments of a line that shows a command of ours, up to those that are for the shell or the agent.
fn arguments_shown(line: &str) -> Option<Vec<String>> {
    let line = line.trim_start_matches([' ', '$']);
    let words = shell_words::split(line.strip_prefix("claude-watchdog ")?).unwrap();
    let is_ours = |word: &String| !["--", ">", "<", "&&"].contains(&word.as_str());
    Some(words.into_iter().take_while(is_ours).collect())
}

#[test]
fn every_example_has_only_commands_and_flags_that_exist() {
    let mut examples = BTreeSet::new();
    for page in every_page() {
        examples.extend(read(&page).lines().filter_map(arguments_shown));
    }
    assert!(examples.len() > 50, "{examples:?}");
    let sandbox = Sandbox::new();
    for example in &examples {
        // It takes any words for its prompt, even `--help`.
        if example.starts_with(&["loop".into(), "start".into()]) {
            continue;
        }
        // The words before `--help` are parsed, and nothing is run.
        let args = Vec::from_iter(example.iter().map(String::as_str).chain(["--help"]));
        sandbox.run(&args).success().says("Usage:");
    }
}
