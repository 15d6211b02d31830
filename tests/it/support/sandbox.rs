//! A scratch machine: a home, a git project, a scripted API and a private tmux socket.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{env, thread};

use claude_watchdog::model::Process;
use claude_watchdog::platform::{Home, keeper, keyring, process};
use claude_watchdog::supervisor::ipc::LockRole;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::job::{Job, Outcome};
use super::wait::poll;
use super::{Api, merge};

pub(super) const WATCHDOG: &str = env!("CARGO_BIN_EXE_claude-watchdog");
const CLEAN_UP_LIMIT: Duration = Duration::from_secs(10);

/// When dropped it ends what was started in it, and after a panic first prints the evidence.
pub struct Sandbox {
    pub root: PathBuf,
    pub home: PathBuf,
    /// A git repository with one commit on `main`, and every command's working directory.
    pub project: PathBuf,
    pub claude_dir: PathBuf,
    pub watchdog_home: PathBuf,
    /// First on the `PATH`.
    pub bin: PathBuf,
    pub api: Api,
    env: BTreeMap<String, OsString>,
    jobs: Mutex<Vec<Job>>,
    logs: AtomicU32,
    _scratch: TempDir,
}

impl Sandbox {
    /// The judge is off until a test turns it on with [`Self::global_config`].
    pub fn new() -> Self {
        Self::in_folder(scratch_folder())
    }

    /// In a folder that confinement closes to a check. `/tmp` is open to every check.
    pub fn outside_temp() -> Self {
        let is_closed =
            |folder: &PathBuf| !folder.starts_with("/tmp") && !folder.starts_with("/var/tmp");
        let build = PathBuf::from(env!("CARGO_TARGET_TMPDIR"));
        let parent = [build].into_iter().chain(env::home_dir()).find(is_closed);
        let parent = parent.expect("the build folder or the home is outside /tmp");
        Self::in_folder(TempDir::with_prefix_in("wd", parent).unwrap())
    }

    pub fn in_folder(scratch: TempDir) -> Self {
        // Some tests call the library in this process, which has the developer's variables.
        keyring::switch_off();
        let root = dunce::canonicalize(scratch.path()).unwrap();
        let home = root.join("home");
        let mut sandbox = Self {
            project: home.join("project"),
            claude_dir: home.join(".claude"),
            watchdog_home: home.join(".claude-automation"),
            bin: root.join("bin"),
            api: Api::start(),
            env: BTreeMap::new(),
            jobs: Mutex::default(),
            logs: AtomicU32::default(),
            _scratch: scratch,
            root,
            home,
        };
        sandbox.make_folders();
        sandbox.make_environment();
        sandbox.global_config(json!({"api": {"enabled": false}}));
        sandbox.write(
            sandbox.home.join(".gitconfig"),
            "[user]\nname = Test\nemail = test@example.com\n",
        );
        sandbox.repository("project");
        sandbox
    }

    fn make_folders(&self) {
        for private in [&self.watchdog_home, &self.root.join("run")] {
            Home::at(private).create().unwrap();
        }
        for folder in ["bin", "log", "tmp", "home/.claude"] {
            fs::create_dir_all(self.root.join(folder)).unwrap();
        }
        self.link("claude-watchdog", WATCHDOG);
        for program in ["git", "tmux"] {
            if let Ok(path) = which::which(program) {
                self.link(program, path);
            }
        }
    }

    fn make_environment(&mut self) {
        let (root, home) = (self.root.clone(), self.home.clone());
        let (claude_dir, watchdog_home) = (self.claude_dir.clone(), self.watchdog_home.clone());
        let api = self.api.url();
        let no_bus = format!("unix:path={}", root.join("no-bus").display());
        self.set_env("PATH", self.search_path())
            .set_env("HOME", &home)
            .set_env("USERPROFILE", &home)
            .set_env("CLAUDE_CONFIG_DIR", claude_dir)
            .set_env("WATCHDOG_HOME", watchdog_home)
            .set_env("TMUX_TMPDIR", &root)
            .set_env("TMPDIR", root.join("tmp"))
            .set_env("CLAUDE_CODE_TMPDIR", root.join("tmp"))
            .set_env("XDG_RUNTIME_DIR", root.join("run"))
            .set_env("DBUS_SESSION_BUS_ADDRESS", &no_bus)
            .set_env("DBUS_SYSTEM_BUS_ADDRESS", &no_bus)
            // macOS and Windows find the keyring and the desktop with no bus and no home folder.
            .set_env(keyring::OFF_VARIABLE, "1")
            .set_env("WATCHDOG_NO_DESKTOP", "1")
            .set_env("GIT_CONFIG_NOSYSTEM", "1")
            .set_env("LANG", "C.UTF-8")
            .set_env("TERM", "xterm-256color")
            .set_env("TZ", "UTC")
            .set_env("ANTHROPIC_BASE_URL", api)
            .set_env("ANTHROPIC_API_KEY", Api::KEY);
        // Windows programs do not start without these.
        for name in ["SystemRoot", "ComSpec", "PATHEXT"] {
            if let Some(value) = env::var_os(name) {
                self.set_env(name, value);
            }
        }
    }

    fn search_path(&self) -> OsString {
        let system: Vec<PathBuf> = if cfg!(windows) {
            env::split_paths(&env::var_os("PATH").unwrap()).collect()
        } else {
            vec!["/usr/bin".into(), "/bin".into()]
        };
        env::join_paths(std::iter::once(&self.bin).chain(&system)).unwrap()
    }

    /// Puts `program` on the `PATH` as `name`.
    pub fn link(&self, name: &str, program: impl AsRef<Path>) {
        #[cfg(unix)]
        std::os::unix::fs::symlink(program, self.bin.join(name)).unwrap();
        #[cfg(windows)]
        fs::write(
            self.bin.join(name).with_extension("cmd"),
            format!("@\"{}\" %*\r\n", program.as_ref().display()),
        )
        .unwrap();
    }

    /// For the processes started from now on.
    pub fn set_env(&mut self, name: &str, value: impl Into<OsString>) -> &mut Self {
        self.env.insert(name.to_owned(), value.into());
        self
    }

    pub fn remove_env(&mut self, name: &str) -> &mut Self {
        self.env.remove(name);
        self
    }

    /// Where new worktrees go.
    pub fn worktrees(&self) -> PathBuf {
        Home::at(&self.watchdog_home).worktrees()
    }

    /// Makes a git repository with one commit in the home folder.
    pub fn repository(&self, name: &str) -> PathBuf {
        let folder = self.home.join(name);
        self.write(folder.join("README.md"), "A test project.\n");
        for args in ["init -qb main", "add .", "commit -qm Start"] {
            let mut git = self.program("git");
            self.finish(git.current_dir(&folder).args(args.split(' ')))
                .success();
        }
        folder
    }

    /// Writes a file and its folders. A relative path is in the project.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// A file's text, or nothing if it is missing. A relative path is in the project.
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.project.join(path)).unwrap_or_default()
    }

    /// [`merge`]s `patch` into a JSON file, which need not exist.
    pub fn edit_json(&self, path: impl AsRef<Path>, patch: Value) -> PathBuf {
        let mut value = serde_json::from_str(&self.read(&path)).unwrap_or_else(|_| json!({}));
        merge(&mut value, patch);
        self.write(path, format!("{value:#}\n"))
    }

    pub fn global_config(&self, patch: Value) {
        self.edit_json(self.watchdog_home.join("watchdog-config.json"), patch);
    }

    /// Any program, with the sandbox's environment and no other.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env);
        command.current_dir(&self.project).stdin(Stdio::null());
        command
    }

    /// The product, ready to be adjusted and handed to [`Self::start`] or [`Self::finish`].
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(WATCHDOG);
        command.args(args);
        command
    }

    pub fn start(&self, command: &mut Command) -> Job {
        let job = Job::start(command, &self.next_log());
        self.jobs.lock().unwrap().push(job.clone());
        job
    }

    #[track_caller]
    pub fn finish(&self, command: &mut Command) -> Outcome {
        let job = self.start(command);
        let outcome = job.wait();
        let mut jobs = self.jobs.lock().unwrap();
        jobs.retain(|other| other.pid() != job.pid());
        outcome
    }

    fn next_log(&self) -> PathBuf {
        let number = self.logs.fetch_add(1, Ordering::Relaxed);
        self.root.join("log").join(number.to_string())
    }

    /// Runs the product to its end.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Outcome {
        self.finish(&mut self.command(args))
    }

    #[track_caller]
    pub fn run_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> Outcome {
        let input = self.write(self.next_log(), input);
        self.finish(self.command(args).stdin(File::open(input).unwrap()))
    }

    /// Starts the product in the background.
    pub fn spawn(&self, args: &[&str]) -> Job {
        self.start(&mut self.command(args))
    }

    /// Runs git in the project, and returns its trimmed output.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let outcome = self.finish(self.program("git").args(args)).success();
        outcome.stdout.trim_end().to_owned()
    }

    /// Runs shell commands in the project, and returns what they print. Each must succeed.
    #[track_caller]
    pub fn sh(&self, commands: &str) -> String {
        self.finish(self.program("sh").args(["-ec", commands]))
            .success()
            .stdout
    }

    /// For cleaning up, where nothing may hang or panic.
    pub(super) fn attempt(&self, command: &mut Command) -> String {
        let job = Job::start(command, &self.next_log());
        let outcome = job.wait_up_to(CLEAN_UP_LIMIT);
        job.kill();
        outcome.map(|outcome| outcome.stdout).unwrap_or_default()
    }

    /// The processes whose home is in the sandbox, and which therefore were started in it.
    fn residents(&self) -> Vec<Process> {
        let mut found = process::current().map_or_else(Vec::new, process::started_since);
        found.retain(|&process| {
            let env = process::environment(process).unwrap_or_default();
            env.get("HOME")
                .is_some_and(|home| Path::new(home).starts_with(&self.root))
        });
        found
    }

    fn print_evidence(&self, jobs: &[Job]) {
        for job in jobs {
            eprintln!("--- {}", job.so_far());
        }
        let events = self.attempt(&mut self.command(&["events", "dump"]));
        eprintln!("--- events\n{events}");
        let status = self.attempt(&mut self.command(&["status", "--json"]));
        eprintln!("--- status\n{status}");
        eprintln!("--- registry\n{}", Value::from(self.sessions()));
        eprintln!("--- model\n{}", self.api.summary());
        eprint!("{}", self.all_screens());
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let jobs = std::mem::take(self.jobs.get_mut().unwrap());
        if thread::panicking() {
            self.print_evidence(&jobs);
        }
        let running: Vec<&Job> = jobs.iter().filter(|job| job.is_running()).collect();
        let pids = running.iter().map(|job| job.pid());
        let pids = pids.chain(self.tmux_server()).chain(self.live_sessions());
        // The restarter goes first, or it would bring the supervisor back.
        let home = Home::at(&self.watchdog_home);
        let daemons = [LockRole::Restarter, LockRole::Supervisor].map(|role| role.holder(&home));
        let notes = fs::read_dir(home.join("environments"))
            .into_iter()
            .flatten()
            .flatten();
        let keepers = notes.map(|note| keeper::holder(&home, &note.file_name().to_string_lossy()));
        let roots = daemons
            .into_iter()
            .chain(keepers)
            .chain(pids.map(process::identify));
        let roots = roots
            .flatten()
            .filter(|root| root.pid != std::process::id());
        let family = |root| std::iter::once(root).chain(process::descendants(root));
        for member in roots.flat_map(family).collect::<Vec<_>>() {
            let _ = process::kill(member);
        }
        running.into_iter().for_each(Job::kill);
        // No family holds an orphan, or a child that was born while its parent was being ended.
        poll(CLEAN_UP_LIMIT, || {
            let left = self.residents();
            left.iter().for_each(|&process| _ = process::kill(process));
            left.is_empty().then_some(())
        });
    }
}

/// A socket's path holds about 100 bytes, which macOS's own temporary folder half fills.
fn scratch_folder() -> TempDir {
    let parent = if cfg!(unix) {
        "/tmp".into()
    } else {
        env::temp_dir()
    };
    TempDir::with_prefix_in("wd", parent).unwrap()
}
