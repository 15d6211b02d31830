//! The event log: sled, its mirror and snapshots.
