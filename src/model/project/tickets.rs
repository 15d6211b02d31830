//! The requests that are out. There is at most one of each kind.

use std::collections::BTreeMap;

use crate::model::proof::ProofJob;
use crate::model::{Effect, Request};

/// Names one request, from its start to its return.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ticket(u64);

/// A class of requests that would get in each other's way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum RequestKind {
    Observe,
    Check,
    /// Unlike a check, it is still wanted if a turn begins or ends meanwhile.
    Baseline,
    /// What it has cost must be recorded, whatever happens meanwhile.
    Review,
    Decide,
    /// Nothing may be sent while files are being put back, so that counts as one too.
    Send,
    Announce,
    EndProcess,
    /// Answering a dialog and cutting a turn both press keys.
    Keys,
    Git,
    /// It is given up when the run ends.
    LongJob,
}

impl RequestKind {
    fn of(request: &Request) -> Self {
        match request {
            Request::Observe => Self::Observe,
            Request::Decide(_) | Request::Classify(_) => Self::Decide,
            Request::Perform(Effect::Proof(ProofJob::Baseline(_))) => Self::Baseline,
            Request::Perform(Effect::Proof(_)) => Self::Check,
            Request::Perform(Effect::Review(_)) => Self::Review,
            Request::Perform(Effect::Send(_) | Effect::Rewind(_)) => Self::Send,
            Request::Perform(Effect::Announce(_)) => Self::Announce,
            Request::Perform(Effect::EndProcess(_)) => Self::EndProcess,
            Request::Perform(Effect::Answer(_) | Effect::Cut) => Self::Keys,
            Request::Perform(Effect::Task(job)) if job.is_long() => Self::LongJob,
            Request::Perform(Effect::Git(_) | Effect::Task(_)) => Self::Git,
        }
    }
}

/// The requests that are out.
#[derive(Default)]
pub(super) struct Tickets {
    /// Each with the epoch in which it was issued.
    out: BTreeMap<RequestKind, (Ticket, u64)>,
    issued: u64,
}

impl Tickets {
    /// `None` if one of its kind is out already.
    pub fn issue(&mut self, request: &Request, epoch: u64) -> Option<Ticket> {
        let kind = RequestKind::of(request);
        if self.is_out(kind) {
            return None;
        }
        self.issued += 1;
        let ticket = Ticket(self.issued);
        self.out.insert(kind, (ticket, epoch));
        Some(ticket)
    }

    /// Its kind and epoch, unless it was abandoned or has come back before.
    pub fn redeem(&mut self, ticket: Ticket) -> Option<(RequestKind, u64)> {
        let (&kind, &(_, epoch)) = self.out.iter().find(|(_, (out, _))| *out == ticket)?;
        self.out.remove(&kind);
        Some((kind, epoch))
    }

    /// Takes back those whose kind and epoch match.
    pub fn withdraw(&mut self, matches: impl Fn(RequestKind, u64) -> bool) -> Vec<Ticket> {
        let withdrawn = (self.out).extract_if(.., |kind, (_, epoch)| matches(*kind, *epoch));
        withdrawn.map(|(_, (ticket, _))| ticket).collect()
    }

    pub fn is_out(&self, kind: RequestKind) -> bool {
        self.out.contains_key(&kind)
    }

    pub fn is_empty(&self) -> bool {
        self.out.is_empty()
    }
}
