//! Who decides a case: the rules, or the judge, and the rules again when the judge fails.

use super::{Action, Case, Decision, JudgeAnswer, NoJudge};
use crate::model::config::{Api, ApiMode};
use crate::model::skills::Skill;

impl Case {
    /// Skills are read from disk, and most cases have no use for them.
    pub fn needs_skills(&self, api: &Api) -> bool {
        self.failure.is_some() || self.is_for_judge(api)
    }

    /// The decision, unless the judge has to be asked for it.
    pub fn without_asking(&self, api: &Api, skills: &[Skill]) -> Option<Decision> {
        let by_rules = self.by_rules(skills);
        // The judge could not overrule a call for a person, so it is not asked to.
        if !self.is_for_judge(api) || by_rules.action == Action::Pause {
            Some(by_rules)
        } else if api.enabled {
            None
        } else {
            Some(self.without_judge(skills, NoJudge::Off))
        }
    }

    /// The decision, given the judge's answer as JSON text or the reason for having none.
    pub fn after_asking(&self, skills: &[Skill], answer: Result<String, NoJudge>) -> Decision {
        answer
            .and_then(|json| JudgeAnswer::vet(&json, self, skills))
            .unwrap_or_else(|why| self.without_judge(skills, why))
    }

    fn is_for_judge(&self, api: &Api) -> bool {
        self.is_ambiguous() || api.enabled && api.mode == ApiMode::Always
    }
}
