//! The runners that the integration tests run are read there. These are the rarer lines.

use super::*;

#[track_caller]
fn check(output: &str, counts: &str, failing: &[&str]) {
    let results = read(output.lines().map(String::from));
    assert_eq!(
        results
            .counts
            .map_or("not counted".into(), |counts| counts.to_string()),
        counts,
        "{output}"
    );
    assert_eq!(Vec::from_iter(results.named(TestOutcome::Failed)), failing);
}

#[test]
fn each_runners_counts_and_failures_are_read() {
    check(
        "FAILED t/test_a.py::test_x[1] - assert 1\n= 1 failed, 2 passed, 3 deselected, 1 xfailed in 0.10s =",
        "2 passed, 1 failed, 4 skipped",
        &["t/test_a.py::test_x[1]"],
    );
    check(
        "FAIL: test_x (a.T.test_x)\nRan 5 tests in 0.001s\nFAILED (failures=1, skipped=1, expected failures=1)",
        "2 passed, 1 failed, 2 skipped",
        &["test_x (a.T.test_x)"],
    );
    check(
        "test a ... FAILED\ntest result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out\ntest result: ok. 2 passed; 0 failed; 1 ignored;",
        "3 passed, 1 failed, 1 skipped",
        &["a"],
    );
    check(
        "        FAIL [   0.004s] shop tests::a\n    test result: FAILED. 0 passed; 1 failed;\n     Summary [   0.005s] 3 tests run: 2 passed, 1 failed, 1 skipped",
        "2 passed, 1 failed, 1 skipped",
        &["tests::a"],
    );
    check(
        "--- FAIL: TestA (0.00s)\nFAIL    shop    0.002s",
        "1 failed",
        &["TestA"],
    );
    check(
        "  ● Console\n  ● cart › adds\nTests:       1 failed, 1 todo, 2 passed, 4 total",
        "2 passed, 1 failed, 1 skipped",
        &["cart › adds"],
    );
    check(
        "✔ a (1.2ms)\n✖ b (0.3ms)\nℹ pass 1\nℹ fail 1\n✖ failing tests:\n✖ b (0.3ms)",
        "1 passed, 1 failed",
        &["b"],
    );
    check(
        "1..3\nok 1 - a\nnot ok 2 - b # TODO later\nnot ok 3 c",
        "1 passed, 1 failed, 1 skipped",
        &["c"],
    );
}

#[test]
fn output_in_no_known_format_is_not_counted_and_only_a_runner_can_say_that_none_ran() {
    for output in ["", "All good\nok then", "3 files passed in 2 s"] {
        check(output, "not counted", &[]);
    }
    for output in [
        "no tests ran in 0.01s",
        "?       shop    [no test files]",
        "1..0",
    ] {
        check(output, "0 passed, 0 failed", &[]);
    }
    check(
        "?       shop/cmd    [no test files]\nok      shop    (cached)",
        "0 failed",
        &[],
    );
}

#[test]
fn a_junit_file_counts_only_if_this_check_wrote_it() {
    let folder = tempfile::tempdir().unwrap();
    let began = std::time::SystemTime::now();
    let xml = r#"<testsuite><testcase classname="a" name="x"><failure/></testcase><testcase name="y"/></testsuite>"#;
    std::fs::write(folder.path().join("out.xml"), xml).unwrap();
    let read = |began| read_junit("runner --junit=out.xml", folder.path(), began);
    assert_eq!(
        read(began).unwrap().counts.unwrap().to_string(),
        "1 passed, 1 failed"
    );
    assert_eq!(read(began + std::time::Duration::from_secs(60)), None);
}
