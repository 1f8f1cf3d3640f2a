//! The tasks that feed the tail and keep it short.

use std::sync::Arc;
use std::time::Duration;

use scrollback_backend::{Failure, Result, persist};
use scrollback_consumer::Feed;
use scrollback_log::{Delivery, Log};
use scrollback_schemas::Position;
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval};
use tokio_util::sync::CancellationToken;

use super::{Tail, restart};
use crate::index_watch::IndexWatch;
use crate::queries::Queries;

/// Small, because readers wait for the lock while a batch goes in.
const BATCH_BYTES: usize = 64 << 10;
/// Events stay for a tick after the store is seen to have them, for the queries then under way.
const TICK: Duration = Duration::from_secs(2);
const TICKS_PER_SWEEP: u64 = 5;

/// Ends only with a fatal failure.
pub async fn follow(tail: &Arc<Tail>, log: &Arc<dyn Log>, queries: &Arc<Queries>) -> Result<()> {
    let source = persist("read the log", || log.source(Delivery::AtOnce)).await?;
    let mut tasks = JoinSet::new();
    for partition in 0..log.partitions() {
        let (tail, log, queries, source) =
            (tail.clone(), log.clone(), queries.clone(), source.clone());
        tasks.spawn(async move {
            let from = Position { partition, offset: tail.head(partition) };
            let mut feed = Feed::open(log.clone(), &*source, from).await?;
            loop {
                feed.ready().await?;
                tail.apply(&feed.take(BATCH_BYTES).await?);
                tail.lock().recent.shed(&queries.stored().offsets);
                tail.cancellations.room().await;
                tokio::task::yield_now().await;
            }
        });
    }
    let (tail, log) = (tail.clone(), log.clone());
    tasks.spawn(async move { tail.cancellations.append(&*log, &tail).await });
    tasks.join_next().await.expect("a log has partitions").expect("a tail task panicked")
}

/// Runs until `stop`, and then leaves the next start as little to read as it can.
pub async fn maintain(
    tail: &Tail,
    log: &dyn Log,
    queries: &Arc<Queries>,
    index_watch: &IndexWatch,
    stop: &CancellationToken,
) -> Result<()> {
    let upkeep = async {
        let mut live = queries.live();
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        for tick in 1_u64.. {
            tokio::select! {
                _ = ticks.tick() => index_watch.tick(&tail.lock().heads),
                // What was read from the store before may have been damaged.
                Ok(()) = live.changed() => {
                    let mut state = tail.lock();
                    state.pages.clear();
                    state.vacancies.clear();
                    state.profiles.doubt();
                }
            }
            let stored = queries.stored();
            tail.trim(&stored.offsets).await;
            let sweeping = tick.is_multiple_of(TICKS_PER_SWEEP);
            if sweeping || tail.lock().heads != stored.offsets {
                // A store that has gone fails the reads that need it, until it is made again.
                let passing = |failure| Failure::passing("the store", failure);
                tolerate(queries.refresh().await.map(drop).map_err(passing))?;
            }
            if sweeping {
                tail.nonces.sweep().await;
                tail.lock().journal.forget_departed();
                tolerate(restart::save(log, &tail.oldest_needed()).await)?;
            }
        }
        Ok(())
    };
    match stop.run_until_cancelled(upkeep).await {
        Some(failed) => failed,
        None => tolerate(restart::save(log, &tail.oldest_needed()).await),
    }
}

fn tolerate(outcome: Result<()>) -> Result<()> {
    if let Err(Failure::Passing(cause)) = &outcome {
        tracing::debug!("the tail's upkeep is put off: {cause}");
        return Ok(());
    }
    outcome
}
