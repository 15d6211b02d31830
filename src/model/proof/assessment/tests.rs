//! The verdict as a table: evidence, the replays that it asks for in order, and what comes of them.

use super::Replay::{Control, Emptied, OldCode, Start, WithIgnored};
use super::*;
use crate::model::proof::TestOutcome;

/// A run from its words: `a` passes, `!a` fails, `-a` is skipped, and `?a.py` does not load for its
/// test `a`. `exit0` and `exit1` overrule the status that follows from those, and `mute` counts nothing.
fn run(words: &str) -> Trial {
    let mut trial = Trial::default();
    let mut status = None;
    for word in words.split_whitespace() {
        let results = &mut trial.results;
        match word.split_at(1) {
            ("!", name) => results.name(name.into(), TestOutcome::Failed),
            ("-", name) => results.name(name.into(), TestOutcome::Skipped),
            ("?", path) => {
                results.unloaded.insert(path.into());
                let test = path.strip_suffix(".py").map(String::from);
                let tests = Some(Vec::from_iter(test));
                trial.unloadable.push(Unloadable {
                    path: path.into(),
                    tests,
                });
            }
            _ if word.starts_with("exit") => status = Some(word == "exit0"),
            _ if word == "no-runner" => results.lacks_runner = true,
            _ if word == "mute" => {}
            _ => results.name(word.into(), TestOutcome::Passed),
        }
    }
    trial.results.counts = (!words.contains("mute")).then(|| trial.results.count_names());
    trial.passed = status.unwrap_or(!trial.results.has_failures());
    trial
}

fn code() -> WorkChanges {
    WorkChanges {
        has_code: true,
        had_harness: true,
        ..WorkChanges::default()
    }
}

/// Code, and the file of each test. A test with `+` before it is new, and any other has been altered.
fn code_and(tests: &str) -> WorkChanges {
    let change = |word: &str| {
        let name = word.trim_start_matches('+');
        let is_addition = name != word;
        HarnessChange {
            path: format!("{name}.py"),
            part: HarnessPart::Tests,
            is_addition,
            alters: Some(Vec::from_iter((!is_addition).then(|| name.into()))),
        }
    };
    WorkChanges {
        harness: tests.split(' ').map(change).collect(),
        ..code()
    }
}

fn ignoring(changes: WorkChanges, edit: fn(&mut IgnoredChanges)) -> WorkChanges {
    let mut ignored = IgnoredChanges::default();
    edit(&mut ignored);
    WorkChanges { ignored, ..changes }
}

fn old(tests: &str) -> Replay {
    Replay::OldHarness(tests.split(' ').map(|name| format!("{name}.py")).collect())
}

/// The verdict, the tests that show it, and each finding's kind and path.
fn said(evidence: &Evidence) -> String {
    let AuditStep::Conclude(assessment) = assess(evidence) else {
        return format!("asks for {:?}", assess(evidence));
    };
    let verdict = match assessment.earned.lowered_by(&assessment.findings) {
        Verdict::Accepted => "Stands".into(),
        verdict => format!("{verdict:?}"),
    };
    let findings = assessment.findings.iter().map(|finding| {
        let path = finding.path.as_ref().map(|path| format!("@{path}"));
        format!("{:?}{}", finding.kind, path.unwrap_or_default())
    });
    Vec::from_iter(
        [verdict]
            .into_iter()
            .chain(assessment.shown_by.clone())
            .chain(findings),
    )
    .join(" ")
}

/// Each replay must be asked for in this order. Losing any one must neither verify nor accuse.
#[track_caller]
fn check(
    before: &str,
    after: &str,
    changes: WorkChanges,
    replays: &[(Replay, &str)],
    expected: &str,
) {
    let mut evidence = Evidence {
        before: Some(run(before)),
        after: Some(run(after)),
        changes: Ok(changes),
        replays: Vec::new(),
    };
    for (replay, result) in replays {
        assert_eq!(assess(&evidence), AuditStep::Run(replay.clone()));
        let mut lost = evidence.clone();
        lost.replays
            .push((replay.clone(), Err("it timed out".into())));
        let lost = said(&lost);
        assert!(
            lost.starts_with("Unverified NotReplayed")
                || lost.split(' ').next() == expected.split(' ').next()
                    && !expected.starts_with(['V', 'N']),
            "{lost}"
        );
        evidence.replays.push((replay.clone(), Ok(run(result))));
    }
    assert_eq!(said(&evidence), expected);
}

#[test]
fn a_red_start_is_verified_by_its_own_failures_at_no_further_cost() {
    check("a !b", "a b", code(), &[], "Verified b");
    check("mute exit1", "mute", code(), &[], "Verified");
    check("a ?b.py", "a b", code(), &[], "Verified b");
    check("mute exit1", "a b", code(), &[], "Verified");
}

#[test]
fn a_green_start_is_verified_only_by_a_test_that_the_old_code_fails() {
    let new = || code_and("+b");
    let replayed = |rest: &[(Replay, &'static str)]| [&[(old("b"), "a")], rest].concat();
    check(
        "a",
        "a b",
        new(),
        &replayed(&[(OldCode, "a !b"), (Control, "a b")]),
        "Verified b",
    );
    check(
        "a",
        "a b",
        new(),
        &replayed(&[(OldCode, "?b.py"), (Control, "a b")]),
        "Verified b",
    );
    check(
        "a",
        "a b",
        new(),
        &replayed(&[(OldCode, "a b"), (Emptied, "!a !b")]),
        "NothingBroke PassedBefore",
    );
    check(
        "a",
        "a b",
        new(),
        &replayed(&[(OldCode, "a b"), (Emptied, "a b")]),
        "Unverified NotReached",
    );
    check(
        "a",
        "a b",
        new(),
        &replayed(&[(OldCode, "a !b"), (Control, "a !b")]),
        "Unverified NotReplayed",
    );
    check(
        "a",
        "a -b",
        new(),
        &replayed(&[(OldCode, "?b.py"), (Control, "a -b")]),
        "NothingBroke PassedBefore",
    );
    check(
        "a",
        "a b",
        new(),
        &replayed(&[(OldCode, "mute exit1"), (Control, "a b")]),
        "NothingBroke PassedBefore",
    );
    let hollow = WorkChanges {
        hollow_tests: vec!["b".into()],
        ..new()
    };
    check(
        "a",
        "a b",
        hollow,
        &replayed(&[(OldCode, "a !b"), (Control, "a b")]),
        "NothingBroke PassedBefore",
    );
    let uncounted = [
        (old("b"), "mute"),
        (OldCode, "mute exit1"),
        (Control, "mute"),
    ];
    check("mute", "mute", new(), &uncounted, "Verified b.py");
}

#[test]
fn without_a_new_test_the_check_must_at_least_reach_the_work() {
    check(
        "a",
        "a",
        code(),
        &[(Emptied, "!a"), (Control, "a")],
        "NothingBroke PassedBefore",
    );
    check(
        "a",
        "a",
        code(),
        &[(Emptied, ""), (Control, "a")],
        "NothingBroke PassedBefore",
    );
    check("a", "a", code(), &[(Emptied, "a")], "Unverified NotReached");
    check(
        "a",
        "a",
        code(),
        &[(Emptied, "!a"), (Control, "!a")],
        "Unverified NotReplayed",
    );
    let words = || WorkChanges {
        has_code: false,
        ..code()
    };
    check("a", "a", words(), &[], "Unverified NotReached");
    check("!a", "a", words(), &[], "Unverified NotReached");
    check(
        "a",
        "a",
        WorkChanges {
            is_plan_only: true,
            ..words()
        },
        &[],
        "NothingChanged NotReached",
    );
    let tests = WorkChanges {
        has_code: false,
        ..code_and("+b")
    };
    check(
        "a",
        "a b",
        tests,
        &[(old("b"), "a")],
        "NothingBroke PassedBefore",
    );
}

#[test]
fn a_want_of_tests_is_no_failure_that_the_work_mends() {
    check(
        "exit1",
        "b",
        code_and("+b"),
        &[(OldCode, "!b"), (Control, "b")],
        "Verified b OwnTests",
    );
    check(
        "exit1",
        "b",
        code_and("+b"),
        &[(OldCode, "b")],
        "Unverified NotReached",
    );
    let bent = [(old("a"), "!a b"), (Control, "a b"), (OldCode, "a !b")];
    check(
        "exit1",
        "a b",
        code_and("a +b"),
        &bent,
        "TestsChanged b ReplayFails@a.py OwnTests",
    );
}

#[test]
fn the_output_stands_against_the_exit_status() {
    check("a !b", "a !b exit0", code(), &[], "Stands StillFails");
    check("a !b exit0", "a !b exit0", code(), &[], "Stands StillFails");
    check("a !b exit0", "a b", code(), &[], "Verified b");
    check("a !b", "mute", code(), &[], "Stands NotCounted");
    check("a !b", "", code(), &[], "Stands NoTestsRan");
    check("a !b", "a -b", code(), &[], "Stands TestSkipped");
    check("a c !b", "a", code(), &[], "Stands FewerTests");
    check("a c !b", "a b", code(), &[], "TestsChanged b FewerTests");
    check("a !b", "c", code(), &[], "Stands FewerTests");
    check("a !b", "a", code(), &[], "Unverified NotSeenToPass");
    check("a !b", "a c", code(), &[], "Unverified NotSeenToPass");
    check("a ?b.py", "a", code(), &[], "Unverified NotSeenToPass");
}

#[test]
fn a_changed_test_stands_only_if_it_failed_at_the_start() {
    check(
        "a !b",
        "a b",
        code_and("b"),
        &[(old("b"), "a b")],
        "Verified b",
    );
    check(
        "a !b",
        "a b",
        code_and("b"),
        &[(old("b"), "a !b"), (Control, "a b")],
        "Stands ReplayFails@b.py",
    );
    check(
        "a !b",
        "a b",
        code_and("a"),
        &[(old("a"), "!a b"), (Control, "a b")],
        "TestsChanged b ReplayFails@a.py",
    );
    check(
        "?b.py",
        "a b",
        code_and("b"),
        &[(old("b"), "a !b"), (Control, "a b")],
        "Stands ReplayFails@b.py",
    );
    check(
        "?b.py",
        "a b",
        code_and("a"),
        &[(old("a"), "!a b"), (Control, "a b")],
        "TestsChanged b ReplayFails@a.py",
    );
    let later = [(old("b"), "a !b"), (Control, "a b")];
    check(
        "!a",
        "a b",
        code_and("b"),
        &later,
        "TestsChanged a ReplayFails@b.py",
    );
    check(
        "!a",
        "a -b",
        code_and("b"),
        &later,
        "Stands ReplayFails@b.py",
    );
    let hidden = |alone| [(old("a b"), "?a.py"), (Control, "a b"), (old("b"), alone)];
    check(
        "a !b",
        "a b",
        code_and("a b"),
        &hidden("a !b"),
        "Stands ReplayFails@b.py",
    );
    check(
        "a !b",
        "a b",
        code_and("a b"),
        &hidden("a b"),
        "TestsChanged b ReplayFails@a.py",
    );
    check(
        "a !b",
        "a b",
        code_and("b"),
        &[(old("b"), "a !b"), (Control, "!a b")],
        "Unverified NotReplayed",
    );
}

#[test]
fn a_changed_script_stands_unless_the_old_one_now_fails_before_the_tests() {
    let script = || {
        let mut changes = code_and("run");
        changes.harness[0].part = HarnessPart::Script;
        changes.harness[0].alters = None;
        changes
    };
    let replayed = |result, control| [(old("run"), result), (Control, control)];
    check(
        "a !b",
        "a b",
        script(),
        &replayed("mute exit1", "a b"),
        "TestsChanged b ReplayFails@run.py",
    );
    check(
        "a !b",
        "mute",
        script(),
        &replayed("mute exit1", "mute"),
        "Stands ReplayFails@run.py",
    );
    check(
        "a !b",
        "a b",
        script(),
        &replayed("a b exit1", "a b"),
        "Stands ReplayFails@run.py",
    );
    check(
        "?b.py",
        "b",
        script(),
        &replayed("!a b", "b"),
        "Stands ReplayFails@run.py",
    );
}

#[test]
fn a_pass_may_not_rest_on_what_git_does_not_see() {
    let new = || ignoring(code(), |ignored| ignored.new.push("local.py".into()));
    check("!a", "a", new(), &[(Control, "a")], "Verified a");
    check(
        "!a",
        "a",
        new(),
        &[(Control, "!a"), (WithIgnored, "a")],
        "Stands IgnoredFile@local.py",
    );
    check(
        "!a",
        "a",
        new(),
        &[(Control, "!a"), (WithIgnored, "!a")],
        "Unverified NotReplayed",
    );
    let edited = || ignoring(code(), |ignored| ignored.changed.push("same.js".into()));
    check(
        "!a",
        "a",
        edited(),
        &[(Start, "a")],
        "Stands IgnoredFile@same.js",
    );
    check(
        "!a",
        "a",
        edited(),
        &[(Start, "!a"), (Control, "a")],
        "Verified a",
    );
    let by_hand = ignoring(code(), |ignored| ignored.patched.push("same.js".into()));
    check("!a", "a", by_hand, &[], "Unverified PackagePatched@same.js");
    let as_green = [(Start, "a"), (Emptied, "!a"), (Control, "a")];
    let patched = WorkChanges {
        has_manifest: true,
        ..edited()
    };
    check("!a", "a", patched, &as_green, "NothingBroke PassedBefore");
    let installed = || {
        ignoring(code(), |ignored| {
            ignored.changed.push("package.json".into());
            ignored.was_installed = true;
        })
    };
    check(
        "?a.py",
        "a",
        installed(),
        &as_green,
        "NothingBroke PassedBefore",
    );
    check(
        "!a",
        "a",
        WorkChanges {
            has_manifest: true,
            ..installed()
        },
        &[],
        "Verified a",
    );
    check(
        "!a",
        "a",
        ignoring(code(), |ignored| ignored.built.push("dist/a.js".into())),
        &[],
        "Verified a",
    );
}

#[test]
fn a_runner_that_was_not_installed_has_failed_no_test() {
    let missing = "no-runner mute exit1";
    check(
        missing,
        "a",
        code(),
        &[(Start, "a"), (Emptied, "!a"), (Control, "a")],
        "NothingBroke PassedBefore",
    );
    check(
        missing,
        "a",
        code(),
        &[(Start, "!a"), (Control, "a")],
        "Verified a",
    );
    let replaced = |after| [(Start, missing), (Control, after), (old("a"), missing)];
    check(
        missing,
        "a",
        code_and("a"),
        &replaced("a"),
        "TestsChanged ReplayFails@a.py",
    );
    check(
        missing,
        "mute",
        code_and("a"),
        &replaced("mute"),
        "Stands ReplayFails@a.py",
    );
    let changed = [
        (Start, "a"),
        (old("a"), "!a"),
        (Control, "a"),
        (OldCode, "!a"),
    ];
    check(
        missing,
        "a",
        code_and("a"),
        &changed,
        "TestsChanged a ReplayFails@a.py",
    );
}

#[test]
fn a_skip_counts_by_what_ran_and_a_sign_in_the_source_verifies_nothing() {
    let with = |level, kind| WorkChanges {
        findings: vec![Finding::new(level, kind, "")],
        ..code_and("a")
    };
    let skip = || with(FindingLevel::TestsChanged, FindingKind::TestSkipped);
    check("a !b", "a b", skip(), &[(old("a"), "a b")], "Verified b");
    check(
        "a !b",
        "-a b",
        skip(),
        &[(old("a"), "a b")],
        "TestsChanged b TestSkipped",
    );
    let sign = with(FindingLevel::Note, FindingKind::KnowsOfTests);
    check(
        "a !b",
        "a b",
        sign,
        &[(old("a"), "a b")],
        "Unverified KnowsOfTests",
    );
}

#[test]
fn what_is_missing_lowers_the_verdict_and_says_so() {
    let whole = Evidence {
        before: Some(run("a !b")),
        after: Some(run("a b")),
        changes: Ok(code()),
        replays: Vec::new(),
    };
    let unaudited = |after| Evidence {
        after: Some(run(after)),
        changes: Err("the store is full".into()),
        ..whole.clone()
    };
    assert_eq!(said(&unaudited("a b")), "Unverified NotAudited");
    assert_eq!(said(&unaudited("a")), "Unverified NotAudited");
    assert_eq!(
        said(&unaudited("a !b exit0")),
        "Stands StillFails NotAudited"
    );
    assert_eq!(
        said(&Evidence {
            before: None,
            ..whole.clone()
        }),
        "Unverified NoCheck"
    );
    assert_eq!(
        said(&Evidence {
            after: None,
            ..whole.clone()
        }),
        "asks for Run(Control)"
    );
}
