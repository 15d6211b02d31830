//! The words that the readers look for. They are data, because Claude Code's change.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::{fs, io};

use jsonc_parser::cst::CstRootNode;
use regex::{Regex, RegexBuilder};
use serde::Deserialize;

use crate::agents::claude::{Zone, limit};
use crate::model::{Failure, FailureKind, Time};
use crate::platform::Home;

const FILE_NAME: &str = "wordings.json";

/// A group of patterns. `wordings.jsonc` says what each is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Wording {
    ContextFull,
    Limit,
    NoCredit,
    SignedOut,
    UnknownModel,
    Error,
    Narration,
    Greeting,
    Stamp,
    Spinner,
    Working,
    BusyHint,
    LimitWait,
    VimInsert,
    OtherView,
    Overlay,
    Warning,
    ExtraUsage,
    Aside,
    Interrupted,
    BackgroundWait,
    Placeholder,
    FirstPlaceholder,
    DialogHint,
    LimitMenu,
    Question,
    ShellPrompt,
    Exited,
    PageComposer,
    PageTranscript,
    PageUserTurn,
    PageSidebar,
    PageStop,
    PageCard,
    PageCardButton,
    PageQuote,
    PageMeter,
    PageTodos,
    PageBranch,
    PageBotCheck,
    PageSignIn,
    PageExpired,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a list of patterns to add, or {\"replace\": [patterns]}"
)]
enum GroupChange {
    Add(Vec<String>),
    Replace { replace: Vec<String> },
}

/// Why a person's `wordings.json` cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use {}: {problem}; correct or remove the file", path.display())]
pub struct WordingsError {
    path: PathBuf,
    problem: BadWordings,
}

#[derive(Debug, thiserror::Error)]
enum BadWordings {
    #[error(transparent)]
    Unreadable(io::Error),
    #[error(transparent)]
    Syntax(#[from] jsonc_parser::errors::ParseError),
    #[error(transparent)]
    Shape(#[from] serde_json::Error),
    #[error("{0:?} matches empty text")]
    MatchesEmpty(String),
    #[error("{0:?} is no regular expression: {1}")]
    NoPattern(String, regex::Error),
}

/// Every group, compiled. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Wordings(Arc<BTreeMap<Wording, Vec<Regex>>>);

impl Wordings {
    pub fn built_in() -> Self {
        static BUILT_IN: LazyLock<Wordings> = LazyLock::new(|| {
            let built_in = Wordings::default().changed(include_str!("wordings.jsonc"));
            built_in.expect("the built-in wordings are valid")
        });
        BUILT_IN.clone()
    }

    /// The built-in wordings with the changes in the home's `wordings.json`, if there is one.
    pub fn load(home: &Home) -> Result<Self, WordingsError> {
        let path = home.join(FILE_NAME);
        match fs::read(&path) {
            Ok(bytes) => Self::built_in().changed(&encoding_rs::UTF_8.decode(&bytes).0),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::built_in()),
            Err(error) => Err(BadWordings::Unreadable(error)),
        }
        .map_err(|problem| WordingsError { path, problem })
    }

    fn changed(self, json: &str) -> Result<Self, BadWordings> {
        let file = CstRootNode::parse(json, &Default::default())?;
        let changes: Option<BTreeMap<Wording, GroupChange>> =
            serde_json::from_value(file.to_serde_value().unwrap_or_default())?;
        let mut groups = Arc::unwrap_or_clone(self.0);
        for (wording, change) in changes.unwrap_or_default() {
            let group = groups.entry(wording).or_default();
            let sources = match change {
                GroupChange::Add(sources) => sources,
                GroupChange::Replace { replace } => {
                    group.clear();
                    replace
                }
            };
            for source in sources {
                group.push(compile(source)?);
            }
        }
        Ok(Self(Arc::new(groups)))
    }

    pub fn matches(&self, wording: Wording, text: &str) -> bool {
        let mut patterns = self.0.get(&wording).into_iter().flatten();
        patterns.any(|pattern| pattern.is_match(text))
    }

    /// The failure that `banner` announces, given that Claude Code itself wrote it.
    pub fn failure(&self, banner: &str, now: Time, zone: &Zone) -> Option<Failure> {
        let says = |wording| self.matches(wording, banner);
        let kind = if says(Wording::ContextFull) {
            FailureKind::ContextFull
        } else if says(Wording::Limit) && !says(Wording::Warning) {
            let resets_at = limit::reset_time(banner, now, zone);
            FailureKind::UsageLimit { resets_at }
        } else if says(Wording::NoCredit) {
            FailureKind::NoCredit
        } else if says(Wording::SignedOut) {
            FailureKind::SignedOut
        } else if says(Wording::UnknownModel) {
            FailureKind::UnknownModel
        } else if says(Wording::Error) {
            FailureKind::Passing
        } else {
            return None;
        };
        let message = banner.to_owned();
        Some(Failure { kind, message })
    }
}

fn compile(source: String) -> Result<Regex, BadWordings> {
    let pattern = RegexBuilder::new(&source).case_insensitive(true).build();
    match pattern {
        Ok(pattern) if pattern.is_match("") => Err(BadWordings::MatchesEmpty(source)),
        Ok(pattern) => Ok(pattern),
        Err(error) => Err(BadWordings::NoPattern(source, error)),
    }
}
