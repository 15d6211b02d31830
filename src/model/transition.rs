//! From a finished phase to the next.
