//! A second sandbox that belongs to another user, behind a real sshd on loopback.

use std::net::{TcpListener, TcpStream};
use std::ops::Deref;
use std::path::PathBuf;
use std::{env, fs};

use serde_json::Value;

use super::sandbox::WATCHDOG;
use super::{Sandbox, wait_until};

/// The host `box`. It has no git identity, and our program is in a folder that its `PATH` lacks.
pub struct Server {
    machine: Sandbox,
    pub program: PathBuf,
    port: u16,
    /// Nothing listens there.
    closed_port: u16,
}

impl Deref for Server {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.machine
    }
}

fn free_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port()
}

fn user() -> String {
    env::var("WATCHDOG_TEST_SSH_USER").expect("set WATCHDOG_TEST_SSH_USER, and run as root")
}

impl Server {
    /// Its agent plays `steps`.
    pub fn start(steps: Value) -> Self {
        let mut machine = Sandbox::with_agent(steps);
        let program = machine.write(machine.home.join(".local/bin/claude-watchdog"), "");
        machine.set_env("WATCHDOG_CLAUDE_BIN", &program);
        machine.set_env("TZ", "Asia/Tokyo");
        machine.sh(&format!(
            "cd ~/..; rm bin/claude-watchdog ~/.gitconfig; chmod 755 .
             ssh-keygen -q -t ed25519 -N '' -f key; chown -hR {} home run tmp script.json*",
            user()
        ));
        // The other user may not be able to enter the build's folder.
        fs::remove_file(&program).unwrap();
        let linked = fs::hard_link(WATCHDOG, &program);
        linked
            .or_else(|_| fs::copy(WATCHDOG, &program).map(drop))
            .unwrap();

        let command = machine.program("sshd");
        let variables = command
            .get_envs()
            .map(|(name, value)| format!("{}={}", name.display(), value.unwrap().display()));
        let variables = Vec::from_iter(variables).join(" ");
        let (root, port) = (machine.root.display(), free_port());
        let config = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {root}/key\nAuthorizedKeysFile {root}/key.pub\n\
             AllowUsers {}\nStrictModes no\nPidFile none\nSetEnv {variables}\n",
            user()
        );
        let config = machine.write(machine.root.join("sshd_config"), config);
        let sshd = machine.start(
            machine
                .program("/usr/sbin/sshd")
                .args(["-D", "-e", "-f"])
                .arg(config),
        );
        wait_until("sshd listens", || {
            assert!(sshd.is_running(), "{}", sshd.so_far());
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        let closed_port = free_port();
        Self {
            machine,
            program,
            port,
            closed_port,
        }
    }

    /// A sandbox whose `ssh` knows `box`, `down`, and `locked`, which wants a password.
    ///
    /// While its file `~/drop` holds a number, the connection of that number drops: before its answer or,
    /// if it is git's, at once.
    pub fn laptop(&self) -> Sandbox {
        let laptop = Sandbox::new();
        let key = self.root.join("key");
        let config = format!(
            "Host down\nPort {}\nHost locked\nPubkeyAuthentication no\n\
             Host box down locked\nHostName 127.0.0.1\nPort {}\nUser {}\nIdentityFile {}\n\
             UserKnownHostsFile {}/known_hosts\nStrictHostKeyChecking accept-new\nLogLevel ERROR\n",
            self.closed_port,
            self.port,
            user(),
            key.display(),
            laptop.root.display(),
        );
        let config = laptop.write(laptop.root.join("ssh_config"), config);
        let ssh = format!("/usr/bin/ssh -F {} \"$@\"", config.display());
        let script = format!(
            "#!/bin/sh\ntest -e ~/drop || exec {ssh}\n\
             read left <~/drop; echo $((left - 1)) >~/drop\n\
             test $left = 1 || exec {ssh}\n\
             rm ~/drop; case $GIT_EXT_SERVICE in '') {ssh} >/dev/null; esac; exit 255\n"
        );
        laptop.write(laptop.bin.join("ssh"), script);
        laptop.sh("chmod +x ~/../bin/ssh");
        laptop
    }
}
