use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use foldhash::HashMap;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use scrollback_backend::{Failure, Result};

use crate::metrics;

type Flight<V> = Shared<BoxFuture<'static, Result<Arc<V>>>>;

/// Lets identical concurrent queries share one execution. Nothing outlives it, errors included.
pub struct Flights<K, V> {
    in_flight: Arc<Mutex<HashMap<K, Flight<V>>>>,
}

impl<K, V> Default for Flights<K, V> {
    fn default() -> Self {
        Self { in_flight: Arc::default() }
    }
}

impl<K: Clone + Eq + Hash + Send + 'static, V: Send + Sync + 'static> Flights<K, V> {
    /// A query that has to wait goes on as a task, so a caller that hangs up cancels nobody else.
    pub fn share(
        &self,
        key: K,
        query: impl Future<Output = Result<V>> + Send + 'static,
    ) -> Flight<V> {
        let flight = match self.in_flight.lock().entry(key) {
            Entry::Occupied(flight) => {
                metrics::COALESCED.inc();
                return flight.get().clone();
            }
            Entry::Vacant(vacancy) => {
                let (in_flight, key) = (self.in_flight.clone(), vacancy.key().clone());
                let answer = AssertUnwindSafe(query).catch_unwind().map(move |ended| {
                    in_flight.lock().remove(&key);
                    ended.map_err(|_| Failure::Passing("a query panicked".into()))?.map(Arc::new)
                });
                vacancy.insert(answer.boxed().shared()).clone()
            }
        };
        if flight.clone().now_or_never().is_none() {
            tokio::spawn(flight.clone());
        }
        flight
    }
}
