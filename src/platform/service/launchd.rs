//! A launchd agent.

use std::io;
use std::path::{Path, PathBuf};

use super::{Error, Manager, NAME, Service, ask, home_folder};
use crate::model::text::escape_markup as xml;
use crate::platform::user;

/// In the home folder. The last two hold iCloud Drive, and Dropbox and its like.
const GUARDED_FOLDERS: [&str; 5] = [
    "Desktop",
    "Documents",
    "Downloads",
    "Library/Mobile Documents",
    "Library/CloudStorage",
];

/// macOS's service manager.
pub struct Launchd;

impl Manager for Launchd {
    fn path(&self) -> io::Result<PathBuf> {
        Ok(home_folder()?.join(format!("Library/LaunchAgents/{NAME}.plist")))
    }

    /// Without a `ProcessType`, launchd throttles the job and each check and session that it starts.
    fn definition(&self, service: &Service) -> Vec<u8> {
        let variables = service.variables.iter();
        let variables: String = variables
            .map(|(name, value)| variable(name, value))
            .collect();
        let program = xml(&service.program);
        let output = xml(&service.output);
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>{NAME}</string>
  <key>ProgramArguments</key>
  <array><string>{program}</string><string>start</string></array>
  <key>EnvironmentVariables</key>
  <dict>
{variables}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key>
  <dict><key>SuccessfulExit</key><false/></dict>
  <key>ProcessType</key><string>Interactive</string>
  <key>AbandonProcessGroup</key><true/>
  <key>ExitTimeOut</key><integer>60</integer>
  <key>StandardOutPath</key><string>{output}</string>
  <key>StandardErrorPath</key><string>{output}</string>
</dict>
</plist>
"#
        )
        .into_bytes()
    }

    /// launchd loads all that is in the folder at login.
    fn enable(&self, _: &Path) -> Result<(), Error> {
        Ok(())
    }

    fn start(&self, path: &Path) -> Result<(), Error> {
        // An agent that is loaded already keeps its old definition.
        self.disable(path)?;
        ask(
            "launchctl",
            &["bootstrap", &domain()?, &path.to_string_lossy()],
        )
    }

    fn disable(&self, _: &Path) -> Result<(), Error> {
        // Fails if it is not loaded.
        let _ = ask("launchctl", &["bootout", &format!("{}/{NAME}", domain()?)]);
        Ok(())
    }
}

fn variable(name: &str, value: &str) -> String {
    format!("    <key>{name}</key><string>{}</string>\n", xml(value))
}

/// Whether the agent with this definition is the supervisor of `home`.
pub fn serves(definition: &str, home: &Path) -> bool {
    definition.contains(&variable("WATCHDOG_HOME", &home.to_string_lossy()))
}

/// Fails unless the agent is loaded, which it is while its owner is logged in at the desk.
pub fn kickstart() -> Result<(), Error> {
    ask(
        "launchctl",
        &["kickstart", &format!("{}/{NAME}", domain()?)],
    )
}

/// Whether macOS asks the person before an agent may look into `folder`.
pub fn is_guarded(folder: &Path, home_folder: &Path) -> bool {
    let is_inside = |guarded: &&str| folder.starts_with(home_folder.join(guarded));
    folder.starts_with("/Volumes") || GUARDED_FOLDERS.iter().any(is_inside)
}

fn domain() -> io::Result<String> {
    Ok(format!("gui/{}", user::account()?))
}

#[cfg(test)]
mod tests {
    use roxmltree::{Document, Node, ParsingOptions};
    use serde_json::{Value, json};

    use super::*;

    /// Reads a property list, refusing whatever its DTD would.
    fn value(node: Node) -> Value {
        let children: Vec<_> = node.children().filter(Node::is_element).collect();
        let entry = |pair: &[Node]| {
            assert!(pair[0].has_tag_name("key"));
            (pair[0].text().unwrap().to_owned(), value(pair[1]))
        };
        match node.tag_name().name() {
            "dict" => Value::Object(children.chunks(2).map(entry).collect()),
            "array" => children.into_iter().map(value).collect(),
            "string" => node.text().into(),
            "integer" => node.text().unwrap().parse::<i64>().unwrap().into(),
            flag @ ("true" | "false") => (flag == "true").into(),
            other => panic!("<{other}> is no value"),
        }
    }

    #[test]
    fn the_agent_is_a_property_list_that_restarts_us_and_spares_our_children() {
        let service = Service::awkward();
        let text = String::from_utf8(Launchd.definition(&service)).unwrap();
        let options = ParsingOptions {
            allow_dtd: true,
            ..ParsingOptions::default()
        };
        let document = Document::parse_with_options(&text, options).unwrap();
        let agent = value(document.root_element().first_element_child().unwrap());

        assert_eq!(agent["Label"], NAME);
        assert_eq!(agent["ProgramArguments"], json!([service.program, "start"]));
        assert_eq!(agent["EnvironmentVariables"], json!(service.variables));
        assert_eq!(agent["RunAtLoad"], true);
        assert_eq!(agent["KeepAlive"], json!({"SuccessfulExit": false}));
        assert_eq!(agent["AbandonProcessGroup"], true);
        assert_eq!(agent["ProcessType"], "Interactive");
    }

    #[test]
    fn an_agent_serves_only_the_home_that_it_was_installed_for() {
        let service = Service::awkward();
        let text = String::from_utf8(Launchd.definition(&service)).unwrap();
        assert!(serves(
            &text,
            Path::new(&service.variables["WATCHDOG_HOME"])
        ));
        assert!(!serves(&text, Path::new(r"C:\a")));
        assert!(!serves(&text, Path::new("/bin")));
    }

    #[test]
    fn the_folders_that_need_consent_are_known() {
        for (folder, expected) in [
            ("/Users/ann/Documents/shop", true),
            (
                "/Users/ann/Library/Mobile Documents/com~apple~CloudDocs/shop",
                true,
            ),
            ("/Volumes/Stick/shop", true),
            ("/Users/ann/Documents old/shop", false),
            ("/Users/ann/code/Documents", false),
        ] {
            let found = is_guarded(Path::new(folder), Path::new("/Users/ann"));
            assert_eq!(found, expected, "{folder}");
        }
    }
}
