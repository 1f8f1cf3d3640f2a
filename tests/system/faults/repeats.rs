//! A repeated send whose cancellation cannot be written yet.

use scrollback_log::{KafkaLog, Log, NewRecord};
use scrollback_schemas::wire::Encode;
use scrollback_schemas::{Change, Create, MessageId, Timestamp, workers};
use scrollback_testkit::events::Story;
use scrollback_testkit::{eventually, servers};

use super::cluster::{Cluster, Server};
use super::proxy::Link;
use crate::harness::{Api, Installation, Process, each};

fn create(sequence: u16, text: &str, nonce: &str) -> NewRecord {
    let id = MessageId::new(Timestamp::now(), workers::PRODUCERS.start, sequence);
    let create = Create::text("ann".parse().unwrap(), text.into());
    let create = Change::Create(Create { nonce: nonce.parse().ok(), ..create });
    NewRecord::new("c".into(), Story::new("c", None, id).event(0, create).encode())
}

async fn tail_bytes(node: &Api, what: &str, holds: impl Fn(f64) -> bool) -> f64 {
    let measured = async || Some(node.metric("scrollback_tail_bytes").await).filter(|n| holds(*n));
    eventually(what, async || measured().await.ok_or(())).await
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs real servers: run tests/run"]
async fn the_tail_goes_on_and_hides_a_repeat_until_it_can_be_cancelled() {
    let cluster = Cluster::around(Installation::cluster()).await;
    let node = cluster.installation.start("api").await;
    let namespace = cluster.installation.namespace.as_ref().unwrap();
    let connect = async || KafkaLog::connect(&servers::settings("kafka"), namespace).await;
    let log = eventually("a way past the proxy", connect).await;
    cluster.proxy(Server::Kafka).set(Link::NoWrites);

    log.append(vec![create(0, "first", "n"), create(1, "repeat", "n")]).await.unwrap();
    node.logs("cannot cancel a repeated send yet").await;
    let held = tail_bytes(&node, "both sends", |bytes| bytes > 0.0).await;
    log.append(vec![create(2, "later", "m")]).await.unwrap();
    let held = tail_bytes(&node, "the tail to go on", |bytes| bytes > held).await;

    let mut writer = cluster.installation.serve("writer");
    writer.env("SCROLLBACK_KAFKA_BROKERS", Server::Kafka.address().to_string());
    let _writer = Process::start(writer).await;
    tail_bytes(&node, "the store to take over", |bytes| bytes < held).await;
    let page = node.get("/channels/c/messages").await.ok();
    assert_eq!(each(&page, "content"), ["later", "first"]);

    cluster.proxy(Server::Kafka).set(Link::Open);
    tail_bytes(&node, "the store to have the cancellation", |bytes| bytes == 0.0).await;
    let newcomer = cluster.installation.start("api").await;
    assert_eq!(newcomer.get("/channels/c/messages").await.ok(), page);
}
