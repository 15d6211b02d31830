//! Finds the reset time in a usage-limit message.
//!
//! A time is resolved on the calendar of the message's own zone, and may lie in the past: a
//! reset that is over must not roll on to tomorrow.

pub mod zone;

use std::sync::LazyLock;

use chrono::{DateTime, Datelike, Days, Month, NaiveDate, NaiveTime, TimeDelta, Weekday};
use regex::{Captures, Regex};

use super::Zone;
use crate::model::Time;
use crate::model::text::pattern;

/// A time that passed this recently is the one meant, not its next occurrence.
const JUST_PASSED: TimeDelta = TimeDelta::minutes(15);
/// No five-hour window ends further ahead than this.
const SESSION_HORIZON: TimeDelta = TimeDelta::hours(12);
/// No limit lasts this long, so a date further ahead is a recent one.
const DATE_HORIZON: TimeDelta = TimeDelta::days(300);

static EPOCH: LazyLock<Regex> = LazyLock::new(|| pattern(r"\| ?([0-9]{10})"));
static LEAD_IN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:reset(?:s|ting)?|renews?|resum(?:es?|ing)|automatically|again|until|access):? ")
});
static WINDOW: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?<session>session|(?:5|five)[- ]*hour)|week|month"));
static SPAN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:,| |and|about|~)*([0-9]{1,6}|an? ) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)",
    )
});
static MOMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x)^(?:(?:at|on)\ )?
        (?:(?<near>today|tonight|tomorrow),?\ ?)?
        (?:(?<weekday>mon|tue|wed|thu|fri|sat|sun)(?:[a-z]*day)?(?-u:\b),?\ ?)?
        (?:(?:(?<iso>[0-9]{4}-[0-9]{2}-[0-9]{2})t?
            | (?:(?<month>[a-z]{3})[a-z]*\.?\ (?<day>[0-9]{1,2})(?:st|nd|rd|th)?
               | (?<day_first>[0-9]{1,2})\ (?<month_last>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)
              (?:,?\ (?<year>[0-9]{4}))?
           ),?\ ?)?
        (?:at\ )?
        (?:(?<hour>[0-9]{1,2})(?::(?<minute>[0-9]{2})(?::[0-9]{2})?)?\ ?(?:(?<half>[ap])\.?m\.?)?
           | (?<named>noon|midnight))?
        \ ?(?:\((?<zone>[^)]+)\)|(?<bare_zone>(?:utc|gmt)(?:[+-][0-9:]+)?|[a-z]+/[a-z_/-]+|[a-z]{2,3}t(?-u:\b)))?",
    )
});

/// When the limit that `message` announces ends, if it says.
pub fn reset_time(message: &str, now: Time, local: &Zone) -> Option<Time> {
    let words: Vec<_> = message.split_whitespace().collect();
    let text = words.join(" ").to_lowercase();
    if let Some(epoch) = EPOCH.captures(&text) {
        return DateTime::from_timestamp(epoch[1].parse().ok()?, 0);
    }
    LEAD_IN.find_iter(&text).find_map(|lead_in| {
        let (before, after) = text.split_at(lead_in.end());
        match after.strip_prefix("in ") {
            Some(span) => now.checked_add_signed(length(span)?),
            None => StatedTime::parse(after, local)?.resolve(now, is_session_limit(before)),
        }
    })
}

/// A message may name two limits; the time belongs to the later one.
fn is_session_limit(text: &str) -> bool {
    let last = WINDOW.captures_iter(text).last();
    last.is_some_and(|window| window.name("session").is_some())
}

/// Reads `1h 30m` or `2 days and 3 hours` from the start of `text`.
fn length(mut text: &str) -> Option<TimeDelta> {
    let mut total = None::<TimeDelta>;
    while let Some(part) = SPAN.captures(text) {
        text = &text[part[0].len()..];
        if text.starts_with(char::is_alphabetic) {
            break;
        }
        let unit = match &part[2][..1] {
            "d" => TimeDelta::days(1),
            "h" => TimeDelta::hours(1),
            "m" => TimeDelta::minutes(1),
            _ => TimeDelta::seconds(1),
        };
        let amount = unit * part[1].parse().unwrap_or(1);
        total = Some(total.unwrap_or_default().checked_add(&amount)?);
    }
    total
}

/// A time as a message gives it, which may leave the day open.
struct StatedTime {
    day: Day,
    clock: NaiveTime,
    zone: Zone,
}

#[derive(Clone, Copy)]
enum Day {
    Unstated,
    FromToday(u64),
    Weekly(Weekday),
    Yearly { month: u32, day: u32 },
    Exact(NaiveDate),
}

impl StatedTime {
    fn parse(text: &str, local: &Zone) -> Option<Self> {
        let found = MOMENT.captures(text)?;
        let day = Day::parse(&found)?;
        let clock = match (clock(&found), day) {
            (Some(clock), _) => clock,
            (None, Day::Unstated | Day::FromToday(0)) => return None,
            (None, _) => NaiveTime::MIN,
        };
        let zone = found.name("zone").or_else(|| found.name("bare_zone"));
        let zone = zone.and_then(|name| Zone::parse(name.as_str()));
        Some(Self {
            day,
            clock,
            zone: zone.unwrap_or_else(|| local.clone()),
        })
    }

    fn resolve(&self, now: Time, session: bool) -> Option<Time> {
        let today = self.zone.date(now)?;
        let on = |date: NaiveDate| self.zone.instant(date.and_time(self.clock));
        let yesterday = today.pred_opt()?;
        let (dates, horizon): (Vec<_>, _) = match self.day {
            Day::Exact(date) => return on(date),
            Day::FromToday(days) => return on(today.checked_add_days(Days::new(days))?),
            Day::Unstated => (
                yesterday.iter_days().take(3).collect(),
                session.then_some(SESSION_HORIZON),
            ),
            Day::Weekly(weekday) => {
                let days = yesterday.iter_days().take(9);
                (days.filter(|day| day.weekday() == weekday).collect(), None)
            }
            Day::Yearly { month, day } => {
                let years = today.year() - 1..=today.year() + 1;
                let dates = years.filter_map(|year| NaiveDate::from_ymd_opt(year, month, day));
                (dates.collect(), Some(DATE_HORIZON))
            }
        };
        let (past, coming): (Vec<_>, Vec<_>) = dates
            .into_iter()
            .filter_map(on)
            .partition(|&at| now - at > JUST_PASSED);
        let within_reach = |at: &&Time| horizon.is_none_or(|horizon| **at - now <= horizon);
        coming.first().filter(within_reach).or(past.last()).copied()
    }
}

fn number<N: std::str::FromStr>(found: &Captures, name: &str) -> Option<N> {
    found.name(name)?.as_str().parse().ok()
}

fn clock(found: &Captures) -> Option<NaiveTime> {
    if let Some(named) = found.name("named") {
        return NaiveTime::from_hms_opt(if named.as_str() == "noon" { 12 } else { 0 }, 0, 0);
    }
    let hour: u32 = number(found, "hour")?;
    let minute = number(found, "minute");
    match found.name("half").map(|half| half.as_str()) {
        None => NaiveTime::from_hms_opt(hour, minute?, 0),
        Some(_) if hour > 12 => None,
        Some(half) => {
            let hour = hour % 12 + if half == "p" { 12 } else { 0 };
            NaiveTime::from_hms_opt(hour, minute.unwrap_or(0), 0)
        }
    }
}

impl Day {
    fn parse(found: &Captures) -> Option<Self> {
        if let Some(iso) = found.name("iso") {
            return iso.as_str().parse().ok().map(Self::Exact);
        }
        if let Some(month) = found.name("month").or_else(|| found.name("month_last")) {
            let month = month.as_str().parse::<Month>().ok()?.number_from_month();
            let day = number(found, "day").or_else(|| number(found, "day_first"))?;
            return match number(found, "year") {
                Some(year) => NaiveDate::from_ymd_opt(year, month, day).map(Self::Exact),
                None => Some(Self::Yearly { month, day }),
            };
        }
        Some(match (found.name("near"), found.name("weekday")) {
            (Some(near), _) if near.as_str() == "tomorrow" => Self::FromToday(1),
            (Some(near), _) if near.as_str() == "today" => Self::FromToday(0),
            (_, Some(weekday)) => Self::Weekly(weekday.as_str().parse().ok()?),
            _ => Self::Unstated,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It is Friday, 10:00 in Berlin.
    #[track_caller]
    fn check(message: &str, expected: Option<&str>) {
        let now = "2026-06-26T08:00:00Z".parse().unwrap();
        let expected = expected.map(|time| format!("2026-{time}:00Z").parse().unwrap());
        let found = reset_time(message, now, &Zone::named("Europe/Berlin").unwrap());
        assert_eq!(found, expected, "{message}");
    }

    #[test]
    fn clocks_are_read_in_every_style() {
        for clock in ["3pm", "3 PM", "3:00\u{202f}p.m.", "15:00", "today at 3pm"] {
            check(&format!("limit · resets {clock}"), Some("06-26T13:00"));
        }
        check("resets at noon", Some("06-26T10:00"));
        check("resets at midnight", Some("06-26T22:00"));
    }

    #[test]
    fn days_are_read_in_every_style() {
        for day in [
            "tomorrow at",
            "Saturday",
            "on Sat,",
            "Sat, Jun 27,",
            "June 27th at",
            "27 Jun",
            "2026-06-27",
        ] {
            check(&format!("resets {day} 11am"), Some("06-27T09:00"));
        }
        check("resets Jul 1 (UTC)", Some("07-01T00:00"));
        check(
            "regain access on 2026-07-01 at 00:00 UTC",
            Some("07-01T00:00"),
        );
    }

    #[test]
    fn zones_are_read_in_every_style() {
        check("resets 3pm UTC", Some("06-26T15:00"));
        check("resets 3pm (UTC+5:30)", Some("06-26T09:30"));
        check("resets 3pm (GMT-3)", Some("06-26T18:00"));
        check("resets 3pm PDT", Some("06-26T22:00"));
        check("resets 3pm (America/Los_An\n geles)", Some("06-26T22:00"));
        check("resets 3pm (see /usage)", Some("06-26T13:00"));
    }

    #[test]
    fn spans_count_from_now() {
        check("resets in 1 hr 47 min", Some("06-26T09:47"));
        check("try again in 2 days and 3 hours", Some("06-28T11:00"));
        check("resets in 2h30m", Some("06-26T10:30"));
        check("try again in an hour", Some("06-26T09:00"));
    }

    #[test]
    fn a_date_just_gone_is_not_next_year() {
        check("weekly limit · resets Jun 24, 9am", Some("06-24T07:00"));
    }

    #[test]
    fn what_is_no_time_gives_none() {
        for rest in ["soon", "in a moment", "in 2 months", "5", "13pm", "Feb 30"] {
            check(&format!("5-hour limit · resets {rest}"), None);
        }
        check("your limit resets monthly", None);
    }
}
