//! Orders of hook, registry and transcript that a real session shows too rarely to wait for.

use super::*;
use crate::model::{Activity, BackgroundTask, BusyWith, DialogId, StopHook, TurnEnd};

const SESSION: Process = Process { pid: 7, started: 1 };
const HOOK: HookId = HookId(1);

struct Watched {
    tracker: Tracker,
    reading: SourceReading,
    now: Time,
}

fn open(awaits: Awaits) -> TurnProgress {
    let last_line = "line".into();
    TurnProgress::Open { last_line, awaits }
}

fn over(id: &str, ending: Ending) -> TurnProgress {
    let id = id.into();
    TurnProgress::Over(TurnEnd {
        id,
        ending,
        tools: 1,
    })
}

fn replied(id: &str, reply: &str) -> TurnProgress {
    over(id, Ending::Replied(reply.into()))
}

impl Watched {
    /// It has had one turn, and is in its second.
    fn at_work(kind: Wiring) -> Self {
        let mut session = Self {
            tracker: Tracker::default(),
            reading: SourceReading {
                kind,
                ..SourceReading::default()
            },
            now: Time::UNIX_EPOCH,
        };
        session.shows(RegistryStatus::Idle, replied("first", "Done."));
        session.hears(Signal::Prompted);
        session.shows(RegistryStatus::Busy, open(Awaits::Output));
        session
    }

    fn hears(&mut self, signal: Signal) -> Picture {
        self.tracker.apply(SESSION, signal, self.now);
        self.tracker.picture(self.now)
    }

    fn shows(&mut self, status: RegistryStatus, turn: TurnProgress) -> Picture {
        self.reading.transcript.life += u64::from(turn != self.reading.transcript.turn);
        (self.reading.status, self.reading.transcript.turn) = (status, turn);
        self.after(0)
    }

    fn after(&mut self, seconds: i64) -> Picture {
        self.now += TimeDelta::seconds(seconds);
        self.hears(Signal::Read(self.reading.clone().into()))
    }

    fn stops(&mut self, reply: &str, background: &[BackgroundTask]) -> Picture {
        let reply = reply.into();
        let background = background.into();
        let hook = (self.reading.kind == Wiring::Terminal).then_some(HOOK);
        self.hears(Signal::Stopped {
            stop: Stop { reply, background },
            hook,
        })
    }

    fn lets_go(&mut self, was_cut: bool) -> Picture {
        self.hears(Signal::HookLeft {
            hook: HOOK,
            was_cut,
        })
    }
}

fn ending(picture: Picture) -> Option<Ending> {
    assert_eq!(picture.activity, Activity::AtRest);
    picture.turn.map(|turn| turn.ending)
}

fn busy_with(picture: &Picture) -> Option<BusyWith> {
    match picture.activity {
        Activity::Working { on, .. } => Some(on),
        _ => None,
    }
}

#[test]
fn a_stop_hook_ends_the_turn_as_soon_as_the_transcript_confirms_it_in_either_order() {
    let mut session = Watched::at_work(Wiring::Terminal);
    assert_eq!(session.stops("It is in.", &[]).activity, Activity::Settling);
    assert_eq!(
        session
            .shows(RegistryStatus::Busy, replied("second", "It is in."))
            .hook,
        StopHook::Holds(HOOK)
    );

    let mut session = Watched::at_work(Wiring::Terminal);
    assert_eq!(
        session
            .shows(RegistryStatus::Busy, replied("second", "It is in."))
            .activity,
        Activity::Settling
    );
    assert_eq!(session.stops("It is in.", &[]).activity, Activity::AtRest);
}

#[test]
fn the_turn_before_is_not_taken_for_the_one_that_has_stopped_even_with_the_same_words() {
    let mut session = Watched::at_work(Wiring::Terminal);
    session.stops("Done.", &[]);
    session.shows(RegistryStatus::Busy, replied("second", "Done."));
    session.lets_go(false);
    session.hears(Signal::Began);
    assert_eq!(busy_with(&session.after(60)), Some(BusyWith::Stream));
    assert_eq!(session.stops("Done.", &[]).activity, Activity::Settling);
    let turn = session
        .shows(RegistryStatus::Busy, replied("third", "Done."))
        .turn;
    assert_eq!(turn.unwrap().id.as_str(), "third");
}

#[test]
fn a_transcript_that_never_confirms_costs_the_hook_but_not_the_reply() {
    let mut session = Watched::at_work(Wiring::Terminal);
    session.stops("It is in.", &[]);
    assert_eq!(session.after(4).hook, StopHook::InTheWay(HOOK));
    session.lets_go(false);
    assert_eq!(
        session
            .shows(RegistryStatus::Idle, open(Awaits::Output))
            .activity,
        Activity::Settling
    );
    assert_eq!(
        ending(session.after(10)),
        Some(Ending::Replied("It is in.".into()))
    );
}

#[test]
fn only_a_hook_or_the_transcript_shows_that_a_person_interrupted() {
    for (awaits, may_be_escape) in [
        (Awaits::Output, false),
        (Awaits::Tool, false),
        (Awaits::FirstOutput, true),
    ] {
        let mut session = Watched::at_work(Wiring::Terminal);
        session.shows(RegistryStatus::Idle, open(awaits));
        assert_eq!(session.after(3600).may_be_escape, may_be_escape);
        assert_eq!(ending(session.after(0)), Some(Ending::Cut));
        session.hears(Signal::Ended(End::Escape));
        assert_eq!(ending(session.after(2)), Some(Ending::Interrupted));
    }
}

#[test]
fn esc_in_the_stop_hook_stands_although_the_transcript_shows_a_reply() {
    let mut session = Watched::at_work(Wiring::Terminal);
    session.stops("Done.", &[]);
    session.shows(RegistryStatus::Busy, replied("second", "Done."));
    session.lets_go(true);
    session.shows(RegistryStatus::Idle, replied("second", "Done."));
    assert_eq!(ending(session.after(3600)), Some(Ending::Interrupted));
}

#[test]
fn a_persons_prompt_or_command_goes_before_the_hook_even_if_the_last_line_comes_late() {
    let mut session = Watched::at_work(Wiring::Terminal);
    session.stops("Done.", &[]);
    assert_eq!(
        session.hears(Signal::Prompted).hook,
        StopHook::InTheWay(HOOK)
    );

    let mut session = Watched::at_work(Wiring::Terminal);
    session.reading.transcript.command_queued = true;
    session.after(60);
    assert_eq!(session.stops("Done.", &[]).hook, StopHook::InTheWay(HOOK));
    session.lets_go(false);
    session.reading.transcript.command_queued = false;
    assert_eq!(
        session
            .shows(RegistryStatus::Idle, replied("second", "Done."))
            .activity,
        Activity::Settling
    );
    assert_eq!(session.after(4).activity, Activity::AtRest);
}

#[test]
fn a_session_rests_beside_its_background_tasks_in_a_terminal_and_on_a_pipe() {
    for kind in [Wiring::Terminal, Wiring::Piped] {
        for (is_subagent, status) in [(false, RegistryStatus::Shell), (true, RegistryStatus::Busy)]
        {
            let tasks = [BackgroundTask {
                is_subagent,
                ..BackgroundTask::unnamed()
            }];
            let mut session = Watched::at_work(kind);
            session.stops("Waiting.", &tasks);
            match kind {
                Wiring::Piped => session.hears(Signal::Ended(End::Result)),
                _ => session.lets_go(false),
            };
            let picture = session.shows(status, replied("second", "Waiting."));
            assert_eq!(
                (picture.activity, picture.background),
                (Activity::AtRest, tasks.into())
            );
        }
    }
}

#[test]
fn a_silent_turn_is_told_apart_by_what_its_process_is_doing() {
    let cases = [
        (Awaits::Start, Family::Helping, BusyWith::Tool),
        (Awaits::Request, Family::Helping, BusyWith::Tool),
        (Awaits::Request, Family::Alone, BusyWith::Stream),
        (Awaits::Shell, Family::Helping, BusyWith::Tool),
        (Awaits::Shell, Family::Alone, BusyWith::Nothing),
        (Awaits::Tool, Family::Alone, BusyWith::Tool),
        (Awaits::Tool, Family::Stopped, BusyWith::Nothing),
    ];
    let silence = TimeDelta::seconds(30);
    for (awaits, family, expected) in cases {
        let mut session = Watched::at_work(Wiring::Terminal);
        session.after(60);
        assert!(!session.tracker.wants_probe(session.now, silence));
        session.shows(RegistryStatus::Busy, open(awaits));
        session.after(60);
        assert!(session.tracker.wants_probe(session.now, silence));
        assert_eq!(
            busy_with(&session.hears(Signal::Probed(family))),
            Some(expected),
            "{awaits:?}"
        );
    }
}

#[test]
fn a_request_is_a_dialog_only_while_the_registry_shows_it() {
    let mut session = Watched::at_work(Wiring::Terminal);
    let id = DialogId {
        instance: "1".into(),
        request: Some("rm".into()),
        wants_words: false,
    };
    let title = String::new();
    let text = String::new();
    session.reading.request = Some(Asked {
        id,
        title,
        text,
        waits: Waits::BesideDialog,
    });
    let waiting = RegistryStatus::Waiting { is_request: true };
    let is_asked = |picture: Picture| matches!(picture.activity, Activity::Dialog { id, .. } if id.request.is_some());
    assert!(!is_asked(session.after(0)) && !is_asked(session.after(5)));
    assert!(is_asked(session.shows(waiting, open(Awaits::Shell))));
    assert!(!is_asked(
        session.shows(RegistryStatus::Busy, open(Awaits::Shell))
    ));
    session.shows(waiting, open(Awaits::Shell));
    assert!(
        !is_asked(session.after(5)),
        "the hook of a dialog that has closed answers no other"
    );
}

#[test]
fn a_clock_that_is_set_back_lengthens_no_wait() {
    let mut session = Watched::at_work(Wiring::Terminal);
    session.shows(RegistryStatus::Idle, open(Awaits::Output));
    session.now -= TimeDelta::hours(1);
    session.tracker.wake(session.now);
    assert_eq!(session.after(6).activity, Activity::AtRest);
}
