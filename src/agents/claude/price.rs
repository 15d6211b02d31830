//! What tokens cost, and the several ids under which one model is served.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::lenient::or_default;
use crate::model::config::ModelPrice;
use crate::model::text::pattern;

const fn price(input: f64, output: f64, cache_read: f64) -> ModelPrice {
    ModelPrice {
        input,
        output,
        cache_read,
    }
}

/// Model, the prompt size in tokens from which the row applies, and its list price.
const LIST: &[(&str, u64, ModelPrice)] = &[
    ("claude-haiku-5-5", 0, price(0.10, 0.50, 0.01)),
    ("claude-haiku-5-5", 100_001, price(0.50, 2.50, 0.05)),
    ("claude-haiku-4-5", 0, price(1.0, 5.0, 0.10)),
    ("claude-sonnet-5-6", 0, price(2.0, 10.0, 0.10)),
    ("claude-sonnet-5-5", 0, price(2.0, 10.0, 0.10)),
    ("claude-sonnet-5", 0, price(2.0, 10.0, 0.20)),
    ("claude-sonnet-4-6", 0, price(3.0, 15.0, 0.30)),
    ("claude-sonnet-4-5", 0, price(3.0, 15.0, 0.30)),
    ("claude-opus-5-6", 0, price(4.0, 20.0, 0.20)),
    ("claude-opus-5-5", 0, price(4.0, 20.0, 0.20)),
    ("claude-opus-5", 0, price(5.0, 25.0, 0.50)),
    ("claude-opus-4-8", 0, price(5.0, 25.0, 0.50)),
    ("claude-opus-4-7", 0, price(5.0, 25.0, 0.50)),
    ("claude-opus-4-6", 0, price(5.0, 25.0, 0.50)),
    ("claude-opus-4-5", 0, price(5.0, 25.0, 0.50)),
    ("claude-fable-5-2", 0, price(8.0, 40.0, 0.20)),
    ("claude-mythos-5-2", 0, price(8.0, 40.0, 0.20)),
    ("claude-fable-5-1", 0, price(10.0, 50.0, 0.25)),
    ("claude-mythos-5-1", 0, price(10.0, 50.0, 0.25)),
    ("claude-fable-5", 0, price(10.0, 50.0, 1.0)),
    ("claude-mythos-5", 0, price(10.0, 50.0, 1.0)),
];

/// What a cache write costs, in multiples of plain input.
const WRITE_FOR_5_MINUTES: f64 = 1.25;
const WRITE_FOR_AN_HOUR: f64 = 2.0;
/// What these options cost, in multiples of the whole request.
const FAST_MODE: f64 = 2.0;
const US_ONLY: f64 = 1.1;
/// In US dollars.
const WEB_SEARCH: f64 = 0.01;

/// The tokens of one request. It deserializes from the API's `usage`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "ApiUsage")]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write_5m: u64,
    pub cache_write_1h: u64,
    pub web_searches: u64,
    pub is_fast: bool,
    /// The account has its inference kept in the United States.
    pub is_us_only: bool,
}

impl Usage {
    /// The size of the prompt, cached or not.
    pub fn prompt(&self) -> u64 {
        let cached = [self.cache_read, self.cache_write_5m, self.cache_write_1h];
        cached.into_iter().fold(self.input, u64::saturating_add)
    }

    /// US dollars. `own` is `api.prices`; a model known to neither list gets the dearest rate.
    pub fn cost(&self, model: &str, own: &BTreeMap<String, ModelPrice>) -> f64 {
        self.cost_for_prompt(self.prompt(), model, own)
    }

    fn cost_for_prompt(&self, prompt: u64, model: &str, own: &BTreeMap<String, ModelPrice>) -> f64 {
        let id = listed(model);
        let forms = [model, undated(model), id];
        let configured = forms.into_iter().find_map(|form| own.get(form));
        let mut rows = LIST.iter().filter(|(_, from, _)| *from <= prompt);
        let listed = rows.rfind(|(name, ..)| *name == id).map(|(.., p)| p);
        match configured.or(listed) {
            Some(price) => self.at(price),
            None => {
                let known = LIST.iter().map(|(.., price)| price).chain(own.values());
                known.map(|price| self.at(price)).fold(0.0, f64::max)
            }
        }
    }

    fn at(&self, price: &ModelPrice) -> f64 {
        let input = self.input as f64
            + self.cache_write_5m as f64 * WRITE_FOR_5_MINUTES
            + self.cache_write_1h as f64 * WRITE_FOR_AN_HOUR;
        let per_million = input * price.input
            + self.output as f64 * price.output
            + self.cache_read as f64 * price.cache_read;
        let speed = if self.is_fast { FAST_MODE } else { 1.0 };
        let place = if self.is_us_only { US_ONLY } else { 1.0 };
        per_million * speed * place / 1e6 + self.web_searches as f64 * WEB_SEARCH
    }
}

/// All that one request is billed for. It deserializes from the API's `usage`.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Bill {
    #[serde(flatten)]
    pub usage: Usage,
    #[serde(default, deserialize_with = "or_default")]
    iterations: Vec<Iteration>,
}

/// One step that the API took within a request.
#[derive(Clone, Debug, Deserialize)]
struct Iteration {
    #[serde(rename = "type")]
    kind: String,
    model: Option<String>,
    #[serde(flatten)]
    usage: Usage,
}

impl Bill {
    /// The request's own counts leave out an advisor's tokens, and those of a compaction by the API.
    pub fn cost(&self, model: &str, own: &BTreeMap<String, ModelPrice>) -> f64 {
        let is_apart = |step: &&Iteration| matches!(&*step.kind, "advisor_message" | "compaction");
        let steps = self.iterations.iter().filter(is_apart);
        let cost = |step: &Iteration| step.usage.cost(step.model.as_deref().unwrap_or(model), own);
        self.usage.cost(model, own) + steps.map(cost).sum::<f64>()
    }
}

/// Claude Code's own sum of the requests to one model: an entry of a result's `modelUsage`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ModelTotal {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_input_tokens: u64,
    cache_creation_input_tokens: u64,
    cache_creation_ephemeral_5m_input_tokens: u64,
    cache_creation_ephemeral_1h_input_tokens: u64,
    web_search_requests: u64,
}

impl ModelTotal {
    /// A sum does not tell the size of each prompt, so this takes the cheapest rates that may apply.
    pub fn least_cost(&self, model: &str, own: &BTreeMap<String, ModelPrice>) -> f64 {
        let usage = self.usage(self.cache_creation_ephemeral_1h_input_tokens);
        usage.cost_for_prompt(0, model, own)
    }

    /// A write whose lifetime is not reported counts as the dearer kind.
    pub fn dearest_usage(&self) -> Usage {
        let brief = self.cache_creation_ephemeral_5m_input_tokens;
        self.usage(self.cache_creation_input_tokens.saturating_sub(brief))
    }

    fn usage(&self, cache_write_1h: u64) -> Usage {
        Usage {
            input: self.input_tokens,
            output: self.output_tokens,
            cache_read: self.cache_read_input_tokens,
            cache_write_5m: (self.cache_creation_input_tokens).saturating_sub(cache_write_1h),
            cache_write_1h,
            web_searches: self.web_search_requests,
            ..Usage::default()
        }
    }
}

#[derive(Deserialize)]
struct ApiUsage {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_creation: Option<CacheCreation>,
    server_tool_use: Option<ServerToolUse>,
    speed: Option<String>,
    inference_geo: Option<String>,
}

#[derive(Deserialize)]
struct ServerToolUse {
    web_search_requests: Option<u64>,
}

#[derive(Deserialize)]
struct CacheCreation {
    ephemeral_1h_input_tokens: Option<u64>,
}

impl From<ApiUsage> for Usage {
    fn from(api: ApiUsage) -> Self {
        let written = api.cache_creation_input_tokens.unwrap_or(0);
        let for_an_hour = api
            .cache_creation
            .and_then(|cache| cache.ephemeral_1h_input_tokens);
        let for_an_hour = for_an_hour.unwrap_or(0);
        Self {
            input: api.input_tokens.unwrap_or(0),
            output: api.output_tokens.unwrap_or(0),
            cache_read: api.cache_read_input_tokens.unwrap_or(0),
            cache_write_5m: written.saturating_sub(for_an_hour),
            cache_write_1h: for_an_hour,
            web_searches: (api.server_tool_use)
                .and_then(|tools| tools.web_search_requests)
                .unwrap_or(0),
            is_fast: api.speed.as_deref() == Some("fast"),
            is_us_only: api.inference_geo.as_deref() == Some("us"),
        }
    }
}

/// A date as the API or Vertex writes it, Bedrock's version, and Claude Code's context size.
static SUFFIX: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(-[0-9]{8}|@[^\[]*)?(-v[0-9]+(:[0-9]+)?)?(\[[^\]]*\])?$"));

/// The id without what only dates it.
fn undated(id: &str) -> &str {
    SUFFIX.find(id).map_or(id, |suffix| &id[..suffix.start()])
}

/// The id as Anthropic lists it, without a provider's prefix either.
pub fn listed(id: &str) -> &str {
    let name = id.rsplit_once('/').map_or(id, |(_, name)| name);
    undated(
        name.rsplit_once("anthropic.")
            .map_or(name, |(_, name)| name),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    const CAPTURED: &str = r#"{"input_tokens": 120, "cache_creation_input_tokens": 30,
        "cache_read_input_tokens": 1000, "output_tokens": 42}"#;

    #[track_caller]
    fn check(usage: &str, model: &str, usd: f64) {
        let own = BTreeMap::from([("local".to_owned(), price(1.0, 0.0, 0.0))]);
        let cost = serde_json::from_str::<Bill>(usage)
            .unwrap()
            .cost(model, &own);
        assert!((cost - usd).abs() < 1e-12, "{cost} is not {usd}");
    }

    #[test]
    fn costs_agree_with_what_claude_code_reported() {
        check(CAPTURED, "claude-haiku-5-5", 0.000_046_75);
        check(CAPTURED, "claude-opus-5-6", 0.001_67);
    }

    #[test]
    fn a_variant_costs_as_its_model_and_a_stranger_as_the_dearest() {
        check(CAPTURED, "claude-haiku-5-5-20261101", 0.000_046_75);
        check(CAPTURED, "us.anthropic.claude-haiku-5-5", 0.000_046_75);
        for stranger in ["claude-haiku-5-55", "claude-opus-5-7", "local-2"] {
            check(CAPTURED, stranger, 0.004_675);
        }
    }

    #[test]
    fn a_model_is_not_priced_as_one_whose_id_begins_its_own() {
        let million = Usage {
            output: 1_000_000,
            ..Usage::default()
        };
        let own = BTreeMap::from([("claude-opus-5".to_owned(), price(0.0, 1.0, 0.0))]);
        for (model, usd) in [
            ("claude-opus-5-20260101", 1.0),
            ("eu.anthropic.claude-opus-5", 1.0),
            ("claude-opus-5-6", 20.0),
            ("claude-fable-5-2", 40.0),
            ("claude-fable-5", 50.0),
        ] {
            assert_eq!(million.cost(model, &own), usd, "{model}");
        }
    }

    #[test]
    fn fast_mode_and_us_only_inference_cost_more() {
        let usage = |option| format!(r#"{{"output_tokens": 1000000, {option}}}"#);
        check(&usage(r#""speed": "standard""#), "claude-opus-5-6", 20.0);
        check(&usage(r#""speed": "fast""#), "claude-opus-5-6", 40.0);
        check(&usage(r#""inference_geo": "us""#), "claude-opus-5-6", 22.0);
    }

    #[test]
    fn an_advisor_and_a_search_cost_beside_the_requests_own_tokens() {
        let usage = r#"{"output_tokens": 1000, "server_tool_use": {"web_search_requests": 3},
            "iterations": [{"type": "message", "output_tokens": 1000}, {"type": "advisor_message",
            "model": "claude-fable-5-2", "input_tokens": 200000, "output_tokens": 2000}]}"#;
        check(usage, "claude-opus-5-6", 0.02 + 0.03 + 1.68);
    }

    #[test]
    fn a_sum_of_short_prompts_is_not_priced_as_a_long_one() {
        let total: ModelTotal = serde_json::from_str(r#"{"inputTokens": 1000000}"#).unwrap();
        assert_eq!(total.least_cost("claude-haiku-5-5", &BTreeMap::new()), 0.1);
    }

    #[test]
    fn a_long_prompt_has_its_own_rate() {
        check(r#"{"input_tokens": 100000}"#, "claude-haiku-5-5", 0.01);
        check(r#"{"input_tokens": 200000}"#, "claude-haiku-5-5", 0.1);
    }

    #[test]
    fn cache_writes_cost_by_lifetime_and_null_costs_nothing() {
        let usage = r#"{"cache_creation_input_tokens": 3000000, "cache_read_input_tokens": null,
            "cache_creation": {"ephemeral_1h_input_tokens": 1000000}}"#;
        check(usage, "local", 4.5);
    }

    #[test]
    fn every_providers_form_names_the_same_model() {
        for id in [
            "claude-haiku-4-5",
            "claude-haiku-4-5-20251001",
            "claude-haiku-4-5[1m]",
            "claude-haiku-4-5@20251001",
            "anthropic/claude-haiku-4-5",
            "us.anthropic.claude-haiku-4-5-20251001-v1:0",
            "arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-haiku-4-5-v1[1m]",
        ] {
            assert_eq!(listed(id), "claude-haiku-4-5", "{id}");
        }
    }
}
