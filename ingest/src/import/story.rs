//! The events that bring a message to the state that its source describes.
//!
//! Their versions come from the source's times, never from the clock. So the same import makes the
//! same events, and whatever was done here since outranks them.

use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;
use std::time::Duration;

use scrollback_log::NewRecord;
use scrollback_schemas::api::{ImportedEdit, ImportedReaction};
use scrollback_schemas::{
    Change, Emoji, Event, Invalid, MessageEvent, MessageState, Slot, Timestamp, UserId,
};

/// A message's state, and the events that the log lacks for it.
pub struct Story {
    state: MessageState,
    news: Vec<Arc<MessageEvent>>,
}

impl Story {
    pub fn begin(head: MessageEvent) -> Self {
        let head = Arc::new(head);
        Self { state: MessageState::new(&head), news: vec![head] }
    }

    pub fn resume(state: MessageState) -> Self {
        Self { state, news: Vec::new() }
    }

    pub fn edit(&mut self, ImportedEdit { timestamp, content, metadata, actor_id }: ImportedEdit) {
        // Two exports may spell the same edit in different ways, but one may list two of a time.
        let same_time = Slot::Revision(timestamp, 0)..=Slot::Revision(timestamp, u32::MAX);
        let is_known = self.state.changes().range(same_time).next().is_some();
        if !is_known || self.news.last().is_some_and(|event| event.version == timestamp) {
            self.tell(timestamp, actor_id, Change::Edit { content, metadata });
        }
    }

    pub fn pin(&mut self, at: Timestamp) {
        if self.state.pinned_at().is_none() {
            self.tell(at, None, Change::Pin { pinned: true });
        }
    }

    pub fn delete(&mut self) {
        self.tell(self.state.id().time(), None, Change::Delete);
    }

    /// Emoji show in the order of their versions, so each is a millisecond after the one before.
    pub fn react(
        &mut self,
        place: u64,
        ImportedReaction { emoji, count, users }: ImportedReaction,
    ) {
        let version = self.state.id().time() + Duration::from_millis(place);
        let mut newly_named = 0;
        for user in users {
            let slot = Slot::Reaction(emoji.clone(), Some(user.clone()));
            if !self.state.changes().contains_key(&slot) {
                newly_named += 1;
                let (emoji, user_id) = (emoji.clone(), Some(user.clone()));
                self.tell(version, Some(user), Change::Reaction { emoji, user_id, count: 1 });
            }
        }

        // One export may name the users whom another only counted.
        let (bare, version) = match self.bare_count(&emoji) {
            Some((bare, old)) => (bare, old + Duration::from_millis(1)),
            None => (0, version),
        };
        let after_bare = (Excluded(Slot::Reaction(emoji.clone(), None)), Unbounded);
        let slots = self.state.changes().range(after_bare).map(|(slot, _)| slot);
        let named = slots
            .take_while(|slot| matches!(slot, Slot::Reaction(own, _) if *own == emoji))
            .count();
        let unnamed = i32::try_from(i64::from(count) - named as i64).unwrap_or(i32::MAX);
        let count = unnamed.max(bare - newly_named).max(0);
        if count != bare {
            self.tell(version, None, Change::Reaction { emoji, user_id: None, count });
        }
    }

    /// Adds the news to `records`: all of them, or none if one is invalid.
    pub fn finish(self, records: &mut Vec<NewRecord>) -> Result<MessageState, Invalid> {
        let before = records.len();
        for event in self.news {
            let record = NewRecord::checked(Event::Message(event))
                .inspect_err(|_| records.truncate(before))?;
            records.push(record);
        }
        Ok(self.state)
    }

    fn bare_count(&self, emoji: &Emoji) -> Option<(i32, Timestamp)> {
        let event = self.state.changes().get(&Slot::Reaction(emoji.clone(), None))?;
        let Change::Reaction { count, .. } = event.change else { return None };
        Some((count, event.version))
    }

    fn tell(&mut self, version: Timestamp, actor_id: Option<UserId>, change: Change) {
        let event = Arc::new(MessageEvent {
            channel_id: self.state.channel_id().clone(),
            message_id: self.state.id(),
            guild_id: self.state.guild_id().cloned(),
            version,
            actor_id,
            change,
        });
        if self.state.apply(&event) {
            self.news.push(event);
        }
    }
}
