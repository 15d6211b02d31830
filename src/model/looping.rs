//! One prompt, until nothing changes.
