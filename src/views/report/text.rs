//! The report for a terminal.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::sections::Block;
use super::tables::Table;
use super::{NightReport, Report, Story};
use crate::model::text::{clip, inert, one_line};
use crate::views::Tone;
use crate::views::layout::{quote, wrap};

const BOLD: Style = Style::new().bold();

impl Report {
    pub fn text(&self, width: usize) -> Vec<String> {
        let mut lines = vec![Tone::Quiet.paint(format!("{}, {}", self.title(), self.dateline()))];
        lines.extend(self.stories.iter().flat_map(|it| story(it, width)));
        lines
    }
}

impl NightReport {
    pub fn text(&self, width: usize) -> Vec<String> {
        let mut lines =
            vec![Tone::Quiet.paint(format!("{}, {}", Self::TITLE, self.report.dateline()))];
        lines.extend(wrap(&self.headline(), width));
        lines.extend(
            self.all_sections()
                .flat_map(|it| section(it.title, &it.blocks, width)),
        );
        lines
    }
}

fn section(title: &str, blocks: &[Block], width: usize) -> Vec<String> {
    let heading = [String::new(), format!("{BOLD}{title}{BOLD:#}")];
    heading
        .into_iter()
        .chain(blocks.iter().flat_map(|it| block(it, width)))
        .collect()
}

fn story(story: &Story, width: usize) -> Vec<String> {
    let outcome = wrap(
        &format!("{}: {}", story.name(), story.project.outcome()),
        width,
    )
    .into_iter();
    let mut lines = vec![String::new()];
    lines.extend(
        outcome.map(|line| format!("{BOLD}{}{BOLD:#}", story.project.label().1.paint(line))),
    );
    let mut add = |title: &str, blocks: &[Block]| lines.extend(section(title, blocks, width));
    story
        .sections()
        .iter()
        .for_each(|section| add(section.title, &section.blocks));
    let figures: Vec<_> = story
        .figures()
        .iter()
        .map(|(label, figure)| format!("{label} {figure}"))
        .collect();
    let timeline = [Some(figures.join(" · ")), story.time_spent()]
        .into_iter()
        .flatten();
    add(
        "Timeline",
        &timeline
            .map(|line| Block::Line(Tone::Plain, line))
            .collect::<Vec<_>>(),
    );
    story
        .tables()
        .into_iter()
        .for_each(|table| add(table.title, &[Block::Table(table)]));
    lines
}

fn block(block: &Block, width: usize) -> Vec<String> {
    match block {
        Block::Line(tone, text) => {
            let lines = wrap(&one_line(text), width.saturating_sub(4))
                .into_iter()
                .enumerate();
            lines
                .map(|(place, line)| {
                    format!(
                        "{}{}",
                        if place == 0 { "  " } else { "    " },
                        tone.paint(line)
                    )
                })
                .collect()
        }
        Block::Quote(text) => quote(text, width),
        // Not wrapped, so that each can be pasted.
        Block::Commands(commands) => commands
            .iter()
            .map(|it| format!("  {}", inert(it).replace('\n', " ")))
            .collect(),
        Block::Diff(path, hunks) => {
            let line = |line: &str| {
                format!(
                    "  {} {}",
                    Tone::Quiet.paint("│"),
                    Tone::of_diff_line(line).paint(line)
                )
            };
            [String::new(), format!("  {}", one_line(path))]
                .into_iter()
                .chain(inert(hunks).lines().map(line))
                .collect()
        }
        Block::Table(it) => table(it, width),
    }
}

fn table(table: &Table, width: usize) -> Vec<String> {
    let headings: Vec<_> = table.headings.iter().map(ToString::to_string).collect();
    let rows = table.rows.iter().map(|row| {
        row.iter()
            .map(|it| it.link.clone().unwrap_or(it.text.clone()))
            .collect()
    });
    let rows: Vec<Vec<String>> = [headings].into_iter().chain(rows).collect();
    let widest = |column: usize| {
        rows.iter()
            .map(|row| row[column].width())
            .max()
            .unwrap_or(0)
            .min(width * 2 / 3)
    };
    let widths: Vec<_> = (0..table.headings.len()).map(widest).collect();
    let line = |(place, row): (usize, &Vec<String>)| {
        let cell = |(text, &width): (&String, &usize)| {
            let text = clip(text, width);
            format!("  {text}{}", " ".repeat(width.saturating_sub(text.width())))
        };
        let text: String = row.iter().zip(&widths).map(cell).collect();
        if place == 0 { Tone::Quiet } else { Tone::Plain }.paint(text.trim_end())
    };
    rows.iter().enumerate().map(line).collect()
}
