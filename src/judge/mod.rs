//! The small model that reads what rules cannot.
