//! What is due, and what is worth an alert. Time is an argument.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use chrono::{DateTime, NaiveDateTime, TimeDelta, TimeZone};
use serde::{Deserialize, Serialize};

use crate::model::project::notice::{Notice, NoticeKind};
use crate::model::text::{count, span};
use crate::model::{Goal, Lifecycle, ProjectName, State, Time, World};
use crate::platform::LOW_DISK_BYTES;
use crate::views::{self, Overview};

const DOWN_TOO_LONG: TimeDelta = TimeDelta::minutes(10);
const STUCK_TOO_LONG: TimeDelta = TimeDelta::hours(2);

/// A chore that the supervisor does at intervals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum HealthCheck {
    Heartbeat,
    CheckApi,
    CheckDisk,
    SweepCheckpoints,
    Prune,
}

impl HealthCheck {
    fn period(self) -> TimeDelta {
        match self {
            Self::Heartbeat => TimeDelta::minutes(5),
            Self::CheckApi => TimeDelta::hours(1),
            Self::CheckDisk | Self::SweepCheckpoints | Self::Prune => TimeDelta::days(1),
        }
    }
}

/// When each check was last done, and what has been reported. It is kept across restarts, so that a
/// cause is reported once.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct HealthState {
    last_alive: Option<Time>,
    done: BTreeMap<HealthCheck, Time>,
    api_is_failing: bool,
    quiet: BTreeMap<ProjectName, Quiet>,
    kept: BTreeSet<PathBuf>,
}

/// A stretch in which a project should have been making progress.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Quiet {
    since: Time,
    reported: bool,
}

impl HealthState {
    pub fn inspect<Zone: TimeZone>(
        &mut self,
        world: &World,
        local: &DateTime<Zone>,
    ) -> Vec<Notice> {
        let now = local.to_utc();
        let before = self.last_alive.replace(now).unwrap_or(now);
        let was_down = now - before > DOWN_TOO_LONG;
        if was_down {
            self.quiet.clear();
        }
        let mut notices = self.stuck(world, now);
        if was_down {
            notices.extend(downtime(world, now - before));
        }
        let before = before.with_timezone(&local.timezone()).naive_local();
        notices.extend(summary(world, before, local.naive_local(), now));
        notices
    }

    pub fn take_due(&mut self, now: Time) -> Vec<HealthCheck> {
        // The API waits an hour at first: `doctor` and the first decision try it sooner.
        self.done.entry(HealthCheck::CheckApi).or_insert(now);
        // Checks are considered once a minute, so one that is due in a moment is due now.
        let is_due = |check: &HealthCheck| {
            let age = self.done.get(check).map(|done| (now - *done).abs());
            age.is_none_or(|age| age + TimeDelta::seconds(30) >= check.period())
        };
        let all = [
            HealthCheck::Heartbeat,
            HealthCheck::CheckApi,
            HealthCheck::CheckDisk,
            HealthCheck::SweepCheckpoints,
            HealthCheck::Prune,
        ];
        let due: Vec<_> = all.into_iter().filter(is_due).collect();
        self.done.extend(due.iter().map(|check| (*check, now)));
        due
    }

    pub fn api_checked(&mut self, failure: Option<String>) -> Option<Notice> {
        let was_failing = std::mem::replace(&mut self.api_is_failing, failure.is_some());
        let body = format!(
            "{}\nRules decide meanwhile. Run: claude-watchdog doctor",
            failure?
        );
        (!was_failing).then(|| alert("the judge's API check failed", body))
    }

    /// Tells of each folder in `kept/` once, whatever has removed its worktree.
    pub fn kept_listed(&mut self, folders: BTreeSet<PathBuf>) -> Option<Notice> {
        let told = std::mem::replace(&mut self.kept, folders);
        let new = Vec::from_iter(self.kept.difference(&told));
        let title = format!(
            "files were kept from {}",
            count(new.len(), "removed worktree")
        );
        let mut body =
            "Git ignored them, so these are the only copies. They are yours to delete:".to_owned();
        body.extend(new.iter().map(|folder| format!("\n{}", folder.display())));
        (!new.is_empty()).then(|| alert(title, body))
    }

    fn stuck(&mut self, world: &World, now: Time) -> Vec<Notice> {
        let mut earlier = std::mem::take(&mut self.quiet);
        let mut notices = Vec::new();
        for state in world
            .projects
            .values()
            .filter(|state| state.goal != Goal::Guard)
        {
            let Some(run) = state.live_run().filter(|run| run.clock.is_running()) else {
                continue;
            };
            let known = earlier
                .remove(&state.name)
                .filter(|quiet| quiet.since >= run.progressed_at);
            let mut quiet = known.unwrap_or(Quiet {
                since: now,
                reported: false,
            });
            if !quiet.reported && now - quiet.since >= STUCK_TOO_LONG {
                quiet.reported = true;
                notices.push(stuck_alert(state, now - quiet.since));
            }
            self.quiet.insert(state.name.clone(), quiet);
        }
        notices
    }
}

fn alert(title: impl Into<String>, body: String) -> Notice {
    Notice::new(NoticeKind::Health, title, body)
}

fn stuck_alert(state: &State, length: TimeDelta) -> Notice {
    let name = &state.name;
    let reason = &state.reason;
    let title = format!("{name} has made no progress for {}", span(length));
    alert(
        title,
        format!("{reason}\nRun: {}", state.command_line("why")),
    )
}

/// The alert for a time in which the supervisor was down. There is none if no work was under way.
fn downtime(world: &World, length: TimeDelta) -> Option<Notice> {
    let is_at_work =
        |state: &State| state.live_run().is_some() && state.lifecycle() == Lifecycle::Active;
    let projects = world.projects.values().filter(|state| is_at_work(state));
    let names: Vec<_> = projects.map(|state| state.name.as_str()).collect();
    let title = format!("the watchdog was down or asleep for {}", span(length));
    let body = format!("It is back. Nobody watched {} meanwhile.", names.join(", "));
    (!names.is_empty()).then(|| alert(title, body))
}

pub(super) fn disk_alert(folder: &Path, free: u64) -> Option<Notice> {
    let megabytes = free / 1_000_000;
    let folder = folder.display();
    let body =
        format!("{megabytes} MB are left for {folder}. Work stops when nothing can be recorded.");
    (free < LOW_DISK_BYTES).then(|| alert("the disk is nearly full", body))
}

/// One message for all the projects whose `summaryTime` came between two local times.
fn summary(
    world: &World,
    before: NaiveDateTime,
    local: NaiveDateTime,
    now: Time,
) -> Option<Notice> {
    let is_due = |state: &State| {
        let today = local
            .date()
            .and_time(state.config.notifications.summary_time);
        let latest = if today <= local {
            today
        } else {
            today - TimeDelta::days(1)
        };
        latest > before && NoticeKind::DailySummary.is_wanted_by(&state.config)
    };
    let due = world.projects.values().filter(|state| is_due(state));
    let due: Vec<_> = due.map(|state| state.name.as_str()).collect();
    if due.is_empty() {
        return None;
    }
    let mut projects = Overview::of(world, None, now).recent(now).projects;
    projects.retain(|project| due.contains(&project.name.as_str()));
    let body = views::summary(&projects);
    (!projects.is_empty()).then(|| Notice::new(NoticeKind::DailySummary, "daily summary", body))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::config::ProjectConfig;
    use crate::model::{Event, Exit, Record};

    fn at(minute: i64) -> Time {
        Time::UNIX_EPOCH + TimeDelta::minutes(minute)
    }

    /// The minute and title of each alert, with a round at each of `minutes`.
    fn alerts(
        daily_summary: bool,
        given: &[(i64, Event)],
        minutes: impl Iterator<Item = i64>,
    ) -> Vec<(i64, String)> {
        let mut config = ProjectConfig::default();
        config.notifications.daily_summary = daily_summary;
        let registered = Event::Registered {
            config: config.into(),
            source: None,
            goal: Goal::Plan { task: None },
        };
        let mut world = World::default();
        let mut health = HealthState::default();
        let mut alerts = Vec::new();
        let events = [&[(0, registered)], given].concat();
        for minute in minutes {
            for (_, event) in events.iter().filter(|(when, _)| *when == minute).cloned() {
                world.apply(&Record {
                    seq: 1,
                    at: at(minute),
                    project: Some("shop".into()),
                    event,
                });
            }
            alerts.extend(
                health
                    .inspect(&world, &at(minute))
                    .into_iter()
                    .map(|notice| (minute, notice.title)),
            );
        }
        alerts
    }

    fn working() -> Vec<(i64, Event)> {
        vec![
            (
                0,
                Event::RunStarted {
                    tag: "t".into(),
                    invited: true,
                },
            ),
            (0, Event::TurnBegan),
        ]
    }

    #[test]
    fn a_stuck_project_is_reported_once_for_each_stretch() {
        let progress = (
            200,
            Event::PhaseStarted {
                index: 1,
                name: "next".into(),
            },
        );
        let title = String::from("shop has made no progress for 2h 00m");
        let found = alerts(
            false,
            &[working(), vec![progress, (200, Event::TurnBegan)]].concat(),
            0..500,
        );
        assert_eq!(found, [(120, title.clone()), (320, title)]);
    }

    #[test]
    fn waiting_out_a_limit_is_not_being_stuck() {
        let until = at(300);
        let limit = vec![
            (10, Event::LeadExited { exit: Exit::AtRest }),
            (10, Event::Limited { until }),
            (300, Event::TurnBegan),
        ];
        assert_eq!(alerts(false, &[working(), limit].concat(), 0..400), []);
    }

    #[test]
    fn over_ten_minutes_down_is_reported_if_there_was_work() {
        let found = alerts(false, &working(), [0, 10, 190, 191].into_iter());
        assert_eq!(
            found,
            [(190, "the watchdog was down or asleep for 3h 00m".into())]
        );
        assert_eq!(alerts(false, &[], [0, 190].into_iter()), []);
    }

    #[test]
    fn the_summary_comes_once_a_day_and_late_after_an_outage() {
        let minutes = (0..2000).chain(3000..3010);
        let found: Vec<_> = alerts(true, &[], minutes)
            .into_iter()
            .map(|(minute, _)| minute)
            .collect();
        assert_eq!(found, [17 * 60, 3000]);
    }

    #[test]
    fn chores_keep_their_periods() {
        let mut health = HealthState::default();
        let done: Vec<_> = (0..24 * 60)
            .flat_map(|minute| health.take_due(at(minute)))
            .collect();
        let times = |check| done.iter().filter(|other| **other == check).count();
        assert_eq!(
            [
                HealthCheck::Heartbeat,
                HealthCheck::CheckApi,
                HealthCheck::CheckDisk
            ]
            .map(times),
            [288, 23, 1]
        );
    }

    #[test]
    fn a_failing_api_is_reported_once_and_a_disk_under_a_gigabyte() {
        let mut health = HealthState::default();
        let checks = [true, true, false, true]
            .map(|fails| health.api_checked(fails.then(String::new)).is_some());
        assert_eq!(checks, [true, false, false, true]);
        let is_low = |free| disk_alert(Path::new("/"), free).is_some();
        assert!(is_low(999_999_999) && !is_low(1 << 30));
    }

    #[test]
    fn each_kept_folder_is_told_of_once() {
        let mut health = HealthState::default();
        let mut told = |names: &[&str]| {
            let notice = health.kept_listed(names.iter().map(PathBuf::from).collect());
            notice.map(|notice| notice.body.lines().skip(1).collect::<String>())
        };
        assert_eq!(told(&["a"]).as_deref(), Some("a"));
        assert_eq!(told(&["a"]), None);
        assert_eq!(told(&["a", "b"]).as_deref(), Some("b"));
        assert_eq!(told(&["b"]), None);
    }
}
