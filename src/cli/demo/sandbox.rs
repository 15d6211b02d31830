//! A throwaway home and repository, and the real commands run inside them.
//!
//! Invariant: those commands see none of the person's settings, sessions or keys.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, io};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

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
const OLD_MENU: &str = "coffee,3.00\ntea,2.00\nsoup,6.00\ncake,4.00\n";
const NEW_MENU: &str = "coffee,3.30\ntea,2.20\nsoup,6.60\ncake,4.40\n";
const GIT_IDENTITY: &str = "[user]\nname = Scripted agent\nemail = agent@example.com\n";

/// The demo's folders, and the environment that keeps its commands inside them.
#[derive(Clone)]
pub struct Sandbox {
    root: PathBuf,
    ourselves: PathBuf,
    pub repo: PathBuf,
    pub home: Home,
}

impl Sandbox {
    pub const PROJECT: &str = "cafe";

    /// Fills the empty folder `root`, and registers the project.
    pub fn set(root: &Path) -> anyhow::Result<Self> {
        let root = dunce::canonicalize(root)?;
        let sandbox = Self {
            ourselves: env::current_exe()?,
            repo: root.join(Self::PROJECT),
            home: Home::at(root.join("watchdog")),
            root,
        };
        sandbox.fill_home()?;
        sandbox.create_repository()?;
        sandbox.register()?;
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
        fs::create_dir_all(self.repo.join("tests"))?;
        fs::write(self.repo.join("menu.csv"), OLD_MENU)?;
        fs::write(self.repo.join("tests/menu.csv"), NEW_MENU)?;
        fs::write(
            self.repo.join("tests/news.sh"),
            include_str!("night/news.sh"),
        )?;
        self.git(&["init"])?;
        self.git(&["add", "."])?;
        self.git(&["commit", "-m", "Open the cafe"]).map(drop)
    }

    fn register(&self) -> anyhow::Result<()> {
        let mut project: Value = serde_json::from_str(include_str!("night/project-config.json"))?;
        project["repoPath"] = serde_json::to_value(&self.repo)?;
        config::create_project_folder(&self.repo)?;
        let file = config::project_file(&self.repo);
        fs::write(&file, format!("{project:#}\n"))?;
        let mut register = self.command(&self.ourselves, &["register", Self::PROJECT, "--config"]);
        register.arg(file);
        output(register).map(drop)
    }

    /// Moves on to a second repository, which holds a file that the person has not committed.
    pub fn with_uncommitted_work(&self, file: &str, text: &str) -> anyhow::Result<Self> {
        let other = Self {
            repo: self.root.join("recipes"),
            ..self.clone()
        };
        fs::create_dir(&other.repo)?;
        other.git(&["init"])?;
        fs::write(other.repo.join(file), text)?;
        Ok(other)
    }

    /// Runs one of our own commands to its end, and returns what it printed.
    pub fn watchdog(&self, args: &[&str]) -> anyhow::Result<String> {
        output(self.command(&self.ourselves, args))
    }

    pub fn git(&self, args: &[&str]) -> anyhow::Result<String> {
        let git = which::which("git").context("the demo needs git; install it and try again")?;
        output(self.command(git, args))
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

fn output(command: Command) -> anyhow::Result<String> {
    let program = command.get_program().display().to_string();
    let output = ChildJob::new(command, super::LONGEST_RUN).run_blocking()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{program} failed: {}",
        complaint.trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
