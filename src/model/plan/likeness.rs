//! Whether two texts are one todo, or one heading, in other words.

use std::collections::BTreeSet;

use crate::model::text::lists;

/// Words that nearly any todo may have, so that sharing them says nothing.
const COMMON: &str = "a an the and or of to in on for with by from into that it is are be as at so \
    add adds added make makes made create creates created implement implemented write wrote \
    written handle handled update updated build built support supported fix fixed ensure set up \
    use now new all";
const DONE: &str = "done complete completed finished x";
/// Words that excuse a todo, such as "skipped". They are cut short, since stems are compared.
const EXCUSES: &str =
    "skip skipp defer postp dropp cance later wont won not unnec obsol block parti";
const STEM_LETTERS: usize = 5;

/// The beginnings of a text's telling words.
pub type Stems = BTreeSet<String>;

fn words(text: &str) -> impl Iterator<Item = String> {
    // Some scripts put no space between words, so each of their signs counts as one.
    let spaced = text.chars().flat_map(|c| {
        let gap = (c >= '\u{2e80}').then_some(' ');
        gap.into_iter().chain(c.to_lowercase()).chain(gap)
    });
    let spaced: String = spaced.collect();
    let words = spaced.split(|c: char| !c.is_alphanumeric());
    let words = words.filter(|word| !word.is_empty()).map(String::from);
    Vec::from_iter(words).into_iter()
}

pub fn stems(text: &str) -> Stems {
    let stem = |word: String| {
        let letters = word.trim_end_matches('s').chars();
        letters.take(STEM_LETTERS).collect()
    };
    let telling: Stems = (words(text).filter(|word| !lists(COMMON, word)).map(stem)).collect();
    if telling.is_empty() {
        words(text).map(stem).collect()
    } else {
        telling
    }
}

/// In hundredths. `None` if they have too little in common to be the same todo.
pub fn likeness(old: &Stems, new: &Stems) -> Option<usize> {
    let shared = old.intersection(new).count();
    let score = 200 * shared / (old.len() + new.len()).max(1);
    // However long a remark that was added to it, the todo is still there.
    (score >= 50 || shared > 0 && shared == old.len()).then_some(score)
}

/// Whether the new words ask for less than the old, or excuse the work.
pub fn asks_less(old: &str, new: &str) -> bool {
    let old = stems(old);
    let new = stems(new);
    !old.is_subset(&new) || new.difference(&old).any(|stem| lists(EXCUSES, stem))
}

/// A heading less whatever marks it as done.
pub fn heading_key(title: &str) -> Vec<String> {
    words(title).filter(|word| !lists(DONE, word)).collect()
}
