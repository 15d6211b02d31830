//! What waits in Claude Code's input queue for the turn to end.

use std::collections::VecDeque;

const MAX_QUEUED: usize = 256;

/// For each waiting input, whether it is a slash command.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Queue(VecDeque<bool>);

impl Queue {
    pub fn holds_command(&self) -> bool {
        self.0.contains(&true)
    }

    /// Only `dequeue` does not say which input it means.
    pub fn apply(&mut self, operation: &str, input: &str) {
        let is_command = input.starts_with('/');
        let leaving = match operation {
            "enqueue" => {
                self.0.push_back(is_command);
                (self.0.len() > MAX_QUEUED).then_some(0)
            }
            "dequeue" => Some(0),
            _ => self.0.iter().position(|&queued| queued == is_command),
        };
        if let Some(index) = leaving {
            self.0.remove(index);
        }
    }
}
