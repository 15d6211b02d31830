//! Observes the imitated session as the Detector would: through its late sources and the real
//! tracker.

use super::chance::{Chance, Sabotage};
use super::session::Session;
use claude_watchdog::agents::claude::tracker::{
    Awaits, Picture, Signal, SourceReading, Tracker, Transcript, TurnProgress,
};
use claude_watchdog::model::{Activity, Former, Move, Observation, Receipt, State};

pub fn observe(
    session: &mut Session,
    tracker: &mut Tracker,
    state: &State,
    chance: &mut Chance,
) -> Observation {
    session.show(chance);
    session.sources.catch_up(chance.now);
    for (of, signal) in session.sources.heard.drain(..) {
        tracker.apply(of, signal, chance.now);
    }
    let known = state.lead.clone().unwrap_or_default();
    let lead = session.lead();
    let mut seen = if known.conversation == lead.conversation {
        let has_moved = lead.process().is_some() && known.process() != lead.process();
        let moved = has_moved.then_some(Move {
            to: lead,
            reason: "found again",
            former: Former::LeftAlone,
        });
        Observation {
            moved,
            ..read(session, tracker, state, chance)
        }
    } else {
        Observation {
            activity: Activity::Gone { by_person: false },
            ..Observation::default()
        }
    };
    seen.scan = state.wants_scan(&seen).then(|| session.work.scan());
    seen
}

fn read(session: &Session, tracker: &mut Tracker, state: &State, chance: &Chance) -> Observation {
    let written = session.sources.transcript.shown.clone();
    let marker = state.pending().map(|pending| &pending.instruction.marker);
    let receipt = (written.receipts.iter())
        .find(|(known, _)| Some(known) == marker && chance.sabotage != Some(Sabotage::HideMarkers))
        .map_or(Receipt::Absent, |(_, receipt)| *receipt);
    let mut turn = written.turn;
    if let TurnProgress::Open { awaits, .. } = &mut turn
        && marker.is_some()
        && *awaits == Awaits::Request
    {
        *awaits = Awaits::Start;
    }
    let picture = match session.lead().process() {
        None => Picture::gone(&turn, session.was_closed_by_person()),
        Some(process) => {
            let reading = SourceReading {
                kind: session.kind(),
                status: session.sources.registry.shown,
                transcript: Transcript {
                    turn,
                    life: session.sources.transcript.changes,
                    ..Transcript::default()
                },
                bytes: None,
                request: session.request(),
            };
            tracker.apply(process, Signal::Read(reading.into()), chance.now);
            tracker.picture(chance.now)
        }
    };
    picture.complete(Observation {
        receipt,
        prompt: written.prompt,
        calls: written.calls,
        todos: written.todos,
        ..Observation::default()
    })
}
