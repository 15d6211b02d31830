//! How Claude Code's session registry names a process, which differs by system.

use std::ops::RangeInclusive;

use chrono::{DateTime, NaiveDateTime};

use crate::model::{Process, Time};
use crate::platform::process::{FILETIME_EPOCH_MICROS, identify};

/// As `LC_ALL=C TZ=UTC ps -o lstart=` prints a time.
const PS_FORMAT: &str = "%a %b %e %H:%M:%S %Y";
/// From the year 1, where .NET's ticks start, to 1970.
const DOTNET_EPOCH_MICROS: i64 = 62_135_596_800_000_000;
/// Both count tenths of a microsecond. A `FILETIME` stays below this until the year 2551.
const LEAST_DOTNET_TICKS: i64 = 300_000_000_000_000_000;
const QUARTER_HOUR_MICROS: i64 = 15 * 60 * 1_000_000;
/// How far from UTC a time zone can be.
const ZONE_QUARTER_HOURS: RangeInclusive<i64> = -48..=56;

#[derive(Clone, Copy, Debug)]
enum System {
    Linux,
    MacOs,
    Windows,
}

impl System {
    const OURS: Self = if cfg!(windows) {
        Self::Windows
    } else if cfg!(target_os = "macos") {
        Self::MacOs
    } else {
        Self::Linux
    };

    /// With which a `pidDomain` begins.
    fn name(self) -> &'static str {
        match self {
            Self::Linux => "linux",
            Self::MacOs => "darwin",
            Self::Windows => "win32",
        }
    }

    fn spell(self, started: u64) -> String {
        match self {
            Self::Linux => started.to_string(),
            Self::MacOs => {
                let time = DateTime::from_timestamp_micros(started.cast_signed());
                time.unwrap_or_default().format(PS_FORMAT).to_string()
            }
            Self::Windows => ((started + FILETIME_EPOCH_MICROS) * 10).to_string(),
        }
    }
}

/// What an entry of the registry says of the process that wrote it. Absent fields are empty.
pub struct Registered<'a> {
    pub pid: u32,
    pub pid_domain: &'a str,
    pub proc_start: &'a str,
    /// When the entry was first written.
    pub at: Time,
}

impl Registered<'_> {
    /// That process, if it is still alive. A container or WSL that shares the registry has pids of
    /// its own, which name strangers here.
    pub fn process(&self) -> Option<Process> {
        identify(self.pid).filter(|process| self.fits(System::OURS, process.started))
    }

    fn fits(&self, system: System, started: u64) -> bool {
        let written_on = self.pid_domain.split(':').next().unwrap_or_default();
        if !written_on.is_empty() && written_on != system.name() {
            return false;
        }
        let started = started.cast_signed();
        // Claude Code leaves `procStart` out if `ps` or PowerShell is slow. A process that has
        // inherited the pid is younger than the entry.
        let is_old_enough = started <= self.at.timestamp_micros();
        match (system, self.proc_start.parse::<i64>()) {
            (System::Linux, ticks) => ticks == Ok(started),
            (System::MacOs, Ok(_)) => false,
            (System::MacOs, Err(_)) => NaiveDateTime::parse_from_str(self.proc_start, PS_FORMAT)
                .map_or(is_old_enough, |time| {
                    time.and_utc().timestamp() == started / 1_000_000
                }),
            // These are in local time, and the zone may have changed since.
            (System::Windows, Ok(ticks @ LEAST_DOTNET_TICKS..)) => {
                let offset = ticks / 10 - DOTNET_EPOCH_MICROS - started;
                offset % QUARTER_HOUR_MICROS == 0
                    && ZONE_QUARTER_HOURS.contains(&(offset / QUARTER_HOUR_MICROS))
            }
            (System::Windows, Ok(ticks)) => {
                ticks / 10 - FILETIME_EPOCH_MICROS.cast_signed() == started
            }
            (System::Windows, Err(_)) => is_old_enough,
        }
    }
}

/// The `procStart` that Claude Code would write for this process.
pub fn proc_start(process: Process) -> String {
    System::OURS.spell(process.started)
}

#[cfg(test)]
mod tests {
    use super::System::{Linux, MacOs, Windows};
    use super::*;

    /// 2026-12-05 09:07:03.123456 UTC.
    const STARTED: u64 = 1_796_461_623_123_456;
    const CONTAINER: &str = "linux:00000000000000000000000000000000:pid:[4026532238]";

    /// Whether an entry from a minute after [`STARTED`] names a process that started at `started`.
    fn fits(system: System, pid_domain: &str, proc_start: &str, started: u64) -> bool {
        let entry = Registered {
            pid: 19,
            pid_domain,
            proc_start,
            at: Time::from_timestamp_micros(STARTED.cast_signed() + 60_000_000).unwrap(),
        };
        entry.fits(system, started)
    }

    #[test]
    fn each_form_of_a_start_time_names_one_process() {
        for (system, domain, form) in [
            (MacOs, "darwin", "Sat Dec  5 09:07:03 2026"),
            (MacOs, "", "Sat Dec  5 09:07:03 2026"),
            (Windows, "win32:desk", "134409352231234567"),
            // .NET's ticks in London, Kathmandu and Seattle.
            (Windows, "win32:desk", "639320584231234560"),
            (Windows, "win32:desk", "639320791231234560"),
            (Windows, "win32:desk", "639320296231234560"),
        ] {
            assert!(fits(system, domain, form, STARTED), "{form}");
            for stranger in [
                STARTED - 1_000_000,
                STARTED + 1_000_000,
                STARTED - 86_400_000_000,
            ] {
                assert!(!fits(system, domain, form, stranger), "{form}, {stranger}");
            }
        }
        assert!(fits(Linux, CONTAINER, "38302", 38302));
        assert!(!fits(Linux, CONTAINER, "38302", 38301));
        assert!(!fits(Linux, CONTAINER, "", 38302));
    }

    #[test]
    fn without_a_start_time_the_process_must_be_older_than_its_entry() {
        for system in [MacOs, Windows] {
            assert!(fits(system, system.name(), "", STARTED));
            assert!(!fits(system, system.name(), "", STARTED + 61_000_000));
        }
    }

    #[test]
    fn another_systems_entry_names_nobody() {
        for system in [MacOs, Windows] {
            for (domain, start) in [(CONTAINER, "38302"), (CONTAINER, ""), ("", "38302")] {
                assert!(!fits(system, domain, start, STARTED), "{system:?} {domain}");
            }
        }
        assert!(!fits(Linux, "win32:desk", "38302", 38302));
    }

    #[test]
    fn a_start_time_is_spelled_as_claude_code_spells_it() {
        assert_eq!(MacOs.spell(STARTED), "Sat Dec  5 09:07:03 2026");
        assert_eq!(Windows.spell(STARTED), "134409352231234560");
        let us = crate::platform::process::current().unwrap();
        let entry = Registered {
            pid: us.pid,
            pid_domain: System::OURS.name(),
            proc_start: &proc_start(us),
            at: Time::UNIX_EPOCH,
        };
        assert_eq!(entry.process(), Some(us));
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn the_registrys_start_time_is_the_22nd_field_of_stat() {
        let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
        let field_22 = stat.split(' ').nth(21).unwrap();
        assert_eq!(
            proc_start(crate::platform::process::current().unwrap()),
            field_22
        );
    }
}
