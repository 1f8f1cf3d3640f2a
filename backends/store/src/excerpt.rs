use scrollback_schemas::MessageState;

use crate::{Excerpt, Walk};

const USUAL_LIMIT: usize = 128;

/// Collects the messages that a walk passes, until it has enough.
pub struct Collector {
    walk: Walk,
    messages: Vec<MessageState>,
    wanted: usize,
}

impl Collector {
    pub fn new(walk: Walk) -> Self {
        Self {
            walk,
            messages: Vec::with_capacity(walk.limit.min(USUAL_LIMIT)),
            wanted: walk.limit.max(1),
        }
    }

    /// How many visible messages are still missing.
    pub fn wanted(&self) -> usize {
        self.wanted
    }

    pub fn push(&mut self, message: MessageState) {
        self.wanted -= usize::from(message.is_visible());
        self.messages.push(message);
    }

    /// Leaves `newest_deleted` for the engine to fill in.
    pub fn finish(self) -> Excerpt {
        let last = self.messages.last().filter(|_| self.wanted == 0).map(MessageState::id);
        Excerpt { range: self.walk.range_to(last), messages: self.messages, newest_deleted: None }
    }
}
