//! Claude Code in a browser.
