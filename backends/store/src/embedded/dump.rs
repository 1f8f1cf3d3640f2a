//! Reading the tables in the order of their keys. Each page runs inside its caller's transaction.

use rusqlite::Connection;
use scrollback_backend::{Failure, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::channel::Channel;
use super::read;
use crate::dump::Table;
use crate::{DumpPage, DumpRange};

pub fn ranges(db: &Connection, parts: usize) -> Result<Vec<DumpRange>> {
    let last = db.query_row("SELECT ifnull(max(number), 0) FROM channels", [], |row| row.get(0))?;
    Ok(DumpRange::covering(0..=last, parts))
}

pub fn page(db: &Connection, range: &DumpRange, rows: usize) -> Result<DumpPage> {
    match range.table {
        Table::Messages => messages(db, range, rows),
        Table::Facts => facts(db, range, rows),
    }
}

fn messages(db: &Connection, range: &DumpRange, limit: usize) -> Result<DumpPage> {
    // Both tables at once, so that a message that is deleted meanwhile is in one of them.
    let mut query = db.prepare_cached(
        "SELECT id, events, channel FROM messages WHERE (channel, id) >= (?1, ?2) AND channel <= ?3
         UNION ALL
         SELECT id, events, channel FROM deleted WHERE (channel, id) >= (?1, ?2) AND channel <= ?3
         ORDER BY channel, id",
    )?;
    let (number, id) = bookmark(range)?.unwrap_or((*range.keys.start(), i64::MIN));
    let mut rows = query.query((number, id, range.keys.end()))?;
    let (mut page, mut channel) = (DumpPage::default(), None::<Channel>);
    while let Some(row) = rows.next()? {
        let (id, number): (i64, i64) = (row.get(0)?, row.get(2)?);
        if page.messages.len() + page.unreadable.len() >= limit {
            return Ok(DumpPage { rest: Some(resumed_at(range, (number, id))), ..page });
        }
        if channel.as_ref().is_none_or(|channel| channel.number != number) {
            channel = Channel::numbered(db, number)?;
        }
        // No read reaches a row whose channel is gone.
        let Some(channel) = &channel else { continue };
        let message = match channel.unpack(row).and_then(|m| read::with_revisions(db, channel, m)) {
            Err(passing @ Failure::Passing(_)) => return Err(passing),
            message => message.ok(),
        };
        page.add_message(&channel.packing.channel, id, message);
    }
    Ok(page)
}

fn facts(db: &Connection, range: &DumpRange, limit: usize) -> Result<DumpPage> {
    let mut query = db.prepare_cached(
        "SELECT subject, id, slot, event FROM facts WHERE (subject, id, slot) >= (?, ?, ?)
         ORDER BY subject, id, slot",
    )?;
    let from: (String, String, String) = bookmark(range)?.unwrap_or_default();
    let mut rows = query.query(from)?;
    let mut page = DumpPage::default();
    while let Some(row) = rows.next()? {
        let key: (String, String, String) = (row.get(0)?, row.get(1)?, row.get(2)?);
        if page.profiles.len() + page.unreadable.len() >= limit {
            return Ok(DumpPage { rest: Some(resumed_at(range, key)), ..page });
        }
        page.add_fact(key.1, row.get_ref(3)?.as_blob().unwrap_or_default());
    }
    Ok(page)
}

fn bookmark<K: DeserializeOwned>(range: &DumpRange) -> Result<Option<K>> {
    let key = range.bookmark.as_deref().map(postcard::from_bytes).transpose();
    key.map_err(|error| Failure::fatal("this range belongs to another store", error))
}

fn resumed_at(range: &DumpRange, key: impl Serialize) -> DumpRange {
    range.after(postcard::to_stdvec(&key).expect("a key is plain data"))
}
