//! The projection that writes history to the store. Depends on `consumer` and the store back end.

mod scale;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use foldhash::HashMap;
use lru::LruCache;
use parking_lot::Mutex;
pub use scale::Scale;
use scrollback_backend::{Checkpoint, Result};
use scrollback_consumer::{Batch, Projection};
use scrollback_log::Log;
use scrollback_schemas::{Event, MessageState, Offset, Partition, ProfileEvent, Ranked, TextId};
use scrollback_store::{Store, Writes};

const REMEMBERED_CHANNELS: NonZeroUsize = NonZeroUsize::new(200_000).unwrap();

pub struct Writer {
    store: Arc<dyn Store>,
    generation: u32,
    /// False for a replay, whose invalid records are among the dead letters already.
    buries: bool,
    /// Every create implies its channel's home. The stored homes have at least this precedence.
    homes: Mutex<LruCache<TextId, i64>>,
    scale: Option<Scale>,
}

impl Writer {
    pub fn new(store: Arc<dyn Store>, generation: u32, buries: bool) -> Self {
        let homes = Mutex::new(LruCache::sparse(REMEMBERED_CHANNELS));
        Self { store, generation, buries, homes, scale: None }
    }

    pub fn weighing_with(self, scale: Option<Scale>) -> Self {
        Self { scale, ..self }
    }

    fn new_homes(&self, batch: &Batch) -> Vec<Arc<ProfileEvent>> {
        let mut best = HashMap::<TextId, ProfileEvent>::default();
        for home in batch.message_events().filter_map(|event| event.implied_home()) {
            if best.get(&home.id).is_none_or(|rival| home.outranks(rival)) {
                best.insert(home.id.clone(), home);
            }
        }
        let mut stored = self.homes.lock();
        // Only the store can settle a tie.
        let is_news = |home: &ProfileEvent| {
            stored.get(&home.id).is_none_or(|known| *known <= home.precedence())
        };
        best.into_values().filter(is_news).map(Arc::new).collect()
    }
}

#[async_trait]
impl Projection for Writer {
    fn group(&self) -> String {
        format!("writer-g{}", self.generation)
    }

    fn role(&self) -> String {
        "writer".into()
    }

    /// Readers do not wait for the store, so it can take its writes in larger, cheaper batches.
    fn pace(&self) -> Duration {
        Duration::from_millis(300)
    }

    async fn resume(&self, log: &dyn Log, partition: Partition) -> Result<Offset> {
        Checkpoint::offset_in(&self.store.checkpoints().await?, log.id(), partition)
    }

    async fn apply(&self, batch: &Batch) -> Result<()> {
        if self.buries {
            let invalid =
                batch.invalid.iter().map(|(record, why)| (record.clone(), why.to_string()));
            batch.bury("writer", invalid.collect()).await?;
        }
        let homes = self.new_homes(batch);
        let facts = batch.entries.iter().filter_map(|entry| match &entry.event {
            Event::Profile(event) => Some(event),
            Event::Message(_) => None,
        });
        let writes = Writes {
            messages: MessageState::group(batch.message_events().cloned()),
            profiles: facts.chain(&homes).cloned().collect(),
        };
        self.store.write(&writes, &batch.checkpoint()).await?;
        homes.iter().for_each(|home| _ = self.homes.lock().put(home.id.clone(), home.precedence()));
        if let Some(scale) = &self.scale {
            scale.add(batch).await;
        }
        Ok(())
    }
}
