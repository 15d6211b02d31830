//! Prose is filtered for secrets, and nothing else is.

use super::*;
use crate::model::proof::CheckOutcome;

const SECRET: &str = "blue4horse";

fn knowing_the_secret() -> Harness {
    let mut shop = Harness::plain();
    let env = [("DEPLOY_TOKEN".into(), SECRET.into())].into();
    shop.secrets.learn_env(&env);
    shop
}

#[test]
fn no_secret_reaches_the_log_and_filtered_text_is_news_only_once() {
    let mut shop = knowing_the_secret();
    let leak = || format!("it is {SECRET}");
    shop.seen.prompt = Some("first".into());
    shop.seen.task = Some(leak());
    shop.seen.warnings = vec![leak()];
    shop.seen.todos = vec![Todo {
        text: leak(),
        done: true,
    }];
    shop.check = CheckOutcome::Failed {
        command: "check".into(),
        output: leak(),
    };
    shop.turn(Ending::Replied(leak()));
    shop.see(Activity::Unreadable(leak()));
    let recorded = shop.log.len();
    shop.observe();
    assert_eq!(shop.log.len(), recorded);
    shop.works(BusyWith::Tool);
    let recorded = shop.log.len();
    shop.observe();
    assert_eq!(shop.log.len(), recorded);

    let log = serde_json::to_string(&shop.log).unwrap();
    assert!(log.contains("it is [redacted]") && !log.contains(SECRET));
}

#[test]
fn paths_and_ids_are_never_touched() {
    let mut shop = knowing_the_secret();
    // Only an absolute path is spared, and on Windows that takes a drive.
    let drive = if cfg!(windows) { "C:" } else { "" };
    let path = format!("{drive}/srv/{SECRET}");
    let lead = Lead {
        config_dir: path.clone().into(),
        arguments: vec!["--add-dir".into(), path],
        ..terminal(SECRET, THEIRS)
    };
    shop.adopt(lead.clone());
    assert_eq!(shop.state().lead, Some(lead));
}

#[test]
fn a_value_that_is_part_of_the_projects_folder_is_no_secret() {
    let mut shop = knowing_the_secret();
    shop.adopt(Lead {
        folder: format!("/srv/{SECRET}").into(),
        ..terminal("one", LEAD)
    });
    let words = format!("Look in /srv/{SECRET}/docs.");
    assert_eq!(shop.say(&words), Ok(None));
    assert_eq!(shop.sent[0].text, words);
}

#[test]
fn a_person_is_told_at_once_what_was_taken_out_of_their_words() {
    let mut shop = knowing_the_secret();
    let warning = shop.say(&format!("Use {SECRET}.")).unwrap().unwrap();
    assert!(warning.starts_with("the value of DEPLOY_TOKEN was taken out"));
    assert_eq!(shop.sent[0].text, "Use [redacted].");
    assert_eq!(shop.state().problems[0].2, warning);
}

#[test]
fn a_check_that_the_log_would_garble_is_refused() {
    let config = ProjectConfig {
        verify: Some("DB=postgres://app:hunter2@db make test".into()),
        ..ProjectConfig::default()
    };
    let refusal = Harness::plain()
        .order(Command::Reload(config.into()))
        .unwrap_err();
    let refusal = refusal.to_string();
    assert!(refusal.contains("environment variable") && !refusal.contains("hunter2"));
}

#[test]
fn the_last_look_at_a_cancelled_session_is_filtered_too() {
    let shop = knowing_the_secret();
    let mut last = Box::<Observation>::default();
    last.saved.warning = Some(format!("git said {SECRET}"));
    let mut input = Input::ProcessEnded {
        process: LEAD,
        result: Ok(()),
        last: Some(last),
    };
    crate::model::text::secrets::withhold(&mut input, NAME, None, &shop.secrets);
    let Input::ProcessEnded {
        last: Some(last), ..
    } = input
    else {
        panic!("it is another input");
    };
    assert_eq!(last.saved.warning.unwrap(), "git said [redacted]");
}
