//! The wait for what a session has left running.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::model::Time;
use crate::model::bounded::push_bounded;

const REMEMBERED: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BackgroundWaits {
    /// When the wait began. A turn that a task starts does not end it, or a task that reports every
    /// minute would be waited for without end.
    pub since: Option<Time>,
    /// The tasks that have had their wait.
    pub named: VecDeque<String>,
}

impl BackgroundWaits {
    pub(super) fn name(&mut self, ids: &[String]) {
        self.named.retain(|id| !ids.contains(id));
        for id in ids {
            push_bounded(&mut self.named, id.clone(), REMEMBERED);
        }
    }
}
