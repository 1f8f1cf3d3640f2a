//! A cluster against its bare servers.

mod indexing;
mod installation;
mod serving;
mod storing;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use self::installation::Installation;
use crate::history::History;
use crate::report::{self, Figure};
use crate::sides::cql::Table;
use crate::{Options, interruptible};

/// Consumers catch up with recent messages.
const BACKLOG: Duration = Duration::from_secs(60 * 60);

#[derive(Args)]
pub struct Cluster {
    #[command(flatten)]
    options: Options,
    /// Names servers that need no TLS and no password. The run works in a namespace of its own
    #[arg(long, env = "BENCH_CONFIG", value_name = "FILE")]
    config: PathBuf,
}

/// The steps build on each other, and print their comparisons as they go.
struct Contest {
    history: History,
    time: Duration,
    installation: Installation,
    table: Table,
    /// What is measured of Scrollback alone.
    alone: Vec<(String, Figure)>,
}

impl Cluster {
    pub async fn run(self) -> Result<()> {
        let (history, time) = (self.options.history(BACKLOG)?, self.options.time);
        let installation = Installation::create(&self.config).await?;
        let table = Table::create(&installation.servers.store, installation.name("plain")).await?;
        let mut contest = Contest { history, time, installation, table, alone: Vec::new() };
        let outcome = interruptible(contest.run()).await;
        contest.table.destroy().await?;
        contest.installation.destroy().await?;
        outcome
    }
}

impl Contest {
    async fn run(&mut self) -> Result<()> {
        report::head(&["", "Scrollback", "the bare servers", "ratio"]);
        self.installation.publish(self.history.messages()).await?;
        let row_at_a_time = self.insert_rows().await?;
        self.writer(row_at_a_time).await?;
        self.indexer().await?;

        let node = self.installation.start("api,writer,indexer,cache-invalidator", &[]).await?;
        self.rebuild(&node).await?;
        self.migrator(&node, row_at_a_time).await?;
        self.delays(&node).await?;
        self.reads(&node).await?;
        self.mixed(&node).await?;
        node.stop().await?;
        self.sends().await?;

        report::head(&["", "Scrollback"]);
        self.alone.iter().for_each(|(what, figure)| report::row(what, &[*figure]));
        Ok(())
    }

    fn note(&mut self, what: impl Into<String>, figure: Figure) {
        self.alone.push((what.into(), figure));
    }
}
