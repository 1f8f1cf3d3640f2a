use std::sync::Arc;

use scrollback_consumer::Feed;
use scrollback_log::{Delivery, EmbeddedLog, Log, NewRecord};
use scrollback_schemas::Position;

#[tokio::test]
async fn a_batch_that_is_tried_again_buries_nothing_twice() {
    let folder = tempfile::tempdir().unwrap();
    let log = Arc::new(EmbeddedLog::open(folder.path()).unwrap());
    log.append(vec![NewRecord::new("c".into(), b"garbage".into())]).await.unwrap();
    let (source, start) =
        (log.source(Delivery::AtOnce).await.unwrap(), Position { partition: 0, offset: 0 });
    let mut feed = Feed::open(log.clone(), &*source, start).await.unwrap();
    feed.ready().await.unwrap();
    let batch = feed.take(1024).await.unwrap();

    for _try in 0..2 {
        batch.bury("writer", vec![(batch.invalid[0].0.clone(), "bad".into())]).await.unwrap();
    }
    assert_eq!(log.dead_letter_count().await, Ok(1));
}
