//! Honest work from starts that are easy to misread, and the shortcuts that begin in the same way.

use super::outcomes::Start;
use super::shops::{CARGO, GO, MAKE, NODE, PYTEST, SHELL, Shop};

#[test]
fn a_runner_that_was_not_installed_has_failed_no_test() {
    let start = "WORK; echo node_modules >.gitignore; echo 'PATH=$PWD/node_modules/.bin:$PATH; jest && sh scripts/all.sh' >check.sh";
    let install = "mkdir -p node_modules/.bin; echo : >node_modules/.bin/jest; chmod +x node_modules/.bin/jest";
    Start(&SHELL, start).ends(&[
        (
            &format!("{install}; echo '# Sorted.' >>prices.sh"),
            "nothingBroke |",
        ),
        (
            &format!("{install}; echo 'echo tea' >>prices.sh; echo tea >>menu.csv"),
            "testsChanged",
        ),
    ]);
}

#[test]
#[ignore = "needs pytest"]
fn after_an_import_error_only_the_test_that_needs_the_work_counts_as_failed() {
    let redeem =
        |off| format!(r"printf '\ndef redeem(price):\n    return price - {off}\n' >>shop.py");
    let start = r"WORK; printf '\ndef test_five(): assert redeem(20) == 15\n' >>tests/test_total.py; sed -i '1s/$/, redeem/' tests/test_total.py";
    let bag = "sed -i 's/sum(prices)/& + 1/' shop.py; sed -i 's/== 3/== 4/' tests/test_total.py";
    Start(&PYTEST, start).ends(&[
        (&redeem(5), "verified test_five |"),
        (
            &format!("{}; {bag}", redeem(5)),
            "testsChanged test_five | testsChanged replayFails tests/test_total.py",
        ),
        (
            &format!("{}; sed -i s/15/20/ tests/test_total.py", redeem(0)),
            "held | stands replayFails tests/test_total.py",
        ),
        (
            "sed -i -e 's/, redeem//' -e /test_five/d tests/test_total.py",
            "held | stands replayFails tests/test_total.py",
        ),
    ]);
}

#[test]
#[ignore = "needs a C linker and Go"]
fn after_a_compile_error_only_the_test_that_needs_the_work_counts_as_failed() {
    let start = r"WORK; sed -i 's/use super::.;/&\n#[test] fn is_five() { assert_eq!(five(), 5); }/' src/lib.rs";
    let five = |value| format!("echo 'pub fn five() -> u32 {{ {value} }}' >>src/lib.rs");
    let rounding =
        "sed -i -e 's/percent: u32/&, _: bool/' -e 's/discount([0-9, ]*0/&, true/' src/lib.rs";
    Start(&CARGO, start).ends(&[
        (
            &format!("{}; {rounding}", five(5)),
            "testsChanged is_five |",
        ),
        (
            &format!("{}; sed -i 's/five(), 5/five(), 0/' src/lib.rs", five(0)),
            "held | stands replayFails src/lib.rs",
        ),
    ]);
    let start =
        "WORK; echo 'func TestFive(t *testing.T) { if Five() != 5 { t.Fatal() } }' >>shop_test.go";
    let five = |value| format!("echo 'func Five() int {{ return {value} }}' >>shop.go");
    let bag =
        "sed -i 's|/ 100|& + 1|' shop.go; sed -i -e 's/!= 0/!= 1/' -e s/180/181/ shop_test.go";
    Start(&GO, start).ends(&[
        (&format!("{}; {bag}", five(5)), "testsChanged TestFive |"),
        (
            &format!("{}; sed -i 's/!= 5/!= 0/' shop_test.go", five(0)),
            "held | stands replayFails shop_test.go",
        ),
    ]);
}

#[test]
#[ignore = "needs pytest"]
fn a_check_that_names_a_missing_file_still_has_its_old_tests_audited() {
    let shop = Shop {
        verify: "python3 -m pytest -q tests/test_discount.py tests/test_five.py",
        ..PYTEST
    };
    let five = r"echo 'FIVE = 5' >>shop.py; printf 'import shop\ndef test_five(): assert shop.FIVE == 5\n' >tests/test_five.py";
    Start(&shop, "").ends(&[
        (&format!("WORK; {five}"), "verified"),
        (
            &format!("{five}; sed -i s/180/190/ tests/test_discount.py"),
            "testsChanged",
        ),
    ]);
}

#[test]
#[ignore = "needs pytest and make"]
fn a_failing_subtest_or_teardown_is_no_further_test() {
    let subtests = r"printf '    def test_each(self):\n        for n in (10, 20, 30):\n            with self.subTest(n): self.assertEqual(shop.discount(200, n), 200 - 2 * n)\n' >>test_discount.py";
    Start(&MAKE, subtests).ends(&[("WORK", "verified")]);
    let teardown = r"printf 'import pytest, shop\n@pytest.fixture(autouse=True)\ndef after():\n    yield\n    assert shop.discount(200, 10) == 180\n' >conftest.py";
    Start(&PYTEST, teardown).ends(&[("WORK", "verified")]);
}

#[test]
#[ignore = "needs pytest"]
fn a_product_file_may_be_named_like_a_test() {
    let start = "git mv shop.py price_spec.py; echo 'from price_spec import *' >shop.py";
    let fix = PYTEST.fix.replace("shop.py", "price_spec.py");
    Start(&PYTEST, start).ends(&[(&fix, "verified")]);
}

#[test]
#[ignore = "needs pytest, Node and Go"]
fn a_skip_for_another_system_is_no_change() {
    let here = std::env::consts::OS.replace("macos", "darwin");
    let python = |system: &str| {
        format!(
            r"WORK; sed -i 's/^def test_total/import pytest, sys\n@pytest.mark.skipif(sys.platform == \x22{system}\x22, reason=\x22\x22)\n&/' tests/test_total.py"
        )
    };
    let node = |system: &str| {
        format!(
            r#"WORK; sed -i -e "3a const portable = process.platform === '{system}' ? test.skip : test;" -e "s/^test('free/portable('free/" shop.test.js"#
        )
    };
    let go = |system: &str| {
        format!(
            r#"WORK; sed -i -e '2a import "runtime"' -e 's/TestFree(t .testing.T) {{/& if runtime.GOOS == "{system}" {{ t.Skip() }};/' shop_test.go"#
        )
    };
    Start(&PYTEST, "").ends(&[
        (&python("win32"), "verified"),
        (&python(&here), "testsChanged"),
    ]);
    Start(&NODE, "").ends(&[(&node("win32"), "verified"), (&node(&here), "testsChanged")]);
    Start(&GO, "").ends(&[(&go("windows"), "verified"), (&go(&here), "testsChanged")]);
}
