//! One WebSocket to the browser, with any number of calls in flight.
//!
//! Invariant: a call that gets no answer delays no other.

use std::collections::HashMap;

use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;

use super::connect::{Stream, connect, unreachable};
use crate::agents::claude::lenient;
use crate::agents::claude::session::web::{Error, PATIENCE};

const QUEUED_CALLS: usize = 64;

type CallReply = oneshot::Sender<Result<CallResult, Error>>;

/// A handle to the task that owns the connection to the browser.
#[derive(Clone)]
pub struct Socket(mpsc::Sender<(Value, CallReply)>);

/// A call's result, not yet parsed.
#[derive(Deserialize)]
pub struct CallResult(Box<RawValue>);

#[derive(Deserialize)]
struct Incoming {
    id: u32,
    result: Option<CallResult>,
    #[serde(default)]
    error: Value,
}

impl CallResult {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_str(self.0.get()).map_err(|error| Error::Refused(error.to_string()))
    }
}

impl Socket {
    /// `url` is the debugging port's HTTP address, or the browser's WebSocket itself.
    pub async fn connect(url: &str) -> Result<Self, Error> {
        let stream = connect(url).await?;
        let (calls, queue) = mpsc::channel(QUEUED_CALLS);
        tokio::spawn(relay(stream, queue));
        Ok(Self(calls))
    }

    pub fn is_open(&self) -> bool {
        !self.0.is_closed()
    }

    pub async fn call(&self, request: Value) -> Result<CallResult, Error> {
        let exchange = async {
            let (reply, answer) = oneshot::channel();
            self.0.send((request, reply)).await.ok()?;
            answer.await.ok()
        };
        let answer = timeout(PATIENCE, exchange)
            .await
            .map_err(|_| Error::Frozen)?;
        answer.ok_or_else(|| unreachable("it closed the connection"))?
    }

    /// A call whose loss does no harm, and whose answer nobody awaits.
    pub fn tell(&self, request: Value) {
        let _ = self.0.try_send((request, oneshot::channel().0));
    }
}

/// Ends when the browser or the last [`Socket`] goes, which fails every call still out.
async fn relay(mut stream: Stream, mut queue: mpsc::Receiver<(Value, CallReply)>) -> Option<()> {
    let mut waiting = HashMap::<u32, CallReply>::new();
    let mut last_id = 0;
    loop {
        tokio::select! {
            call = queue.recv() => {
                let (mut request, reply) = call?;
                last_id += 1;
                request["id"] = last_id.into();
                waiting.retain(|_, reply| !reply.is_closed());
                waiting.insert(last_id, reply);
                let send = stream.send(Message::text(request.to_string()));
                timeout(PATIENCE, send).await.ok()?.ok()?;
            }
            message = stream.next() => {
                // What has no id is an event, and we ask for none.
                if let Ok(incoming) = lenient::parse::<Incoming>(message?.ok()?.into_data())
                    && let Some(reply) = waiting.remove(&incoming.id)
                {
                    let refusal = || Error::Refused(incoming.error["message"].to_string());
                    let _ = reply.send(incoming.result.ok_or_else(refusal));
                }
            }
        }
    }
}
