//! A scratch copy of a checkpoint, with the checkout's ignored files and environments beside it.
//!
//! Invariant: a copy runs its own code, and writes nothing of the person's. So each environment that
//! the check would use is copied too, and whatever names a copied folder names its copy instead.

mod cargo;
mod draft;
mod environments;
mod place;
mod poetry;
mod python;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use bstr::ByteSlice;

use self::draft::{CopyDraft, undotted_name};
use self::place::CopyFolder;
pub use self::place::remove_leftovers;
use super::Workspace;
use super::checkpoints::{Checkpoint, EntryKind, Error, Result, Snapshot, make_way};
use super::relocation::kinds;
use super::relocation::redirection::{Move, Redirection, Spellings, rebase};
use super::relocation::transfer::{Transfer, in_parallel, redirect_file};
use super::repo::{self, Git};
use crate::model::Env;
use crate::platform::copying::remove_folder;
use crate::platform::make_link;

const TOO_LARGE: &str = "with the other ignored files and environments, this is over 5 GB or more than the disk has room for";

/// A checkout in a private folder, in which a check can run without touching the person's files.
/// It is deleted when dropped.
pub struct ScratchCopy {
    pub root: PathBuf,
    /// What a check runs in there.
    pub env: Env,
    original: PathBuf,
    /// What the checkout ignores, from its root.
    ignored: Vec<PathBuf>,
    redirection: Redirection,
    /// The folder with which `PYTHONPATH` must begin.
    python_hook: Option<PathBuf>,
    place: CopyFolder,
}

/// What one file of a copy is put back to.
#[derive(Clone, Debug, PartialEq)]
pub enum Reverted {
    /// The file of the first checkpoint.
    Original,
    Absent,
    /// The new file, with some of its original parts.
    Mixed(String),
}

impl Workspace {
    /// `files` are those of `checkpoint`, and `env` is the check's in the checkout. It blocks.
    pub fn copy(
        &self,
        checkpoint: &Checkpoint,
        files: &Snapshot,
        env: &Env,
    ) -> Result<ScratchCopy> {
        let original =
            dunce::canonicalize(&checkpoint.root).map_err(Error::at(&checkpoint.root))?;
        let place = CopyFolder::make(&self.home, &original).map_err(Error::at(&original))?;
        let root = place.folder.join(undotted_name(&original));
        fs::create_dir(&root).map_err(Error::at(&root))?;
        let head = checkpoint.head.as_deref();
        // A checkout may have no git, or no commit, or a session may have made its repository anew.
        if let Err(error) = lend_history(&original, &root, head)
            && head.is_some_and(|head| has_commit(&original, head))
        {
            return Err(error.into());
        }
        let real = |path: &Path| dunce::canonicalize(path).unwrap_or_else(|_| path.into());
        let folder = real(&self.folder);
        let commands = self.checks();
        let mut draft = CopyDraft {
            checkout: Move {
                from: original.clone(),
                to: root.clone(),
            },
            files,
            commands: commands.iter().map(String::as_str).collect(),
            folder: &folder,
            env,
            outside: root.with_added_extension("outside"),
            apart: vec![real(self.home.path()), original.clone()],
            redirection: Redirection::new(&original, &root, &self.folder, env),
            needed: Vec::new(),
            optional: Vec::new(),
            variables: Env::new(),
        };
        let ignored = repo::ignored(&original);
        plan_ignored(&mut draft, &ignored)?;
        poetry::plan(&mut draft)?;
        environments::plan(&mut draft)?;
        cargo::plan(&mut draft)?;
        let python_hook = python::plan(&mut draft)?;
        let room = place.room().map_err(Error::at(&place.folder))?;
        let transfers = fit(draft.needed, draft.optional, room)?;
        let mut copy = ScratchCopy {
            root,
            env: Env::new(),
            original,
            ignored,
            redirection: draft.redirection,
            python_hook,
            place,
        };
        copy.fill(files, &transfers)?;
        let redirected = env
            .iter()
            .map(|(name, value)| (name.clone(), copy.redirect(value)));
        copy.env = redirected.chain(draft.variables).collect();
        Ok(copy)
    }
}

/// Has those files of the checkout copied whose content no checkpoint holds.
fn plan_ignored(draft: &mut CopyDraft, ignored: &[PathBuf]) -> Result<()> {
    let left_out = draft.files.paths_of(EntryKind::LeftOut);
    let left_out = left_out.map(|path| path.to_path_lossy().into_owned());
    let left_out = left_out.filter(|path| !ignored.iter().any(|top| path.starts_with(top)));
    let tops = ignored.iter().cloned().chain(left_out);
    let tops = tops.filter(|top| !top.ancestors().any(kinds::is_cache));
    let tops = tops.map(|top| draft.checkout.from.join(top));
    // Build tools make their `target` anew.
    let (optional, needed) = tops.partition(|top| top.ends_with("target"));
    draft.needed.push(Transfer::list(
        draft.checkout.clone(),
        needed,
        &draft.apart,
    )?);
    draft.optional.push(Transfer::list(
        draft.checkout.clone(),
        optional,
        &draft.apart,
    )?);
    Ok(())
}

/// All that is needed, and as much of the rest as there is room for.
fn fit(
    mut needed: Vec<Transfer>,
    mut optional: Vec<Transfer>,
    mut room: u64,
) -> Result<Vec<Transfer>> {
    let mut take_room = |transfer: &Transfer| {
        let left = room.checked_sub(transfer.bytes());
        room = left.unwrap_or(room);
        left.is_some()
    };
    if let Some(transfer) = needed.iter().find(|transfer| !take_room(transfer)) {
        return Err(Error::at(&transfer.folder.from)(io::Error::other(
            TOO_LARGE,
        )));
    }
    optional.retain(take_room);
    needed.extend(optional);
    Ok(needed)
}

impl ScratchCopy {
    fn fill(&self, files: &Snapshot, transfers: &[Transfer]) -> Result<()> {
        transfers.iter().try_for_each(Transfer::copy_files)?;
        for transfer in transfers {
            transfer.copy_links(&self.redirection)?;
        }
        files.extract(&self.root)?;
        let kept = files
            .files
            .keys()
            .map(|path| self.root.join(path.to_path_lossy()));
        let all: BTreeSet<_> = kept
            .chain(transfers.iter().flat_map(Transfer::files))
            .collect();
        for link in files.paths_of(EntryKind::Link) {
            self.redirect_link(&self.root.join(link.to_path_lossy()))?;
        }
        let texts = all
            .into_iter()
            .filter_map(|file| Some((kinds::spellings_in(&file)?, file)));
        let texts: Vec<_> = texts.collect();
        in_parallel(&texts, |(spellings, file)| {
            self.redirect_text(file, *spellings)
        })
    }

    fn redirect_text(&self, file: &Path, spellings: Spellings) -> Result<()> {
        redirect_file(file, &self.redirection, spellings).map_err(Error::at(file))
    }

    /// For a link that is as a checkpoint has it.
    fn redirect_link(&self, link: &Path) -> Result<()> {
        let redirect = || {
            let theirs = rebase(link, &self.root, &self.original);
            let target = fs::read_link(link)?;
            let target = self
                .redirection
                .link_target(&self.original, &theirs, &target);
            remove(link)?;
            make_link(&target, link)
        };
        redirect().map_err(Error::at(link))
    }

    /// The folder that holds the copy and its environments, and nothing else.
    pub fn private_folder(&self) -> &Path {
        &self.place.folder
    }

    /// A path to something that was not copied stays as it is.
    pub fn in_copy(&self, path: &Path) -> PathBuf {
        self.redirection.path(path).unwrap_or_else(|| path.into())
    }

    /// Text that names the checkout or its environments, such as a command or a variable, names
    /// their copies instead.
    pub fn redirect(&self, text: &str) -> String {
        let text = self.redirection.text(text, Spellings::Any);
        match &self.python_hook {
            Some(hook) => python::keeping_hook(&text, hook),
            None => text,
        }
    }

    /// The same for these scripts, which the copy may not have known for scripts by their names.
    pub fn redirect_files(&self, scripts: &BTreeSet<String>) -> io::Result<()> {
        let real = scripts
            .iter()
            .filter_map(|script| dunce::canonicalize(self.root.join(script)).ok());
        real.filter(|script| script.starts_with(&self.place.folder))
            .try_for_each(|script| redirect_file(&script, &self.redirection, Spellings::Any))
    }

    /// What is put back is redirected like the rest of the copy.
    pub fn revert(&self, name: &[u8], to: &Reverted, start: &Snapshot) -> Result<()> {
        let path = name.to_path_lossy();
        let file = self.root.join(&path);
        let old = file.symlink_metadata().ok().filter(fs::Metadata::is_file);
        match to {
            Reverted::Absent => return self.take_away(&path).map_err(Error::at(&file)),
            Reverted::Original => {
                self.clear(&path).map_err(Error::at(&file))?;
                start.write(name, &self.root)?;
            }
            Reverted::Mixed(text) => {
                let write = || {
                    self.clear(&path)?;
                    fs::write(&file, text)?;
                    old.map_or(Ok(()), |old| fs::set_permissions(&file, old.permissions()))
                };
                write().map_err(Error::at(&file))?;
            }
        }
        match kinds::spellings_in(&file) {
            _ if file.is_symlink() => self.redirect_link(&file),
            Some(spellings) => self.redirect_text(&file, spellings),
            None => Ok(()),
        }
    }

    /// Leaves real folders on the way to `path`, and nothing at it.
    fn clear(&self, path: &Path) -> io::Result<()> {
        make_way(&self.root, path)?;
        remove(&self.root.join(path))
    }

    /// As in git, a folder goes with its last file: Python would import an empty one as a package.
    /// The folder of an ignored file stays, since a check may expect to write there.
    fn take_away(&self, path: &Path) -> io::Result<()> {
        let above = path
            .ancestors()
            .skip(1)
            .filter(|folder| folder.parent().is_some());
        let folders: Vec<_> = above.map(|folder| self.root.join(folder)).collect();
        if folders
            .iter()
            .any(|folder| folder.is_symlink() || !folder.is_dir())
        {
            return Ok(());
        }
        remove(&self.root.join(path))?;
        if !self.ignored.iter().any(|top| path.starts_with(top)) {
            let _ = folders.iter().try_for_each(fs::remove_dir);
        }
        Ok(())
    }
}

/// Removes a file, a link or a folder, if it is there.
fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => remove_folder(path),
        // On Windows a link to a folder is removed as a folder.
        Ok(_) => fs::remove_file(path).or_else(|error| fs::remove_dir(path).map_err(|_| error)),
        Err(_) => Ok(()),
    }
}

fn has_commit(root: &Path, commit: &str) -> bool {
    let git = Git::at_top(root);
    git.run_blocking(&["cat-file", "-e", commit]).is_ok()
}

/// Makes the empty folder `copy` a repository at `head`, which reads the objects of `root` and has
/// no remote to push to.
fn lend_history(root: &Path, copy: &Path, head: Option<&str>) -> repo::Result<()> {
    let git = Git::at_top(copy);
    let clone = [
        "clone",
        "--quiet",
        "--shared",
        "--no-checkout",
        "--origin=origin",
        "--template=",
    ]
    .map(OsStr::new);
    git.bytes_blocking(&[&clone[..], &[root.as_os_str(), ".".as_ref()]].concat())?;
    git.run_blocking(&["config", "remote.origin.url", "nowhere"])?;
    git.run_blocking(&["reset", "--quiet", head.unwrap_or("HEAD")])
        .map(drop)
}
