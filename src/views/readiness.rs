//! What `queue check` has found. Serialized, this is `queue check --json`, so its keys must not change.

use serde::Serialize;

use super::Tone;
use crate::model::ProjectName;
use crate::model::text::{count, dollars, inert, last_lines, one_line};
use crate::proof::landing::{CheckStart, Rehearsal};

const OUTPUT_BYTES: usize = 1500;

/// Whether the night can begin.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Evening {
    pub tasks: Vec<Readiness>,
}

/// Whether one task can start, and has what it needs.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Readiness {
    pub name: ProjectName,
    /// Each would stop it in the night.
    pub problems: Vec<String>,
    pub warnings: Vec<String>,
    /// What is as it should be.
    pub notes: Vec<String>,
    pub questions: Vec<String>,
    /// What it cost to read the task for questions, in US dollars.
    pub cost: f64,
}

impl Readiness {
    pub fn note_rehearsal(&mut self, rehearsal: &Rehearsal) {
        let with_output =
            |words: String, output: &str| format!("{words}:\n{}", last_lines(output, OUTPUT_BYTES));
        let checks = match rehearsal {
            Rehearsal::SetUpFails(output) => {
                return self
                    .problems
                    .push(with_output("its set-up fails".into(), output));
            }
            Rehearsal::Checks(checks) => checks,
        };
        if checks.is_empty() {
            self.warnings
                .push("it has no check, so it will end \"done, not verified\"".into());
        }
        for (command, start) in checks {
            let check = format!("`{}`", one_line(command));
            match start {
                CheckStart::FailsTests(counts) => self.notes.push(format!("{check} fails now ({counts}), and must pass at the end")),
                CheckStart::Fails(output) => self.notes.push(format!(
                    "{check} fails now, and must pass at the end. It ends with:\n{}",
                    last_lines(output, OUTPUT_BYTES / 3)
                )),
                CheckStart::LacksScript => self.warnings.push(format!("{check} calls a script that is not there, so the task must write it")),
                CheckStart::Passes => self.notes.push(format!("{check} passes already, so only a new test can verify the work")),
                CheckStart::MissesCode => self.warnings.push(format!(
                    "{check} passes even with every source file emptied, so it does not reach the code, and may verify nothing"
                )),
                CheckStart::CannotStart(output) => self.problems.push(with_output(format!("{check} cannot start"), output)),
                CheckStart::TimesOut => self.problems.push(format!("{check} does not end within verifyTimeout")),
            }
        }
    }

    fn label(&self) -> (&'static str, Tone) {
        match (&self.problems[..], &self.questions[..]) {
            ([], []) => ("ready", Tone::Good),
            ([], _) => ("has a question", Tone::Warning),
            _ => ("cannot start", Tone::Urgent),
        }
    }
}

impl Evening {
    pub fn can_start(&self) -> bool {
        self.tasks.iter().all(|task| task.problems.is_empty())
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let mut told = Vec::new();
        for task in &self.tasks {
            let (label, tone) = task.label();
            lines.push(format!("{} · {}", task.name, tone.paint(label)));
            let kinds = [
                ("problem: ", &task.problems),
                ("warning: ", &task.warnings),
                ("", &task.notes),
                ("question: ", &task.questions),
            ];
            for (kind, text) in kinds
                .iter()
                .flat_map(|(kind, all)| all.iter().map(move |text| (kind, text)))
            {
                // Tasks that share a set-up share its output.
                let shown = match text.split_once(":\n") {
                    Some((heading, _)) if told.contains(&text) => format!("{heading}, as above"),
                    _ => text.clone(),
                };
                told.push(text);
                lines.push(format!("  {kind}{}", inert(&shown).replace('\n', "\n    ")));
            }
        }
        lines.extend([String::new(), self.headline()]);
        lines
    }

    fn headline(&self) -> String {
        let stopped = self
            .tasks
            .iter()
            .filter(|task| !task.problems.is_empty())
            .count();
        let all = count(self.tasks.len(), "task");
        let mut headline = match stopped {
            0 => format!("{all} can start."),
            _ => format!("{stopped} of {all} cannot start."),
        };
        let cost: f64 = self.tasks.iter().map(|task| task.cost).sum();
        if cost > 0.0 {
            let questions = self.tasks.iter().map(|task| task.questions.len()).sum();
            headline += &format!(
                " Reading them cost {}, and raised {}.",
                dollars(cost),
                count(questions, "question")
            );
        }
        headline
    }
}
