//! The report for a terminal.

use anstyle::Style;

use super::sections::{Passage, ReportSection};
use super::tables::{Cell, Table};
use super::{NightReport, RunReport, RunStory};
use crate::model::text::{inert, one_line};
use crate::views::Tone;
use crate::views::layout::{self, Column, quote, wrap};

const BOLD: Style = Style::new().bold();

impl RunReport {
    pub fn text(&self, width: usize) -> Vec<String> {
        let mut lines = vec![Tone::Quiet.paint(format!("{}, {}", self.title(), self.dateline()))];
        lines.extend(self.stories.iter().flat_map(|told| story(told, width)));
        lines
    }
}

impl NightReport {
    pub fn text(&self, width: usize) -> Vec<String> {
        let mut lines =
            vec![Tone::Quiet.paint(format!("{}, {}", Self::TITLE, self.report.dateline()))];
        lines.extend(wrap(&self.headline(), width));
        for ReportSection { title, blocks } in self.all_sections() {
            lines.extend(section(title, &blocks, width));
        }
        lines
    }
}

fn section(title: &str, blocks: &[Passage], width: usize) -> Vec<String> {
    let mut lines = vec![String::new(), format!("{BOLD}{title}{BOLD:#}")];
    lines.extend(blocks.iter().flat_map(|part| block(part, width)));
    lines
}

fn story(story: &RunStory, width: usize) -> Vec<String> {
    let mut lines = vec![String::new()];
    let (_, tone) = story.project.label();
    let outcome = format!("{}: {}", story.name(), story.project.outcome());
    for line in wrap(&outcome, width) {
        lines.push(format!("{BOLD}{}{BOLD:#}", tone.paint(line)));
    }
    for ReportSection { title, blocks } in story.sections() {
        lines.extend(section(title, &blocks, width));
    }
    let figures = story.figures().into_iter();
    let figures = Vec::from_iter(figures.map(|(label, figure)| format!("{label} {figure}")));
    let mut timeline = vec![Passage::plain(figures.join(" · "))];
    timeline.extend(story.time_spent().map(Passage::plain));
    lines.extend(section("Timeline", &timeline, width));
    for table in story.tables() {
        lines.extend(section(table.title, &[Passage::Table(table)], width));
    }
    lines
}

fn block(block: &Passage, width: usize) -> Vec<String> {
    match block {
        Passage::Line(tone, text) => {
            let lines = wrap(&one_line(text), width.saturating_sub(4));
            let indents = ["  "].into_iter().chain(std::iter::repeat("    "));
            let indented = |(indent, line)| format!("{indent}{}", tone.paint(line));
            indents.zip(lines).map(indented).collect()
        }
        Passage::Quote(text) => quote(text, width),
        // Not wrapped, so that each can be pasted.
        Passage::Commands(commands) => commands
            .iter()
            .map(|command| format!("  {}", inert(command).replace('\n', " ")))
            .collect(),
        Passage::Diff(path, hunks) => {
            let bar = Tone::Quiet.paint("│");
            let line = |line: &str| format!("  {bar} {}", Tone::of_diff_line(line).paint(line));
            let mut lines = vec![String::new(), format!("  {}", one_line(path))];
            lines.extend(inert(hunks).lines().map(line));
            lines
        }
        Passage::Table(rows) => table(rows, width),
    }
}

fn table(table: &Table, width: usize) -> Vec<String> {
    let headings = table.headings.iter();
    let columns = Vec::from_iter(headings.map(|heading| Column::words(heading, width * 2 / 3)));
    let cell = |cell: &Cell| {
        (
            cell.link.as_ref().unwrap_or(&cell.text).clone(),
            Tone::Plain,
        )
    };
    let rows = Vec::from_iter(
        table
            .rows
            .iter()
            .map(|row| Vec::from_iter(row.iter().map(cell))),
    );
    let lines = layout::table(&columns, &rows, usize::MAX).into_iter();
    lines.map(|line| format!("  {line}")).collect()
}
