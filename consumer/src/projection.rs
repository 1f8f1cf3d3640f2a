use std::time::Duration;

use async_trait::async_trait;
use scrollback_backend::{Checkpoint, Result};
use scrollback_log::Log;
use scrollback_schemas::{Offset, Partition};

use crate::Batch;

/// Something built from the log.
///
/// A partition's batches arrive one at a time and in order; those of different partitions arrive
/// at once. A batch can arrive again, and late: after a failure, a crash, or from a paused process
/// that has lost the partition without knowing. Passing failures are retried for ever.
#[async_trait]
pub trait Projection: Send + Sync {
    /// The processes that use the same name share the partitions.
    fn group(&self) -> String;

    /// Its name in metrics and traces, which is the same for every generation.
    fn role(&self) -> String {
        self.group()
    }

    /// The least time between two batches of a partition, unless a backlog has built up.
    fn pace(&self) -> Duration;

    /// About the most that one batch holds.
    fn batch_bytes(&self) -> usize {
        8 << 20
    }

    /// Where to go on reading.
    async fn resume(&self, log: &dyn Log, partition: Partition) -> Result<Offset>;

    /// Applies the batch durably, and only then saves its checkpoint.
    async fn apply(&self, batch: &Batch) -> Result<()>;

    /// Called every few seconds while a partition has nothing new.
    async fn idle(&self, _reached: &Checkpoint) -> Result<()> {
        Ok(())
    }
}
