//! `run` away from the top of its repository.

use serde_json::json;

use super::{reply, write};
use crate::support::{Outcome, Sandbox};

fn run_in(sandbox: &Sandbox, folder: &str, args: &[&str]) -> Outcome {
    sandbox.write(format!("{folder}/notes.txt"), "Notes.\n");
    let mut run = sandbox.command(&[&["run", "--headless"], args].concat());
    sandbox.finish(run.current_dir(sandbox.project.join(folder)))
}

#[test]
fn protected_paths_hold_for_a_run_from_a_subfolder() {
    let sandbox = Sandbox::with_agent(json!([write("tests/a.rs"), reply("Finished.")]));
    sandbox.write("tests/a.rs", "The test.\n");
    sandbox.project_config("shop", json!({"protectedPaths": ["tests/**"]}));
    run_in(&sandbox, "src", &["Work"])
        .exits(3)
        .says("tests/a.rs");
}

#[test]
fn a_plan_above_the_folder_is_ticked_in_the_worktree_only() {
    let plan = "# Paint\n- [ ] The fence\n";
    let tick = json!({"write": {"path": "../PLAN.md", "text": plan.replace("[ ]", "[x]")}});
    let sandbox = Sandbox::with_agent(json!([tick, reply("Finished.")]));
    sandbox.write("PLAN.md", plan);
    run_in(&sandbox, "src", &["--plan", "../PLAN.md", "--worktree"]).success();
    assert_eq!(sandbox.read("PLAN.md"), plan);
}

#[test]
fn a_repository_inside_a_project_does_not_inherit_its_check() {
    let sandbox = Sandbox::with_agent(json!([write("done"), reply("Finished.")]));
    sandbox.register("shop", json!({"verify": "git hash-object absent"}));
    sandbox.repository("project/inner");
    run_in(&sandbox, "inner", &["Work"])
        .success()
        .says("not verified");
}
