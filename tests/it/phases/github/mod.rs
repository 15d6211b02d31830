//! A GitHub for `acme/shop`, over a real bare repository. It checks every request and every
//! reply against GitHub's schema, and fails its test if one does not fit.

mod ci;
mod merging;
mod routes;
mod schema;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::thread;

use serde_json::{Value, json};

pub use self::ci::{Checks, READING, Workflow, check_run};
pub use self::merging::{Queue, Rules};
use self::schema::{OPERATIONS, Operation};
use crate::support::Sandbox;
use crate::support::http::{Chunks, Request, Response, Server};

pub const REPOSITORY: &str = "github.com/acme/shop";
pub const TOKEN: &str = "made-up-token-1";
pub const LABELLED_AT: &str = "2026-06-01T12:00:00Z";
/// Small, so that every list of any length is paged.
const PAGE: usize = 2;

type Ci = dyn Fn(&Commit) -> Checks + Send;

pub struct GitHub {
    server: Server,
    state: Arc<Mutex<State>>,
}

pub struct State {
    pub pulls: Vec<Pull>,
    /// Numbered from 1.
    pub issues: Vec<Issue>,
    pub ci: Box<Ci>,
    pub reviews: Vec<Value>,
    pub comments: Vec<Value>,
    pub permissions: HashMap<&'static str, &'static str>,
    pub may_push: bool,
    pub token: Token,
    pub rules: Rules,
    /// If this is another, the repository was renamed or transferred.
    pub full_name: &'static str,
    /// Each befalls the next request to its route, once.
    pub mishaps: Vec<(&'static str, Mishap)>,
    /// Each runs after its route has taken effect, and before the answer goes.
    pub hooks: HashMap<&'static str, Command>,
    /// Each request's route and the status of its reply.
    pub log: Vec<(&'static str, u16)>,
    /// A run's id is its place here, from 1.
    listed_runs: Vec<Workflow>,
    remote: Remote,
    violations: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Pull {
    pub head: String,
    pub base: String,
    pub title: String,
    pub body: String,
    pub closed: bool,
    pub merged: bool,
    /// How long it has yet to wait, if it is in the merge queue.
    pub turns_in_queue: Option<u32>,
}

#[derive(Default)]
pub struct Issue {
    pub title: String,
    pub body: String,
    pub closed: bool,
    pub is_pull_request: bool,
    /// Those who gave it the label `night`, in order.
    pub labellers: Vec<&'static str>,
    /// Those who changed its title after that.
    pub renamers: Vec<&'static str>,
    /// Who changed its text, and when. It was labelled at [`LABELLED_AT`].
    pub edits: Vec<(&'static str, &'static str)>,
}

/// A fine-grained token cannot read check runs, whatever its permissions.
#[derive(Clone, Copy, PartialEq)]
pub enum Token {
    Classic,
    FineGrained,
    FineGrainedWithoutActions,
}

pub enum Mishap {
    Refuse {
        status: u16,
        message: &'static str,
        headers: Vec<(&'static str, String)>,
    },
    /// The request takes effect, but its answer never comes.
    Silence,
    /// A list that does not show the newest entry yet.
    Stale,
}

pub struct Commit<'a> {
    remote: &'a Remote,
    id: &'a str,
    /// How often pull requests have been read so far.
    pub reading: usize,
}

struct Remote(Command);

impl Commit<'_> {
    pub fn has(&self, path: &str) -> bool {
        let object = format!("{}:{path}", self.id);
        self.remote.git(&["cat-file", "-e", &object]).is_some()
    }
}

impl Remote {
    fn git(&self, args: &[&str]) -> Option<String> {
        let mut git = Command::new(self.0.get_program());
        let env = self
            .0
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?)));
        git.env_clear().envs(env).args(self.0.get_args()).args(args);
        let output = git.output().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        output.status.success().then(|| printed.trim().into())
    }

    fn tip(&self, branch: &str) -> Option<String> {
        self.git(&["rev-parse", "--verify", &format!("refs/heads/{branch}")])
    }
}

/// Gives the project an `origin` that reads as GitHub's, but leads to a bare repository.
pub fn add_remote(sandbox: &Sandbox) -> PathBuf {
    let bare = sandbox.root.join("remote.git");
    let path = bare.to_str().unwrap();
    let url = format!("https://{REPOSITORY}.git");
    sandbox.git(&["init", "-q", "--bare", "-b", "main", path]);
    sandbox.git(&["config", &format!("url.{path}.insteadOf"), &url]);
    sandbox.git(&["remote", "add", "origin", &url]);
    sandbox.git(&["push", "-q", "origin", "main"]);
    bare
}

pub fn hosted() -> (Sandbox, GitHub) {
    let mut sandbox = Sandbox::new();
    let github = GitHub::start(&mut sandbox);
    (sandbox, github)
}

impl GitHub {
    /// Adds the remote and the token to `sandbox`.
    pub fn start(sandbox: &mut Sandbox) -> Self {
        LazyLock::force(&OPERATIONS);
        let bare = add_remote(sandbox);
        sandbox.set_env("GITHUB_TOKEN", TOKEN);
        let state = Arc::new(Mutex::new(State::new(sandbox, &bare)));
        let shared = Arc::clone(&state);
        let server = Server::start(move |request| {
            let mut state = shared.lock().unwrap();
            state.answer(request).unwrap_or_else(|violation| {
                let Request { method, path, .. } = request;
                state
                    .violations
                    .push(format!("{method} {path}: {violation}"));
                Response::new(400, violation)
            })
        });
        Self { server, state }
    }

    /// The settings of a project that opens its pull requests here.
    pub fn config(&self) -> Value {
        json!({
            "repoUrl": REPOSITORY,
            "automation": {"autoCommit": true},
            "commitStrategy": {"prCreation": "phase-completion", "branchNaming": "work/{phase-name}"},
            "github": {"apiUrl": format!("{}/api/v3", self.server.url())},
        })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Each pull request, as `HEAD -> BASE`.
    pub fn stack(&self) -> Vec<String> {
        let pulls = self.state().pulls.clone().into_iter();
        pulls
            .map(|pull| format!("{} -> {}", pull.head, pull.base))
            .collect()
    }

    /// The statuses that a route has answered with.
    pub fn answers(&self, route: &str) -> Vec<u16> {
        let log = self.state().log.clone().into_iter();
        log.filter(|entry| entry.0 == route)
            .map(|entry| entry.1)
            .collect()
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        let Ok(state) = self.state.lock() else { return };
        if thread::panicking() {
            eprintln!("--- GitHub\n{:?}\n{:?}", state.violations, state.log);
        } else {
            assert_eq!(state.violations, [""; 0]);
        }
    }
}

impl State {
    fn new(sandbox: &Sandbox, bare: &Path) -> Self {
        let mut git = sandbox.program(which::which("git").unwrap());
        git.arg("--git-dir").arg(bare);
        Self {
            pulls: Vec::new(),
            issues: Vec::new(),
            ci: Box::new(|_| Checks::default()),
            reviews: Vec::new(),
            comments: Vec::new(),
            permissions: HashMap::new(),
            may_push: true,
            token: Token::Classic,
            rules: Rules::default(),
            full_name: "acme/shop",
            listed_runs: Vec::new(),
            mishaps: Vec::new(),
            hooks: HashMap::new(),
            log: Vec::new(),
            remote: Remote(git),
            violations: Vec::new(),
        }
    }

    fn answer(&mut self, request: &Request) -> Result<Response, String> {
        if request.path == "/job.log" {
            return Ok(Response::new(200, ci::JOB_LOG));
        }
        if (&*request.method, &*request.path) == ("POST", "/api/graphql") {
            return Ok(self.answer_query(request));
        }
        let under = |name| request.path.strip_prefix(&format!("/api/v3/{name}"));
        let path = under(format!("repos/{}", self.full_name)).or(under("repositories/1".into()));
        if let (None, Some(path)) = (path, under("repos/acme/shop".into())) {
            return Ok(moved(request, path));
        }
        let found = path.and_then(|path| Operation::find(&request.method, path));
        let (operation, subject) = found.ok_or("no such route")?;
        operation.check(request)?;
        request.header("user-agent").ok_or("no User-Agent")?;

        let position = self
            .mishaps
            .iter()
            .position(|mishap| mishap.0 == operation.route);
        let mishap = position.map(|index| self.mishaps.remove(index).1);
        let mut reply = match &mishap {
            _ if request.header("authorization") != Some(&format!("Bearer {TOKEN}")) => {
                Reply::refusal(401, "Bad credentials")
            }
            Some(Mishap::Refuse {
                status,
                message,
                headers,
            }) => Reply {
                headers: headers.clone(),
                ..Reply::refusal(*status, message)
            },
            Some(Mishap::Stale) => Reply::new(200, json!([])),
            Some(Mishap::Silence) | None => self.route(operation.route, subject, request),
        };
        if let Some(hook) = self.hooks.get_mut(operation.route) {
            hook.status().unwrap();
        }
        reply.turn_to_page(request);
        self.log.push((operation.route, reply.status));
        let response = Response::json(reply.status, &operation.reply(reply.status, reply.body)?);
        if matches!(mishap, Some(Mishap::Silence)) {
            return Ok(Response::stream(|chunks: &mut Chunks| chunks.hang()));
        }
        let headers = reply.headers.into_iter();
        Ok(headers.fold(response, |response, (name, value)| {
            response.header(name, value)
        }))
    }
}

/// The answer to a request for a repository's former name.
fn moved(request: &Request, path: &str) -> Response {
    let host = request.header("host").unwrap();
    let query = &request.query;
    let url = format!("http://{host}/api/v3/repositories/1{path}?{query}");
    let status = if request.method == "GET" { 301 } else { 307 };
    Response::json(status, &json!({"message": "Moved Permanently"})).header("location", url)
}

struct Reply {
    status: u16,
    body: Value,
    headers: Vec<(&'static str, String)>,
}

impl Reply {
    fn new(status: u16, body: Value) -> Self {
        let headers = Vec::new();
        Self {
            status,
            body,
            headers,
        }
    }

    fn refusal(status: u16, message: &str) -> Self {
        Self::new(status, json!({"message": message}))
    }

    fn lacking(permission: &str) -> Self {
        Self {
            headers: vec![("x-accepted-github-permissions", permission.into())],
            ..Self::refusal(403, "Resource not accessible by personal access token")
        }
    }

    fn turn_to_page(&mut self, request: &Request) {
        let lists = ["", "/check_runs", "/statuses", "/workflow_runs", "/jobs"].into_iter();
        let mut lists = lists.filter(|at| self.body.pointer(at).is_some_and(Value::is_array));
        let Some(Value::Array(items)) = lists.next().and_then(|at| self.body.pointer_mut(at))
        else {
            return;
        };
        let page: usize = parameter(request, "page").map_or(1, |page| page.parse().unwrap());
        let last = items.len().div_ceil(PAGE);
        *items = items.drain(..).skip((page - 1) * PAGE).take(PAGE).collect();
        if page < last {
            let query = request.query.split("&page=").next().unwrap();
            let url = format!(
                "http://{}{}?{query}",
                request.header("host").unwrap(),
                request.path
            );
            let link = |page, rel| format!(r#"<{url}&page={page}>; rel="{rel}""#);
            let links = [link(1, "first"), link(page + 1, "next"), link(last, "last")];
            self.headers.push(("link", links.join(", ")));
        }
    }
}

fn parameter(request: &Request, name: &str) -> Option<String> {
    let mut pairs = url::form_urlencoded::parse(request.query.as_bytes());
    pairs.find(|pair| pair.0 == name).map(|pair| pair.1.into())
}
