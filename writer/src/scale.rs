//! Weighs the buckets. No server tells a client the size of its partitions, so the writers add up
//! what they write, and keep the sums of the heaviest buckets in a control entry.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use lru::LruCache;
use parking_lot::Mutex;
use scrollback_backend::Result;
use scrollback_consumer::Batch;
use scrollback_log::{Log, entries};
use scrollback_schemas::api::LargeBucket;
use scrollback_schemas::{Bucket, ChannelId, Event, Offset, Partition};
use scrollback_store::Generation;
use serde::{Deserialize, Serialize};

const KEY: &str = "buckets";
/// A writer reports a bucket each time it has added this share of the limit.
const REPORTS_TO_THE_LIMIT: u64 = 32;
const MOST_SUMS: usize = 512;
const MOST_UNREPORTED: NonZeroUsize = NonZeroUsize::new(20_000).unwrap();

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Sum {
    generation: u32,
    bucket: LargeBucket,
    is_large: bool,
    /// Events before this offset are counted already, should they be replayed.
    through: Offset,
}

type Place = (Partition, ChannelId, Bucket);

pub struct Scale {
    log: Arc<dyn Log>,
    generation: Generation,
    limit: u64,
    /// Bytes, and the offset from which they were written.
    unreported: Mutex<LruCache<Place, (u64, Offset)>>,
}

impl Scale {
    /// A bucket is large from `limit` bytes on.
    pub fn new(log: Arc<dyn Log>, generation: Generation, limit: u64) -> Self {
        Self { log, generation, limit, unreported: Mutex::new(LruCache::sparse(MOST_UNREPORTED)) }
    }

    /// The large buckets of a generation, the largest first.
    pub async fn large_buckets(log: &dyn Log, generation: u32) -> Result<Vec<LargeBucket>> {
        let sums: Vec<Sum> = entries::read(log, KEY).await?.unwrap_or_default();
        let large = sums.into_iter().filter(|sum| sum.is_large && sum.generation == generation);
        let mut large: Vec<_> = large.map(|sum| sum.bucket).collect();
        large.sort_by_key(|bucket| std::cmp::Reverse(bucket.bytes));
        Ok(large)
    }

    pub(crate) async fn add(&self, batch: &Batch) {
        let mut written = HashMap::<_, u64>::default();
        for entry in &batch.entries {
            if let Event::Message(event) = &entry.event {
                let bucket = self.generation.bucket_days.bucket_of(event.message_id);
                *written.entry((&event.channel_id, bucket)).or_default() +=
                    entry.record.value.len() as u64;
            }
        }
        for ((channel, bucket), bytes) in written {
            let key = (batch.partition, channel.clone(), bucket);
            let (before, from) =
                self.unreported.lock().pop(&key).unwrap_or((0, batch.offsets.start));
            let (bytes, offsets) = (before + bytes, from..batch.offsets.end);
            let is_due = bytes >= self.limit / REPORTS_TO_THE_LIMIT;
            // A report that fails is part of the next.
            if !is_due || self.report(channel, bucket, bytes, offsets).await.is_err() {
                self.unreported.lock().put(key, (bytes, from));
            }
        }
    }

    async fn report(
        &self,
        channel: &ChannelId,
        bucket: Bucket,
        bytes: u64,
        offsets: Range<Offset>,
    ) -> Result<()> {
        let generation = self.generation.number;
        let starts_at = self.generation.bucket_days.ids_in(bucket).start().time();
        let add = |sums: &mut Option<Vec<Sum>>| {
            // In the order of their last reports.
            let sums = sums.get_or_insert_default();
            let is_it = |Sum { generation: number, bucket, .. }: &Sum| {
                (*number, &bucket.channel_id, bucket.starts_at) == (generation, channel, starts_at)
            };
            let known = sums.iter().position(is_it);
            if known.is_some_and(|known| offsets.start < sums[known].through) {
                return Ok(());
            }
            let bytes = bytes + known.map_or(0, |known| sums.remove(known).bucket.bytes);
            if sums.len() >= MOST_SUMS {
                sums.remove(
                    sums[..MOST_SUMS / 2].iter().position(|sum| !sum.is_large).unwrap_or(0),
                );
            }
            let bucket = LargeBucket { channel_id: channel.clone(), starts_at, bytes };
            sums.push(Sum {
                generation,
                bucket,
                is_large: bytes > self.limit,
                through: offsets.end,
            });
            Ok(())
        };
        entries::update(&*self.log, KEY, add).await
    }
}
