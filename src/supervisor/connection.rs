//! Serves the local socket: one request to a connection.

use std::time::Duration;

use chrono::Utc;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::ipc::protocol::{HookCall, HookReply, QUEUE_FROM_SESSION, Reply, Request};
use super::ipc::{self, Connection, Listener};
use super::router::CommandRouter;
use crate::agents::claude::hook::Event;
use crate::agents::claude::tracker::Signal;
use crate::platform::process;
use crate::views::Overview;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// Who watches once this supervisor has stopped.
#[derive(Clone, Copy, PartialEq)]
pub enum Successor {
    Nobody,
    NewerVersion,
}

/// Returns when a caller asks the supervisor to stop.
pub async fn listen(listener: &Listener, router: &CommandRouter) -> Successor {
    let (stop, mut stopped) = mpsc::channel(1);
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            Some(successor) = stopped.recv() => return successor,
        };
        match accepted {
            Ok(connection) => drop(actix::spawn(serve(
                connection,
                router.clone(),
                stop.clone(),
            ))),
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(ACCEPT_RETRY).await;
            }
        }
    }
}

async fn serve(
    mut connection: Connection,
    router: CommandRouter,
    stop: mpsc::Sender<Successor>,
) -> Result<(), ipc::Error> {
    let request = match timeout(REQUEST_TIMEOUT, connection.reader.receive()).await {
        Ok(Ok(Some(request))) => request,
        Ok(Err(error)) => {
            return connection
                .writer
                .send(&Reply::Refused(error.to_string()))
                .await;
        }
        Ok(Ok(None)) | Err(_) => return Ok(()),
    };
    match request {
        Request::Hook(call) => hook(connection, &router, *call).await,
        Request::Status => {
            router.shared.journal.settle().await;
            let journal = &router.shared.journal;
            let mut overview = Overview::of(&journal.world(), Some(std::process::id()), Utc::now());
            overview
                .supervisor
                .trouble
                .clone_from(&journal.trouble().borrow());
            connection.writer.send(&overview).await
        }
        request @ (Request::Stop | Request::MakeWay) => {
            let callers = connection.peer.map(process::lineage).unwrap_or_default();
            if router.is_called_from_a_lead(&callers).await {
                let refusal =
                    "a session cannot stop its own supervisor; run this in another terminal";
                return connection
                    .writer
                    .send(&Reply::Refused(refusal.into()))
                    .await;
            }
            let replied = connection.writer.send(&Reply::Done).await;
            let _ = stop.try_send(match request {
                Request::MakeWay => Successor::NewerVersion,
                _ => Successor::Nobody,
            });
            replied
        }
        // Boxed, so that each of the many waiting hooks costs little.
        request => Box::pin(command(connection, &router, request)).await,
    }
}

async fn command(
    mut connection: Connection,
    router: &CommandRouter,
    request: Request,
) -> Result<(), ipc::Error> {
    let peer = connection.peer;
    let callers = || peer.map(process::lineage).unwrap_or_default();
    let mut warning = None;
    let reply = match (request, peer) {
        (request, _)
            if request.changes_queue() && router.is_called_from_a_lead(&callers()).await =>
        {
            Err(QUEUE_FROM_SESSION.into())
        }
        (Request::Queue(events), _) => router.change_queue(events).await.map(|()| Reply::Done),
        (
            Request::Command {
                project,
                command,
                env,
            },
            _,
        ) => router
            .command(&project, *command, env, &callers())
            .await
            .map(|given| {
                warning = given;
                Reply::Done
            }),
        (Request::Create(new), _) => router.create(*new).await.map(|(name, given)| {
            warning = given;
            Reply::Created(name)
        }),
        (Request::Settle { project }, _) => router.settle(&project).await.map(|_| Reply::Done),
        (Request::Guard { on }, _) => router.guard(on).await.map(|()| Reply::Done),
        (Request::Attach { project, env }, _) => router
            .attach(&project, env, &callers())
            .await
            .map(Reply::Launch),
        (Request::Offer { project, env }, Some(peer)) => tokio::select! {
            launch = router.offer(&project, peer, env) => launch.map(Reply::Launch),
            () = connection.reader.hung_up() => return Ok(()),
        },
        (Request::HookDropped, _) => {
            tracing::warn!(
                "a hook's payload was over 16 MB or half a million values, and was dropped"
            );
            Ok(Reply::Done)
        }
        (Request::Ping, _) if router.serves_projects().await => Ok(Reply::Done),
        (Request::Offer { .. }, None) => Err("the caller has gone".into()),
        // `serve` has answered all but the ping, for which silence is the bad news.
        (
            Request::Hook(_) | Request::Status | Request::Stop | Request::MakeWay | Request::Ping,
            _,
        ) => return Ok(()),
    };
    if let Some(warning) = warning {
        connection.writer.send(&Reply::Warning(warning)).await?;
    }
    connection
        .writer
        .send(&reply.unwrap_or_else(Reply::Refused))
        .await
}

async fn hook(
    connection: Connection,
    router: &CommandRouter,
    call: HookCall,
) -> Result<(), ipc::Error> {
    let Connection {
        mut reader,
        mut writer,
        ..
    } = connection;
    if let Event::PreToolUse { tool_input } = &call.payload.event {
        if let Some(context) = Box::pin(router.context_for(&call)).await {
            writer.send(&HookReply::Wait).await?;
            Box::pin(context.checkpoint_before(&tool_input.command)).await;
        }
        return writer.send(&HookReply::Done).await;
    }
    let is_stop = matches!(call.payload.event, Event::Stop { .. }) && !call.rewake;
    let (session, hook) = (call.session, call.id());
    let memory = Box::pin(router.memory_for(&call)).await;
    let Some((answer, memory)) =
        memory.and_then(|(memory, kind)| Some((memory.hear(call, kind)?, memory)))
    else {
        return writer.send(&HookReply::Done).await;
    };
    let is_told = writer.send(&HookReply::Wait).await.is_ok();
    // A hook that gave up on a slow supervisor never confirms, and is no person's Esc.
    let was_cut = async {
        let confirmed = is_told && matches!(reader.receive().await, Ok(Some(true)));
        reader.hung_up().await;
        confirmed
    };
    tokio::select! {
        answer = answer => writer.send(&answer.map_or(HookReply::Done, HookReply::Say)).await,
        was_cut = was_cut => {
            if is_stop { memory.signal(session, Signal::HookLeft { hook, was_cut }); }
            Ok(())
        }
    }
}
