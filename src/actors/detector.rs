//! Observes: the session, its checklist and its working tree.

use std::path::Path;

use actix::{Actor, Context, Handler, Message, ResponseFuture};

use crate::journal::Journal;
use crate::model::{Activity, Goal, Observation, Todo, Tree};
use crate::sessions::LeadContext;
use crate::{config, repo};

pub struct DetectorActor {
    journal: Journal,
}

impl DetectorActor {
    pub fn new(journal: Journal) -> Self {
        Self { journal }
    }
}

impl Actor for DetectorActor {
    type Context = Context<Self>;
}

pub struct Observe(pub LeadContext);

impl Message for Observe {
    type Result = Observation;
}

impl Handler<Observe> for DetectorActor {
    type Result = ResponseFuture<Observation>;

    // Every project shares this mailbox, so the work is handed off.
    fn handle(&mut self, Observe(context): Observe, _: &mut Context<Self>) -> Self::Result {
        let journal = self.journal.clone();
        Box::pin(async move {
            let seen = observe(&context).await;
            if let Some(env) = context.memory.take_new_env() {
                journal.learn(&env);
            }
            let mut seen = seen.unwrap_or_else(|why| Observation {
                activity: Activity::Unreadable(why),
                ..Observation::default()
            });
            // These are compared with what the log holds, and would otherwise be news for ever.
            let todos = seen.todos.iter_mut().map(|todo| &mut todo.text);
            let texts = todos
                .chain(&mut seen.watched_prompt)
                .chain(&mut seen.warnings);
            texts.for_each(|text| *text = journal.redact(text));
            seen
        })
    }
}

async fn observe(context: &LeadContext) -> Result<Observation, String> {
    let session = context.session();
    let mut seen = session.observe().await;
    let state = &context.state;
    let reads_files = state.config.todo_file.is_some() || matches!(state.goal, Goal::Loop(_));
    if !reads_files && !state.wants_tree(&seen) {
        return Ok(seen);
    }
    let folder = match &seen.moved {
        Some(moved) => moved.to.folder.clone(),
        None => session.work_folder().await?,
    };
    let context = context.clone();
    let read = tokio::task::spawn_blocking(move || {
        read_files(&context, &folder, &mut seen);
        seen
    });
    read.await
        .map_err(|fault| format!("reading its folder failed: {fault}"))
}

fn read_files(context: &LeadContext, folder: &Path, seen: &mut Observation) {
    let state = &context.state;
    if state.wants_tree(seen) {
        // A guard judges no work, and its folder may be a whole home.
        seen.tree = Some(if state.goal == Goal::Guard {
            Tree(0)
        } else {
            repo::fingerprint(folder)
        });
    }
    if let Goal::Loop(spec) = &state.goal {
        let text = spec
            .watched_file
            .as_deref()
            .and_then(|file| config::read_text(file).ok());
        seen.watched_prompt = text
            .map(|text| text.trim().to_owned())
            .filter(|text| !text.is_empty());
    }
    let Some(file) = &state.config.todo_file else {
        return;
    };
    let section = state
        .phase_config()
        .and_then(|phase| phase.todo_section.as_deref());
    let read = config::checklist::read(&folder.join(file), section);
    let read = read.inspect_err(|problem| seen.warnings.push(problem.to_string()));
    // Deleting the list does not finish it.
    let listed = context.memory.checklist(read.ok(), || {
        let recorded = state.todos.iter().cloned();
        let is_own = |todo: &Todo| seen.todos.iter().any(|own| own.text == todo.text);
        recorded.filter(|todo| !is_own(todo)).collect()
    });
    seen.todos.extend(listed);
}
