//! Sources without Snowflakes.

use std::collections::BTreeSet;
use std::io::Write;

use flate2::write::GzEncoder;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use scrollback_schemas::Timestamp;
use scrollback_testkit::{eventually, unique};
use serde_json::json;

use super::{contents, counts};
use crate::harness::{Api, in_both_modes};

in_both_modes!(
    old_gzipped_history_is_searchable_on_return,
    equal_times_keep_their_order_and_twins_stay_two,
    overlapping_exports_give_each_message_once,
    batches_in_any_order_give_each_message_once,
    a_deleted_message_is_not_revived,
    bad_lines_are_named_and_the_rest_go_in,
    a_dry_run_changes_nothing,
    a_killed_import_is_completed_by_the_next,
    a_sources_own_ids_carry_replies_and_edits,
);

const NOON: &str = "2020-01-01T12:00:00Z";

fn line(channel: &str, timestamp: &str, content: &str) -> String {
    let line =
        json!({"channel": channel, "author": "ann", "timestamp": timestamp, "content": content});
    format!("{line}\n")
}

fn at_noon(channel: &str, contents: &[&str]) -> String {
    contents.iter().map(|content| line(channel, NOON, content)).collect()
}

async fn old_gzipped_history_is_searchable_on_return(api: &Api) {
    let guild = unique("g");
    let times =
        ["2004-11-15T12:18:00.001Z", "2014-12-31T23:59:59.999Z", "2015-01-01T00:00:00.000Z"];
    let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    for time in times {
        let line = json!({"guild": guild, "channel": "old", "author": 42, "timestamp": time, "content": " walrus\n"});
        writeln!(gzip, "{line}").unwrap();
    }
    let file = gzip.finish().unwrap();
    assert_eq!(counts(&api.import(&file, &[]).await.json()), [3, 0, 0]);

    let found = api.get(&format!("/guilds/{guild}/messages/search?content=walrus")).await.ok();
    assert_eq!(found["total_results"], 3);
    let messages = api.scroll(&format!("{guild}:old")).await;
    assert_eq!(Vec::from_iter(messages.iter().map(|m| m.timestamp.to_string())), times);
    assert!(messages.iter().all(|m| m.content == " walrus\n" && &*m.author.id == "42"));
    assert_eq!(api.get(&format!("/channels/{guild}:old")).await.ok()["name"], "old");
    assert_eq!(counts(&api.import(&file, &[]).await.json()), [0, 0, 3]);
}

async fn equal_times_keep_their_order_and_twins_stay_two(api: &Api) {
    let channel = unique("c");
    let said = ["z", "same", "a", "same", "m"];
    assert_eq!(counts(&api.import(at_noon(&channel, &said), &[]).await.json()), [5, 0, 0]);
    assert_eq!(counts(&api.import(at_noon(&channel, &said), &[]).await.json()), [0, 0, 5]);
    assert_eq!(contents(api, &channel).await, said);
}

async fn overlapping_exports_give_each_message_once(api: &Api) {
    let channel = unique("c");
    api.import(at_noon(&channel, &["a", "b", "c"]), &[]).await.ok();
    let later = api.import(at_noon(&channel, &["b", "c", "c", "d"]), &[]).await.json();
    assert_eq!(counts(&later), [2, 0, 2]);
    assert_eq!(contents(api, &channel).await, ["a", "b", "c", "c", "d"]);
}

/// Each batch lies before, after, between or over the earlier ones.
async fn batches_in_any_order_give_each_message_once(api: &Api) {
    let (channel, mut random) = (unique("c"), StdRng::seed_from_u64(9));
    let mut imported = BTreeSet::new();
    for _ in 0..80 {
        let first = random.random_range(0..150);
        let seconds = first..first + random.random_range(1..4);
        let messages = Vec::from_iter(seconds.clone().map(|second| {
            let time = Timestamp(1_600_000_000_000 + second * 1000);
            json!({"channel_id": channel, "author_id": "ann", "timestamp": time, "content": second.to_string()})
        }));
        let new = seconds.filter(|second| imported.insert(*second)).count() as u64;
        let outcome = api.post("/admin/import", json!({"messages": messages})).await.ok();
        assert_eq!(counts(&outcome), [new, 0, messages.len() as u64 - new]);
    }
    assert_eq!(contents(api, &channel).await, Vec::from_iter(imported.iter().map(i64::to_string)));
}

async fn a_deleted_message_is_not_revived(api: &Api) {
    let channel = unique("c");
    let file = at_noon(&channel, &["gone", "twin", "twin", "edited"]);
    api.import(&file, &[]).await.ok();
    let messages = api.scroll(&channel).await;
    let path = |index: usize| format!("/channels/{channel}/messages/{}", messages[index].id);
    api.delete(&path(0)).await.ok();
    api.delete(&path(1)).await.ok();
    api.patch(&path(3), json!({"content": "new"})).await.ok();
    assert_eq!(counts(&api.import(&file, &[]).await.json()), [0, 0, 4]);
    assert_eq!(contents(api, &channel).await, ["twin", "new"]);
}

async fn bad_lines_are_named_and_the_rest_go_in(api: &Api) {
    let channel = unique("c");
    let lines = [
        line(&channel, NOON, "first"),
        "{oops\n".into(),
        line(&channel, "2999-01-01T00:00:00Z", "too late"),
        line(&channel, NOON, &"x".repeat(64_001)),
        line(&channel, NOON, "last"),
    ];
    let ran = api.import(lines.concat(), &[]).await;
    assert_eq!(ran.code, 1);
    let causes = Vec::from_iter(ran.stderr.lines().map(|line| line.split_once(':').unwrap().1));
    let expected = [
        "2: bad JSON: key must be a string",
        "3: the time lies more than a day in the future",
        "4: content is longer than 64000 characters",
    ];
    assert_eq!(causes, expected);
    assert_eq!(contents(api, &channel).await, ["first", "last"]);
}

async fn a_dry_run_changes_nothing(api: &Api) {
    let (old, new) = (unique("c"), unique("c"));
    api.import(at_noon(&old, &["a"]), &[]).await.ok();
    let file = at_noon(&old, &["a", "b"]) + &at_noon(&new, &["c"]);
    assert_eq!(counts(&api.import(&file, &["--dry-run"]).await.json()), [2, 0, 1]);
    assert_eq!(contents(api, &old).await, ["a"]);
    assert_eq!(api.get(&format!("/channels/{new}")).await.status, 404);
}

async fn a_killed_import_is_completed_by_the_next(api: &Api) {
    let channel = unique("c");
    // Runs of equal times, with twins, that straddle the batches.
    let said = Vec::from_iter((0..12_000).map(|n| (n % 5).to_string()));
    let time = |n: usize| Timestamp(1_600_000_000_000 + n as i64 / 7).to_string();
    let lines =
        String::from_iter(said.iter().enumerate().map(|(n, s)| line(&channel, &time(n), s)));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &lines).unwrap();

    let mut first = api.command(&["import", file.path().to_str().unwrap()]).spawn().unwrap();
    let has_begun = async || {
        let page = api.get(&format!("/channels/{channel}/messages?limit=1")).await.ok();
        page.get(0).map(drop).ok_or("no message")
    };
    eventually("the first batch", has_begun).await;
    first.kill().await.unwrap();
    let [added, _, known] = counts(&api.import(lines, &[]).await.json());
    assert!(known > 0 && added + known == 12_000);
    assert_eq!(contents(api, &channel).await, said);
}

async fn a_sources_own_ids_carry_replies_and_edits(api: &Api) {
    let channel = unique("c");
    let options = ["--map", "author=nick,content=msg", "--set", &format!("channel={channel}")];
    let dump = |first: &str| {
        format!(
            "id;nick;created_at;msg;edited_at;reply_to\n1;ann;{NOON};{first};\n\
             2;ann;{NOON};ok;;\n3;ann;{NOON};ok;;1\n4;ann;{NOON};lost;;99\n"
        )
    };
    let totals = api.import(dump("draft;"), &options).await.json();
    assert_eq!((counts(&totals), &totals["unlinked_replies"]), ([4, 0, 0], &json!(1)));
    let later = api.import(dump("final;2020-01-02 00:00:00+00"), &options).await.json();
    assert_eq!(counts(&later), [0, 1, 3]);
    assert_eq!(contents(api, &channel).await, ["final", "ok", "ok", "lost"]);
    let messages = api.scroll(&channel).await;
    assert_eq!(messages[2].reply_to, Some(messages[0].id));
}
