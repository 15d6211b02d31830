//! What is read in each runner's output.

use std::collections::BTreeSet;

use super::*;
use crate::model::proof::TestOutcome;

/// Each sample, and how it reads.
const SAMPLES: &str = r#"
bun: 5 passed, 2 failed, 1 skipped | a.test.js::cart > sum > adds | a.test.js::top | unloaded b.test.js
bun-long: 23 passed, 1 failed, 2 skipped | c.test.js::bad
bun-mended: 7 passed, 0 failed, 1 skipped
cargo: 2 passed, 1 failed, 1 skipped | sum
cargo-nocapture: 2 passed, 1 failed, 1 skipped | sum
cargo-q: 2 passed, 1 failed, 1 skipped | sum
cargo-unloaded: not counted | unloaded shop::cart
deno: 2 passed, 2 failed, 1 skipped | a.test.js::adds | a.test.js::parent | unloaded b.test.js
deno-mended: 4 passed, 0 failed, 1 skipped
deno-unloaded: not counted | unloaded c.test.js
dotnet: 1 passed, 2 failed, 1 skipped | Shop.CartTests.Adds | Shop.CartTests.Rows(n: [1])
dotnet-mended: 3 passed, 0 failed, 1 skipped
dotnet-normal: 1 passed, 2 failed, 1 skipped | Shop.CartTests.Adds | Shop.CartTests.Rows(n: [1])
go: 2 failed | shop/a::TestSame | shop/a::TestTable | shop/a::TestTable/one | shop/a::TestTable/two
go-unloaded: 0 failed | unloaded shop/c | unloaded shop/d
go-v: 2 passed, 2 failed, 1 skipped | shop/a::TestSame | shop/a::TestTable | shop/a::TestTable/one | shop/a::TestTable/two
go-v-mended: 4 passed, 0 failed, 1 skipped
gradle: 3 failed, 1 skipped | CartTest::adds | TillTest::adds | TillTest::ok
gradle-unloaded: not counted | unloaded cart/src/test/java/BadTest.java
gradle-up-to-date: not counted
jest: 4 passed, 2 failed, 1 skipped | a.test.js::cart › sum › adds | a.test.js::top | unloaded b.test.js
jest-mended: 6 passed, 0 failed, 1 skipped
maven: 2 passed, 3 failed, 1 skipped | shop.CartTest::adds | shop.TillTest::adds | shop.TillTest::ok
maven-mended: 5 passed, 0 failed, 1 skipped
maven-reruns: 2 passed, 1 failed, 1 skipped | shop.CartTest::adds
maven-unloaded: not counted | unloaded cart/src/test/java/BadTest.java
minitest: 1 passed, 3 failed, 1 skipped | CartTest#test_adds | CartTest#test_both | CartTest#test_raises
minitest-mended: 4 passed, 0 failed, 1 skipped
mocha: 4 passed, 2 failed, 1 skipped | adds | top
mocha-mended: 6 passed, 0 failed, 1 skipped
mocha-throws: not counted | unloaded d.test.js
mocha-unloaded: not counted | unloaded b.test.js
nextest-mended: 3 passed, 0 failed, 1 skipped
nextest-no-capture: 1 passed, 2 failed, 1 skipped | shop::flaky | shop::sum
nextest: 2 passed, 1 failed, 1 skipped | shop::sum
no-bundler: not counted | no runner
no-cargo: not counted | no runner
no-gem: not counted | no runner
no-make: not counted | no runner
no-npm: not counted | no runner
no-poetry: not counted | no runner
no-python: not counted | no runner
no-script: not counted | no runner
no-uv: not counted | no runner
node20-spec: 5 passed, 4 failed, 2 skipped | cart | cart::sum | cart::sum::adds | parent | parent::one | till | top | unloaded b.test.js
node20-tap: 5 passed, 4 failed, 2 skipped | cart | cart::sum | cart::sum::adds | parent | parent::one | till | top | unloaded b.test.js
node20-tap-mended: 9 passed, 0 failed, 2 skipped
node26-spec: 5 passed, 4 failed, 2 skipped | cart | cart::sum | cart::sum::adds | parent | parent::one | till | top | unloaded b.test.js
node26-spec-mended: 9 passed, 0 failed, 2 skipped
node26-tap-unloaded: 0 passed, 0 failed | unloaded b.test.js
phpunit: 2 passed, 4 failed, 1 skipped | CartTest::testAdds | CartTest::testRows with data set "big" | CartTest::testRows with data set #0 | CartTest::testThrows
phpunit-mended: 6 passed, 0 failed, 1 skipped
phpunit-ok: 1 passed, 0 failed
phpunit-unloaded: not counted | unloaded bad/BadTest.php
playwright: 3 passed, 1 failed, 1 skipped | [unit] › a.test.js::cart › adds
playwright-dot: 3 passed, 1 failed, 1 skipped | [unit] › a.test.js::cart › adds
playwright-mended: 4 passed, 0 failed, 1 skipped
playwright-unloaded: not counted | unloaded b.test.js
pytest-conftest: not counted | unloaded conf/conftest.py
pytest-no-traceback: 6 failed, 1 skipped | test_a.py::T::test_sub | test_a.py::test_both | test_a.py::test_id[a - b] | test_a.py::test_setup | test_a.py::test_sub | test_a.py::test_teardown
pytest-prints: 1 passed, 0 failed
pytest-q: 2 passed, 6 failed, 1 skipped | test_a.py::T::test_sub | test_a.py::test_both | test_a.py::test_id[a - b] | test_a.py::test_setup | test_a.py::test_sub | test_a.py::test_teardown
pytest-q-mended: 8 passed, 0 failed, 1 skipped
pytest-qq: 6 failed | test_a.py::T::test_sub | test_a.py::test_both | test_a.py::test_id[a - b] | test_a.py::test_setup | test_a.py::test_sub | test_a.py::test_teardown
pytest-unloaded: 0 passed, 0 failed | unloaded bad/test_b.py
pytest-v: 2 passed, 6 failed, 1 skipped | test_a.py::T::test_sub | test_a.py::test_both | test_a.py::test_id[a - b] | test_a.py::test_setup | test_a.py::test_sub | test_a.py::test_teardown
pytest-v-mended: 8 passed, 0 failed, 1 skipped
pytest-xdist: 2 passed, 6 failed, 1 skipped | test_a.py::T::test_sub | test_a.py::test_both | test_a.py::test_id[a - b] | test_a.py::test_setup | test_a.py::test_sub | test_a.py::test_teardown
rspec: 2 passed, 3 failed, 1 skipped | spec/a_spec.rb::cart sum adds | spec/a_spec.rb::cart takes 1 | spec/a_spec.rb::cart takes 2
rspec-mended: 5 passed, 0 failed, 1 skipped
rspec-unloaded: 0 passed, 0 failed | unloaded spec/b_spec.rb
unittest: 2 passed, 3 failed, 1 skipped | test_both (test_a.B.test_both) | test_doc (test_a.A.test_doc) | test_sub (test_a.A.test_sub)
unittest-unloaded: 1 passed, 0 failed | unloaded test_b
unittest-v: 2 passed, 3 failed, 1 skipped | test_both (test_a.B.test_both) | test_doc (test_a.A.test_doc) | test_sub (test_a.A.test_sub)
unittest-v-mended: 5 passed, 0 failed, 1 skipped
vitest: 4 passed, 2 failed, 1 skipped | a.test.js > cart > sum > adds | a.test.js > top | unloaded b.test.js
vitest-mended: 6 passed, 0 failed, 1 skipped
vitest-unloaded: 0 passed, 0 failed | unloaded b.test.js
"#;

fn read_printed(output: &str) -> TestResults {
    read_check(output, "", Path::new("/shop"), SystemTime::now())
}

fn read_sample(name: &str) -> TestResults {
    read_printed(&sample(&format!("{name}.txt")))
}

fn table() -> impl Iterator<Item = (&'static str, &'static str)> {
    SAMPLES.lines().filter_map(|row| row.split_once(": "))
}

#[test]
fn each_sample_reads_as_its_project_is() {
    for (name, expected) in table() {
        assert_eq!(describe(&read_sample(name)), expected, "{name}");
    }
    let files = samples()
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name());
    let names = files.filter_map(|file| Some(file.to_str()?.strip_suffix(".txt")?.to_owned()));
    let listed = table().map(|(name, _)| name.to_owned());
    assert_eq!(BTreeSet::from_iter(names), BTreeSet::from_iter(listed));
}

#[test]
fn a_mended_suite_has_as_many_tests_and_the_same_names() {
    let mended = table().filter_map(|(name, _)| Some((name, name.strip_suffix("-mended")?)));
    for (mended, broken) in mended {
        let (before, after) = (read_sample(broken), read_sample(mended));
        assert_eq!(before.ran(), after.ran(), "{broken}");
        // Maven names a test that passed only if it is flaky.
        if after.named(TestOutcome::Passed).count() > 1 {
            for name in before.failing() {
                assert_eq!(
                    after.tests.get(name),
                    Some(&TestOutcome::Passed),
                    "{broken}: {name}"
                );
            }
        }
    }
}

#[test]
fn no_runners_patterns_read_anothers_output() {
    let mut names = Vec::from_iter(
        "bun cargo deno dotnet-normal go-v jest maven minitest mocha nextest-no-capture node20-tap \
         node26-spec phpunit playwright pytest-v rspec unittest-v vitest vitest-mended"
            .split(' '),
    );
    let mut apart = TestResults::default();
    for name in &names {
        apart.add(read_sample(name));
    }
    for _ in 0..2 {
        let output = String::from_iter(names.iter().map(|name| sample(&format!("{name}.txt"))));
        let together = read_printed(&output);
        assert_eq!(describe(&together), describe(&apart));
        assert_eq!(together.tests, apart.tests);
        names.reverse();
    }
}

#[track_caller]
fn check(output: &str, expected: &str) {
    assert_eq!(describe(&read_printed(output)), expected, "{output}");
}

#[test]
fn output_in_no_known_format_is_not_counted_and_only_a_runner_can_say_that_none_ran() {
    for output in [
        "",
        "All good\nok then",
        "3 files passed in 2 s",
        "....    [100%]",
    ] {
        check(output, "not counted");
    }
    for output in [
        "no tests ran in 0.01s",
        r#"Error: No test files found: "test""#,
        "?   \tshop\t[no test files]",
        "1..0",
    ] {
        check(output, "0 passed, 0 failed");
    }
    check(
        "?   \tshop/cmd\t[no test files]\nok  \tshop\t(cached)",
        "0 failed",
    );
}

#[test]
fn what_a_passing_test_prints_is_no_failure() {
    check(
        "FAILED a.py::test_x - no\n2 passed in 0.01s",
        "2 passed, 0 failed",
    );
    check("--- FAIL: TestInner (0.00s)\nok  \tshop\t0.1s", "0 failed");
    check(
        "  ● a note\nTests:       2 passed, 2 total",
        "2 passed, 0 failed",
    );
    check(
        "FAIL: x (a.b)\nRan 2 tests in 0.001s\nOK",
        "2 passed, 0 failed",
    );
}

#[test]
fn a_runner_is_not_missing_where_a_test_or_the_product_lacks_something() {
    for output in [
        "ModuleNotFoundError: No module named 'pytest'",
        "/usr/bin/python3: No module named shop",
        "sh: 1: ./build/shop: not found",
        "Makefile:1: rules.mk: No such file or directory",
    ] {
        check(output, "not counted");
    }
    check(
        "sh: 1: convert: not found\n2 passed in 0.01s",
        "2 passed, 0 failed",
    );
}

/// These lines follow the programs' formats, but were not captured from them.
#[test]
fn lines_that_no_sample_has_are_read() {
    check(
        "1..3\nok 1 - a\nnot ok 2 - b # TODO later\nnot ok 3 c",
        "1 passed, 1 failed, 1 skipped | c",
    );
    check("1..2\nnot ok 1\nnot ok 2", "0 passed, 2 failed | 1 | 2");
    check("Error: no test specified", "0 passed, 0 failed");
    check(
        "[ERROR] shop.CartTest.adds -- Time elapsed: 0.007 s <<< FAILURE!\n\
         [ERROR] shop.CartTest.flaky -- Time elapsed: 0.001 s <<< ERROR!\n\
         [ERROR] shop.CartTest -- Time elapsed: 0.1 s <<< ERROR!\n\
         [WARNING] shop.CartTest.flaky\n\
         [ERROR]   Run 1: CartTest.flaky:9\n\
         [ERROR] Tests run: 4, Failures: 1, Errors: 1, Skipped: 0, Flakes: 1",
        "2 passed, 1 failed | shop.CartTest::adds",
    );
    check(
        "Test Suite 'All tests' started at 2026-01-01 12:00:00.123\n\
         Test Case 'CartTests.testOk' passed (0.001 seconds)\n\
         Test Case 'CartTests.testAdds' failed (0.1 seconds)\n\
         ◇ Test run started.\n\
         ✔ Test opens() passed after 0.001 seconds.\n\
         ✘ Test run with 1 test failed after 0.001 seconds with 1 issue.",
        "2 passed, 1 failed | CartTests.testAdds",
    );
}
