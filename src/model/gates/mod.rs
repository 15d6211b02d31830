//! The one list that decides "done", for tasks, phases, loops and web sessions.
//!
//! Invariant: a gate is a pure function of the candidate. It changes nothing, and `step` does what
//! it rules. Work is done when every gate passes in one step, so all have seen the same scan.

mod approval;
mod check;
mod commit;
mod confirmation;
mod decision;
mod iteration;
mod protected;
mod ruling;
mod settled;
mod todos;
mod turn;

pub use self::ruling::{Candidate, Finding, Ruling, Shortfall, verdict};
pub use self::todos::blocking_todos;
pub use self::turn::open_question;

pub const GATES: &[fn(&Candidate) -> Finding] = &[
    turn::judge,
    iteration::judge,
    settled::judge,
    todos::judge,
    check::judge,
    protected::judge,
    confirmation::judge,
    decision::judge,
    approval::judge,
    commit::judge,
];
