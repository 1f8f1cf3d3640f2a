//! What this process wrote lately, and need not write again.

use std::hash::Hash;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use lru::LruCache;
use parking_lot::Mutex;

const ENTRIES: NonZeroUsize = NonZeroUsize::new(200_000).unwrap();
/// A row that someone removed by hand comes back with the first write after this long.
const LIFETIME: Duration = Duration::from_secs(60 * 60);

pub struct Memory<K>(Mutex<LruCache<K, Instant>>);

impl<K: Eq + Hash> Memory<K> {
    pub fn new() -> Self {
        Self(Mutex::new(LruCache::sparse(ENTRIES)))
    }

    pub fn holds(&self, key: &K) -> bool {
        self.0.lock().get(key).is_some_and(|since| since.elapsed() < LIFETIME)
    }

    pub fn insert(&self, key: K) {
        self.0.lock().put(key, Instant::now());
    }
}
