//! Orders of hook and transcript that a real session shows too rarely to wait for.

use std::sync::Arc;

use super::*;
use crate::claude::screen::Wordings;
use crate::ipc::protocol::HookCall;
use crate::model::{Lead, Process, State};
use crate::platform::Home;
use crate::sessions::Settings;
use crate::sessions::web::Browser;

const SESSION: Process = Process { pid: 7, started: 1 };

fn held_in_stop_hook() -> LeadContext {
    let context = LeadContext {
        state: Arc::new(State::named("shop")),
        lead: Lead::default(),
        memory: Arc::default(),
        settings: Arc::new(Settings {
            home: Home::at("unused"),
            program: "unused".into(),
            config: Default::default(),
            wordings: Wordings::default(),
            browser: Browser::new(&Default::default(), Wordings::default()),
        }),
    };
    let stop = br#"{"hook_event_name": "Stop", "session_id": "one"}"#;
    context.memory.hear(HookCall {
        payload: hook::Payload::parse(stop).unwrap(),
        session: SESSION,
        rewake: false,
        since: Utc::now(),
    });
    context
}

#[test]
fn a_queued_command_goes_first_even_if_the_turns_last_line_comes_late() {
    let context = held_in_stop_hook();
    let mut sources = Sources {
        process: Some(SESSION),
        command_queued: true,
        ..Sources::default()
    };
    Terminal(&context).told_by_hooks(&mut sources, true);

    sources.command_queued = false;
    sources.seen.turn = Some(TurnEnd {
        id: "1".into(),
        ending: Ending::Replied("Done.".into()),
        tools: 0,
    });
    let activity = Terminal(&context).told_by_hooks(&mut sources, false);
    assert_eq!(activity, Some(Activity::Settling));
}
