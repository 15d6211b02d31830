//! Reading JSON whose shape may change under us.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

const MAX_FILE_BYTES: u64 = 8 << 20;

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
