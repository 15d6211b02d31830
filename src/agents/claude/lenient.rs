//! Reading JSON whose shape may change under us.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use bstr::ByteSlice;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

const MAX_FILE_BYTES: u64 = 8 << 20;

/// Reads JSON that JavaScript wrote, in which a string may hold half a character.
pub fn parse<T: DeserializeOwned>(json: impl AsRef<[u8]>) -> serde_json::Result<T> {
    serde_json::from_slice(mended(&json.as_ref().to_str_lossy()).as_bytes())
}

/// JavaScript can cut a string between the halves of a surrogate pair, and writes the half as an
/// escape that serde_json refuses. Each such escape becomes that of `�`.
pub fn mended(json: &str) -> Cow<'_, str> {
    const ESCAPE: usize = r"\uXXXX".len();
    let unit = |at: usize| {
        let digits = json.get(at..at + ESCAPE)?.strip_prefix(r"\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let mut mended = Cow::Borrowed(json);
    let mut pair_end = 0;
    for at in json.as_bytes().find_iter(r"\u") {
        let backslashes = json[..at].bytes().rev().take_while(|byte| *byte == b'\\');
        if at < pair_end || backslashes.count() % 2 == 1 {
            continue;
        }
        match (unit(at), unit(at + ESCAPE)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => pair_end = at + 2 * ESCAPE,
            (Some(0xd800..0xe000), _) => mended.to_mut().replace_range(at..at + ESCAPE, r"\ufffd"),
            _ => {}
        }
    }
    mended
}

/// For `deserialize_with`: a field of an unexpected shape costs that field, not the whole value.
pub fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    let raw = <&RawValue>::deserialize(deserializer)?;
    Ok(serde_json::from_str(raw.get()).unwrap_or_default())
}

/// The text of a file that has no reason to be large.
pub fn read_small(path: &Path) -> io::Result<String> {
    let mut text = String::new();
    let mut file = File::open(path)?.take(MAX_FILE_BYTES);
    file.read_to_string(&mut text)?;
    if file.limit() == 0 {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_pair_is_replaced_and_nothing_else_is() {
        for (json, text) in [
            (r#""done \ud83d""#, "done �"),
            (r#""\uDE00 é""#, "� é"),
            (r#""\ud83d\ud83d\ude00\ude00""#, "�😀�"),
            (r#""\ud83d\u0041""#, "�A"),
            (r#""\\ud83d""#, r"\ud83d"),
            (r#""\\\ud83d\\ude00""#, r"\�\ude00"),
        ] {
            assert_eq!(parse::<String>(json).unwrap(), text, "{json}");
        }
        assert!(parse::<String>(r#""\ud8é""#).is_err());
    }
}
