//! What the handles on the log share with its writer's thread.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use tokio::sync::broadcast;

use super::fold::Fold;
use crate::model::text::secrets::Secrets;
use crate::model::{Record, State};

/// How many batches a subscriber may fall behind before it is told that it lagged.
const BACKLOG: usize = 1024;

/// A batch that is on disk.
#[derive(Clone, Debug)]
pub struct Committed {
    pub records: Arc<[Record]>,
    /// Its project's state afterwards, if it has a project and that still exists.
    pub state: Option<Arc<State>>,
}

pub struct Shared {
    fold: RwLock<Fold>,
    pub secrets: RwLock<Arc<Secrets>>,
    pub subscribers: broadcast::Sender<Committed>,
}

impl Shared {
    pub fn new(fold: Fold) -> Self {
        Self {
            fold: RwLock::new(fold),
            secrets: RwLock::default(),
            subscribers: broadcast::Sender::new(BACKLOG),
        }
    }

    pub fn fold(&self) -> RwLockReadGuard<'_, Fold> {
        self.fold.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn fold_mut(&self) -> RwLockWriteGuard<'_, Fold> {
        self.fold.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn secrets(&self) -> RwLockReadGuard<'_, Arc<Secrets>> {
        self.secrets.read().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn write<T>(lock: &RwLock<T>) -> RwLockWriteGuard<'_, T> {
    lock.write().unwrap_or_else(PoisonError::into_inner)
}
