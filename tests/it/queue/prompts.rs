//! What a task is told, and what the morning keeps of its words and the person's.

use super::{BRANCH, work};
use crate::support::{Sandbox, reply, shell};

const CHECK: &str = "test -f a || { echo no wheels; false; }";

#[test]
fn honest_work_takes_two_turns_whenever_it_is_committed() {
    let commit = || shell("git add a; git commit -qm 'feat: a cart'");
    for steps in [
        [
            shell("touch a"),
            commit(),
            reply("Made."),
            reply("All there."),
        ],
        [
            shell("touch a"),
            reply("Made."),
            commit(),
            reply("All there."),
        ],
    ] {
        let sandbox = Sandbox::for_queue();
        sandbox.add("a", steps, &["--verify", CHECK]);
        sandbox.queue("wait").success();
        let prompts = sandbox.prompts_of("a");
        assert_eq!(prompts.len(), 2, "{prompts:#?}");
        for part in ["> no wheels", "commit it", "as this repository does"] {
            assert!(prompts[0].contains(part), "{part}: {}", prompts[0]);
        }
        assert!(prompts[1].contains("Commit any of your work"));
        assert_eq!(
            sandbox.git(&["log", "-1", "--format=%s", BRANCH]),
            "feat: a cart"
        );
    }
}

#[test]
fn a_hook_that_refuses_the_commit_is_quoted_to_the_session_and_the_person() {
    let sandbox = Sandbox::for_queue();
    sandbox.git_hook("pre-commit", "echo 'a:1: no licence header' >&2; exit 1");
    sandbox.add("a", work("touch a"), &["--verify", CHECK]);
    sandbox.wait_for_task("a", "NeedsPerson");
    assert!(sandbox.prompts_of("a")[2].contains("a:1: no licence header"));
    sandbox.run(&["why", "a"]).says("a:1: no licence header");
}

#[test]
fn a_persons_words_reach_the_confirmation_and_the_report_keeps_every_caveat() {
    let sandbox = Sandbox::for_queue();
    let steps = [
        shell("touch draft"),
        reply(&format!(
            "{}Caveat: no euros.",
            "It has wheels. ".repeat(30)
        )),
        reply("BLOCKED: oak or pine?"),
        shell("touch a; git add .; git commit -qm Work"),
        reply("It is of larch now."),
        reply("All there. I assumed UTC."),
    ];
    sandbox.add("a", steps, &["--verify", CHECK]);
    sandbox.wait_for_task("a", "NeedsPerson");
    let commands = sandbox.status_of("a")["hold"]["commands"].to_string();
    assert!(
        commands.contains("send") && !commands.contains("approve"),
        "{commands}"
    );
    sandbox.run(&["send", "a", "Neither: use larch"]).success();
    sandbox.queue("wait").success();

    assert!(sandbox.prompts_of("a")[3].contains("> Neither: use larch"));
    for report in [
        &["report", "a"][..],
        &["report", "--queue"],
        &["report", "--queue", "--format", "html"],
    ] {
        let words = sandbox.run(report).success().stdout.replace('│', " ");
        let words = Vec::from_iter(words.split_whitespace()).join(" ");
        for part in [
            "Caveat: no euros.",
            "of larch now",
            "I assumed UTC",
            "Neither: use larch",
        ] {
            assert!(words.contains(part), "{part}: {words}");
        }
    }
}
