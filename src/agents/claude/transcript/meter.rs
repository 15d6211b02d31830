//! Adds up what the requests in a file of lines have cost.

use std::collections::BTreeMap;

use super::Prices;
use super::line::TranscriptLine;
use crate::agents::claude::lenient;
use crate::model::Time;

/// About right for prose. Code takes more tokens than that.
const BYTES_PER_TOKEN: u64 = 4;

/// The cost of one file so far.
#[derive(Default)]
pub struct Meter {
    /// Earlier requests are somebody else's.
    since: Option<Time>,
    spent: f64,
    /// Each block of a message is a line that repeats its usage, so the last is kept apart.
    last_message: String,
    last_cost: f64,
    last_bytes: u64,
    /// The model of the last call outside the conversation, by what the call is for.
    models: BTreeMap<String, String>,
}

impl Meter {
    pub fn since(since: Option<Time>) -> Self {
        Self {
            since,
            ..Self::default()
        }
    }

    /// In US dollars.
    pub fn cost(&self) -> f64 {
        self.spent + self.last_cost
    }

    pub fn read(&mut self, line: &TranscriptLine, prices: &Prices) {
        if line.timestamp.is_some() && line.timestamp < self.since {
            return;
        }
        self.read_message(line, prices);
        let call = &line.attachment;
        if let Some(sent) = &call.sent {
            self.models.insert(call.source.clone(), sent.model.clone());
        }
        if let Some(bill) = call.came.as_ref().and_then(|came| came.usage.as_ref()) {
            let model = self.models.get(&call.source).map_or("", String::as_str);
            self.spent += bill.cost(model, prices);
        }
    }

    fn read_message(&mut self, line: &TranscriptLine, prices: &Prices) {
        let Some(mut bill) = line.bill().cloned() else {
            return;
        };
        if line.message.id != self.last_message {
            self.spent += self.last_cost;
            self.last_message.clone_from(&line.message.id);
            self.last_bytes = 0;
        }
        // Until the stop reason is known, the count of output tokens is a placeholder, and a
        // subagent's message is often never written again.
        if line.message.stop_reason.is_none() {
            self.last_bytes += line.message.content.bytes();
            bill.usage.output = bill.usage.output.max(self.last_bytes / BYTES_PER_TOKEN);
        }
        self.last_cost = bill.cost(&line.message.model, prices);
    }
}

/// What a headless session's output says that it has cost. Its messages read as a transcript's do.
pub fn cost_of_stream(stream: &str, prices: &Prices) -> f64 {
    let mut meter = Meter::default();
    for line in stream.lines().map(lenient::mended) {
        if let Ok(line) = serde_json::from_str(&line) {
            meter.read(&line, prices);
        }
    }
    meter.cost()
}
