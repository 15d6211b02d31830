//! How a person says when: `--at`, `--until` and `--since`.

use chrono::{DateTime, Days, Local, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, TimeZone};

use crate::config::time_of_day;
use crate::model::Time;
use crate::model::config::duration;

const EXPECTED: &str = "expected a time such as 23:30, 6am, \"2027-01-05 02:00\" or, from now, 90m";

pub fn parse(text: &str) -> Result<Time, &'static str> {
    parse_at(text, &Local::now()).ok_or(EXPECTED)
}

/// When the local clocks next show this.
pub fn next(time: NaiveTime) -> Option<Time> {
    parse(&time.to_string()).ok()
}

fn parse_at<Zone: TimeZone>(text: &str, now: &DateTime<Zone>) -> Option<Time> {
    let text = text.trim();
    let zone = now.timezone();
    if let Some(time) = date_and_time(text, &zone) {
        return Some(time);
    }
    if let Some(time) = time_of_day(text) {
        let days = [now.date_naive(), now.date_naive() + Days::new(1)];
        return days
            .into_iter()
            .filter_map(|day| in_zone(day.and_time(time), &zone))
            .find(|next| *next > now.to_utc());
    }
    // A bare number could be an hour or so many minutes, and 25:00 is no time of day.
    let length = text.trim_start_matches('+').trim_start_matches("in ");
    let has_unit = length.ends_with(char::is_alphabetic);
    Some(now.to_utc() + duration::parse(length).ok().filter(|_| has_unit)?)
}

/// A time in the past, which may also be a whole day or an age.
pub fn parse_since(text: &str, now: Time) -> Result<Time, &'static str> {
    let text = text.trim();
    let day = || in_zone(text.parse::<NaiveDate>().ok()?.into(), &Local);
    let age = || {
        let age = humantime::parse_duration(text.trim_end_matches("ago").trim_end()).ok()?;
        now.checked_sub_signed(TimeDelta::from_std(age).ok()?)
    };
    let parsed = date_and_time(text, &Local).or_else(day).or_else(age);
    parsed.ok_or("expected a time such as 2026-03-01T08:00:00Z or 2026-03-01, or an age such as 2h")
}

/// `zone` counts unless the text has one.
fn date_and_time(text: &str, zone: &impl TimeZone) -> Option<Time> {
    if let Ok(time) = DateTime::parse_from_rfc3339(text) {
        return Some(time.to_utc());
    }
    let (day, time) = text.split_once([' ', 'T'])?;
    let day: NaiveDate = day.parse().ok()?;
    let time = time_of_day(time).or_else(|| time.parse().ok())?;
    in_zone(day.and_time(time), zone)
}

/// The hour that the clocks skip in spring is taken for the one after it.
fn in_zone(time: NaiveDateTime, zone: &impl TimeZone) -> Option<Time> {
    let at = |time| zone.from_local_datetime(&time).earliest();
    Some(
        at(time)
            .or_else(|| at(time.checked_add_signed(TimeDelta::hours(1))?))?
            .to_utc(),
    )
}

#[cfg(test)]
mod tests {
    use chrono::Utc;

    use super::*;

    #[test]
    fn a_time_is_the_next_of_its_kind_in_the_local_zone() {
        let now = chrono_tz::Europe::Berlin
            .with_ymd_and_hms(2027, 3, 27, 22, 0, 0)
            .unwrap();
        let cases = [
            ("23:30", "03-27 22:30"),
            ("22:00", "03-28 20:00"),
            (" 6 AM", "03-28 04:00"),
            ("11:15pm", "03-27 22:15"),
            ("2:30", "03-28 01:30"),
            ("2027-04-01 08:00", "04-01 06:00"),
            ("2027-04-01T08:00:00Z", "04-01 08:00"),
            ("+90m", "03-27 22:30"),
            ("in 2 hours", "03-27 23:00"),
        ];
        for (text, expected) in cases {
            assert_eq!(
                parse_at(text, &now)
                    .unwrap()
                    .format("%m-%d %H:%M")
                    .to_string(),
                expected,
                "{text}"
            );
        }
        for text in [
            "",
            "6",
            "25:00",
            "13pm",
            "tonight",
            "2027-02-30 08:00",
            "-1h",
        ] {
            assert_eq!(parse_at(text, &now), None, "{text}");
        }
    }

    #[test]
    fn since_takes_a_time_a_local_date_or_an_age() {
        let now = Utc.with_ymd_and_hms(2026, 3, 1, 12, 0, 0).unwrap();
        let local = |hour| {
            Local
                .with_ymd_and_hms(2026, 3, 1, hour, 0, 0)
                .unwrap()
                .to_utc()
        };
        for (text, since) in [
            ("2026-03-01T13:00:00+01:00", now),
            ("2026-03-01", local(0)),
            ("2026-03-01 08:00", local(8)),
            ("2026-03-01T08:00:00", local(8)),
            (
                "2026-03-01T08:00:00.5",
                local(8) + TimeDelta::milliseconds(500),
            ),
            ("90m", now - TimeDelta::minutes(90)),
            ("2 days ago", now - TimeDelta::days(2)),
        ] {
            assert_eq!(parse_since(text, now), Ok(since), "{text}");
        }
        for text in ["", "soon", "2026-13-01", "999999999years"] {
            assert!(parse_since(text, now).is_err(), "{text}");
        }
    }
}
