//! Small private files in which the outbox and the health checks keep their place. Losing one only repeats a notice.

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::platform::{spawn_blocking, write_private};

pub(super) async fn load<T: DeserializeOwned + Default>(path: PathBuf) -> T {
    let bytes = tokio::fs::read(path).await.unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

pub(super) async fn save(path: PathBuf, value: &impl Serialize) {
    let json = serde_json::to_vec(value);
    let write = move || {
        if let Err(error) = json
            .map_err(Into::into)
            .and_then(|json| write_private(&path, json))
        {
            tracing::warn!("cannot write {}: {error}", path.display());
        }
    };
    let _ = spawn_blocking(write).await;
}
