//! A standalone server against PostgreSQL. Each runs alone, and does the same things in the same order.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use futures::future::try_join_all;
use scrollback_admin::import::size_on_disk;
use tempfile::TempDir;

use crate::Options;
use crate::history::{History, LARGE_GUILD, YEAR};
use crate::load::{CROWDS, best_crowd, flat_out, paced, timed};
use crate::report::{self, Figure};
use crate::server::Server;
use crate::sides::postgres::{Indexes, Postgres};
use crate::sides::{Pages, Searches, Sends};
use crate::words::{self, Word};
use crate::workload::Workload;

/// A second, beside the reads that are counted.
const FLOWING_SENDS: u32 = 1000;
/// Of sends, and of reads, a second while their latency is measured.
const STEADY: u32 = 2000;
const SEARCHES: u32 = 20;
const CONNECTIONS: usize = CROWDS[2] + CROWDS[1];
const INDEXED_AFTERWARDS: &str = "the same, if PostgreSQL may index afterwards";

#[derive(Args)]
pub struct Standalone {
    #[command(flatten)]
    options: Options,
    /// How long sends are kept up. A nonce is remembered for 300 seconds
    #[arg(long, default_value = "335", value_parser = crate::seconds)]
    send_seconds: Duration,
    /// The folder of `postgres` and `initdb`. Without it, only Scrollback runs
    #[arg(long, env = "BENCH_POSTGRES", value_name = "DIR")]
    postgres: Option<PathBuf>,
}

type Rows = Vec<(&'static str, Figure)>;

struct Contest {
    history: History,
    searches: [(&'static str, Vec<Word>); 2],
    time: Duration,
    send_time: Duration,
}

impl Standalone {
    pub async fn run(self) -> Result<()> {
        if let Some(bin) = &self.postgres {
            ensure!(bin.join("initdb").exists(), "--postgres: {} has no initdb", bin.display());
        }
        let history = self.options.history(YEAR)?;
        let small_guilds = [2, 3, 5, 9, 17, 33, 65, 129].map(|number| LARGE_GUILD + number);
        let searches = [
            ("search in a large guild, median", words::pick(&history, &[LARGE_GUILD])?),
            ("search in small guilds, median", words::pick(&history, &small_guilds)?),
        ];
        let (time, send_time) = (self.options.time, self.send_seconds);
        let contest = Contest { history, searches, time, send_time };

        let (ours, costs) = contest.scrollback().await?;
        let mut alone = costs;
        match &self.postgres {
            Some(bin) => {
                let theirs = contest.postgres(Postgres::start(bin).await?).await?;
                report::head(&["", "Scrollback", "PostgreSQL", "ratio"]);
                for ((what, ours), (_, theirs)) in ours.into_iter().zip(theirs) {
                    report::compare(what, ours, theirs);
                }
            }
            None => alone.extend(ours.into_iter().filter(|(what, _)| *what != INDEXED_AFTERWARDS)),
        }
        report::head(&["", "Scrollback"]);
        alone.into_iter().for_each(|(what, figure)| report::row(what, &[figure]));
        Ok(())
    }
}

impl Contest {
    /// The rows to compare, and those that are Scrollback's alone.
    async fn scrollback(&self) -> Result<(Rows, Rows)> {
        let dir = TempDir::new()?;
        let (file, data) = (dir.path().join("history.jsonl"), dir.path().join("data"));
        self.history.save(&file)?;
        let server = Server::standalone(&data).await?;
        report::step("Scrollback: import");
        let (import, importing) =
            server.watch(timed(server.import(&file, self.history.count()))).await?;
        let import_cpu = server.cpu_time()? / self.history.count() as u32;
        server.stop().await?;
        let mut rows = self.stored([import, import], size_on_disk(&data)?);

        let (server, workload) = (Server::standalone(&data).await?, Workload::new(&self.history));
        rows.extend(self.search(&workload, &mut server.connections(8).await?).await?);
        let mut connections = server.connections(CONNECTIONS).await?;
        let (reads, reading) = server.watch(self.read(&workload, &mut connections)).await?;
        rows.extend(reads);

        let mut connections = server.connections(CONNECTIONS).await?;
        let send = async |to: &mut _| workload.send(to).await;
        let crowd = best_crowd(&mut connections, self.time / 10, send).await?;
        server.settle().await?;
        report::step("sends");
        let cpu_before = server.cpu_time()?;
        let sends = async {
            let count = flat_out(crowd, self.send_time, send).await?;
            Ok((count, self.send_time + timed(server.settle()).await?))
        };
        let ((count, time), sending) = server.watch(sends).await?;
        rows.push(("sends", Figure::rate(count, time)));
        let costs = vec![
            ("CPU for an imported message", Figure::Time(import_cpu)),
            ("CPU for a send", Figure::Time((server.cpu_time()? - cpu_before) / count as u32)),
            ("most memory while importing", Figure::Bytes(importing)),
            ("most memory while reading", Figure::Bytes(reading)),
            ("most memory while sending", Figure::Bytes(sending)),
        ];
        server.stop().await?;
        Ok((rows, costs))
    }

    async fn postgres(&self, postgres: Postgres) -> Result<Rows> {
        report::step("PostgreSQL: import");
        let in_place = postgres.import(&self.history, Indexes::InPlace).await?;
        let afterwards = postgres.import(&self.history, Indexes::BuiltAfterwards).await?;
        let mut rows = self.stored([in_place, afterwards], postgres.bytes().await?);

        let (mut sessions, workload) =
            (postgres.sessions(CONNECTIONS).await?, Workload::new(&self.history));
        try_join_all(sessions.iter().map(|session| session.plan_each_call(true))).await?;
        rows.extend(self.search(&workload, &mut sessions[..8]).await?);
        try_join_all(sessions.iter().map(|session| session.plan_each_call(false))).await?;
        rows.extend(self.read(&workload, &mut sessions).await?);

        let send = async |to: &mut _| workload.send(to).await;
        let crowd = best_crowd(&mut sessions, self.time / 10, send).await?;
        report::step("sends");
        let count = flat_out(crowd, self.send_time, send).await?;
        rows.push(("sends", Figure::rate(count, self.send_time)));
        postgres.stop().await?;
        Ok(rows)
    }

    fn stored(&self, [in_place, afterwards]: [Duration; 2], bytes: u64) -> Rows {
        let count = self.history.count();
        vec![
            ("import, until searchable", Figure::rate(count, in_place)),
            (INDEXED_AFTERWARDS, Figure::rate(count, afterwards)),
            ("disk for a message", Figure::Bytes(bytes as f64 / count as f64)),
        ]
    }

    async fn search(&self, workload: &Workload<'_>, callers: &mut [impl Searches]) -> Result<Rows> {
        let mut rows = Rows::new();
        for (what, words) in &self.searches {
            report::step(what);
            for _warm_up in words {
                workload.search(&mut callers[0], words).await?;
            }
            let search = async |side: &mut _| workload.search(side, words).await;
            let latencies = paced(callers, SEARCHES, self.time / 2, search).await?;
            rows.push((what, Figure::Time(latencies.median())));
        }
        Ok(rows)
    }

    async fn read<C: Sends + Pages>(&self, workload: &Workload<'_>, all: &mut [C]) -> Result<Rows> {
        let (readers, senders) = all.split_at_mut(CROWDS[2]);
        let (time, trial) = (self.time, self.time / 10);
        let jump = async |from: &mut C| workload.jump(from).await;
        let read = async |from: &mut C| workload.read_latest(from).await;
        let send = async |to: &mut C| workload.send(to).await;

        let crowd = best_crowd(readers, trial, jump).await?;
        report::step("jumps");
        let jumps = flat_out(crowd, time, jump).await?;
        workload.read_every_channel(&mut readers[..CROWDS[1]]).await?;
        let crowd = best_crowd(readers, trial, read).await?;
        report::step("reads");
        let (reads, _) = futures::try_join!(
            flat_out(crowd, time, read),
            paced(senders, FLOWING_SENDS, time, send)
        )?;
        let (history, sends) = futures::try_join!(
            paced(&mut readers[..CROWDS[1]], STEADY, time, read),
            paced(senders, STEADY, time, send)
        )?;
        Ok(vec![
            ("jumps into old history", Figure::rate(jumps, time)),
            ("latest-50 reads, with writes flowing", Figure::rate(reads, time)),
            ("history p99, at 2,000 reads and sends a second", Figure::Time(history.p99())),
            ("send p99, at that rate", Figure::Time(sends.p99())),
        ])
    }
}
