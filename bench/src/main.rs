//! Runs Scrollback and what a team would build instead, in turn, on one machine and the same data.
//!
//! [`history`] makes the data, [`workload`] makes calls and checks their answers, [`load`] decides
//! when, and [`sides`] are what gets called. Nothing depends on this crate.

mod cluster;
mod features;
mod history;
mod http;
mod load;
mod report;
mod server;
mod sides;
mod standalone;
mod texts;
mod words;
mod workload;

use std::ops::RangeBounds;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::builder::RangedU64ValueParser;
use clap::{Args, Parser};
use tokio::signal::unix::{SignalKind, signal};

use self::history::History;
use self::texts::Texts;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Measures Scrollback, and prints a table. A ratio above 1 is in Scrollback's favour.
#[derive(Parser)]
#[command(after_help = "Example:\n  bench/run standalone --corpus slack-export.zip")]
enum Command {
    /// A standalone server, through HTTP, against PostgreSQL
    Standalone(standalone::Standalone),
    /// A cluster against its bare servers
    Cluster(cluster::Cluster),
    /// Every feature of a standalone server, through each interface
    Features(features::Features),
    /// The HTTP handler that a cluster's sends are compared with
    #[command(hide = true)]
    Bare(sides::bare::Bare),
}

#[derive(Args)]
pub struct Options {
    /// Takes texts and authors from anything that `scrollback import` reads [default: made-up ones]
    #[arg(long, value_name = "PATH")]
    corpus: Vec<PathBuf>,
    /// The messages that every side starts with: at least twice as many as channels
    #[arg(long, default_value_t = 1_000_000, value_parser = count(..=1_000_000_000))]
    messages: usize,
    /// The channels that they are dealt out to: 100 or more
    #[arg(long, default_value_t = 100_000, value_parser = count(100..=100_000_000))]
    channels: usize,
    /// The length of each measurement
    #[arg(long = "seconds", value_name = "SECONDS", default_value = "20", value_parser = seconds)]
    time: Duration,
}

fn count(range: impl RangeBounds<u64>) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(range)
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.1..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("must be from 0.1 to 86400")
}

impl Options {
    /// Its messages are spread over `span`, which ends now.
    fn history(&self, span: Duration) -> Result<History> {
        ensure!(self.messages >= 2 * self.channels, "--messages must be twice --channels or more");
        let texts = match &self.corpus[..] {
            [] => Texts::made_up(self.messages),
            paths => Texts::read(paths, self.messages)?,
        };
        Ok(History::new(texts, self.messages, self.channels, span))
    }
}

/// A signal drops `work`, and with it its servers and files.
async fn interruptible(work: impl Future<Output = Result<()>>) -> Result<()> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    tokio::select! {
        outcome = work => outcome,
        _ = terminate.recv() => bail!("stopped"),
        _ = interrupt.recv() => bail!("stopped"),
    }
}

// One thread, because the generator shares the cores with what it measures.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    match Command::parse() {
        Command::Standalone(standalone) => interruptible(standalone.run()).await,
        Command::Cluster(cluster) => cluster.run().await,
        Command::Features(features) => interruptible(features.run()).await,
        Command::Bare(bare) => bare.run().await,
    }
}
