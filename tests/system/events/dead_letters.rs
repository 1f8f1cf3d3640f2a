//! Records that are no event, and the commands that deal with them.

use scrollback_log::{EmbeddedLog, Log, NewRecord};
use scrollback_schemas::limits::{flood, log};
use scrollback_schemas::wire::Encode;
use scrollback_schemas::{Change, Create};
use scrollback_testkit::eventually;
use serde_json::Value;

use super::scene::story;
use crate::harness::{Installation, Process, each, on_both_installations};

on_both_installations!(bad_records_are_kept_shown_and_retried);

/// Starts a server whose log holds these records, made just before they are appended.
async fn serving(installation: &Installation, values: impl Fn() -> Vec<Vec<u8>>) -> Process {
    let log: Box<dyn Log> = match installation.namespace {
        Some(_) => Box::new(installation.kafka().await),
        None => {
            installation.start_all().await.stop().await;
            Box::new(EmbeddedLog::open(&installation.data_dir().join("log")).unwrap())
        }
    };
    let records = values().into_iter().map(|value| NewRecord::new("c".into(), value));
    log.append(records.collect()).await.unwrap();
    drop(log);
    let server = installation.start_all().await;
    server.settle().await;
    server
}

/// The exit code and what was printed.
async fn run(installation: &Installation, server: &Process, line: &str) -> (i32, Vec<u8>) {
    let output = installation.command_for(server).args(line.split(' ')).output().await.unwrap();
    (output.status.code().unwrap(), output.stdout)
}

fn json_lines(bytes: &[u8]) -> Value {
    serde_json::Deserializer::from_slice(bytes).into_iter::<Value>().map(Result::unwrap).collect()
}

async fn bad_records_are_kept_shown_and_retried(installation: Installation) {
    // Valid once a few more seconds have passed.
    let lead = log::CLOCK_LEAD.as_millis() as i64 + 8000;
    let early = Change::Create(Create::text("ann".parse().unwrap(), "early".into()));
    let garbage = b"\xff\x1b[2Jgarbage".to_vec();
    let values = || {
        vec![
            garbage.clone(),
            story("c", 0).event(lead, early.clone()).encode(),
            vec![b'x'; log::EVENT_BYTES + 1],
            story("c", 1).react(0, "👍", "bob", true).encode().split_last().unwrap().1.to_vec(),
            b"\0\0\0\0\x07".to_vec(),
            story("c", 2).create("ann", "not blocked").encode(),
        ]
    };
    let server = serving(&installation, values).await;
    let command = async |line| run(&installation, &server, line).await;
    let history = async || server.get("/channels/c/messages").await.ok();
    assert_eq!(each(&history().await, "content"), ["not blocked"]);

    let letters = json_lines(&command("dead-letters list --json").await.1);
    let expected = ["not in Avro", "in the future", "bytes long", "malformed", "no registry"];
    assert_eq!(each(&letters, "reason").len(), expected.len());
    for (number, reason) in expected.into_iter().enumerate() {
        assert!(letters[number]["reason"].as_str().unwrap().contains(reason), "{letters}");
        assert_eq!(letters[number]["offset"], number);
    }
    let page = json_lines(&command("dead-letters list --json --from 1 --limit 2").await.1);
    assert_eq!(page.as_array().unwrap()[..], letters.as_array().unwrap()[1..3]);
    assert_eq!(server.metric("scrollback_dead_letters_total").await, 5.0);
    assert!(!server.client().status().await.unwrap().dead_letter_flood);

    assert_eq!(command("dead-letters show 0 --raw").await, (0, garbage));
    let shown = String::from_utf8(command("dead-letters show 0").await.1).unwrap();
    assert!(shown.ends_with("key    c\nvalue  \\xff\\x1b[2Jgarbage\n"), "{shown}");
    assert_eq!(command("dead-letters show 5").await.0, 2);
    assert_eq!(command("dead-letters retry 5").await.0, 2);

    let retried = async || Some(command("dead-letters retry 1").await).filter(|it| it.0 == 0);
    eventually("the early event's time", async || retried().await.ok_or("too early")).await;
    let (code, outcomes) = command("dead-letters retry --all --json").await;
    let outcomes = json_lines(&outcomes);
    let appended = outcomes.as_array().unwrap().iter().map(|it| it["refusal"].is_null());
    assert_eq!((code, Vec::from_iter(appended)), (1, vec![false, true, false, false, false]));
    assert_eq!(each(&history().await, "content"), ["not blocked", "early"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_flood_raises_the_alarm() {
    let (installation, count) = (Installation::standalone(), flood::LETTERS as usize + 20);
    let server = serving(&installation, || vec![b"garbage".to_vec(); count]).await;
    server.logs("a flood of dead letters").await;
    let (_, status) = run(&installation, &server, "status").await;
    assert!(String::from_utf8(status).unwrap().contains("FLOOD"));
    let (_, letters) = run(&installation, &server, "dead-letters list --json").await;
    assert_eq!(each(&json_lines(&letters), "reason").len(), count);
}
