//! Turns Chrome's accessibility nodes, and the classes of their elements, into a [`PageTree`].

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use crate::agents::claude::session::web::tree::{Handle, MOST_NODES, PageNode, PageTree};

/// The answer to `Accessibility.getFullAXTree`.
#[derive(Deserialize)]
pub struct Accessibility {
    nodes: Vec<Element>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Element {
    node_id: String,
    parent_id: Option<String>,
    child_ids: Vec<String>,
    #[serde(rename = "backendDOMNodeId")]
    backend_id: i32,
    ignored: bool,
    ignored_reasons: Vec<Property>,
    role: Wrapped,
    name: Wrapped,
    value: Wrapped,
    properties: Vec<Property>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wrapped {
    value: Value,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: Wrapped,
}

/// The answer to `DOMSnapshot.captureSnapshot`, in which every text is an index into `strings`.
#[derive(Deserialize)]
pub struct Markup {
    documents: Vec<DomDocument>,
    strings: Vec<String>,
}

#[derive(Deserialize)]
struct DomDocument {
    #[serde(rename = "documentURL")]
    url: isize,
    nodes: Columns,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Columns {
    backend_node_id: Vec<i32>,
    /// Names and values by turns.
    attributes: Vec<Vec<isize>>,
}

pub fn build(accessibility: &Accessibility, markup: &Markup) -> PageTree {
    let elements = &accessibility.nodes;
    let by_id: HashMap<_, _> = elements
        .iter()
        .map(|element| (&element.node_id, element))
        .collect();
    let classes = markup.classes();
    let root = elements.iter().find(|element| element.parent_id.is_none());
    let mut pending: Vec<_> = root.map(|root| (root, 0)).into_iter().collect();
    let mut nodes = Vec::new();
    for _ in 0..MOST_NODES {
        let Some((element, depth)) = pending.pop() else {
            break;
        };
        let node = element.node(depth, classes.get(&element.backend_id).unwrap_or(&""));
        if node.as_ref().is_none_or(|node| node.role != "text") {
            let children = element
                .child_ids
                .iter()
                .rev()
                .filter_map(|id| by_id.get(id));
            pending.extend(children.map(|&child| (child, depth + usize::from(node.is_some()))));
        }
        nodes.extend(node);
    }
    let url = markup.documents.first().map(|top| markup.text(top.url));
    PageTree {
        url: url.unwrap_or_default().to_owned(),
        nodes,
    }
}

impl Element {
    /// `None` for what is hidden. Chrome also ignores plain containers, but their classes count.
    fn node(&self, depth: usize, classes: &str) -> Option<PageNode> {
        let is_plain = |reason: &Property| reason.name == "uninteresting";
        if self.ignored && !self.ignored_reasons.iter().all(is_plain) {
            return None;
        }
        let is_field = self.property("editable").is_some() && self.is("focusable");
        let role = match self.role.text() {
            _ if is_field => "textbox",
            "StaticText" => "text",
            "RootWebArea" => "document",
            role => role,
        };
        Some(PageNode {
            depth,
            role: role.to_lowercase(),
            name: self.name.text().to_owned(),
            value: self.value.text().to_owned(),
            classes: classes.to_owned(),
            checked: self.is("checked"),
            disabled: self.is("disabled"),
            handle: Handle(vec![self.backend_id]),
        })
    }

    fn property(&self, name: &str) -> Option<&Value> {
        let found = self
            .properties
            .iter()
            .find(|property| property.name == name);
        found.map(|property| &property.value.value)
    }

    fn is(&self, name: &str) -> bool {
        self.property(name)
            .is_some_and(|value| value == true || value == "true")
    }
}

impl Wrapped {
    fn text(&self) -> &str {
        self.value.as_str().unwrap_or_default()
    }
}

impl Markup {
    fn text(&self, index: isize) -> &str {
        let text = usize::try_from(index)
            .ok()
            .and_then(|at| self.strings.get(at));
        text.map_or("", String::as_str)
    }

    fn classes(&self) -> HashMap<i32, &str> {
        let columns = self.documents.iter().take(1).map(|top| &top.nodes);
        let elements =
            columns.flat_map(|column| column.backend_node_id.iter().zip(&column.attributes));
        let class = |(&id, attributes): (&i32, &Vec<isize>)| {
            let mut pairs = attributes.as_chunks().0.iter();
            let [_, value] = pairs.find(|[name, _]| self.text(*name) == "class")?;
            Some((id, self.text(*value)))
        };
        elements.filter_map(class).collect()
    }
}
