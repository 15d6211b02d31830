//! A Windows scheduled task.

use std::path::{Path, PathBuf};
use std::{io, iter};

use super::{DESCRIPTION, Error, Manager, NAME, Service, ask, user_folder};
use crate::model::text::escape_markup as xml;

/// Windows's Task Scheduler.
pub struct Scheduler;

impl Manager for Scheduler {
    fn path(&self) -> io::Result<PathBuf> {
        Ok(user_folder("LOCALAPPDATA", r"AppData\Local")?.join(format!("{NAME}-task.xml")))
    }

    fn definition(&self, service: &Service) -> Vec<u8> {
        let program = xml(&service.program);
        let arguments = xml(&arguments(service));
        let account = xml(&service.account);
        let text = format!(
            r#"<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>{DESCRIPTION}</Description></RegistrationInfo>
  <Triggers>
    <LogonTrigger><Enabled>true</Enabled><UserId>{account}</UserId></LogonTrigger>
  </Triggers>
  <Principals>
    <Principal id="Owner">
      <UserId>{account}</UserId>
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
    <RestartOnFailure><Interval>PT1M</Interval><Count>10</Count></RestartOnFailure>
  </Settings>
  <Actions Context="Owner">
    <Exec><Command>"{program}"</Command><Arguments>{arguments}</Arguments></Exec>
  </Actions>
</Task>
"#
        );
        // schtasks reads UTF-16 with a byte order mark.
        iter::once(0xfeff)
            .chain(text.encode_utf16())
            .flat_map(u16::to_le_bytes)
            .collect()
    }

    fn enable(&self, path: &Path) -> Result<(), Error> {
        ask(
            "schtasks",
            &[
                "/create",
                "/f",
                "/tn",
                NAME,
                "/xml",
                &path.to_string_lossy(),
            ],
        )
    }

    fn start(&self, _: &Path) -> Result<(), Error> {
        ask("schtasks", &["/run", "/tn", NAME])
    }

    fn disable(&self, _: &Path) -> Result<(), Error> {
        match ask("schtasks", &["/query", "/tn", NAME]) {
            Ok(()) => ask("schtasks", &["/delete", "/f", "/tn", NAME]),
            Err(_already_deleted) => Ok(()),
        }
    }
}

/// A task can set no variables and keeps a console window open, so `start` sees to both. It does
/// get the user's own `PATH`.
fn arguments(service: &Service) -> String {
    let variables = service
        .variables
        .iter()
        .filter(|(name, _)| **name != "PATH");
    let flags =
        variables.map(|(name, value)| format!(" --env {}", quote(&format!("{name}={value}"))));
    iter::once("start --background".to_owned())
        .chain(flags)
        .collect()
}

/// On a Windows command line, backslashes are special only before a quote.
fn quote(word: &str) -> String {
    let double_final_backslashes = |part: &str| {
        let backslashes = &part[part.trim_end_matches('\\').len()..];
        format!("{part}{backslashes}")
    };
    let parts: Vec<_> = word.split('"').map(double_final_backslashes).collect();
    format!("\"{}\"", parts.join("\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_task_runs_at_logon_on_battery_and_without_a_time_limit() {
        let bytes = Scheduler.definition(&Service::awkward());
        assert_eq!(bytes[..2], [0xff, 0xfe]);
        let text = encoding_rs::UTF_16LE.decode(&bytes).0;
        let document = roxmltree::Document::parse(&text).unwrap();
        let at = |path: &str| {
            let node = path.split('/').fold(document.root_element(), |node, name| {
                node.children()
                    .find(|child| child.has_tag_name(name))
                    .unwrap()
            });
            node.text().unwrap().to_owned()
        };

        assert_eq!(at("Triggers/LogonTrigger/UserId"), "S-1-5-21-7");
        assert_eq!(at("Principals/Principal/LogonType"), "InteractiveToken");
        assert_eq!(at("Settings/ExecutionTimeLimit"), "PT0S");
        assert_eq!(at("Settings/DisallowStartIfOnBatteries"), "false");
        assert_eq!(at("Settings/StopIfGoingOnBatteries"), "false");
        assert_eq!(
            at("Actions/Exec/Command"),
            r#""/opt/R&D <100%>/claude-watchdog""#
        );
        assert_eq!(
            at("Actions/Exec/Arguments"),
            r#"start --background --env "WATCHDOG_HOME=C:\a \"b\" é\\""#
        );
    }
}
