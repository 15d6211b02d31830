//! The laptop's end: sends what a command needs, has it run, and takes the night back.

use std::io::{ErrorKind, IsTerminal, Write, stderr};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use anyhow::{Context, bail};

use super::ssh::{Refused, Ssh};
use super::{Call, Offer, SentSettings};
use crate::cli::queue::{self, CheckoutNeed};
use crate::cli::run::work;
use crate::cli::{CliCommand, attach, configs, output, projects, time};
use crate::config::plan::tag_file;
use crate::model::Refusal;
use crate::model::config::ProjectConfig;
use crate::model::queue::Sender;
use crate::model::text::count;
use crate::platform::{Home, block_on};
use crate::workspace::{self, Holdings, Original, Parcel};

/// A command on its way to a server.
struct RemoteCommand {
    ssh: Ssh,
    words: Vec<String>,
    here: PathBuf,
    /// The top of the checkout that we are in.
    root: Option<PathBuf>,
}

pub fn run(host: String, command: &CliCommand) -> anyhow::Result<ExitCode> {
    // The server cannot see who calls here.
    if matches!(command, CliCommand::Queue(args) if args.changes_queue()) {
        projects::persons_world(&Home::from_env()?)?;
    }
    let words = env::args_os().skip(1);
    let here = dunce::canonicalize(env::current_dir()?)?;
    let mut remote = RemoteCommand {
        ssh: Ssh::to(host)?,
        words: words.map(|word| word.to_string_lossy().into()).collect(),
        root: workspace::root(&here),
        here,
    };
    let need = match command {
        CliCommand::Queue(args) => args.checkout_need(),
        _ => CheckoutNeed::Other,
    };
    let outcome = match need {
        CheckoutNeed::Add(files) => remote.add(&files),
        CheckoutNeed::Merge(names) => queue::exit_code(remote.merge(names)),
        // It starts from the person's present commits.
        CheckoutNeed::Retry if remote.folder().is_some() => {
            (remote.send(&remote.original()?, None)).and_then(|()| remote.run(None))
        }
        CheckoutNeed::Retry | CheckoutNeed::Other => remote.run(None),
    };
    let code = outcome.or_else(|error| match error.downcast_ref() {
        Some(Refused(code)) => Ok((*code).into()),
        None => Err(error),
    })?;
    // Only a task records what the person calls the server, so a hint about no task lacks `--on`.
    if code != ExitCode::SUCCESS && stderr().is_terminal() {
        let host = &remote.ssh.host;
        writeln!(
            stderr(),
            "note: that was said on {host}. Give our commands with `--on {host}`, and an agent's own there"
        )?;
    }
    Ok(code)
}

impl RemoteCommand {
    fn original(&self) -> anyhow::Result<Original> {
        let root = self.root.as_ref().ok_or_else(|| {
            Refusal::usage("this folder is in no git repository").hint("run it in your checkout")
        })?;
        Ok(Original::at(root).map_err(Refusal::usage)?)
    }

    /// This folder on the server, if the checkout has been sent anywhere.
    fn folder(&self) -> Option<String> {
        let root = self.root.as_ref()?;
        let inside = self.here.strip_prefix(root).ok()?.iter();
        let names = inside.map(|name| name.to_string_lossy().into_owned());
        Some(names.fold(Original::name_of(root)?, |path, name| {
            format!("{path}/{name}")
        }))
    }

    /// Gives each of these flags of ours another value.
    fn rewrite(&mut self, flags: [&str; 2], new: impl Fn(&str) -> Option<String>) {
        let mut is_value = false;
        for word in self.words.iter_mut().take_while(|word| *word != "--") {
            let changed = match word.split_once('=') {
                _ if is_value => new(word),
                Some((flag, value)) if flags.contains(&flag) => {
                    new(value).map(|value| format!("{flag}={value}"))
                }
                _ => None,
            };
            is_value = !is_value && flags.contains(&word.as_str());
            *word = changed.unwrap_or(word.clone());
        }
    }

    fn run(&mut self, sent: Option<SentSettings>) -> anyhow::Result<ExitCode> {
        // The person means their own clock, and a server's is often in another zone.
        self.rewrite(["--at", "--until"], |text| {
            Some(time::parse(text).ok()?.to_rfc3339())
        });
        let call = Call::Run {
            words: self.words.clone(),
            folder: self.folder(),
            sent: sent.map(Box::new),
        };
        let with_terminal = attach::is_at_terminal();
        let input = if with_terminal {
            Stdio::inherit()
        } else {
            Stdio::null()
        };
        let mut child = self
            .ssh
            .start(&call, with_terminal, [input, Stdio::inherit()])?;
        Ok(self.ssh.code(child.wait()?)?.into())
    }

    /// `given` are the files that the command names.
    fn add(&mut self, given: &[&Path]) -> anyhow::Result<ExitCode> {
        let original = self.original()?;
        let home = Home::from_env()?;
        let global = configs::global_config(&home)?;
        let mut config = work::inherited(&projects::world(&home)?, &self.here)?;
        config.agent = config.agent.or(&global.agent);
        let mut request = format!("{} {:?} {:?}", self.ssh.host, self.here, self.words);
        let mut files = Vec::new();
        for file in given {
            let unreadable =
                |error| Refusal::usage(format!("cannot read {}: {error}", file.display()));
            request += &String::from_utf8_lossy(&fs::read(file).map_err(unreadable)?);
            files.push(dunce::canonicalize(file).map_err(unreadable)?);
        }
        let todos = config
            .todo_file
            .as_ref()
            .map(|file| config.repo_path.join(file));
        files.extend(todos.iter().flat_map(dunce::canonicalize));
        let tags = Vec::from_iter(files.iter().filter_map(|plan| tag_file(plan)));
        files.extend(tags.into_iter().filter(|file| file.is_file()));
        queue::unseen_files(&original.root, &files, "")?.map_or(Ok(()), output::warn)?;
        self.send(&original, Some(&files))?;
        original.note_host(&self.ssh.host)?;

        let up = "../".repeat(self.here.strip_prefix(&original.root)?.iter().count());
        self.rewrite(["--file", "--plan"], |file| {
            Some(up.clone() + &original.place_of(&dunce::canonicalize(file).ok()?))
        });
        let mut limits = global.queue;
        limits.until = limits
            .until
            .and_then(|until| Some(time::next(until)?.time()));
        let (request, token_file) = original.token_for(&request)?;
        let host = self.ssh.host.clone();
        let code = self.run(Some(SentSettings {
            config: portable(config, &original).into(),
            limits,
            sender: Sender { host, request },
        }))?;
        // The server has answered, so the same words will be a new command.
        let _ = fs::remove_file(token_file);
        Ok(code)
    }

    /// Makes the mirror as the checkout is. With `files`, those and the included ones travel too.
    fn send(&self, original: &Original, files: Option<&[PathBuf]>) -> anyhow::Result<()> {
        let mirror = original.name.clone();
        let holdings: Holdings = self.ssh.ask(&Call::Open {
            mirror: mirror.clone(),
            commit: original.commit.clone(),
        })?;
        if !holdings.has_commit {
            self.transfer(original.push(&self.way(original, "receive-pack")?))?;
        }
        let mut parcel = original.parcel(&holdings)?;
        if let Some(files) = files {
            for path in original.add_included(&mut parcel)? {
                output::say(format!(
                    "Sending {path} to {}, since .worktreeinclude names it.",
                    self.ssh.host
                ))?;
            }
            files
                .iter()
                .for_each(|file| drop(original.add_file(&mut parcel, file)));
        }
        self.deliver(&parcel, &Call::Receive { mirror })?;
        let submodules = original.submodules()?;
        submodules
            .iter()
            .try_for_each(|submodule| self.send(submodule, None))
    }

    fn deliver(&self, parcel: &Parcel, call: &Call) -> anyhow::Result<()> {
        let mut child = self
            .ssh
            .start(call, false, [Stdio::piped(), Stdio::null()])?;
        let mut input = child.stdin.take().context("ssh has no input")?;
        let written = parcel.write(&mut input).and_then(|()| input.flush());
        drop(input);
        let status = child.wait()?;
        match written {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => self.ssh.require_success(status),
        }
    }

    fn way(&self, original: &Original, service: &str) -> anyhow::Result<Vec<String>> {
        let mirror = original.name.clone();
        let service = service.into();
        self.ssh.words(&Call::Git { mirror, service }, false)
    }

    /// This git is no `ChildJob`, for the reasons of the ssh that it runs, and since a first push may
    /// take any time.
    fn transfer(&self, mut git: Command) -> anyhow::Result<()> {
        if !git
            .stdin(Stdio::null())
            .status()
            .context("cannot run git")?
            .success()
        {
            let host = &self.ssh.host;
            bail!(Refusal::unavailable(format!("git did not get through to {host}, and nothing has changed")).hint(format!(
                "if the connection was lost, give this command again. Git also needs `ssh {host} true` to print nothing"
            )));
        }
        Ok(())
    }

    /// The checks run on the server, where the tasks ran. So the laptop runs nothing that it is sent.
    fn merge(&self, names: &[String]) -> anyhow::Result<()> {
        let host = &self.ssh.host;
        if self.root.is_some() && self.folder().is_none() {
            bail!(
                Refusal::unfit(format!(
                    "no task has been sent to {host} from this checkout"
                ))
                .hint("merge in the checkout in which you added them")
            );
        }
        let original = self.original()?;
        self.send(&original, None)?;
        let mirror = original.name.clone();
        let asking = Call::Offer {
            mirror: mirror.clone(),
            names: names.to_vec(),
        };
        let Some(offer): Option<Offer> = self.ssh.ask(&asking)? else {
            return Ok(output::say("Nothing has landed that is not merged.")?);
        };
        let Offer { span, names, .. } = offer;
        if !span.to.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            bail!("{host} has offered {:?}, which is no commit", span.to);
        }
        self.transfer(original.fetch(&self.way(&original, "upload-pack")?))?;
        if offer.uses_lfs {
            let span = span.clone();
            let call = Call::LargeFiles { mirror, span };
            let mut child = self
                .ssh
                .start(&call, false, [Stdio::null(), Stdio::piped()])?;
            let received =
                original.receive_large_files(child.stdout.take().context("ssh has no output")?);
            self.ssh.require_success(child.wait()?)?;
            received?;
        }
        block_on(original.take(&span))?
            .map_err(|error| Refusal::unfit(format!("{names} cannot be merged. {error}")))?;
        queue::say_merged(&names, &original.root, &span.to)?;
        if offer.left > 0 {
            output::say(format!("{host} still has {}.", count(offer.left, "task")))?;
        }
        if self.send(&self.original()?, None).is_err() {
            output::warn(format!(
                "{host} has not been told of that; the next `queue add` or `queue merge` tells it"
            ))?;
        }
        Ok(())
    }
}

/// The config with its paths from the top of the mirror, or from `~`.
fn portable(mut config: ProjectConfig, original: &Original) -> ProjectConfig {
    let todos = config
        .todo_file
        .as_ref()
        .map(|file| config.repo_path.join(file));
    config.todo_file = todos.map(|file| {
        original
            .place_of(&dunce::canonicalize(&file).unwrap_or(file))
            .into()
    });
    let home = env::home_dir();
    let others = config
        .skills
        .iter_mut()
        .chain(&mut config.confinement.allow);
    for path in others.chain([&mut config.repo_path]) {
        if path.starts_with(&original.root) {
            *path = original.place_of(path).into();
        } else if let Some(inside) = home.as_ref().and_then(|home| path.strip_prefix(home).ok()) {
            *path = Path::new("~").join(inside);
        }
    }
    config
}
