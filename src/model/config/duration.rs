//! How a duration is spelled in a config and on the command line.

use std::borrow::Cow;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Keeps a deadline's arithmetic far from overflow.
const LONGEST: Duration = Duration::from_hours(24 * 366);

/// A text that spells no duration that we accept.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "expected a duration of up to a year, such as 45s, 10m, 2h30m or 00:10:00 \
     (a bare number is minutes)"
)]
pub struct BadDuration;

/// Reads `2h30m`, `1.5 hours`, a bare number of minutes, or .NET's `[d.]hh:mm[:ss]`.
pub fn parse(text: &str) -> Result<Duration, BadDuration> {
    // In lower case, because `10M` would otherwise be ten months.
    let text = text.trim().to_lowercase();
    let duration = match text.parse::<f64>() {
        Ok(minutes) => Duration::try_from_secs_f64(minutes * 60.0).ok(),
        Err(_) if text.contains(':') => time_span(&text),
        Err(_) => humantime::parse_duration(&text).ok(),
    };
    duration.filter(|d| *d <= LONGEST).ok_or(BadDuration)
}

fn time_span(text: &str) -> Option<Duration> {
    let (first, rest) = text.split_once(':')?;
    let (days, hours) = first.split_once('.').unwrap_or(("0", first));
    let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
    let whole = |digits: &str| digits.parse::<u16>().ok().map(u64::from);
    let minutes = whole(minutes).filter(|minutes| *minutes < 60)?;
    let seconds = seconds.parse().ok().filter(|seconds| *seconds < 60.0)?;
    let hours = whole(days)? * 24 + whole(hours)?;
    Some(Duration::from_mins(hours * 60 + minutes) + Duration::try_from_secs_f64(seconds).ok()?)
}

/// The exact spelling that `parse` reads back, such as `2h30m`.
pub fn spell(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let nanos = u64::from(duration.subsec_nanos());
    let parts = [
        (seconds / 3600, "h"),
        (seconds / 60 % 60, "m"),
        (seconds % 60, "s"),
        (nanos / 1_000_000, "ms"),
        (nanos % 1_000_000, "ns"),
    ];
    let used = parts.into_iter().filter(|(count, _)| *count > 0);
    let text: String = used.map(|(count, unit)| format!("{count}{unit}")).collect();
    if text.is_empty() { "0s".into() } else { text }
}

/// A duration in JSON.
pub(super) struct Spelled(Duration);

impl Serialize for Spelled {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&spell(self.0))
    }
}

impl<'de> Deserialize<'de> for Spelled {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        parse(&text).map(Self).map_err(de::Error::custom)
    }
}

impl schemars::JsonSchema for Spelled {
    fn schema_name() -> Cow<'static, str> {
        "Duration".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": ["string", "number"], "format": "time-span"})
    }
}

pub(super) fn serialize<S: Serializer>(value: &Duration, to: S) -> Result<S::Ok, S::Error> {
    Spelled(*value).serialize(to)
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    Spelled::deserialize(from).map(|spelled| spelled.0)
}

pub(super) mod optional {
    use super::{Deserialize, Deserializer, Duration, Serialize, Serializer, Spelled};

    pub fn serialize<S: Serializer>(value: &Option<Duration>, to: S) -> Result<S::Ok, S::Error> {
        value.map(Spelled).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
        Ok(Option::<Spelled>::deserialize(from)?.map(|spelled| spelled.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_reads_right() {
        let cases = [
            ("45s", 45),
            ("10m", 600),
            ("10M", 600),
            (" 10 min ", 600),
            ("10", 600),
            ("0.5", 30),
            ("2h30m", 9000),
            ("2H 30M", 9000),
            ("1.5 hours", 5400),
            ("2d", 172_800),
            ("00:10:00", 600),
            ("1:30", 5400),
            ("1.02:00:05", 93_605),
            ("00:00:05.0000000", 5),
        ];
        for (text, seconds) in cases {
            assert_eq!(parse(text), Ok(Duration::from_secs(seconds)), "{text}");
        }
    }

    #[test]
    fn nonsense_is_refused() {
        let cases = "|soon|-5|-5m|10x|nan|inf|1e30|99y|00:61:00|1:2:3:4|1:1:-1|2h30";
        for text in cases.split('|') {
            assert_eq!(parse(text), Err(BadDuration), "{text}");
        }
    }
}
