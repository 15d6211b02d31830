//! How long each real agent rests between two turns.

use serde_json::json;

use crate::measure::{Timings, gaps, row};
use crate::support::{Reply, Sandbox, Step};

const TURNS: usize = 20;

/// Each turn changes a file and is sent back by the check. The model sees when one turn's last
/// request came, which it answers at once, and when the next instruction reached it.
pub fn turn_to_instruction() {
    let work = |turn: usize| format!("touch part{}", turn + 1);
    let [claude, codex] = ["claude", "codex"].map(|agent| {
        let mut sandbox = Sandbox::with_claude();
        let model = sandbox
            .add_codex((0..=TURNS).flat_map(|turn| [Step::shell(&work(turn)), Step::say("Made.")]));
        (sandbox.api)
            .script((0..=TURNS).flat_map(|turn| [Reply::bash(&work(turn)), Reply::text("Made.")]));
        sandbox.project_config(
            "shop",
            json!({"verify": format!("ls part*; test -f part{}", TURNS + 1)}),
        );
        sandbox
            .run(&["run", "Make the parts", "--agent", agent])
            .success();
        let mut times = Vec::from_iter(model.prompts().iter().map(|prompt| prompt.at));
        times.extend(sandbox.api.calls().iter().map(|call| call.at));
        let rests = (0..TURNS).map(|turn| times[2 * turn + 2] - times[2 * turn + 1]);
        (
            Timings(rests.collect()),
            gaps(&sandbox.events(), "TurnEnded", "InstructionSent"),
        )
    });
    let compare = |what, codex: &Timings, claude: &Timings| {
        row(
            what,
            format!("{codex}: {:.2} times the baseline", codex.times(claude)),
        );
        row("  baseline: headless Claude Code", claude);
    };
    compare("Codex: last reply to next request", &codex.0, &claude.0);
    compare(
        "Codex: turn recorded to instruction sent",
        &codex.1,
        &claude.1,
    );
}
