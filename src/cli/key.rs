//! `key set` and `key delete`

use std::io::{self, IsTerminal, Read, Write};
use std::process::ExitCode;

use anyhow::{Context, bail};
use secrecy::SecretString;

use crate::model::Refusal;
use crate::platform::keyring::{self, Credential};

/// What Credential Manager can hold, and several times any real key.
const MAX_BYTES: usize = 1_280;

/// Keep the judge's API key or a GitHub token in the keyring
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude-watchdog key set")]
pub struct Args {
    #[command(subcommand)]
    action: KeyCommand,
}

#[derive(clap::Subcommand)]
enum KeyCommand {
    /// Store a key, typed at a hidden prompt or piped in
    #[command(after_help = "Example:\n  gh auth token | claude-watchdog key set github")]
    Set {
        #[arg(default_value = "api")]
        kind: CredentialName,
    },
    /// Remove a stored key
    #[command(after_help = "Example:\n  claude-watchdog key delete api")]
    Delete {
        #[arg(default_value = "api")]
        kind: CredentialName,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum CredentialName {
    /// The Anthropic API key that the judge uses
    #[value(alias = "anthropic")]
    Api,
    /// The token for pull requests
    Github,
}

impl From<CredentialName> for Credential {
    fn from(kind: CredentialName) -> Self {
        match kind {
            CredentialName::Api => Self::Api,
            CredentialName::Github => Self::GitHub,
        }
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (key, done) = match args.action {
        KeyCommand::Set { kind } => (Credential::from(kind), set(kind.into())?),
        KeyCommand::Delete { kind } => (Credential::from(kind), delete(kind.into())?),
    };
    writeln!(io::stdout(), "{done}")?;
    if keyring::from_variable(key).is_some() {
        let variable = key.variable();
        writeln!(
            io::stderr(),
            "note: {variable} is set, and is used before the keyring"
        )?;
    }
    Ok(ExitCode::SUCCESS)
}

fn set(key: Credential) -> anyhow::Result<String> {
    keyring::set(key, &read(key)?).map_err(|error| {
        Refusal::unavailable(format!("cannot store the {key}: {error}"))
            .hint(format!("set {} instead", key.variable()))
    })?;
    Ok(format!("Stored the {key} in the keyring."))
}

fn delete(key: Credential) -> anyhow::Result<String> {
    let deleted = keyring::delete(key).map_err(|error| {
        Refusal::unavailable(format!("cannot delete the {key}: {error}"))
            .hint("try from the desktop session that stored it")
    })?;
    Ok(if deleted {
        format!("Deleted the {key} from the keyring.")
    } else {
        format!("The keyring holds no {key}.")
    })
}

fn read(key: Credential) -> anyhow::Result<SecretString> {
    let typed = if io::stdin().is_terminal() {
        rpassword::prompt_password(format!("{key} (not shown): ")).map(String::into_bytes)
    } else {
        let mut piped = Vec::new();
        io::stdin()
            .take(MAX_BYTES as u64 + 1)
            .read_to_end(&mut piped)
            .map(|_| piped)
    };
    let typed = typed.with_context(|| format!("cannot read the {key}"))?;
    // PowerShell may put a byte order mark before what it pipes.
    let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(&typed);
    let text = text.trim();
    if text.is_empty() || typed.len() > MAX_BYTES || !text.bytes().all(|b| b.is_ascii_graphic()) {
        let expected = "one word of printable ASCII, on standard input or at the prompt";
        bail!(
            Refusal::usage(format!("that is no {key}, so nothing was stored"))
                .hint(format!("give {expected}"))
        );
    }
    Ok(text.into())
}
