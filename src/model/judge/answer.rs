//! The judge's answer, which is data until it has been vetted.

use serde::Deserialize;
use serde_json::{Value, json};
use strum::VariantArray;

use super::skills::Skill;
use super::{Action, Case, Decision, Impact, Method, NoJudge};
use crate::model::MARKER_PREFIX;
use crate::model::text::clip;

/// Below this, the judge is guessing, and a person decides.
const LEAST_CONFIDENCE: f64 = 0.5;
const TEXT_COLUMNS: usize = 600;

/// The judge's JSON as it came. Only `vet` makes a decision of it.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JudgeAnswer {
    action: String,
    reasoning: String,
    command: Option<String>,
    skill: Option<String>,
    confidence: f64,
    estimated_impact: Option<String>,
}

/// The shape of a [`JudgeAnswer`], in the subset of JSON Schema that the API enforces.
pub fn answer_schema() -> Value {
    let actions = Vec::from_iter(Action::VARIANTS.iter().map(|action| action.name()));
    json!({
        "type": "object",
        "properties": {
            "reasoning": {"type": "string"},
            "action": {"type": "string", "enum": actions},
            "command": {"type": ["string", "null"]},
            "skill": {"type": ["string", "null"]},
            "confidence": {"type": "number"},
            "estimatedImpact": {"type": "string", "enum": ["low", "medium", "high"]},
        },
        "required": ["reasoning", "action", "command", "skill", "confidence", "estimatedImpact"],
        "additionalProperties": false,
    })
}

impl JudgeAnswer {
    /// Turns the judge's JSON into a decision, or says why it cannot be one.
    pub fn vet(json: &str, case: &Case, skills: &[Skill]) -> Result<Decision, NoJudge> {
        serde_json::from_str::<Self>(json)
            .map_err(|error| format!("its answer is not the JSON asked for: {error}"))
            .and_then(|answer| answer.decide(case, skills))
            .map_err(|why| NoJudge::Unusable(clip(&why, TEXT_COLUMNS)))
    }

    fn decide(self, case: &Case, skills: &[Skill]) -> Result<Decision, String> {
        let mut actions = Action::VARIANTS.iter().copied();
        let action = actions.find(|action| action.name() == self.action);
        let action = action.ok_or_else(|| format!("{:?} is no action", self.action))?;
        if !(0.0..=1.0).contains(&self.confidence) {
            return Err(format!("{} is no confidence", self.confidence));
        }
        if action == Action::CommitAndNext && !case.is_complete() {
            return Err("it may not end a phase whose work is unfinished".into());
        }
        let skill = self.chosen_skill(action, skills)?;
        let mut decision = Decision {
            action,
            method: Method::Judge,
            reasoning: clip(&self.reasoning, TEXT_COLUMNS),
            command: self.command(skill),
            skill: skill.map(|skill| skill.name.clone()),
            confidence: self.confidence,
            impact: self.impact(),
            cost: 0.0,
        };
        if self.confidence < LEAST_CONFIDENCE && action != Action::Pause {
            decision.action = Action::Pause;
            decision.reasoning = format!(
                "the judge is unsure whether to {}: {}",
                action.label(),
                decision.reasoning
            );
        }
        if matches!(decision.action, Action::Pause | Action::CommitAndNext) {
            decision.command = None;
            decision.skill = None;
        }
        Ok(decision)
    }

    fn chosen_skill<'a>(
        &self,
        action: Action,
        skills: &'a [Skill],
    ) -> Result<Option<&'a Skill>, String> {
        let name = self.skill.as_deref().unwrap_or_default().trim();
        let skill = skills.iter().find(|skill| skill.is_called(name));
        match (action, skill) {
            (Action::UseSkill, Some(_)) => Ok(skill),
            // A needless skill must not undo a call for a person.
            (Action::Pause, _) | (_, Some(_)) => Ok(None),
            (_, None) if name.is_empty() && action != Action::UseSkill => Ok(None),
            (_, None) => Err(format!("{name:?} is not one of the project's skills")),
        }
    }

    fn command(&self, skill: Option<&Skill>) -> Option<String> {
        let said = clip(self.command.as_deref().unwrap_or_default(), TEXT_COLUMNS);
        // Neither a shell escape, a slash command, nor one of our own markers.
        let said = said.trim_start_matches(['!', '/', ' ']);
        let said = said.replace(MARKER_PREFIX, "[wd ");
        let pointer = skill.and_then(Skill::pointer).unwrap_or_default();
        let command = format!("{said} {pointer}").trim().to_owned();
        (!command.is_empty()).then_some(command)
    }

    fn impact(&self) -> Impact {
        match self.estimated_impact.as_deref().map(str::to_lowercase) {
            Some(impact) if impact == "low" => Impact::Low,
            Some(impact) if impact == "high" => Impact::High,
            _ => Impact::Medium,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::judge::COMPLETE;
    use crate::model::judge::Situation;

    fn vet(situation: Situation, changes: Value) -> Result<Decision, NoJudge> {
        let mut answer = json!({
            "action": "continue", "reasoning": "routine", "command": null, "skill": null,
            "confidence": 0.9, "estimatedImpact": "low",
        });
        for (key, value) in changes.as_object().unwrap() {
            answer[key] = value.clone();
        }
        let case = Case {
            situation,
            ..Case::default()
        };
        let skills = [Skill::new("/skills/tidy".as_ref(), Some(""))];
        JudgeAnswer::vet(&answer.to_string(), &case, &skills)
    }

    #[test]
    fn what_the_judge_may_not_say_is_unusable() {
        for changes in [
            json!({"action": "deploy"}),
            json!({"action": 7}),
            json!({"action": "use_skill"}),
            json!({"action": "use_skill", "skill": "../../etc"}),
            json!({"skill": "unlisted"}),
            json!({"confidence": 90}),
            json!({"confidence": null}),
        ] {
            let vetted = vet(Situation::CheckFailed, changes.clone());
            assert!(matches!(vetted, Err(NoJudge::Unusable(_))), "{changes}");
        }
    }

    #[test]
    fn only_a_complete_phase_may_be_ended() {
        let end = |situation| vet(situation, json!({"action": "commit_and_next"}));
        assert!(end(Situation::CheckFailed).is_err());
        assert!(end(Situation::OpenTodos).is_err());
        assert!(end(Situation::Unconfirmed).is_err());
        let decision = end(COMPLETE).unwrap();
        assert_eq!(decision.action, Action::CommitAndNext);
    }

    #[test]
    fn low_confidence_pauses_and_sends_nothing() {
        let changes = json!({"confidence": 0.3, "command": "Drop it."});
        let decision = vet(Situation::OpenTodos, changes).unwrap();
        assert_eq!((decision.action, decision.command), (Action::Pause, None));
    }

    #[test]
    fn a_listed_skill_comes_with_its_file() {
        let changes = json!({"action": "use_skill", "skill": "Tidy"});
        let decision = vet(Situation::CheckFailed, changes).unwrap();
        assert_eq!(decision.skill.as_deref(), Some("tidy"));
        assert!(decision.command.unwrap().contains("SKILL.md"));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_command_is_one_harmless_line(
            command in r"([!/ \n\r\x1b\x03]|\[wd:|\PC){0,12}",
        ) {
            let decision = vet(Situation::OpenTodos, json!({"command": command})).unwrap();
            let command = decision.command.unwrap_or_default();
            prop_assert!(!command.starts_with(['!', '/']) && !command.contains("[wd:"));
            prop_assert!(!command.contains(char::is_control));
        }
    }
}
