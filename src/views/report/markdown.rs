//! The report as Markdown.

use super::tables::{Cell, Table};
use super::{Report, Story};
use crate::model::text::{escape_markdown, inert, one_line, span};

impl Report {
    pub fn markdown(&self) -> String {
        let mut blocks = vec![
            format!("# {}", escape_markdown(&self.title())),
            self.dateline(),
        ];
        blocks.extend(self.stories.iter().flat_map(story));
        blocks.join("\n\n") + "\n"
    }
}

fn story(story: &Story) -> Vec<String> {
    let mut blocks = vec![
        format!("## {}", escape_markdown(&story.name())),
        format!("Outcome: {}", escape_markdown(&story.project.outcome())),
    ];
    blocks.extend(
        story
            .task()
            .map(|task| format!("Task: {}", escape_markdown(&task))),
    );
    if let Some(hold) = &story.project.hold {
        let detail = escape_markdown(&inert(hold.detail.trim()));
        let quoted: Vec<_> = detail
            .lines()
            .map(|line| format!("> {}  ", line.trim()))
            .collect();
        let commands: Vec<_> = hold
            .commands
            .iter()
            .map(|it| format!("    {}", one_line(it)))
            .collect();
        blocks.extend([quoted.join("\n"), commands.join("\n")]);
    }
    let (labels, figures): (Vec<_>, Vec<_>) = story.figures().into_iter().unzip();
    blocks.push(grid(&labels, [figures]));
    let totals = story.history.timeline.totals(story.now).into_iter();
    let totals: Vec<_> = totals
        .map(|(doing, total)| format!("{} {}", span(total), doing.label()))
        .collect();
    blocks.extend((!totals.is_empty()).then(|| format!("Time: {}.", totals.join(", "))));
    blocks.extend(story.tables().iter().map(table));
    blocks.retain(|block| !block.is_empty());
    blocks
}

fn table(table: &Table) -> String {
    let rows = table.rows.iter().map(|row| row.iter().map(cell).collect());
    format!("### {}\n\n{}", table.title, grid(&table.headings, rows))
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
