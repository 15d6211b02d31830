//! The supervisor's console: one line for each event or message, on stderr.

use std::fmt;

use anstyle::{AnsiColor, Style};
use chrono::Local;
use tracing::{Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

use crate::model::Record;
use crate::model::config::LogLevel;
use crate::model::text::one_line;
use crate::model::text::secrets::Secrets;
use crate::platform::process::own_environment;
use crate::views::{Tone, describe};

/// Starts printing. Only the first call in a process has an effect.
pub fn console(level: LogLevel) {
    let level = match level {
        LogLevel::Error => Level::ERROR,
        LogLevel::Warning => Level::WARN,
        LogLevel::Info => Level::INFO,
        LogLevel::Debug => Level::DEBUG,
        LogLevel::Trace => Level::TRACE,
    };
    let mut secrets = Secrets::default();
    secrets.learn_env(&own_environment());
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(anstream::stderr)
        // Otherwise a closed terminal would be reported on itself, with a panic.
        .log_internal_errors(false)
        .event_format(ConsoleFormat(secrets));
    // Libraries trace whole requests, with their secret headers, so only our own lines are shown.
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let subscriber = tracing_subscriber::registry().with(lines).with(ours);
    let _ = subscriber.try_init();
}

pub(super) fn announce(record: &Record) {
    let line = fmt::from_fn(|out| match &record.project {
        Some(project) => write!(out, "{project}: {}", describe(record)),
        None => out.write_str(&describe(record)),
    });
    match Tone::of(&record.event) {
        Tone::Quiet => tracing::debug!("{line}"),
        Tone::Plain | Tone::Good => tracing::info!("{line}"),
        Tone::Warning => tracing::warn!("{line}"),
        Tone::Urgent => tracing::error!("{line}"),
    }
}

struct ConsoleFormat(Secrets);

impl<S, N> FormatEvent<S, N> for ConsoleFormat
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &tracing::Event<'_>,
    ) -> fmt::Result {
        let mut message = String::new();
        context.format_fields(Writer::new(&mut message), event)?;
        let message = one_line(&self.0.redact(&message));
        let time = Local::now().format("%b %d %T");
        let level = *event.metadata().level();
        let dim = Style::new().dimmed();
        let colour = match level {
            Level::ERROR => AnsiColor::Red.on_default().bold(),
            Level::WARN => AnsiColor::Yellow.on_default(),
            Level::INFO => AnsiColor::Green.on_default(),
            _ => dim,
        };
        writeln!(
            writer,
            "{dim}{time}{dim:#} {colour}{level:<5}{colour:#} {message}"
        )
    }
}
