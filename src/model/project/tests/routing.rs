//! The rules that span projects.

use std::path::Path;

use super::*;
use crate::model::project::looping::LoopSpec;

const OUTSIDE: Surroundings = Surroundings {
    callers: &[],
    launched: &[],
    share_checkout: &|first: &Path, second: &Path| first == second,
};

fn adoption() -> Command {
    Command::Adopt {
        lead: terminal("one", LEAD),
        invite: false,
    }
}

fn commands(orders: &[Order]) -> Vec<(&str, &Command)> {
    let each = orders.iter();
    each.map(|order| (order.project.as_str(), order.command.start()))
        .collect()
}

#[test]
fn a_lead_cannot_change_its_own_project_even_before_its_launch_is_on_record() {
    let world = Harness::plain().world;
    let launched = [(NAME.into(), THEIRS)];
    let reused_pid = Process { started: 2, ..LEAD };
    for (caller, is_refused) in [(LEAD, true), (THEIRS, true), (reused_pid, false)] {
        let around = Surroundings {
            callers: &[caller],
            launched: &launched,
            ..OUTSIDE
        };
        let routed = world.route(&NAME.into(), Command::Resume, &around);
        assert_eq!(routed.is_err(), is_refused, "{caller:?}");
    }
}

#[test]
fn a_session_leads_one_project_and_a_guard_gives_way() {
    let route = |goal| {
        let world = Harness::toward(goal, |_| {}).world;
        world.route(&"other".into(), adoption(), &OUTSIDE)
    };
    assert!(route(Goal::Plan { task: None }).is_err());
    assert_eq!(
        commands(&route(Goal::Guard).unwrap()),
        [(NAME, &Command::Unregister), ("other", &adoption())]
    );
}

#[test]
fn a_checkout_takes_one_run_at_a_time() {
    let world = Harness::plain().world;
    let run_in = |folder: &str| {
        let lead = Lead {
            folder: folder.into(),
            ..Lead::default()
        };
        world.route(&"other".into(), Command::Run(lead), &OUTSIDE)
    };
    assert!(run_in("").unwrap_err().to_string().contains("--worktree"));
    assert!(run_in("elsewhere").is_ok());
}

#[test]
fn a_new_loop_replaces_the_one_in_its_session() {
    let goal = Goal::Loop(LoopSpec {
        prompt: "Improve it.".into(),
        watched_file: None,
        max_iterations: None,
        exit_confirmations: None,
        verify: None,
        earlier_line: None,
    });
    let world = Harness::toward(goal.clone(), |_| {}).world;
    let naming = Naming::Numbered("loop".into());
    let created = world.create(naming, &Pinned::default(), goal, adoption(), &OUTSIDE);
    assert_eq!(
        commands(&created.unwrap().1),
        [(NAME, &Command::StopLoop), ("loop-1", &adoption())]
    );
}

#[test]
fn only_a_finished_run_gives_its_name_up() {
    let mut shop = Harness::plain();
    let create = |world: &World| {
        let naming = Naming::Exactly(NAME.into());
        let goal = Goal::Plan { task: None };
        let start = Command::Run(Lead::default());
        world.create(naming, &Pinned::default(), goal, start, &OUTSIDE)
    };
    assert!(
        create(&shop.world)
            .unwrap_err()
            .to_string()
            .contains("--name")
    );
    shop.edits();
    shop.replies();
    assert_eq!(
        create(&shop.world).unwrap().1[0].command,
        Command::Unregister
    );
}
