//! The deletes that cancel repeated sends, from when the tail sees a repeat until the log has them.

use std::collections::VecDeque;
use std::sync::Arc;

use futures::future::join_all;
use scrollback_backend::{Result, persist};
use scrollback_log::{Log, NewRecord};
use scrollback_schemas::wire::Encode;
use scrollback_schemas::{Change, MessageEvent, Offset, Position};
use tokio::sync::watch;

use super::Tail;

/// With this many waiting the tail stops, since to forget one would let a repeat stand.
const MOST_OWED: usize = 100_000;
const APPENDED_AT_ONCE: usize = 1000;

/// Each delete with the position of its repeat, oldest first.
#[derive(Default)]
pub struct Cancellations(watch::Sender<VecDeque<(Position, Arc<MessageEvent>)>>);

impl Cancellations {
    /// The delete is the same on every node, so it does not matter how many of them append it.
    pub fn owe(&self, repeat: &MessageEvent, at: Position) -> Arc<MessageEvent> {
        let delete =
            Arc::new(MessageEvent { actor_id: None, change: Change::Delete, ..repeat.clone() });
        self.0.send_modify(|owed| owed.push_back((at, delete.clone())));
        delete
    }

    pub async fn room(&self) {
        _ = self.0.subscribe().wait_for(|owed| owed.len() < MOST_OWED).await;
    }

    /// How far the tail may be trimmed. It alone hides a repeat that is still to be cancelled.
    pub fn trimmable(&self, stored: &[Offset]) -> Vec<Offset> {
        let mut offsets = stored.to_vec();
        for (Position { partition, offset }, _) in self.0.borrow().iter() {
            let trimmable = &mut offsets[*partition as usize];
            *trimmable = (*trimmable).min(*offset);
        }
        offsets
    }

    /// Ends only with a fatal failure.
    pub async fn append(&self, log: &dyn Log, tail: &Tail) -> Result<()> {
        loop {
            _ = self.0.subscribe().wait_for(|owed| !owed.is_empty()).await;
            let records = self.oldest_records();
            let ends = persist("cancel a repeated send", || log.append(records.clone())).await?;
            // They count until the tail has read them back, unless it is waiting for room.
            let mut owed = self.0.subscribe();
            tokio::select! {
                _ = join_all(ends.into_iter().map(|end| tail.reach(end))) => {}
                _ = owed.wait_for(|owed| owed.len() >= MOST_OWED) => {}
            }
            self.0.send_modify(|owed| drop(owed.drain(..records.len())));
        }
    }

    fn oldest_records(&self) -> Vec<NewRecord> {
        let record =
            |delete: &MessageEvent| NewRecord::new(delete.channel_id.to_string(), delete.encode());
        self.0.borrow().iter().take(APPENDED_AT_ONCE).map(|(_, delete)| record(delete)).collect()
    }
}
