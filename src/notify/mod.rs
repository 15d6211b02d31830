//! Reaches the person: desktop, phone and chat.
