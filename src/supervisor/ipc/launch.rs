//! Starts the supervisor in the background for a command that needs it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use super::{Error, is_on_its_way, ping};
use crate::agents;
use crate::model::Env;
use crate::platform::{Home, for_supervisor, keyring, launch, service};

/// Long enough for a repair of the log.
const START_TIMEOUT: Duration = Duration::from_secs(60);
const SERVICE_TIMEOUT: Duration = Duration::from_secs(15);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Returns once a supervisor answers. One that has to be started gets these variables, or ours if
/// there are none.
pub fn ensure_running(home: &Home, variables: &Env) -> Result<(), Error> {
    if !is_on_its_way(home) && keyring::is_closed_to_this_login() && !start_through_service(home) {
        let _ = writeln!(
            io::stderr(),
            "warning: this login cannot open the Keychain, so the sessions and the judge that the \
             supervisor starts may not be signed in; run `claude-watchdog stop`, and then \
             `security unlock-keychain` here or `claude-watchdog service install` from a desktop login"
        );
    }
    let output = home.output();
    let deadline = Instant::now() + START_TIMEOUT;
    let mut started: Option<Child> = None;
    let reason = loop {
        match ping(home, START_TIMEOUT) {
            Ok(()) => return Ok(()),
            Err(Error::NotRunning | Error::HungUp | Error::TimedOut) => {}
            Err(error) => return Err(error),
        }
        if !is_on_its_way(home) {
            match started.as_mut().map(Child::try_wait).transpose()? {
                None => started = Some(spawn(home, variables).map_err(Error::unusable(&output))?),
                Some(Some(status)) => break last_error(home).unwrap_or(status.to_string()),
                Some(None) => {}
            }
        }
        if Instant::now() > deadline {
            break format!("it gave no answer within {START_TIMEOUT:?}");
        }
        thread::sleep(POLL_INTERVAL);
    };
    Err(Error::DidNotStart { reason, output })
}

/// A supervisor inherits the rights of the login that starts it. This login cannot open the
/// Keychain and the desktop's can, so the service is asked to start it.
/// Returns whether one is on its way.
fn start_through_service(home: &Home) -> bool {
    if service::start_at_the_desk(home) {
        let deadline = Instant::now() + SERVICE_TIMEOUT;
        while !is_on_its_way(home) && Instant::now() < deadline {
            thread::sleep(POLL_INTERVAL);
        }
    }
    is_on_its_way(home)
}

fn spawn(home: &Home, variables: &Env) -> io::Result<Child> {
    home.create()?;
    // What the last one said may explain why it is gone.
    let _ = fs::rename(home.output(), home.output().with_extension("out.1"));
    let output = File::options()
        .create(true)
        .append(true)
        .open(home.output())?;
    let mut command = Command::new(env::current_exe()?);
    command.arg("start").current_dir(home.path()).env_clear();
    if variables.is_empty() {
        command.envs(for_supervisor(home, &agents::profiles()));
    } else {
        command.envs(variables).env("WATCHDOG_HOME", home.path());
    }
    command
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output);
    launch::detach(&mut command);
    command.spawn()
}

/// Why a supervisor in the background gave up, in its own words.
pub fn last_error(home: &Home) -> Option<String> {
    let text = fs::read_to_string(home.output()).ok()?;
    text.lines()
        .rev()
        .find_map(|line| line.strip_prefix("error: "))
        .map(str::to_owned)
}
