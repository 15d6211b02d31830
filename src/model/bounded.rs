//! Lists that forget their oldest items, so that a state stays small however long a run is.

use std::collections::VecDeque;

pub fn push_bounded<T>(recent: &mut VecDeque<T>, item: T, bound: usize) {
    if recent.len() >= bound {
        recent.pop_front();
    }
    recent.push_back(item);
}
