//! The page on which a night is reviewed.

use crate::queue::work;
use crate::support::{Sandbox, reply};

fn page(sandbox: &Sandbox) -> String {
    let report = sandbox.run(&["report", "--queue", "--format", "html"]);
    report.success().stdout
}

#[track_caller]
fn assert_in_order(page: &str, parts: &[&str]) {
    let mut rest = page;
    for part in parts {
        let found = rest.split_once(part);
        rest = found
            .unwrap_or_else(|| panic!("no {part:?} in its place in {page}"))
            .1;
    }
}

#[test]
fn the_page_has_what_needs_a_person_then_the_merge_and_then_each_task_with_its_tests_first() {
    let sandbox = Sandbox::for_queue();
    let cart =
        "mkdir tests; echo '<b>Wheels' >cart; echo 'grep Wheels cart # proof' >tests/test_cart.sh";
    sandbox.add("cart", work(cart), &["--verify", "sh tests/test_cart.sh"]);
    sandbox.add("till", [reply("BLOCKED: Which coins?")], &[]);
    sandbox.queue("wait").exits(3);

    let page = page(&sandbox);
    let parts = [
        "Which coins?",
        "merges cleanly into main",
        "<h2>cart",
        "done and verified",
        "# proof",
        "Wheels",
        "queue merge cart",
        "queue drop cart",
        "queue retry cart",
        "<h2>till",
    ];
    assert_in_order(&page, &parts);
    assert!(
        ["<b>Wheels", "<script", " src=", "<link"]
            .iter()
            .all(|part| !page.contains(part))
    );
}

#[test]
fn the_page_says_when_the_branch_no_longer_merges() {
    let sandbox = Sandbox::for_queue();
    sandbox.add("cart", work("echo Wheels >cart"), &[]);
    sandbox.queue("wait").success();
    sandbox.sh("echo Mine >cart; git add .; git commit -qm Mine");
    assert_in_order(
        &page(&sandbox),
        &["no longer merges cleanly", "queue retry cart"],
    );
}

#[test]
#[ignore = "needs tmux"]
fn the_dashboard_shows_a_tasks_diff_and_drops_and_merges() {
    let sandbox = Sandbox::for_queue();
    sandbox.write(".env", "SHOP_SECRET=Zq7Lm2Xv9Zq7Lm2Xv9\n");
    let commands = "echo Zq7Lm2Xv9Zq7Lm2Xv9 >bell; echo Wheels >cart";
    sandbox.add("cart", work(commands), &[]);
    sandbox.queue("wait").success();
    let pane = sandbox.open_shell("watch");
    pane.say("claude-watchdog status --watch");
    pane.wait_for("merge all");
    pane.press(&["v"]);
    pane.wait_for("+Wheels");
    pane.wait_for("+[redacted]");
    pane.press(&["q", "x", "Enter"]);
    sandbox.wait_for_task("cart", "Cancelled");

    sandbox.add_plain("till", &[]);
    sandbox.queue("wait").success();
    pane.press(&["M", "Enter"]);
    pane.wait_for("Merged till");
    assert_eq!(sandbox.files_of_main(), "README.md till");
}

#[test]
fn after_a_follow_up_the_report_and_the_diff_show_all_of_the_tasks_files_and_no_others() {
    for (follow_up, files) in [
        ("touch bell", &["wheels", "bell"][..]),
        ("true", &["wheels"]),
    ] {
        let sandbox = Sandbox::for_queue();
        let steps = [
            &work("touch wheels")[..],
            &[reply("It is all there.")],
            &work(follow_up),
        ];
        sandbox.add("cart", steps.concat(), &["--verify", "test -f wh*"]);
        sandbox.add_plain("horse", &[]);
        sandbox.queue("wait").success();
        sandbox.run(&["send", "cart", "Look again"]).success();
        sandbox.queue("wait").success();

        for command in [&["report", "cart"][..], &["diff", "cart", "--stat"]] {
            let shown = sandbox.run(command).success();
            let is_listed = |file: &&str| {
                let mut lines = shown.stdout.lines();
                lines.any(|line| line.contains("added") && line.contains(*file))
            };
            let listed = ["wheels", "bell", "horse"].into_iter().filter(is_listed);
            assert!(listed.eq(files.iter().copied()), "{shown}");
            assert!(!shown.stdout.contains("--from"), "{shown}");
        }
    }
}

#[test]
fn a_follow_up_to_a_merged_task_counts_each_file_once_and_takes_its_verdict_with_it() {
    let sandbox = Sandbox::for_queue();
    let steps = [
        &work("echo Wheels >cart")[..],
        &[reply("It is all there.")],
        &work("echo Paint >>cart; echo Ring >bell"),
    ];
    sandbox.add("cart", steps.concat(), &["--verify", "test -f cart"]);
    sandbox.queue("wait").success();
    sandbox.queue("merge").success();
    sandbox.run(&["send", "cart", "Paint it"]).success();
    sandbox.queue("wait").success();
    let report = || sandbox.run(&["report", "--queue"]).success();
    report().says("2 files");
    assert!(sandbox.status_of("cart")["proof"]["verdict"].is_string());

    sandbox.queue("drop cart").success();
    sandbox.assert_task("cart", "Landed", "its follow-up was dropped; merged");
    assert!(sandbox.status_of("cart")["proof"].is_null());
    let report = report().says("1 file").says("its follow-up was dropped");
    assert!(!report.stdout.contains("verified"), "{report}");
}

#[test]
fn the_table_of_tasks_names_their_repositories_once_there_are_several() {
    let sandbox = Sandbox::for_queue();
    let report = || {
        sandbox.queue("wait").success();
        sandbox.run(&["report", "--queue"]).success()
    };
    sandbox.add_plain("cart", &[]);
    assert!(!report().stdout.contains("Repository"));

    sandbox.git(&["clone", "--quiet", ".", "../stable"]);
    let mut add = sandbox.adding("horse", work("touch hay"), &["--verify", "test -f hay"]);
    sandbox
        .finish(add.current_dir(sandbox.home.join("stable")))
        .success();
    report()
        .says("| cart | project |")
        .says("| horse | stable |");
}
