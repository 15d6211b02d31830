//! The machine against scripted outcomes.
