//! Keeps stores small: packs their objects, thins old checkpoints out, and removes old stores.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use chrono::TimeDelta;

use super::objects::files_under;
use super::store::{FOLDER, StoreLock};
use super::{Checkpoint, Error, Ledger, Result, Store, Why};
use crate::model::{Time, World};
use crate::platform::Home;
use crate::platform::copying::size_on_disk;
use crate::workspace::repo::Git;

const PACK_EVERY: u32 = 50;
const MOST_CHECKPOINTS: usize = 1000;
/// Thinning never takes one of the last so many.
const RECENT: usize = 20;

impl Ledger {
    pub(super) fn wants_tidying(&self) -> bool {
        self.checkpoints
            .last()
            .is_some_and(|last| last.id >= self.packed_at + PACK_EVERY)
    }

    /// Drops every second of the older checkpoints. Returns whether there were any to drop.
    pub(super) fn thin(&mut self) -> bool {
        let before = self.checkpoints.len();
        let best = self.best().map(|best| best.id);
        let recent = self
            .checkpoints
            .iter()
            .nth_back(RECENT)
            .map_or(0, |point| point.id);
        let openings = &self.openings;
        // What the person changed is known only from the checkpoints on both sides of it.
        let steps = self
            .checkpoints
            .windows(2)
            .filter(|pair| pair[1].is_persons);
        let around_person: HashSet<_> = steps.flatten().map(|point| point.id).collect();
        let stays = |point: &Checkpoint| {
            matches!(point.why, Why::Start | Why::Restore)
                || point.belongings.is_some()
                || point.id > recent
                || around_person.contains(&point.id)
                || Some(point.id) == best
                || openings.iter().any(|opening| opening.id == point.id)
        };
        let mut turns = [false, true].into_iter().cycle();
        self.checkpoints
            .retain(|point| stays(point) || turns.next() == Some(true));
        self.checkpoints.len() < before
    }
}

impl Store {
    /// It blocks, and scans wait for it.
    pub fn tidy(&self) -> Result<()> {
        let lock = self.lock()?;
        let mut ledger = self.ledger()?;
        if !ledger.wants_tidying() {
            return Ok(());
        }
        let has_thinned = ledger.checkpoints.len() > MOST_CHECKPOINTS && ledger.thin();
        self.pack(&lock, &mut ledger, has_thinned)
    }

    /// With `drops`, objects that no checkpoint needs are deleted too.
    pub(super) fn pack(&self, lock: &StoreLock, ledger: &mut Ledger, drops: bool) -> Result<()> {
        // Saved first: no listed checkpoint may lack its objects, and a failure is not retried at once.
        ledger.packed_at = ledger.checkpoints.last().map_or(0, |last| last.id);
        self.save(lock, ledger)?;
        let mut lines = String::new();
        for point in &ledger.checkpoints {
            let others = [&point.ignored, &point.modes, &point.belongings];
            for (place, id) in [&point.tree]
                .into_iter()
                .chain(others.into_iter().flatten())
                .enumerate()
            {
                lines += &format!("{id} refs/checkpoints/{:010}-{place}\n", point.id);
            }
        }
        let refs = self.path().join("packed-refs");
        fs::write(&refs, lines).map_err(Error::at(&refs))?;
        let objects = self.path().join("objects");
        let pack = write_pack(self.path(), !drops)?;
        for file in files_under(&objects) {
            // Each loose object is now either in the new pack, or needed by no checkpoint.
            let is_loose = !file.starts_with(objects.join("pack"));
            let is_new = pack
                .lines()
                .any(|name| file.to_string_lossy().contains(name));
            if is_loose || drops && !is_new {
                fs::remove_file(&file).map_err(Error::at(&file))?;
            }
        }
        let large = self.large_files();
        large.keep_only(ledger);
        self.unlink_ended_runs(ledger);
        ledger.bytes = [files_under(&objects), files_under(&large.folder)]
            .iter()
            .flatten()
            .filter_map(|file| file.metadata().ok())
            .map(|metadata| size_on_disk(&metadata))
            .sum();
        ledger.inherited = ledger.inherited.min(ledger.bytes);
        self.save(lock, ledger)
    }

    /// Drops the runs whose last checkpoint is older than `keepDays`, but not `unfinished`, nor one
    /// that holds lost work.
    fn expire(&self, unfinished: Option<Time>, keep_days: Option<u32>, now: Time) -> Result<()> {
        let lock = self.lock()?;
        let mut ledger = self.ledger()?;
        let kept_for = TimeDelta::days(keep_days.unwrap_or(ledger.keep_days).into());
        let is_wanted = |point: &&Checkpoint| {
            Some(point.run) == unfinished || point.holds_lost_work() || now - point.at < kept_for
        };
        let mut runs: Vec<_> = ledger
            .checkpoints
            .iter()
            .filter(is_wanted)
            .map(|point| point.run)
            .collect();
        runs.dedup();
        if runs.is_empty() && unfinished.is_none() {
            return fs::remove_dir_all(self.path()).map_err(Error::at(self.path()));
        }
        let before = ledger.checkpoints.len();
        ledger.checkpoints.retain(|point| runs.contains(&point.run));
        if ledger.checkpoints.len() < before {
            self.pack(&lock, &mut ledger, true)?;
        }
        Ok(())
    }
}

/// Applies `keepDays` to every store, those of projects that are no longer registered too.
pub fn sweep(home: &Home, world: &World, now: Time) {
    for entry in fs::read_dir(home.join(FOLDER))
        .into_iter()
        .flatten()
        .flatten()
    {
        let store = Store::named(home, &entry.file_name().to_string_lossy());
        let owner = world.projects.values().find(|state| {
            [Store::of(home, state), Store::of_checkout(home, state)]
                .iter()
                .any(|own| own.path() == store.path())
        });
        let unfinished = owner
            .and_then(|state| state.live_run())
            .map(|run| run.started_at);
        let keep_days = owner.map(|state| state.config.checkpoints.keep_days);
        // The home may hold a person's own folder of this name.
        if store.path().join("lock").exists()
            && let Err(error) = store.expire(unfinished, keep_days, now)
        {
            tracing::warn!("old checkpoints were not removed: {error}");
        }
    }
}

/// Writes the objects that the refs of a git directory of ours reach into one pack, and gives its
/// name. With `only_loose`, those in a pack already are left out.
///
/// `git repack` would need the borrowed objects, and would then drop our copy of any that the
/// lender also has.
fn write_pack(git_dir: &Path, only_loose: bool) -> Result<String> {
    let mut args = vec![
        "pack-objects",
        "--all",
        "--missing=allow-any",
        "--delta-base-offset",
        "--threads=1",
        "--quiet",
    ];
    args.extend(only_loose.then_some("--unpacked"));
    args.push("objects/pack/pack");
    Ok(Git::local(git_dir)
        .with(&[("GIT_DIR", git_dir)])
        .run_blocking(&args)?)
}
