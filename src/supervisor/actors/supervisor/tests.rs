use std::rc::Rc;
use std::time::Duration;

use actix::prelude::*;

use super::{FAULTS, Find};
use crate::agents::Settings;
use crate::journal::Journal;
use crate::model::config::{GlobalConfig, ProjectConfig};
use crate::model::project::step::Mode;
use crate::model::{Cause, Command, Goal};
use crate::platform::Home;
use crate::supervisor::actors::SharedServices;
use crate::supervisor::actors::project::ProjectActor;
use crate::supervisor::router::CommandRouter;

struct Panic;

impl Message for Panic {
    type Result = ();
}

impl Handler<Panic> for ProjectActor {
    type Result = ();

    fn handle(&mut self, _: Panic, _: &mut Context<Self>) {
        panic!("a fault, on purpose");
    }
}

async fn actor_of(router: &CommandRouter, name: &str) -> Addr<ProjectActor> {
    let find = || {
        router.supervisor.send(Find {
            name: name.into(),
            create: false,
        })
    };
    for _ in 0..3000 {
        let actor = find().await.unwrap().unwrap().actor;
        if actor.connected() {
            return actor;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("{name}'s actor was never replaced");
}

#[test]
fn a_panicking_project_is_rebuilt_from_the_log_then_set_aside_and_its_neighbour_lives() {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::at(folder.path());
    let (journal, _) = Journal::open(&home).unwrap();
    let config = GlobalConfig {
        keep_awake: false,
        ..GlobalConfig::default()
    };
    let settings = Settings::load(home, config).unwrap();
    let cause = |name| {
        journal
            .project(name)
            .unwrap()
            .hold()
            .map(|hold| hold.cause.clone())
    };
    System::new().block_on(async {
        let shared = SharedServices::new(journal.clone(), settings, Mode::Live);
        let router = CommandRouter::launch(Rc::new(shared));
        let order =
            async |name: &str, command| router.command(&name.into(), command, None, &[]).await;
        for name in ["frail", "sound"] {
            let config = ProjectConfig::default().into();
            let goal = Goal::Plan { task: None };
            order(
                name,
                Command::Register {
                    config,
                    source: None,
                    goal,
                },
            )
            .await
            .unwrap();
        }
        let neighbour = actor_of(&router, "sound").await;
        order("frail", Command::Pause).await.unwrap();

        assert!(actor_of(&router, "frail").await.send(Panic).await.is_err());
        actor_of(&router, "frail").await;
        assert_eq!(cause("frail"), Some(Cause::Paused));
        order("frail", Command::Resume).await.unwrap();
        assert_eq!(cause("frail"), None);

        for _ in 1..FAULTS {
            assert!(actor_of(&router, "frail").await.send(Panic).await.is_err());
        }
        actor_of(&router, "frail").await;
        order("frail", Command::Woke).await.unwrap();
        assert_eq!(
            (cause("frail"), cause("sound")),
            (Some(Cause::SetAside), None)
        );
        assert!(neighbour.connected());
    });
}
