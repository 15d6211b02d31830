//! The five actions, and the rules that choose one.
