//! Message IDs, how they are minted, and the buckets they fall into.

use std::fmt;
use std::marker::PhantomData;
use std::num::NonZeroU16;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::ToSchema;

use crate::Timestamp;
use crate::text_id::TextOrNumber;

const EPOCH_MS: i64 = 1_420_070_400_000;
const SEQUENCE_BITS: u32 = 12;
const LOW_BITS: u32 = 22;
const DAY_MS: i64 = 86_400_000;

/// Who may mint with which worker numbers.
pub mod workers {
    use std::ops::Range;

    pub const INGEST: Range<u16> = 0..256;
    pub const PRODUCERS: Range<u16> = 256..512;
    pub const IMPORT: Range<u16> = 512..1024;
}

/// A Snowflake: milliseconds since 2015, then 10 bits of worker and 12 of sequence. Negative before 2015.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, ToSchema)]
#[schema(value_type = String, example = "1235198764646400000")]
pub struct MessageId(pub i64);

impl MessageId {
    pub const MIN: Self = Self(i64::MIN);
    pub const MAX: Self = Self(i64::MAX);

    /// The lowest ID of that millisecond. Times outside 1945 to 2084 give the nearest ID there is.
    pub fn first_at(time: Timestamp) -> Self {
        Self(time.0.saturating_sub(EPOCH_MS).saturating_mul(1 << LOW_BITS))
    }

    pub fn last_at(time: Timestamp) -> Self {
        Self(Self::first_at(time).0 | ((1 << LOW_BITS) - 1))
    }

    pub fn new(time: Timestamp, worker: u16, sequence: u16) -> Self {
        Self(Self::first_at(time).0 | i64::from(worker) << SEQUENCE_BITS | i64::from(sequence))
    }

    pub fn time(self) -> Timestamp {
        Timestamp((self.0 >> LOW_BITS) + EPOCH_MS)
    }

    pub fn worker(self) -> u16 {
        (self.0 >> SEQUENCE_BITS & 0x3ff) as u16
    }

    pub fn next(self) -> Option<Self> {
        self.0.checked_add(1).map(Self)
    }

    pub fn previous(self) -> Option<Self> {
        self.0.checked_sub(1).map(Self)
    }
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for MessageId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().map(Self).map_err(|_| "must be a message ID: a signed 64-bit number".into())
    }
}

impl Serialize for MessageId {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if to.is_human_readable() {
            to.serialize_str(itoa::Buffer::new().format(self.0))
        } else {
            to.serialize_i64(self.0)
        }
    }
}

impl<'de> Deserialize<'de> for MessageId {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        if from.is_human_readable() {
            from.deserialize_any(TextOrNumber(PhantomData))
        } else {
            i64::deserialize(from).map(Self)
        }
    }
}

/// Mints one worker's IDs, each greater than the last whatever the clock does.
///
/// It never passes its `bound`. Whoever records the bound before raising it, and starts the
/// worker's next minter after it, gets the same promise across restarts.
#[derive(Debug)]
pub struct Minter {
    worker: u16,
    time: Timestamp,
    minted: u16,
    bound: Timestamp,
}

impl Minter {
    const PER_MILLISECOND: u16 = 1 << SEQUENCE_BITS;

    /// A minter whose IDs are all later than `floor`, and which mints none until it is extended.
    pub fn after(worker: u16, floor: Timestamp) -> Self {
        Self { worker, time: floor, minted: Self::PER_MILLISECOND, bound: floor }
    }

    pub fn extend(&mut self, bound: Timestamp) {
        self.bound = self.bound.max(bound);
    }

    /// No ID minted so far is later than this.
    pub fn reached(&self) -> Timestamp {
        self.time
    }

    /// `None` when the ID would lie beyond the bound.
    pub fn mint(&mut self, now: Timestamp) -> Option<MessageId> {
        let exhausted = self.minted == Self::PER_MILLISECOND;
        let time = now.max(Timestamp(self.time.0 + i64::from(exhausted)));
        if time > self.bound {
            return None;
        }
        let sequence = if time == self.time { self.minted } else { 0 };
        (self.time, self.minted) = (time, sequence + 1);
        Some(MessageId::new(time, self.worker, sequence))
    }
}

/// A span of time that holds a channel's messages together. Negative before 2015.
pub type Bucket = i32;

/// The length of a bucket, in days.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct BucketWidth(pub NonZeroU16);

impl Default for BucketWidth {
    fn default() -> Self {
        Self(const { NonZeroU16::new(10).unwrap() })
    }
}

impl BucketWidth {
    pub fn bucket_of(self, id: MessageId) -> Bucket {
        (id.0 >> LOW_BITS).div_euclid(self.millis()) as Bucket
    }

    pub fn ids_in(self, bucket: Bucket) -> RangeInclusive<MessageId> {
        let start = EPOCH_MS + i64::from(bucket) * self.millis();
        let end = start + self.millis() - 1;
        MessageId::first_at(Timestamp(start))..=MessageId::last_at(Timestamp(end))
    }

    fn millis(self) -> i64 {
        i64::from(self.0.get()) * DAY_MS
    }
}
