//! A copy while it is planned: what is to be copied, and where its paths and variables will lead.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use bstr::ByteSlice;

use crate::model::Env;
use crate::platform::ChildJob;
use crate::workspace::checkpoints::{Error, Result, Snapshot};
use crate::workspace::relocation::kinds::name_of;
use crate::workspace::relocation::redirection::{Move, Redirection};
use crate::workspace::relocation::transfer::Transfer;

const TOOL_TIMEOUT: Duration = Duration::from_secs(30);
const TOOL_OUTPUT_BYTES: u64 = 64 << 20;

/// What each kind of tool reads, and adds to.
pub struct CopyDraft<'a> {
    /// The checkout, and the root of its copy.
    pub checkout: Move,
    pub files: &'a Snapshot<'a>,
    /// The check's commands, folder and variables in the checkout.
    pub commands: Vec<&'a str>,
    pub folder: &'a Path,
    pub env: &'a Env,
    /// A folder beside the copy's root, for all that is not the checkout's.
    pub outside: PathBuf,
    /// Folders that are never copied as a part of another.
    pub apart: Vec<PathBuf>,
    pub redirection: Redirection,
    pub needed: Vec<Transfer>,
    /// These only save time, so each is copied only if it fits.
    pub optional: Vec<Transfer>,
    /// These replace the check's own.
    pub variables: Env,
}

impl CopyDraft<'_> {
    /// The checkout's folders in which the checkpoint has a file of this name, the highest first.
    pub fn folders_with(&self, name: &str) -> Vec<PathBuf> {
        let paths = self.files.files.keys().map(|path| path.to_path_lossy());
        let mut folders: Vec<_> = paths
            .filter(|path| path.ends_with(name))
            .filter_map(|path| Some(self.checkout.from.join(path).parent()?.to_owned()))
            .collect();
        folders.sort_by_key(|folder| folder.iter().count());
        folders
    }

    /// A free path beside the copy for an outside folder. It keeps its name, by which Node goes.
    pub fn place_for(&self, folder: &Path) -> PathBuf {
        let number = self.redirection.moves().len().to_string();
        self.outside.join(number).join(undotted_name(folder))
    }

    /// Has the outside folder `from` copied to `to`, and all that names it redirected.
    pub fn bring(&mut self, from: &Path, to: PathBuf) -> Result<()> {
        let real = dunce::canonicalize(from).map_err(Error::at(from))?;
        if self.outside.starts_with(&real) {
            let why = "this environment holds the folder for copies; set TMPDIR to one outside it";
            return Err(Error::at(from)(io::Error::other(why)));
        }
        self.redirection.add(from, &to);
        let folder = Move {
            from: real.clone(),
            to,
        };
        self.needed
            .push(Transfer::list(folder, vec![real], &self.apart)?);
        Ok(())
    }

    pub fn set(&mut self, variable: &str, path: &Path) {
        self.variables
            .insert(variable.into(), path.to_string_lossy().into());
    }

    /// A program, where the check names it or would find it.
    pub fn program(&self, name: &str) -> Option<PathBuf> {
        let mut named = self
            .commands
            .iter()
            .flat_map(|command| self.redirection.paths_in(command));
        let on_path = || which::which_in(name, self.env.get("PATH"), self.folder).ok();
        named
            .find(|path| path.ends_with(name) && path.is_file())
            .or_else(on_path)
    }

    /// What a tool prints in a folder of the checkout. It must be asked nothing that writes.
    pub fn ask(&self, program: &Path, args: &[&str], folder: &Path) -> io::Result<String> {
        let mut command = Command::new(program);
        command
            .args(args)
            .current_dir(folder)
            .env_clear()
            .envs(self.env);
        command
            .env("PYTHONDONTWRITEBYTECODE", "1")
            .env("RUSTUP_AUTO_INSTALL", "0");
        let job = ChildJob::new(command, TOOL_TIMEOUT).printing_at_most(TOOL_OUTPUT_BYTES);
        let output = job.run_blocking().map_err(io::Error::other)?;
        if !output.status.success() {
            let complaint = output.stderr.trim_ascii().to_str_lossy();
            return Err(io::Error::other(format!(
                "`{}` failed: {complaint}",
                args.join(" ")
            )));
        }
        Ok(output.stdout.trim_ascii().to_str_lossy().into())
    }
}

/// The name for a folder's copy, which must not begin with a dot.
pub fn undotted_name(folder: &Path) -> &str {
    match name_of(folder).trim_start_matches('.') {
        "" => "copy",
        name => name,
    }
}

/// Writes a file of our own, and makes its folder.
pub fn write(folder: &Path, name: &str, text: &str) -> Result<()> {
    let file = folder.join(name);
    let written = fs::create_dir_all(folder).and_then(|()| fs::write(&file, text));
    written.map_err(Error::at(file))
}
