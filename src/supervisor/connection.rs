//! Serves the local socket: one request to a connection.

use std::time::Duration;

use chrono::Utc;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::actors::executor::TakeCheckpoint;
use super::ipc::protocol::{HookReply, SocketReply, SocketRequest, queue_from_session};
use super::ipc::{self, Connection, Server};
use super::router::CommandRouter;
use crate::agents::{self, HookCall, HookTopic, News};
use crate::model::Refusal;
use crate::platform::{CheckMark, process};
use crate::views::Overview;
use crate::workspace::checkpoints::Why;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// Who watches once this supervisor has stopped.
#[derive(Clone, Copy, PartialEq)]
pub enum Successor {
    Nobody,
    NewerVersion,
}

/// Returns when a caller asks the supervisor to stop.
pub async fn listen(listener: &Server, router: &CommandRouter) -> Successor {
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
                .send(&SocketReply::Refused(error.to_string()))
                .await;
        }
        Ok(Ok(None)) | Err(_) => return Ok(()),
    };
    if SocketRequest::is_command(&request)
        && let Err(refusal) =
            CheckMark::of(&router.shared.settings.home).require_outside(connection.peer)
    {
        return connection.writer.send(&SocketReply::from(refusal)).await;
    }
    let callers = || connection.peer.map(process::lineage).unwrap_or_default();
    let mut warning = None;
    let reply = match request {
        _ if request.changes_queue() && router.is_called_from_a_lead(&callers()).await => {
            Err(queue_from_session())
        }
        SocketRequest::Hook(call) => {
            // A task of its own, so that each of the many waiting hooks costs little.
            actix::spawn(async move { hook(connection, &router, *call).await });
            return Ok(());
        }
        SocketRequest::Status => return connection.writer.send(&overview(&router).await).await,
        SocketRequest::Stop | SocketRequest::MakeWay
            if router.is_called_from_a_lead(&callers()).await =>
        {
            Err(
                Refusal::forbidden("a session cannot stop its own supervisor")
                    .hint("run this in another terminal"),
            )
        }
        request @ (SocketRequest::Stop | SocketRequest::MakeWay) => {
            let replied = connection.writer.send(&SocketReply::Done).await;
            let _ = stop.try_send(match request {
                SocketRequest::MakeWay => Successor::NewerVersion,
                _ => Successor::Nobody,
            });
            return replied;
        }
        SocketRequest::Queue(events) => router
            .change_queue(events)
            .await
            .map(|()| SocketReply::Done),
        SocketRequest::Command {
            project,
            command,
            env,
        } => {
            let obeyed = router.command(&project, *command, env, &callers()).await;
            obeyed
                .map(|given| warning = given)
                .map(|()| SocketReply::Done)
        }
        SocketRequest::Create(new) => router.create(*new).await.map(|(name, given)| {
            warning = given;
            SocketReply::Created(name)
        }),
        SocketRequest::Enqueue { tasks, env } => {
            router.enqueue(tasks, env).await.map(|(names, given)| {
                warning = given;
                SocketReply::Enqueued(names)
            })
        }
        SocketRequest::Settle { project } => {
            router.settle(&project).await.map(|_| SocketReply::Done)
        }
        SocketRequest::Guard { on } => router.guard(on).await.map(|()| SocketReply::Done),
        SocketRequest::Attach { project, env } => {
            let launch = router.attach(&project, env, &callers()).await;
            launch.map(SocketReply::Launch)
        }
        SocketRequest::Offer { project, env } => match connection.peer {
            Some(peer) => tokio::select! {
                launch = router.offer(&project, peer, env) => launch.map(SocketReply::Launch),
                () = connection.reader.hung_up() => return Ok(()),
            },
            None => Err(Refusal::unavailable("the caller has gone")),
        },
        SocketRequest::HookDropped => {
            tracing::warn!(
                "a hook's payload was over 16 MB or half a million values, and was dropped"
            );
            Ok(SocketReply::Done)
        }
        SocketRequest::Ping if router.serves_projects().await => Ok(SocketReply::Done),
        // A supervisor that cannot serve gives a ping no reply, so that its restarter replaces it.
        SocketRequest::Ping => return Ok(()),
    };
    if let Some(warning) = warning {
        connection
            .writer
            .send(&SocketReply::Warning(warning))
            .await?;
    }
    let reply = reply.unwrap_or_else(SocketReply::from);
    connection.writer.send(&reply).await
}

async fn overview(router: &CommandRouter) -> Overview {
    let journal = &router.shared.journal;
    journal.settle().await;
    let mut overview = Overview::of(&journal.world(), Some(std::process::id()), Utc::now());
    overview
        .supervisor
        .trouble
        .clone_from(&journal.trouble().borrow());
    overview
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
    let Some(hook) = agents::interactive().read_hook(call.payload.get().as_bytes()) else {
        return writer.send(&HookReply::Done).await;
    };
    if let HookTopic::ShellCommand(command) = &hook.topic {
        if let Some(context) = Box::pin(router.context_for(&hook, call.session)).await {
            let workspace = context.workspace_in(context.lead.folder.clone());
            let is_due = context.memory.scans.is_due_before(&context.state, command);
            if is_due || workspace.is_own_worktree() {
                writer.send(&HookReply::Wait).await?;
            }
            if workspace.is_own_worktree() {
                let command = command.clone();
                if let Err(error) = workspace
                    .blocking(move |own| own.guard_checkout(&command))
                    .await
                {
                    tracing::warn!("the person's checkout got no checkpoint: {error}");
                }
            }
            if is_due {
                let checkpoint = TakeCheckpoint {
                    context,
                    why: Why::Command,
                };
                let _ = router.shared.executor.addr().send(checkpoint).await;
            }
        }
        return writer.send(&HookReply::Done).await;
    }
    let is_stop = hook.topic == HookTopic::TurnEnded && !call.rewake;
    let of = call.session;
    let id = call.id();
    let led = Box::pin(router.memory_for(hook, of)).await;
    let Some((answer, memory)) = led.and_then(|(memory, lead)| {
        Some((
            memory.session(lead.agent).hear_hook(call, lead.kind())?,
            memory,
        ))
    }) else {
        return writer.send(&HookReply::Done).await;
    };
    let is_told = writer.send(&HookReply::Wait).await.is_ok();
    // A hook hangs up when a person presses Esc, and also when it gives up on a slow supervisor.
    // Only in the first case has it confirmed that it waits.
    let was_cut = async {
        let confirmed = is_told && matches!(reader.receive().await, Ok(Some(true)));
        reader.hung_up().await;
        confirmed
    };
    tokio::select! {
        answer = answer => writer.send(&answer.map_or(HookReply::Done, HookReply::Say)).await,
        was_cut = was_cut => {
            if is_stop { memory.tell(News::HookLeft { of, hook: id, was_cut }); }
            Ok(())
        }
    }
}
