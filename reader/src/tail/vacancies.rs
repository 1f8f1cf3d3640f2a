//! For the channels of an import, a span of IDs that no message has. It spares a query for each
//! channel of each batch.

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;

use lru::LruCache;
use scrollback_schemas::{ChannelId, MessageEvent, MessageId};

const CAPACITY: NonZeroUsize = NonZeroUsize::new(150_000).unwrap();

pub struct Vacancies(LruCache<ChannelId, RangeInclusive<MessageId>>);

impl Vacancies {
    pub fn new() -> Self {
        Self(LruCache::sparse(CAPACITY))
    }

    pub fn covers(&mut self, channel: &ChannelId, ids: &RangeInclusive<MessageId>) -> bool {
        self.0
            .get(channel)
            .is_some_and(|span| span.contains(ids.start()) && span.contains(ids.end()))
    }

    /// `span` must be vacant as of the events applied so far.
    pub fn install(&mut self, channel: &ChannelId, span: RangeInclusive<MessageId>) {
        self.0.put(channel.clone(), span);
    }

    /// Keeps the newer side, which may be empty, since most sources go from old to new.
    pub fn apply(&mut self, event: &MessageEvent) {
        let (channel, id) = (&event.channel_id, event.message_id);
        let Some(span) = self.0.peek_mut(channel).filter(|span| span.contains(&id)) else { return };
        match id.next() {
            Some(next) => *span = next..=*span.end(),
            None => _ = self.0.pop(channel),
        }
    }

    pub fn clear(&mut self) {
        *self = Self::new();
    }
}
