//! What any agent's lead needs before it can be started again. Only a person can supply what is
//! missing.

use super::LeadContext;
use crate::model::text::secrets::REDACTED;
use crate::model::{Env, SendError};

impl LeadContext {
    pub(super) fn require_folder(&self) -> Result<(), SendError> {
        if self.lead.folder.is_dir() {
            return Ok(());
        }
        Err(SendError::NeedsPerson(format!(
            "its folder {} is gone; put it back, or unregister the project",
            self.lead.folder.display()
        )))
    }

    /// Its flags, unless only the log's copy is left, and that has lost a secret.
    pub(super) fn whole_arguments(&self, remedy: &str) -> Result<Vec<String>, SendError> {
        let words = self.arguments();
        if words.iter().any(|word| word.contains(REDACTED)) {
            let why = format!("its flags held a secret, which is not stored; {remedy}");
            return Err(SendError::NeedsPerson(why));
        }
        Ok(words)
    }

    /// Refuses an environment that lacks a variable which chose the lead's account or settings.
    pub(super) fn require_variables(&self, env: &Env) -> Result<(), SendError> {
        let names = self.lead.variables.iter().map(String::as_str);
        let missing = Vec::from_iter(names.filter(|name| !env.contains_key(*name)));
        if missing.is_empty() {
            return Ok(());
        }
        Err(SendError::NeedsPerson(format!(
            "the session had {} set, and the values are not stored; in a terminal that has them, run `{}`",
            missing.join(", "),
            self.state.command_line("attach")
        )))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::agents::Settings;
    use crate::model::config::GlobalConfig;
    use crate::model::{Lead, State, Time};
    use crate::platform::Home;

    #[test]
    fn a_person_is_told_what_a_restart_lacks() {
        let home = tempfile::tempdir().unwrap();
        let settings = Settings::load(Home::at(home.path()), GlobalConfig::default());
        let context = LeadContext {
            state: State::named("shop").into(),
            lead: Lead {
                folder: home.path().join("gone"),
                arguments: vec![format!("--token={REDACTED}")],
                variables: vec!["AWS_PROFILE".into(), "AWS_REGION".into()],
                ..Lead::default()
            },
            memory: Arc::default(),
            settings: settings.unwrap().into(),
            now: Time::default(),
        };
        let mut env = Env::from([("AWS_REGION".into(), "eu-west-1".into())]);
        for (outcome, words) in [
            (context.require_folder(), "gone is gone"),
            (
                context.whole_arguments("retry").map(drop),
                "not stored; retry",
            ),
            (context.require_variables(&env), "had AWS_PROFILE set"),
        ] {
            assert!(matches!(outcome, Err(SendError::NeedsPerson(why)) if why.contains(words)));
        }
        env.insert("AWS_PROFILE".into(), "work".into());
        assert_eq!(context.require_variables(&env), Ok(()));
    }
}
