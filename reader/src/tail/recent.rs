//! The message events that the store may not hold yet.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;
use std::sync::Arc;

use foldhash::HashMap;
use scrollback_schemas::{
    Change, ChannelId, MessageEvent, MessageId, MessageState, Offset, Position,
};
use scrollback_store::{Direction, UsedId, Walk};

use super::losses::Losses;
use crate::metrics;
use crate::segment::{Segment, heading};

/// What holding an event costs beside its text.
const OVERHEAD_BYTES: usize = 480;
/// Few, because readers wait for the lock meanwhile.
const TRIMMED_AT_ONCE: usize = 256;

pub struct Recent {
    /// The second half of the key only keeps a message's events apart.
    by_channel: HashMap<ChannelId, BTreeMap<(MessageId, u64), Arc<MessageEvent>>>,
    by_partition: Vec<VecDeque<Held>>,
    losses: Losses,
    pushed: u64,
    bytes: usize,
    budget: usize,
}

struct Held {
    event: Arc<MessageEvent>,
    number: u64,
    offset: Offset,
    bytes: usize,
}

pub enum Overlay<'a> {
    Done(Cow<'a, Segment>),
    /// These are new to the segment, unless the store has them as deleted.
    Unsure(Vec<MessageId>),
}

impl Recent {
    pub fn new(starts: &[Offset], budget: usize) -> Self {
        Self {
            by_channel: HashMap::default(),
            by_partition: starts.iter().map(|_| VecDeque::new()).collect(),
            losses: Losses::new(starts),
            pushed: 0,
            bytes: 0,
            budget,
        }
    }

    /// About how many ordinary events fit in this many bytes.
    pub fn events_in(budget: usize) -> u64 {
        (budget / (OVERHEAD_BYTES + 200)) as u64
    }

    pub fn push(&mut self, event: Arc<MessageEvent>, at: Position, record_bytes: usize) {
        let (number, bytes) = (self.pushed, record_bytes + OVERHEAD_BYTES);
        self.pushed += 1;
        self.bytes += bytes;
        let channel = self.by_channel.entry(event.channel_id.clone()).or_default();
        channel.insert((event.message_id, number), event.clone());
        let held = Held { event, number, offset: at.offset, bytes };
        self.by_partition[at.partition as usize].push_back(held);
    }

    /// Lets go of some of the events before each partition's offset. True if more may be left.
    pub fn trim(&mut self, stored: &[Offset]) -> bool {
        let mut room = TRIMMED_AT_ONCE;
        for (partition, &stored) in stored.iter().enumerate() {
            while room > 0 && self.pop_below(partition, stored) {
                room -= 1;
            }
        }
        metrics::TAIL_BYTES.set(self.bytes as i64);
        room == 0
    }

    /// Gets back inside the budget: at no cost with stored events, else with the longest backlog's.
    pub fn shed(&mut self, stored: &[Offset]) {
        let mut partitions = 0..stored.len();
        while self.bytes > self.budget {
            let (partition, below) = match partitions.next() {
                Some(partition) => (partition, stored[partition]),
                None => (self.longest_backlog(), Offset::MAX),
            };
            while self.bytes > self.budget && self.pop_below(partition, below) {}
        }
        metrics::TAIL_BYTES.set(self.bytes as i64);
    }

    /// Whether an answer that reflects this offset becomes current with these events laid over it.
    pub fn completes(&self, channel: &ChannelId, reflects: Offset) -> bool {
        self.losses.spare(channel, reflects)
    }

    /// A create or a delete that adds nothing to one held already.
    pub fn has_outcome_of(&self, event: &MessageEvent) -> bool {
        let id = event.message_id;
        matches!(event.change, Change::Create(_) | Change::Delete)
            && self
                .events(&event.channel_id, id..=id)
                .any(|held| held.change == Change::Delete || **held == *event)
    }

    pub fn state(&self, channel: &ChannelId, id: MessageId) -> Option<MessageState> {
        MessageState::from_events(self.events(channel, id..=id).cloned())
    }

    /// The messages that some recent event pins.
    pub fn pinned(&self, channel: &ChannelId) -> impl Iterator<Item = MessageId> {
        let events = self.events(channel, MessageId::MIN..=MessageId::MAX);
        events.filter(|e| e.change == Change::Pin { pinned: true }).map(|event| event.message_id)
    }

    /// The creates and deletes in `range`, oldest ID first. An ID may come more than once.
    pub fn used_ids(
        &self,
        channel: &ChannelId,
        range: RangeInclusive<MessageId>,
    ) -> impl Iterator<Item = UsedId> {
        self.events(channel, range).filter_map(|event| match event.change {
            Change::Create(_) => Some(UsedId { id: event.message_id, deleted: false }),
            Change::Delete => Some(UsedId { id: event.message_id, deleted: true }),
            _ => None,
        })
    }

    /// Brings the start of a walk up to date. `deleted` settles what an earlier try was unsure of.
    pub fn lay_over<'a>(
        &self,
        base: &'a Segment,
        channel: &ChannelId,
        walk: Walk,
        deleted: &HashMap<MessageId, bool>,
    ) -> Overlay<'a> {
        let mut segment = Cow::Borrowed(base);
        let mut unsure = Vec::new();
        let mut visible = 0;
        for news in self.states(channel, base.range.clone(), walk.direction) {
            let id = news.id();
            if base.may_revive(&news) {
                match deleted.get(&id) {
                    Some(true) => continue,
                    Some(false) => {}
                    None => unsure.push(id),
                }
            }
            segment.to_mut().merge(news);
            visible += usize::from(segment.visible(id).is_some());
            if visible == walk.limit {
                break;
            }
        }
        // After a stop at the limit, the rest of the range lacks its news.
        if visible == walk.limit || segment.items().len() > walk.limit {
            segment.to_mut().shorten(walk.direction, walk.limit);
        }
        unsure.retain(|id| segment.range.contains(id));
        if unsure.is_empty() { Overlay::Done(segment) } else { Overlay::Unsure(unsure) }
    }

    fn events(
        &self,
        channel: &ChannelId,
        ids: RangeInclusive<MessageId>,
    ) -> impl DoubleEndedIterator<Item = &Arc<MessageEvent>> + use<'_> {
        let keys = (*ids.start(), 0)..=(*ids.end(), u64::MAX);
        let held = self.by_channel.get(channel).map(|events| events.range(keys));
        held.unwrap_or_default().map(|(_, event)| event)
    }

    fn states(
        &self,
        channel: &ChannelId,
        ids: RangeInclusive<MessageId>,
        direction: Direction,
    ) -> impl Iterator<Item = MessageState> {
        let mut events = heading(direction, self.events(channel, ids)).peekable();
        std::iter::from_fn(move || {
            let id = events.peek()?.message_id;
            let same_message = std::iter::from_fn(|| events.next_if(|e| e.message_id == id));
            MessageState::from_events(same_message.cloned())
        })
    }

    fn longest_backlog(&self) -> usize {
        let partitions = 0..self.by_partition.len();
        partitions.max_by_key(|&partition| self.by_partition[partition].len()).unwrap_or(0)
    }

    fn pop_below(&mut self, partition: usize, below: Offset) -> bool {
        let Some(held) = self.by_partition[partition].pop_front_if(|held| held.offset < below)
        else {
            return false;
        };
        let channel = &held.event.channel_id;
        self.losses.record(channel, Position { partition: partition as u32, offset: held.offset });
        self.bytes -= held.bytes;
        if let Some(events) = self.by_channel.get_mut(channel) {
            events.remove(&(held.event.message_id, held.number));
            if events.is_empty() {
                self.by_channel.remove(channel);
            }
        }
        true
    }
}
