//! Given events, when something is seen, then a step.
