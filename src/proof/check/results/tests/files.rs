//! Which JUnit files are found, and what is read in them.

use std::fs::{self, File};
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use super::*;

const HOUR: Duration = Duration::from_secs(3_600);

/// A folder in which a check began an hour ago.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, path: &str, text: &str) -> &Self {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    /// As an earlier check left it.
    fn write_old(&self, path: &str, text: &str) -> &Self {
        self.write(path, text);
        let file = File::options().write(true).open(self.0.path().join(path));
        file.unwrap()
            .set_modified(SystemTime::now() - 2 * HOUR)
            .unwrap();
        self
    }

    fn read(&self, command: &str, output: &str) -> String {
        describe(&read_check(
            output,
            command,
            self.0.path(),
            SystemTime::now() - HOUR,
        ))
    }
}

#[test]
fn hooks_retries_and_files_that_did_not_load_are_no_tests() {
    let till = "0 passed, 2 failed | shop.TillTest::adds | shop.TillTest::ok";
    for (file, expected) in [
        ("surefire.xml", till),
        ("gradle.xml", till),
        ("surefire-flaky.xml", "3 passed, 0 failed, 1 skipped"),
        ("pytest-unloaded.xml", "not counted"),
        (
            "pytest.xml",
            "2 passed, 6 failed, 1 skipped | test_a.T::test_sub | test_a::test_both | test_a::test_id[a - b] | test_a::test_setup | test_a::test_sub | test_a::test_teardown",
        ),
        (
            "vitest.xml",
            "4 passed, 2 failed, 1 skipped | a.test.js::cart > sum > adds | a.test.js::top",
        ),
    ] {
        let project = Project::new();
        project.write("out.xml", &sample(file));
        assert_eq!(
            project.read("runner --junit=out.xml", ""),
            expected,
            "{file}"
        );
    }
}

#[test]
fn a_test_that_is_listed_again_has_its_last_outcome() {
    let xml =
        r#"<testsuite><testcase name="x"><failure/></testcase><testcase name="x"/></testsuite>"#;
    assert_eq!(
        Project::new().write("junit.xml", xml).read("", ""),
        "1 passed, 0 failed"
    );
}

#[test]
fn a_file_counts_only_if_this_check_wrote_it() {
    let project = Project::new();
    project.write_old("junit.xml", &sample("surefire.xml"));
    assert_eq!(project.read("", ""), "not counted");
}

#[test]
fn one_runners_file_does_not_hide_what_another_printed() {
    let project = Project::new();
    project.write("junit.xml", &sample("surefire-flaky.xml"));
    assert_eq!(project.read("", "9 passed in 0.1s"), "9 passed, 0 failed");
    let go = "--- FAIL: TestA (0.00s)\nFAIL\tshop\t0.002s";
    assert_eq!(project.read("", go), "1 failed | shop::TestA");
    assert_eq!(
        project.read("", "FAIL\tshop [build failed]"),
        "3 passed, 0 failed, 1 skipped | unloaded shop"
    );
}

#[test]
fn every_maven_module_is_read_and_nothing_that_is_installed() {
    let case = |name: &str| format!(r#"<testsuite><testcase name="{name}"/></testsuite>"#);
    let project = Project::new();
    project
        .write("target/surefire-reports/a.xml", &case("a"))
        .write("a/b/c/pom.xml", "")
        .write("a/b/c/d/target/surefire-reports/b.xml", &case("b"))
        .write("till/target/failsafe-reports/c.xml", &case("c"))
        .write("node_modules/x/target/surefire-reports/d.xml", &case("d"))
        .write("data/1/2/3/target/surefire-reports/e.xml", &case("e"));
    assert_eq!(project.read("mvn -q verify", ""), "3 passed, 0 failed");
}

#[test]
fn gradles_old_results_hold_for_the_tasks_that_it_calls_up_to_date() {
    let cart = "cart/build/test-results/test/cart.xml";
    let till = r#"<testsuite><testcase classname="shop.TillTest" name="ok"/></testsuite>"#;
    let project = Project::new();
    project
        .write("settings.gradle", "")
        .write_old(cart, &sample("gradle-mended.xml"))
        .write_old("till/build/test-results/test/till.xml", till)
        .write_old(
            "till/build/test-results/slowTest/till.xml",
            &sample("gradle.xml"),
        );
    let all = "4 passed, 0 failed, 1 skipped";
    assert_eq!(
        project.read("gradle test", &sample("gradle-up-to-date.txt")),
        all
    );
    assert_eq!(project.read("gradle -q test", ""), "not counted");

    project.write(cart, &sample("gradle-mended.xml"));
    assert_eq!(
        project.read("gradle test", "> Task :till:test UP-TO-DATE"),
        all
    );
    assert_eq!(project.read("gradle -q test", ""), "0 failed, 1 skipped");
}

#[test]
fn a_module_in_a_large_project_is_searched_for_once_something_points_to_maven() {
    let project = Project::new();
    for number in 0..1000 {
        project.write(&format!("{number}.txt"), "");
    }
    project.write(
        "till/target/surefire-reports/TEST-a.xml",
        &sample("surefire-flaky.xml"),
    );
    let counted = "3 passed, 0 failed, 1 skipped";
    let git = |args: &[&str]| {
        let mut git = Command::new("git");
        git.env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        assert!(
            git.args(args)
                .current_dir(&project.0)
                .status()
                .unwrap()
                .success()
        );
    };
    assert_eq!(project.read("./check", ""), counted);
    git(&["init", "-q"]);
    assert_eq!(project.read("./check", ""), "not counted");
    assert_eq!(project.read("mvn -q -f till test", ""), counted);
    assert_eq!(project.read("./check", "[INFO] BUILD SUCCESS"), counted);
    project.write("till/pom.xml", "");
    git(&["add", "till/pom.xml"]);
    assert_eq!(project.read("./check", ""), counted);
    git(&["rm", "-qf", "till/pom.xml"]);
    project.write("pom.xml", "");
    assert_eq!(project.read("./check", ""), counted);
}
