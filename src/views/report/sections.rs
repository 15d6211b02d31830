//! What a person decides on, in the order in which they decide. Every format shows the same.

use super::Story;
use super::tables::{Cell, Table};
use crate::model::proof::{Baseline, CheckRun, FindingLevel};
use crate::model::queue::QueueEntry;
use crate::model::text::{clip, count, last_lines};
use crate::model::{Cause, Run, command_line};
use crate::proof::audit::{self, FileChange, Work};
use crate::views::Tone;
use crate::views::describe::short;
use crate::workspace::checkpoints::ChangeKind;

const LISTED_FILES: usize = 40;
const SHOWN_DIFFS: usize = 10;
const SHOWN_DIFF_LINES: usize = 60;
const FAILURE_BYTES: usize = 1000;

pub(super) struct Section {
    pub title: &'static str,
    pub blocks: Vec<Block>,
}

pub(super) enum Block {
    /// One line, which may hold foreign text.
    Line(Tone, String),
    /// Somebody's words.
    Quote(String),
    Commands(Vec<String>),
    /// A file's path, and hunks of its diff.
    Diff(String, String),
    Table(Table),
}

impl Section {
    /// Leaves out those with nothing in them.
    pub fn filled(all: impl IntoIterator<Item = (&'static str, Vec<Block>)>) -> Vec<Self> {
        let filled = all.into_iter().filter(|(_, blocks)| !blocks.is_empty());
        filled
            .map(|(title, blocks)| Self { title, blocks })
            .collect()
    }
}

impl Block {
    pub fn quote(text: &str) -> Option<Self> {
        (!text.trim().is_empty()).then(|| Self::Quote(text.trim().into()))
    }
}

impl Story {
    pub(super) fn sections(&self) -> Vec<Section> {
        let Some(run) = self.state.run.latest() else {
            return Vec::new();
        };
        let sections = [
            ("Your uncommitted work was discarded", self.losses(run)),
            ("Findings", self.findings(run)),
            ("Waiting for you", self.question()),
            ("The plan leaves these to you", self.for_person()),
            ("Task", Vec::from_iter(self.task().map(Block::Quote))),
            (
                "The session says",
                Vec::from_iter(Block::quote(&run.phase.summary)),
            ),
            ("Check", self.check(run)),
            (
                "Files changed",
                self.work.as_ref().map(files).unwrap_or_default(),
            ),
            ("Where", self.place()),
            (
                "Commands",
                self.work
                    .as_ref()
                    .map(|work| self.commands(work))
                    .unwrap_or_default(),
            ),
        ];
        Section::filled(sections)
    }

    fn losses(&self, run: &Run) -> Vec<Block> {
        let Some(command) = run.checkpoints.rescue(&self.state.name) else {
            return Vec::new();
        };
        let line = format!(
            "{} lost what you had not committed. To bring it back:",
            count(run.checkpoints.discarded.len(), "file")
        );
        vec![
            Block::Line(Tone::Urgent, line),
            Block::Commands(vec![command]),
        ]
    }

    fn findings(&self, run: &Run) -> Vec<Block> {
        let findings = self
            .project
            .proof
            .as_ref()
            .map_or_else(|| self.state.findings(), |it| it.findings.clone());
        let mut blocks: Vec<_> = findings
            .iter()
            .map(|it| {
                Block::Line(
                    Tone::of_level(it.level),
                    format!("{}: {it}", it.level.label()),
                )
            })
            .collect();
        blocks.extend(
            run.checkpoints
                .warning
                .iter()
                .map(|it| Block::Line(Tone::Plain, format!("note: {it}"))),
        );
        if findings.iter().any(|it| it.level > FindingLevel::Note)
            && let Some(answer) = Block::quote(&run.phase.answer)
        {
            blocks.extend([
                Block::Line(Tone::Quiet, "Asked about this, the session said:".into()),
                answer,
            ]);
        }
        blocks
    }

    fn question(&self) -> Vec<Block> {
        let Some(hold) = &self.project.hold else {
            return Vec::new();
        };
        let detail = match self.state.hold().map(|hold| &hold.cause) {
            Some(Cause::Finding) => Some(Block::Line(
                Tone::Plain,
                "Accept the findings above, or send the work back:".into(),
            )),
            _ => Block::quote(&hold.detail),
        };
        detail
            .into_iter()
            .chain([Block::Commands(hold.commands.clone())])
            .collect()
    }

    fn for_person(&self) -> Vec<Block> {
        let todos = self.project.for_person.iter().cloned();
        todos.map(|todo| Block::Line(Tone::Plain, todo)).collect()
    }

    fn check(&self, run: &Run) -> Vec<Block> {
        let audit = &run.phase.audit;
        let commands = self.state.checks();
        if commands.is_empty() {
            return vec![Block::Line(
                Tone::Warning,
                "None was set, so nothing but the session's word speaks for the work.".into(),
            )];
        }
        let before = match &audit.baseline {
            Baseline::Taken { run: Some(run), .. } => Some(result(run)),
            Baseline::Taken { run: None, .. } => Some("could not be run".into()),
            Baseline::NotTaken | Baseline::PutOff => None,
        };
        let mut blocks = vec![Block::Commands(
            commands.iter().map(ToString::to_string).collect(),
        )];
        blocks.extend(before.map(|it| Block::Line(Tone::Plain, format!("Before: {it}"))));
        blocks.extend(
            audit
                .last_check
                .iter()
                .map(|it| Block::Line(Tone::Plain, format!("After: {}", result(it)))),
        );
        let failure = run.failure().filter(|_| self.project.hold.is_none());
        blocks.extend(
            failure.and_then(|(_, output)| Block::quote(last_lines(output, FAILURE_BYTES))),
        );
        blocks
    }

    fn landed(&self) -> Option<&QueueEntry> {
        self.state.entry.as_ref().filter(|it| it.has_landed())
    }

    fn place(&self) -> Vec<Block> {
        let (folder, branch) = match self.landed() {
            Some(entry) => (
                &*entry.terms.repository,
                Some(&self.state.config.queue.branch),
            ),
            None => (
                self.state.folder(),
                self.work.as_ref().and_then(|it| it.branch.as_ref()),
            ),
        };
        let commits: Vec<_> = self
            .history
            .phases
            .iter()
            .flat_map(|it| &it.commits)
            .map(|it| short(it))
            .collect();
        let parts = [
            Some(folder.display().to_string()),
            branch.map(|name| format!("on the branch {name}")),
            (!commits.is_empty()).then(|| {
                format!(
                    "in {} {}",
                    if commits.len() == 1 {
                        "commit"
                    } else {
                        "commits"
                    },
                    commits.join(" ")
                )
            }),
        ];
        vec![Block::Line(
            Tone::Plain,
            Vec::from_iter(parts.into_iter().flatten()).join(", "),
        )]
    }

    fn commands(&self, work: &Work) -> Vec<Block> {
        if work.files.is_empty() {
            return Vec::new();
        }
        let diff = command_line("diff", &self.state.name);
        let restore = command_line("restore", &self.state.name);
        let see = if work.is_latest {
            diff
        } else {
            format!("{diff} --from {} --to {}", work.from, work.to)
        };
        // Its worktree is gone, so there are no files to undo it in.
        if self.landed().is_some() {
            return vec![
                Block::Line(Tone::Quiet, "To see it:".into()),
                Block::Commands(vec![see]),
            ];
        }
        let is_committed = self
            .history
            .phases
            .last()
            .is_some_and(|it| !it.commits.is_empty());
        let undo = if is_committed {
            "To undo it in the files, leaving the commits:"
        } else {
            "To undo it:"
        };
        let steps = [
            Some(("To see it:", see)),
            (!is_committed && work.branch.is_some()).then(|| {
                (
                    "To keep it as a branch:",
                    format!("{restore} {} --branch NAME", work.to),
                )
            }),
            Some((undo, format!("{restore} start"))),
        ];
        let blocks = |(label, command): (&str, String)| {
            [
                Block::Line(Tone::Quiet, label.into()),
                Block::Commands(vec![command]),
            ]
        };
        steps.into_iter().flatten().flat_map(blocks).collect()
    }
}

fn result(run: &CheckRun) -> String {
    let outcome = if run.passed { "passed" } else { "failed" };
    let counts = run
        .summary
        .counts
        .map_or("not counted".into(), |it| it.to_string());
    match &run.summary.failing[..] {
        [] => format!("{outcome} ({counts})"),
        names => format!("{outcome} ({counts}): {}", clip(&names.join(", "), 200)),
    }
}

fn files(work: &Work) -> Vec<Block> {
    if work.files.is_empty() {
        return vec![Block::Line(Tone::Warning, "None.".into())];
    }
    let row = |file: &FileChange| {
        let role = if file.is_harness {
            "part of the check"
        } else {
            ""
        };
        [
            Cell::new(&file.path),
            Cell::new(file.kind.to_string()),
            Cell::new(format!("+{} -{}", file.insertions, file.deletions)),
            Cell::new(role),
        ]
    };
    let rows = work.files.iter().take(LISTED_FILES).map(row).collect();
    let mut blocks = vec![Block::Table(Table::new(
        "",
        ["File", "Change", "Lines", "Note"],
        rows,
    ))];
    let more = work.files.len().saturating_sub(LISTED_FILES) + work.unlisted;
    blocks.extend(
        (more > 0).then(|| Block::Line(Tone::Quiet, format!("And {}.", count(more, "more file")))),
    );
    // A new test takes nothing away from the check, so only the others need reading.
    let changed_means = work.files.iter().filter(|it| {
        it.is_harness
            && (it.kind != ChangeKind::Added
                || !audit::is_test(&it.path)
                || audit::is_plugin(&it.path))
    });
    for file in changed_means.take(SHOWN_DIFFS) {
        let mut lines: Vec<_> = file
            .hunks
            .iter()
            .flat_map(|it| it.lines())
            .map(String::from)
            .collect();
        let hidden = lines.len().saturating_sub(SHOWN_DIFF_LINES);
        lines.truncate(SHOWN_DIFF_LINES);
        lines.extend((hidden > 0).then(|| format!("@@ {} @@", count(hidden, "more line"))));
        blocks
            .extend((!lines.is_empty()).then(|| Block::Diff(file.path.clone(), lines.join("\n"))));
    }
    blocks
}
