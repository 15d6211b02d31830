//! The one thread that talks to the desktop.
//!
//! Invariant: a call to the desktop cannot be cancelled, so one that hangs costs this thread, and
//! never one that supervision needs. Nothing waits for the thread to end.

use std::time::Duration;
use std::{io, thread};

use tokio::sync::{mpsc, oneshot};

use super::{Toast, Undelivered};

type Shown = Result<(), Undelivered>;

/// A handle to the thread that shows toasts, one at a time.
pub(super) struct DesktopThread(mpsc::Sender<(Toast, oneshot::Sender<Shown>)>);

impl DesktopThread {
    /// `shower` is called on the new thread, and gives what shows each toast there.
    pub fn start<Show: FnMut(&Toast) -> Shown>(
        shower: impl FnOnce() -> Show + Send + 'static,
    ) -> io::Result<Self> {
        let (sender, mut toasts) = mpsc::channel(1);
        let lane = Self(sender);
        thread::Builder::new()
            .name("desktop".into())
            .spawn(move || {
                let mut show = shower();
                while let Some((toast, reply)) = toasts.blocking_recv() {
                    // A toast that nobody waits for any more is late, and its question may have
                    // been answered, so it is dropped.
                    if !reply.is_closed() {
                        let _ = reply.send(show(&toast));
                    }
                }
            })?;
        Ok(lane)
    }

    /// A toast that gets no answer may yet appear, and another try would show it twice. So it
    /// counts as refused.
    pub async fn show(&self, toast: Toast, patience: Duration) -> Shown {
        let exchange = async {
            let (reply, outcome) = oneshot::channel();
            self.0.send((toast, reply)).await.ok()?;
            outcome.await.ok()
        };
        let outcome = tokio::time::timeout(patience, exchange).await;
        let silence = || Err(Undelivered::Refused("the desktop did not answer".into()));
        outcome.ok().flatten().unwrap_or_else(silence)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    fn toast(title: &str) -> Toast {
        Toast {
            title: title.into(),
            ..Toast::default()
        }
    }

    #[test]
    fn a_desktop_that_hangs_takes_nothing_from_the_pool_and_is_used_again_once_it_answers() {
        let (thaw, frozen) = channel::<()>();
        let (note, shown) = channel();
        let show = move |toast: &Toast| {
            note.send(toast.title.clone()).unwrap();
            let _ = frozen.recv();
            Ok(())
        };
        let lane = DesktopThread::start(|| show).unwrap();
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_time().max_blocking_threads(1).build();
        runtime.unwrap().block_on(async {
            let brief = Duration::from_millis(5);
            while shown.try_recv().is_err() {
                assert!(lane.show(toast("hangs"), brief).await.is_err());
            }
            for _ in 0..20 {
                let outcome = lane.show(toast("given up"), brief).await;
                assert!(matches!(outcome, Err(Undelivered::Refused(_))));
            }
            tokio::task::spawn_blocking(|| ()).await.unwrap();

            drop(thaw);
            let outcome = lane.show(toast("later"), Duration::from_mins(1)).await;
            assert_eq!(outcome, Ok(()));
        });
        assert_eq!(Vec::from_iter(shown.try_iter()), ["later"]);
    }
}
