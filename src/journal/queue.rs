//! The writer's thread. Batches that queue up during one flush share the next.

use std::{io, thread};

use tokio::sync::{mpsc, oneshot};

use super::error::{Error, Result};
use super::shared::Committed;
use super::writer::{Batch, Writer};
use crate::model::Event;
use crate::model::text::secrets::{Filter, HoldsProse};

const CAPACITY: usize = 256;

type Reply = oneshot::Sender<Result<Committed>>;

enum Job {
    Append(Batch, Reply),
    /// Answered by being dropped, as `Close` is.
    Settle(oneshot::Sender<()>),
    Close(oneshot::Sender<()>),
}

#[derive(Clone)]
pub struct Queue(mpsc::Sender<Job>);

impl Queue {
    pub fn serve(writer: Writer) -> io::Result<Self> {
        let (sender, jobs) = mpsc::channel(CAPACITY);
        thread::Builder::new()
            .name("journal".into())
            .spawn(|| work(writer, jobs))?;
        Ok(Self(sender))
    }

    pub async fn append(&self, batch: Batch) -> Result<Committed> {
        let (reply, answer) = oneshot::channel();
        self.0
            .send(Job::Append(batch, reply))
            .await
            .map_err(|_| Error::Closed)?;
        answer.await.unwrap_or(Err(Error::Closed))
    }

    pub async fn settle(&self) {
        self.wait_for(Job::Settle).await;
    }

    pub async fn close(&self) {
        self.wait_for(Job::Close).await;
    }

    async fn wait_for(&self, job: fn(oneshot::Sender<()>) -> Job) {
        let (done, answer) = oneshot::channel();
        if self.0.send(job(done)).await.is_ok() {
            let _ = answer.await;
        }
    }
}

fn work(mut writer: Writer, mut jobs: mpsc::Receiver<Job>) {
    let mut waiting = Vec::new();
    let mut closers = Vec::new();
    while closers.is_empty() && jobs.blocking_recv_many(&mut waiting, CAPACITY) > 0 {
        let mut group = Vec::new();
        for job in waiting.drain(..) {
            match job {
                Job::Append(batch, reply) => match admit(batch, &writer) {
                    Ok(batch) => group.push((batch, reply)),
                    Err(error) => drop(reply.send(Err(error))),
                },
                // All that was being written when it was asked for is done by now.
                Job::Settle(done) => drop(done),
                Job::Close(done) => closers.push(done),
            }
        }
        if !group.is_empty() {
            commit(&mut writer, group);
        }
    }
    if let Err(error) = writer.snapshot() {
        tracing::warn!("no snapshot was written, so the next start reads more of the log: {error}");
    }
    drop(writer);
    drop(closers);
}

/// Refuses, now, an event that could not be read back later. A notice of no project has been
/// through no `step`, so its secrets are taken out here.
fn admit(mut batch: Batch, writer: &Writer) -> Result<Batch> {
    for event in &mut batch.events {
        if let (Event::Notified(notice), None) = (&mut *event, &batch.project) {
            notice.redact(&mut Filter::new(&writer.shared.secrets()));
        }
        let json = serde_json::to_vec(event).map_err(Error::unstorable)?;
        *event = serde_json::from_slice(&json).map_err(Error::unstorable)?;
    }
    Ok(batch)
}

fn commit(writer: &mut Writer, group: Vec<(Batch, Reply)>) {
    let (batches, replies): (Vec<_>, Vec<_>) = group.into_iter().unzip();
    match writer.commit(batches) {
        Ok(batches) => {
            for (committed, reply) in batches.into_iter().zip(replies) {
                // Announced first, so whoever has the answer can count on subscribers having it.
                let _ = writer.shared.subscribers.send(committed.clone());
                let _ = reply.send(Ok(committed));
            }
            if let Err(error) = writer.turn_volume() {
                tracing::warn!("no new volume of the log was begun: {error}");
            }
        }
        Err(error) => replies
            .into_iter()
            .for_each(|reply| drop(reply.send(Err(error.clone())))),
    }
}
