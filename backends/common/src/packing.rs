//! The compact form that events take in the embedded store and index.

use std::borrow::Cow;
use std::sync::Arc;

use scrollback_schemas::{
    Change, ChannelId, GuildId, MessageEvent, MessageId, MessageState, Timestamp, UserId,
};
use serde::{Deserialize, Serialize};

/// What the events of a channel have in common, and so need not repeat.
#[derive(Serialize, Deserialize)]
pub struct Packing {
    pub channel: ChannelId,
    pub guild: Option<GuildId>,
}

/// Files hold these end to end, in postcard's encoding, so a new field here or in [`Change`] raises
/// the `FORMAT` of the embedded store and of the embedded index.
#[derive(Serialize, Deserialize)]
struct Packed<'a> {
    /// Given only when it is not the channel's.
    guild_id: Option<Option<GuildId>>,
    /// Milliseconds from the message's own time to the event's version.
    delay: i64,
    /// Given only when it is not [`usual_actor`].
    actor_id: Option<Option<UserId>>,
    change: Cow<'a, Change>,
}

fn usual_actor(change: &Change) -> Option<&UserId> {
    match change {
        Change::Create(create) => Some(&create.author_id),
        _ => None,
    }
}

impl Packing {
    pub fn of(message: &MessageState) -> Self {
        Self { channel: message.channel_id().clone(), guild: message.guild_id().cloned() }
    }

    /// Leaves out the message's ID too.
    pub fn pack<'a>(&self, events: impl IntoIterator<Item = &'a Arc<MessageEvent>>) -> Vec<u8> {
        events.into_iter().fold(Vec::with_capacity(256), |bytes, event| {
            let packed = Packed {
                guild_id: (event.guild_id != self.guild).then(|| event.guild_id.clone()),
                delay: event.version.0.wrapping_sub(event.message_id.time().0),
                actor_id: (event.actor_id.as_ref() != usual_actor(&event.change))
                    .then(|| event.actor_id.clone()),
                change: Cow::Borrowed(&event.change),
            };
            postcard::to_extend(&packed, bytes).expect("an event has a postcard form")
        })
    }

    /// `None` if the bytes are damaged.
    pub fn unpack(&self, id: MessageId, mut bytes: &[u8]) -> Option<MessageState> {
        let mut message = MessageState::new(&self.take_event(id, &mut bytes)?);
        while !bytes.is_empty() {
            message.apply(&self.take_event(id, &mut bytes)?);
        }
        Some(message)
    }

    fn take_event(&self, message_id: MessageId, bytes: &mut &[u8]) -> Option<Arc<MessageEvent>> {
        let packed: Packed;
        (packed, *bytes) = postcard::take_from_bytes(bytes).ok()?;
        Some(Arc::new(MessageEvent {
            channel_id: self.channel.clone(),
            message_id,
            guild_id: packed.guild_id.unwrap_or_else(|| self.guild.clone()),
            version: Timestamp(message_id.time().0.wrapping_add(packed.delay)),
            actor_id: packed.actor_id.unwrap_or_else(|| usual_actor(&packed.change).cloned()),
            change: packed.change.into_owned(),
        }))
    }
}
