//! Has the system's service manager run `start` at login.
//!
//! All three definitions are compiled everywhere, so that any machine can test them.

mod launchd;
mod systemd;
mod task;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, io};

pub use systemd::{HEARTBEAT_INTERVAL, MANAGER_VARIABLES, report_alive, report_ready};

use super::Home;
use crate::model::Profile;
use crate::platform::ChildJob;

/// systemd gives a unit 90 s to start or stop.
const MANAGER_TIMEOUT: Duration = Duration::from_mins(2);
const MANAGER_BYTES: u64 = 1 << 20;
const NAME: &str = "claude-watchdog";
const DESCRIPTION: &str = "Keeps unattended Claude Code sessions working";
/// What a login session would not know. Never a secret.
const VARIABLES: [&str; 6] = [
    "WATCHDOG_HOME",
    "WATCHDOG_NO_DESKTOP",
    "WATCHDOG_NO_KEYRING",
    "TMUX_TMPDIR",
    "PATH",
    "LANG",
];

/// Why the service could not be installed, started or removed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot describe the service: {0}")]
    Unknown(#[from] io::Error),
    #[error("{0:?} holds a character that a service definition cannot; use a plainer path")]
    Unwritable(String),
    #[error("cannot change {}: {cause}; check its folder's permissions", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("`{command}` failed: {cause}")]
    Manager { command: String, cause: String },
}

impl Error {
    fn file(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File {
            path: path.to_owned(),
            cause,
        }
    }
}

trait Manager {
    /// Where the definition is kept.
    fn path(&self) -> io::Result<PathBuf>;
    fn definition(&self, service: &Service) -> Vec<u8>;
    /// Has it start at each login from now on.
    fn enable(&self, path: &Path) -> Result<(), Error>;
    fn start(&self, path: &Path) -> Result<(), Error>;
    /// Undoes `enable`, and stops it where the manager can.
    fn disable(&self, path: &Path) -> Result<(), Error>;
}

fn manager() -> &'static dyn Manager {
    if cfg!(windows) {
        &task::Scheduler
    } else if cfg!(target_os = "macos") {
        &launchd::Launchd
    } else {
        &systemd::Systemd
    }
}

struct Service {
    program: String,
    /// For managers that do not collect the console's output themselves.
    output: String,
    account: String,
    variables: BTreeMap<&'static str, String>,
}

impl Service {
    fn as_called(home: &Home, agents: &[&Profile]) -> Result<Self, Error> {
        let inherited = super::for_supervisor(home, agents);
        let of_agents = agents
            .iter()
            .flat_map(|agent| [agent.folder_variable, agent.program_variable]);
        let variables = VARIABLES
            .into_iter()
            .chain(of_agents)
            .filter_map(|name| Some((name, inherited.get(OsStr::new(name))?)))
            .map(|(name, value)| Ok((name, text(Path::new(value))?)))
            .collect::<Result<_, Error>>()?;
        Ok(Self {
            program: text(&env::current_exe()?)?,
            output: text(&home.output())?,
            account: super::user::account()?,
            variables,
        })
    }
}

fn text(path: &Path) -> Result<String, Error> {
    let plain = path
        .to_str()
        .filter(|text| !text.contains(char::is_control));
    plain
        .map(str::to_owned)
        .ok_or_else(|| Error::Unwritable(path.display().to_string()))
}

/// Writes and enables the definition, and returns where it is. It starts nothing yet.
pub fn install(home: &Home, agents: &[&Profile]) -> Result<PathBuf, Error> {
    let definition = manager().definition(&Service::as_called(home, agents)?);
    let path = manager().path()?;
    home.create().map_err(Error::file(home.path()))?;
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| super::write_atomically(&path, definition))
        .map_err(Error::file(&path))?;
    manager()
        .enable(&path)
        .inspect_err(|_| drop(fs::remove_file(&path)))?;
    Ok(path)
}

pub fn start() -> Result<(), Error> {
    manager().start(&manager().path()?)
}

/// Has launchd start the supervisor of `home` in the login at the desk. Returns whether it will.
pub fn start_at_the_desk(home: &Home) -> bool {
    let definition = installed().and_then(|path| fs::read_to_string(path).ok());
    definition.is_some_and(|text| launchd::serves(&text, home.path()))
        && launchd::kickstart().is_ok()
}

/// Whether the service must wait for the person's consent before it can work in `folder`. It does
/// not inherit the consent that their terminal has.
pub fn needs_consent_for(folder: &Path) -> bool {
    cfg!(target_os = "macos") && home_folder().is_ok_and(|home| launchd::is_guarded(folder, &home))
}

/// The definition's file, if the service is installed.
pub fn installed() -> Option<PathBuf> {
    manager().path().ok().filter(|path| path.exists())
}

/// Whether the service runs with nobody logged in. Only systemd does that, for a user who lingers.
pub fn outlives_login() -> bool {
    let is_lingering = |user: String| Path::new("/var/lib/systemd/linger").join(user).exists();
    env::var("USER").is_ok_and(is_lingering)
}

/// Returns the file that it removed, if there was one.
pub fn uninstall() -> Result<Option<PathBuf>, Error> {
    let Some(path) = installed() else {
        return Ok(None);
    };
    manager().disable(&path)?;
    fs::remove_file(&path).map_err(Error::file(&path))?;
    Ok(Some(path))
}

fn ask(program: &str, args: &[&str]) -> Result<(), Error> {
    let mut command = Command::new(program);
    command.args(args);
    let job = ChildJob::new(command, MANAGER_TIMEOUT).printing_at_most(MANAGER_BYTES);
    let cause = match job.run_blocking() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) if output.stderr.is_empty() => output.status.to_string(),
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Error::Manager {
        command: format!("{program} {}", args.join(" ")),
        cause,
    })
}

/// The folder that a variable names, or else `usual` under the home folder.
fn user_folder(variable: &str, usual: &str) -> io::Result<PathBuf> {
    let named = env::var_os(variable)
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    named.map_or_else(|| Ok(home_folder()?.join(usual)), Ok)
}

fn home_folder() -> io::Result<PathBuf> {
    env::home_dir().ok_or_else(|| io::Error::other("no home folder is known; set HOME"))
}

#[cfg(test)]
impl Service {
    fn awkward() -> Self {
        Self {
            program: "/opt/R&D <100%>/claude-watchdog".into(),
            output: "/data/supervisor.out".into(),
            account: "S-1-5-21-7".into(),
            variables: [
                ("WATCHDOG_HOME", r#"C:\a "b" é\"#.into()),
                ("PATH", "/bin".into()),
            ]
            .into(),
        }
    }
}
