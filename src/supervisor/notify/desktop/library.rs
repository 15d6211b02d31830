//! The session bus and Windows' toasts, through notify-rust.

use std::collections::VecDeque;

use notify_rust::{Notification, Timeout};

use super::{Toast, Undelivered};

/// A handle owns its connection to the bus, and GNOME closes a notice whose sender has left.
const HANDLES_KEPT: usize = 8;

pub(super) fn shower() -> impl FnMut(&Toast) -> Result<(), Undelivered> {
    let mut handles = VecDeque::new();
    move |toast| {
        let mut notification = Notification::new();
        notification
            .appname("claude-watchdog")
            .summary(&toast.title)
            .body(&toast.body);
        if toast.stays {
            notification.timeout(Timeout::Never);
            // GNOME ignores the timeout, and keeps only a critical notice on the screen.
            #[cfg(unix)]
            notification.urgency(notify_rust::Urgency::Critical);
        }
        handles.push_front(notification.show().map_err(Undelivered::for_now)?);
        handles.truncate(HANDLES_KEPT);
        Ok(())
    }
}
