//! A systemd user unit.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use super::{DESCRIPTION, Error, Manager, NAME, Service, ask, user_folder};

/// A quarter of `WatchdogSec`.
pub const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(30);
/// systemd's line to its main process, which no child of that should inherit.
pub const MANAGER_VARIABLES: [&str; 3] = ["NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID"];

/// Linux's service manager.
pub struct Systemd;

impl Manager for Systemd {
    fn path(&self) -> io::Result<PathBuf> {
        Ok(user_folder("XDG_CONFIG_HOME", ".config")?.join(format!("systemd/user/{NAME}.service")))
    }

    fn definition(&self, service: &Service) -> Vec<u8> {
        let variables = service.variables.iter();
        let variables: String = variables
            .map(|(name, value)| format!("Environment={}\n", quote(&format!("{name}={value}"))))
            .collect();
        format!(
            "[Unit]\n\
             Description={DESCRIPTION}\n\
             \n\
             [Service]\n\
             Type=notify\n\
             ExecStart={program} start\n\
             {variables}\
             Restart=on-failure\n\
             RestartSec=10\n\
             # A bad config stays bad.\n\
             RestartPreventExitStatus=2\n\
             WatchdogSec={watchdog}\n\
             # Leaves time for a repair of the log.\n\
             TimeoutStartSec=15min\n\
             # Terminal sessions survive this: their tmux server has a scope of its own.\n\
             KillMode=mixed\n\
             # A check that is killed for using too much memory must not take the rest with it.\n\
             OOMPolicy=continue\n\
             \n\
             [Install]\n\
             WantedBy=default.target\n",
            program = quote(&service.program),
            watchdog = HEARTBEAT_INTERVAL.as_secs() * 4,
        )
        .into_bytes()
    }

    /// Makes the link that `systemctl enable` would. That needs a running user manager, which a
    /// shell under `su` or a provisioning script does not have.
    fn enable(&self, path: &Path) -> Result<(), Error> {
        let link = login_link(path);
        link.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .map_err(Error::file(&link))?;
        let _ = fs::remove_file(&link);
        #[cfg(unix)]
        std::os::unix::fs::symlink(path, &link).map_err(Error::file(&link))?;
        // Fails where there is no manager, and so nothing to reload.
        let _ = ask("systemctl", &["--user", "daemon-reload"]);
        Ok(())
    }

    fn start(&self, _: &Path) -> Result<(), Error> {
        ask("systemctl", &["--user", "start", NAME])
    }

    fn disable(&self, path: &Path) -> Result<(), Error> {
        // Fails where there is no manager, and so nothing to stop.
        let _ = ask("systemctl", &["--user", "disable", "--now", NAME]);
        let link = login_link(path);
        match fs::remove_file(&link) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.map_err(Error::file(&link)),
        }
    }
}

fn login_link(unit: &Path) -> PathBuf {
    unit.with_file_name(format!("default.target.wants/{NAME}.service"))
}

fn quote(word: &str) -> String {
    format!(
        "\"{}\"",
        word.replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('%', "%%")
    )
}

/// Tells systemd, if that started us, that the supervisor answers.
pub fn report_ready() {
    #[cfg(target_os = "linux")]
    let _ = sd_notify::notify(&[sd_notify::NotifyState::Ready]);
}

/// Must be called every [`HEARTBEAT_INTERVAL`], or systemd will end us.
pub fn report_alive() {
    #[cfg(target_os = "linux")]
    let _ = sd_notify::notify(&[sd_notify::NotifyState::Watchdog]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_process_out_of_memory_does_not_stop_the_service() {
        let unit = String::from_utf8(Systemd.definition(&Service::awkward())).unwrap();
        let service = unit
            .split("\n\n")
            .find(|section| section.starts_with("[Service]"));
        assert!(
            service
                .unwrap()
                .lines()
                .any(|line| line == "OOMPolicy=continue")
        );
    }

    #[test]
    fn awkward_paths_are_quoted() {
        let unit = String::from_utf8(Systemd.definition(&Service::awkward())).unwrap();
        let lines: Vec<_> = unit.lines().collect();
        assert!(lines.contains(&r#"ExecStart="/opt/R&D <100%%>/claude-watchdog" start"#));
        assert!(lines.contains(&r#"Environment="WATCHDOG_HOME=C:\\a \"b\" é\\""#));
    }
}
