//! The report as Markdown.

use super::sections::{Passage, ReportSection};
use super::tables::{Cell, Table};
use super::{NightReport, RunReport, RunStory};
use crate::model::text::{escape_markdown, inert, one_line};

impl RunReport {
    pub fn markdown(&self) -> String {
        let mut blocks = vec![
            format!("# {}", escape_markdown(&self.title())),
            self.dateline(),
        ];
        blocks.extend(self.stories.iter().flat_map(story));
        blocks.join("\n\n") + "\n"
    }
}

impl NightReport {
    pub fn markdown(&self) -> String {
        let mut blocks = vec![
            format!("# {}", Self::TITLE),
            self.report.dateline(),
            escape_markdown(&self.headline()),
        ];
        blocks.extend(self.all_sections().map(section));
        blocks.join("\n\n") + "\n"
    }
}

fn section(section: ReportSection) -> String {
    let blocks = section
        .blocks
        .iter()
        .map(block)
        .filter(|text| !text.is_empty());
    blocks.fold(format!("### {}", section.title), |text, block| {
        format!("{text}\n\n{block}")
    })
}

fn story(story: &RunStory) -> Vec<String> {
    let mut blocks = vec![
        format!("## {}", escape_markdown(&story.name())),
        format!("Outcome: {}", escape_markdown(&story.project.outcome())),
    ];
    blocks.extend(story.sections().into_iter().map(section));
    blocks.push("### Timeline".into());
    let (labels, figures): (Vec<_>, Vec<_>) = story.figures().into_iter().unzip();
    blocks.push(grid(&labels, [figures]));
    blocks.extend(story.time_spent());
    blocks.extend(story.tables().iter().map(table));
    blocks.retain(|block| !block.is_empty());
    blocks
}

fn block(block: &Passage) -> String {
    match block {
        Passage::Line(_, text) => escape_markdown(&one_line(text)),
        Passage::Quote(text) => {
            let text = escape_markdown(&inert(text));
            Vec::from_iter(text.lines().map(|line| format!("> {}  ", line.trim()))).join("\n")
        }
        Passage::Commands(commands) => fenced("sh", &commands.join("\n")),
        Passage::Diff(path, hunks) => format!(
            "{}:\n\n{}",
            escape_markdown(&one_line(path)),
            fenced("diff", hunks)
        ),
        Passage::Table(table) => rows(table),
    }
}

/// The fence is longer than any in the text, so the text cannot end it.
fn fenced(language: &str, text: &str) -> String {
    let longest = text
        .split(|mark| mark != '`')
        .map(str::len)
        .max()
        .unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", inert(text))
}

fn table(table: &Table) -> String {
    format!("### {}\n\n{}", table.title, rows(table))
}

fn rows(table: &Table) -> String {
    grid(
        &table.headings,
        table.rows.iter().map(|row| row.iter().map(cell).collect()),
    )
}

fn cell(cell: &Cell) -> String {
    let text = escape_markdown(&cell.text);
    match &cell.link {
        Some(link) => format!("[{text}](<{}>)", link.replace('|', "%7C")),
        None => text,
    }
}

fn grid(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let head = format!(
        "| {} |\n{}|",
        headings.join(" | "),
        "|---".repeat(headings.len())
    );
    rows.into_iter()
        .fold(head, |grid, row| format!("{grid}\n| {} |", row.join(" | ")))
}
