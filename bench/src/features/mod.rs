//! Every feature of a standalone server. Run it at two sizes to see how each grows.

mod calls;
mod formats;
mod grpc;

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use futures::future::try_join_all;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tempfile::TempDir;

use crate::Options;
use crate::history::{History, YEAR};
use crate::load::{Latencies, timed};
use crate::report::{self, Figure};
use crate::server::Server;

const LISTENERS: usize = 5000;

#[derive(Args)]
pub struct Features {
    #[command(flatten)]
    options: Options,
}

impl Features {
    pub async fn run(self) -> Result<()> {
        let (history, dir) = (self.options.history(YEAR)?, TempDir::new()?);
        let file = dir.path().join("history.jsonl");
        history.save(&file)?;
        let server = Server::standalone(&dir.path().join("data")).await?;
        report::head(&["command", "messages", "the server's most memory"]);
        let import = server.import(&file, history.count());
        job(&server, "import, JSON Lines", history.count(), import).await?;
        commands(&server, &history, dir.path()).await?;
        formats::import_each(&history, dir.path()).await?;

        report::head(&["call, one at a time; median", "HTTP", "gRPC"]);
        calls::time_each(&server, &history, self.options.time / 40).await?;
        report::head(&["live events", "median", "p99"]);
        listen(&server).await?;
        server.stop().await
    }
}

async fn job(
    server: &Server,
    what: &str,
    messages: usize,
    work: impl Future<Output = Result<()>>,
) -> Result<()> {
    let (time, memory) = server.watch(timed(work)).await?;
    report::row(what, &[Figure::rate(messages, time), Figure::Bytes(memory)]);
    Ok(())
}

async fn commands(server: &Server, history: &History, dir: &Path) -> Result<()> {
    let [export, snapshot] = ["export.jsonl", "snapshot"].map(|name| dir.join(name));
    let [export, snapshot] = [export, snapshot].map(|path| path.display().to_string());
    let commands: [(_, &[&str]); 5] = [
        ("export", &["export", "--output", &export]),
        ("verify", &["verify"]),
        ("snapshot", &["snapshot", &snapshot]),
        ("rebuild store", &["rebuild", "store"]),
        ("rebuild index", &["rebuild", "index"]),
    ];
    for (what, command) in commands {
        let run = async { server.command(command).await.map(drop) };
        job(server, what, history.count(), run).await?;
    }
    for place in ["store", "index"] {
        server.command(&["rebuild", place, "--drop-old"]).await?;
    }
    let empty = Server::standalone(&dir.join("restored")).await?;
    let restore = async { empty.command(&["restore", &snapshot]).await.map(drop) };
    job(&empty, "restore", history.count(), restore).await?;
    empty.stop().await
}

async fn listen(server: &Server) -> Result<()> {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?;
    let mut connections = server.connections(1 + LISTENERS).await?;
    let (sender, listeners) = connections.split_first_mut().expect("there are connections");
    try_join_all(listeners.iter_mut().map(async |listener| {
        listener.ask("GET", "/channels/stage/events", "").await?;
        listener.hear("200 OK").await
    }))
    .await?;
    let mut latencies = Latencies::new();
    for number in 0..50 {
        let (text, began) = (format!("announcement {number}."), Instant::now());
        let message = format!(r#"{{"author_id":"1","content":"{text}"}}"#);
        sender.call("POST", "/channels/stage/messages", &message).await?;
        try_join_all(listeners.iter_mut().map(|listener| listener.hear(&text))).await?;
        latencies.record(began);
    }
    let times = [latencies.median(), latencies.p99()].map(Figure::Time);
    report::row(&format!("from a send to the last of {LISTENERS} listeners"), &times);
    Ok(())
}
