//! The supervisor process, from its start to its clean end.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::actors::SharedServices;
use super::actors::supervisor::Close;
use super::connection::{Successor, listen};
use super::health;
use super::ipc::{LockRole, RoleLock, Server, build};
use super::notify::outbox;
use super::open_log::OpenLog;
use super::queue::run_queue;
use super::reboot::replace_lost_environments;
use super::router::CommandRouter;
use super::signals::order_to_stop;
use crate::agents::{self, Settings};
use crate::journal::Journal;
use crate::model::config::GlobalConfig;
use crate::model::project::notice::{Notice, NoticeKind};
use crate::model::project::step::Mode;
use crate::model::queue::Outlook;
use crate::model::{Event, Goal, Lifecycle, Process};
use crate::platform::{Home, keeper, process, runtime, share_memory_among_threads};
use crate::proof::check;
use crate::views::logs;
use crate::{config, workspace};

const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);
/// What is not delivered by then goes out at the next start.
const NOTICE_TIMEOUT: Duration = Duration::from_secs(2);
/// A git that takes longer is asked to exit, and its job is done again at the next start.
const GIT_TIMEOUT: Duration = Duration::from_secs(5);
const GIT_POLL: Duration = Duration::from_millis(20);
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

pub fn serve(home: Home, dry_run: bool) -> anyhow::Result<()> {
    share_memory_among_threads();
    let loaded = config::load_global(&home)?;
    logs::console(loaded.value.logging.level);
    loaded
        .warnings
        .iter()
        .for_each(|warning| tracing::warn!("{warning}"));
    let settings = Settings::load(home, loaded.value)?;
    let runtime = std::cell::Cell::new(Some(runtime()?));
    let system = actix::System::with_tokio_rt(move || {
        runtime
            .take()
            .expect("the system asks for its runtime once")
    });
    system.block_on(supervise(
        settings,
        if dry_run { Mode::DryRun } else { Mode::Live },
    ))?;
    // The runtime waits for its blocking threads, and one of them may wait for a git that hangs.
    std::thread::spawn(|| {
        std::thread::sleep(EXIT_TIMEOUT);
        exit_now()
    });
    Ok(())
}

fn exit_now() -> ! {
    own_gits().into_iter().for_each(process::kill_family);
    std::process::exit(0)
}

fn own_gits() -> Vec<Process> {
    let children = process::current().into_iter().flat_map(process::children);
    children.filter(|&child| process::is_git(child)).collect()
}

/// A job runs one git after another, so a single look may fall between two of them.
async fn let_git_finish() {
    let mut quiet_looks = 0;
    while quiet_looks < 2 {
        sleep(GIT_POLL).await;
        quiet_looks = if own_gits().is_empty() {
            quiet_looks + 1
        } else {
            0
        };
    }
}

async fn supervise(settings: Settings, mode: Mode) -> anyhow::Result<()> {
    let home = settings.home.clone();
    let config = Arc::new(settings.config.clone());
    let opened = OnceCell::<Journal>::new();
    let signal = order_to_stop(|| opened.get().map(Journal::world).unwrap_or_default())?;
    let listener = Server::bind(&home)?;
    build::record(&home);
    let log = OpenLog::open(&home, &config).await?;
    opened.get_or_init(|| log.journal.clone());
    check::end_survivors(&home);
    workspace::remove_leftovers(&home);
    let version = env!("CARGO_PKG_VERSION").into();
    let pid = std::process::id();
    log.record(Event::SupervisorStarted {
        version,
        pid,
        dry_run: mode == Mode::DryRun,
        last_alive: super::heartbeat::last(&home),
    })
    .await;

    replace_lost_environments(&home, &log).await;
    let _serving = RoleLock::acquire(&home, LockRole::Serving)?;
    let shared = SharedServices::new(log.journal.clone(), settings, mode);
    let router = CommandRouter::launch(Rc::new(shared));
    let delivered = (mode == Mode::Live).then(|| reach_person(&router, home.clone(), config));
    let mut successor = Successor::Nobody;
    tokio::select! {
        named = listen(&listener, &router) => successor = named,
        () = run_queue(router.clone()), if mode == Mode::Live => {}
        signal = signal => signal?,
        () = listener.homeless() => {
            tracing::error!("the watchdog's home has been deleted, so this supervisor ends");
            // Closing in good order would write into a successor's log, and remove its socket.
            let _ = timeout(CLOSE_TIMEOUT, router.supervisor.send(Close)).await;
            exit_now();
        }
    }

    let _ = timeout(CLOSE_TIMEOUT, router.supervisor.send(Close)).await;
    let _ = timeout(GIT_TIMEOUT, let_git_finish()).await;
    if let (Some(delivered), Successor::Nobody) = (delivered, successor) {
        tell_of_stop(&log.journal, delivered).await;
    }
    keeper::dismiss_unneeded(&home, &log.journal.world());
    log.record(Event::SupervisorStopped).await;
    log.close().await;
    Ok(())
}

async fn tell_of_stop(journal: &Journal, mut delivered: watch::Receiver<u64>) {
    let world = journal.world();
    let active = world.projects.values().filter(|state| {
        state.goal != Goal::Guard
            && state.driven_lead().is_some()
            && state.lifecycle() == Lifecycle::Active
    });
    let queue =
        (!Outlook::of(&world, Utc::now(), agents::profile).is_at_rest()).then_some("the queue");
    let names = active
        .filter(|state| state.entry.is_none())
        .map(|state| state.name.as_str())
        .chain(queue);
    let names = Vec::from_iter(names).join(", ");
    if names.is_empty() {
        return;
    }
    let body = format!("Nobody watches {names} until you run: claude-watchdog start");
    let notice = Notice::new(
        NoticeKind::Health,
        "the supervisor has stopped with work under way",
        body,
    );
    if let Ok(batch) = journal
        .append(None, Utc::now(), vec![Event::Notified(notice)])
        .await
        && let Some(record) = batch.records.last()
    {
        let _ = timeout(NOTICE_TIMEOUT, delivered.wait_for(|seq| *seq >= record.seq)).await;
    }
}

/// Starts the outbox and the health checks. The result tells up to which event notices have gone
/// out.
fn reach_person(
    router: &CommandRouter,
    home: Home,
    config: Arc<GlobalConfig>,
) -> watch::Receiver<u64> {
    let (sent, delivered) = watch::channel(0);
    let journal = router.shared.journal.clone();
    let router = router.clone();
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
        sent,
        answer,
    ));
    actix::spawn(health::run(home, journal, config));
    delivered
}
