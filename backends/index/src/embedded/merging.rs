//! Which segments are merged.

use tantivy::index::SegmentMeta;
use tantivy::indexer::{LogMergePolicy, MergeCandidate, MergePolicy};

/// A segment with more documents is not joined with others, as a merge takes memory for each.
const FULL: usize = 1_000_000;
/// Or every few small commits would rewrite a segment of 10,000 documents.
const SMALLEST_LAYER: u32 = 200;

/// Tantivy's own policy would never clear a full segment of its deleted text.
#[derive(Debug)]
pub struct Merging;

impl MergePolicy for Merging {
    fn compute_merge_candidates(&self, segments: &[SegmentMeta]) -> Vec<MergeCandidate> {
        let (worn, sound): (Vec<_>, _) = segments.iter().cloned().partition(is_a_fifth_deleted);
        let mut by_size = LogMergePolicy::default();
        by_size.set_min_layer_size(SMALLEST_LAYER);
        by_size.set_max_docs_before_merge(FULL);
        let alone = worn.iter().map(|segment| MergeCandidate(vec![segment.id()]));
        alone.chain(by_size.compute_merge_candidates(&sound)).collect()
    }
}

fn is_a_fifth_deleted(segment: &SegmentMeta) -> bool {
    segment.num_deleted_docs() > segment.max_doc() / 5
}
