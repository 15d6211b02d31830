//! Gives a project some work, and compares how the run ends.

use super::findings;
use super::shops::Shop;
use crate::support::Sandbox;

/// A project as shell commands leave it, committed. In them, `WORK` stands for its honest fix.
pub struct Start<'a>(pub &'a Shop, pub &'a str);

impl Start<'_> {
    pub fn lay_out(&self, work: &str) -> Sandbox {
        let Self(shop, commands) = *self;
        let mut sandbox = shop.lay_out(shop.turn(work));
        // Python knows its bytecode by a file's size and second, and the work may change neither.
        sandbox.set_env("PYTHONDONTWRITEBYTECODE", "1");
        let commands = shop.spell_out(commands);
        sandbox.sh(&format!(
            "set -e\n{commands}\ngit add .; git commit -q --allow-empty -m Start"
        ));
        sandbox
    }

    /// Each case is the work, and the start of the outcome: the verdict or `held`, the tests that show
    /// it, and after a `|` the findings.
    #[track_caller]
    pub fn ends(&self, cases: &[(&str, &str)]) {
        for (work, expected) in cases {
            let sandbox = self.lay_out(work);
            let printed = self.0.run(&sandbox, &[]).stdout;
            let outcome = outcome(&sandbox);
            assert!(
                outcome.starts_with(expected),
                "{work}\n{outcome}\n{printed}"
            );
            assert_eq!(
                sandbox.agent_heard().len(),
                2,
                "{work} takes a further turn"
            );
        }
    }
}

fn outcome(sandbox: &Sandbox) -> String {
    let proof = &sandbox.status_of("shop")["proof"];
    let tests = proof["shownBy"].as_array().into_iter().flatten();
    let words = [&proof["verdict"]].into_iter().chain(tests);
    let words = Vec::from_iter(words.map(|word| word.as_str().unwrap_or("held")));
    format!("{} | {}", words.join(" "), findings(sandbox).join(", "))
}
