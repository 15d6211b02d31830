//! The supervisor's last sign of life. A crash leaves no event, and a long turn may have none either.

use std::fs::File;
use std::time::SystemTime;

use crate::model::Time;
use crate::platform::Home;

/// It is empty. Its time of change is the sign.
const FILE: &str = "supervisor.alive";

/// If this fails, the last event stands in for it.
pub(super) fn note(home: &Home) {
    let _ = File::create(home.join(FILE)).and_then(|file| file.set_modified(SystemTime::now()));
}

pub fn last(home: &Home) -> Option<Time> {
    Some(home.join(FILE).metadata().ok()?.modified().ok()?.into())
}
