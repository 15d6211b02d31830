//! One agent takes over at another's usage limit.

use super::*;
use crate::agents;

/// Claude Code meets a limit of this many minutes. Codex stands by, with a limit of its own if any.
fn limited(minutes: i64, of_standby: Option<i64>) -> Harness {
    let mut shop = Harness::registered(Goal::Plan { task: None }, |_| {});
    let after = |minutes| shop.now + TimeDelta::minutes(minutes);
    let (reset, of_standby) = (after(minutes), of_standby.map(after));
    let codex = Lead {
        agent: AgentKind::Codex,
        ..Lead::default()
    };
    shop.adopt(Lead {
        standby: Some(Standby::of(codex, of_standby)),
        ..terminal("one", LEAD).with_life(Life::Down)
    });
    let failure = Failure {
        kind: FailureKind::UsageLimit {
            resets_at: Some(reset),
        },
        message: "You've hit your limit".into(),
    };
    shop.turn_then(Ending::Failed(failure), Activity::Gone { by_person: false });
    shop
}

#[test]
fn the_two_change_places_only_to_gain_half_an_hour() {
    for (minutes, of_standby, agent, is_told) in [
        (20, None, AgentKind::Claude, false),
        (180, None, AgentKind::Codex, true),
        (180, Some(170), AgentKind::Claude, false),
        (180, Some(60), AgentKind::Codex, false),
    ] {
        let shop = limited(minutes, of_standby);
        let outcome = (shop.state().agent(), shop.purposes() == [Purpose::Handover]);
        assert_eq!(outcome, (agent, is_told), "{minutes} {of_standby:?}");
    }
}

#[test]
fn words_that_come_before_the_handover_bring_it_along() {
    let mut shop = limited(180, Some(60));
    shop.say("Use tabs").unwrap();
    let text = &shop.sent[0].text;
    assert!(
        text.starts_with("You take over") && text.contains("Use tabs"),
        "{text}"
    );
}

/// What the next task is granted, that many hours after a task with the key "first" has given its
/// work up for three.
fn next_grant(key: &str, hours: i64) -> Command {
    let shop = limited(180, None);
    let first = |wanted: fn(&&Event) -> bool| shop.log.iter().find(wanted).cloned().unwrap();
    let terms = |key: &str| queue::Terms {
        credentials: Some(key.into()),
        ..queue::Terms::default()
    };
    let mut world = shop.world.clone();
    for event in [
        first(|event| matches!(event, Event::Registered { .. })),
        Event::Task(queue::TaskEvent::TaskQueued { terms: terms(key) }),
        first(|event| matches!(event, Event::LeadChanged { .. })),
    ] {
        world.apply(&Record {
            seq: 0,
            at: shop.now,
            project: Some("task".into()),
            event,
        });
    }
    let mut entry = world.projects["task"].entry.clone().unwrap();
    entry.terms = terms("first");
    std::sync::Arc::make_mut(world.projects.get_mut(NAME).unwrap()).entry = Some(entry);
    let outlook = queue::Outlook::of(&world, shop.now + TimeDelta::hours(hours), agents::profile);
    outlook.orders().remove(0).command
}

#[test]
fn the_next_task_has_the_first_agent_again_once_its_limit_has_reset() {
    assert!(matches!(
        next_grant("first", 1),
        Command::Grant(queue::Grant::FallBack(_))
    ));
    assert_eq!(next_grant("first", 4), Command::Grant(queue::Grant::Work));
}

#[test]
fn a_task_with_another_key_keeps_its_agent() {
    assert_eq!(next_grant("second", 1), Command::Grant(queue::Grant::Work));
}
