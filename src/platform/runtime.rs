//! Runs asynchronous work from a command that is otherwise synchronous.

use std::io;

/// Returns when `work` does, without waiting for blocking calls that it has given up on.
pub fn block_on<T>(work: impl Future<Output = T>) -> io::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    Ok(outcome)
}
