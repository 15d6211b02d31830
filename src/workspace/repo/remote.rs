//! Chooses the remote, and holds it to `repoUrl`.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use super::git::Git;
use super::{Error, Result};
use crate::model::config::ProjectConfig;
use crate::model::text;

/// A URL, the `user@host:path` form, or a bare `host/path`. A host of one letter is a drive.
static NETWORKED: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"(?x)^ (?: (?<scheme> [\w+]+ ) :// )? (?: [^/]*@ )?
          (?<host> \w[\w.-]+ | \[[\w:]+\] ) (?<separator> :\d+/ | : | / ) (?<path>.*) $",
    )
});

/// Where a repository is, whatever protocol and credentials are used to get there.
#[derive(Clone, Debug)]
pub struct RepoAddress {
    /// `None` for a folder on this machine.
    pub host: Option<String>,
    /// For ssh, the host as it was written, which the person's ssh config may give another meaning.
    ssh_name: Option<String>,
    /// The host's other name, if it has one there.
    alias: Option<String>,
    path: String,
}

/// Whether GitHub itself runs this host.
pub fn is_github(host: &str) -> bool {
    host == "github.com" || host.ends_with(".ghe.com")
}

fn canonical(host: &str) -> String {
    match host.to_lowercase() {
        alias if alias == "www.github.com" || alias == "ssh.github.com" => "github.com".into(),
        host => host,
    }
}

impl RepoAddress {
    fn parse(url: &str) -> Self {
        let url = url.trim();
        let tidy = |path: &str| path.trim_matches('/').trim_end_matches(".git").to_owned();
        let parts = if url.starts_with("file:") {
            None
        } else {
            NETWORKED.captures(url)
        };
        let Some(parts) = parts else {
            return Self {
                host: None,
                ssh_name: None,
                alias: None,
                path: tidy(&url.trim_start_matches("file:").replace('\\', "/")),
            };
        };
        let is_ssh = match parts.name("scheme") {
            Some(scheme) => scheme.as_str().contains("ssh"),
            None => &parts["separator"] == ":",
        };
        Self {
            host: Some(canonical(&parts["host"])),
            ssh_name: is_ssh.then(|| parts["host"].into()),
            alias: None,
            path: tidy(&parts["path"]),
        }
    }

    /// People with two accounts reach GitHub under an alias such as `github-work`. Any other host
    /// keeps the name that was written, since ssh may lead it to a tunnel that has no API.
    async fn resolve(git: Git<'_>, url: &str) -> Self {
        let mut address = Self::parse(url);
        if let Some(name) = &address.ssh_name
            && !address.host.as_deref().is_some_and(is_github)
            && let Some(real) = ssh_host_name(git, name).await
        {
            let real = canonical(&real);
            address.alias = if is_github(&real) {
                address.host.replace(real)
            } else {
                Some(real)
            };
        }
        address
    }

    async fn resolve_lines(git: Git<'_>, urls: &str) -> Vec<Self> {
        let mut addresses = Vec::new();
        for url in urls.lines() {
            addresses.push(Self::resolve(git, url).await);
        }
        addresses
    }

    fn is(&self, other: &Self) -> bool {
        let goes_by = |one: &Self, two: &Self| one.alias.is_some() && one.alias == two.host;
        (self.host == other.host || goes_by(self, other) || goes_by(other, self))
            && self.path.eq_ignore_ascii_case(&other.path)
    }

    pub fn owner_and_name(&self) -> Option<(&str, &str)> {
        let mut parts = self.path.rsplit('/');
        let name = parts.next()?;
        Some((parts.next()?, name))
    }
}

impl fmt::Display for RepoAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = self.host.as_deref().unwrap_or_default();
        write!(f, "{host}/{}", self.path)
    }
}

/// The remote that a project pushes to.
pub struct Remote {
    pub name: String,
    pub address: RepoAddress,
}

/// What the remote says it has: its HEAD, and the one branch asked about.
pub struct Advertised(String);

impl Remote {
    /// `origin`, or else the first remote; where `repoUrl` is set, the first that matches it.
    pub async fn choose(git: Git<'_>, config: &ProjectConfig) -> Result<Self> {
        let wanted = match &config.repo_url {
            Some(url) => Some(RepoAddress::resolve(git, url).await),
            None => None,
        };
        let names = git.run(&["remote"]).await?;
        let mut names: Vec<_> = names.lines().collect();
        names.sort_by_key(|name| *name != "origin");
        let mut mismatch = None;
        for name in names {
            match Self::named(git, name, wanted.as_ref()).await {
                Ok(remote) => return Ok(remote),
                Err(error) => mismatch = mismatch.or(Some(error)),
            }
        }
        Err(mismatch.unwrap_or(Error::NoRemote))
    }

    async fn named(git: Git<'_>, name: &str, wanted: Option<&RepoAddress>) -> Result<Self> {
        // `insteadOf` is the person's own rule, so a URL may match before it or after.
        let rewritten = git
            .run(&["remote", "get-url", "--push", "--all", name])
            .await?;
        let mut written = String::new();
        for key in ["url", "pushurl"] {
            let key = format!("remote.{name}.{key}");
            written = git
                .run(&["config", "--get-all", &key])
                .await
                .unwrap_or(written);
        }
        let rewritten = RepoAddress::resolve_lines(git, &rewritten).await;
        let written = RepoAddress::resolve_lines(git, &written).await;
        let name = name.to_owned();
        let Some(wanted) = wanted else {
            let urls = || rewritten.iter().chain(&written);
            let address = urls().find(|url| url.host.is_some()).or(urls().next());
            let address = address.ok_or(Error::NoRemote)?.clone();
            return Ok(Self { name, address });
        };
        let stray = |urls: &[RepoAddress]| urls.iter().find(|url| !url.is(wanted)).cloned();
        let is_written_right = !written.is_empty() && stray(&written).is_none();
        match stray(&rewritten) {
            Some(found) if !is_written_right => Err(Error::WrongRemote {
                name,
                found: found.to_string(),
                wanted: wanted.to_string(),
            }),
            _ => Ok(Self {
                name,
                address: wanted.clone(),
            }),
        }
    }

    pub async fn advertised(&self, git: Git<'_>, branch: Option<&str>) -> Result<Advertised> {
        let branch = branch.map(|name| format!("refs/heads/{name}"));
        let mut args = vec!["ls-remote", "--symref", &self.name, "HEAD"];
        args.extend(branch.as_deref());
        match git.run(&args).await {
            Err(Error::Git { said, .. }) => Err(Error::RemoteUnreachable(said)),
            listed => listed.map(Advertised),
        }
    }
}

impl Advertised {
    fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.lines().filter_map(|line| line.split_once('\t'))
    }

    pub fn default_branch(&self) -> Option<&str> {
        let mut heads = self.entries().filter(|(_, name)| *name == "HEAD");
        heads.find_map(|(target, _)| target.strip_prefix("ref: refs/heads/"))
    }

    pub fn commits(&self) -> impl Iterator<Item = &str> {
        let targets = self.entries().map(|(target, _)| target);
        targets.filter(|target| !target.starts_with("ref: "))
    }

    pub fn has(&self, branch: &str) -> bool {
        let mut names = self.entries().map(|(_, name)| name);
        names.any(|name| name.trim_start_matches("refs/heads/") == branch)
    }
}

/// The host that a name stands for in the person's ssh config, if ssh can say. It connects to nothing.
async fn ssh_host_name(git: Git<'_>, alias: &str) -> Option<String> {
    let ssh = ssh_command(git).await;
    // PuTTY has no such option, and may say so in a dialog.
    if ssh.to_lowercase().contains("plink") {
        return None;
    }
    // Git runs it, so that it is the ssh and the shell that a push would use, on Windows too.
    let definition = format!("alias.watchdog-ssh-config=!{ssh} -G");
    let ask = ["-c", &definition, "watchdog-ssh-config", alias];
    let settings = git.run(&ask).await.ok()?;
    let mut lines = settings.lines();
    let name = lines.find_map(|line| line.strip_prefix("hostname "))?;
    Some(name.trim().into())
}

/// In git's own order of precedence.
async fn ssh_command(git: Git<'_>) -> String {
    if let Some(command) = git.env.get("GIT_SSH_COMMAND") {
        return command.clone();
    }
    let program = git.env.get("GIT_SSH").map_or("ssh", String::as_str);
    let configured = git.run(&["config", "core.sshCommand"]).await;
    configured.unwrap_or_else(|_| shell_words::quote(program).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_is_the_same_in_every_spelling() {
        let wanted = RepoAddress::parse("github.com/acme/shop");
        for (url, same) in [
            ("https://github.com/Acme/Shop.git/", true),
            ("git@github.com:acme/shop.git", true),
            ("ssh://git@ssh.github.com:443/acme/shop", true),
            ("https://token@github.com/acme/shop", true),
            ("me:p@ss@github.com/acme/shop", true),
            ("ssh://git:word@github.com/acme/shop", true),
            ("https://github.com/acme/shop-2", false),
            ("https://github.com.example.org/acme/shop", false),
            ("https://github.com@example.org/acme/shop", false),
            ("/srv/github.com/acme/shop", false),
            ("file:///acme/shop", false),
            (r"C:\acme\shop", false),
        ] {
            let address = RepoAddress::parse(url);
            assert_eq!(address.is(&wanted), same, "{url}");
            assert!(!address.to_string().contains('@'), "{url}");
        }
    }
}
