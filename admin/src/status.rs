//! How the servers are, and how far behind the log each consumer is.

use std::time::Duration;

use futures::future::{OptionFuture, join_all, try_join_all};
use scrollback_backend::{Checkpoint, Failure, Result};
use scrollback_cache::Cache;
use scrollback_schemas::Position;
use scrollback_schemas::api::{
    ConsumerStatus, GenerationStatus, LargeBucket, ServerStatus, Settle, Settling, Status,
};
use scrollback_writer::Scale;
use tokio::time::{Instant, sleep};

use crate::{Admin, Generation, Lineage, jobs, offsets};

/// One call to settle waits this long, so that its caller can show progress.
const SETTLE_STEP: Duration = Duration::from_millis(250);

impl Admin {
    /// `age_of` says how long the record at a position has been in the log.
    pub async fn status(
        &self,
        nodes: Vec<String>,
        age_of: impl Fn(Position) -> Duration,
    ) -> Status {
        let (store, index, cache) =
            (self.stores.current(), self.indexes.current(), self.cache.as_deref());
        let (
            log_health,
            store_health,
            index_health,
            cache_health,
            ends,
            stored,
            indexed,
            dead_letters,
            flooded,
            (mut generations, of_index, large_buckets, jobs),
        ) = futures::join!(
            self.log.health(),
            store.health(),
            index.health(),
            OptionFuture::from(cache.map(Cache::health)),
            self.ends(),
            store.checkpoints(),
            index.checkpoints(),
            self.log.dead_letter_count(),
            self.is_flooded(),
            futures::future::join4(
                self.generations(&self.stores),
                self.generations(&self.indexes),
                self.large_buckets(),
                jobs::under_way(&*self.log),
            ),
        );
        let mut servers = vec![
            server("log", log_health),
            server("store", store_health),
            server("index", index_health),
        ];
        servers.extend(cache_health.map(|health| server("cache", health)));

        let lag = |saved: Result<Vec<_>>| {
            let (saved, ends) = (saved?, ends.as_ref().map_err(Failure::clone)?);
            Ok((self.lag(&saved, ends)?, self.longest_wait(&saved, ends, &age_of)?))
        };
        let mut consumers =
            vec![consumer("writer", lag(stored)), consumer("indexer", lag(indexed))];
        if let Some(cache) = cache {
            consumers.push(consumer("cache-invalidator", lag(self.cache_checkpoints(cache).await)));
        }
        generations.extend(of_index);
        let (large_buckets, jobs) = (large_buckets.unwrap_or_default(), jobs.unwrap_or_default());
        let log_end = ends.ok().map(|ends| ends.iter().map(|end| end.offset).sum());
        Status {
            log_end,
            servers,
            consumers,
            nodes,
            generations,
            large_buckets,
            jobs,
            dead_letters: dead_letters.ok(),
            dead_letter_flood: flooded == Ok(true),
        }
    }

    pub async fn settle(&self, request: Settle) -> Result<Settling> {
        let until = match request.until {
            Some(until) => until,
            None => self.ends().await?,
        };
        let deadline = Instant::now() + SETTLE_STEP;
        loop {
            let (store, search) = (self.stores.current(), self.indexes.current());
            let (stored, indexed) = futures::try_join!(store.checkpoints(), search.checkpoints())?;
            let (store, index) = (self.lag(&stored, &until)?, self.lag(&indexed, &until)?);
            if store == 0 && index == 0 {
                search.refresh().await?;
            } else if Instant::now() < deadline {
                sleep(SETTLE_STEP / 10).await;
                continue;
            }
            return Ok(Settling { until, store, index });
        }
    }

    pub(crate) async fn large_buckets(&self) -> Result<Vec<LargeBucket>> {
        let live = self.stores.plan().borrow().live.number;
        Scale::large_buckets(&*self.log, live).await
    }

    async fn generations<G: Generation>(&self, lineage: &Lineage<G>) -> Vec<GenerationStatus> {
        let plan = lineage.plan().borrow().clone();
        let status = async |generation: &G| {
            let is_dropping = plan.dropping.contains(generation);
            let state = match generation {
                _ if plan.live == *generation => "live",
                _ if plan.next.as_ref() == Some(generation) => "next",
                _ if is_dropping => "dropping",
                _ => "old",
            };
            // Asking one that is half dropped would make it again.
            let lag = if is_dropping { None } else { lineage.lag(generation).await.ok() };
            let (number, layout) = (generation.number(), generation.layout());
            GenerationStatus { of: G::PLACE, number, state: state.into(), layout, lag }
        };
        join_all(Vec::from_iter(plan.filled().chain(&plan.dropping).map(status))).await
    }

    async fn ends(&self) -> Result<Vec<Position>> {
        let ends = (0..).zip(offsets::ends(&*self.log).await?);
        Ok(ends.map(|(partition, offset)| Position { partition, offset }).collect())
    }

    fn lag(&self, saved: &[Checkpoint], until: &[Position]) -> Result<u64> {
        until.iter().try_fold(0_u64, |lag, end| {
            let saved = Checkpoint::offset_in(saved, self.log.id(), end.partition)?;
            Ok(lag.saturating_add(end.offset.saturating_sub(saved)))
        })
    }

    fn longest_wait(
        &self,
        saved: &[Checkpoint],
        until: &[Position],
        age_of: impl Fn(Position) -> Duration,
    ) -> Result<Duration> {
        until.iter().try_fold(Duration::ZERO, |longest, &end| {
            let offset = Checkpoint::offset_in(saved, self.log.id(), end.partition)?;
            let waited = (offset < end.offset).then(|| age_of(Position { offset, ..end }));
            Ok(longest.max(waited.unwrap_or_default()))
        })
    }

    async fn cache_checkpoints(&self, cache: &dyn Cache) -> Result<Vec<Checkpoint>> {
        let saved = |partition| async move {
            let offset = cache.position(partition).await?.unwrap_or(0);
            Ok(Checkpoint { log: self.log.id().clone(), partition, offset })
        };
        try_join_all((0..self.log.partitions()).map(saved)).await
    }
}

fn server(name: &str, health: Result<String>) -> ServerStatus {
    let healthy = health.is_ok();
    ServerStatus {
        name: name.into(),
        healthy,
        detail: health.unwrap_or_else(|failure| failure.to_string()),
    }
}

fn consumer(name: &str, lag: Result<(u64, Duration)>) -> ConsumerStatus {
    let (lag, waited) = lag.ok().unzip();
    ConsumerStatus { name: name.into(), lag, lag_seconds: waited.map(|time| time.as_secs_f64()) }
}
