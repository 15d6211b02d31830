//! What the commands, the hook and the supervisor say to each other.
