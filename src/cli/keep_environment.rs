//! `keep-environment`: sleeps, so that its environment lasts for as long as a task or a session
//! needs it.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread::sleep;
use std::time::Duration;

use crate::journal;
use crate::platform::{Home, keeper, process, release_free_memory};

const POLL: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub struct Args {
    home: PathBuf,
    digest: String,
}

pub fn run(Args { home, digest }: Args) -> anyhow::Result<ExitCode> {
    let home = Home::at(home);
    let note = keeper::note(&home, &digest);
    let mut needed_at = None;
    loop {
        sleep(POLL);
        if keeper::holder(&home, &digest) != process::current() {
            return Ok(ExitCode::SUCCESS);
        }
        let head = journal::head(&home).ok();
        if head == needed_at {
            continue;
        }
        let is_needed = journal::read_world(&home).map_or(true, |world| {
            world.needed_environments().contains(&*digest)
                || world.led_by(|lead| lead.keeper() == digest).is_some()
        });
        release_free_memory();
        // `queue add` touches the note just before it adds its task.
        let is_fresh = note
            .metadata()?
            .modified()?
            .elapsed()
            .is_ok_and(|age| age < POLL);
        if is_needed {
            needed_at = head;
        } else if !is_fresh {
            fs::remove_file(note)?;
            return Ok(ExitCode::SUCCESS);
        }
    }
}
