//! What the rules decide for free, and which cases go to the judge instead.

use std::sync::LazyLock;

use regex::Regex;

use super::skills::{self, Skill};
use super::{Action, Case, Decision, JudgeAnswer, Method, NoJudge, Situation, escalation};
use crate::model::config::{Api, ApiMode};
use crate::model::text;

/// A question that waits for an answer stands in the last few lines.
const CLOSING_LINES: usize = 12;

static ASKING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?ix)
        [\p{L}\p{N})\]*_`"'”] \u{a0}? \? [)*_"'”]* (\s|$) | \x20\?$ | [？؟]
        | \b please\ (confirm|approve|advise|clarify|choose|decide) \b
        | \b let\ me\ know\ (which|whether|how\ you|if\ I\ (should|can|may)) \b
        | \b (need|needs|awaiting|waiting\ for)\ your
            \ (approval|confirmation|permission|decision|go-ahead) \b"#;
    text::pattern(pattern)
});

static CODE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?s:```.*?```)|`[^`\n]*`"));

impl Case {
    pub fn by_rules(&self, skills: &[Skill]) -> Decision {
        if let Some(kind) = escalation::first_match(self) {
            let why = format!("requiresHumanAfter lists {kind}, and that has happened");
            return Decision::by_rule(Action::Pause, why);
        }
        if let Some(failure) = &self.failure {
            return match skills::best_for(failure, skills) {
                Some(skill) => Decision {
                    command: skill.pointer(),
                    skill: Some(skill.name.clone()),
                    ..Decision::by_rule(
                        Action::UseSkill,
                        "the check failed in a way a skill covers",
                    )
                },
                None => Decision::by_rule(Action::Continue, "the check failed"),
            };
        }
        if self.is_complete() {
            return Decision::by_rule(Action::CommitAndNext, "nothing is left to do in this phase");
        }
        let why = match self.todos.iter().filter(|todo| !todo.done).count() {
            0 => "the work is not yet shown to be complete".to_owned(),
            1 => "1 todo is open".to_owned(),
            open => format!("{open} todos are open"),
        };
        Decision::by_rule(Action::Continue, why)
    }

    /// Whether the case turns on prose, which only the judge can read.
    pub fn is_ambiguous(&self) -> bool {
        let has_criteria = |phase: &super::PhaseConfig| !phase.exit_criteria.is_empty();
        self.needs_approvals()
            || asks_something(&self.reply)
            || self.is_complete() && self.evidence.changed_nothing
            || self.is_complete() && self.phase.as_ref().is_some_and(has_criteria)
    }

    /// The decision on a case that the judge should have had.
    pub fn without_judge(&self, skills: &[Skill], why: NoJudge) -> Decision {
        let decision = if self.needs_approvals() && asks_something(&self.reply) {
            let why = "the reply asks something, and it may fall under requiresApprovalFor";
            Decision::by_rule(Action::Pause, why)
        } else {
            self.by_rules(skills)
        };
        Decision {
            method: Method::RulesBecause(why),
            ..decision
        }
    }

    pub(super) fn is_complete(&self) -> bool {
        matches!(self.situation, Situation::Complete(_)) && self.failure.is_none()
    }

    fn needs_approvals(&self) -> bool {
        !self.config.human_in_loop.requires_approval_for.is_empty()
    }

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

fn asks_something(reply: &str) -> bool {
    let prose = CODE.replace_all(reply, "code");
    let lines = prose.lines().rev().map(str::trim);
    let mut closing = lines.filter(|line| !line.is_empty()).take(CLOSING_LINES);
    closing.any(|line| ASKING.is_match(line))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::model::config::PhaseConfig;
    use crate::model::judge::COMPLETE;

    fn case(situation: Situation, reply: &str) -> Case {
        Case {
            situation,
            reply: reply.into(),
            failure: (situation == Situation::CheckFailed)
                .then(|| "eslint found 2 problems".into()),
            ..Case::default()
        }
    }

    #[test]
    fn each_situation_has_its_action_and_needs_no_judge() {
        for (situation, action) in [
            (Situation::OpenTodos, Action::Continue),
            (Situation::Unconfirmed, Action::Continue),
            (Situation::CheckFailed, Action::Continue),
            (COMPLETE, Action::CommitAndNext),
        ] {
            let case = case(situation, "All done.");
            assert_eq!(case.by_rules(&[]).action, action, "{situation:?}");
            assert!(!case.is_ambiguous(), "{situation:?}");
        }
    }

    #[test]
    fn a_person_outranks_a_skill() {
        let skills = [Skill::new("lint-error-resolution".as_ref(), None)];
        let mut case = case(Situation::CheckFailed, "");
        let decision = case.by_rules(&skills);
        assert_eq!(decision.action, Action::UseSkill);
        assert_eq!(decision.skill.as_deref(), Some("lint-error-resolution"));

        let config = Arc::make_mut(&mut case.config);
        config.human_in_loop.requires_human_after = vec!["lint-errors".into()];
        assert_eq!(case.by_rules(&skills).action, Action::Pause);
    }

    #[test]
    fn exit_criteria_matter_only_at_the_end_of_the_phase() {
        let mut case = case(Situation::OpenTodos, "");
        case.phase = Some(PhaseConfig {
            exit_criteria: vec!["The guide covers every flag".into()],
            ..PhaseConfig::default()
        });
        assert!(!case.is_ambiguous());
        case.situation = COMPLETE;
        assert!(case.is_ambiguous());
    }

    #[test]
    fn without_a_judge_only_a_question_under_approval_rules_pauses() {
        let action = |reply, approvals: &[&str]| {
            let mut case = case(Situation::OpenTodos, reply);
            let config = Arc::make_mut(&mut case.config);
            let approvals = approvals.iter().map(ToString::to_string);
            config.human_in_loop.requires_approval_for = approvals.collect();
            assert!(case.is_ambiguous());
            case.without_judge(&[], NoJudge::Off).action
        };
        assert_eq!(action("May I drop it?", &[]), Action::Continue);
        assert_eq!(action("Half done.", &["schema"]), Action::Continue);
        assert_eq!(action("May I drop it?", &["schema"]), Action::Pause);
    }

    #[test]
    fn questions_are_told_from_question_marks() {
        for reply in [
            "Shall I go on?",
            "**May I drop the table `users`?**",
            "Which do you prefer?\n\n1. Postgres\n2. SQLite",
            "Is that fine? I will wait.",
            "Please confirm before I deploy.",
            "I need your approval to migrate.",
            "Dois-je continuer ?",
            "続けますか？",
        ] {
            assert!(asks_something(reply), "{reply}");
        }
        for reply in [
            "",
            "Done. Let me know if you need anything else.",
            "I replaced unwrap with `parse()?` throughout.",
            "See https://example.com/search?q=1 for more.",
            "Now:\n```rust\nlet n = read()?\n```\nDone.",
            "It uses a ? b : c now.",
        ] {
            assert!(!asks_something(reply), "{reply}");
        }
    }
}
