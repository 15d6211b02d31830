use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::agents::claude::session::web::tree::PageNode;
use crate::model::FailureKind;

/// A node a line, indented by depth: `role[.class][+checked][-disabled] name[=value]`.
fn tree(outline: &str) -> PageTree {
    let node = |line: &str| {
        let content = line.trim_start();
        let (kind, label) = content.split_once(' ').unwrap_or((content, ""));
        let bare = kind.trim_end_matches(['+', '-']);
        let (role, class) = bare.split_once('.').unwrap_or((bare, ""));
        let (name, value) = label.split_once('=').unwrap_or((label, ""));
        PageNode {
            depth: line.len() - content.len(),
            role: role.into(),
            name: name.into(),
            value: value.into(),
            classes: class.into(),
            checked: kind.ends_with('+'),
            disabled: kind.ends_with('-'),
            ..PageNode::default()
        }
    };
    PageTree {
        nodes: outline
            .lines()
            .filter(|line| !line.is_empty())
            .map(node)
            .collect(),
        ..PageTree::default()
    }
}

fn read(outline: &str) -> Result<WebPage, Error> {
    let now = "2026-09-15T14:05:00Z".parse().unwrap();
    WebPage::read(&tree(outline), &Wordings::built_in(), now, &Zone::UTC)
}

fn indented(outline: &str, by: &str) -> String {
    outline
        .lines()
        .map(|line| format!("{by}{line}\n"))
        .collect()
}

fn session(reply: &str, frame: &str) -> WebPage {
    let top = "document Claude Code
 complementary.dframe-sidebar
  text API Error: 500 in the orders page
  button Stop
 generic Chat messages
  paragraph
   text API Error: 529 Overloaded
  generic.epitaxy-user-turn
   text [wd:a-1] Go on.
";
    let reply = indented(reply, "  ");
    let frame = indented(frame, " ");
    read(&format!(
        "{top}{reply}{frame} textbox Prompt\n button- Send"
    ))
    .unwrap()
}

#[test]
fn a_reply_is_what_follows_the_last_prompt() {
    let page = session(
        "paragraph\n text Run \n code\n  text make\n text .\nbutton\n text Copy",
        "",
    );
    assert_eq!(page.reply, "Run make.");
    assert!(page.shows("[wd:a-1]") && !page.shows("[wd:a-2]"));
    assert_eq!((page.busy, page.failure, page.card), (false, None, None));
}

#[test]
fn only_an_enabled_stop_button_means_busy() {
    assert!(session("", "button Stop").busy);
    assert!(!session("text Stop", "button- Stop").busy);
}

#[test]
fn a_banner_counts_and_a_quotation_does_not() {
    let kind = |reply, frame| session(reply, frame).failure.map(|failure| failure.kind);
    let resets_at = "2026-09-15T18:00:00Z".parse().ok();
    let limit = "alert\n text You've hit your session limit · resets 6pm";
    assert_eq!(kind("", limit), Some(FailureKind::UsageLimit { resets_at }));
    assert_eq!(kind("text API Error: 500", ""), Some(FailureKind::Passing));
    for quoting in [
        "text The log says API Error: 500",
        "paragraph\n text It says:\nparagraph\n text API Error: 500",
        "paragraph\n text API Error: 500\nparagraph\n text That is fixed.",
        "generic\n code\n  text API Error: 500",
    ] {
        assert_eq!(kind(quoting, ""), None, "{quoting}");
    }
}

#[test]
fn a_card_is_known_by_its_class_or_its_buttons() {
    for card in [
        "generic.epitaxy-approval-card\n text Run make?\n button Yes",
        "generic\n text Run make?\n button Allow once",
    ] {
        assert_eq!(session("", card).card.unwrap(), "Run make?");
    }
    assert_eq!(session("text Allow once", "").card, None);
}

#[test]
fn the_last_todo_list_counts_and_other_checkboxes_do_not() {
    let old = "generic\n heading\n  text Update Todos\n checkbox Parser\n";
    let new = "generic\n heading\n  text Update Todos\n checkbox+ Parser\n listitem\n  checkbox\n  text Tests\n";
    let page = session(&format!("{old}{new}checkbox Other"), "checkbox Dark mode");
    let todos: Vec<_> = page
        .todos
        .iter()
        .flatten()
        .map(|todo| (&*todo.text, todo.done))
        .collect();
    assert_eq!(todos, [("Parser", true), ("Tests", false)]);
    assert_eq!(session("checkbox Other", "").todos, None);
}

#[test]
fn the_frame_gives_the_branch_and_a_meter_near_its_end() {
    let page = session(
        "text claude/other",
        "button\n text claude/fix-01Ab\nbutton Usage: plan 96%",
    );
    assert_eq!(page.branch.unwrap(), "claude/fix-01Ab");
    assert_eq!(page.warnings, ["Usage: plan 96%"]);
    assert!(session("", "button Usage: plan 46%").warnings.is_empty());
}

#[test]
fn what_is_no_session_says_what_it_is() {
    assert!(matches!(
        read("document Just a moment..."),
        Err(Error::BotCheck)
    ));
    let sign_in = read("document\n button\n  text Continue with Google");
    assert!(matches!(sign_in, Err(Error::SignIn)));
    assert!(matches!(
        read("document\n text Session expired"),
        Err(Error::Expired)
    ));
    for unknown in ["", "document\n textbox Prompt"] {
        assert!(matches!(read(unknown), Err(Error::Unrecognised)));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), ..Default::default() })]

    #[test]
    fn in_no_tree_is_a_card_overlooked(nodes in prop::collection::vec((1..6usize, 0..9usize), 0..30)) {
        let kinds = [
            "generic Chat messages", "textbox Prompt=x", "generic.epitaxy-user-turn", "checkbox",
            "text Todos", "text API Error: 500", "code", "button Deny", "generic.epitaxy-approval-card",
        ];
        let rows: String = nodes.iter().map(|&(depth, kind)| format!("{:depth$}{}\n", "", kinds[kind])).collect();
        let has_card = read(&format!("document\n{rows}")).is_ok_and(|page| page.card.is_some());
        prop_assert_eq!(has_card, nodes.iter().any(|&(_, kind)| kind >= 7));
    }
}
