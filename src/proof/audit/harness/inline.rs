//! Tests inside a source file: Rust's `#[cfg(test)]` items, and Vitest's `import.meta.vitest` blocks.

use std::ops::Range;

use crate::proof::audit::inventory::Inventory;
use crate::proof::audit::tokens::{Language, Token, after_attributes, closing, end_of_item, is_at};
use crate::workspace::checkpoints::Snapshot;

/// The new source with the old one's tests in place of its own. `None` if they are the same.
pub fn with_tests_of(language: Language, old: &str, new: &str) -> Option<String> {
    let original = test_code(language, old);
    let current = test_code(language, new);
    let words = |code| {
        language
            .tokens(code)
            .into_iter()
            .map(|token| token.text)
            .filter(|text| *text != ",")
    };
    if words(&original).eq(words(&current)) {
        return None;
    }
    Some(format!(
        "{}\n\n{original}\n",
        without_tests(language, new).trim_end()
    ))
}

/// What one side of a change has in a file, less its tests. Empty if it lacks the file.
pub fn product_code(side: &Snapshot, path: &str) -> String {
    let text = side.text(path).unwrap_or_default();
    match Language::of(path) {
        Some(language) => without_tests(language, &text),
        None => text,
    }
}

fn without_tests(language: Language, source: &str) -> String {
    let mut product = source.to_owned();
    for span in spans(language, source).into_iter().rev() {
        product.replace_range(span, "");
    }
    product
}

pub fn test_code(language: Language, source: &str) -> String {
    let parts: Vec<_> = spans(language, source)
        .into_iter()
        .map(|span| &source[span])
        .collect();
    parts.join("\n\n")
}

pub fn test_names(language: Language, source: &str) -> Vec<String> {
    let tests = Inventory::of(language, &test_code(language, source)).tests;
    tests.into_iter().map(|test| test.name).collect()
}

/// The file's outermost items that exist for tests alone.
fn spans(language: Language, source: &str) -> Vec<Range<usize>> {
    let item_at = match language {
        Language::Rust if source.contains("test") => rust_item,
        Language::Script if source.contains("import.meta.vitest") => vitest_block,
        _ => return Vec::new(),
    };
    let tokens = language.tokens(source);
    let mut spans = Vec::new();
    let mut place = 0;
    while let Some(token) = tokens.get(place) {
        place = if let Some(last) = item_at(&tokens, place) {
            spans.push(with_doc_comments(source, token.start)..tokens[last].end());
            last
        } else if matches!(token.text, "(" | "[" | "{") {
            closing(&tokens, place)
        } else {
            place
        } + 1;
    }
    spans
}

/// A doc comment that is left without its item does not compile.
fn with_doc_comments(source: &str, start: usize) -> usize {
    let lines = source[..start].split_inclusive('\n').rev();
    start
        - lines
            .take_while(|line| line.starts_with("///"))
            .map(str::len)
            .sum::<usize>()
}

fn rust_item(tokens: &[Token], place: usize) -> Option<usize> {
    let item = after_attributes(tokens, place);
    let attributes: String = tokens[place..item].iter().map(|token| token.text).collect();
    let signs = [
        "[cfg(test)]",
        "[cfg(all(test,",
        "[test]",
        "::test]",
        "::test(",
    ];
    let is_for_tests = signs.iter().any(|sign| attributes.contains(sign))
        || attributes.contains("cfg(all(") && attributes.contains(",test)");
    is_for_tests.then(|| end_of_item(tokens, item))
}

fn vitest_block(tokens: &[Token], place: usize) -> Option<usize> {
    let opening = ["if", "(", "import", ".", "meta", ".", "vitest"];
    let is_one = opening
        .iter()
        .zip(place..)
        .all(|(text, place)| is_at(tokens, place, text));
    is_one.then(|| end_of_item(tokens, place))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_tests_go_back() {
        let source = |code: &str, test: &str| {
            format!("/// Tests.\n#[cfg(test)]\nmod tests {{ {test} }}\nfn f() {{ {code} }}\n")
        };
        let mix = |new: &str| with_tests_of(Language::Rust, &source("1", "old"), new);
        assert_eq!(mix(&source("2", "old // Why.\n")), None);
        assert_eq!(
            mix(&source("2", "new")).unwrap(),
            "\nfn f() { 2 }\n\n/// Tests.\n#[cfg(test)]\nmod tests { old }\n"
        );
    }
}
