//! Ralph's and Taskmaster's files.

use serde_json::{Value, json};

use super::{loaded, outline, refusal, warnings};

fn task(id: u32, title: &str, status: &str, dependencies: &[u32]) -> Value {
    json!({"id": id, "title": title, "status": status, "dependencies": dependencies})
}

#[test]
fn stories_go_by_priority_and_keep_all_their_words() {
    let text = json!({"project": "Shop", "userStories": [
        {"id": "S1", "title": "Pay", "priority": 10, "passes": false, "acceptanceCriteria": ["It prints"], "notes": ""},
        {"id": "S2", "title": "Scan", "priority": 2, "passes": "false", "dependsOn": ["S3"]},
        {"id": "S3", "title": "Weigh", "priority": "P3"},
        {"id": "S4", "title": "Open", "priority": 1, "passes": true},
    ]})
    .to_string();
    assert_eq!(
        outline(&text),
        "✓Open | Weigh: Weigh | Scan: Scan | Pay: Pay"
    );
    let plan = loaded(&text).value;
    assert_eq!(
        plan.phases[3].text,
        "id: S1\ntitle: Pay\nacceptanceCriteria:\n  - It prints"
    );
    assert_eq!(plan.background, "project: Shop\n");
    assert!(warnings(&text.replace("P3", "soon"))[0].contains("is no number"));
}

#[test]
fn a_task_waits_for_those_that_it_depends_on() {
    let tasks = [
        task(1, "a", "pending", &[3]),
        task(2, "b", "in-progress", &[9]),
        task(3, "c", "review", &[4]),
        task(4, "d", "done", &[1]),
        task(5, "e", "deferred", &[]),
        task(6, "f", "pending", &[5]),
    ];
    let text = format!("{:#}", json!({"tasks": tasks}));
    assert_eq!(outline(&text), "b: b | c: c | a: a | ✓d");
    assert_eq!(loaded(&text).value.left_out, ["e", "f"]);
    assert_eq!(warnings(&text).len(), 3);

    let circle = json!({"tasks": [task(1, "a", "pending", &[2]), task(2, "b", "pending", &[1])]});
    assert!(refusal(&format!("{circle:#}")).starts_with("PLAN.md:3: this waits on dependencies"));
}

#[test]
fn subtasks_are_the_todos_unless_none_is_open() {
    let with = |status: &str, statuses: [&str; 2]| {
        let mut parent = task(1, "Order", status, &[]);
        parent["subtasks"] = json!([
            task(1, "a", statuses[0], &[]),
            task(2, "b", statuses[1], &[])
        ]);
        outline(&json!({"tasks": [parent]}).to_string())
    };
    assert_eq!(with("pending", ["done", "blocked"]), "Order: b");
    assert_eq!(with("pending", ["done", "cancelled"]), "Order: Order");
    assert_eq!(with("done", ["done", "pending"]), "✓Order");
}

#[test]
fn one_tag_is_worked_and_the_others_are_named() {
    let list = |title| json!({"tasks": [task(1, title, "pending", &[])]});
    let text = json!({"feature": list("a"), "master": list("b")}).to_string();
    assert_eq!(outline(&text), "b: b");
    assert!(warnings(&text)[0].contains("the tag \"feature\" is left out"));

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("tasks/tasks.json");
    std::fs::create_dir(file.parent().unwrap()).unwrap();
    std::fs::write(&file, text).unwrap();
    std::fs::write(
        folder.path().join("state.json"),
        r#"{"currentTag": "feature"}"#,
    )
    .unwrap();
    assert_eq!(
        crate::config::plan::read(&file).unwrap().value.phases[0].name,
        "a"
    );
}

#[test]
fn another_tag_is_named_only_if_it_has_open_work() {
    let list = |status| json!({"tasks": [task(1, "a", status, &[])]});
    for (status, named) in [
        ("done", 0),
        ("Completed", 0),
        ("cancelled", 0),
        ("review", 1),
        ("odd", 1),
    ] {
        let text = json!({"feature": list(status), "master": list("pending")}).to_string();
        assert_eq!(warnings(&text).len(), named, "{status}");
    }
}

#[test]
fn any_other_json_is_refused() {
    for text in [
        r#"{"name": "shop"}"#,
        r#"[{"title": "a"}]"#,
        r#"{"tasks": [{"label": "build"}]}"#,
    ] {
        assert!(
            refusal(text).starts_with("PLAN.md:1: this JSON is neither"),
            "{text}"
        );
    }
    assert!(
        refusal("{\"userStories\": [\n{\"id\": 1}]}")
            .starts_with("PLAN.md:2: this has no \"title\"")
    );
    assert!(refusal("{\"userStories\": [\n").contains("not valid JSON"));
}
