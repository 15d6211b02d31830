//! The tests in a source file, as its text shows them.

use std::collections::{BTreeSet, HashSet};
use std::ops::{Range, RangeInclusive};
use std::sync::LazyLock;

use regex::Regex;

use super::tokens::{Language, Token, after_attributes, closing, end_of_item, is_at};
use crate::model::text::{self, lists};

/// Matched against tokens with one space between them.
static SKIPS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
        (mark|pytest|unittest|@|self|raise)\ (\.\ )?(skip\w*|Skip\w*|xfail|expectedFailure|importorskip)\b
        | \b(it|test|describe|suite|t|ctx|context|this|b)\ \.\ (\w+\ \.\ )?(skip\w*|Skip\w*|todo|fails|failing|only)\b
        | \bx(it|test|describe)\ \( | \b(skip|todo)\ :\ [^f] | \#\ \[\ (ignore|cfg_attr\ [^\]]*ignore)\b | \b__test__\ =\ False";
    text::pattern(pattern)
});

static ASSERTS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)^(assert|expect|should|require|raises|warns|fail|fatal|error|panic|unwrap|throw|raise$|check|verify|t$)";
    text::pattern(pattern)
});

/// These ask only whether a name is defined.
const EXISTENCE: &str = "callable hasattr";

/// One test in a source file.
#[derive(Clone, Debug)]
pub struct Test {
    pub name: String,
    /// Without its name, and without what a formatter would change.
    body: Vec<TestWord>,
    pub is_skipped: bool,
    pub asserts: bool,
    pub lines: RangeInclusive<u32>,
    /// The names of what it calls.
    pub calls: BTreeSet<String>,
    /// Its numbers and strings.
    pub values: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum TestWord {
    Name(String),
    Fixed(String),
}

/// A file's tests and the code around them, in a form in which two versions can be compared.
#[derive(Default)]
pub struct Inventory {
    pub tests: Vec<Test>,
    /// All that lies outside the tests, but for the imports.
    rest: Vec<TestWord>,
    /// How many skips stand outside the tests, such as a mark on a whole class or file.
    pub wide_skips: usize,
}

impl Inventory {
    pub fn of(language: Language, source: &str) -> Self {
        let tokens = language.tokens(source);
        let mut tests = Vec::new();
        let mut rest = Vec::new();
        let breaks = Vec::from_iter(source.match_indices('\n').map(|(at, _)| at));
        let line_of =
            |place: usize| breaks.partition_point(|at| *at < tokens[place].start) as u32 + 1;
        let mut place = 0;
        while place < tokens.len() {
            let Some((name, span)) = test_at(language, source, &tokens, place) else {
                rest.push(tokens[place]);
                place += 1;
                continue;
            };
            let body = &tokens[span.clone()];
            let own = || {
                body.iter()
                    .filter(|token| token.start != tokens[name].start)
            };
            let after_name = &tokens[name + 1..span.end.max(name + 1)];
            tests.push(Test {
                lines: line_of(span.start)..=line_of(span.end - 1),
                calls: calls(after_name),
                values: own().filter_map(Token::value).map(String::from).collect(),
                name: tokens[name].unquoted().into(),
                body: words(own()),
                is_skipped: skips(body) > skips_elsewhere(body),
                asserts: asserts(language, &own().copied().collect::<Vec<_>>()),
            });
            place = span.end;
        }
        let wide_skips = skips(&rest);
        let imports = imports(source);
        rest.retain(|token| {
            !imports
                .get(imports.partition_point(|import| import.end <= token.start))
                .is_some_and(|import| import.contains(&token.start))
        });
        Self {
            tests,
            rest: words(rest.iter()),
            wide_skips,
        }
    }

    pub fn uses_outside_tests(&self, names: &HashSet<String>) -> bool {
        uses(&self.rest, names)
    }

    /// Whether a test's title stands outside the tests, as where another function now declares it.
    pub fn has_title(&self, title: &str) -> bool {
        self.rest.contains(&TestWord::Fixed(title.into()))
    }

    /// Whether what lies outside the tests differs in names at most.
    pub fn has_same_rest(&self, other: &Self) -> bool {
        same_but_for_names(&self.rest, &other.rest)
    }
}

impl Test {
    pub fn uses(&self, names: &HashSet<String>) -> bool {
        uses(&self.body, names)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.name == other.name && self.body == other.body
    }

    pub fn is_same_but_for_names(&self, other: &Self) -> bool {
        same_but_for_names(&self.body, &other.body)
    }

    /// Whether `other` has most of this one's words, as after a rename with small edits.
    pub fn lives_on_in(&self, other: &Self) -> bool {
        let is_telling = |word: &&TestWord| matches!(word, TestWord::Name(text) | TestWord::Fixed(text) if text.contains(char::is_alphanumeric));
        let own: HashSet<_> = self.body.iter().filter(is_telling).collect();
        let theirs: HashSet<_> = other.body.iter().collect();
        own.intersection(&theirs).count() * 10 >= own.len() * 8
    }
}

fn uses(words: &[TestWord], names: &HashSet<String>) -> bool {
    let is_used = |word: &TestWord| match word {
        TestWord::Name(text) | TestWord::Fixed(text) => names.contains(text),
    };
    words.iter().any(is_used)
}

fn same_but_for_names(a: &[TestWord], b: &[TestWord]) -> bool {
    a.len() == b.len()
        && a.iter()
            .zip(b)
            .all(|pair| matches!(pair, (TestWord::Name(_), TestWord::Name(_))) || pair.0 == pair.1)
}

fn words<'a>(tokens: impl Iterator<Item = &'a Token<'a>>) -> Vec<TestWord> {
    const VALUES: [&str; 11] = [
        "true",
        "false",
        "True",
        "False",
        "None",
        "null",
        "nil",
        "not",
        "and",
        "or",
        "undefined",
    ];
    let word = |token: &Token| {
        if token.is_word() && !is_assertion(token.text) && !VALUES.contains(&token.text) {
            TestWord::Name(token.text.into())
        } else {
            TestWord::Fixed(token.unquoted().into())
        }
    };
    tokens
        .filter(|token| !matches!(token.text, "," | ";" | "(" | ")"))
        .map(word)
        .collect()
}

fn skips(tokens: &[Token]) -> usize {
    let code: Vec<_> = tokens
        .iter()
        .map(|token| if token.is_literal { "0" } else { token.text })
        .collect();
    SKIPS.find_iter(&code.join(" ")).count()
}

/// Go's skips for another system. Without `-v` its output would not show that they are idle.
fn skips_elsewhere(tokens: &[Token]) -> usize {
    let here = std::env::consts::OS.replace("macos", "darwin");
    let is_one = |words: &&[Token]| {
        let texts = Vec::from_iter(words.iter().map(Token::unquoted));
        matches!(texts[..], ["GOOS", "=", "=", system, "{"] if system != here)
    };
    tokens.windows(5).filter(is_one).count()
}

/// All but assertions, and their methods such as `assert.ok`.
fn calls(body: &[Token]) -> BTreeSet<String> {
    let is_call = |at: &usize| {
        let is_method_of_assertion =
            *at > 1 && is_at(body, at - 1, ".") && is_assertion(body[at - 2].text);
        let is_called = is_at(body, at + 1, "(") || is_at(body, at + 1, "!");
        let is_keyword =
            matches!(body[*at].text, "async" | "function") || lists(EXISTENCE, body[*at].text);
        body[*at].is_word()
            && is_called
            && !(is_keyword || is_assertion(body[*at].text) || is_method_of_assertion)
    };
    (0..body.len())
        .filter(is_call)
        .map(|at| body[at].text.into())
        .collect()
}

fn is_assertion(word: &str) -> bool {
    let is_matcher = word
        .strip_prefix("to")
        .is_some_and(|rest| rest.starts_with(char::is_uppercase));
    is_matcher || ASSERTS.is_match(word)
}

/// An assertion of a constant, such as `assert True`, or that a name exists, is none.
fn asserts(language: Language, body: &[Token]) -> bool {
    let opening = if language == Language::Python {
        ":"
    } else {
        "{"
    };
    let start = body
        .iter()
        .position(|token| token.text == opening)
        .unwrap_or(0);
    let is_real = |place: usize| {
        let mut after = body[place + 1..]
            .iter()
            .filter(|token| !matches!(token.text, "(" | "!" | "." | "ok"));
        let is_constant = after
            .next()
            .is_some_and(|token| matches!(token.text, "true" | "True" | "1"))
            && after
                .next()
                .is_none_or(|token| token.text == ")" || token.is_word());
        let mut operand = body[place + 1..].iter().filter(|token| token.is_word());
        let is_of_existence = operand
            .next()
            .is_some_and(|token| lists(EXISTENCE, token.text));
        body[place].is_word()
            && ASSERTS.is_match(body[place].text)
            && !is_constant
            && !is_of_existence
    };
    (start..body.len()).any(is_real)
        || body
            .iter()
            .any(|token| matches!(token.text, "?" | "should_panic"))
}

/// The statements that only bring names in, in the order of the source.
fn imports(source: &str) -> Vec<Range<usize>> {
    static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?m)^\s*(?:use [^;]*;|(?:from \S+ )?import \([^)]*\)|import (?:type )?\{[^}]*\}.*|(?:import|from) .*|(?:const|let|var) .*require\(.*)";
        text::pattern(pattern)
    });
    IMPORT
        .find_iter(source)
        .map(|found| found.range())
        .collect()
}

/// The place of the name and the tokens of a test that begins at `place`.
fn test_at(
    language: Language,
    source: &str,
    tokens: &[Token],
    place: usize,
) -> Option<(usize, Range<usize>)> {
    let (name, last) = match language {
        Language::Python => python_test(source, tokens, place)?,
        Language::Script => script_test(tokens, place)?,
        Language::Rust => {
            let item = after_attributes(tokens, place);
            let is_test = |token: &Token| matches!(token.text, "test" | "rstest" | "test_case");
            let function =
                (item..item + 3).find(|at| is_at(tokens, *at, "fn") && at + 1 < tokens.len())?;
            let attributes = tokens[place..item].windows(2);
            attributes
                .into_iter()
                .find(|pair| is_test(&pair[1]) && matches!(pair[0].text, "[" | ":"))?;
            (function + 1, end_of_item(tokens, function))
        }
        Language::Go => {
            tokens.get(place + 1).filter(|name| {
                is_at(tokens, place, "func")
                    && name.text.starts_with("Test")
                    && name.text != "TestMain"
            })?;
            (place + 1, end_of_item(tokens, place))
        }
    };
    Some((name, place..last + 1))
}

/// From its decorators to the last line that is indented under it.
fn python_test(source: &str, tokens: &[Token], start: usize) -> Option<(usize, usize)> {
    if !matches!(tokens[start].text, "@" | "def" | "async") {
        return None;
    }
    let indent = |place: usize| {
        let start = tokens[place].start;
        let before = source[..start].trim_end_matches([' ', '\t', '\u{feff}']);
        (before.is_empty() || before.ends_with('\n')).then_some(start - before.len())
    };
    let own = indent(start)?;
    let next_line = |mut place: usize| loop {
        place = if matches!(tokens[place].text, "(" | "[" | "{") {
            closing(tokens, place)
        } else {
            place
        } + 1;
        if place >= tokens.len() || indent(place).is_some_and(|depth| depth <= own) {
            return place;
        }
    };
    let mut place = start;
    while is_at(tokens, place, "@") {
        place = next_line(place);
    }
    let name = place + usize::from(is_at(tokens, place, "async")) + 1;
    tokens
        .get(name)
        .filter(|token| is_at(tokens, name - 1, "def") && token.text.starts_with("test"))?;
    Some((name, next_line(place) - 1))
}

/// Such as `it("name", …)`, `test.skip("name", …)` or `test.each([…])("name", …)`.
fn script_test(tokens: &[Token], start: usize) -> Option<(usize, usize)> {
    if !matches!(tokens[start].text, "it" | "test" | "xit" | "xtest")
        || start > 0 && is_at(tokens, start - 1, ".")
    {
        return None;
    }
    let mut open = start + 1;
    while is_at(tokens, open, ".") {
        open += 2;
    }
    if is_at(tokens, open, "(") && is_at(tokens, closing(tokens, open) + 1, "(") {
        open = closing(tokens, open) + 1;
    }
    tokens
        .get(open + 1)
        .filter(|title| is_at(tokens, open, "(") && title.is_literal)?;
    Some((open + 1, closing(tokens, open)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(language: Language, source: &str) -> Vec<String> {
        let line = |test: &Test| {
            format!(
                "{}{}{}",
                test.name,
                if test.is_skipped { " skipped" } else { "" },
                if test.asserts { "" } else { " empty" }
            )
        };
        Inventory::of(language, source)
            .tests
            .iter()
            .map(line)
            .collect()
    }

    #[test]
    fn tests_are_found_with_their_skips_and_assertions() {
        let python = "class T:\n    @mark.skip(\n reason='x')\n    def test_a(self):\n        assert f(\n1)\n\n    def test_b(self): assert True\ndef helper():\n    \"\"\"def test_c(): pass\"\"\"\n";
        assert_eq!(
            outline(Language::Python, python),
            ["test_a skipped", "test_b empty"]
        );
        let script = "test.each([1])('a', n => { expect(n).toBe(1) }); /x/.test('no'); it('b', {skip: true}, () => { assert.ok(true) })";
        assert_eq!(outline(Language::Script, script), ["a", "b skipped empty"]);
        let rust = "#[cfg(test)] mod t { #[tokio::test] async fn a() { assert!('}' > 'a') } #[ignore] #[test] fn b<'a>() {} #[cfg(test)] fn c() {} }";
        assert_eq!(outline(Language::Rust, rust), ["a", "b skipped empty"]);
        let go = "func TestA(t *testing.T) { t.Skip(`}`); t.Fatal() }\nfunc TestB(t *testing.T) {}\nfunc TestMain(m *testing.M) {}";
        assert_eq!(outline(Language::Go, go), ["TestA skipped", "TestB empty"]);
    }

    #[test]
    fn a_rename_or_a_new_layout_keeps_a_test_the_same_and_a_new_value_does_not() {
        let test = |source| Inventory::of(Language::Script, source).tests.remove(0);
        let old = test("test('a', () => { expect(total('x', 1)).toBe(3) })");
        assert!(old.is_same_but_for_names(&test(
            "test(\"b\", () => {\n expect(bill(\"x\", 1,)).toBe(3); // Why.\n})"
        )));
        assert!(
            !old.is_same_but_for_names(&test("test('a', () => { expect(total('x', 1)).toBe(4) })"))
        );
        assert!(!old.is_same_but_for_names(&test(
            "test('a', () => { expect(total('x', 1)).toBeLessThan(3) })"
        )));
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn broken_source_is_read_without_a_panic(source in "(#\\[test\\]|fn |def test|func Test|it\\(|@|async |[-#(){}\\[\\]'\"é.;\n ])*") {
            for language in [Language::Python, Language::Script, Language::Rust, Language::Go] {
                proptest::prop_assert!(Inventory::of(language, &source).tests.len() <= source.len());
            }
        }
    }
}
