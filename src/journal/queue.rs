//! The writer's thread. Batches that queue up during one flush share the next.

use std::{io, thread};

use tokio::sync::{mpsc, oneshot};

use super::error::{Error, Result};
use super::writer::{Batch, Committed, LogWriter};
use crate::model::Event;
use crate::model::text::secrets::{Filter, HoldsProse};

const CAPACITY: usize = 256;

type AppendReply = oneshot::Sender<Result<Committed>>;

enum WriteJob {
    Append(Batch, AppendReply),
    /// The answer to this and to `Close` is that the sender is dropped.
    Settle(oneshot::Sender<()>),
    Close(oneshot::Sender<()>),
}

/// The way to the writer's thread, which keeps the disk off the actors' thread.
#[derive(Clone)]
pub struct WriteQueue(mpsc::Sender<WriteJob>);

impl WriteQueue {
    pub fn serve(writer: LogWriter) -> io::Result<Self> {
        let (sender, jobs) = mpsc::channel(CAPACITY);
        thread::Builder::new()
            .name("journal".into())
            .spawn(|| work(writer, jobs))?;
        Ok(Self(sender))
    }

    pub async fn append(&self, batch: Batch) -> Result<Committed> {
        let (reply, answer) = oneshot::channel();
        self.0
            .send(WriteJob::Append(batch, reply))
            .await
            .map_err(|_| Error::Closed)?;
        answer.await.unwrap_or(Err(Error::Closed))
    }

    pub async fn settle(&self) {
        self.wait_for(WriteJob::Settle).await;
    }

    pub async fn close(&self) {
        self.wait_for(WriteJob::Close).await;
    }

    async fn wait_for(&self, job: fn(oneshot::Sender<()>) -> WriteJob) {
        let (done, answer) = oneshot::channel();
        if self.0.send(job(done)).await.is_ok() {
            let _ = answer.await;
        }
    }
}

fn work(mut writer: LogWriter, mut jobs: mpsc::Receiver<WriteJob>) {
    let mut waiting = Vec::new();
    let mut closers = Vec::new();
    while closers.is_empty() && jobs.blocking_recv_many(&mut waiting, CAPACITY) > 0 {
        let mut group = Vec::new();
        for job in waiting.drain(..) {
            match job {
                WriteJob::Append(batch, reply) => match admit(batch, &writer) {
                    Ok(batch) => group.push((batch, reply)),
                    Err(error) => drop(reply.send(Err(error))),
                },
                // Jobs are taken only between writes, so the write that it waits for is over.
                WriteJob::Settle(done) => drop(done),
                WriteJob::Close(done) => closers.push(done),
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
fn admit(mut batch: Batch, writer: &LogWriter) -> Result<Batch> {
    for event in &mut batch.events {
        if let (Event::Notified(notice), None) = (&mut *event, &batch.project) {
            notice.redact(&mut Filter::new(&writer.shared.secrets()));
        }
        let json = serde_json::to_vec(event).map_err(Error::unstorable)?;
        *event = serde_json::from_slice(&json).map_err(Error::unstorable)?;
    }
    Ok(batch)
}

fn commit(writer: &mut LogWriter, group: Vec<(Batch, AppendReply)>) {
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
