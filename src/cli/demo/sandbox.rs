//! A throwaway home and repository, and the real commands run inside them.
//!
//! Invariant: those commands see none of the person's settings, sessions or keys.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::{env, io};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::LONGEST_RUN;
use crate::agents::scripted::SCRIPT_VARIABLE;
use crate::platform::{ChildJob, Home, keyring};
use crate::{agents, config};

/// What programs need in order to start at all. Most of it is for Windows.
const INHERITED: [&str; 8] = [
    "PATH",
    "TMPDIR",
    "LD_LIBRARY_PATH",
    "SystemRoot",
    "ComSpec",
    "PATHEXT",
    "TEMP",
    "TMP",
];
/// The repository's first commit.
const FILES: [(&str, &str); 5] = [
    ("menu/tea", "200\n"),
    ("price.sh", "cat \"menu/$1\"\n"),
    ("tests/check.sh", include_str!("night/check.sh")),
    ("tests/prices.test", include_str!("night/prices.test")),
    ("tonight.md", include_str!("night/tonight.md")),
];
const GIT_IDENTITY: &str = "[user]\nname = Scripted agent\nemail = agent@example.com\n";

/// The demo's folders, and the environment that keeps its commands inside them.
pub struct Sandbox {
    root: PathBuf,
    ourselves: PathBuf,
    pub repo: PathBuf,
    pub home: Home,
}

impl Sandbox {
    /// Fills the empty folder `root`.
    pub fn set(root: &Path) -> anyhow::Result<Self> {
        let root = dunce::canonicalize(root)?;
        let sandbox = Self {
            ourselves: env::current_exe()?,
            repo: root.join("cafe"),
            home: Home::at(root.join("watchdog")),
            root,
        };
        sandbox.fill_home()?;
        sandbox.create_repository()?;
        sandbox.configure_project()?;
        Ok(sandbox)
    }

    fn fill_home(&self) -> io::Result<()> {
        self.home.create()?;
        let quiet = json!({
            "keepAwake": false, "api": {"enabled": false}, "notifications": {"enabled": false},
        });
        fs::write(config::global_file(&self.home), quiet.to_string())?;
        fs::write(self.root.join(".gitconfig"), GIT_IDENTITY)?;
        fs::write(self.script(), include_str!("night/script.json"))
    }

    fn create_repository(&self) -> anyhow::Result<()> {
        fs::create_dir_all(self.repo.join("menu"))?;
        fs::create_dir_all(self.repo.join("tests"))?;
        for (path, text) in FILES {
            // Windows may have checked our sources out with line ends that a shell cannot read.
            fs::write(self.repo.join(path), text.replace('\r', ""))?;
        }
        self.git(&["init"])?;
        self.git(&["add", "."])?;
        self.git(&["commit", "-m", "Open the cafe"]).map(drop)
    }

    fn configure_project(&self) -> anyhow::Result<()> {
        let mut project: Value = serde_json::from_str(include_str!("night/project-config.json"))?;
        project["repoPath"] = serde_json::to_value(&self.repo)?;
        config::create_project_folder(&self.repo)?;
        Ok(fs::write(
            config::project_file(&self.repo),
            format!("{project:#}\n"),
        )?)
    }

    /// Runs one of our own commands to its end, and returns what it printed.
    pub async fn watchdog(&self, args: &[&str]) -> anyhow::Result<String> {
        let command = self.command(&self.ourselves, args);
        printed(args, &ChildJob::new(command, LONGEST_RUN).run().await?)
    }

    pub fn git(&self, args: &[&str]) -> anyhow::Result<String> {
        let git = which::which("git").context("the demo needs git; install it and try again")?;
        let job = ChildJob::new(self.command(git, args), LONGEST_RUN);
        printed(args, &job.run_blocking()?)
    }

    /// Starts one of our own commands. What it prints goes to [`Self::transcript`].
    pub fn start(&self, args: &[&str]) -> io::Result<DemoChild> {
        let mut options = File::options();
        let log = options.append(true).create(true).open(self.transcript())?;
        let mut command = self.command(&self.ourselves, args);
        command.stdout(log.try_clone()?).stderr(log);
        command.spawn().map(DemoChild)
    }

    pub fn transcript(&self) -> PathBuf {
        self.root.join("console.log")
    }

    fn script(&self) -> PathBuf {
        self.root.join("script.json")
    }

    fn command(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Command {
        let inherited = INHERITED.map(|name| Some((name, env::var_os(name)?)));
        let mut command = Command::new(program);
        command
            .args(args)
            .current_dir(&self.repo)
            .stdin(Stdio::null())
            .env_clear()
            .envs(inherited.into_iter().flatten())
            .envs([("HOME", &self.root), ("USERPROFILE", &self.root)])
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env(
                agents::usual().profile().folder_variable,
                self.root.join("claude"),
            )
            .env("WATCHDOG_NO_DESKTOP", "1")
            .env(keyring::OFF_VARIABLE, "1")
            .env("WATCHDOG_HOME", self.home.path())
            .env(agents::usual().profile().program_variable, &self.ourselves)
            .env(SCRIPT_VARIABLE, self.script());
        command
    }
}

/// A child process that does not outlive the demo.
pub struct DemoChild(pub Child);

impl Drop for DemoChild {
    fn drop(&mut self) {
        // It has usually ended already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn printed(args: &[&str], output: &Output) -> anyhow::Result<String> {
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(
        output.status.success(),
        "the demo failed at `{}`\n{stdout}{}",
        args.join(" "),
        stderr.trim_end()
    );
    Ok(stdout.into_owned())
}
