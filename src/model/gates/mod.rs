//! The one list that decides "done", for tasks, phases, loops and web sessions.
//!
//! Invariant: a gate is a pure function of the candidate. It changes nothing, and `step` does what
//! it rules. Work is done when every gate passes in one step, so all have seen the same scan.

mod admission;
mod approval;
mod audit;
mod background;
mod baseline;
mod check;
mod commit;
mod confirmation;
mod decision;
mod iteration;
mod landing;
mod merge;
mod protected;
mod review;
mod ruling;
mod settled;
mod todos;
mod turn;

pub use self::ruling::{Candidate, Judgement, Ruling, Shortfall};
pub use self::todos::blocking_todos;
pub use self::turn::open_question;

pub const GATES: &[fn(&Candidate) -> Judgement] = &[
    turn::judge,
    background::judge,
    merge::judge,
    iteration::judge,
    settled::judge,
    todos::judge,
    baseline::judge,
    check::judge,
    protected::judge,
    audit::judge,
    admission::judge,
    confirmation::judge,
    review::judge,
    decision::judge,
    approval::judge,
    commit::judge,
    landing::judge,
];
