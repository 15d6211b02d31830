//! Reads Ralph's `prd.json` and Taskmaster's `tasks.json`. Each story or task is a phase.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::{NAME_COLUMNS, ParsedPhase, ParsedPlan};
use crate::config::document::{JsonFile, JsonNode, JsonValue, same_word};
use crate::config::{Loaded, Problem};
use crate::model::plan::{Checkbox, Format, Role};
use crate::model::text::{clip, one_line};

/// All of Taskmaster's tags share one file, which grows far beyond a plan that a person writes.
pub const MOST_MEGABYTES: u64 = 16;
/// Keys that say how far the work is, and not what it is.
const BOOKKEEPING: [&str; 8] = [
    "passes",
    "status",
    "priority",
    "dependencies",
    "dependsOn",
    "updatedAt",
    "parentId",
    "expansionPrompt",
];

#[derive(Clone, Copy, PartialEq)]
enum ItemStatus {
    Open,
    Done,
    /// Deferred or cancelled, or waiting for one that is.
    SetAside,
}

struct Item<'a> {
    node: &'a JsonNode,
    title: String,
    progress: ItemStatus,
}

struct JsonPlanReader<'a> {
    path: &'a Path,
    reading: ParsedPlan,
    warnings: Vec<Problem>,
}

pub fn is_json(path: &Path, text: &str) -> bool {
    let mut marks = text.chars().filter(|mark| !mark.is_whitespace());
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    matches!(extension.to_str(), Some("json" | "jsonc"))
        || matches!(
            (marks.next(), marks.next()),
            (Some('{'), Some('"')) | (Some('['), Some('{'))
        )
}

pub fn read(path: &Path, text: &str, tag: Option<&str>) -> Result<Loaded<ParsedPlan>, Problem> {
    let root = JsonFile::parse(path, text)?.root;
    let mut reader = JsonPlanReader {
        path,
        reading: ParsedPlan::default(),
        warnings: Vec::new(),
    };
    let tags = tags(path, &root, tag);
    if let Some(stories) = root.get("userStories") {
        reader.reading.format = Format::Stories;
        describe(&mut reader.reading.background, &root, "", &["userStories"]);
        reader.add_all(stories.items())?;
    } else if let Some(((tag, tasks), others)) = tags.split_first() {
        reader.reading.tag = Some((*tag).into());
        reader.reading.format = Format::Tasks;
        reader.add_all(tasks.items())?;
        for (tag, tasks) in others {
            reader.pass_over(tag, tasks);
        }
    } else {
        let message = "this JSON is neither a prd.json with \"userStories\" nor a Taskmaster \
                       file with \"tasks\"; give one of those, or a Markdown plan";
        return Err(Problem::new(path, message).at(root.line));
    }
    Ok(Loaded {
        value: reader.reading,
        warnings: reader.warnings,
    })
}

/// The file in which Taskmaster keeps the current tag of this plan.
pub fn tag_file(plan: &Path) -> Option<PathBuf> {
    let folder = dunce::canonicalize(plan.parent()?.join("..")).ok()?;
    Some(folder.join("state.json")).filter(|file| folder.ends_with(".taskmaster") || file.exists())
}

/// Taskmaster's lists by tag, the one in use first.
fn tags<'a>(path: &Path, root: &'a JsonNode, pinned: Option<&str>) -> Vec<(&'a str, &'a JsonNode)> {
    let list = |node: &'a JsonNode| {
        let tasks = node.get("tasks")?;
        let is_task = |task: &JsonNode| task.get("id").is_some() && task.get("title").is_some();
        let is_list =
            matches!(&tasks.content, JsonValue::List(all) if all.first().is_none_or(is_task));
        is_list.then_some(tasks)
    };
    if let Some(tasks) = list(root) {
        return vec![("master", tasks)];
    }
    let state = tag_file(path).and_then(|file| JsonFile::read(&file).ok());
    let current = state
        .as_ref()
        .and_then(|state| state.root.get("currentTag")?.text());
    let entries = root.entries().iter();
    let mut tags =
        Vec::from_iter(entries.filter_map(|(tag, node)| Some((tag.as_str(), list(node)?))));
    tags.sort_by_key(|&(tag, list)| {
        (
            Some(tag) != pinned,
            list.items().is_empty(),
            Some(tag) != current,
            tag != "master",
        )
    });
    tags
}

fn field<'a>(node: &'a JsonNode, key: &str) -> Option<&'a str> {
    node.get(key)?.text().map(str::trim)
}

/// Writes out every field that has words, so that a format's own additions reach the session too.
fn describe(text: &mut String, node: &JsonNode, indent: &str, except: &[&str]) {
    let inner = format!("{indent}  ");
    let is_wanted =
        |key: &str| !(BOOKKEEPING.iter().chain(except)).any(|skipped| same_word(skipped, key));
    let fields = node.entries().iter().filter(|(key, _)| is_wanted(key));
    let fields = fields.map(|(key, value)| (format!("{key}:"), value));
    for (label, value) in fields.chain(node.items().iter().map(|item| ("-".into(), item))) {
        let mut nested = String::new();
        describe(&mut nested, value, &inner, &[]);
        match value.text() {
            Some(words) => drop(writeln!(text, "{indent}{label} {words}")),
            None if nested.is_empty() => {}
            None => drop(write!(text, "{indent}{label}\n{nested}")),
        }
    }
}

impl<'a> JsonPlanReader<'a> {
    fn problem(&self, node: &JsonNode, message: impl std::fmt::Display) -> Problem {
        Problem::new(self.path, message).at(node.line)
    }

    fn warn(&mut self, node: &JsonNode, message: String) {
        self.warnings.push(self.problem(node, message));
    }

    fn item(&mut self, node: &'a JsonNode) -> Result<Item<'a>, Problem> {
        let title = ["title", "name", "description"]
            .iter()
            .find_map(|key| field(node, key));
        let title =
            title.ok_or_else(|| self.problem(node, "this has no \"title\"; give it one"))?;
        let progress = status_of(node).unwrap_or_else(|word| {
            let message = format!("{word:?} is no known status, so this counts as open");
            self.warn(node, message);
            ItemStatus::Open
        });
        let title = one_line(title);
        Ok(Item {
            node,
            title,
            progress,
        })
    }

    fn items(&mut self, nodes: &'a [JsonNode]) -> Result<Vec<Item<'a>>, Problem> {
        nodes.iter().map(|node| self.item(node)).collect()
    }

    fn add_all(&mut self, nodes: &'a [JsonNode]) -> Result<(), Problem> {
        let mut items = self.items(nodes)?;
        if self.reading.format == Format::Stories {
            let mut ranked =
                Vec::from_iter(items.into_iter().map(|item| (self.rank(item.node), item)));
            ranked.sort_by(|one, other| one.0.total_cmp(&other.0));
            items = ranked.into_iter().map(|(_, item)| item).collect();
        }
        let order = self.order(&mut items)?;
        order.into_iter().try_for_each(|at| self.add(&items[at]))
    }

    /// The lowest goes first.
    fn rank(&mut self, story: &JsonNode) -> f64 {
        let Some(priority) = field(story, "priority").map(str::to_lowercase) else {
            return f64::MAX;
        };
        let words = ["critical", "high", "medium", "low"];
        let place = words.iter().position(|word| *word == priority);
        let number = priority.trim_start_matches('p').parse::<f64>().ok();
        let number = number.filter(|number| number.is_finite());
        number
            .or(place.map(|place| place as f64))
            .unwrap_or_else(|| {
                let message = format!("the priority {priority:?} is no number, so this goes last");
                self.warn(story, message);
                f64::MAX
            })
    }

    /// As they are listed, except that an open one waits for the open ones that it depends on.
    fn order(&mut self, items: &mut [Item]) -> Result<Vec<usize>, Problem> {
        let ids = items.iter().enumerate();
        let places: HashMap<_, _> =
            HashMap::from_iter(ids.filter_map(|(at, item)| Some((field(item.node, "id")?, at))));
        let mut awaited = vec![0; items.len()];
        let mut waiting = vec![Vec::new(); items.len()];
        for (at, item) in items.iter().enumerate() {
            let needs = item.node.get("dependencies").or(item.node.get("dependsOn"));
            let needs = needs.filter(|_| item.progress == ItemStatus::Open);
            let needs = needs.map_or(&[][..], JsonNode::items);
            for id in needs.iter().filter_map(JsonNode::text) {
                // "3.2" is a subtask of task 3.
                let task = id.split('.').next().unwrap_or(id);
                let place = places.get(id).or(places.get(task));
                match place.map(|&needed| (needed, items[needed].progress)) {
                    Some((needed, ItemStatus::Open | ItemStatus::SetAside)) if needed != at => {
                        awaited[at] += 1;
                        waiting[needed].push(at);
                    }
                    Some(_) => {}
                    None => {
                        let message = format!(
                            "this depends on {id:?}, which is not in the plan; it goes ahead without"
                        );
                        self.warn(item.node, message);
                    }
                }
            }
        }
        let mut ready: BTreeSet<_> = (0..items.len()).filter(|at| awaited[*at] == 0).collect();
        let mut order = Vec::new();
        while let Some(at) = ready.pop_first() {
            order.push(at);
            for &next in &waiting[at] {
                if items[at].progress == ItemStatus::SetAside {
                    items[next].progress = ItemStatus::SetAside;
                }
                awaited[next] -= 1;
                ready.extend((awaited[next] == 0).then_some(next));
            }
        }
        let message = "this waits on dependencies that go round in a circle; remove one of them";
        match awaited.iter().position(|count| *count > 0) {
            Some(stuck) => Err(self.problem(items[stuck].node, message)),
            None => Ok(order),
        }
    }

    fn add(&mut self, item: &Item<'a>) -> Result<(), Problem> {
        let subtasks = self.items(item.node.get("subtasks").map_or(&[], JsonNode::items))?;
        if item.progress == ItemStatus::SetAside {
            self.set_aside(item);
            for subtask in &subtasks {
                self.push(subtask, false, Role::LeftOut);
            }
            return Ok(());
        }
        let phase = self.reading.phases.len();
        let finished = item.progress == ItemStatus::Done;
        let mut text = String::new();
        describe(&mut text, item.node, "", &["subtasks"]);
        // A task is a todo itself only where no subtask stands for it.
        let stands_for_it = |subtask: &Item| match subtask.progress {
            ItemStatus::Open => true,
            ItemStatus::Done => finished,
            ItemStatus::SetAside => false,
        };
        let role = match subtasks.iter().any(stands_for_it) {
            true => Role::Remark,
            false => Role::Todo { phase },
        };
        self.push(item, finished, role);
        for subtask in &subtasks {
            if subtask.progress == ItemStatus::SetAside {
                self.set_aside(subtask);
                continue;
            }
            if finished && subtask.progress == ItemStatus::Open {
                let message = "this is open, but is left out, since its task is done; to have it \
                               done, set that task to \"pending\"";
                self.warn(subtask.node, message.into());
            }
            let done = finished || subtask.progress == ItemStatus::Done;
            self.push(subtask, done, Role::Todo { phase });
            text += if done {
                "\nSubtask, done already:\n"
            } else {
                "\nSubtask:\n"
            };
            describe(&mut text, subtask.node, "  ", &[]);
        }
        self.reading.phases.push(ParsedPhase {
            name: clip(&item.title, NAME_COLUMNS),
            line: item.node.line,
            text: text.trim().into(),
            verify: None,
            finished,
        });
        Ok(())
    }

    fn push(&mut self, item: &Item, done: bool, role: Role) {
        let text = item.title.clone();
        self.reading.boxes.push(Checkbox { text, done, role });
    }

    fn set_aside(&mut self, item: &Item) {
        let message = "this is left out, since it or a task that it depends on is deferred or \
                       cancelled; to have it done, set that to \"pending\"";
        self.warn(item.node, message.into());
        self.reading.left_out.push(clip(&item.title, NAME_COLUMNS));
        self.push(item, false, Role::LeftOut);
    }

    fn pass_over(&mut self, tag: &str, tasks: &JsonNode) {
        let is_open = |task: &JsonNode| {
            !matches!(status_of(task), Ok(ItemStatus::Done | ItemStatus::SetAside))
        };
        if tasks.items().iter().any(is_open) {
            let message = format!(
                "the tag {tag:?} is left out, since one is worked at a time; \
                 to work on it, run `task-master use-tag` with its name"
            );
            self.warn(tasks, message);
        }
    }
}

/// The error is a word that we do not know.
fn status_of(item: &JsonNode) -> Result<ItemStatus, String> {
    let status = item.get("passes").or(item.get("status"));
    let said = match status.map(|status| &status.content) {
        Some(JsonValue::Bool(passes)) => passes.to_string(),
        Some(JsonValue::Text(word)) => word.trim().to_lowercase().replace(['_', ' '], "-"),
        _ => return Ok(ItemStatus::Open),
    };
    match said.as_str() {
        "true" | "done" | "completed" | "complete" => Ok(ItemStatus::Done),
        "deferred" | "cancelled" | "canceled" => Ok(ItemStatus::SetAside),
        "false" | "pending" | "todo" | "in-progress" | "review" | "blocked" => Ok(ItemStatus::Open),
        _ => Err(said),
    }
}
