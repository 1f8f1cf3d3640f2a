//! The loop, on the embedded log, with a projection that fails on demand.

mod dead_letters;

use std::sync::Arc;
use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use scrollback_backend::{Failure, Result};
use scrollback_consumer::{Batch, Projection, run};
use scrollback_log::{EmbeddedLog, Log, NewRecord};
use scrollback_schemas::wire::Encode;
use scrollback_schemas::{MessageId, Offset, Partition};
use scrollback_testkit::events::Story;
use scrollback_testkit::eventually;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

#[derive(Default)]
struct State {
    applied: Vec<i64>,
    saved: Offset,
    failures: Vec<Failure>,
    largest_batch: usize,
}

#[derive(Clone, Default)]
struct Recorder(Arc<Mutex<State>>);

#[async_trait]
impl Projection for Recorder {
    fn group(&self) -> String {
        "recorder".into()
    }

    fn pace(&self) -> Duration {
        Duration::ZERO
    }

    async fn resume(&self, _: &dyn Log, _: Partition) -> Result<Offset> {
        Ok(self.0.lock().unwrap().saved)
    }

    async fn apply(&self, batch: &Batch) -> Result<()> {
        let mut state = self.0.lock().unwrap();
        if let Some(failure) = state.failures.pop() {
            return Err(failure);
        }
        state.applied.extend(batch.message_events().map(|event| event.message_id.0));
        state.saved = batch.checkpoint().offset;
        state.largest_batch = state.largest_batch.max(batch.entries.len());
        Ok(())
    }
}

struct Fixture {
    log: Arc<dyn Log>,
    recorder: Recorder,
    _dir: tempfile::TempDir,
}

impl Fixture {
    fn new(failures: Vec<Failure>) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let recorder = Recorder(Arc::new(Mutex::new(State { failures, ..State::default() })));
        Self { log: Arc::new(EmbeddedLog::open(dir.path()).unwrap()), recorder, _dir: dir }
    }

    async fn append(&self, id: i64, content: &str) {
        let value = Story::new("c", None, MessageId(id)).create("ann", content).encode();
        self.log.append(vec![NewRecord::new("c".into(), value)]).await.unwrap();
    }

    fn run(&self, stop: &CancellationToken) -> JoinHandle<Result<()>> {
        tokio::spawn(run(self.log.clone(), self.recorder.clone(), stop.clone()))
    }

    async fn applies(&self, expected: &[i64]) {
        let applied = async || {
            let applied = self.recorder.0.lock().unwrap().applied.clone();
            if applied == expected { Ok(()) } else { Err(applied) }
        };
        eventually("the events", applied).await;
    }
}

#[tokio::test]
async fn passing_failures_are_outlasted_and_a_restart_resumes_from_the_checkpoint() {
    let fixture = Fixture::new(vec![Failure::Passing("down".into()); 3]);
    for (id, expected) in [(1, &[1][..]), (2, &[1, 2])] {
        fixture.append(id, "hi").await;
        let stop = CancellationToken::new();
        let running = fixture.run(&stop);
        fixture.applies(expected).await;
        stop.cancel();
        assert_eq!(running.await.unwrap(), Ok(()));
    }
}

#[tokio::test]
async fn a_fatal_failure_stops_the_consumer_before_its_batch() {
    let fatal = Failure::Fatal("wrong log".into());
    let fixture = Fixture::new(vec![fatal.clone()]);
    fixture.append(1, "hi").await;
    assert_eq!(fixture.run(&CancellationToken::new()).await.unwrap(), Err(fatal));
    assert_eq!(fixture.recorder.0.lock().unwrap().saved, 0);
}

#[tokio::test]
async fn a_checkpoint_beyond_the_log_is_fatal() {
    let fixture = Fixture::new(Vec::new());
    fixture.recorder.0.lock().unwrap().saved = 5;
    assert!(matches!(
        fixture.run(&CancellationToken::new()).await.unwrap(),
        Err(Failure::Fatal(_))
    ));
}

#[tokio::test]
async fn a_backlog_comes_in_bounded_batches_past_garbage() {
    let fixture = Fixture::new(Vec::new());
    fixture.log.append(vec![NewRecord::new("c".into(), b"garbage".into())]).await.unwrap();
    for id in 0..300 {
        fixture.append(id, &"x".repeat(60_000)).await;
    }
    let _running = fixture.run(&CancellationToken::new());
    fixture.applies(&Vec::from_iter(0..300)).await;
    assert!((2..150).contains(&fixture.recorder.0.lock().unwrap().largest_batch));
}
