//! A scripted claude.ai: the stand-in page, its sessions, and `claude -p --cloud`.

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::http::{Request, Response, Server};
use crate::support::{Sandbox, merge, wait_for};

const PAGE: &str = include_str!("../../../fixtures/web/session.html");

/// Takes only the documented form, and leaves each message where the server finds it.
const CLAUDE: &str = r#"#!/bin/sh
[ "$1" = --version ] && exec echo "2.1.358 (Claude Code)"
[ "$# $1 $3 $5 $6" = "6 -p --cloud --output-format json" ] || exit 2
queue=$HOME/cloud/$4
if [ ! -d "$queue" ]; then
  echo "$4" >>"$HOME/refused"
  echo "{\"ok\": false, \"session_id\": \"$4\", \"error\": \"Session is archived\"}"
  exit 1
fi
printf %s "$2" >"$queue.$$" && mv "$queue.$$" "$queue/$$"
echo "{\"ok\": true, \"session_id\": \"$4\", \"url\": \"\"}"
"#;

#[derive(Default)]
struct Record {
    /// What the page shows.
    state: Value,
    /// What is served in place of the page.
    obstacle: Option<String>,
    replies: VecDeque<String>,
    /// Every message, key and click, as `(action, text)`.
    heard: Vec<(String, String)>,
}

type Records = Arc<Mutex<BTreeMap<String, Record>>>;

pub struct Cloud {
    server: Server,
    records: Records,
    queues: PathBuf,
}

pub struct Session {
    pub url: String,
    id: String,
    queue: PathBuf,
    records: Records,
}

impl Cloud {
    pub fn start(sandbox: &Sandbox) -> Self {
        let claude = sandbox.write(sandbox.bin.join("claude"), CLAUDE);
        fs::set_permissions(claude, fs::Permissions::from_mode(0o755)).unwrap();
        let records = Records::default();
        let queues = sandbox.home.join("cloud");
        let shared = (Arc::clone(&records), queues.clone());
        let server = Server::start(move |request| {
            route(request, &shared.0, &shared.1).unwrap_or_else(|| Response::new(404, ""))
        });
        Self {
            server,
            records,
            queues,
        }
    }

    pub fn origin(&self) -> String {
        self.server.url()
    }

    /// A session that was given a task, and ended its first turn with `reply`, in HTML.
    pub fn session(&self, name: &str, reply: &str) -> Session {
        let id = format!("session_01{name:x<22}");
        let state = json!({"messages": [{"user": "Build the parser."}, {"html": reply}]});
        let record = Record {
            state,
            ..Record::default()
        };
        self.records.lock().unwrap().insert(id.clone(), record);
        let queue = self.queues.join(&id);
        fs::create_dir_all(&queue).unwrap();
        Session {
            url: format!("{}/code/{id}", self.origin()),
            records: Arc::clone(&self.records),
            queue,
            id,
        }
    }
}

impl Session {
    fn with<T>(&self, use_record: impl FnOnce(&mut Record) -> T) -> T {
        use_record(self.records.lock().unwrap().get_mut(&self.id).unwrap())
    }

    /// Changes what the page shows: `draft`, `card`, `banner`, `branch`, `busy`, `frozen`.
    pub fn show(&self, patch: Value) {
        self.with(|record| merge(&mut record.state, patch));
    }

    pub fn serve_instead(&self, html: &str) {
        self.with(|record| record.obstacle = Some(html.to_owned()));
    }

    pub fn archive(&self) {
        fs::remove_dir(&self.queue).unwrap();
    }

    /// The replies to the next messages. Without one, a turn runs until [`Self::reply`].
    pub fn script(&self, replies: &[&str]) {
        self.with(|record| {
            record
                .replies
                .extend(replies.iter().map(|&reply| reply.to_owned()))
        });
    }

    pub fn reply(&self, html: &str) {
        self.with(|record| record.end_turn(html));
    }

    /// The texts that came by `cloud`, or from the page as `message`, `answer` or `ignored`.
    pub fn heard(&self, action: &str) -> Vec<String> {
        let heard = self.with(|record| record.heard.clone()).into_iter();
        heard
            .filter(|(by, _)| by == action)
            .map(|(_, text)| text)
            .collect()
    }

    pub fn heard_nothing(&self) -> bool {
        self.with(|record| record.heard.is_empty())
    }

    #[track_caller]
    pub fn wait_to_hear(&self, action: &str, index: usize) -> String {
        let what = format!("{action} {index} reaches the session");
        wait_for(&what, || self.heard(action).into_iter().nth(index))
    }
}

impl Record {
    fn hear(&mut self, action: &str, text: &str) {
        self.heard.push((action.to_owned(), text.to_owned()));
        if ["message", "cloud"].contains(&action) {
            self.add(json!({"user": text}), true);
            if let Some(reply) = self.replies.pop_front() {
                self.end_turn(&reply);
            }
        }
    }

    fn end_turn(&mut self, html: &str) {
        self.add(json!({"html": html}), false);
    }

    fn add(&mut self, message: Value, busy: bool) {
        self.state["messages"].as_array_mut().unwrap().push(message);
        merge(&mut self.state, json!({"busy": busy, "banner": null}));
    }
}

fn route(request: &Request, records: &Records, queues: &Path) -> Option<Response> {
    let path = request.path.strip_prefix("/code/")?;
    let (id, action) = path.split_once('/').unwrap_or((path, ""));
    let mut records = records.lock().unwrap();
    let record = records.get_mut(id)?;
    for message in fs::read_dir(queues.join(id))
        .into_iter()
        .flatten()
        .flatten()
    {
        record.hear("cloud", &fs::read_to_string(message.path()).unwrap());
        fs::remove_file(message.path()).unwrap();
    }
    Some(match action {
        "" => Response::new(200, record.obstacle.as_deref().unwrap_or(PAGE))
            .header("content-type", "text/html; charset=utf-8"),
        "state" => Response::json(200, &record.state),
        "thaw" if record.state["frozen"] == true => {
            drop(records);
            // The page asks again at once, and does nothing else meanwhile.
            std::thread::sleep(std::time::Duration::from_millis(500));
            Response::new(200, "frozen")
        }
        "thaw" => Response::new(200, ""),
        _ => {
            record.hear(action, &String::from_utf8_lossy(&request.body));
            Response::new(200, "")
        }
    })
}

/// A todo list in which the first `done` are ticked.
pub fn todos(names: &[&str], done: usize) -> String {
    let item = |(index, name)| {
        let checked = if index < done { "checked" } else { "" };
        format!("<li><input type=checkbox disabled {checked}> <span>{name}</span></li>")
    };
    let items: String = names.iter().enumerate().map(item).collect();
    format!("<div><h3>Update Todos</h3><ul>{items}</ul></div>")
}
