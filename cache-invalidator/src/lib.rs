//! The projection that keeps cached pages current. Depends on `consumer` and the cache back end.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use foldhash::HashMap;
use scrollback_backend::{Checkpoint, Result};
use scrollback_cache::{Cache, PageUpdate};
use scrollback_consumer::{Batch, Projection};
use scrollback_log::Log;
use scrollback_schemas::{Change, ChannelId, Event, Offset, Partition};

/// Further behind than this, it is quicker to forget a partition's pages than to update them.
const WORTH_CATCHING_UP: Offset = 100_000;
/// A channel with more news than this in one batch is cheaper to read again.
const WORTH_APPENDING: usize = 32 << 10;

pub struct Invalidator {
    pub cache: Arc<dyn Cache>,
}

#[async_trait]
impl Projection for Invalidator {
    fn group(&self) -> String {
        "cache-invalidator".into()
    }

    fn pace(&self) -> Duration {
        Duration::from_millis(100)
    }

    async fn resume(&self, log: &dyn Log, partition: Partition) -> Result<Offset> {
        let extent = log.extent(partition).await?;
        let oldest = extent.start.max(extent.end.saturating_sub(WORTH_CATCHING_UP));
        let saved = self.cache.position(partition).await?;
        let offset =
            saved.filter(|saved| (oldest..extent.end).contains(saved)).unwrap_or(extent.end);
        self.cache.advance(partition, offset..offset, &[]).await?;
        Ok(offset)
    }

    async fn apply(&self, batch: &Batch) -> Result<()> {
        let mut updates = HashMap::<ChannelId, PageUpdate>::default();
        for entry in &batch.entries {
            let Event::Message(event) = &entry.event else { continue };
            let update =
                updates.entry(event.channel_id.clone()).or_insert(PageUpdate::Append(vec![]));
            match update {
                // A delete drops the page, so that the text leaves the cache.
                PageUpdate::Append(news)
                    if event.change != Change::Delete && news.len() < WORTH_APPENDING =>
                {
                    news.extend_from_slice(&entry.record.value);
                }
                _ => *update = PageUpdate::Drop,
            }
        }
        self.cache.advance(batch.partition, batch.offsets.clone(), &Vec::from_iter(updates)).await
    }

    /// Puts the position back after a flush; no page is accepted without one.
    async fn idle(&self, reached: &Checkpoint) -> Result<()> {
        self.cache.advance(reached.partition, reached.offset..reached.offset, &[]).await
    }
}
