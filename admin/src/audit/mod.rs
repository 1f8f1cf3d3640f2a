//! Compares copies with the log, while writes go on.
//!
//! Each copy is read once, and after them the log. What they say goes to temporary files, by
//! message. [`case`] then decides on each message alone.

mod case;
mod docket;
mod piles;

use std::collections::HashMap;
use std::sync::Arc;

use futures::TryStreamExt;
use scrollback_backend::Result;
use scrollback_consumer::Feed;
use scrollback_index::Index;
use scrollback_log::Delivery;
use scrollback_schemas::api::{Difference, Place, Problem, Verdict};
use scrollback_schemas::{Event, MessageState, Offset, Position, Profile};
use scrollback_store::Store;

use self::case::{Key, Witness};
use self::docket::Docket;
use crate::digest::Digest;
use crate::jobs::Run;
use crate::replica::Replica;
use crate::snapshot::{Origin, Snapshot};
use crate::{offsets, scan};

/// The most differences, and the most clashes, that are named.
const LISTED: usize = 1000;
const BATCH_BYTES: usize = 1 << 20;

pub enum Copy<'a> {
    Replica(Replica),
    Snapshot(&'a Snapshot),
}

impl Copy<'_> {
    pub fn place(&self) -> Place {
        match self {
            Self::Replica(Replica::Store(_)) => Place::Store,
            Self::Replica(Replica::Index(_)) => Place::Index,
            Self::Snapshot(_) => Place::Snapshot,
        }
    }
}

#[derive(Default)]
pub struct Findings {
    pub verdict: Verdict,
    /// One for each copy.
    pub digests: Vec<Digest>,
    /// The events of the named messages and profiles that some copy lacks in whole or in part.
    pub lacking: Vec<Event>,
}

impl Findings {
    /// Counts a difference, and says whether there was room to name it.
    pub fn add(&mut self, difference: Difference) -> bool {
        self.verdict.difference_count += 1;
        let has_room = self.verdict.differences.len() < LISTED;
        self.verdict.differences.extend(has_room.then_some(difference));
        has_room
    }
}

/// Every copy must hold all events before `due` already, and `origin` must be from before that.
pub async fn audit(
    run: &Run,
    origin: &Origin,
    due: &[Offset],
    copies: &[Copy<'_>],
) -> Result<Findings> {
    let mut docket = Docket::new(copies.iter().map(Copy::place).collect())?;
    for (number, copy) in copies.iter().enumerate() {
        match copy {
            Copy::Replica(Replica::Store(store)) => {
                hear_store(run, &mut docket, number, store).await?
            }
            Copy::Replica(Replica::Index(index)) => {
                hear_index(run, &mut docket, number, index).await?
            }
            Copy::Snapshot(snapshot) => {
                hear_snapshot(run, &mut docket, Witness::Copy(number), snapshot).await?;
            }
        }
    }
    if let Some(snapshot) = &origin.snapshot {
        hear_snapshot(run, &mut docket, Witness::Due, snapshot).await?;
    }
    hear_log(run, &mut docket, &origin.starts, due).await?;
    docket.judge(run, origin.is_whole).await
}

async fn hear_store(
    run: &Run,
    docket: &mut Docket,
    copy: usize,
    store: &Arc<dyn Store>,
) -> Result<()> {
    let mut pages = scan::shown(run, "reading the store", store).await?;
    while let Some(page) = pages.try_next().await? {
        docket.file(Witness::Copy(copy), page.events().collect()).await?;
        for row in page.unreadable {
            match row.message_id {
                Some(id) => docket.file_damage(copy, &Key::Message(&row.id, id))?,
                None => drop(docket.findings.add(damage(Place::Store, Some(row.id)))),
            }
        }
    }
    Ok(())
}

async fn hear_index(
    run: &Run,
    docket: &mut Docket,
    copy: usize,
    index: &Arc<dyn Index>,
) -> Result<()> {
    // An index has no more documents than the log has had events.
    let (mut read, most) = (0, offsets::ends(&*run.log).await?.iter().sum::<u64>());
    index.refresh().await?;
    let mut pages = index.dump().await?;
    while let Some(page) = pages.try_next().await? {
        read += page.messages.len() as u64;
        run.show("reading the index", read.min(most), most);
        let events = page.messages.iter().flat_map(MessageState::events).cloned();
        let events = events.map(Event::Message).collect();
        docket.file(Witness::Copy(copy), events).await?;
        for document in page.unreadable {
            match document {
                Some((channel, id)) => docket.file_damage(copy, &Key::Message(&channel, id))?,
                None => drop(docket.findings.add(damage(Place::Index, None))),
            }
        }
    }
    Ok(())
}

async fn hear_snapshot(
    run: &Run,
    docket: &mut Docket,
    witness: Witness,
    snapshot: &Snapshot,
) -> Result<()> {
    let files = &snapshot.manifest.files;
    for (read, file) in files.iter().enumerate() {
        run.show("reading the snapshot", read as u64, files.len() as u64);
        docket.file(witness, snapshot.events(file).await?).await?;
    }
    Ok(())
}

async fn hear_log(run: &Run, docket: &mut Docket, starts: &[Offset], due: &[Offset]) -> Result<()> {
    let (ends, source) = (offsets::ends(&*run.log).await?, run.log.source(Delivery::InBulk).await?);
    let (mut read, total) = (0, offsets::lag(starts, &ends));
    for (partition, (&offset, &end)) in (0..).zip(starts.iter().zip(&ends)) {
        let due = due.get(partition as usize).copied().unwrap_or(0);
        let mut feed =
            Feed::open(run.log.clone(), &*source, Position { partition, offset }).await?;
        while feed.position().offset < end {
            run.show("reading the log", read.min(total), total);
            feed.ready().await?;
            let batch = feed.take(BATCH_BYTES).await?;
            read += batch.offsets.end - batch.offsets.start;
            let (early, late): (Vec<_>, _) =
                batch.entries.into_iter().partition(|entry| entry.record.offset < due);
            for (witness, entries) in [(Witness::Due, early), (Witness::Late, late)] {
                let events = with_homes(entries.into_iter().map(|entry| entry.event).collect());
                docket.file(witness, events).await?;
            }
        }
    }
    Ok(())
}

/// Adds what the creates imply about their channels.
fn with_homes(mut events: Vec<Event>) -> Vec<Event> {
    let mut homes = HashMap::<_, Profile>::new();
    for event in &events {
        if let Event::Message(event) = event
            && let Some(home) = event.implied_home()
        {
            homes.entry(home.id.clone()).or_default().apply(&Arc::new(home));
        }
    }
    events.extend(homes.values().flat_map(Profile::events).cloned().map(Event::Profile));
    events
}

fn damage(place: Place, id: Option<String>) -> Difference {
    Difference { place, problem: Problem::Damaged, id, message_id: None }
}
