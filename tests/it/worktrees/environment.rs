//! What names the person's folders names the worktree's.

use super::{add, landed, persons_files, script};
use crate::support::Sandbox;

#[test]
fn the_set_up_the_session_the_check_and_hooks_all_stay_in_the_worktree() {
    let mut sandbox = Sandbox::new();
    sandbox.sh(
        r#"mkdir -p tools ~/kept/env/bin; touch ~/kept/env/pyvenv.cfg; echo .env | tee .gitignore >.worktreeinclude
        printf '#!/bin/sh\n. ./.env; echo $1 $0 $SHOP $DB $PYTHON ${VIRTUAL_ENV:-none} >>~/seen\n' >tools/note
        printf '#!/bin/sh\nnote hook\n' >.git/hooks/pre-commit; chmod +x tools/note .git/hooks/pre-commit
        cp tools/note ~/kept/env/bin; git add .; git commit -qnm Tools
        printf 'DB=%s/db\nPYTHON=~/kept/env/bin/python\n' "$PWD" >~/kept/settings; ln -s ~/kept/settings .env"#,
    );
    sandbox.project_config(
        "shop",
        serde_json::json!({"worktree": {"setup": "note set-up"}}),
    );
    let project = sandbox.project.display().to_string();
    let theirs = sandbox.home.join("kept/env");
    let path = format!(
        "{}/bin:{project}/tools:{}:/usr/bin:/bin",
        theirs.display(),
        sandbox.bin.display()
    );
    sandbox
        .set_env("PATH", path)
        .set_env("VIRTUAL_ENV", theirs)
        .set_env("SHOP", &project);
    let check = format!("note check && test -f {project}/done");
    add(&mut sandbox, "task", "note session; touch done", &check).success();
    assert_eq!(landed(&sandbox), "done");
    script(&mut sandbox, "note session; touch done");
    sandbox
        .run(&[
            "run",
            "Work",
            "--name",
            "run",
            "--worktree",
            "--verify",
            &check,
        ])
        .success();

    let seen = sandbox.read("../seen");
    for name in ["task", "run"] {
        let own = sandbox.worktrees().join(name).display().to_string();
        for who in ["set-up", "session", "check", "hook"] {
            let line =
                format!("{who} {own}/tools/note {own} {own}/db {own}/.venv/bin/python none\n");
            assert!(seen.contains(&line), "{line}{seen}");
        }
    }
    assert!(
        !seen.contains(&project) && !seen.contains("/kept/"),
        "{seen}"
    );
}

#[test]
fn cargo_builds_in_the_worktree_wherever_the_person_has_it_build() {
    let mut sandbox = Sandbox::new();
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    ["cargo", "rustc"]
        .iter()
        .for_each(|name| sandbox.link(name, toolchain.join(name)));
    sandbox.sh(
        r#"mkdir src ~/.cargo; printf '[package]\nname = "shop"\nedition = "2021"\n' >Cargo.toml; echo 'nothing' >src/lib.rs
        printf '[build]\ntarget-dir = "kept/target"\nbuild-dir = "kept/build"\n' >~/.cargo/config.toml
        cargo generate-lockfile -q --offline; git add .; git commit -qm Crate"#,
    );
    let before = persons_files(&sandbox);
    add(
        &mut sandbox,
        "a",
        "echo >src/lib.rs; cargo check -q",
        "cargo check -q",
    )
    .success();
    assert_eq!(landed(&sandbox), "src/lib.rs");
    assert_eq!(persons_files(&sandbox), before);
}
