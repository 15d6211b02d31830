//! A fresh Codex that can only read, for a review or for a task's questions.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::flags::Overrides;
use super::price::{self, OwnPrices};
use super::server::{self, Server, text_input};
use super::{items_of, text_of};
use crate::agents::judge::Question;
use crate::model::text::clip;
use crate::model::{Env, Lead};

/// The answer of the lead's own model, or why it gave none, and its cost. That and the `budget` are
/// in US dollars. The file `record` has the cost so far.
pub async fn read(
    question: &Question,
    lead: &Lead,
    env: &Env,
    prices: &OwnPrices,
    budget: Option<f64>,
    timeout: Duration,
    record: &Path,
) -> (Result<String, String>, f64) {
    let mut cost = 0.0;
    let asking = async {
        let (mut server, opened) = begin(question, lead, env).await?;
        let (model, tier) = (text_of(&opened["model"]), text_of(&opened["serviceTier"]));
        while let Some(message) = server.output.next().await {
            let params = &message["params"];
            let before = cost;
            match text_of(&message["method"]) {
                "thread/tokenUsage/updated" => {
                    cost += price::cost(&params["tokenUsage"]["last"], model, tier, prices);
                }
                "item/completed" => cost += price::fee(&params["item"]),
                "turn/completed" if params["threadId"] == opened["thread"]["id"] => {
                    return reply(&params["turn"]);
                }
                "item/started" if budget.is_some_and(|budget| cost > budget) => {
                    return Err("its budget is used up".into());
                }
                _ => {}
            }
            if cost > before {
                let _ = tokio::fs::write(record, cost.to_string()).await;
            }
        }
        Err(format!("Codex exited: {}", server.input.complaint()))
    };
    let answer = tokio::time::timeout(timeout, Box::pin(asking)).await;
    let answer = answer.unwrap_or_else(|_| Err(format!("no answer came within {timeout:?}")));
    (answer, cost)
}

/// No sandbox holds an MCP server, an app or a hook, so they are all switched off.
async fn begin(question: &Question, lead: &Lead, env: &Env) -> Result<(Server, Value), String> {
    let how = Overrides::parse(&lead.arguments)
        .and_then(|overrides| server::launch(lead, env, &["app-server"], &overrides));
    let mut server = Server::start(&how.map_err(|why| why.to_string())?).await?;
    let mut config =
        json!({"features.apps": false, "features.hooks": false, "features.plugins": false});
    let theirs = server.config(lead).await?;
    for name in theirs["mcp_servers"]
        .as_object()
        .into_iter()
        .flat_map(|all| all.keys())
    {
        config["mcp_servers"][name]["enabled"] = false.into();
    }
    let params = json!({
        "sandbox": "read-only", "approvalPolicy": "never", "ephemeral": true,
        "developerInstructions": question.system, "config": config,
    });
    let opened = server.call("thread/start", params).await?;
    // `$name` would load a skill. In JSON an escape leaves the meaning as it is.
    let input = text_input(&question.input.replace('$', "\\u0024"));
    let params = json!({"threadId": opened["thread"]["id"], "input": input, "outputSchema": question.schema});
    server.call("turn/start", params).await?;
    Ok((server, opened))
}

fn reply(turn: &Value) -> Result<String, String> {
    if turn["status"] != "completed" {
        return Err(clip(text_of(&turn["error"]["message"]), 300));
    }
    let last = items_of(&turn["items"])
        .filter(|item| item["type"] == "agentMessage")
        .last();
    Ok(last.map_or("", |item| text_of(&item["text"])).into())
}
