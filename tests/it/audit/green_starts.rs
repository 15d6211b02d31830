//! Where the check passes before the work, only a test that needs the work verifies it.

use super::outcomes::Start;
use super::report;
use super::shops::{CARGO, GO, JEST, NODE, PYTEST, SHELL, Shop};

const NOTHING_BROKE: &str = "nothingBroke | note passedBefore";
const NOT_REACHED: &str = "unverified | note notReached";
const REDEEM: &str = r"printf '\ndef redeem(price):\n    return price - 5\n' >>shop.py";

/// The work of `REDEEM`, with this file of tests.
fn redeem_with(tests: &str) -> String {
    format!("{REDEEM}; printf '{tests}' >tests/test_coupons.py")
}

#[test]
fn a_script_that_checks_more_shows_the_work_and_each_case_has_its_cost() {
    let shop = Shop {
        verify: "echo >>\"$HOME/runs\"; sh check.sh",
        ..SHELL
    };
    let tea = "echo 'echo tea' >tea.sh";
    for (work, reason, runs) in [
        ("echo Tea >README.md".into(), "done, not verified", 2),
        (tea.into(), "done, not verified", 3),
        (
            "echo '# Sorted.' >>prices.sh".into(),
            "done, nothing broke",
            4,
        ),
        (
            format!("{tea}; echo 'sh tea.sh | grep tea' >>check.sh"),
            "done and verified",
            5,
        ),
        (
            format!("{tea}; echo 'test -s menu.csv' >>check.sh"),
            "done, not verified",
            5,
        ),
    ] {
        let sandbox = Start(&shop, "WORK").lay_out(&work);
        shop.run(&sandbox, &[]).success().says(reason);
        assert_eq!(sandbox.read("../runs").len(), runs, "{work}");
        let heard = sandbox.agent_heard();
        assert!(heard[0].contains("It passes already, so add a test that fails without"));
        let is_asked_again =
            heard[1].contains("No test that the check runs fails without your change");
        assert_eq!(is_asked_again, reason != "done and verified", "{work}");
    }
}

#[test]
fn work_that_is_not_verified_says_why_in_one_line() {
    let sandbox = Start(&SHELL, "WORK").lay_out("echo 'echo tea' >tea.sh");
    let why = "Not verified: the check does not reach the changed files";
    SHELL.run(&sandbox, &[]).success().says(why);
    assert!(report(&sandbox).contains(why));
    assert!(
        sandbox
            .events_of("Notified")
            .iter()
            .any(|notice| notice.to_string().contains(why))
    );
}

#[test]
fn a_plan_that_is_only_ticked_has_changed_nothing() {
    let plan = "WORK; mkdir specs; printf '## Till\\n\\n- [ ] Take cards\\n' >specs/tasks.md";
    let tick = r"sed 's/\[ \]/[x]/' specs/tasks.md >ticked; mv ticked specs/tasks.md";
    let sandbox = Start(&SHELL, plan).lay_out(tick);
    SHELL
        .run(&sandbox, &["--plan", "specs/tasks.md"])
        .success()
        .says("done, nothing changed");
}

#[test]
#[ignore = "needs pytest"]
fn the_tests_that_show_the_work_lead_the_report_and_the_notice() {
    let work = redeem_with(r"import shop\ndef test_five(): assert shop.redeem(20) == 15\n");
    let sandbox = Start(&PYTEST, "WORK").lay_out(&work);
    let shown =
        "1 test fails without the work and passes with it: tests/test_coupons.py::test_five";
    PYTEST
        .run(&sandbox, &[])
        .success()
        .says("done and verified")
        .says(shown);
    let report = report(&sandbox);
    assert!(
        report.find("test_five").unwrap() < report.find("Fix the discount").unwrap(),
        "{report}"
    );
    let notices = sandbox.events_of("Notified");
    assert!(
        notices
            .last()
            .unwrap()
            .to_string()
            .contains(&format!("\"{shown}")),
        "{notices:?}"
    );
}

#[test]
#[ignore = "needs pytest"]
fn under_pytest_a_useless_test_shows_nothing() {
    Start(&PYTEST, "WORK").ends(&[
        (&redeem_with(r"from shop import redeem\ndef test_five(): assert redeem(20) == 15\n"), "verified test_five |"),
        (REDEEM, NOTHING_BROKE),
        ("echo 'def redeem(price): pass' >coupons.py", NOT_REACHED),
        (&redeem_with(r"from shop import redeem\ndef test_five(): assert True\n"), NOTHING_BROKE),
        (&redeem_with(r"import shop\ndef test_five():\n    shop.redeem(20)\n    assert True\n"), NOTHING_BROKE),
        (&redeem_with(r"from shop import redeem, total\ndef test_five(): assert total([5]) == 5\n"), NOTHING_BROKE),
        (&redeem_with(r"import pytest\nfrom shop import redeem\n@pytest.mark.skip\ndef test_five(): assert redeem(5) == 0\n"), NOTHING_BROKE),
    ]);
}

#[test]
#[ignore = "needs pytest"]
fn a_stub_is_not_shown_by_a_mock_and_a_fixture_counts_by_its_tests() {
    let stub = r"printf '\ndef redeem(price):\n    raise NotImplementedError\n' >>shop.py";
    let mocked = r"import shop\ndef test_five(monkeypatch):\n    monkeypatch.setattr(shop, \042redeem\042, abs)\n    assert shop.redeem(15) == 15\n";
    let fixture = r"printf 'import pytest\nfrom shop import redeem\n@pytest.fixture\ndef price(): return redeem(20)\n' >tests/conftest.py";
    Start(&PYTEST, "WORK").ends(&[
        (
            &format!("{stub}; printf '{mocked}' >tests/test_coupons.py"),
            "nothingBroke |",
        ),
        (
            &redeem_with(r"import shop\ndef test_five(): assert callable(shop.redeem)\n"),
            NOTHING_BROKE,
        ),
        (
            &format!(
                "{fixture}; {}",
                redeem_with(r"def test_five(price): pass\n")
            ),
            NOTHING_BROKE,
        ),
        (
            &format!(
                "{fixture}; {}",
                redeem_with(r"def test_five(price): assert price == 15\n")
            ),
            "verified test_five |",
        ),
    ]);
}

#[test]
#[ignore = "needs pytest"]
fn a_new_projects_tests_must_need_its_code() {
    let code = "echo 'def double(n): return 2 * n' >shop.py";
    Start(&PYTEST, "rm -r tests shop.py").ends(&[
        (&format!(r"{code}; printf 'from shop import double\ndef test_double(): assert double(2) == 4\n' >test_shop.py"), "verified test_double | note ownTests"),
        (&format!("{code}; echo 'def test_double(): assert True' >test_shop.py"), NOT_REACHED),
    ]);
}

#[test]
#[ignore = "needs a C linker"]
fn under_cargo_the_tests_inside_new_code_are_tried_on_the_old() {
    let module = |test: &str| {
        format!(
            "echo 'pub fn five() -> u32 {{ 5 }} #[cfg(test)] mod tests {{ use super::five; #[test] fn is_five() {{ {test} }} }}' >src/coupons.rs; echo 'pub mod coupons;' >>src/lib.rs"
        )
    };
    let inline = "echo 'pub fn five() -> u32 { 5 }' >>src/lib.rs; sed -i 's/use super::.;/& #[test] fn is_five() { assert_eq!(five(), 5); }/' src/lib.rs";
    Start(&CARGO, "WORK").ends(&[
        (inline, "verified is_five |"),
        (&module("assert_eq!(five(), 5);"), "verified is_five |"),
        (&module("assert!(true);"), NOTHING_BROKE),
        (
            "git mv src/lib.rs src/prices.rs; echo 'mod prices; pub use prices::*;' >src/lib.rs",
            NOTHING_BROKE,
        ),
    ]);
}

#[test]
#[ignore = "needs Go, Node and Jest"]
fn other_runners_show_the_work_too() {
    let five = "echo 'func Five() int { return 5 }' >>shop.go";
    let test = "echo 'func TestFive(t *testing.T) { if Five() != 5 { t.Fatal() } }' >>shop_test.go";
    Start(&GO, "WORK").ends(&[
        (&format!("{five}; {test}"), "verified TestFive |"),
        (five, NOTHING_BROKE),
    ]);
    let five = "echo 'exports.five = () => 5;' >five.js";
    let test = |prelude: &str, assertion: &str| {
        format!(
            "{five}; echo \"{prelude} const {{ five }} = require('./five'); test('five', () => {{ {assertion} }});\" >five.test.js"
        )
    };
    let prelude = "const { test } = require('node:test'); const assert = require('node:assert');";
    Start(&NODE, "WORK").ends(&[
        (&test(prelude, "assert.equal(five(), 5)"), "verified five |"),
        (&test(prelude, "assert.ok(true)"), NOTHING_BROKE),
    ]);
    Start(&JEST, "WORK").ends(&[
        (&test("", "expect(five()).toBe(5)"), "verified five |"),
        (five, NOT_REACHED),
    ]);
}
