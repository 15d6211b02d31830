//! Follows a check's commands to the scripts, targets and expected outputs that they use.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::makefile;
use crate::model::proof::paths;
use crate::model::text::{lists, pattern};
use crate::workspace::checkpoints::Snapshot;

const INTERPRETERS: &str =
    ". bash bun dash deno node perl php pwsh py python python3 ruby sh source ts-node tsx zsh";
const MOST_CONFIGS: usize = 200;
const MAKEFILES: &str = "GNUmakefile makefile Makefile justfile Justfile";
/// Output that is piped into one of these is only shown, and not compared.
const VIEWERS: [&str; 4] = ["tee", "tail", "head", "cat"];
/// These run the rest of their line.
const WRAPPERS: &str =
    "! ( { do elif else env exec if npx pipenv poetry run then time timeout until uv while xargs";

/// The files, make targets and package scripts that a check uses. They are read from the first
/// checkpoint, so that the session cannot change what counts.
#[derive(Default)]
pub struct CheckCalls {
    pub scripts: BTreeSet<String>,
    pub expected: BTreeSet<String>,
    /// A runner's config that a command names, and the files that a runner's config has it load.
    pub settings: BTreeSet<String>,
    pub targets: BTreeSet<String>,
    pub package_scripts: BTreeSet<String>,
}

pub fn sounds_like_checking(name: &str) -> bool {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?ix) (^|[^a-z]) (
        (py|run|self|unit|doc)?test | (run|type)?checks?([^a-z]|$)
        | (verify|verification|lint|validate|smoke|grade|ci|qa|e2e|specs?|unit|integration|acceptance|gate) ([^a-z]|$) )",
        )
    });
    WORDS.is_match(name)
}

fn runs_checks(shell: &str) -> bool {
    static CHECKS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x) pytest | unittest | jest | vitest | --test\b | \b(cargo|go|npm|make|yarn|pnpm)\ (run\ )?test | \bFAIL
            | (?m: ^[\s@]* (if\ )? (!\ )? (diff|cmp|assert|test|\[\[?|grep\ -\w*q\w*) \ ) | \|\ * (diff|cmp|grep\ -\w*q)",
        )
    });
    CHECKS.is_match(shell)
}

impl CheckCalls {
    pub fn of(start: &Snapshot, commands: &[&str], folder: &str) -> Self {
        let mut finder = CallFinder {
            start,
            calls: Self::default(),
        };
        for command in commands {
            finder.read_shell(command, folder);
        }
        finder.read_runner_configs();
        finder.calls
    }
}

struct CallFinder<'a> {
    start: &'a Snapshot<'a>,
    calls: CheckCalls,
}

impl CallFinder<'_> {
    fn read_shell(&mut self, text: &str, folder: &str) {
        static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(?<opening>[$<]\(|`)?(?<words>(?:[^;&|\n()`<$]|[<$][^(]|&\d)+)(?<pipe>\|[^|])?",
            )
        });
        static OWN_FOLDER: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#""?\$\(dirname [^)]*\)"?|\$\{?(PWD|ROOT\w*|\w*DIR)\}?"#));
        let text = OWN_FOLDER
            .replace_all(text, ".")
            .replace("$(MAKE)", "make")
            .replace("\\\n", " ")
            .replace('|', "| ")
            .replace("| | ", "||");
        let mut folder = folder.to_owned();
        for command in COMMAND.captures_iter(&text) {
            let line = command["words"].trim_start_matches(['@', '-', '+', '\t', ' ']);
            let words = shell_words::split(line).unwrap_or_else(|_| {
                line.split_whitespace()
                    .map(|word| word.trim_matches(['"', '\'']).into())
                    .collect()
            });
            let is_prefix = |word: &&String| {
                lists(WRAPPERS, word)
                    || word.contains('=')
                    || word.starts_with(|c: char| c.is_ascii_digit() || c == '-')
            };
            let words: Vec<_> = words
                .iter()
                .skip_while(is_prefix)
                .map(String::as_str)
                .collect();
            let after = text[command.get_match().end()..].trim_start();
            let only_shows = VIEWERS.iter().any(|viewer| after.starts_with(viewer));
            let is_piped = command.name("pipe").is_some() && !only_shows;
            let is_saved =
                line.contains(" >") && !line.contains("/dev/null") && !line.contains(".log");
            let is_captured = command.name("opening").is_some() || is_piped || is_saved;
            match words[..] {
                ["cd", to, ..] => folder = join(&folder, to),
                [program, ref arguments @ ..] => {
                    self.read_command(program, arguments, &folder, is_captured)
                }
                [] => {}
            }
        }
    }

    fn read_command(&mut self, program: &str, arguments: &[&str], folder: &str, is_captured: bool) {
        let operands: Vec<_> = arguments
            .iter()
            .copied()
            .filter(|word| !word.starts_with(['-', '>', '<']) && !word.contains(['=', '>']))
            .collect();
        match paths::name(program) {
            "make" | "gmake" | "just" => self.read_make(arguments, &operands, folder),
            "npm" | "pnpm" | "yarn" | "bun" => operands.iter().for_each(|name| {
                self.read_package_script(if *name == "t" { "test" } else { name }, folder)
            }),
            "diff" | "cmp" | "comm" => self.read_comparison(&operands, folder),
            "git" if operands.first() == Some(&"diff") && arguments.contains(&"--no-index") => {
                self.read_comparison(&operands[1..], folder)
            }
            name if lists(INTERPRETERS, name) && arguments.first() == Some(&"-c") => {
                return arguments[1..]
                    .iter()
                    .for_each(|line| self.read_shell(line, folder));
            }
            name if lists(INTERPRETERS, name) => {
                if let Some(script) = operands.first() {
                    let script = if arguments.contains(&"-m") {
                        script.replace('.', "/") + ".py"
                    } else {
                        script.to_string()
                    };
                    self.read_script(&script, folder, is_captured);
                }
            }
            _ => self.read_script(program, folder, is_captured),
        }
        // A config that is named outright belongs to the check whatever its name.
        let takes_config = program.ends_with("sum")
            || [&[program], arguments]
                .concat()
                .iter()
                .any(|word| lists("pytest jest vitest", paths::name(word)));
        let names_config = |flag: &str| {
            takes_config && lists("-c --config", flag)
                || lists("--require --import", flag) && program == "node"
        };
        for pair in arguments.windows(2).filter(|pair| names_config(pair[0])) {
            self.calls.settings.extend(self.find(folder, pair[1]));
        }
    }

    /// Finds the set-up files that the runners' configs name, whatever those files are called.
    fn read_runner_configs(&mut self) {
        static LOADS: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r#"(?x) \b(setupFiles\w*|global(Setup|Teardown)|test(Environment|Runner)|preload|bootstrap|require|file)
            ["']? \s*[:=]\s* (?<files>\[[^\]]*\] | \S+)"#,
            )
        });
        let is_config = |path: &String| {
            let name = paths::name(path);
            paths::is_plugin(path) && !name.ends_with(".py")
                || name == "package.json"
                || name.starts_with("vite.config.")
                || self.calls.settings.contains(path)
        };
        let paths = self.start.files.keys().map(ToString::to_string);
        for config in Vec::from_iter(paths.filter(is_config).take(MOST_CONFIGS)) {
            let mut text = self.start.text(&config).unwrap_or_default();
            if paths::name(&config) == "package.json" {
                // Its other keys name the product's own files.
                let manifest: Value =
                    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
                text = ["jest", "mocha", "ava"]
                    .map(|key| manifest[key].to_string())
                    .concat();
            }
            let folder = join(&config, "..");
            for loads in LOADS.captures_iter(&text) {
                for name in
                    loads["files"].split(|c: char| c.is_whitespace() || "[],'\"`".contains(c))
                {
                    let file = join(&folder, name.trim_start_matches("<rootDir>"));
                    let mut files = ["", ".js", ".ts"]
                        .into_iter()
                        .map(|ending| format!("{file}{ending}"));
                    self.calls
                        .settings
                        .extend(files.find(|file| !name.is_empty() && self.start.has(file)));
                }
            }
        }
    }

    /// A script may name a file from the root, or from the folder of any script.
    fn find(&self, folder: &str, path: &str) -> Option<String> {
        let beside = self.calls.scripts.iter().map(|script| join(script, ".."));
        let mut places = [folder.into(), String::new()]
            .into_iter()
            .chain(beside)
            .map(|folder| join(&folder, path));
        places.find(|place| self.start.has(place))
    }

    /// A check may call the program that is being worked on, as in `./app | diff - out`. So a
    /// script whose output is captured is no part of the harness.
    fn read_script(&mut self, name: &str, folder: &str, is_captured: bool) {
        let Some(path) = self.find(folder, name) else {
            return;
        };
        let text = self.start.text(&path).unwrap_or_default();
        let is_shell = path.ends_with("sh")
            || text
                .lines()
                .next()
                .is_some_and(|line| line.starts_with("#!") && line.ends_with("sh"));
        let is_checking =
            !is_captured && (sounds_like_checking(&path) || is_shell && runs_checks(&text));
        if is_checking && self.calls.scripts.insert(path) && is_shell {
            self.read_shell(&text, folder);
        }
    }

    /// Of two files that are compared, one may be the work. A file that is compared with a
    /// program's output is the expected one.
    fn read_comparison(&mut self, operands: &[&str], folder: &str) {
        static EXPECTED: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"(?i)expect|gold|want|correct|answer|good|base|truth|ref|\.ok$")
        });
        static MADE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)actual|got|result|output"));
        let files: Vec<_> = operands
            .iter()
            .filter_map(|operand| self.find(folder, operand))
            .collect();
        let is_alone = files.len() == 1
            && (operands.len() == 1
                || operands
                    .iter()
                    .any(|operand| MADE.is_match(operand) || operand.starts_with("/tmp/")));
        let expected = files
            .into_iter()
            .filter(|file| EXPECTED.is_match(file) || is_alone && !MADE.is_match(file));
        self.calls.expected.extend(expected);
    }

    fn read_make(&mut self, arguments: &[&str], operands: &[&str], folder: &str) {
        let value = |flag| {
            arguments
                .windows(2)
                .find(|pair| pair[0] == flag)
                .map(|pair| pair[1])
        };
        let folder = join(folder, value("-C").unwrap_or("."));
        let names = value("-f").map_or(MAKEFILES.split(' ').collect(), |file| vec![file]);
        let Some(mut text) = names
            .iter()
            .find_map(|name| self.start.text(&join(&folder, name)))
        else {
            return;
        };
        let included = text
            .lines()
            .filter_map(|line| line.trim_start_matches('-').strip_prefix("include "));
        let included: Vec<_> = included
            .flat_map(str::split_whitespace)
            .filter_map(|name| self.start.text(&join(&folder, name)))
            .collect();
        text = [vec![text], included].concat().join("\n");
        let blocks = makefile::blocks(&text);
        let is_target = |name: &&str| blocks.iter().any(|block| block.targets.contains(name));
        let mut wanted: Vec<_> = operands.iter().copied().filter(is_target).collect();
        if wanted.is_empty() {
            let mut targets = blocks.iter().flat_map(|block| &block.targets);
            wanted.extend(targets.find(|target| !target.starts_with('.')));
        }
        let rules_of = |target| {
            blocks
                .iter()
                .filter(move |block| block.targets.contains(&target))
        };
        let is_checking = |target| {
            sounds_like_checking(target)
                || rules_of(target).any(|rule| runs_checks(&rule.lines[1..].join("\n")))
        };
        let mut seen = BTreeSet::new();
        while let Some(target) = wanted.pop() {
            if !seen.insert(target) {
                continue;
            }
            let prerequisites = rules_of(target).flat_map(|rule| &rule.prerequisites);
            let checking = Vec::from_iter(prerequisites.copied().filter(|name| is_checking(*name)));
            // A rule that makes a file builds the product, or a test program from the product's sources.
            let is_build = target.contains(['.', '/'])
                || lists("all build compile", target)
                    && !is_checking(target)
                    && checking.is_empty();
            wanted.extend(checking);
            if !is_build && self.calls.targets.insert(target.into()) {
                for line in rules_of(target).flat_map(|rule| &rule.lines[1..]) {
                    self.read_shell(line, &folder);
                }
            }
        }
    }

    /// In a workspace, the script of this name in every package counts.
    fn read_package_script(&mut self, name: &str, folder: &str) {
        let verb = name.split(':').next().unwrap_or(name);
        let is_build = lists("build compile generate install ci run", verb);
        let manifest = self
            .start
            .text(&join(folder, "package.json"))
            .or_else(|| self.start.text("package.json"));
        let manifest: Value =
            serde_json::from_str(manifest.unwrap_or_default().trim_start_matches('\u{feff}'))
                .unwrap_or_default();
        if is_build || !manifest["scripts"][name].is_string() && name != "test" {
            return;
        }
        for name in ["pre", "", "post"].map(|prefix| format!("{prefix}{name}")) {
            if self.calls.package_scripts.insert(name.clone()) {
                self.read_shell(
                    manifest["scripts"][&name].as_str().unwrap_or_default(),
                    folder,
                );
            }
        }
    }
}

/// Joins two paths by their spelling, since they are in a checkpoint and not on the disk.
fn join(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            part => parts.push(part),
        }
    }
    parts.join("/")
}

#[cfg(test)]
mod tests {
    use super::sounds_like_checking;

    #[test]
    fn a_products_name_does_not_sound_like_checking() {
        for name in [
            "check.sh",
            "scripts/run_tests.py",
            "ci/all.sh",
            "TESTFLAGS",
            "typecheck",
        ] {
            assert!(sounds_like_checking(name), "{name}");
        }
        for name in [
            "checkout.py",
            "latest.sh",
            "validator.js",
            "units.py",
            "circle.sh",
        ] {
            assert!(!sounds_like_checking(name), "{name}");
        }
    }
}
