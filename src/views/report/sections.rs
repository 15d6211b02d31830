//! The sections of a run's report, in the order in which a person decides. CSV has none of them.

use super::RunStory;
use super::tables::{Cell, Table};
use crate::model::checkpoints::Stray;
use crate::model::proof::{Baseline, CheckRun, Finding};
use crate::model::proof::{Proof, tests_that_show};
use crate::model::queue::QueueEntry;
use crate::model::text::{clip, count, dollars, last_lines};
use crate::model::{AgentKind, Cause, Run};
use crate::proof::audit::{FileChange, Work};
use crate::views::Tone;
use crate::views::describe::{clock, short};
use crate::views::history::{PhaseHistory, Shift};

pub(super) const STRAYS: &str = "Your checkout was changed";
const LISTED_TESTS: usize = 20;
const LISTED_FILES: usize = 40;
const SHOWN_DIFFS: usize = 10;
const SHOWN_DIFF_LINES: usize = 60;
const FAILURE_BYTES: usize = 1000;

/// A titled part of a report.
pub(super) struct ReportSection {
    pub title: &'static str,
    pub blocks: Vec<Passage>,
}

/// A piece of a section. It has no markup, so that each format can escape it in its own way.
pub(super) enum Passage {
    /// One line, which may hold foreign text.
    Line(Tone, String),
    /// Somebody's words.
    Quote(String),
    Commands(Vec<String>),
    /// A file's path, and hunks of its diff.
    Diff(String, String),
    Table(Table),
}

impl ReportSection {
    /// Leaves out those with nothing in them.
    pub fn filled(all: impl IntoIterator<Item = (&'static str, Vec<Passage>)>) -> Vec<Self> {
        let filled = all.into_iter().filter(|(_, blocks)| !blocks.is_empty());
        filled
            .map(|(title, blocks)| Self { title, blocks })
            .collect()
    }
}

impl Passage {
    pub fn plain(text: impl Into<String>) -> Self {
        Self::Line(Tone::Plain, text.into())
    }

    /// Nothing, if there are no rows.
    pub fn table<const N: usize>(headings: [&'static str; N], rows: Vec<[Cell; N]>) -> Vec<Self> {
        Vec::from_iter((!rows.is_empty()).then(|| Self::Table(Table::new("", headings, rows))))
    }

    pub fn quote(text: &str) -> Option<Self> {
        (!text.trim().is_empty()).then(|| Self::Quote(text.trim().into()))
    }
}

impl RunStory {
    pub(super) fn sections(&self) -> Vec<ReportSection> {
        let Some(run) = self.state.run.latest() else {
            return Vec::new();
        };
        let work = self.work.as_ref();
        ReportSection::filled([
            ("Your uncommitted work was discarded", self.losses(run)),
            (STRAYS, self.strays()),
            ("Proof", self.proof()),
            ("Findings", self.findings(run)),
            ("Waiting for you", self.question()),
            ("The plan leaves these to you", self.for_person()),
            ("Task", self.request()),
            ("The session says", self.accounts(self.has_grave_finding())),
            ("Agents", self.agents()),
            ("Check", self.check(run)),
            ("Files changed", work.map(files).unwrap_or_default()),
            ("Where", self.place()),
            ("Commands", self.commands()),
        ])
    }

    /// For a task on the night's page, which has its diff and its commands apart.
    pub(super) fn review_sections(&self) -> Vec<ReportSection> {
        let run = self.state.run.latest();
        let begun = run.filter(|run| run.has_had_turn());
        ReportSection::filled([
            ("Task", self.request()),
            ("Proof", self.proof()),
            (
                "Findings",
                begun.map(|run| self.findings(run)).unwrap_or_default(),
            ),
            ("The plan leaves these to you", self.for_person()),
            ("The session says", self.accounts(self.has_grave_finding())),
            ("Agents", self.agents()),
            (
                "Check",
                begun.map(|run| self.check(run)).unwrap_or_default(),
            ),
        ])
    }

    fn losses(&self, run: &Run) -> Vec<Passage> {
        let losses = &run.checkpoints.losses;
        let rescue = losses.rescue(&self.state.command_line("restore"));
        with_remedy(losses.sentences(), "To bring it back:", rescue)
    }

    /// Nothing, if the usual agent did it all.
    fn agents(&self) -> Vec<Passage> {
        let shifts = &self.history.shifts;
        let line = |shift: &Shift| {
            Passage::plain(format!(
                "{} from {}: {}, {}",
                crate::agents::profile(shift.agent).name,
                clock(shift.from, self.now),
                count(shift.turns, "turn"),
                dollars(shift.cost)
            ))
        };
        let is_usual = shifts
            .iter()
            .all(|shift| shift.agent == AgentKind::default());
        shifts.iter().filter(|_| !is_usual).map(line).collect()
    }

    pub(super) fn strays(&self) -> Vec<Passage> {
        let name = &self.state.name;
        let told = |stray: &Stray| {
            let mut sentences = vec![format!("In {name}, {}.", stray.title())];
            sentences.extend(stray.sentences());
            with_remedy(
                sentences,
                "If that was not your own doing, undo it:",
                stray.undo(&self.state.command_line("restore")),
            )
        };
        let runs = self.state.run.latest().into_iter();
        runs.flat_map(|run| &run.checkpoints.strays)
            .flat_map(told)
            .collect()
    }

    fn proof(&self) -> Vec<Passage> {
        let Some(proof) = &self.project.proof else {
            return Vec::new();
        };
        let mut blocks = Vec::new();
        if proof.doubt().is_some() {
            blocks.extend(
                proof
                    .headline()
                    .map(|why| Passage::Line(Tone::Warning, why)),
            );
        }
        if let Some(lead_in) = tests_that_show(proof.shown_by.len()) {
            blocks.push(Passage::Line(Tone::Good, format!("{lead_in}:")));
            let listed = proof.shown_by.iter().take(LISTED_TESTS);
            let mut lines = Vec::from_iter(listed.map(|test| clip(test, 200)));
            let more = proof.shown_by.len() - lines.len();
            lines.extend((more > 0).then(|| format!("and {more} more")));
            blocks.push(Passage::Quote(lines.join("\n")));
        }
        blocks
    }

    fn has_grave_finding(&self) -> bool {
        let proof = self.project.proof.as_ref();
        proof.is_some_and(|proof| proof.findings.iter().any(Finding::is_grave))
    }

    fn findings(&self, run: &Run) -> Vec<Passage> {
        let findings = match &self.project.proof {
            Some(proof) => proof.findings.clone(),
            None => self.state.findings(),
        };
        let told = self.project.proof.as_ref().and_then(Proof::doubt);
        let mut blocks = Vec::new();
        for finding in findings.iter().filter(|finding| Some(*finding) != told) {
            let text = format!("{}: {finding}", finding.level.label());
            blocks.push(Passage::Line(Tone::of_level(finding.level), text));
        }
        if let Some(warning) = &run.checkpoints.warning {
            blocks.push(Passage::plain(format!("note: {warning}")));
        }
        if self.has_grave_finding()
            && let Some(answer) = Passage::quote(&run.phase.account.answer)
        {
            let lead_in = "Asked about this, the session said:";
            blocks.extend([Passage::Line(Tone::Quiet, lead_in.into()), answer]);
        }
        blocks
    }

    fn question(&self) -> Vec<Passage> {
        let Some(hold) = &self.project.hold else {
            return Vec::new();
        };
        let detail = match self.state.hold().map(|hold| &hold.cause) {
            Some(Cause::Finding) => Some(Passage::plain(
                "Accept the findings above, or send the work back:",
            )),
            _ => Passage::quote(&hold.detail),
        };
        let commands = Passage::Commands(hold.commands.clone());
        detail.into_iter().chain([commands]).collect()
    }

    fn for_person(&self) -> Vec<Passage> {
        self.project.for_person.iter().map(Passage::plain).collect()
    }

    fn check(&self, run: &Run) -> Vec<Passage> {
        let audit = &run.phase.audit;
        let commands = Vec::from_iter(self.state.checks().iter().map(ToString::to_string));
        let mut blocks = self.checks_of_phases();
        let last_phase = self.history.phases.last();
        let is_in_table =
            !blocks.is_empty() && last_phase.is_some_and(|phase| phase.before.is_some());
        if !blocks.is_empty() {
            blocks.push(Passage::plain(format!("The check of {}:", run.phase.name)));
        }
        if commands.is_empty() {
            let text = "None was set, so nothing but the session's word speaks for the work.";
            blocks.push(Passage::Line(Tone::Warning, text.into()));
            return blocks;
        }
        blocks.push(Passage::Commands(commands));
        if !is_in_table && let Baseline::Taken { run, .. } = &audit.baseline {
            let before = run.as_ref().map_or("could not be run".into(), result);
            blocks.push(Passage::plain(format!("Before: {before}")));
        }
        if !is_in_table && let Some(check) = &audit.last_check {
            blocks.push(Passage::plain(format!("After: {}", result(check))));
        }
        let mut runs = audit.baseline.run().into_iter().chain(&audit.last_check);
        if runs.any(|run| run.summary.was_unconfined) {
            let why = if self.state.config.confinement.enabled {
                "this system cannot do that"
            } else {
                "confinement.enabled is false"
            };
            let text = format!("It was not confined, since {why}.");
            blocks.push(Passage::Line(Tone::Quiet, text));
        }
        if let Some((_, output)) = run.failure().filter(|_| self.project.hold.is_none()) {
            blocks.extend(Passage::quote(last_lines(output, FAILURE_BYTES)));
        }
        blocks
    }

    /// How the check did in each phase, if there were several.
    fn checks_of_phases(&self) -> Vec<Passage> {
        let phases = &self.history.phases;
        if phases.len() < 2 {
            return Vec::new();
        }
        let row = |phase: &PhaseHistory| {
            let before = result(phase.before.as_ref()?);
            let after = phase.after.as_ref().map(result).unwrap_or_default();
            Some([&phase.name, &before, &after].map(Cell::new))
        };
        Passage::table(
            ["Phase", "Before", "After"],
            phases.iter().filter_map(row).collect(),
        )
    }

    fn landed(&self) -> Option<&QueueEntry> {
        self.state.entry.as_ref().filter(|entry| entry.has_landed())
    }

    fn place(&self) -> Vec<Passage> {
        let own_branch = self.work.as_ref().and_then(|work| work.branch.as_ref());
        let (folder, branch) = match self.landed() {
            Some(entry) => (
                &*entry.terms.repository,
                Some(&self.state.config.queue.branch).filter(|_| !self.project.cancelled),
            ),
            None => (self.state.folder(), own_branch),
        };
        let mut text = folder.display().to_string();
        text.extend(branch.map(|name| format!(", on the branch {name}")));
        let commits = self.history.phases.iter().flat_map(|phase| &phase.commits);
        match &Vec::from_iter(commits.map(|commit| short(commit)))[..] {
            [] => {}
            [commit] => text += &format!(", in commit {commit}"),
            commits => text += &format!(", in commits {}", commits.join(" ")),
        }
        vec![Passage::plain(text)]
    }

    fn commands(&self) -> Vec<Passage> {
        let Some(work) = self.work.as_ref().filter(|work| !work.files.is_empty()) else {
            return Vec::new();
        };
        let mut blocks = Vec::new();
        let mut offer = |label: &str, command: String| {
            blocks.push(Passage::Line(Tone::Quiet, label.into()));
            blocks.push(Passage::Commands(vec![command]));
        };
        let mut diff = self.state.command_line("diff");
        if !work.is_latest {
            diff += &format!(" --from {} --to {}", work.from, work.to);
        }
        offer("To see it:", diff);
        // A landed task's worktree is gone, so there are no files to undo it in.
        if self.landed().is_some() {
            return blocks;
        }
        let restore = self.state.command_line("restore");
        let undo = format!("{restore} start");
        let last_phase = self.history.phases.last();
        let is_apart = self.state.has_own_worktree() && self.state.entry.is_none();
        let checkout = self.state.config.repo_path.to_string_lossy();
        let merge = shell_words::join(["git", "-C", &checkout, "merge"]);
        if last_phase.is_some_and(|phase| !phase.commits.is_empty()) {
            if let Some(branch) = work.branch.as_ref().filter(|_| is_apart) {
                let branch = shell_words::quote(branch);
                offer(
                    "To merge it into your checkout:",
                    format!("{merge} {branch}"),
                );
            }
            offer("To undo it in the files, leaving the commits:", undo);
            return blocks;
        }
        if work.branch.is_some() {
            let keep = format!("{restore} {} --branch", work.to);
            if is_apart {
                let branch = format!("{}-work", self.state.name.replace(' ', "-"));
                offer(
                    "The session made no commit. To stage its work in your checkout:",
                    format!("{keep} {branch} && {merge} --squash {branch}"),
                );
            } else {
                offer("To keep it as a branch:", format!("{keep} NAME"));
            }
        }
        offer("To undo it:", undo);
        blocks
    }
}

fn result(run: &CheckRun) -> String {
    let outcome = if run.passed { "passed" } else { "failed" };
    let counts = run.summary.counts.map(|counts| counts.to_string());
    let counts = counts.unwrap_or("not counted".into());
    match &run.summary.failing[..] {
        [] => format!("{outcome} ({counts})"),
        names => format!("{outcome} ({counts}): {}", clip(&names.join(", "), 200)),
    }
}

fn files(work: &Work) -> Vec<Passage> {
    if work.files.is_empty() {
        return vec![Passage::Line(Tone::Warning, "None.".into())];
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
    let mut blocks = Passage::table(["File", "Change", "Lines", "Note"], rows);
    let more = work.files.len().saturating_sub(LISTED_FILES) + work.unlisted;
    blocks.extend(
        (more > 0)
            .then(|| Passage::Line(Tone::Quiet, format!("And {}.", count(more, "more file")))),
    );
    // A new test takes nothing away from the check, so only the others need reading.
    let is_worth_reading = |file: &&FileChange| file.is_harness && !file.is_new_test;
    for file in work.files.iter().filter(is_worth_reading).take(SHOWN_DIFFS) {
        let hunks = file.hunks.as_deref().unwrap_or_default();
        let mut lines = Vec::from_iter(hunks.lines().map(String::from));
        let hidden = lines.len().saturating_sub(SHOWN_DIFF_LINES);
        lines.truncate(SHOWN_DIFF_LINES);
        lines.extend((hidden > 0).then(|| format!("@@ {} @@", count(hidden, "more line"))));
        blocks.extend(
            (!lines.is_empty()).then(|| Passage::Diff(file.path.clone(), lines.join("\n"))),
        );
    }
    blocks
}

/// Tells of harm, and gives the command that undoes it if there is one.
fn with_remedy(mut sentences: Vec<String>, lead_in: &str, command: Option<String>) -> Vec<Passage> {
    sentences.extend(command.is_some().then(|| lead_in.into()));
    let lines = sentences
        .into_iter()
        .map(|line| Passage::Line(Tone::Urgent, line));
    lines
        .chain(command.map(|command| Passage::Commands(vec![command])))
        .collect()
}
