//! The several ids under which one model is served.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::text::pattern;

/// A date as the API or Vertex writes it, Bedrock's version, and Claude Code's context size.
static SUFFIX: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(-[0-9]{8}|@[^\[]*)?(-v[0-9]+(:[0-9]+)?)?(\[[^\]]*\])?$"));

/// The id without what only dates it.
pub fn undated(id: &str) -> &str {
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
