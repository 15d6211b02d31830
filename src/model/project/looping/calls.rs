//! What a turn's tool calls add up to.

/// As many as one question to the classifier holds.
const MAX_UNCLEAR: usize = 60;
const MAX_UNCLEAR_BYTES: usize = 48_000;

/// One use of a tool, as the classifier is shown it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolCall {
    pub tool: String,
    /// JSON text.
    pub input: String,
}

/// What one call does to the project's files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CallEffect {
    Reads,
    Edits,
    Unclear(ToolCall),
}

/// A turn's tool calls, summed up by the one that may have changed most.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Calls {
    #[default]
    None,
    OnlyRead,
    /// No edit, but these may have changed something.
    Unclear(Vec<ToolCall>),
    /// No edit, and more unclear calls than can be kept.
    TooMany,
    Edited,
}

impl Calls {
    pub fn add(&mut self, effect: CallEffect) {
        *self = match (std::mem::take(self), effect) {
            (Self::Edited, _) | (_, CallEffect::Edits) => Self::Edited,
            (Self::None, CallEffect::Reads) => Self::OnlyRead,
            (calls, CallEffect::Reads) | (calls @ Self::TooMany, _) => calls,
            (Self::None | Self::OnlyRead, CallEffect::Unclear(call)) => Self::unclear(vec![], call),
            (Self::Unclear(calls), CallEffect::Unclear(call)) => Self::unclear(calls, call),
        };
    }

    fn unclear(mut calls: Vec<ToolCall>, call: ToolCall) -> Self {
        if !calls.contains(&call) {
            calls.push(call);
        }
        let bytes: usize = calls.iter().map(|call| call.input.len()).sum();
        if calls.len() > MAX_UNCLEAR || bytes > MAX_UNCLEAR_BYTES {
            Self::TooMany
        } else {
            Self::Unclear(calls)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(n: usize) -> ToolCall {
        ToolCall {
            tool: "Bash".into(),
            input: n.to_string(),
        }
    }

    fn sum(effects: impl IntoIterator<Item = CallEffect>) -> Calls {
        let mut calls = Calls::None;
        effects.into_iter().for_each(|effect| calls.add(effect));
        calls
    }

    #[test]
    fn the_worst_call_decides() {
        use CallEffect::*;
        assert_eq!(sum([Reads, Reads]), Calls::OnlyRead);
        assert_eq!(sum([Edits, Unclear(call(1)), Reads]), Calls::Edited);
        assert_eq!(
            sum([Reads, Unclear(call(1)), Unclear(call(1)), Reads]),
            Calls::Unclear(vec![call(1)])
        );
    }

    #[test]
    fn no_unclear_call_is_dropped_silently() {
        let many = (0..MAX_UNCLEAR + 2).map(call).map(CallEffect::Unclear);
        assert_eq!(sum(many), Calls::TooMany);
    }
}
