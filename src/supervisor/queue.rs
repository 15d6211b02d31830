//! Runs the queue: asks the model what it orders whenever that may have changed.

use std::future::pending;
use std::time::Duration;

use chrono::Utc;
use tokio::sync::broadcast::Receiver;
use tokio::time::timeout;

use super::actors::SleepDetector;
use super::router::CommandRouter;
use crate::agents;
use crate::journal::Committed;
use crate::model::project::notice::{Notice, NoticeKind};
use crate::model::queue::{Outlook, QueueEvent};
use crate::model::{Event, Order, Refusal, Time};
use crate::platform::process;
use crate::proof::landing;
use crate::views::QueueView;

const RETRY: Duration = Duration::from_secs(5);
/// A repository that hangs must not hold up the tasks of others.
const GIT_PATIENCE: Duration = Duration::from_secs(10);

pub async fn run_queue(router: CommandRouter) {
    let mut batches = router.shared.journal.subscribe();
    loop {
        let due = take_step(&router).await.unwrap_or_else(|refusal| {
            tracing::warn!("the queue tries again in {RETRY:?}: {refusal}");
            Some(Utc::now() + RETRY)
        });
        tokio::select! {
            () = news(&mut batches) => {}
            () = sleep_until(due) => {}
        }
    }
}

/// A timer stands still while the machine sleeps, so the clock is read again at each beat.
async fn sleep_until(time: Option<Time>) {
    let Some(time) = time else {
        return pending().await;
    };
    while let Ok(left) = (time - Utc::now()).to_std() {
        tokio::time::sleep(left.min(SleepDetector::BEAT)).await;
    }
}

/// Returns after a batch that may concern the queue.
async fn news(batches: &mut Receiver<Committed>) {
    while let Ok(batch) = batches.recv().await {
        let is_limit =
            |event: &Event| matches!(event, Event::Limited { .. } | Event::RunCompleted { .. });
        if batch.state.is_none_or(|state| state.entry.is_some())
            || batch.records.iter().any(|record| is_limit(&record.event))
        {
            break;
        }
    }
    *batches = batches.resubscribe();
}

/// Records what the person has done to landed work, if the next step rests on that: a task is about
/// to build on another's, or the notice of the night is about to go.
async fn follow_git(router: &CommandRouter) -> Result<(), Refusal> {
    let world = router.shared.journal.world();
    let outlook = Outlook::of(&world, Utc::now(), agents::profile);
    let builds_on_others = |order: &Order| {
        let task = outlook.task(&order.project);
        task.is_some_and(|task| !task.entry.terms.after.is_empty())
    };
    if !(world.queue.owes_notice && outlook.is_at_rest()
        || outlook.orders().iter().any(builds_on_others))
    {
        return Ok(());
    }
    let env = process::own_environment();
    match timeout(
        GIT_PATIENCE,
        Box::pin(landing::sightings(&world.queue, &env)),
    )
    .await
    {
        Ok(sightings) if !sightings.is_empty() => {
            router
                .change_queue(vec![QueueEvent::WorkSighted { sightings }])
                .await
        }
        _ => Ok(()),
    }
}

/// Gives the time at which it must be taken again.
async fn take_step(router: &CommandRouter) -> Result<Option<Time>, Refusal> {
    follow_git(router).await?;
    let _locked = router.command_lock.lock().await;
    let journal = &router.shared.journal;
    let now = Utc::now();
    let (orders, next_change, notice) = {
        let world = journal.world();
        let outlook = Outlook::of(&world, now, agents::profile);
        let is_at_rest = outlook.is_at_rest();
        router.shared.queue_has_work.set(!is_at_rest);
        let notice = (world.queue.owes_notice && is_at_rest).then(|| {
            let view = QueueView::of(&world, &outlook, now);
            Notice::new(
                NoticeKind::ProjectComplete,
                format!("the queue is at rest: {}", view.tally()),
                view.summary(),
            )
        });
        (outlook.orders(), outlook.next_change(), notice)
    };
    router.give(orders, None).await?;
    if let Some(notice) = notice {
        let events = vec![
            Event::Queue(QueueEvent::QueueRested),
            Event::Notified(notice),
        ];
        router.record(now, events).await?;
    }
    Ok(next_change)
}
