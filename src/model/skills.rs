//! Matches a failure to a skill.
