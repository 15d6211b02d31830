//! The supervisor process, from its start to its clean end.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::open_log::OpenLog;
use super::shared::Shared;
use super::supervisor::{Close, CommandRouter, listen};
use super::{health, outbox};
use crate::audit;
use crate::claude::screen::Wordings;
use crate::ipc::Listener;
use crate::model::Event;
use crate::model::config::GlobalConfig;
use crate::model::step::Mode;
use crate::platform::{Home, shutdown_signal};
use crate::sessions::Settings;
use crate::sessions::web::Browser;
use crate::{config, logs, verify};

/// Transcripts and working trees are read on these.
const BLOCKING_THREADS: usize = 16;
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);

pub fn serve(home: Home, dry_run: bool) -> anyhow::Result<()> {
    let loaded = config::load_global(&home)?;
    logs::console(loaded.value.logging.level);
    loaded
        .warnings
        .iter()
        .for_each(|warning| tracing::warn!("{warning}"));
    let wordings = Wordings::load(&home)?;
    let settings = Settings {
        program: std::env::current_exe()?,
        browser: Browser::new(&loaded.value.web, wordings.clone()),
        wordings,
        config: loaded.value,
        home,
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(BLOCKING_THREADS)
        .build()?;
    let runtime = std::cell::Cell::new(Some(runtime));
    let system = actix::System::with_tokio_rt(move || {
        runtime
            .take()
            .expect("the system asks for its runtime once")
    });
    system.block_on(supervise(
        settings,
        if dry_run { Mode::DryRun } else { Mode::Live },
    ))
}

async fn supervise(settings: Settings, mode: Mode) -> anyhow::Result<()> {
    let (home, config) = (settings.home.clone(), Arc::new(settings.config.clone()));
    let signal = shutdown_signal()?;
    let listener = Listener::bind(&home)?;
    let log = OpenLog::open(&home, &config).await?;
    verify::end_survivors(&home);
    audit::remove_leftovers(&home);
    let (version, pid) = (env!("CARGO_PKG_VERSION").into(), std::process::id());
    log.record(Event::SupervisorStarted {
        version,
        pid,
        dry_run: mode == Mode::DryRun,
    })
    .await;

    let router = CommandRouter::launch(Rc::new(Shared::new(log.journal.clone(), settings, mode)));
    if mode == Mode::Live {
        reach_person(&router, home, config);
    }
    tokio::select! {
        () = listen(&listener, &router) => {}
        _ = signal => {}
    }

    let _ = tokio::time::timeout(CLOSE_TIMEOUT, router.supervisor.send(Close)).await;
    log.record(Event::SupervisorStopped).await;
    log.close().await;
    Ok(())
}

/// Notifications, replies from the phone, and the health checks.
fn reach_person(router: &CommandRouter, home: Home, config: Arc<GlobalConfig>) {
    let (journal, router) = (router.shared.journal.clone(), router.clone());
    let answer = move |project: String, command| {
        let router = router.clone();
        actix::spawn(async move {
            if let Err(refusal) = router
                .command(&project.as_str().into(), command, None, &[])
                .await
            {
                tracing::info!("{project}: an answer from the phone did nothing: {refusal}");
            }
        });
    };
    // Tasks of their own, so that a fault in either leaves the supervisor running.
    actix::spawn(outbox::run(
        home.clone(),
        journal.clone(),
        config.notifications.clone(),
        answer,
    ));
    actix::spawn(health::run(home, journal, config));
}
