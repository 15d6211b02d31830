//! The laptop's side: the person's checkout, as it is sent and as it takes the night back.

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use uuid::Uuid;

use super::large_files::LfsStore;
use super::parcel::{self, INSIDE, LARGE, OUTSIDE};
use super::{BESIDE, Holdings, INCOMING, MirrorState, OFFER, Parcel};
use crate::model::config::ProjectConfig;
use crate::model::queue::{Span, Terms};
use crate::model::{project_stem, text};
use crate::platform::process::own_environment;
use crate::platform::write_atomically;
use crate::workspace::repo::furnishing::{self, INCLUDE_LIST};
use crate::workspace::repo::{Error, Git, LandingBranch, Result, ignored, status, wholeness};

/// In the checkout's git folder: the name of its mirrors, and on the next line where it was then.
const NOTE: &str = "watchdog-mirror";
/// Beside it: the hosts that it has sent tasks to, one a line.
const HOSTS: &str = "watchdog-hosts";
/// The keys of git's config that travel.
const SETTINGS: [&str; 3] = ["user.name", "user.email", "remote.origin.url"];

/// A checkout or submodule that has a mirror on a server.
pub struct Original {
    pub root: PathBuf,
    /// Of its mirror: a random word, and then a path. So two of one name never share a mirror.
    pub name: String,
    pub commit: String,
}

impl Original {
    /// The name, if this checkout has been sent anywhere. It keeps that when it is moved, but a copy
    /// of it does not.
    pub fn name_of(root: &Path) -> Option<String> {
        let read = |root: &Path| fs::read_to_string(git_folder(root).join(NOTE)).ok();
        let note = read(root)?;
        let (name, place) = note.split_once('\n')?;
        let is_copy = !same_file::is_same_file(place, root).unwrap_or(false)
            && read(Path::new(place)).as_ref() == Some(&note);
        (!is_copy).then(|| name.into())
    }

    /// The checkout at its HEAD. It is given a name if it has none.
    pub fn at(root: &Path) -> Result<Self> {
        let commit = status::head(root).ok_or_else(|| Error::NoCommit(root.into()))?;
        let new_name = || format!("{:.8}/{}", Uuid::new_v4().to_string(), project_stem(root));
        let name = Self::name_of(root).unwrap_or_else(new_name);
        let note = git_folder(root).join(NOTE);
        write_atomically(&note, format!("{name}\n{}", root.display()))
            .map_err(Error::sending(&note))?;
        let root = root.into();
        Ok(Self { root, name, commit })
    }

    /// The hosts that this checkout has sent tasks to.
    pub fn hosts_of(root: &Path) -> BTreeSet<String> {
        let note =
            Self::name_of(root).and_then(|_| fs::read_to_string(git_folder(root).join(HOSTS)).ok());
        note.unwrap_or_default().lines().map(String::from).collect()
    }

    pub fn note_host(&self, host: &str) -> Result<()> {
        let mut hosts = Self::hosts_of(&self.root);
        hosts.insert(host.into());
        let file = git_folder(&self.root).join(HOSTS);
        write_atomically(&file, Vec::from_iter(hosts).join("\n")).map_err(Error::sending(&file))
    }

    fn git(&self) -> Git<'_> {
        Git::at_top(&self.root)
    }

    /// A token for a command, which is the same each time until the file that holds it is removed.
    pub fn token_for(&self, command: &str) -> Result<(String, PathBuf)> {
        let file = git_folder(&self.root).join(format!("{NOTE}-{}", text::digest(command)));
        let token = fs::read_to_string(&file).unwrap_or_else(|_| Uuid::new_v4().to_string());
        write_atomically(&file, &token).map_err(Error::sending(&file))?;
        Ok((token, file))
    }

    /// Those that the person has checked out, each at the commit that this one names.
    pub fn submodules(&self) -> Result<Vec<Self>> {
        let entries = self
            .git()
            .run_blocking(&["ls-tree", "-rdz", &self.commit])?;
        let submodule = |entry: &str| {
            let (commit, path) = entry.strip_prefix("160000 commit ")?.split_once('\t')?;
            Some(Self {
                root: self.root.join(path),
                name: format!("{}/{path}", self.name),
                commit: commit.into(),
            })
        };
        let all = entries.split('\0').filter_map(submodule);
        Ok(all.filter(|own| status::is_top(&own.root)).collect())
    }

    /// Pushes its commit, with the latest tag, by which builds often number themselves. `way` is a
    /// command whose other end is `Mirror::serve`.
    pub fn push(&self, way: &[String]) -> Command {
        let describe = ["describe", "--tags", "--abbrev=0", &self.commit];
        let tag = self.git().run_blocking(&describe).ok();
        let mut push = self.transfer("push", way);
        push.args(["--no-verify", "--no-follow-tags", "--no-signed"]);
        push.arg(format!("+{}:{INCOMING}", self.commit));
        push.args(tag.map(|tag| format!("+refs/tags/{tag}:refs/tags/{tag}")));
        push
    }

    /// Fetches what `Mirror::offer` has offered.
    pub fn fetch(&self, way: &[String]) -> Command {
        let mut fetch = self.transfer("fetch", way);
        fetch.args(["--no-tags", OFFER]);
        fetch
    }

    fn transfer(&self, verb: &str, way: &[String]) -> Command {
        let escape = |word: &String| word.replace('%', "%%").replace(' ', "% ");
        let url = format!("ext::{}", Vec::from_iter(way.iter().map(escape)).join(" "));
        let git = self.git().set(&["-c", "protocol.ext.allow=always"]);
        git.command(&[verb, "--quiet", "--recurse-submodules=no", &url])
    }

    /// What a mirror with these holdings needs beside the commits.
    pub fn parcel(&self, holdings: &Holdings) -> Result<Parcel> {
        let git = self.git();
        let setting = |key: &str| {
            let value = git.run_blocking(&["config", key]).ok()?;
            let is_fit = !key.ends_with("url") || is_plain_address(&value);
            is_fit.then(|| (key.to_owned(), value))
        };
        let list = ["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"];
        let store = LfsStore::are_used(git, &self.commit).then(|| LfsStore::of(git));
        let label = MirrorState {
            commit: self.commit.clone(),
            branch: crate::workspace::branch_at_work(&self.root),
            branches: git.run_blocking(&list)?.lines().map(String::from).collect(),
            settings: SETTINGS.into_iter().filter_map(setting).collect(),
            uses_lfs: store.as_ref().is_some_and(Option::is_some),
            included: None,
        };
        let files = Vec::new();
        let mut parcel = Parcel { label, files };
        if let Some(store) = store.flatten() {
            let needed = LfsStore::named_in(git, &[&self.commit])?;
            parcel.add_large(&store, needed.difference(&holdings.large_files));
        }
        Ok(parcel)
    }

    /// Adds the files that `.worktreeinclude` names, and gives their paths.
    pub fn add_included(&self, parcel: &mut Parcel) -> Result<Vec<String>> {
        let list = self.root.join(INCLUDE_LIST);
        if list.is_file() {
            self.add_file(parcel, &list);
        }
        let files = furnishing::included(&self.root, &ignored(&self.root))?;
        let paths = Vec::from_iter(files.iter().map(|file| self.add_file(parcel, file)));
        parcel.label.included = Some(paths.clone());
        Ok(paths)
    }

    /// Adds a file, and gives its `place_of`. A link that leads out of the checkout becomes a file.
    pub fn add_file(&self, parcel: &mut Parcel, file: &Path) -> String {
        let place = self.place_of(file);
        let name = match place.strip_prefix(&format!("../{BESIDE}/")) {
            Some(name) => Path::new(OUTSIDE).join(name),
            None => Path::new(INSIDE).join(&place),
        };
        let is_own_link = fs::read_link(file).is_ok_and(|target| target.is_relative());
        let real = dunce::canonicalize(file).ok();
        let real =
            real.filter(|real| real.is_file() && !(is_own_link && real.starts_with(&self.root)));
        parcel.files.push((name, real.unwrap_or(file.into())));
        place
    }

    /// Where a file goes on the server, from the top of the mirror, with forward slashes.
    pub fn place_of(&self, file: &Path) -> String {
        let Ok(inside) = file.strip_prefix(&self.root) else {
            let folder = text::digest(&file.to_string_lossy());
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            return format!("../{BESIDE}/{folder:.8}/{name}");
        };
        Vec::from_iter(inside.iter().map(|name| name.to_string_lossy())).join("/")
    }

    /// Takes in a parcel of `Mirror::large_files`.
    pub fn receive_large_files(&self, input: impl Read) -> Result<()> {
        let (arrived, _) = parcel::unpack(input, &git_folder(&self.root))?;
        let store = LfsStore::of(self.git());
        store.map_or(Ok(()), |store| store.take_from(&arrived.path().join(LARGE)))
    }

    /// Moves the person's branch and files forward to a merge that has been fetched.
    pub async fn take(&self, span: &Span) -> Result<()> {
        let terms = Terms {
            repository: self.root.clone(),
            ..Terms::default()
        };
        let config = ProjectConfig::default();
        let env = own_environment();
        LandingBranch::new(&config, &terms, &env).take(span).await
    }
}

fn git_folder(root: &Path) -> PathBuf {
    wholeness::git_dir(root).unwrap_or(root.join(".git"))
}

/// Whether a remote's address means the same on another machine, and holds no credentials.
fn is_plain_address(address: &str) -> bool {
    match url::Url::parse(address) {
        Ok(url) if url.scheme() == "ssh" => url.password().is_none(),
        Ok(url) => url.has_host() && url.username().is_empty() && url.password().is_none(),
        Err(_) => address.contains('@') && address.contains(':') && !address.contains("://"),
    }
}
