//! A namespace on the servers.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use scrollback_backend::{Checkpoint, persist};
use scrollback_index::{ElasticIndex, Index};
use scrollback_log::{KafkaLog, Log, NewRecord};
use scrollback_schemas::wire::Encode;
use scrollback_schemas::{Change, Create, MessageEvent, UserId};
use scrollback_store::{CqlStore, Store};
use serde::Deserialize;
use tempfile::TempDir;

use crate::history::Message;
use crate::server::{Server, scrollback};

/// The first, and those that a run's rebuilds and migration add.
const GENERATIONS: u32 = 3;
pub const CONFIG: &str = "settings.toml";
/// The same servers again, as a cluster to migrate to.
pub const OTHER_STORE: &str = "other";

#[derive(Deserialize)]
pub struct Servers {
    pub kafka: scrollback_log::Settings,
    pub store: scrollback_store::Settings,
    pub index: scrollback_index::Settings,
}

pub struct Installation {
    /// Holds the settings, and what commands leave.
    dir: TempDir,
    namespace: String,
    pub servers: Servers,
    log: KafkaLog,
}

impl Installation {
    pub async fn create(config: &Path) -> Result<Self> {
        let mut settings: toml::Table = std::fs::read_to_string(config)?.parse()?;
        let servers: Servers = settings.clone().try_into()?;
        let (dir, namespace) = (TempDir::new()?, format!("bench_{:08x}", rand::random::<u32>()));
        let mut other_store: toml::Table = settings["store"].clone().try_into()?;
        other_store.insert("name".into(), OTHER_STORE.into());
        settings.insert("other_store".into(), other_store.into());
        settings.insert("namespace".into(), namespace.clone().into());
        std::fs::write(dir.path().join(CONFIG), settings.to_string())?;
        let log = KafkaLog::connect(&servers.kafka, &namespace).await?;
        Ok(Self { dir, namespace, servers, log })
    }

    pub fn file(&self, name: &str) -> String {
        self.dir.path().join(name).display().to_string()
    }

    /// For something beside the namespace.
    pub fn name(&self, suffix: &str) -> String {
        format!("{}_{suffix}", self.namespace)
    }

    pub async fn start(&self, roles: &str, variables: &[(&str, &str)]) -> Result<Server> {
        let mut serve = scrollback()?;
        serve.args(["serve", "--listen", "127.0.0.1:0", "--roles", roles, "--config"]);
        Server::start(serve.arg(self.file(CONFIG)).envs(variables.iter().copied())).await
    }

    /// As an outside producer does.
    pub async fn publish(&self, messages: impl Iterator<Item = Message<'_>>) -> Result<()> {
        let mut records = messages.map(record).peekable();
        while records.peek().is_some() {
            self.log.append(records.by_ref().take(10_000).collect()).await?;
        }
        Ok(())
    }

    /// Waits until the positions that `saved` gives are the log's ends.
    pub async fn caught_up(
        &self,
        saved: impl AsyncFn() -> scrollback_backend::Result<Vec<Checkpoint>>,
    ) -> Result<()> {
        let partitions = self.log.partitions();
        let ends = (0..partitions).map(|partition| self.log.end(partition));
        let ends = futures::future::try_join_all(ends).await?;
        loop {
            let saved = persist("read the saved positions", || saved()).await?;
            if Checkpoint::offsets(&saved, self.log.id(), partitions)? == ends {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    pub fn store(&self, number: u32) -> CqlStore {
        let settings = &self.servers.store;
        let generation = scrollback_store::Generation { number, ..settings.first_generation() };
        CqlStore::new(settings, &self.namespace, generation)
    }

    /// An empty `alias` is the namespace's own.
    pub fn index(&self, alias: &str, number: u32) -> Result<ElasticIndex> {
        let settings =
            scrollback_index::Settings { alias: alias.into(), ..self.servers.index.clone() };
        let (shards, spread) = (settings.shards, settings.spread);
        let generation = scrollback_index::Generation { number, shards, spread };
        Ok(ElasticIndex::new(&settings, &self.namespace, generation)?)
    }

    pub async fn destroy(self) -> Result<()> {
        for number in 1..=GENERATIONS {
            self.store(number).destroy().await?;
            self.index("", number)?.destroy().await?;
        }
        Ok(self.log.destroy().await?)
    }
}

fn record(Message { id, channel, text }: Message) -> NewRecord {
    let author: UserId = text.author.to_string().parse().expect("a number is an ID");
    let event = MessageEvent {
        channel_id: channel.id.to_string().parse().expect("a number is an ID"),
        message_id: id,
        guild_id: channel.guild.to_string().parse().ok(),
        version: id.time(),
        actor_id: Some(author.clone()),
        change: Change::Create(Create::text(author, text.content.clone())),
    };
    NewRecord::new(event.channel_id.to_string(), event.encode())
}
