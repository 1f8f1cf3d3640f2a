//! Reading a topic: one consumer, with a queue of its own for each partition.

use std::sync::Arc;

use rdkafka::consumer::Consumer as _;
use rdkafka::consumer::base_consumer::PartitionQueue;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, TopicPartitionList};
use scrollback_backend::{Failure, Result};
use scrollback_schemas::{Offset, Position};
use tokio::sync::Notify;

use super::client::{self, Consumer, Listener, PATIENCE};
use super::{Settings, native};
use crate::Delivery;
use crate::rules::gap;

const PROPERTIES: &[(&str, &str)] = &[
    ("isolation.level", "read_committed"),
    ("auto.offset.reset", "error"),
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("check.crcs", "true"),
    ("fetch.queue.backoff.ms", "5"),
    ("fetch.error.backoff.ms", "100"),
    ("fetch.max.bytes", "4194304"),
];

/// Of one partition. A fetch that waited for more would be slowed when only that one has a backlog.
const LEAST_FETCHED: u32 = 16 << 10;

/// What is fetched ahead for all partitions together, and the least for one. Each can overshoot by
/// one fetch, and librdkafka spends some 400 bytes on a record besides its content.
const PREFETCH: [(&str, u32, u32); 3] = [
    ("queued.min.messages", 128_000, 100),
    ("queued.max.messages.kbytes", 24 << 10, 32),
    ("fetch.message.max.bytes", 6 << 20, LEAST_FETCHED),
];

pub struct Fetcher {
    consumer: Arc<Consumer>,
    topic: String,
}

impl Fetcher {
    pub fn new(
        settings: &Settings,
        namespace: &str,
        topic: &str,
        partitions: u32,
        delivery: Delivery,
    ) -> Result<Self> {
        let enough_bytes = match delivery {
            Delivery::AtOnce => "1".into(),
            Delivery::InBulk => LEAST_FETCHED.to_string(),
        };
        // Short, because a partition that was just opened, or whose queue has room again, joins only
        // the next request.
        let wait = [("fetch.wait.max.ms", "25"), ("fetch.min.bytes", &enough_bytes)];
        Self::waiting(&wait, settings, namespace, topic, partitions)
    }

    fn waiting(
        wait: &[(&str, &str)],
        settings: &Settings,
        namespace: &str,
        topic: &str,
        partitions: u32,
    ) -> Result<Self> {
        let group = Settings::readers_group(namespace);
        let shares = PREFETCH
            .map(|(name, all, least)| (name, least.max(all / partitions.max(4)).to_string()));
        let mut own = [PROPERTIES, wait, &[("group.id", &group)]].concat();
        own.extend(shares.iter().map(|(name, share)| (*name, &share[..])));
        Ok(Self {
            consumer: client::consumer(&client::config(settings, &own))?,
            topic: topic.into(),
        })
    }

    pub fn open(&self, from: Position) -> Result<Feed> {
        let Self { consumer, topic } = self;
        let doing = format!("opening partition {} of {topic}", from.partition);
        let partition = from.partition.cast_signed();
        let mut assignment = TopicPartitionList::new();
        let start = rdkafka::Offset::Offset(from.offset.cast_signed());
        assignment.add_partition_offset(topic, partition, start).map_err(|_| gap(from))?;

        // Split off before it is assigned, or its first records would go to the common queue.
        let mut queue = consumer
            .split_partition_queue(topic, partition)
            .ok_or_else(|| Failure::passing(&doing, "librdkafka has no queue for it"))?;
        consumer
            .incremental_assign(&assignment)
            .map_err(|error| Failure::passing(&doing, error))?;
        let arrived = Arc::new(Notify::new());
        let bell = arrived.clone();
        queue.set_nonempty_callback(move || bell.notify_one());
        let (consumer, topic) = (consumer.clone(), topic.clone());
        Ok(Feed { queue, arrived, consumer, topic, assignment, next: from, broken: None })
    }
}

/// One partition's committed records, in order.
pub struct Feed {
    queue: PartitionQueue<Listener>,
    arrived: Arc<Notify>,
    consumer: Arc<Consumer>,
    topic: String,
    assignment: TopicPartitionList,
    next: Position,
    broken: Option<Failure>,
}

impl Feed {
    /// Reads a topic of one partition. No other needs to join its requests, so they can be rare.
    pub fn alone(
        settings: &Settings,
        namespace: &str,
        topic: &str,
        offset: Offset,
    ) -> Result<Self> {
        Fetcher::waiting(&[("fetch.wait.max.ms", "500")], settings, namespace, topic, 1)?
            .open(Position { partition: 0, offset })
    }

    pub fn next(&self) -> Offset {
        self.next.offset
    }

    /// Waits for more, after a [`Feed::drain`] that ran dry. May return early.
    pub async fn arrival(&self) {
        self.arrived.notified().await;
    }

    /// Shows `wants_more` the records that have arrived, until it says no.
    pub fn drain(&mut self, mut wants_more: impl FnMut(&BorrowedMessage) -> bool) -> Result<()> {
        self.broken.clone().map_or(Ok(()), Err)?;
        while let Some(polled) = self.queue.poll(std::time::Duration::ZERO) {
            let message =
                polled.map_err(|error| failure(error, self.next)).inspect_err(|failure| {
                    if let Failure::Fatal(_) = failure {
                        self.broken = Some(failure.clone());
                    }
                })?;
            self.next.offset = message.offset().cast_unsigned() + 1;
            if !wants_more(&message) {
                return Ok(());
            }
        }
        let past_markers =
            native::position(&self.consumer, &self.topic, self.next.partition as i32);
        self.next.offset = self.next.offset.max(past_markers.unwrap_or(0));
        Ok(())
    }

    /// Like [`Feed::drain`], but waits for every record below `end`.
    pub async fn drain_to(
        &mut self,
        end: Offset,
        mut wants_more: impl FnMut(&BorrowedMessage) -> bool,
    ) -> Result<()> {
        let deadline = tokio::time::Instant::now() + PATIENCE;
        loop {
            let mut wanted = true;
            self.drain(|message| {
                wanted = wants_more(message);
                wanted
            })?;
            if !wanted || self.next() >= end {
                return Ok(());
            }
            tokio::time::timeout_at(deadline, self.arrival())
                .await
                .map_err(|_| Failure::Passing(format!("reading {} takes too long", self.topic)))?;
        }
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        // This involves no broker. It also discards what was fetched and forgets the position.
        if let Err(error) = self.consumer.incremental_unassign(&self.assignment) {
            tracing::warn!(
                "cannot close partition {} of {}: {error}",
                self.next.partition,
                self.topic
            );
        }
    }
}

fn failure(error: KafkaError, at: Position) -> Failure {
    let doing = format!("reading partition {} at offset {}", at.partition, at.offset);
    match error.rdkafka_error_code() {
        Some(Code::AutoOffsetReset | Code::OffsetOutOfRange | Code::LogTruncation) => gap(at),
        // librdkafka would carry on after the batch that it could not decode.
        Some(Code::BadMessage | Code::BadCompression | Code::NotImplemented | Code::Fatal) => {
            Failure::fatal(&doing, error)
        }
        _ => Failure::passing(&doing, error),
    }
}
