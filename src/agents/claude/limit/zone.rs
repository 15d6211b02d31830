//! The time zone that a message names, or this machine's.
//!
//! The zones are built in, since Claude Code has its own and names them on a system that has none.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, TimeDelta, Timelike};
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, civil};

use crate::model::Time;

/// A time zone, in which a limit's time of day is resolved.
#[derive(Clone)]
pub struct Zone(TimeZone);

impl Zone {
    pub const UTC: Self = Self(TimeZone::UTC);

    pub fn local() -> Self {
        std::env::var("TZ")
            .ok()
            .and_then(|name| Self::named(name.trim_start_matches(':')))
            .or_else(|| Self::named(&iana_time_zone::get_timezone().ok()?))
            .unwrap_or(Self::UTC)
    }

    /// In any case of letters.
    pub(in crate::agents::claude) fn named(name: &str) -> Option<Self> {
        TimeZone::get(name).ok().map(Self)
    }

    /// From a message's words, in lower case.
    pub(super) fn parse(name: &str) -> Option<Self> {
        // A narrow pane may have broken the name anywhere.
        let name = name.replace(' ', "");
        let offset = name.strip_prefix("utc").or(name.strip_prefix("gmt"));
        if let Some(offset) = offset.and_then(fixed_offset) {
            return Some(Self(TimeZone::fixed(offset)));
        }
        Self::named(match name.as_str() {
            "pt" | "pst" | "pdt" => "America/Los_Angeles",
            "mt" | "mdt" => "America/Denver",
            "ct" | "cdt" => "America/Chicago",
            "et" | "edt" => "America/New_York",
            "cest" => "CET",
            "jst" => "Asia/Tokyo",
            other => other,
        })
    }

    pub(super) fn date(&self, now: Time) -> Option<NaiveDate> {
        let offset = self
            .0
            .to_offset(Timestamp::from_second(now.timestamp()).ok()?);
        Some((now + TimeDelta::seconds(offset.seconds().into())).date_naive())
    }

    /// Where clocks change, takes the later reading: waking late costs less than waking early.
    pub(super) fn instant(&self, local: NaiveDateTime) -> Option<Time> {
        let [month, day, hour, minute] =
            [local.month(), local.day(), local.hour(), local.minute()].map(|part| part as i8);
        let local = civil::DateTime::new(
            local.year().try_into().ok()?,
            month,
            day,
            hour,
            minute,
            0,
            0,
        );
        let instant = self.0.to_ambiguous_timestamp(local.ok()?).later().ok()?;
        DateTime::from_timestamp(instant.as_second(), 0)
    }
}

/// Reads `+2`, `-08` or `+5:30`.
fn fixed_offset(text: &str) -> Option<Offset> {
    let (hours, minutes) = text.split_once(':').unwrap_or((text, "0"));
    let hours = i32::from(hours.parse::<i8>().ok()?);
    let minutes = i32::from(minutes.parse::<u8>().ok()?);
    let sign = if text.starts_with('-') { -1 } else { 1 };
    Offset::from_seconds(hours * 3600 + sign * minutes * 60).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_hour_that_is_skipped_or_repeated_is_read_as_the_later_one() {
        let berlin = Zone::named("europe/berlin").unwrap();
        for (local, utc) in [
            ("2027-03-28T02:30:00", "2027-03-28T01:30:00Z"),
            ("2027-10-31T02:30:00", "2027-10-31T01:30:00Z"),
        ] {
            assert_eq!(berlin.instant(local.parse().unwrap()), utc.parse().ok());
        }
    }
}
