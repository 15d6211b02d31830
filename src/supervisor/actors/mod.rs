//! The five actors, and what every ProjectActor is given.

pub mod decider;
mod detector;
pub(super) mod executor;
pub(super) mod project;
pub(super) mod supervisor;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use actix::{Actor, Addr, Context};
use chrono::{TimeDelta, Utc};

use self::decider::DeciderActor;
use self::detector::DetectorActor;
use self::executor::ExecutorActor;
use crate::agents::Settings;
use crate::journal::Journal;
use crate::model::Time;
use crate::model::project::step::Mode;
use crate::proof::check;

/// What all projects share: the log, the settings and the three actors that work for them.
pub(super) struct SharedServices {
    pub journal: Journal,
    pub settings: Arc<Settings>,
    pub mode: Mode,
    pub sleep_detector: SleepDetector,
    /// As of the queue's last step, so that no beat has to go through its tasks.
    pub queue_has_work: Cell<bool>,
    detector: Replaceable<DetectorActor>,
    decider: Replaceable<DeciderActor>,
    pub executor: Replaceable<ExecutorActor>,
}

impl SharedServices {
    pub fn new(journal: Journal, settings: Settings, mode: Mode) -> Self {
        let settings = Arc::new(settings);
        let checks = check::Pool::new(&settings.home);
        let for_detector = journal.clone();
        let for_decider = journal.clone();
        let for_executor = journal.clone();
        let config = settings.config.clone();
        Self {
            detector: Replaceable::new(move || DetectorActor(for_detector.clone())),
            decider: Replaceable::new(move || DeciderActor::new(for_decider.clone(), &config)),
            executor: Replaceable::new(move || ExecutorActor {
                checks: checks.clone(),
                journal: for_executor.clone(),
            }),
            sleep_detector: SleepDetector::new(Utc::now()),
            queue_has_work: Cell::new(false),
            journal,
            settings,
            mode,
        }
    }
}

/// An actor that is made anew when it has died. actix's own supervisor does not catch panics.
pub(super) struct Replaceable<A: Actor> {
    addr: RefCell<Addr<A>>,
    make: Box<dyn Fn() -> A>,
}

impl<A: Actor<Context = Context<A>>> Replaceable<A> {
    fn new(make: impl Fn() -> A + 'static) -> Self {
        Self {
            addr: RefCell::new(make().start()),
            make: Box::new(make),
        }
    }

    pub fn addr(&self) -> Addr<A> {
        if !self.addr.borrow().connected() {
            tracing::error!("{} died, and is replaced", std::any::type_name::<A>());
            self.addr.replace((self.make)().start());
        }
        self.addr.borrow().clone()
    }
}

/// Counts the times that the machine has slept, by gaps in the Supervisor's beat.
pub(super) struct SleepDetector {
    last: Cell<Time>,
    sleeps: Cell<u64>,
}

impl SleepDetector {
    pub const BEAT: std::time::Duration = std::time::Duration::from_secs(15);
    const GAP: TimeDelta = TimeDelta::seconds(60);
    /// A clock that is set back spoils every timer, just as a sleep does.
    const SET_BACK: TimeDelta = TimeDelta::seconds(2);

    fn new(now: Time) -> Self {
        Self {
            last: Cell::new(now),
            sleeps: Cell::new(0),
        }
    }

    /// Returns the number of sleeps so far. Any timer may be the first to fire after a sleep, so
    /// each calls this before it acts.
    pub fn note_time(&self, now: Time) -> u64 {
        let gap = now - self.last.replace(now);
        if gap > Self::GAP || gap < -Self::SET_BACK {
            self.sleeps.set(self.sleeps.get() + 1);
        }
        self.sleeps.get()
    }
}

#[cfg(test)]
mod tests {
    use actix::{Handler, Message};

    use super::*;

    struct Fragile;

    impl Actor for Fragile {
        type Context = Context<Self>;
    }

    struct Divide(u32);

    impl Message for Divide {
        type Result = u32;
    }

    impl Handler<Divide> for Fragile {
        type Result = u32;

        fn handle(&mut self, Divide(by): Divide, _: &mut Context<Self>) -> u32 {
            12 / by
        }
    }

    #[test]
    fn a_shared_actor_that_panics_is_replaced() {
        actix::System::new().block_on(async {
            let actor = Replaceable::new(|| Fragile);
            assert!(actor.addr().send(Divide(0)).await.is_err());
            assert_eq!(actor.addr().send(Divide(4)).await, Ok(3));
        });
    }

    #[test]
    fn a_gap_between_beats_or_a_clock_set_back_is_one_sleep() {
        let at = |seconds| Time::UNIX_EPOCH + TimeDelta::seconds(seconds);
        let sleep_detector = SleepDetector::new(at(0));
        assert_eq!(
            [15, 30, 4000, 4001, 10].map(|second| sleep_detector.note_time(at(second))),
            [0, 0, 1, 1, 2]
        );
    }
}
