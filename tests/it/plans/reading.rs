//! `plan check`

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Sandbox, json_lines};

const PLANS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/plans");

fn read(sandbox: &Sandbox, file: &Path) -> Value {
    let file = file.to_str().unwrap();
    sandbox
        .run(&["plan", "check", file, "--json"])
        .success()
        .json()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[test]
fn every_stored_plan_reads_as_labelled() {
    let sandbox = Sandbox::new();
    let labels = json_lines(&fs::read_to_string(format!("{PLANS}/labels.jsonl")).unwrap());
    assert_eq!(labels.len(), 22);
    for label in labels {
        let plan = read(
            &sandbox,
            &Path::new(PLANS).join(label["file"].as_str().unwrap()),
        );
        let to_do = Vec::from_iter(
            list(&plan["phases"])
                .iter()
                .filter(|phase| phase["finished"] == false),
        );
        let todos = to_do.iter().flat_map(|phase| list(&phase["todos"]));
        let counts = (
            to_do.len(),
            json!(todos.filter(|todo| todo["done"] == false).count()),
            list(&plan["forPerson"]).len() as u64,
            !list(&plan["warnings"]).is_empty(),
        );
        let labelled = (
            list(&label["phases"]).len(),
            label["open"].clone(),
            label["forPerson"].as_u64().unwrap_or(0),
            label["warns"] == true,
        );
        assert_eq!(counts, labelled, "{label}\n{plan:#}");
        for (phase, name) in to_do.iter().zip(list(&label["phases"])) {
            assert!(
                phase["name"]
                    .as_str()
                    .unwrap()
                    .contains(name.as_str().unwrap()),
                "{label}"
            );
        }
    }
    assert_eq!(sandbox.supervisor_pid(), None);
}

const PLAN: &str = "# Café\n\n## Why\nQueues.\n\n## Phase 1: Shelf\n- [x] Put it up\n\n## Phase 2: Cart\n\
    <!-- verify: make cart -->\n- [ ] Add the table\n- [ ]* Paint it\n\n## Manual checks\n- [ ] Pay\n\n## Later\n- [ ] Euros\n";

#[test]
fn the_reading_is_shown_whole() {
    let sandbox = Sandbox::new();
    sandbox.write("PLAN.md", PLAN);
    let warning = "PLAN.md:18: this box is left out, since \"Later\" is no work for now; to have it done, rename it";
    let expected = json!({
        "phases": [
            {"name": "Phase 1: Shelf", "finished": true, "verify": null, "todos": [{"text": "Put it up", "done": true}]},
            {"name": "Phase 2: Cart", "finished": false, "verify": "make cart", "todos": [{"text": "Add the table", "done": false}]},
        ],
        "forPerson": ["Pay"], "optional": ["Paint it"], "background": ["Why"], "leftOut": ["Later"], "warnings": [warning],
    });
    assert_eq!(read(&sandbox, "PLAN.md".as_ref()), expected);
    let shown = sandbox.run(&["plan", "check", "PLAN.md"]).success();
    shown
        .says("2. Phase 2: Cart (1 open todo; check: make cart)\n   [ ] Add the table")
        .says(warning);

    let windows = PLAN.replace('\n', " \r\n");
    let wide = format!("\u{feff}{windows}");
    let saved = [
        wide.clone().into_bytes(),
        wide.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        PLAN.replace(' ', "\u{a0}")
            .replace("make\u{a0}", "make ")
            .into_bytes(),
    ];
    for bytes in saved {
        sandbox.write("PLAN.md", bytes);
        assert_eq!(read(&sandbox, "PLAN.md".as_ref()), expected);
    }
}

#[test]
fn a_plan_that_cannot_be_followed_is_refused_before_anything_starts() {
    let cases: [(&str, &[u8], &str); 6] = [
        ("a.md", b" \n", "a.md:1: no work was found"),
        (
            "b.md",
            b"# Shop\n## Later\n- [ ] Euros\n",
            "b.md:3: no work was found: this box is left out",
        ),
        ("c.md", b"- [ ] a\n\0\x01\n", "c.md:2: is not text"),
        (
            "package.json",
            b"{\"name\": \"shop\"}",
            "package.json:1: this JSON is neither",
        ),
        (
            "prd.json",
            b"{\"userStories\": []}",
            "prd.json:1: no work was found",
        ),
        ("d.md", &[b'a'; 2 << 20], "d.md: is larger than 1 MB"),
    ];
    let sandbox = Sandbox::with_agent(json!([]));
    for (file, bytes, message) in cases {
        sandbox.write(file, bytes);
        sandbox.run(&["plan", "check", file]).exits(2).says(message);
        sandbox.run(&["run", "--plan", file]).exits(2).says(message);
    }
    sandbox.write("done.md", "## Cart\n- [x] Add it\n");
    sandbox
        .run(&["plan", "check", "done.md"])
        .success()
        .says("there is no work");
    sandbox
        .run(&["run", "--plan", "done.md"])
        .exits(2)
        .says("done.md:1: this phase is finished");
    assert_eq!(sandbox.supervisor_pid(), None);
}
