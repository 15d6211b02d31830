//! The instructions of whole runs with the scripted agent: which are sent, in what order, and in
//! what words.

use serde_json::{Value, json};

use super::Page;
use crate::support::{Sandbox, reply, shell};

const PLAN: &str = "# Shop\n\n## Rules\n\nKeep prices in pence.\n\n## Steps\n\n\
    ### Cart\n- [ ] Add the cart\n- [ ] Oil the wheels\n- [ ]* Paint it\n\n\
    ### Till\n- [ ] Add the till\n\n\
    ## Manual verification\n- [ ] Pay with a real card\n\n## Rollback\nDrop the table.\n";

fn write(path: &str, text: &str) -> Value {
    json!({"write": {"path": path, "text": text}})
}

fn tick(todo: &str) -> Value {
    let old = format!("[ ] {todo}");
    let new = format!("[x] {todo}");
    json!({"replace": {"path": "PLAN.md", "old": old, "new": new}})
}

/// Runs to the end, and compares every instruction that was planned on the way.
#[track_caller]
fn check(name: &str, sandbox: &Sandbox, args: &[&str]) {
    sandbox.project_config("shop", json!({}));
    let run = ["run", "--headless", "--name", "shop"];
    sandbox.run(&[&run, args].concat()).success();
    let mut page = Page::default();
    for event in sandbox.events_of("InstructionPlanned") {
        let instruction = &event["data"]["instruction"];
        let purpose = instruction["purpose"].as_str().unwrap();
        page.add(purpose, instruction["text"].as_str().unwrap());
    }
    page.assert_recorded(name, &[]);
}

#[test]
fn a_task_with_setbacks_is_instructed_as_recorded() {
    let sandbox = Sandbox::with_agent(json!([
        {"todos": ["Add the cart", "Add the till"]}, write("cart", ""), {"tick": 1},
        reply("The cart is in."),
        {"fail": 529},
        {"tick": 2}, write("notes", ""), reply("Both are in."),
        write("test.sh", "true\n"), reply("The check passes."),
        shell("git checkout test.sh"), write("till", ""), write("README.md", "A shop.\n"),
        reply("The till is in."),
        shell("git checkout README.md"), reply("It is put back."),
    ]));
    sandbox.write("test.sh", "test -f till || { echo no till; exit 1; }\n");
    sandbox.sh("git add .; git commit -qm Test");
    let args = [
        "Add a cart and a till",
        "--verify=sh test.sh",
        "--protect=README.md",
    ];
    check("run_of_a_task", &sandbox, &args);
}

#[test]
fn a_plan_that_is_committed_is_instructed_as_recorded() {
    let sandbox = Sandbox::with_agent(json!([
        write("cart", ""), tick("Add the cart"), reply("The cart is in."),
        write("oil", ""), tick("Oil the wheels"), reply("They are oiled."),
        {"commit": "Cart"}, reply("Committed."),
        write("till", ""), tick("Add the till"), reply("The till is in."),
        {"commit": "Till"}, reply("Committed."),
    ]));
    sandbox.write("PLAN.md", PLAN);
    sandbox.sh("git add .; git commit -qm Plan");
    let args = ["--plan=PLAN.md", "--verify=test -f cart", "--commit"];
    check("run_of_a_plan", &sandbox, &args);
}
