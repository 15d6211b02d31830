//! What the core does around `step`: the log comes first, and stale results count for nothing.

use super::*;
use crate::model::project::core::{Core, Directive, Message};

#[test]
fn on_a_full_disk_a_command_is_refused_and_not_obeyed_later() {
    let mut shop = Harness::headless();
    shop.adopt(terminal("two", THEIRS));
    shop.is_disk_full = true;
    shop.settle(Some(Input::ProcessEnded {
        process: LEAD,
        result: Ok(()),
        last: None,
    }));
    assert_eq!(
        shop.order(Command::Pause),
        Err(Refusal::unavailable("the disk is full"))
    );

    shop.is_disk_full = false;
    shop.tell(Message::Alarm);
    assert_eq!((shop.cause(), shop.state().leftovers.len()), (None, 0));
}

#[test]
fn nothing_is_sent_that_could_not_be_recorded() {
    let mut shop = Harness::plain();
    shop.works(BusyWith::Tool);
    shop.is_disk_full = true;
    shop.edits();
    assert_eq!((shop.sent.len(), shop.checks), (0, 0));
    shop.is_disk_full = false;
    shop.tell(Message::Alarm);
    assert_eq!(shop.purposes(), [Purpose::Confirm]);
}

#[test]
fn what_was_observed_across_a_sleep_is_observed_again() {
    let shop = Harness::plain();
    let state = shop.world.projects.get(NAME).cloned();
    let mut core = Core::<()>::new(NAME.into(), state, Mode::Live, crate::agents::profile);
    let [Directive::Start(before, Request::Observe)] =
        core.handle(Message::Wake, shop.now, &shop.secrets)[..]
    else {
        panic!("it does not observe");
    };
    let actions = core.handle(Message::Slept, shop.now, &shop.secrets);
    assert!(
        matches!(actions[..], [Directive::Abandon(it), Directive::Start(_, Request::Observe)] if it == before),
        "{actions:?}"
    );
    let stale = Input::Observed(Box::default());
    let actions = core.handle(
        Message::Returned(before, Some(stale)),
        shop.now,
        &shop.secrets,
    );
    assert!(actions.is_empty(), "{actions:?}");
}

#[test]
fn a_project_whose_start_is_refused_is_not_created() {
    let mut shop = Harness::plain();
    shop.order(Command::Unregister).unwrap();
    let create = Command::Create {
        config: Pinned::default(),
        goal: Goal::Plan { task: None },
        start: Command::Run(Lead::default()).into(),
    };
    assert!(
        shop.order(create)
            .unwrap_err()
            .to_string()
            .contains("give a task")
    );
    assert!(shop.world.projects.is_empty());
}
