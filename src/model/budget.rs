//! What the judge may spend, and how often it may be asked.
