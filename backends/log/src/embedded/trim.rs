//! Removing the oldest commits. The first one that stays tells where the log starts; it is empty if
//! nothing else stays, so that the log still knows its end.

use rusqlite::{Connection, OptionalExtension};
use scrollback_backend::{Failure, Result};
use scrollback_schemas::Offset;

use super::commits::{self, Tip, damaged, inflate, tip_of};
use crate::{NewRecord, Record};

/// Appends wait for one step.
const COMMITS_IN_A_STEP: u32 = 64;

pub fn start(db: &Connection) -> Result<Offset> {
    match commit_reaching(db, 0) {
        Ok(first) => Ok(first.map_or(0, |(tip, records)| tip.next - records.len() as u64)),
        // Damage stops only those who read that far back.
        Err(Failure::Fatal(_)) => Ok(0),
        Err(passing) => Err(passing),
    }
}

/// Removes some of the records below `offset`, and says whether those were the last.
pub fn step(db: &mut Connection, offset: Offset) -> Result<bool> {
    let transaction = db.transaction()?;
    let removed = transaction.execute(
        "DELETE FROM commits
         WHERE next IN (SELECT next FROM commits WHERE next < ? ORDER BY next LIMIT ?)",
        (offset.cast_signed(), COMMITS_IN_A_STEP),
    )?;
    let is_last = removed < COMMITS_IN_A_STEP as usize;
    if is_last && let Some((tip, records)) = commit_reaching(&transaction, offset)? {
        let kept = records.iter().filter(|record| record.offset >= offset).map(as_new);
        let frame = commits::compressor()
            .and_then(|mut zstd| zstd.compress(&commits::pack(&Vec::from_iter(kept))))
            .map_err(|error| Failure::passing("trimming the log", error))?;
        transaction.execute("DELETE FROM commits WHERE next = ?", [tip.next.cast_signed()])?;
        commits::insert(&transaction, tip, &frame)?;
    }
    transaction.commit()?;
    if is_last {
        empty_journal(db)?;
    }
    Ok(is_last)
}

/// The journal holds old copies of the pages.
fn empty_journal(db: &Connection) -> Result<()> {
    match db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
        false => Ok(()),
        true => Err(Failure::Passing("readers keep the log's journal in use".into())),
    }
}

fn commit_reaching(db: &Connection, offset: Offset) -> Result<Option<(Tip, Vec<Record>)>> {
    let sql =
        "SELECT next, appended_at, records FROM commits WHERE next >= ? ORDER BY next LIMIT 1";
    let read = |row: &rusqlite::Row| tip_of(row).map(|tip| (tip, inflate(row, tip)));
    let found = db.query_row(sql, [offset.cast_signed()], read).optional()?;
    found.map(|(tip, records)| Ok((tip, records.ok_or_else(|| damaged(offset))?))).transpose()
}

fn as_new(record: &Record) -> NewRecord {
    NewRecord::new(String::from_utf8_lossy(&record.key).into(), record.value.to_vec())
}
