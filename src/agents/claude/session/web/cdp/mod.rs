//! The driver for the Chrome DevTools Protocol.

mod connect;
mod socket;
mod tree;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use self::socket::{CallResult, Socket};
use super::tree::{Handle, PageTree};
use super::{Driver, Error, FieldInput, SessionUrl, blocking};

/// Drives a browser through the Chrome DevTools Protocol.
pub struct Cdp {
    url: String,
    /// Kept open, since Chrome may ask the person to allow each new connection.
    socket: Mutex<Option<Socket>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Targets {
    target_infos: Vec<Target>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Target {
    target_id: String,
    r#type: String,
    url: String,
}

/// An attachment to one tab, which ends when dropped.
struct Tab {
    socket: Socket,
    session: Value,
}

impl Cdp {
    pub fn new(url: &str) -> Self {
        Self {
            url: url.to_owned(),
            socket: Mutex::default(),
        }
    }

    async fn socket(&self) -> Result<Socket, Error> {
        let mut kept = self.socket.lock().await;
        match kept.as_ref().filter(|socket| socket.is_open()) {
            Some(socket) => Ok(socket.clone()),
            None => Ok(kept.insert(Socket::connect(&self.url).await?).clone()),
        }
    }

    async fn tab(&self, address: &SessionUrl) -> Result<Tab, Error> {
        let socket = self.socket().await?;
        let targets = socket.call(json!({"method": "Target.getTargets"})).await?;
        let mut targets = targets.parse::<Targets>()?.target_infos.into_iter();
        let target = targets
            .find(|target| target.r#type == "page" && address.is_shown_at(&target.url))
            .ok_or_else(|| Error::NoTab(address.url()))?;
        let params = json!({"targetId": target.target_id, "flatten": true});
        let attach = json!({"method": "Target.attachToTarget", "params": params});
        let session = socket.call(attach).await?.parse::<Value>()?["sessionId"].take();
        let tab = Tab { socket, session };
        // Chrome freezes background tabs, and a frozen one would show old news for ever.
        tab.call("Page.setWebLifecycleState", json!({"state": "active"}))
            .await?;
        tab.call(
            "Emulation.setFocusEmulationEnabled",
            json!({"enabled": true}),
        )
        .await?;
        Ok(tab)
    }
}

impl Tab {
    async fn call(&self, method: &str, params: Value) -> Result<CallResult, Error> {
        let request = json!({"sessionId": self.session, "method": method, "params": params});
        self.socket.call(request).await
    }

    async fn press_enter(&self) -> Result<(), Error> {
        for (kind, text) in [("keyDown", "\r"), ("keyUp", "")] {
            let event = json!({
                "type": kind, "key": "Enter", "code": "Enter", "windowsVirtualKeyCode": 13, "text": text,
            });
            self.call("Input.dispatchKeyEvent", event).await?;
        }
        Ok(())
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        let params = json!({"sessionId": self.session});
        self.socket
            .tell(json!({"method": "Target.detachFromTarget", "params": params}));
    }
}

impl Driver for Cdp {
    fn tree<'a>(&'a self, address: &'a SessionUrl) -> BoxFuture<'a, Result<PageTree, Error>> {
        Box::pin(async move {
            let tab = self.tab(address).await?;
            let nodes = tab.call("Accessibility.getFullAXTree", json!({})).await?;
            let no_styles = json!({"computedStyles": []});
            let markup = tab.call("DOMSnapshot.captureSnapshot", no_styles).await?;
            blocking(move || Ok(tree::build(&nodes.parse()?, &markup.parse()?))).await
        })
    }

    fn input<'a>(
        &'a self,
        address: &'a SessionUrl,
        field: Handle,
        input: FieldInput,
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            let tab = self.tab(address).await?;
            tab.call("DOM.focus", json!({"backendNodeId": field.0.first()}))
                .await?;
            match input {
                FieldInput::Text(text) => tab
                    .call("Input.insertText", json!({"text": text}))
                    .await
                    .map(drop),
                FieldInput::Enter => tab.press_enter().await,
            }
        })
    }

    fn screenshot<'a>(&'a self, address: &'a SessionUrl) -> BoxFuture<'a, Result<Vec<u8>, Error>> {
        Box::pin(async move {
            let tab = self.tab(address).await?;
            let picture: Value = tab
                .call("Page.captureScreenshot", json!({}))
                .await?
                .parse()?;
            let png = STANDARD.decode(picture["data"].as_str().unwrap_or_default());
            png.map_err(|error| Error::Refused(error.to_string()))
        })
    }
}
