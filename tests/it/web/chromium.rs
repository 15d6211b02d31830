//! A real headless Chromium that can reach nothing but loopback.

use std::env;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::support::{Job, Sandbox, wait_for};

pub struct Chromium {
    job: Job,
    port: u16,
}

impl Chromium {
    pub fn start(sandbox: &Sandbox) -> Self {
        Self::start_on(sandbox, 0)
    }

    fn start_on(sandbox: &Sandbox, port: u16) -> Self {
        let program = env::var_os("WATCHDOG_TEST_CHROMIUM")
            .expect("set WATCHDOG_TEST_CHROMIUM to the path of a Chromium");
        let profile = tempfile::tempdir_in(&sandbox.root).unwrap().keep();
        let job = sandbox.start(sandbox.program(program).args([
            "--headless",
            "--no-sandbox",
            "--no-first-run",
            "--log-level=3",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            &format!("--remote-debugging-port={port}"),
            &format!("--user-data-dir={}", profile.display()),
            "about:blank",
        ]));
        let port = wait_for("Chromium listens", || {
            let log = job.so_far().stderr;
            let (_, rest) = log.split_once("DevTools listening on ws://127.0.0.1:")?;
            rest.split_once('/')?.0.parse().ok()
        });
        Self { job, port }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn crash(&self) {
        self.job.kill();
    }

    /// A new browser at the same address, with no tabs.
    pub fn start_again(&self, sandbox: &Sandbox) -> Self {
        Self::start_on(sandbox, self.port)
    }

    /// Returns the tab's id.
    pub fn open(&self, url: &str) -> String {
        let tab: Value = self.ask(&format!("PUT /json/new?{url}")).unwrap();
        tab["id"].as_str().unwrap().to_owned()
    }

    pub fn close(&self, tab: &str) {
        self.ask(&format!("GET /json/close/{tab}"));
    }

    fn ask(&self, request: &str) -> Option<Value> {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        write!(stream, "{request} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n").unwrap();
        let mut answer = BufReader::new(stream);
        let mut head = (&mut answer).lines().map(Result::unwrap);
        assert!(head.next().unwrap().contains("200"), "{request}");
        head.find(String::is_empty);
        serde_json::Deserializer::from_reader(answer)
            .into_iter()
            .next()?
            .ok()
    }
}
