//! Splits what a person typed after `/watchdog:start`.
//!
//! It is prose, not a shell line: nothing is expanded, an apostrophe is no error, and the words
//! can be joined again exactly as they were.

const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('`', '`')];

/// One word of a prompt or its options, both as typed and as meant.
pub struct TypedWord {
    /// As typed, with the space before it.
    pub typed: String,
    /// Without its quotes.
    pub value: String,
    pub quoted: bool,
}

impl TypedWord {
    /// A word that a shell has already split and unquoted.
    pub fn from_argument(argument: &str) -> Self {
        Self {
            typed: format!(" {argument}"),
            value: argument.into(),
            quoted: argument.contains(char::is_whitespace),
        }
    }

    /// A quoted word that looks like an option is none.
    pub fn starts_with_dash(&self) -> bool {
        self.typed.trim_start().starts_with(['-', '–', '—'])
    }
}

pub fn split(text: &str) -> Vec<TypedWord> {
    let mut words = Vec::new();
    let mut rest = text.trim_end();
    while !rest.is_empty() {
        let word = rest.trim_start();
        let plain = word.split(char::is_whitespace).next().unwrap_or_default();
        let (name, after) = match plain.find('=') {
            Some(equals) if plain.starts_with("--") => word.split_at(equals + 1),
            _ => ("", word),
        };
        let (value, left, quoted) = match unquote(after) {
            Some((inside, left)) => (format!("{name}{inside}"), left, true),
            None => (plain.into(), &word[plain.len()..], false),
        };
        let typed = rest[..rest.len() - left.len()].into();
        words.push(TypedWord {
            typed,
            value,
            quoted,
        });
        rest = left;
    }
    words
}

/// What the quotes that `text` starts with hold, and what follows them.
fn unquote(text: &str) -> Option<(String, &str)> {
    let (inside, close) = QUOTES
        .iter()
        .find_map(|&(open, close)| Some((text.strip_prefix(open)?, close)))?;
    let escaped = format!("\\{close}");
    inside.match_indices(close).find_map(|(end, mark)| {
        let held = &inside[..end];
        let left = &inside[end + mark.len()..];
        let closes = !held.ends_with('\\') && !left.starts_with(char::is_alphanumeric);
        closes.then(|| (held.replace(&escaped, mark), left))
    })
}
