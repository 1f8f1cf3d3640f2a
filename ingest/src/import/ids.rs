//! Recognises the messages that are there already, and makes IDs where the source has none.
//!
//! Below its time, such an ID holds the import workers' bit, the message's place among those of the
//! same millisecond, and a fingerprint of the source's own ID, or else of author and content. The
//! place keeps the source's order. The fingerprint still recognises a message after it was deleted
//! and its text is gone.

use foldhash::{HashMap, HashMapExt};
use scrollback_backend::Result;
use scrollback_reader::View;
use scrollback_schemas::api::{ImportedMessage, ImportedReply};
use scrollback_schemas::{ChannelId, MessageId, MessageState, Timestamp, workers};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const FINGERPRINTS: i64 = 1 << 9;
const PLACES: i64 = 1 << 12;

/// The messages of one channel, at the times that a batch touches.
pub struct Ids(HashMap<Timestamp, Vec<Taken>>);

struct Taken {
    id: MessageId,
    /// `None` once deleted.
    state: Option<MessageState>,
}

pub enum Found<'a> {
    /// Nothing: this ID is free for the message.
    Free(MessageId),
    Standing(&'a MessageState),
    Deleted,
}

impl Taken {
    fn is(&self, message: &ImportedMessage, fingerprint: i64) -> bool {
        let Some(create) = self.state.as_ref().and_then(MessageState::created) else {
            return is_imported(self.id) && self.id.0.rem_euclid(FINGERPRINTS) == fingerprint;
        };
        create.author_id == message.author_id
            && match (&create.nonce, &message.nonce) {
                (Some(own), Some(other)) => own == other,
                _ => create.content == message.content,
            }
    }

    fn found(&self) -> Found<'_> {
        self.state.as_ref().map_or(Found::Deleted, Found::Standing)
    }
}

impl Ids {
    pub async fn load(
        view: &View,
        channel: &ChannelId,
        messages: impl Iterator<Item = &ImportedMessage>,
    ) -> Result<Self> {
        let mut times = Vec::new();
        for message in messages {
            times.push(message.time());
            if let Some(ImportedReply::Source { timestamp, .. }) = message.reply_to {
                times.push(timestamp);
            }
        }
        times.sort();
        times.dedup();

        if let (Some(&first), Some(&last)) = (times.first(), times.last())
            && view
                .is_vacant(channel, MessageId::first_at(first)..=MessageId::last_at(last))
                .await?
        {
            return Ok(Self(HashMap::default()));
        }
        Box::pin(Self::load_used(view, channel, &times)).await
    }

    async fn load_used(view: &View, channel: &ChannelId, times: &[Timestamp]) -> Result<Self> {
        let mut used = Vec::new();
        let mut ahead = times;
        let mut from = MessageId::MIN;
        while let (Some(&first), Some(&last)) = (ahead.first(), ahead.last()) {
            let range = from.max(MessageId::first_at(first))..=MessageId::last_at(last);
            let (ids, through) = view.used_ids(channel, range).await?;
            let ids = ids.into_iter().map(|used| used.id);
            used.extend(ids.filter(|id| ahead.binary_search(&id.time()).is_ok()));
            ahead = &ahead[ahead.partition_point(|&time| MessageId::last_at(time) <= through)..];
            from = through.next().unwrap_or(through);
        }

        let standing = view.with_revisions(channel, &used).await?.into_iter();
        let mut standing: HashMap<_, _> = standing.map(|state| (state.id(), state)).collect();
        let mut ids = HashMap::<_, Vec<_>>::with_capacity(times.len());
        for id in used {
            ids.entry(id.time()).or_default().push(Taken { id, state: standing.remove(&id) });
        }
        Ok(Self(ids))
    }

    pub fn find(&self, message: &ImportedMessage) -> Result<Found<'_>, String> {
        match message.id {
            Some(id) => self.find_by_id(id, message),
            None => self.find_by_words(message),
        }
    }

    /// Exports spell one text in different ways, so only another author proves another message.
    fn find_by_id(&self, id: MessageId, message: &ImportedMessage) -> Result<Found<'_>, String> {
        let taken = self.at(id.time()).iter().find(|taken| taken.id == id);
        let create = taken.and_then(|taken| taken.state.as_ref()?.created());
        if create.is_some_and(|create| create.author_id != message.author_id) && !message.deleted {
            return Err(format!("a message by another author has the ID {id} in this channel"));
        }
        Ok(taken.map_or(Found::Free(id), Taken::found))
    }

    fn find_by_words(&self, message: &ImportedMessage) -> Result<Found<'_>, String> {
        let words = message.nonce.as_deref().unwrap_or(&message.content);
        let hash = xxh3_64_with_seed(words.as_bytes(), xxh3_64(message.author_id.as_bytes()));
        let fingerprint = (hash % FINGERPRINTS as u64) as i64;
        let taken = self.at(message.timestamp);
        let mut twins = taken.iter().filter(|taken| taken.is(message, fingerprint));
        if let Some(twin) = twins.nth(message.occurrence as usize) {
            return Ok(twin.found());
        }
        let first = MessageId::new(message.timestamp, workers::IMPORT.start, 0).0;
        let last = taken.iter().map(|taken| taken.id).filter(|&id| is_imported(id)).max();
        match last.map_or(0, |last| (last.0 - first) / FINGERPRINTS + 1) {
            PLACES => {
                Err(format!("more than {PLACES} messages of this channel have the same time"))
            }
            place => Ok(Found::Free(MessageId(first | (place * FINGERPRINTS) | fingerprint))),
        }
    }

    /// `None` when the source's message is not here, or no longer.
    pub fn target_of(&self, reply: &ImportedReply) -> Option<MessageId> {
        match reply {
            ImportedReply::Id(id) => Some(*id),
            ImportedReply::Source { timestamp, nonce } => {
                let mut standing = self.at(*timestamp).iter().filter_map(|t| t.state.as_ref());
                let has_nonce = |state: &&MessageState| {
                    state.created().is_some_and(|create| create.nonce.as_ref() == Some(nonce))
                };
                standing.find(has_nonce).map(MessageState::id)
            }
        }
    }

    pub fn put(&mut self, state: MessageState) {
        let id = state.id();
        let new = Taken { id, state: state.is_visible().then_some(state) };
        let taken = self.0.entry(id.time()).or_insert_with(|| Vec::with_capacity(1));
        match taken.iter_mut().find(|taken| taken.id == id) {
            Some(old) => *old = new,
            None => taken.push(new),
        }
    }

    fn at(&self, time: Timestamp) -> &[Taken] {
        self.0.get(&time).map_or(&[], Vec::as_slice)
    }
}

fn is_imported(id: MessageId) -> bool {
    workers::IMPORT.contains(&id.worker())
}
