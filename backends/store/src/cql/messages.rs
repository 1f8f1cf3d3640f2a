//! Writing messages, a partition at a time.

use scrollback_backend::Result;
use scrollback_schemas::{MessageId, MessageState, Timestamp};

use super::db::{Db, Place, concurrently};
use super::gaps::Written;
use super::memory::Memory;
use super::schema::GRACE;
use super::sweep::LONG_RUN;
use super::sweeper::Sweeper;
use super::{gaps, pins, rows};

pub struct MessageWriter {
    /// Buckets known to be in the directory.
    listed: Memory<Place>,
}

impl MessageWriter {
    pub fn new() -> Self {
        Self { listed: Memory::new() }
    }

    pub async fn write(&self, db: &Db, sweeper: &Sweeper, messages: &[MessageState]) -> Result<()> {
        let bucket_of = |message: &MessageState| db.width.bucket_of(message.id());
        let partitions = messages
            .chunk_by(|a, b| a.channel_id() == b.channel_id() && bucket_of(a) == bucket_of(b));
        let writes =
            partitions.map(|messages| self.write_partition(db, sweeper, messages)).collect();
        let at_risk = gaps::at_risk(db, concurrently(writes).await?).await?;
        let reopenings = at_risk.iter().map(|written| reopen(db, sweeper, written));
        concurrently(reopenings.collect()).await.map(drop)
    }

    async fn write_partition(
        &self,
        db: &Db,
        sweeper: &Sweeper,
        messages: &[MessageState],
    ) -> Result<Written> {
        let (channel, id) = (messages[0].channel_id().clone(), messages[0].id());
        let place = Place { channel, bucket: db.width.bucket_of(id) };
        if !self.listed.holds(&place) {
            db.execute(&db.statements.put_bucket, (&*place.channel, place.bucket)).await?;
            self.listed.insert(place.clone());
        }
        let long_deleted = long_deleted(db, &place, messages).await?;
        let (mut cells, mut pointers) = (Vec::with_capacity(messages.len()), Vec::new());
        let (mut live, mut deleted) = (Vec::new(), Vec::new());
        for message in messages {
            if long_deleted.binary_search(&message.id()).is_err() {
                rows::mutations(db, message, &mut cells);
                pointers.extend(pins::mutation(db, message));
                if message.is_deleted() { &mut deleted } else { &mut live }.push(message.id());
            }
        }
        futures::try_join!(db.apply(cells), db.apply(pointers))?;
        if let (Some(&first), Some(&last)) = (deleted.iter().min(), deleted.iter().max()) {
            sweeper.deleted(db, &place, first..=last, deleted.len()).await;
        }
        live.sort_unstable();
        Ok((place, live))
    }
}

async fn reopen(db: &Db, sweeper: &Sweeper, written: &Written) -> Result<()> {
    if let Some(reopened) = gaps::reopen(db, written).await? {
        sweeper.note(&written.0, reopened, written.1.len().max(LONG_RUN));
    }
    Ok(())
}

/// The changed messages that were deleted, and may have lost their tombstone since. No reader would
/// show such a change, but nothing would erase its text either.
async fn long_deleted(db: &Db, place: &Place, messages: &[MessageState]) -> Result<Vec<MessageId>> {
    let protected = MessageId::first_at(Timestamp::now() - GRACE / 2);
    let changed = messages.iter().filter(|message| !message.changes().is_empty());
    let old: Vec<_> = changed.map(MessageState::id).filter(|id| *id < protected).collect();
    rows::filter_deleted(db, &place.channel, &old, true).await
}
