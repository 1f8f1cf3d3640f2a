use std::hash::{BuildHasher, Hash};

use foldhash::quality::RandomState;

/// A `T` for every key in fixed memory, because unrelated keys now and then share one.
pub struct Stripes<T> {
    stripes: Vec<T>,
    hasher: RandomState,
}

impl<T> Stripes<T> {
    pub fn new(count: usize, make: impl FnMut() -> T) -> Self {
        let stripes = std::iter::repeat_with(make).take(count).collect();
        Self { stripes, hasher: RandomState::default() }
    }

    pub fn of(&self, key: impl Hash) -> &T {
        &self.stripes[self.index(key)]
    }

    pub fn of_mut(&mut self, key: impl Hash) -> &mut T {
        let index = self.index(key);
        &mut self.stripes[index]
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.stripes.iter()
    }

    fn index(&self, key: impl Hash) -> usize {
        self.hasher.hash_one(key) as usize % self.stripes.len()
    }
}
