use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use super::*;

/// A shell that has run `script` as far as its first line of output.
struct RunningScript {
    child: Child,
    process: Process,
}

impl RunningScript {
    fn run(script: &str) -> Self {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).env_clear();
        crate::platform::launch::detach(&mut command);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut String::new())
            .unwrap();
        let process = identify(child.id()).unwrap();
        Self { child, process }
    }
}

impl Drop for RunningScript {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

const RESTS: &str = "echo; read line";

/// With this variable set, the test below only rests.
const RESTING: &str = "WATCHDOG_TEST_RESTING";
const TEST_BELOW: &str = "platform::process::tests::a_process_is_described_as_it_was_started";

/// A shell command that rests in this very program, since macOS hides the variables of its own.
pub fn resting_program() -> String {
    let program = env::current_exe().unwrap();
    let program = shell_words::quote(program.to_str().unwrap());
    format!("env {RESTING}=1 {program} --exact {TEST_BELOW}")
}

pub fn is_resting_program(process: Process) -> bool {
    environment(process).is_some_and(|env| env.contains_key(RESTING))
}

#[test]
fn a_process_is_described_as_it_was_started() {
    if env::var_os(RESTING).is_some() {
        return std::thread::sleep(Duration::from_mins(10));
    }
    // Its first line of output is the test harness's.
    let program = resting_program();
    let shell = RunningScript::run(&format!("export COLOUR=a=b; exec {program} '' 'two words'"));
    assert_eq!(
        arguments(shell.process).unwrap()[1..],
        ["--exact", TEST_BELOW, "", "two words"]
    );
    assert_eq!(environment(shell.process).unwrap()["COLOUR"], "a=b");
    assert!(name(shell.process).unwrap().starts_with("claude_watchdog"));
    assert_eq!(ancestors(shell.process).first().copied(), current());
    assert!(!in_foreground(shell.process));
    assert!(!shares_terminal(shell.process, shell.process));
}

#[tokio::test]
async fn a_stranger_with_the_same_pid_is_neither_read_nor_signalled() {
    let stranger = RunningScript::run(RESTS);
    let gone = Process {
        started: stranger.process.started - 1,
        ..stranger.process
    };
    assert_eq!(environment(gone), None);
    assert_eq!(ancestors(gone), []);

    kill(gone).unwrap();
    end(gone, Duration::ZERO).await.unwrap();

    let waiting = timeout(Duration::from_millis(100), exited(stranger.process));
    assert!(waiting.await.is_err());
}

#[test]
fn numbers_that_would_signal_a_whole_group_are_no_pids() {
    for pid in [0, u32::MAX, 1 << 31] {
        assert_eq!(identify(pid), None);
        assert!(unix_pid(pid).is_err());
    }
}

#[tokio::test]
async fn a_zombie_is_dead() {
    let unreaped = RunningScript::run(RESTS);
    let (_, signalled) = tokio::join!(exited(unreaped.process), async { kill(unreaped.process) });
    signalled.unwrap();
    assert_eq!(identify(unreaped.process.pid), None);
}

#[tokio::test]
async fn ending_a_stubborn_process_takes_its_descendants_too() {
    let shell = RunningScript::run("trap '' TERM; (/bin/sleep 600 & echo; wait) & wait");
    let family = descendants(shell.process);
    assert_eq!(family.len(), 2);

    end(shell.process, Duration::from_millis(50)).await.unwrap();

    assert!(!is_alive(shell.process));
    for member in family {
        timeout(Duration::from_secs(30), exited(member))
            .await
            .unwrap();
    }
}

#[cfg(target_os = "linux")]
#[test]
fn bytes_are_counted_for_the_process_that_holds_the_socket() {
    use std::io::Write;
    use std::net::{TcpListener, TcpStream};
    use std::os::fd::OwnedFd;

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut sender = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let mut cat = Command::new("cat");
    cat.stdin(OwnedFd::from(listener.accept().unwrap().0))
        .stdout(Stdio::piped());
    let mut cat = cat.spawn().unwrap();
    let receiver = identify(cat.id()).unwrap();

    sender.write_all(b"twelve bytes").unwrap();
    io::Read::read_exact(cat.stdout.as_mut().unwrap(), &mut [0; 12]).unwrap();

    assert_eq!(bytes_received(receiver), Some(12));
    assert_eq!(bytes_received(RunningScript::run(RESTS).process), Some(0));
    drop(sender);
    cat.wait().unwrap();
}
