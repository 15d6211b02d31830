//! What follows from all that the tracker has been told. Asking changes nothing.

use chrono::TimeDelta;

use super::signal::{
    Asked, Awaits, End, Family, RegistryStatus, SourceReading, TurnProgress, Wiring,
};
use super::{CONFIRMS_WITHIN, LastWord, RequestStage, Tracker};
use crate::model::{
    Activity, BackgroundTask, BusyWith, DialogId, Ending, Observation, StopHook, Time, TurnEnd,
};

/// How long the registry may trail a hook or the transcript.
const LAG: TimeDelta = TimeDelta::milliseconds(1500);
/// How long a hook may take to call, or to call a restarted supervisor again.
const HOOK_LAG: TimeDelta = TimeDelta::seconds(3);
/// How long the transcript may trail the registry, where no hook has spoken.
const SLOW_LAG: TimeDelta = TimeDelta::seconds(5);
/// With no screen to read, a start that takes this long is taken to be a dialog.
const START_TIMEOUT: TimeDelta = TimeDelta::seconds(20);
/// Claude Code's longest wait between two of its own retries.
const LONGEST_RETRY_WAIT: TimeDelta = TimeDelta::seconds(40);
const METER_INTERVAL: TimeDelta = TimeDelta::seconds(15);

/// The tracker's part of an observation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Picture {
    pub activity: Activity,
    pub turn: Option<TurnEnd>,
    pub hook: StopHook,
    pub background: Vec<BackgroundTask>,
    pub is_provisional: bool,
    pub may_be_escape: bool,
}

impl Picture {
    pub fn complete(self, rest: Observation) -> Observation {
        Observation {
            activity: self.activity,
            turn: self.turn,
            hook: self.hook,
            background: self.background,
            is_provisional: self.is_provisional,
            may_be_escape: self.may_be_escape,
            ..rest
        }
    }

    /// For a process that is gone, with what its transcript shows.
    pub fn gone(progress: &TurnProgress, by_person: bool) -> Self {
        Self {
            turn: ended_as(progress, Ending::Cut),
            ..Activity::Gone { by_person }.into()
        }
    }
}

impl From<Activity> for Picture {
    fn from(activity: Activity) -> Self {
        Self {
            activity,
            ..Self::default()
        }
    }
}

/// The transcript's last turn. If that is still open, it is taken to have had this `ending`.
fn ended_as(progress: &TurnProgress, ending: Ending) -> Option<TurnEnd> {
    match progress {
        TurnProgress::None => None,
        TurnProgress::Open { awaits, .. } if *awaits == Awaits::Start => None,
        TurnProgress::Open { last_line, .. } => Some(TurnEnd {
            id: format!("cut:{last_line}").into(),
            ending,
            tools: 0,
        }),
        TurnProgress::Over(turn) => Some(turn.clone()),
    }
}

impl Tracker {
    pub fn picture(&self, now: Time) -> Picture {
        let Some(reading) = &self.reading else {
            return Picture::gone(&TurnProgress::None, self.closed_by_person);
        };
        let moment = LiveSession {
            tracker: self,
            reading,
            now,
        };
        let hook = moment.hook();
        let picture = match reading.kind {
            Wiring::Terminal => moment.in_terminal(hook),
            Wiring::Piped => moment.on_pipe(),
            Wiring::Orphaned => moment.working().into(),
        };
        Picture { hook, ..picture }
    }

    pub fn was_closed_by_person(&self) -> bool {
        self.closed_by_person
    }

    pub fn has_heard_hooks(&self) -> bool {
        self.has_heard_hooks
    }

    /// Whether an end has been told of that the transcript will show in a few milliseconds.
    pub fn awaits_transcript(&self, now: Time) -> bool {
        matches!(self.word, LastWord::Ended { at, confirmed: None, .. } if now - at < LAG)
    }

    /// A capture costs a process, so one is taken only to read a dialog or the meters. The meters
    /// change only when the transcript does, so they are read seldom.
    pub fn wants_screen(&self, now: Time) -> bool {
        let reading = self.reading.as_ref();
        let Some(reading) = reading.filter(|reading| reading.kind == Wiring::Terminal) else {
            return false;
        };
        let steady_for = now - self.status_since;
        let is_stale = |(_, at): &(_, Time)| now - *at > METER_INTERVAL.max(now - self.written_at);
        match reading.status {
            RegistryStatus::Starting => steady_for >= HOOK_LAG,
            RegistryStatus::Waiting { .. } => reading.request.is_none() || !self.shows_request(),
            RegistryStatus::Busy if self.waiting.is_none() && steady_for > LAG => {
                self.screen.as_ref().is_none_or(is_stale)
            }
            _ => false,
        }
    }

    pub fn meters(&self) -> Option<&[String]> {
        self.screen.as_ref().map(|(screen, _)| &*screen.warnings)
    }

    /// Whether a turn has been silent for so long that it matters what its process is doing.
    pub fn wants_probe(&self, now: Time, silence: TimeDelta) -> bool {
        let reading = self.reading.as_ref();
        let awaits = reading.and_then(|reading| awaits(&reading.transcript.turn));
        awaits.is_some_and(|awaits| !matches!(awaits, Awaits::FirstOutput | Awaits::Output))
            && (now - self.alive_at >= silence || self.family.is_some())
    }

    fn shows_request(&self) -> bool {
        (self.request.as_ref()).is_some_and(|request| request.stage == RequestStage::Shown)
    }
}

fn awaits(progress: &TurnProgress) -> Option<Awaits> {
    match progress {
        TurnProgress::Open { awaits, .. } => Some(*awaits),
        TurnProgress::None | TurnProgress::Over(_) => None,
    }
}

/// A live session at one time.
struct LiveSession<'a> {
    tracker: &'a Tracker,
    reading: &'a SourceReading,
    now: Time,
}

impl LiveSession<'_> {
    fn progress(&self) -> &TurnProgress {
        &self.reading.transcript.turn
    }

    fn steady_for(&self) -> TimeDelta {
        self.now - self.tracker.status_since
    }

    /// How long the registry and the transcript have both stood still.
    fn calm_for(&self) -> TimeDelta {
        self.steady_for().min(self.now - self.tracker.written_at)
    }

    fn is_within(&self, since: Option<Time>, span: TimeDelta) -> bool {
        since.is_some_and(|since| self.now - since < span)
    }

    fn hook(&self) -> StopHook {
        let Some((hook, since)) = self.tracker.waiting else {
            return StopHook::None;
        };
        let transcript = &self.reading.transcript;
        // An active /goal has a Stop hook of its own, which goes first. So does a person's slash
        // command, which would wait for ever behind a turn that we keep going.
        let yields = transcript.goal_active || transcript.command_queued;
        match &self.tracker.word {
            LastWord::Ended { by, confirmed, .. } if *by == End::Stop && !yields => match confirmed
            {
                Some(_) => StopHook::Holds(hook),
                // The turn's last line may be written only once the hook has returned.
                None if self.now - since < HOOK_LAG => StopHook::None,
                None => StopHook::InTheWay(hook),
            },
            _ => StopHook::InTheWay(hook),
        }
    }

    fn in_terminal(&self, hook: StopHook) -> Picture {
        let tracker = self.tracker;
        let status = self.reading.status;
        if let Some(asked) = &self.reading.request
            && tracker.shows_request()
        {
            return dialog(asked);
        }
        if matches!(hook, StopHook::Holds(_)) {
            return self.resting();
        }
        let is_over = matches!(self.progress(), TurnProgress::Over(_));
        if tracker.waiting.is_some() && hook == StopHook::None
            || is_over && self.is_within(tracker.command_due_at, HOOK_LAG)
        {
            return Activity::Settling.into();
        }
        match status {
            RegistryStatus::Starting => self.starting().into(),
            RegistryStatus::Waiting { is_request } => self.waiting(is_request),
            RegistryStatus::Busy => self.busy(),
            RegistryStatus::Idle | RegistryStatus::Shell => self.at_prompt(),
            RegistryStatus::Unknown => {
                Activity::Unreadable("Claude Code reports a status that is new to us".into()).into()
            }
        }
    }

    fn on_pipe(&self) -> Picture {
        match (&self.reading.request, &self.tracker.word) {
            (Some(asked), _) => dialog(asked),
            (None, LastWord::Began { .. }) => self.working().into(),
            // Its Stop hook has said what runs on, so the registry has nothing to add.
            (
                None,
                LastWord::Ended {
                    confirmed: Some(_), ..
                },
            ) if self.tracker.stop.is_some() => self.resting(),
            (None, _) if self.reading.status == RegistryStatus::Busy => self.busy(),
            (None, _) => self.at_prompt(),
        }
    }

    fn busy(&self) -> Picture {
        let tracker = self.tracker;
        let TurnProgress::Over(turn) = self.progress() else {
            return self.working().into();
        };
        let mut background = tracker.stop.iter().flat_map(|stop| &stop.background);
        let runs_subagent = background.any(|task| task.is_subagent);
        match &tracker.word {
            LastWord::Began { .. } => self.working().into(),
            LastWord::Ended {
                confirmed: Some(_), ..
            } if tracker.waiting.is_none()
                && !self.reading.transcript.goal_active
                && runs_subagent =>
            {
                self.resting()
            }
            LastWord::Ended { at, .. } if self.now - *at < LAG => Activity::Settling.into(),
            _ if self.calm_for() < LAG => Activity::Settling.into(),
            // Somebody's Stop hook, a /goal, or a subagent of which no hook has told us.
            _ => Picture {
                turn: Some(turn.clone()),
                activity: Activity::Working {
                    on: BusyWith::Background,
                    quiet_since: tracker.alive_at,
                },
                ..Picture::default()
            },
        }
    }

    fn at_prompt(&self) -> Picture {
        let tracker = self.tracker;
        let calm_for = self.calm_for();
        let is_behind = match self.progress() {
            TurnProgress::None => false,
            TurnProgress::Open { awaits, .. } => *awaits != Awaits::Start,
            TurnProgress::Over(turn) => tracker.past.as_ref() == Some(&turn.id),
        };
        let is_settling = match &tracker.word {
            LastWord::Began { at } if self.now - *at < LAG => true,
            LastWord::Ended {
                confirmed: Some(_), ..
            } => false,
            LastWord::Ended {
                at,
                by: End::Escape,
                ..
            } => self.now - *at < LAG,
            LastWord::Ended { at, .. } => self.now - *at < CONFIRMS_WITHIN,
            LastWord::Began { .. } | LastWord::None if is_behind => calm_for < SLOW_LAG,
            LastWord::Began { .. } | LastWord::None => {
                awaits(self.progress()).is_some() && calm_for < LAG
            }
        };
        if is_settling {
            return Activity::Settling.into();
        }
        Picture {
            // A whole turn may have passed between two readings, and be missing from the transcript yet.
            is_provisional: self.steady_for() < LAG,
            ..self.resting()
        }
    }

    fn resting(&self) -> Picture {
        let tracker = self.tracker;
        let told = match (&tracker.word, &tracker.stop) {
            (
                LastWord::Ended {
                    by: End::Escape, ..
                },
                _,
            ) => Ending::Interrupted,
            (LastWord::Ended { .. }, Some(stop)) => Ending::Replied(stop.reply.clone()),
            _ => Ending::Cut,
        };
        let mut turn = ended_as(self.progress(), told.clone());
        // Esc in a Stop hook leaves no trace in the transcript.
        if told == Ending::Interrupted
            && let Some(turn) = turn.as_mut().filter(|turn| turn.ending != told)
        {
            turn.id = format!("esc:{}", turn.id).into();
            turn.ending = Ending::Interrupted;
        }
        let background = match &tracker.stop {
            Some(stop) => stop.background.clone(),
            None if self.reading.status == RegistryStatus::Shell => vec![BackgroundTask::unnamed()],
            None => Vec::new(),
        };
        Picture {
            turn,
            background,
            // Before the model's first word, Esc leaves no trace in the transcript either.
            may_be_escape: told == Ending::Cut
                && awaits(self.progress()) == Some(Awaits::FirstOutput),
            ..Activity::AtRest.into()
        }
    }

    fn working(&self) -> Activity {
        let tracker = self.tracker;
        let on = match (awaits(self.progress()), tracker.family) {
            (_, Some(Family::Stopped)) | (Some(Awaits::Shell), Some(Family::Alone)) => {
                BusyWith::Nothing
            }
            (Some(Awaits::Shell | Awaits::Tool), _) | (_, Some(Family::Helping)) => BusyWith::Tool,
            _ => BusyWith::Stream,
        };
        let mut quiet_since = tracker.alive_at;
        if self.reading.transcript.is_retrying {
            quiet_since = quiet_since.max(tracker.written_at + LONGEST_RETRY_WAIT);
        }
        Activity::Working { on, quiet_since }
    }

    /// The dialogs that come before the registry entry: trust, an API key, bad settings.
    fn starting(&self) -> Activity {
        match self.shown_dialog() {
            _ if self.steady_for() < HOOK_LAG => Activity::Settling,
            None if self.steady_for() < START_TIMEOUT => Activity::Settling,
            text => own_dialog("Claude Code asks something before it starts", text),
        }
    }

    fn waiting(&self, is_request: bool) -> Picture {
        let is_limited =
            matches!(self.progress(), TurnProgress::Over(turn) if turn.ending.is_limit());
        let lacks_menu = (self.tracker.screen.iter()).any(|(screen, _)| screen.lacks_limit_menu);
        if !is_request && is_limited && !lacks_menu {
            self.resting()
        } else if self.steady_for() < HOOK_LAG || self.is_within(self.tracker.answered_at, HOOK_LAG)
        {
            Activity::Settling.into()
        } else {
            own_dialog(
                "a dialog is open in the session's terminal",
                self.shown_dialog(),
            )
            .into()
        }
    }

    fn shown_dialog(&self) -> Option<String> {
        self.tracker.screen.as_ref()?.0.dialog.clone()
    }
}

fn dialog(asked: &Asked) -> Picture {
    let Asked {
        id, title, text, ..
    } = asked.clone();
    Activity::Dialog { id, title, text }.into()
}

fn own_dialog(title: &str, text: Option<String>) -> Activity {
    let id = DialogId {
        instance: "terminal".into(),
        request: None,
        wants_words: false,
    };
    Activity::Dialog {
        id,
        title: title.into(),
        text: text.unwrap_or_else(|| "Answer it in the session's terminal.".into()),
    }
}
