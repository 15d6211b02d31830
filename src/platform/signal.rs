//! Requests to shut down that come from the operating system.

use std::io;
use std::sync::atomic::{AtomicU32, Ordering};

/// The pid that last sent SIGTERM, or 0.
static TERMINATOR: AtomicU32 = AtomicU32::new(0);

/// The pid of the process that has sent SIGTERM since this was last asked. Windows has no such signal.
pub fn take_terminator() -> Option<u32> {
    Some(TERMINATOR.swap(0, Ordering::SeqCst)).filter(|pid| *pid != 0)
}

#[cfg(unix)]
fn note_terminators() {
    static REGISTERED: std::sync::Once = std::sync::Once::new();
    REGISTERED.call_once(|| {
        // SAFETY: the handler reads a field that SIGTERM always sets, and stores it in an atomic.
        let registered = unsafe {
            signal_hook_registry::register_sigaction(libc::SIGTERM, |info| {
                TERMINATOR.store(info.si_pid().unsigned_abs(), Ordering::SeqCst);
            })
        };
        if let Err(error) = registered {
            tracing::warn!("any SIGTERM will be taken for a person's: {error}");
        }
    });
}

/// Resolves at Ctrl-C, SIGTERM or the closing of our terminal. They are caught from this call on.
#[cfg(unix)]
pub fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    note_terminators();
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let hang_up = (!under_nohup()).then(|| signal(SignalKind::hangup()));
    let mut hang_up = hang_up.transpose()?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            Some(()) = async { hang_up.as_mut()?.recv().await } => {}
        }
    })
}

#[cfg(unix)]
fn under_nohup() -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

/// Resolves at Ctrl-C, shutdown or the closing of our console. They are caught from this call on.
#[cfg(windows)]
pub fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};

    let mut interrupt = ctrl_c()?;
    let mut pause = ctrl_break()?;
    let mut close = ctrl_close()?;
    let mut shutdown = ctrl_shutdown()?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = pause.recv() => {}
            _ = close.recv() => {}
            _ = shutdown.recv() => {}
        }
    })
}
