//! The scripted agent and its story.
