use std::io::Write;
use std::time::Duration;

use serde_json::value::RawValue;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::model::Refusal;
use crate::platform::socket::BlockingStream;
use crate::platform::{Home, process, spawn_blocking};

const LONG: Duration = Duration::from_secs(60);
const BRIEF: Duration = Duration::from_millis(20);

/// Its path is far longer than a socket's address may be.
fn scratch_home() -> (TempDir, Home) {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::at(folder.path().join("long home ".repeat(15) + "é"));
    (folder, home)
}

#[tokio::test]
async fn a_request_is_answered_and_the_hang_up_is_noticed() {
    let (_folder, home) = scratch_home();
    let listener = Server::bind(&home).unwrap();
    let request = RawValue::from_string("{\n\"text\": \"a\\nb\"\n}".into()).unwrap();
    let asking = spawn_blocking(move || Client::connect(&home)?.ask::<String>(&request, LONG));

    let Connection {
        peer,
        mut reader,
        mut writer,
    } = listener.accept().await.unwrap();
    assert_eq!(peer, process::current());
    assert_eq!(
        reader.receive().await.unwrap(),
        Some(json!({"text": "a\nb"}))
    );
    writer.send(&"reply").await.unwrap();

    assert_eq!(asking.await.unwrap().unwrap(), "reply");
    tokio::time::timeout(LONG, reader.hung_up()).await.unwrap();
}

#[tokio::test]
async fn a_silent_supervisor_times_out_and_a_vanished_one_hangs_up() {
    let (_folder, home) = scratch_home();
    let listener = Server::bind(&home).unwrap();
    let mut client = Client::connect(&home).unwrap();
    let connection = listener.accept().await.unwrap();
    assert!(matches!(
        client.ask::<Value>(&1, BRIEF),
        Err(Error::TimedOut)
    ));
    assert!(matches!(
        client.send(&"x".repeat(1 << 20), BRIEF),
        Err(Error::TimedOut)
    ));

    drop(connection);
    let ending = spawn_blocking(move || client.receive::<Value>(Some(LONG)));
    assert!(matches!(ending.await.unwrap(), Err(Error::HungUp)));
}

#[tokio::test]
async fn garbage_is_an_error_and_an_endless_line_is_cut_off() {
    let (_folder, home) = scratch_home();
    let listener = Server::bind(&home).unwrap();
    let mut stream = BlockingStream::connect(&home.join(SOCKET), LONG).unwrap();
    spawn_blocking(move || {
        stream.write_all(b"not json\n7\n")?;
        io::copy(&mut io::repeat(b'x'), &mut stream)
    });

    let mut reader = listener.accept().await.unwrap().reader;
    assert!(matches!(
        reader.receive::<u8>().await,
        Err(Error::Malformed(_))
    ));
    assert_eq!(reader.receive::<u8>().await.unwrap(), Some(7));
    assert!(matches!(reader.receive::<u8>().await, Err(Error::TooLong)));
}

#[test]
fn a_refusal_is_sent_as_version_0_2_0_sends_it() {
    let reply = protocol::SocketReply::from(Refusal::forbidden("no").hint("ask a person"));
    assert_eq!(json!(reply), json!({"Refused": "no; ask a person"}));
}

#[tokio::test]
async fn a_home_has_one_supervisor_at_a_time() {
    let (_folder, home) = scratch_home();
    assert!(matches!(Client::connect(&home), Err(Error::NotRunning)));
    assert_eq!(supervisor(&home), None);

    let first = Server::bind(&home).unwrap();
    assert_eq!(supervisor(&home), process::current());
    let us = Some(std::process::id());
    assert!(matches!(Server::bind(&home), Err(Error::AlreadyRunning { pid }) if pid == us));
    Client::connect(&home).unwrap();

    drop(first);
    assert!(matches!(Client::connect(&home), Err(Error::NotRunning)));
    Server::bind(&home).unwrap();
}
