use scrollback_backend::Secret;
use scrollback_log::{KafkaLog, Log, NewRecord, Settings};
use scrollback_testkit::eventually;
use tokio::process::Command;

use super::authority::Authority;
use super::own_server::OwnServer;
use super::{PASSWORD, refused, statements};
use crate::harness::{Installation, Process};

/// Each role signs in another way, with only its own grants.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs real servers: run tests/run"]
async fn sasl_client_certificates_and_least_grants() {
    let (authority, stranger) = (Authority::new(), Authority::new());
    let broker = OwnServer::new("kafka", &authority).await;
    let [open, sasl, mutual] = [19092, 19094, 19095].map(|port| broker.address(port));
    // Only the store, the index and the cache are the shared ones.
    let installation = Installation::cluster()
        .with("KAFKA_BROKERS", &open)
        .with("KAFKA_REPLICATION", 1)
        .with("KAFKA_PARTITIONS", 2);
    let namespace = installation.namespace.clone().unwrap();
    let user = |role: &str| format!("{namespace}-{role}");

    let listeners = format!("PLAINTEXT://{open},SASL_SSL://{sasl},SSL://{mutual}");
    let overlay = format!(
        include_str!("server.properties"),
        listeners = listeners,
        folder = authority.path(""),
        namespace = namespace,
        password = PASSWORD,
    );
    authority.write("server.properties", &overlay);
    broker.start();
    let mut admin = Command::new(std::env::var("TEST_PYTHON").expect("run tests/run"));
    admin.args(["tests/system/connections/kafka_admin.py", &open, &user("api"), PASSWORD]);
    assert!(admin.args(statements(&installation, "kafka").await).status().await.unwrap().success());

    let secure = Settings { tls: true, ca_file: authority.path("ca.pem"), ..Settings::default() };
    let by_password = |role, mechanism: &str| Settings {
        brokers: vec![sasl.clone()],
        username: user(role),
        password: Secret(PASSWORD.into()),
        sasl_mechanism: mechanism.into(),
        ..secure.clone()
    };
    let by_certificate = |role| {
        authority.issue(&user(role));
        let [cert_file, key_file] =
            ["pem", "key"].map(|ending| authority.path(&format!("{}.{ending}", user(role))));
        Settings { brokers: vec![mutual.clone()], cert_file, key_file, ..secure.clone() }
    };
    let (api, consumers) = tokio::join!(
        start(&installation, "api", by_password("api", "SCRAM-SHA-512")),
        futures::future::join_all([
            start(&installation, "writer", by_password("writer", "PLAIN")),
            start(&installation, "indexer", by_certificate("indexer")),
            start(&installation, "cache-invalidator", by_certificate("cache-invalidator")),
        ]),
    );

    let connect = async |settings: &Settings| KafkaLog::connect(settings, &namespace).await;
    let garbage = || vec![NewRecord::new("c".into(), b"garbage".into())];
    let as_api = connect(&by_password("api", "SCRAM-SHA-256")).await.unwrap();
    as_api.append(garbage()).await.unwrap();
    api.say("c", "hello").await;
    eventually("every consumer", async || {
        let consumers = api.client().status().await.unwrap().consumers;
        if consumers.iter().all(|it| it.lag == Some(0)) { Ok(()) } else { Err(consumers) }
    })
    .await;
    assert_eq!(api.get("/admin/dead-letters").await.ok()[0]["consumer"], "writer");
    for log in consumers.iter().chain([&api]).map(Process::log) {
        assert!(!log.contains(PASSWORD) && !log.contains("uthorization failed"), "{log}");
    }

    let writer = by_password("writer", "PLAIN");
    let wrong = Settings { password: Secret(format!("{PASSWORD}-not")), ..writer.clone() };
    let distrustful = Settings { ca_file: stranger.path("ca.pem"), ..writer.clone() };
    let anonymous = Settings { brokers: vec![mutual.clone()], ..secure.clone() };
    tokio::join!(
        refused("uthorization failed", async || connect(&writer).await?.append(garbage()).await),
        refused("Invalid username or password", async || connect(&wrong).await),
        refused("certificate verify failed", async || connect(&distrustful).await),
        refused("certificate", async || connect(&anonymous).await),
    );
}

async fn start(installation: &Installation, role: &str, kafka: Settings) -> Process {
    let mut serve = installation.serve(role);
    let variables = [
        ("BROKERS", kafka.brokers.join(",")),
        ("TLS", kafka.tls.to_string()),
        ("CA_FILE", kafka.ca_file),
        ("CERT_FILE", kafka.cert_file),
        ("KEY_FILE", kafka.key_file),
        ("USERNAME", kafka.username),
        ("PASSWORD", kafka.password.0),
        ("SASL_MECHANISM", kafka.sasl_mechanism),
    ];
    serve.envs(variables.map(|(name, value)| (format!("SCROLLBACK_KAFKA_{name}"), value)));
    serve.env("SCROLLBACK_LOG_LEVEL", "info,scrollback=debug,librdkafka=debug");
    Process::start(serve).await
}
