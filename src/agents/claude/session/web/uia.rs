//! The driver for Windows UI Automation, which sees the active tab of each browser window.
//!
//! Invariant: one thread owns COM and every element. Only plain data leaves it.

use std::sync::mpsc::{self, SyncSender};
use std::thread;

use futures_util::future::BoxFuture;
use tokio::sync::oneshot;
use tokio::time::timeout;
use uiautomation::inputs::Keyboard;
use uiautomation::patterns::UIValuePattern;
use uiautomation::types::{ControlType, TreeScope, UIProperty};
use uiautomation::variants::Variant;
use uiautomation::{UIAutomation, UIElement};

use super::tree::{Handle, MOST_NODES, PageNode, PageTree};
use super::{Driver, Error, FieldInput, PATIENCE, SessionUrl};

/// Of Chrome's, Edge's and their relatives' windows.
const WINDOW_CLASS: &str = "Chrome_WidgetWin_1";
const QUEUED_JOBS: usize = 16;
const TOGGLED_ON: i32 = 1;
const PROPERTIES: [UIProperty; 8] = [
    UIProperty::AriaRole,
    UIProperty::ClassName,
    UIProperty::ControlType,
    UIProperty::IsEnabled,
    UIProperty::Name,
    UIProperty::RuntimeId,
    UIProperty::ToggleToggleState,
    UIProperty::ValueValue,
];

type UiaCall = Box<dyn FnOnce(Result<&UIAutomation, Error>) + Send>;

/// Drives a browser through Windows UI Automation, on a thread of its own.
pub struct Uia(SyncSender<UiaCall>);

impl From<uiautomation::Error> for Error {
    fn from(error: uiautomation::Error) -> Self {
        Self::Refused(error.to_string())
    }
}

impl Default for Uia {
    fn default() -> Self {
        let (jobs, queue) = mpsc::sync_channel::<UiaCall>(QUEUED_JOBS);
        thread::spawn(move || {
            // COM is left alone until there is a web session.
            let mut automation = None;
            for job in queue {
                let automation = automation.get_or_insert_with(UIAutomation::new);
                job(automation
                    .as_ref()
                    .map_err(|error| Error::Unreachable(error.to_string())));
            }
        });
        Self(jobs)
    }
}

impl Uia {
    /// Runs `work` on the session's document, on the COM thread.
    fn on_page<T: Send + 'static>(
        &self,
        address: &SessionUrl,
        work: impl FnOnce(&UIAutomation, UIElement) -> Result<T, Error> + Send + 'static,
    ) -> BoxFuture<'_, Result<T, Error>> {
        let (reply, answer) = oneshot::channel();
        let address = address.clone();
        let job: UiaCall = Box::new(move |automation| {
            let found =
                automation.and_then(|automation| Ok((automation, document(automation, &address)?)));
            // Keys that come after their caller gave up would follow no fresh reading.
            if !reply.is_closed() {
                let _ = reply.send(found.and_then(|(automation, page)| work(automation, page)));
            }
        });
        Box::pin(async move {
            self.0.try_send(job).map_err(|_| Error::Frozen)?;
            let answer = timeout(PATIENCE, answer).await.ok().and_then(Result::ok);
            answer.ok_or(Error::Frozen)?
        })
    }
}

impl Driver for Uia {
    fn tree<'a>(&'a self, address: &'a SessionUrl) -> BoxFuture<'a, Result<PageTree, Error>> {
        self.on_page(address, |automation, page| {
            let elements = elements(automation, &page)?;
            Ok(PageTree {
                nodes: elements.iter().map(|(e, depth)| node(e, *depth)).collect(),
                url: url(&page)?,
            })
        })
    }

    fn input<'a>(
        &'a self,
        address: &'a SessionUrl,
        field: Handle,
        input: FieldInput,
    ) -> BoxFuture<'a, Result<(), Error>> {
        self.on_page(address, move |automation, page| {
            let mut elements = elements(automation, &page)?.into_iter();
            let (field, _) = elements
                .find(|(element, _)| handle(element) == field)
                .ok_or(Error::NotFree("the reply field has gone"))?;
            match input {
                // Unlike key presses, this cannot land in another window.
                FieldInput::Text(text) => {
                    Ok(field.get_pattern::<UIValuePattern>()?.set_value(&text)?)
                }
                FieldInput::Enter => press_enter(automation, &field),
            }
        })
    }

    fn screenshot<'a>(&'a self, address: &'a SessionUrl) -> BoxFuture<'a, Result<Vec<u8>, Error>> {
        self.on_page(address, |_, page| {
            let refused = |error: std::io::Error| Error::Refused(error.to_string());
            // The crate encodes only into a file.
            let file = tempfile::NamedTempFile::new()
                .map_err(refused)?
                .into_temp_path();
            page.screenshot()?.save_png(&file)?;
            std::fs::read(&file).map_err(refused)
        })
    }
}

fn document(automation: &UIAutomation, address: &SessionUrl) -> Result<UIElement, Error> {
    let having = |property, value| automation.create_property_condition(property, value, None);
    let is_browser = having(UIProperty::ClassName, Variant::from(WINDOW_CLASS))?;
    let is_document = having(
        UIProperty::ControlType,
        Variant::from(ControlType::Document as i32),
    )?;
    let windows = automation
        .get_root_element()?
        .find_all(TreeScope::Children, &is_browser)?;
    windows
        .iter()
        .flat_map(|window| window.find_first(TreeScope::Descendants, &is_document))
        .find(|page| url(page).is_ok_and(|url| address.is_shown_at(&url)))
        .ok_or_else(|| Error::NoTab(format!("{} as a window's active tab", address.url())))
}

fn url(document: &UIElement) -> Result<String, Error> {
    Ok(document.get_pattern::<UIValuePattern>()?.get_value()?)
}

/// Every element with its depth, in document order, fetched in one call to the browser.
fn elements(automation: &UIAutomation, page: &UIElement) -> Result<Vec<(UIElement, usize)>, Error> {
    let request = automation.create_cache_request()?;
    request.set_tree_scope(TreeScope::Subtree)?;
    request.set_tree_filter(automation.create_true_condition()?)?;
    for property in PROPERTIES {
        request.add_property(property)?;
    }
    let mut pending = vec![(page.build_updated_cache(&request)?, 0)];
    let mut elements = Vec::new();
    while elements.len() < MOST_NODES
        && let Some((element, depth)) = pending.pop()
    {
        // A leaf answers with an error.
        let children = element.get_cached_children().unwrap_or_default();
        pending.extend(children.into_iter().rev().map(|child| (child, depth + 1)));
        elements.push((element, depth));
    }
    Ok(elements)
}

fn handle(element: &UIElement) -> Handle {
    let id = element.get_cached_property_value(UIProperty::RuntimeId);
    let id = id.and_then(|id| id.get_array()?.try_into());
    Handle(id.unwrap_or_default())
}

fn node(element: &UIElement, depth: usize) -> PageNode {
    let property = |property| element.get_cached_property_value(property);
    let text = |name| {
        property(name)
            .and_then(|value| value.get_string())
            .unwrap_or_default()
    };
    let aria_role = text(UIProperty::AriaRole).to_lowercase();
    // Headings and inline markup are of the type Text too, and hold their words as a child.
    let is_leaf = element.get_cached_children().unwrap_or_default().is_empty();
    let role = match element.get_cached_control_type() {
        Ok(ControlType::Text) if is_leaf => "text",
        Ok(ControlType::Edit) => "textbox",
        Ok(ControlType::Button) => "button",
        Ok(ControlType::CheckBox) => "checkbox",
        _ if aria_role.is_empty() => "generic",
        _ => &aria_role,
    };
    let toggled = property(UIProperty::ToggleToggleState).and_then(TryInto::<i32>::try_into);
    PageNode {
        depth,
        role: role.to_owned(),
        name: element.get_cached_name().unwrap_or_default(),
        value: text(UIProperty::ValueValue),
        classes: element.get_cached_classname().unwrap_or_default(),
        checked: toggled.is_ok_and(|state| state == TOGGLED_ON),
        disabled: !element.is_cached_enabled().unwrap_or(true),
        handle: handle(element),
    }
}

/// A key goes to whatever has the focus, so it is pressed only once the field is seen to have it.
fn press_enter(automation: &UIAutomation, field: &UIElement) -> Result<(), Error> {
    field.set_focus()?;
    if !automation.compare_elements(&automation.get_focused_element()?, field)? {
        return Err(Error::NotSent(
            "the page cannot get the focus; unlock the desktop".into(),
        ));
    }
    Ok(Keyboard::new().send_keys("{Enter}")?)
}
