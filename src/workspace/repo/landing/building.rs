//! Makes the commits of a landing branch. It writes objects, and touches no ref and no checkout.

use std::fmt;
use std::path::Path;

use super::{Change, LandingBranch, message};
use crate::model::ProjectName;
use crate::model::queue::{LandedWork, Size, Span};
use crate::model::text::quoted_list;
use crate::workspace::repo::git::Git;
use crate::workspace::repo::{Error, Result, byproducts, inspect};

/// These would have git look for the person's files, or leave some of its own in their repository.
const APART: [&str; 6] = [
    "-c",
    "core.sparseCheckout=false",
    "-c",
    "core.fsmonitor=",
    "-c",
    "core.splitIndex=false",
];

/// Changes that apply to a commit in turn, and are yet to be committed there.
pub struct BranchDraft<'c> {
    /// The last commit that stays as it is.
    onto: String,
    /// Each change after it, with its tree.
    steps: Vec<(&'c Change<'c>, String)>,
}

/// A change that does not apply.
#[derive(Debug)]
pub struct Conflict {
    pub task: Option<ProjectName>,
    /// Its task's name, or else its commit's id and subject.
    pub name: String,
    pub paths: Vec<String>,
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} has a conflict in {}",
            self.name,
            quoted_list(&self.paths)
        )
    }
}

impl LandingBranch<'_> {
    pub async fn trees<const N: usize>(&self, commits: [&str; N]) -> Result<[String; N]> {
        let names = commits.map(|commit| format!("{commit}^{{tree}}"));
        let words = names.iter().map(String::as_str);
        let printed = self
            .git
            .run(&Vec::from_iter(["rev-parse"].into_iter().chain(words)))
            .await?;
        let mut trees = printed.lines();
        Ok(commits.map(|_| trees.next().unwrap_or_default().into()))
    }

    /// Does `work` with an index that has `tree`, and an empty folder for a checkout.
    async fn in_scratch<T>(
        &self,
        tree: &str,
        work: impl AsyncFnOnce(Git<'_>) -> Result<T>,
    ) -> Result<T> {
        let git_dir = self.git.run(&["rev-parse", "--absolute-git-dir"]).await?;
        let scratch = tempfile::tempdir().map_err(Error::NoScratch)?;
        let (index, files) = (scratch.path().join("index"), scratch.path().join("files"));
        std::fs::create_dir(&files).map_err(Error::NoScratch)?;
        let variables = [
            ("GIT_DIR", Path::new(&git_dir)),
            ("GIT_WORK_TREE", &files),
            ("GIT_INDEX_FILE", &index),
        ];
        let git = Git::new(&files, self.git.env)
            .with(&variables)
            .without_hooks()
            .set(&APART);
        git.run(&["read-tree", tree]).await?;
        work(git).await
    }

    /// The tree with the span's changes, or the paths in conflict. `merge-tree` cannot do this
    /// before git 2.40.
    async fn apply(
        &self,
        span: &Span,
        tree: &str,
    ) -> Result<std::result::Result<String, Vec<String>>> {
        self.in_scratch(tree, async |git| {
            let merge = ["merge-recursive", &span.from, "--", tree, &span.to];
            let Err(error) = git.run(&merge).await else {
                return Ok(Ok(git.run(&["write-tree"]).await?));
            };
            let unmerged = git.run(&["ls-files", "-z", "--unmerged"]).await?;
            let entries = unmerged.split_terminator('\0');
            let mut paths = Vec::from_iter(
                entries.filter_map(|entry| Some(entry.split_once('\t')?.1.to_owned())),
            );
            paths.dedup();
            if paths.is_empty() {
                Err(error)
            } else {
                Ok(Err(paths))
            }
        })
        .await
    }

    /// Whether a commit has the span's changes already. Its commits may have been pruned.
    pub(super) async fn holds(&self, commit: &str, span: &Span) -> bool {
        let Ok([tree]) = self.trees([commit]).await else {
            return false;
        };
        matches!(self.apply(span, &tree).await, Ok(Ok(applied)) if applied == tree)
    }

    pub async fn draft<'c>(
        &self,
        onto: &str,
        changes: &'c [Change<'c>],
    ) -> Result<std::result::Result<BranchDraft<'c>, Conflict>> {
        let mut draft = BranchDraft {
            onto: onto.into(),
            steps: Vec::new(),
        };
        for change in changes {
            let before = match draft.steps.last() {
                None if change.span.from == draft.onto => {
                    draft.onto.clone_from(&change.span.to);
                    continue;
                }
                None => &draft.onto,
                Some((_, tree)) => tree,
            };
            let [before, from, to] = self
                .trees([before, &change.span.from, &change.span.to])
                .await?;
            let applied = if before == from {
                Ok(to)
            } else {
                self.apply(&change.span, &before).await?
            };
            match applied {
                Ok(tree) if tree == before => {}
                Ok(tree) => draft.steps.push((change, tree)),
                Err(paths) => {
                    let task = change.works.first().map(|work| work.task.clone());
                    let name = change.name();
                    return Ok(Err(Conflict { task, name, paths }));
                }
            }
        }
        Ok(Ok(draft))
    }

    /// Gives the last commit.
    pub async fn commit(&self, draft: BranchDraft<'_>) -> Result<String> {
        let mut tip = draft.onto;
        for (change, tree) in draft.steps {
            let wording = self.wording(&change.span).await?;
            tip = self.commit_as(wording, &change.works, &tree, &tip).await?;
        }
        Ok(tip)
    }

    /// The author of the span's first commit, and the messages of all that somebody wrote by hand.
    async fn wording(&self, span: &Span) -> Result<Wording> {
        let range = format!("{}..{}", span.from, span.to);
        let format = "--format=%an%n%ae%n%aI%n%B";
        let log = [
            "log",
            "-z",
            format,
            "--no-show-signature",
            "--encoding=UTF-8",
            "--reverse",
        ];
        let mut printed = String::new();
        for which in [
            &["--first-parent", "--no-merges", &range][..],
            &["-1", &span.to],
        ] {
            if printed.is_empty() {
                printed = self.git.run(&[&log, which, &["--"]].concat()).await?;
            }
        }
        let mut wording = Wording::default();
        for entry in printed.split_terminator('\0') {
            let mut parts = entry.splitn(4, '\n').map(String::from);
            let author = [(); 3].map(|()| parts.next().unwrap_or_default());
            wording.author.get_or_insert(author);
            let message = parts
                .next()
                .filter(|text| text.trim() != byproducts::MESSAGE);
            wording.messages.extend(message);
        }
        Ok(wording)
    }

    async fn commit_as(
        &self,
        wording: Wording,
        works: &[&LandedWork],
        tree: &str,
        parent: &str,
    ) -> Result<String> {
        let names = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"];
        let author = wording.author.iter().flatten().map(Path::new);
        let variables = Vec::from_iter(names.into_iter().zip(author));
        let message = message::joined(&wording.messages, works);
        self.git
            .with(&variables)
            .commit_tree(tree, parent, &message)
            .await
    }

    /// One commit on `parent`, with the files that the task has committed in `own`.
    pub async fn commit_work(
        &self,
        work: &LandedWork,
        own: &Span,
        tree: &str,
        parent: &str,
    ) -> Result<String> {
        let mut wording = self.wording(own).await?;
        for text in &mut wording.messages {
            *text = message::without_ours(text);
        }
        self.commit_as(wording, &[work], tree, parent).await
    }

    /// The branch with a follow-up joined to its task's earlier commit, and that commit's span.
    /// `None` if it has none, or if that would not give the very files of `follow_up`.
    pub async fn folded(
        &self,
        changes: &[Change<'_>],
        follow_up: &Change<'_>,
    ) -> Result<Option<(String, Span)>> {
        let is_same_task = |change: &Change| {
            let mut owners = change.works.iter();
            owners.any(|work| !work.is_former && work.task == follow_up.works[0].task)
        };
        let Some(at) = changes.iter().rposition(is_same_task) else {
            return Ok(None);
        };
        let earlier = &changes[at];
        let Ok(tree) = self.apply(&follow_up.span, &earlier.span.to).await? else {
            return Ok(None);
        };
        let mut wording = self.wording(&earlier.span).await?;
        wording
            .messages
            .extend(self.wording(&follow_up.span).await?.messages);
        let works = [&earlier.works[..], &follow_up.works].concat();
        let from = earlier.span.from.clone();
        let to = self.commit_as(wording, &works, &tree, &from).await?;
        let Ok(draft) = self.draft(&to, &changes[at + 1..]).await? else {
            return Ok(None);
        };
        let tip = self.commit(draft).await?;
        let [folded, wanted] = self.trees([&tip, &follow_up.span.to]).await?;
        Ok((folded == wanted).then_some((tip, Span { from, to })))
    }

    /// A commit with the files of `tip` that descends from `base`. The branch may have been built
    /// anew since a task began, so a merge of `tip` itself could bring back what was taken off it.
    pub async fn bridge(&self, base: &str, tip: &str) -> Result<String> {
        if self.git.contains(tip, base).await? {
            return Ok(tip.into());
        }
        let tree = format!("{tip}^{{tree}}");
        let message = format!("{} as it is at {tip:.7}", self.name());
        self.git
            .run(&["commit-tree", &tree, "-p", base, "-m", &message])
            .await
    }

    /// What a task has committed since its base, even if its session has reset to before that.
    pub async fn own_span(&self, base: &str, commit: &str) -> Result<Span> {
        let from = self.git.run(&["merge-base", base, commit]).await?;
        let to = commit.into();
        Ok(Span { from, to })
    }

    /// The files of the span's end, but with a plan that the person has not committed as it was.
    /// Git would refuse to merge over theirs.
    pub async fn without_loose_plan(&self, own: &Span, tree: String) -> Result<String> {
        let plan = self
            .config
            .todo_file
            .as_ref()
            .map(|file| self.config.repo_path.join(file));
        let plan = plan.and_then(|file| dunce::canonicalize(file).ok());
        let Some(plan) = plan
            .as_ref()
            .and_then(|file| file.strip_prefix(self.repository()).ok())
        else {
            return Ok(tree);
        };
        let path = format!(":(literal){}", plan.display());
        let is_committed = self
            .git
            .run(&["status", "--porcelain", "--", &path])
            .await?
            .is_empty();
        let in_base = self.git.run(&["ls-tree", &own.from, "--", &path]).await?;
        if is_committed && !in_base.is_empty() {
            return Ok(tree);
        }
        self.in_scratch(&tree, async |git| {
            git.run(&["reset", "--quiet", &own.from, "--", &path])
                .await?;
            git.run(&["write-tree"]).await
        })
        .await
    }

    pub async fn size(&self, span: &Span) -> Result<Size> {
        let diff = inspect::counts(self.git, &span.from, &span.to).await?;
        Ok(Size {
            files: diff.files,
            insertions: diff.insertions,
            deletions: diff.deletions,
        })
    }
}

/// What a new commit takes from those that it stands for.
#[derive(Default)]
struct Wording {
    /// A name, an address and a date.
    author: Option<[String; 3]>,
    messages: Vec<String>,
}
