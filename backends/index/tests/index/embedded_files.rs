//! The embedded index across restarts, damage and failed writes.

use std::fs;
use std::path::{Path, PathBuf};

use scrollback_backend::Failure;
use scrollback_index::{EmbeddedIndex, Generation, Index, Scope};
use scrollback_schemas::MessageState;
use scrollback_testkit::eventually;
use tempfile::TempDir;

use crate::subject::{GENERATION, Subject, checkpoint, q, story};

fn open(dir: &TempDir) -> Subject {
    Subject::of(EmbeddedIndex::open(dir.path(), GENERATION).unwrap())
}

/// A closed index that saved message 1, and was then given message 2.
async fn filled() -> TempDir {
    let dir = TempDir::new().unwrap();
    let index = EmbeddedIndex::open(dir.path(), GENERATION).unwrap();
    let message = |id| MessageState::group([story(id).create("u1", "kept")]);
    index.write(&message(1)).await.unwrap();
    index.save(&checkpoint(0, 1)).await.unwrap();
    index.write(&message(2)).await.unwrap();
    dir
}

fn file(dir: &TempDir, ending: &str) -> PathBuf {
    let mut paths = fs::read_dir(dir.path().join("g1")).unwrap().map(|entry| entry.unwrap().path());
    paths.find(|path| path.to_str().unwrap().ends_with(ending)).unwrap()
}

async fn assert_starts_again(dir: &TempDir) {
    let subject = open(dir);
    assert_eq!(subject.index.checkpoints().await.unwrap(), []);
    subject.add([story(3).create("u1", "kept")]).await;
    assert_eq!(subject.find("kept").await, [3]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_restart_keeps_what_was_saved_and_its_checkpoint() {
    let dir = filled().await;
    let next = EmbeddedIndex::open(dir.path(), Generation { number: 2, ..GENERATION }).unwrap();
    assert_eq!(next.checkpoints().await.unwrap(), []);
    next.destroy().await.unwrap();
    assert!(!dir.path().join("g2").exists());

    let subject = open(&dir);
    assert_eq!(subject.index.checkpoints().await.unwrap(), [checkpoint(0, 1)]);
    assert_eq!(subject.find("kept").await, [1]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_missing_or_cut_file_empties_the_index() {
    let remove = |path: &Path| fs::remove_file(path).unwrap();
    let cut = |path: &Path| fs::write(path, &fs::read(path).unwrap()[..20]).unwrap();
    for ending in ["meta.json", ".idx", ".term", ".pos", ".fast", ".store"] {
        for damage in [remove, cut] {
            let dir = filled().await;
            damage(&file(&dir, ending));
            assert_starts_again(&dir).await;
        }
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn damage_found_later_stops_the_index_until_a_restart_empties_it() {
    let dir = filled().await;
    let mut stored = fs::read(file(&dir, ".store")).unwrap();
    stored[4..12].fill(0xff);
    fs::write(file(&dir, ".store"), stored).unwrap();

    let index = EmbeddedIndex::open(dir.path(), GENERATION).unwrap();
    index.write(&MessageState::group([story(1).pin(1, true)])).await.unwrap();
    assert!(matches!(index.save(&checkpoint(0, 2)).await, Err(Failure::Fatal(_))));
    assert!(matches!(index.health().await, Err(Failure::Fatal(_))));
    drop(index);
    assert_starts_again(&dir).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_failed_commit_passes_and_loses_no_partitions_writes() {
    let dir = filled().await;
    let subject = open(&dir);
    subject.add([story(2).create("u1", "kept")]).await;
    // Tantivy lists each new file here first, so this refuses them all, as a full disk would.
    let list = file(&dir, ".managed.json");
    fs::remove_file(&list).unwrap();
    fs::create_dir(&list).unwrap();

    subject.write([story(1).delete(1), story(3).create("u1", "kept")]).await;
    for _ in 0..2 {
        assert!(matches!(subject.index.save(&checkpoint(1, 5)).await, Err(Failure::Passing(_))));
    }
    assert_eq!(subject.index.checkpoints().await.unwrap(), [checkpoint(0, 1)]);
    assert_eq!(subject.search(Scope::Everything, &q("kept")).await.total, 2);

    fs::remove_dir(&list).unwrap();
    subject.index.save(&checkpoint(0, 2)).await.unwrap();
    assert_eq!(subject.find("kept").await, [2, 3]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_segment_is_written_anew_once_a_fifth_of_it_is_deleted() {
    let dir = TempDir::new().unwrap();
    let subject = open(&dir);
    subject.add((0..100).map(|id| story(id).create("u1", "kept"))).await;
    let texts = file(&dir, ".store");
    subject.add((0..21).map(|id| story(id).delete(1))).await;
    eventually("the old segment to go", async || {
        subject.index.save(&checkpoint(0, 1)).await.unwrap();
        if texts.exists() { Err("it is there") } else { Ok(()) }
    })
    .await;
    assert_eq!(subject.find("kept").await, Vec::from_iter(21..100));
}
