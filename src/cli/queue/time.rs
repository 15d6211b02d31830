//! How a person says when: `--at` and `--until`.

use chrono::{DateTime, Days, Local, NaiveDateTime, NaiveTime, TimeDelta, TimeZone};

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
    if let Ok(time) = DateTime::parse_from_rfc3339(text) {
        return Some(time.to_utc());
    }
    // The hour that the clocks skip in spring is taken for the one after it.
    let in_zone = |time: NaiveDateTime| {
        let at = |time| now.timezone().from_local_datetime(&time).earliest();
        Some(
            at(time)
                .or_else(|| at(time + TimeDelta::hours(1)))?
                .to_utc(),
        )
    };
    if let Some(time) = time_of_day(text) {
        let days = [now.date_naive(), now.date_naive() + Days::new(1)];
        return days
            .into_iter()
            .filter_map(|day| in_zone(day.and_time(time)))
            .find(|next| *next > now.to_utc());
    }
    if let Some((day, time)) = text.split_once([' ', 'T'])
        && let Ok(day) = day.parse::<chrono::NaiveDate>()
    {
        return in_zone(day.and_time(time_of_day(time)?));
    }
    // A bare number could be an hour or so many minutes, and 25:00 is no time of day.
    let length = text.trim_start_matches('+').trim_start_matches("in ");
    let has_unit = length.ends_with(char::is_alphabetic);
    Some(now.to_utc() + duration::parse(length).ok().filter(|_| has_unit)?)
}

#[cfg(test)]
mod tests {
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
}
