//! Sends and reads through an API node.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use scrollback_log::KafkaLog;
use tokio::process::Command;

use super::Contest;
use crate::history::Message;
use crate::http::Connection;
use crate::load::{CROWDS, Latencies, best_crowd, flat_out, paced};
use crate::report::{self, Figure};
use crate::server::Server;
use crate::sides::{Pages, Sends};
use crate::workload::Workload;

/// Of sends, and of reads, a second. The first is a planning figure for Discord's peak in 2017.
const RATES: [u32; 5] = [4200, 2100, 1000, 500, 100];
/// A side sustains a rate if this is more than its p99.
const SUSTAINED: Duration = Duration::from_millis(500);
const PUBLISHED: usize = 30;

impl Contest {
    /// With no consumer running.
    pub(super) async fn sends(&mut self) -> Result<()> {
        let (kafka, namespace) = (&self.installation.servers.kafka, self.installation.name("bare"));
        let (topics, mut most) = (KafkaLog::connect(kafka, &namespace).await?, 0);
        for linger_ms in ["0", "1"] {
            let mut bare = Command::new(std::env::current_exe()?);
            bare.args([
                "bare",
                &kafka.brokers.join(","),
                &format!("{namespace}.events"),
                linger_ms,
            ]);
            most = most.max(self.count_sends(&Server::start(&mut bare).await?).await?.0);
        }
        topics.destroy().await?;

        let node = self.installation.start("api", &[]).await?;
        let workload = Workload::new(&self.history);
        workload.send_to_every_channel(&mut node.connections(CROWDS[2]).await?).await?;
        let ((count, cpu), memory) = node.watch(self.count_sends(&node)).await?;
        let [ours, theirs] = [count, most].map(|count| Figure::rate(count, self.time));
        report::compare("sends through HTTP, consumers paused", ours, theirs);
        self.note("an API node's CPU for a send", Figure::Time(cpu / count as u32));
        self.note("its most memory meanwhile", Figure::Bytes(memory));
        node.stop().await
    }

    async fn count_sends(&self, server: &Server) -> Result<(u64, Duration)> {
        let (workload, mut all) =
            (Workload::new(&self.history), server.connections(CROWDS[2]).await?);
        let send = async |to: &mut _| workload.send(to).await;
        flat_out(&mut all, self.time / 2, send).await?;
        let crowd = best_crowd(&mut all, self.time / 10, send).await?;
        let before = server.cpu_time()?;
        Ok((flat_out(crowd, self.time, send).await?, server.cpu_time()? - before))
    }

    pub(super) async fn reads(&mut self, node: &Server) -> Result<()> {
        let (workload, mut readers) =
            (Workload::new(&self.history), node.connections(CROWDS[2]).await?);
        workload.read_every_channel(&mut readers[..CROWDS[1]]).await?;
        let (before, read) =
            (node.cpu_time()?, async |from: &mut _| workload.read_latest(from).await);
        let (count, memory) = node.watch(flat_out(&mut readers, self.time, read)).await?;
        self.note("latest-50 reads", Figure::rate(count, self.time));
        self.note(
            "an API node's CPU for one",
            Figure::Time((node.cpu_time()? - before) / count as u32),
        );
        self.note("its most memory meanwhile, with all four roles", Figure::Bytes(memory));
        Ok(())
    }

    pub(super) async fn mixed(&mut self, node: &Server) -> Result<()> {
        let mut tables = vec![self.table.clone(); 2 * CROWDS[2]];
        let workload = Workload::new(&self.history);
        workload.read_every_channel(&mut tables[..CROWDS[1]]).await?;
        let (tables, direct) = tables.split_at_mut(CROWDS[2]);
        for rate in RATES {
            let mut connections = node.connections(2 * CROWDS[2]).await?;
            let (readers, senders) = connections.split_at_mut(CROWDS[2]);
            let (ours, sends) = self.half_and_half(readers, senders, rate).await?;
            let (beside, _) = self.half_and_half(tables, senders, rate).await?;
            node.settle().await?;
            if ours.max(sends).max(beside) < SUSTAINED {
                let (alone, _) = self.half_and_half(tables, direct, rate).await?;
                let [ours, beside, alone] = [ours, beside, alone].map(Figure::Time);
                let what = format!("history p99, at {rate} sends and reads a second");
                report::compare(&what, ours, beside);
                report::compare("the same, if the sends too go straight to the store", ours, alone);
                self.note("send p99, at that rate", Figure::Time(sends));
                return Ok(());
            }
        }
        bail!("no rate was sustained")
    }

    /// The p99 of the reads, and of the sends.
    async fn half_and_half(
        &self,
        readers: &mut [impl Pages],
        senders: &mut [impl Sends],
        rate: u32,
    ) -> Result<(Duration, Duration)> {
        let (workload, mut p99s) = (Workload::new(&self.history), Default::default());
        // The first round warms the servers up.
        for _ in 0..2 {
            let (reads, sends) = futures::try_join!(
                paced(readers, rate, self.time, async |from| workload.read_latest(from).await),
                paced(senders, rate, self.time, async |to| workload.send(to).await),
            )?;
            p99s = (reads.p99(), sends.p99());
        }
        Ok(p99s)
    }

    pub(super) async fn delays(&mut self, node: &Server) -> Result<()> {
        let (workload, mut api) =
            (Workload::new(&self.history), Connection::open(node.address).await?);
        let (mut history, mut search) = (Latencies::new(), Latencies::new());
        for _ in 0..PUBLISHED {
            let (message @ Message { id, channel, .. }, began) = (workload.draft(), Instant::now());
            self.installation.publish([message].into_iter()).await?;
            let path = format!("/channels/{}/messages", channel.id);
            wait_for(&mut api, &path, message).await?;
            history.record(began);
            let hits = format!("{path}/search?min_id={}", id.0 - 1);
            wait_for(&mut api, &hits, message).await?;
            search.record(began);
        }
        self.note("from a publish to history, p99", Figure::Time(history.p99()));
        self.note("from a publish to search, p99", Figure::Time(search.p99()));
        Ok(())
    }
}

async fn wait_for(api: &mut Connection, path: &str, message: Message<'_>) -> Result<()> {
    let id = format!(r#""id":"{}""#, message.id);
    for _ in 0..2000 {
        if str::from_utf8(api.call("GET", path, "").await?)?.contains(&id) {
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    bail!("a published message never showed in {path}")
}
