//! What a response costs. Codex reports only tokens.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::model::config::ModelPrice;

/// OpenAI's standard rates of December 2026, in US dollars for a million tokens of input, cached
/// input and output.
const LIST: [(&str, f64, f64, f64); 10] = [
    ("gpt-6.3-astra", 8.0, 0.4, 40.0),
    ("gpt-6.2-astra", 8.0, 0.4, 40.0),
    ("gpt-6.2-sol", 2.0, 0.1, 10.0),
    ("gpt-6.1-sol", 2.0, 0.1, 10.0),
    ("gpt-6.1-terra", 1.0, 0.05, 5.0),
    ("gpt-6-astra", 10.0, 1.0, 50.0),
    ("gpt-6-sol", 2.0, 0.2, 10.0),
    ("gpt-6-luna", 0.1, 0.01, 0.5),
    ("gpt-5.6-terra", 2.0, 0.2, 12.0),
    ("gpt-5.6-luna", 0.2, 0.02, 1.2),
];
const CACHE_WRITE: f64 = 1.25;
/// Past this much input, the whole request costs twice as much for input and half more for output.
const LONG_PROMPT: f64 = 272_000.0;
/// In US dollars for a call, whatever its number of queries.
const WEB_SEARCH: f64 = 0.01;

/// `api.prices`.
pub type OwnPrices = BTreeMap<String, ModelPrice>;

/// One response's tokens, as the rollout or the pipe spells them. The input includes the cache's.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    #[serde(alias = "inputTokens")]
    input_tokens: f64,
    #[serde(alias = "cachedInputTokens")]
    cached_input_tokens: f64,
    #[serde(alias = "cacheWriteInputTokens")]
    cache_write_input_tokens: f64,
    #[serde(alias = "outputTokens")]
    output_tokens: f64,
}

impl Usage {
    fn at(&self, price: ModelPrice) -> f64 {
        let uncached = (self.input_tokens - self.cached_input_tokens).max(0.0);
        let input = (uncached + self.cache_write_input_tokens * (CACHE_WRITE - 1.0)) * price.input
            + self.cached_input_tokens * price.cache_read;
        let output = self.output_tokens * price.output;
        if self.input_tokens > LONG_PROMPT {
            2.0 * input + 1.5 * output
        } else {
            input + output
        }
    }
}

/// In US dollars. A model that neither list knows gets the dearest rate.
pub fn cost(usage: &Value, model: &str, service_tier: &str, own: &OwnPrices) -> f64 {
    let usage = Usage::deserialize(usage).unwrap_or_default();
    let listed = LIST.iter().map(|&(name, input, cache_read, output)| {
        let price = ModelPrice {
            input,
            output,
            cache_read,
        };
        (name, price)
    });
    let prices = (own.iter().map(|(name, price)| (name.as_str(), *price))).chain(listed);
    let per_million = match prices.clone().find(|(name, _)| *name == model) {
        Some((_, price)) => usage.at(price),
        None => prices.map(|(_, price)| usage.at(price)).fold(0.0, f64::max),
    };
    let speed = match service_tier {
        "fast" | "priority" => 2.0,
        "ultrafast" => 6.0,
        _ => 1.0,
    };
    per_million / 1e6 * speed
}

/// What a finished item costs beyond its tokens, in US dollars. To open a page is no search.
pub fn fee(item: &Value) -> f64 {
    if item["action"]["type"] == "search" {
        WEB_SEARCH
    } else {
        0.0
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_response_is_priced_by_its_model_tier_and_length() {
        let cents = |input: u32, model, tier| {
            let usage = json!({
                "input_tokens": input, "cached_input_tokens": 100_000,
                "cache_write_input_tokens": 40_000, "output_tokens": 10_000,
            });
            (cost(&usage, model, tier, &OwnPrices::new()) * 100.0).round()
        };
        assert_eq!(
            cents(200_000, "gpt-6.3-astra", ""),
            48.0 + 4.0 + 40.0 + 40.0
        );
        assert_eq!(cents(200_000, "gpt-6.3-astra", "priority"), 264.0);
        assert_eq!(
            cents(300_000, "gpt-6.3-astra", ""),
            2.0 * 172.0 + 1.5 * 40.0
        );
        assert_eq!(
            cents(200_000, "gpt-7", ""),
            cents(200_000, "gpt-6-astra", "")
        );
    }
}
