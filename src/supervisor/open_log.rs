//! Opens the log for writing, for the supervisor or for a command that finds it down.

use chrono::Utc;

use crate::agents;
use crate::config::{self, legacy};
use crate::journal::Journal;
use crate::model::config::GlobalConfig;
use crate::model::project::notice::{Notice, NoticeKind};
use crate::model::project::step::{Conditions, Mode, step};
use crate::model::{Command, Event, Goal, Input, ProjectName, check_name, command_line};
use crate::platform::{Home, process};
use crate::views::logs;

/// The log, and the text files that follow it.
pub struct OpenLog {
    pub journal: Journal,
    text_logs: logs::LogFollower,
}

impl OpenLog {
    /// Repairs what needs it, and takes over the PowerShell watchdog's projects if there are any.
    pub async fn open(home: &Home, config: &GlobalConfig) -> anyhow::Result<Self> {
        home.create()?;
        let (journal, report) = Journal::open(home)?;
        journal.learn(&process::own_environment());
        // The text logs would overwrite their files, so those are read first.
        let takeover = take_over(home, &journal).await?;
        let log = Self {
            text_logs: logs::LogFollower::start(home, &journal, &config.logging),
            journal,
        };
        if !report.is_clean() {
            let notice = warn_of("the event log was repaired", &report.lines());
            log.record(Event::Notified(notice)).await;
        }
        if let Some(notice) = takeover {
            log.record(Event::Notified(notice)).await;
        }
        Ok(log)
    }

    /// An event of no project. On a full disk the supervisor does without it.
    pub async fn record(&self, event: Event) {
        if let Err(error) = self.journal.append(None, Utc::now(), vec![event]).await {
            tracing::error!("{error}");
        }
    }

    /// Records a command without performing anything. The next supervisor does what it implies.
    /// Gives the warning for the person, if there is one.
    pub async fn obey(
        &self,
        name: &ProjectName,
        command: Command,
    ) -> anyhow::Result<Option<String>> {
        // The time since the supervisor stopped is no time worked.
        if self.journal.project(name).is_some() {
            obey(&self.journal, name, Command::Woke).await?;
        }
        obey(&self.journal, name, command).await
    }

    pub async fn close(self) {
        self.text_logs.finish().await;
        self.journal.close().await;
    }
}

async fn obey(
    journal: &Journal,
    name: &ProjectName,
    command: Command,
) -> anyhow::Result<Option<String>> {
    let state = journal.project(name);
    let now = Utc::now();
    let conditions = Conditions {
        now,
        mode: Mode::Live,
        secrets: &journal.secrets(),
        profiles: agents::profile,
    };
    let step = step(name, state.as_deref(), Input::Command(command), conditions)?;
    journal.append(Some(name.clone()), now, step.events).await?;
    Ok(step.warning)
}

/// It happens once, perhaps with no console, so what came of it goes into a notice.
async fn take_over(home: &Home, journal: &Journal) -> anyhow::Result<Option<Notice>> {
    let inherited = legacy::read(home)?;
    let mut lines: Vec<_> = inherited.warnings.iter().map(ToString::to_string).collect();
    for project in &inherited.value {
        let name = &project.name;
        lines.push(
            match (import(journal, project).await, &project.web_session) {
                (Err(error), _) => format!("{name} was not taken over: {error}"),
                (Ok(()), None) => format!("{name} was taken over"),
                (Ok(()), Some(session)) => format!(
                    "{name} was taken over; to go on in its web session, run \
                     `{} --url https://claude.ai/code/{session}`",
                    command_line("adopt", name, None)
                ),
            },
        );
    }
    let notice = warn_of("found files of the PowerShell watchdog", &lines);
    Ok((!inherited.value.is_empty()).then_some(notice))
}

/// Logs each line, and makes one notice of them all.
fn warn_of(title: &str, lines: &[String]) -> Notice {
    lines.iter().for_each(|line| tracing::warn!("{line}"));
    Notice::new(NoticeKind::Health, title, lines.join("\n"))
}

async fn import(journal: &Journal, project: &legacy::LegacyProject) -> anyhow::Result<()> {
    check_name(&project.name)?;
    let config = config::load_project(&project.config_path)?.value;
    let phase = project.phase.as_ref().and_then(|name| {
        config
            .phases
            .iter()
            .position(|phase| phase.name.eq_ignore_ascii_case(name))
    });
    let register = Command::Register {
        config: config.into(),
        source: Some(project.config_path.clone()),
        goal: Goal::Plan { task: None },
    };
    let name = project.name.as_str().into();
    obey(journal, &name, register).await?;
    let import = Command::Import {
        phase: phase.unwrap_or(0),
        paused: project.paused,
        complete: project.complete,
    };
    obey(journal, &name, import).await.map(drop)
}
