//! Which send came first with each nonce. The log's order decides, so every node agrees.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use foldhash::{HashMap, HashMapExt};
use parking_lot::Mutex;
use scrollback_schemas::limits::api::NONCE_WINDOW;
use scrollback_schemas::{Change, ChannelId, MessageEvent, MessageId, Nonce, Timestamp, UserId};
use xxhash_rust::xxh3::xxh3_128;

use crate::Stripes;

/// The window, and room for clocks that differ.
pub const REMEMBERED_FOR: Duration = NONCE_WINDOW.saturating_add(Duration::from_secs(30));

/// Wide enough that two different sends never share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NonceKey([u8; 12]);

impl NonceKey {
    pub fn new(channel: &ChannelId, author: &UserId, nonce: &Nonce) -> Self {
        // No ID holds a line break.
        let hash = xxh3_128([&**channel, author, nonce].join("\n").as_bytes());
        let [key @ .., _, _, _, _] = hash.to_le_bytes();
        Self(key)
    }
}

/// Packed, as there are millions.
#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
struct Uses {
    first: MessageId,
    /// The milliseconds from the first use to the latest, from which the window runs. A node that
    /// began to read between two uses then misses a repeat at worst, and never takes a message for
    /// one that the others let stand.
    span: u32,
}

impl Uses {
    fn latest(self) -> Timestamp {
        self.first.time() + Duration::from_millis(self.span.into())
    }

    fn covers(self, time: Timestamp) -> bool {
        self.latest().0.abs_diff(time.0) <= NONCE_WINDOW.as_millis() as u64
    }

    fn extend_to(&mut self, time: Timestamp) {
        let span = time.since(self.first.time()).as_millis().try_into().unwrap_or(u32::MAX);
        self.span = self.span.max(span);
    }
}

pub struct Nonces {
    /// Small tables grow and are swept without a pause that senders would notice.
    tables: Stripes<Mutex<HashMap<NonceKey, Uses>>>,
    count: AtomicUsize,
    limit: usize,
}

impl Nonces {
    pub fn new(limit: usize) -> Self {
        Self { tables: Stripes::new(1024, Mutex::default), count: AtomicUsize::new(0), limit }
    }

    /// The message that a send at `time` would repeat.
    pub fn first(&self, key: NonceKey, time: Timestamp) -> Option<MessageId> {
        let table = self.tables.of(key).lock();
        table.get(&key).filter(|uses| uses.covers(time)).map(|uses| uses.first)
    }

    pub fn is_full(&self) -> bool {
        self.count.load(Relaxed) >= self.limit
    }

    /// Remembers a create's nonce, and says whether it repeats an earlier one. `None` for an event
    /// that has no nonce, or is history rather than a send.
    pub(super) fn settle(&self, event: &MessageEvent, now: Timestamp) -> Option<bool> {
        let Change::Create(create) = &event.change else { return None };
        let (id, time) = (event.message_id, event.message_id.time());
        let nonce = create.nonce.as_ref().filter(|_| now.since(time) < REMEMBERED_FOR)?;
        let key = NonceKey::new(&event.channel_id, &create.author_id, nonce);
        let mut table = self.tables.of(key).lock();
        match table.get_mut(&key) {
            Some(uses) if { uses.first } == id || uses.covers(time) => {
                uses.extend_to(time);
                return Some({ uses.first } != id);
            }
            Some(expired) => *expired = Uses { first: id, span: 0 },
            // Ingest refuses at the limit. The room above it is for sends that were under way.
            None if self.count.load(Relaxed) >= self.limit + (1 << 20) => return None,
            None => {
                self.count.fetch_add(1, Relaxed);
                table.insert(key, Uses { first: id, span: 0 });
            }
        }
        Some(false)
    }

    pub(super) async fn sweep(&self) {
        for table in self.tables.iter() {
            self.sweep_table(&mut table.lock());
            tokio::task::coop::consume_budget().await;
        }
    }

    /// Makes a new one. The holes that removals leave would make a table double, though it is no fuller.
    fn sweep_table(&self, table: &mut HashMap<NonceKey, Uses>) {
        let (before, now) = (table.len(), Timestamp::now());
        let old = std::mem::replace(table, HashMap::with_capacity(before));
        table.extend(old.into_iter().filter(|(_, uses)| now.since(uses.latest()) < REMEMBERED_FOR));
        self.count.fetch_sub(before - table.len(), Relaxed);
    }
}
