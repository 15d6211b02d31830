//! A tmux pane.
