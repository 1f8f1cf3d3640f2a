//! Follows the group's assignment, with one task for each partition.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use scrollback_backend::{Checkpoint, Result, persist};
use scrollback_log::{Delivery, Group, Log, Source};
use scrollback_schemas::{Partition, Position, Timestamp};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::metrics::Meters;
use crate::{Entry, Feed, Projection, traces};

const BATCHES_AT_ONCE: usize = 8;
/// Shared by the batches under way. It bounds a consumer's memory however many partitions it holds.
const BYTES_AT_ONCE: usize = 16 << 20;
/// A batch this large that has waited shows that more is waiting.
const BACKLOG_BYTES: usize = 256 << 10;
const IDLE: Duration = Duration::from_secs(2);
/// How long a batch may take to finish once its partition is to be given up.
const GRACE: Duration = Duration::from_secs(5);

struct Consumer {
    log: Arc<dyn Log>,
    source: Arc<dyn Source>,
    group: Box<dyn Group>,
    projection: Box<dyn Projection>,
    batches: Semaphore,
    meters: Meters,
}

/// Applies this process's share of the log until `stop`, or until a fatal failure.
pub async fn run(
    log: Arc<dyn Log>,
    projection: impl Projection + 'static,
    stop: CancellationToken,
) -> Result<()> {
    let name = projection.group();
    let meters = Meters::new(&projection.role(), &name);
    let join = || async { Ok((log.source(Delivery::InBulk).await?, log.join(&name).await?)) };
    let Some(joined) = stop.run_until_cancelled(persist("join the group", join)).await else {
        return Ok(());
    };
    let (source, group) = joined?;
    let batches = Semaphore::new(BATCHES_AT_ONCE);
    let consumer = Arc::new(Consumer {
        log,
        source,
        group,
        projection: Box::new(projection),
        batches,
        meters,
    });

    let outcome = follow_assignment(&consumer, &stop).await;
    if let Some(consumer) = Arc::into_inner(consumer) {
        consumer.group.leave().await;
    }
    outcome
}

/// Returns only when every partition's task has ended.
async fn follow_assignment(consumer: &Arc<Consumer>, stop: &CancellationToken) -> Result<()> {
    let stop = stop.child_token();
    let mut assignment = consumer.group.assigned();
    // A partition stays here until its task has ended, so that it never has two.
    let mut running = HashMap::<Partition, CancellationToken>::new();
    let mut tasks = FuturesUnordered::new();
    let mut outcome = Ok(());

    while !(stop.is_cancelled() && tasks.is_empty()) {
        let assigned = assignment.borrow_and_update().clone();
        for (_, release) in running.iter().filter(|(held, _)| !assigned.contains(held)) {
            release.cancel();
        }
        for partition in assigned.into_iter().filter(|_| !stop.is_cancelled()) {
            running.entry(partition).or_insert_with(|| {
                let release = stop.child_token();
                let task = consumer.clone().hold(partition, release.clone());
                consumer.meters.partitions.inc();
                tasks.push(AbortOnDropHandle::new(tokio::spawn(task)));
                release
            });
        }
        tokio::select! {
            Ok(()) = assignment.changed() => {}
            () = stop.cancelled(), if tasks.is_empty() => {}
            Some(ended) = tasks.next() => {
                let (partition, result) = ended.expect("a consumer task panicked");
                running.remove(&partition);
                consumer.meters.partitions.dec();
                if result.is_err() {
                    outcome = outcome.and(result);
                    stop.cancel();
                }
            }
        }
    }
    outcome
}

impl Consumer {
    async fn hold(
        self: Arc<Self>,
        partition: Partition,
        release: CancellationToken,
    ) -> (Partition, Result<()>) {
        let out_of_grace = async {
            release.cancelled().await;
            sleep(GRACE).await;
        };
        tokio::select! {
            result = self.consume(partition, &release) => (partition, result),
            // Abandoning a batch is safe: whoever comes next resumes from before it.
            () = out_of_grace => (partition, Ok(())),
        }
    }

    async fn consume(&self, partition: Partition, release: &CancellationToken) -> Result<()> {
        let Some(feed) = release.run_until_cancelled(self.resume(partition)).await else {
            return Ok(());
        };
        let mut feed = feed?;
        let mut due = Instant::now();
        while let Some(ready) = release.run_until_cancelled(self.wait(&mut feed, due)).await {
            ready?;
            let began = Instant::now();
            let backlog = self.step(&mut feed).await?;
            due = if backlog { began } else { began + self.projection.pace() };
        }
        Ok(())
    }

    async fn resume(&self, partition: Partition) -> Result<Feed> {
        let saved = || self.projection.resume(&*self.log, partition);
        let offset = persist("find the saved position", saved).await?;
        tracing::debug!(consumer = self.projection.group(), partition, offset, "resuming");
        Feed::open(self.log.clone(), &*self.source, Position { partition, offset }).await
    }

    async fn wait(&self, feed: &mut Feed, due: Instant) -> Result<()> {
        loop {
            if let Ok(ready) = timeout(IDLE, feed.ready()).await {
                sleep_until(due).await;
                return ready;
            }
            let Position { partition, offset } = feed.position();
            let reached = Checkpoint { log: self.log.id().clone(), partition, offset };
            persist("renew the saved position", || self.projection.idle(&reached)).await?;
        }
    }

    /// Applies one batch, and says whether it was large enough that more must be waiting.
    async fn step(&self, feed: &mut Feed) -> Result<bool> {
        let _turn = self.batches.acquire().await;
        let share = BYTES_AT_ONCE / BATCHES_AT_ONCE.min(self.log.partitions() as usize);
        let max_bytes = self.projection.batch_bytes().min(share);
        let batch = feed.take(max_bytes).await?;
        // Kafka's client holds only so much of each partition, so a backlog need not fill a batch.
        let waited = |entry: &Entry| Timestamp::now().since(entry.record.appended_at);
        let is_behind = batch.entries.last().map(waited) > Some(self.projection.pace());
        let large = if is_behind { BACKLOG_BYTES.min(max_bytes / 8) } else { max_bytes / 2 };
        let (name, began) = (self.projection.group(), SystemTime::now());
        persist(&format!("apply events as {name}"), || self.projection.apply(&batch)).await?;

        self.group.report(feed.position());
        self.meters.applied(&batch);
        traces::applied(&batch, &self.projection.role(), &name, began);
        Ok(batch.bytes() >= large || !batch.invalid.is_empty())
    }
}
