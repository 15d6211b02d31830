//! Web sessions, in real Chromium against a stand-in page.
#![cfg(unix)]

mod chromium;
mod cloud;
mod stops;
mod work;

use serde_json::{Value, json};

use self::chromium::Chromium;
use self::cloud::{Cloud, Session};
use crate::support::{Sandbox, merge, wait_for};

const BRANCH: &str = "claude/parser-01Ab";

/// A supervisor that may read the stand-in's pages.
struct WebProject {
    cloud: Cloud,
    chromium: Chromium,
    sandbox: Sandbox,
}

impl WebProject {
    fn new(mut web: Value) -> Self {
        let sandbox = Sandbox::new();
        let cloud = Cloud::start(&sandbox);
        let chromium = Chromium::start(&sandbox);
        merge(
            &mut web,
            json!({"cdpUrl": chromium.url(), "origins": [cloud.origin()]}),
        );
        sandbox.global_config(json!({"web": web}));
        sandbox.git(&["clone", "-q", "--bare", ".", "../origin.git"]);
        sandbox.git(&["remote", "add", "origin", "../origin.git"]);
        sandbox.git(&["clone", "-q", "../origin.git", "../vm"]);
        sandbox.start_supervisor();
        Self {
            cloud,
            chromium,
            sandbox,
        }
    }

    fn typing() -> Self {
        Self::new(json!({"typeIntoPage": true}))
    }

    /// Opens the session in a tab, whose id it returns, and makes it the lead of a new project.
    fn adopt(&self, name: &str, session: &Session, config: Value) -> String {
        let tab = self.chromium.open(&format!("{}?from=app", session.url));
        self.sandbox.register(name, config);
        self.sandbox
            .run(&["adopt", name, "--url", &session.url])
            .success();
        tab
    }

    /// Pushes a new file from the session's machine.
    fn push(&self, file: &str) {
        self.sandbox
            .write(self.sandbox.home.join("vm").join(file), "");
        let target = format!("HEAD:refs/heads/{BRANCH}");
        for args in [
            &["add", "."][..],
            &["commit", "-qm", file],
            &["push", "-q", "origin", &target],
        ] {
            self.sandbox.git(&[&["-C", "../vm"], args].concat());
        }
    }

    #[track_caller]
    fn wait_for_reason(&self, name: &str, words: &str) -> Value {
        wait_for(&format!("{name} says {words:?}"), || {
            Some(self.sandbox.status_of(name)).filter(|status| status.to_string().contains(words))
        })
    }
}
