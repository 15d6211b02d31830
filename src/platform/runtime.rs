//! The process's threads and memory: runs asynchronous work from synchronous code and the reverse,
//! and keeps a long-lived process as small as what it holds.

use std::any::Any;
use std::io;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio::sync::Semaphore;
use tokio::task::{JoinError, JoinHandle};
use tokio::time::timeout;

/// So many readings of transcripts and working trees are in memory at once.
const AT_ONCE: usize = 16;
/// Work that takes longer may be waiting for a git or a mount that never answers.
const PERMIT_KEPT_FOR: Duration = Duration::from_secs(1);

static PERMITS: Semaphore = Semaphore::const_new(AT_ONCE);

/// It starts a thread for each blocking call that finds none idle, so calls that hang hold up no other.
pub fn runtime() -> io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
}

/// Returns when `work` does, without waiting for blocking calls that it has given up on.
pub fn block_on<T>(work: impl Future<Output = T>) -> io::Result<T> {
    let runtime = runtime()?;
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    Ok(outcome)
}

/// Work on a thread of its own. It goes on if this is dropped.
pub struct Blocking<T>(JoinHandle<Box<dyn Any + Send>>, PhantomData<fn() -> T>);

/// Tokio's own, but with one type of task for all work. Each further type adds 3 kB to the binary.
pub fn spawn_blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Blocking<T> {
    let work: Box<dyn FnOnce() -> Box<dyn Any + Send> + Send> = Box::new(|| Box::new(work()));
    Blocking(tokio::task::spawn_blocking(work), PhantomData)
}

impl<T: 'static> Future for Blocking<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Self::Output> {
        let typed = |any: Box<dyn Any + Send>| *any.downcast().expect("it is what the work gave");
        Pin::new(&mut self.0).poll(context).map_ok(typed)
    }
}

/// Runs blocking work that takes much memory, a few at a time. Slow work gives up its turn and goes on.
pub async fn run_bounded<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, JoinError> {
    let turn = PERMITS.acquire().await;
    let mut running = spawn_blocking(work);
    if let Ok(outcome) = timeout(PERMIT_KEPT_FOR, &mut running).await {
        return outcome;
    }
    drop(turn);
    running.await
}

/// glibc keeps the pages of a burst of work, in every thread that took part.
pub fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and locks each arena itself.
    unsafe {
        libc::malloc_trim(0)
    };
}

/// glibc reserves 64 MB of addresses for each thread that allocates, which a cap such as
/// `ulimit -v` counts as memory. Call it before any thread starts.
pub fn share_memory_among_threads() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and only sets a limit.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 4)
    };
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Barrier};

    use futures_util::future::join_all;

    use super::*;

    #[test]
    fn work_that_hangs_keeps_no_other_from_its_turn() {
        // None of these ends before all have begun.
        let barrier = Arc::new(Barrier::new(AT_ONCE + 1));
        let hung = std::iter::repeat_n(barrier, AT_ONCE + 1)
            .map(|barrier| run_bounded(move || barrier.wait()));
        let ended = block_on(async { timeout(Duration::from_mins(1), join_all(hung)).await });
        assert!(ended.unwrap().unwrap().iter().all(Result::is_ok));
    }
}
