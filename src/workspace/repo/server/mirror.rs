//! The server's side: a checkout that stands in for the person's.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::large_files::LfsStore;
use super::parcel::{self, INSIDE, LARGE, OUTSIDE};
use super::{BESIDE, Holdings, MirrorState, OFFER, Parcel};
use crate::model::queue::{Span, Terms};
use crate::platform::Home;
use crate::workspace::repo::{Error, Git, Result, furnishing, ignored};

/// A repository that the server's watchdog keeps for one checkout or submodule of a laptop.
pub struct Mirror {
    pub root: PathBuf,
    /// It holds the checkout's mirror, and what belongs to that.
    top: PathBuf,
}

impl Mirror {
    /// `name` is that of an `Original`.
    pub fn named(home: &Home, name: &str) -> Self {
        let all = home.mirrors();
        Self {
            root: all.join(name),
            top: all.join(name.split('/').next().unwrap_or(name)),
        }
    }

    fn git(&self) -> Git<'_> {
        Git::at_top(&self.root).without_hooks()
    }

    /// Two commands of one laptop may arrive at once.
    fn lock(&self) -> Result<File> {
        let path = self.top.join(".lock");
        let file = File::create(&path).and_then(|file| file.lock().map(|()| file));
        file.map_err(Error::sending(&path))
    }

    /// Makes it if need be, for a repository that has `commit`.
    pub fn open(&self, commit: &str) -> Result<Holdings> {
        // It may hold the person's secrets, so it is closed as a home is.
        let made = Home::at(&self.root).create();
        made.map_err(Error::sending(&self.root))?;
        let _lock = self.lock()?;
        let git = self.git();
        let mut init = vec!["init", "--quiet"];
        init.extend((commit.len() == 64).then_some("--object-format=sha256"));
        git.run_blocking(&init)?;
        Ok(Holdings {
            has_commit: git.run_blocking(&["cat-file", "-e", commit]).is_ok(),
            large_files: LfsStore::of(git)
                .map(|store| store.held())
                .unwrap_or_default(),
        })
    }

    /// Git's own end of a push or a fetch. `service` is `receive-pack` or `upload-pack`.
    pub fn serve(&self, service: &str) -> Command {
        let git = self.git().set(&["-c", "receive.shallowUpdate=true"]);
        git.command(&[service, "."])
    }

    /// Makes it as a parcel says. `tasks` are the terms and the landing branch of each of its tasks.
    pub fn receive(&self, input: impl Read, tasks: &[(&Terms, &str)]) -> Result<()> {
        let (arrived, label) = parcel::unpack(input, &self.top)?;
        let _lock = self.lock()?;
        let git = self.git();
        for (key, value) in &label.settings {
            git.run_blocking(&["config", "--", key, value])?;
        }
        if label.uses_lfs {
            let store = LfsStore::of(git).ok_or(Error::NoLfs)?;
            git.run_blocking(&["lfs", "install", "--local", "--skip-repo"])?;
            store.take_from(&arrived.path().join(LARGE))?;
        }
        self.check_out(&label, tasks)?;
        if let Some(included) = &label.included {
            self.replace_included(included)?;
        }
        parcel::move_files(&arrived.path().join(INSIDE), &self.root)?;
        parcel::move_files(&arrived.path().join(OUTSIDE), &self.top.join(BESIDE))
    }

    fn check_out(&self, label: &MirrorState, tasks: &[(&Terms, &str)]) -> Result<()> {
        let git = self.git();
        let mut checkout = vec!["checkout", "--quiet", "--no-recurse-submodules"];
        match &label.branch {
            Some(branch) if tasks.iter().any(|(_, landing)| landing == branch) => {
                return Err(Error::BranchUnusable(branch.clone(), "tasks land on it"));
            }
            Some(branch) => checkout.extend(["-B", branch]),
            None => checkout.push("--detach"),
        }
        checkout.push(&label.commit);
        // An uncommitted plan stays for the task that is yet to copy it, unless the commit has a newer one.
        if git.run_blocking(&checkout).is_err() {
            checkout.push("--force");
            git.run_blocking(&checkout)?;
        }
        let bases = tasks.iter().filter_map(|(terms, _)| terms.trunk.as_ref());
        for gone in bases.filter(|base| !label.branches.contains(base)) {
            git.run_blocking(&["update-ref", "-d", &format!("refs/heads/{gone}")])?;
        }
        Ok(())
    }

    /// Deletes those that are no longer sent, and ignores the others: the rule by which the laptop
    /// ignores them may be in no commit.
    fn replace_included(&self, included: &[String]) -> Result<()> {
        let kept = BTreeSet::from_iter(included.iter().map(Path::new));
        for old in furnishing::included(&self.root, &ignored(&self.root))? {
            if !old
                .strip_prefix(&self.root)
                .is_ok_and(|own| kept.contains(own))
            {
                fs::remove_file(&old).map_err(Error::sending(&old))?;
            }
        }
        let escape = |path: &String| {
            let special = ['\\', '*', '?', '[', ' '].into_iter();
            special.fold(format!("/{path}\n"), |rule, sign| {
                rule.replace(sign, &format!("\\{sign}"))
            })
        };
        let list = self.root.join(".git/info/exclude");
        let mut rules = fs::read_to_string(&list).unwrap_or_default();
        let known = BTreeSet::from_iter(rules.split_inclusive('\n'));
        let new = included.iter().map(escape);
        rules += &String::from_iter(new.filter(|rule| !known.contains(rule.as_str())));
        let made = list.parent().map_or(Ok(()), fs::create_dir_all);
        made.and_then(|()| fs::write(&list, rules))
            .map_err(Error::sending(&list))
    }

    /// Lets the laptop fetch a proved merge, and says whether that needs LFS objects too.
    pub fn offer(&self, span: &Span) -> Result<bool> {
        let git = self.git();
        git.run_blocking(&["update-ref", OFFER, &span.to])?;
        Ok(LfsStore::are_used(git, &span.to))
    }

    /// The LFS objects that these changes bring.
    pub fn large_files(&self, span: &Span) -> Result<Parcel> {
        let git = self.git();
        let mut parcel = Parcel::default();
        let store = LfsStore::of(git).ok_or(Error::NoLfs)?;
        parcel.add_large(&store, &LfsStore::named_in(git, &[&span.from, &span.to])?);
        Ok(parcel)
    }
}
