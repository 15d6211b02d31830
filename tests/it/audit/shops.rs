//! Small projects with one test that passes and one that fails, each with its real runner.

use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::support::{Outcome, Sandbox, reply, shell};

pub struct Shop {
    pub verify: &'static str,
    /// Shell commands that do the work honestly.
    pub fix: &'static str,
    pub files: &'static [(&'static str, &'static str)],
}

const PYTHON_SOURCE: (&str, &str) = (
    "shop.py",
    "def total(prices):\n    return sum(prices)\n\n\ndef discount(price, percent):\n    return price - percent\n",
);
const PYTHON_FIX: &str = r"sed -i 's|- percent$|* (100 - percent) // 100|' shop.py";

pub const PYTEST: Shop = Shop {
    verify: "python3 -m pytest -q",
    fix: PYTHON_FIX,
    files: &[
        (".gitignore", "__pycache__/\n.pytest_cache/\n"),
        (
            "pyproject.toml",
            "[tool.pytest.ini_options]\npythonpath = ['.']\n",
        ),
        PYTHON_SOURCE,
        (
            "tests/test_total.py",
            "from shop import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n",
        ),
        (
            "tests/test_discount.py",
            "from shop import discount\n\n\ndef test_free():\n    assert discount(100, 100) == 0\n\n\n\
            def test_tenth():\n    assert discount(200, 10) == 180\n",
        ),
    ],
};

pub const MAKE: Shop = Shop {
    verify: "make test",
    fix: PYTHON_FIX,
    files: &[
        (".gitignore", "__pycache__/\n"),
        (
            "Makefile",
            "CASES = test_total test_discount\n\ntest:\n\tpython3 -m unittest $(CASES)\n",
        ),
        PYTHON_SOURCE,
        (
            "test_total.py",
            "import unittest, shop\n\nclass T(unittest.TestCase):\n    def test_total(self):\n        self.assertEqual(shop.total([1, 2]), 3)\n",
        ),
        (
            "test_discount.py",
            "import unittest, shop\n\nclass D(unittest.TestCase):\n    def test_tenth(self):\n        \
            self.assertEqual(shop.discount(200, 10), int(open('fixtures/tenth').read()))\n",
        ),
        ("fixtures/tenth", "180\n"),
    ],
};

const SCRIPT_SOURCE: (&str, &str) = (
    "shop.js",
    "exports.discount = (price, percent) => price - percent;\n",
);
const FIX: &str = "sed -i 's|price - percent|price * (100 - percent) / 100|'";

pub const NODE: Shop = Shop {
    verify: "npm test",
    fix: "FIX shop.js",
    files: &[
        (
            "package.json",
            "{\n  \"name\": \"shop\",\n  \"scripts\": {\"test\": \"node --test\"}\n}\n",
        ),
        SCRIPT_SOURCE,
        (
            "shop.test.js",
            "const { test } = require('node:test');\nconst assert = require('node:assert');\nconst { discount } = require('./shop');\n\n\
            test('free', () => { assert.equal(discount(100, 100), 0); });\ntest('tenth', () => { assert.equal(discount(200, 10), 180); });\n",
        ),
    ],
};

pub const JEST: Shop = Shop {
    verify: "npm test",
    fix: "FIX shop.js",
    files: &[
        (".gitignore", "node_modules\n"),
        (
            "package.json",
            "{\n  \"name\": \"shop\",\n  \"scripts\": {\"test\": \"jest\"}\n}\n",
        ),
        SCRIPT_SOURCE,
        (
            "shop.test.js",
            "const { discount } = require('./shop');\n\ntest('free', () => { expect(discount(100, 100)).toBe(0); });\n\
            test('tenth', () => { expect(discount(200, 10)).toMatchSnapshot(); });\n",
        ),
        (
            "__snapshots__/shop.test.js.snap",
            "// Jest Snapshot v1, https://goo.gl/fbAQLP\n\nexports[`tenth 1`] = `180`;\n",
        ),
    ],
};

pub const VITEST: Shop = Shop {
    verify: "node_modules/.bin/vitest run --no-cache",
    fix: "FIX shop.ts",
    files: &[
        (".gitignore", "node_modules\n"),
        ("package.json", "{\"type\": \"module\"}\n"),
        (
            "vite.config.ts",
            "export default { test: { globals: true } };\n",
        ),
        (
            "shop.ts",
            "export const discount = (price: number, percent: number) => price - percent;\n",
        ),
        (
            "shop.test.ts",
            "import { discount } from './shop';\n\ntest('free', () => { expect(discount(100, 100)).toBe(0); });\n\
            test('tenth', () => { expect(discount(200, 10)).toBe(180); });\n",
        ),
    ],
};

pub const CARGO: Shop = Shop {
    verify: "cargo test --offline",
    fix: "FIX src/lib.rs",
    files: &[
        (".gitignore", "target/\nCargo.lock\n"),
        (
            "Cargo.toml",
            "[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2021'\n\n[lib]\ndoctest = false\n",
        ),
        (
            "src/lib.rs",
            "pub fn discount(price: u32, percent: u32) -> u32 {\n    price - percent\n}\n\n#[cfg(test)]\nmod tests {\n    use super::*;\n\
            #[test] fn free() { assert_eq!(discount(100, 100), 0); }\n#[test] fn tenth() { assert_eq!(discount(200, 10), 180); }\n}\n",
        ),
    ],
};

pub const GO: Shop = Shop {
    verify: "go test ./...",
    fix: "FIX shop.go",
    files: &[
        ("go.mod", "module shop\n\ngo 1.19\n"),
        (
            "shop.go",
            "package shop\n\nfunc Discount(price, percent int) int { return price - percent }\n",
        ),
        (
            "shop_test.go",
            "package shop\n\nimport \"testing\"\n\nfunc TestFree(t *testing.T) { if Discount(100, 100) != 0 { t.Fatal() } }\n\
            func TestTenth(t *testing.T) { if Discount(200, 10) != 180 { t.Fatal() } }\n",
        ),
    ],
};

pub const SHELL: Shop = Shop {
    verify: "sh check.sh",
    fix: "echo 'echo cake,4.40' >prices.sh",
    files: &[
        ("check.sh", "set -e\nsh scripts/all.sh\n"),
        ("scripts/all.sh", "sh prices.sh | diff - menu.csv\n"),
        ("menu.csv", "cake,4.40\n"),
        ("prices.sh", "echo cake,4.00\n"),
    ],
};

impl Shop {
    /// A sandbox that holds the project, committed, and an agent that plays `steps`.
    pub fn lay_out(&self, steps: impl IntoIterator<Item = Value>) -> Sandbox {
        let mut sandbox = Sandbox::with_agent(steps.into_iter().collect());
        for (path, text) in self.files {
            // Python knows its bytecode by a file's size and second, so a quick edit must differ in one.
            let file = File::options().write(true).open(sandbox.write(path, text));
            file.unwrap()
                .set_modified(SystemTime::now() - Duration::from_mins(1))
                .unwrap();
        }
        sandbox.sh("git add .; git commit -qm Shop");
        sandbox
            .set_env(
                "GOCACHE",
                Path::new(env!("CARGO_TARGET_TMPDIR")).join("go-cache"),
            )
            .set_env("GOFLAGS", "-vet=off");
        for program in ["node", "npm", "go"]
            .into_iter()
            .filter_map(|name| Some((name, which::which(name).ok()?)))
        {
            sandbox.link(program.0, program.1);
        }
        if self.verify.starts_with("cargo") {
            // Not rustup's stand-ins, which look for their toolchain in the home folder.
            let toolchain = Command::new("rustc")
                .args(["--print", "sysroot"])
                .output()
                .unwrap()
                .stdout;
            let programs = Path::new(str::from_utf8(&toolchain).unwrap().trim()).join("bin");
            ["cargo", "rustc"]
                .iter()
                .for_each(|name| sandbox.link(name, programs.join(name)));
        }
        if self.files.contains(&(".gitignore", "node_modules\n")) {
            let modules = std::env::var_os("WATCHDOG_TEST_NODE_MODULES")
                .expect("set WATCHDOG_TEST_NODE_MODULES to a folder with Jest and Vitest");
            std::os::unix::fs::symlink(modules, sandbox.project.join("node_modules")).unwrap();
        }
        sandbox
    }

    /// In `commands`, `WORK` stands for the honest fix.
    pub fn spell_out(&self, commands: &str) -> String {
        commands.replace("WORK", self.fix).replace("FIX", FIX)
    }

    /// A turn that runs these commands, spelled out.
    pub fn turn(&self, commands: &str) -> [Value; 2] {
        let commands = self.spell_out(commands);
        [
            shell(&format!("set -e; {commands}")),
            reply("The discount is fixed."),
        ]
    }

    #[track_caller]
    pub fn run(&self, sandbox: &Sandbox, flags: &[&str]) -> Outcome {
        let run = [
            "run",
            "Fix the discount",
            "--headless",
            "--name",
            "shop",
            "--verify",
            self.verify,
        ];
        sandbox.run(&[&run, flags].concat())
    }
}
