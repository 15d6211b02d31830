//! What the judge and the sessions have cost. Serialized, this is `costs --json`.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use serde::Serialize;

use super::Tone;
use super::layout::{Column, table};
use super::overview::Cost;
use crate::model::config::Api;
use crate::model::judge::budget::{CostLimits, Period};
use crate::model::text::dollars;
use crate::model::{Time, World};

/// The spending of every project, and the judge's limits, in US dollars.
#[derive(Debug, Serialize)]
pub struct Costs {
    total: Cost,
    today: Allowance,
    week: Allowance,
    month: Allowance,
    projects: Vec<ProjectCosts>,
}

/// The judge's spending in a calendar period, in UTC.
#[derive(Debug, Serialize)]
struct Allowance {
    judge: f64,
    limit: Option<f64>,
}

#[derive(Debug, Default, Serialize)]
struct ProjectCosts {
    name: String,
    #[serde(flatten)]
    total: Cost,
    /// The judge's cost on each of the last three months' days.
    days: BTreeMap<NaiveDate, f64>,
}

impl Costs {
    pub fn of(world: &World, api: &Api, now: Time) -> Self {
        let mut projects: BTreeMap<&str, ProjectCosts> = BTreeMap::new();
        let living = world
            .projects
            .iter()
            .map(|(name, state)| (name, &state.spend));
        for (name, spend) in living.chain(&world.past_spend) {
            projects.entry(name).or_default().total.session += spend;
        }
        for (name, day, usd) in world.budget.by_day() {
            projects.entry(name).or_default().days.insert(day, usd);
        }
        for (name, project) in &mut projects {
            project.name = (*name).into();
            project.total.judge = world.budget.spent(Some(name));
        }
        let allowance = |(period, limit)| Allowance {
            judge: world.budget.spent_during(None, period, now),
            limit,
        };
        let [today, week, month] = CostLimits::overall(api).ceilings.map(allowance);
        let total = Cost {
            judge: world.budget.spent(None),
            session: projects
                .values()
                .fold(0.0, |sum, project| sum + project.total.session),
        };
        let projects = projects.into_values().collect();
        Self {
            total,
            today,
            week,
            month,
            projects,
        }
    }

    pub fn lines(&self, width: usize) -> Vec<String> {
        let columns = [
            Column::words("PROJECT", width / 2),
            Column::number("SESSION"),
            Column::number("JUDGE"),
            Column::number("TOTAL"),
        ];
        let row = |name: &str, cost: Cost| {
            let [session, judge, total] = [cost.session, cost.judge, cost.total()].map(dollars);
            [name.into(), session, judge, total].map(|text| (text, Tone::Plain))
        };
        let projects = self.projects.iter();
        let mut rows = Vec::from_iter(projects.map(|project| row(&project.name, project.total)));
        rows.push(row("all projects", self.total));
        let mut lines = table(&columns, &rows, width);
        lines.push(String::new());
        lines.extend(self.allowances(width));
        lines.push(String::new());
        let caveat = "Session costs are tokens at API prices; a subscription is not billed them.";
        lines.push(Tone::Quiet.paint(caveat));
        lines
    }

    fn allowances(&self, width: usize) -> Vec<String> {
        let columns = [
            Column::words("JUDGE (UTC)", 12),
            Column::number("SPENT"),
            Column::number("LIMIT"),
        ];
        let row = |(period, allowance): (Period, &Allowance)| {
            let limit = allowance.limit.map_or("none".into(), dollars);
            [period.to_string(), dollars(allowance.judge), limit].map(|text| (text, Tone::Plain))
        };
        let periods = [
            (Period::Day, &self.today),
            (Period::Week, &self.week),
            (Period::Month, &self.month),
        ];
        table(&columns, &periods.map(row), width)
    }
}
