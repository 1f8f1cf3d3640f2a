//! Reads that need a channel's IDs and no content.

use std::ops::RangeInclusive;

use scrollback_backend::Result;
use scrollback_schemas::{ChannelId, MessageId};
use scrollback_store::UsedId;

use crate::View;
use crate::tail::State;

const IDS_PER_QUERY: usize = 10_000;

impl View {
    /// The IDs that were created or deleted at the start of `range`, oldest first, and the last ID
    /// that the answer speaks for.
    pub async fn used_ids(
        &self,
        channel: &ChannelId,
        range: RangeInclusive<MessageId>,
    ) -> Result<(Vec<UsedId>, MessageId)> {
        self.catch_up(channel).await;
        self.whole(|| async {
            let stored = self.reader.queries.ids(channel, range.clone(), IDS_PER_QUERY).await?;
            let through = stored.value.get(IDS_PER_QUERY - 1).map_or(*range.end(), |last| last.id);
            let tail = self.reader.tail.lock();
            let ids = lay_over(stored.value.clone(), &tail, channel, *range.start()..=through);
            Ok(((ids, through), tail.recent.completes(channel, stored.reflects)))
        })
        .await
    }

    /// Whether no ID in `range` was created or deleted. The vacant span that this finds is kept.
    pub async fn is_vacant(
        &self,
        channel: &ChannelId,
        range: RangeInclusive<MessageId>,
    ) -> Result<bool> {
        self.catch_up(channel).await;
        if self.reader.tail.lock().vacancies.covers(channel, &range) {
            return Ok(true);
        }
        let onwards = *range.start()..=MessageId::MAX;
        Box::pin(self.whole(|| async {
            let stored = self.reader.queries.ids(channel, onwards.clone(), 1).await?;
            let mut tail = self.reader.tail.lock();
            let recent = tail.recent.used_ids(channel, onwards.clone()).take(1);
            let first = stored.value.iter().copied().chain(recent).map(|used| used.id).min();
            let last = first.map_or(Some(MessageId::MAX), MessageId::previous);
            let whole = tail.recent.completes(channel, stored.reflects);
            if whole && let Some(last) = last {
                tail.vacancies.install(channel, *range.start()..=last);
            }
            Ok((last >= Some(*range.end()), whole))
        }))
        .await
    }

    /// How many messages a channel shows. Its hot page keeps the count current afterwards.
    pub(super) async fn count(&self, channel: &ChannelId) -> Result<u64> {
        if let Some(total) =
            self.reader.tail.lock().pages.get(channel).and_then(|page| page.total())
        {
            return Ok(total);
        }
        self.whole(|| async {
            let (mut stored, mut reflects) = (Vec::new(), u64::MAX);
            let mut from = Some(MessageId::MIN);
            while let Some(start) = from {
                let more =
                    self.reader.queries.ids(channel, start..=MessageId::MAX, IDS_PER_QUERY).await?;
                from = more.value.get(IDS_PER_QUERY - 1).and_then(|last| last.id.next());
                stored.extend_from_slice(&more.value);
                reflects = reflects.min(more.reflects);
            }
            let mut tail = self.reader.tail.lock();
            let ids = lay_over(stored, &tail, channel, MessageId::MIN..=MessageId::MAX);
            let total = ids.iter().filter(|used| !used.deleted).count() as u64;
            let whole = tail.recent.completes(channel, reflects);
            if whole && let Some(page) = tail.pages.get(channel) {
                page.set_total(total);
            }
            Ok((total, whole))
        })
        .await
    }
}

fn lay_over(
    mut ids: Vec<UsedId>,
    tail: &State,
    channel: &ChannelId,
    range: RangeInclusive<MessageId>,
) -> Vec<UsedId> {
    ids.extend(tail.recent.used_ids(channel, range));
    ids.sort_by_key(|used| (used.id, !used.deleted));
    ids.dedup_by_key(|used| used.id);
    ids
}
