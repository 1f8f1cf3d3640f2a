//! A channel's number in the file, and how its rows are read.

use rusqlite::{Connection, OptionalExtension, Row};
use scrollback_backend::{Failure, Packing, Result};
use scrollback_schemas::{ChannelId, GuildId, MessageId, MessageState};

use crate::stored;

pub struct Channel {
    pub number: i64,
    pub packing: Packing,
}

impl Channel {
    pub fn find(db: &Connection, id: &ChannelId) -> Result<Option<Self>> {
        let found: Option<(i64, Option<String>)> = db
            .prepare_cached("SELECT number, guild FROM channels WHERE id = ?")?
            .query_row([&**id], |row| row.try_into())
            .optional()?;
        let Some((number, guild)) = found else { return Ok(None) };
        let guild = guild.as_deref().map(stored::text_id).transpose()?.map(GuildId::from);
        Ok(Some(Self { number, packing: Packing { channel: id.clone(), guild } }))
    }

    pub fn numbered(db: &Connection, number: i64) -> Result<Option<Self>> {
        let id: Option<String> = db
            .prepare_cached("SELECT id FROM channels WHERE number = ?")?
            .query_row([number], |row| row.get(0))
            .optional()?;
        id.map_or(Ok(None), |id| Self::find(db, &stored::text_id(&id)?.into()))
    }

    pub fn find_or_add(db: &Connection, message: &MessageState) -> Result<Self> {
        if let Some(channel) = Self::find(db, message.channel_id())? {
            return Ok(channel);
        }
        let next = "SELECT ifnull(max(number), 0) + 1 FROM channels";
        let number = db.prepare_cached(next)?.query_row([], |row| row.get(0))?;
        let packing = Packing::of(message);
        let row = (&*packing.channel, number, packing.guild.as_deref());
        db.prepare_cached("INSERT INTO channels VALUES (?, ?, ?)")?.execute(row)?;
        Ok(Self { number, packing })
    }

    /// Reads a row of `id, events`.
    pub fn unpack(&self, row: &Row) -> Result<MessageState> {
        let (id, events) = (MessageId(row.get(0)?), row.get_ref(1)?.as_blob().ok());
        let message = events.and_then(|events| self.packing.unpack(id, events));
        message.ok_or_else(|| Failure::Fatal("a stored message cannot be read".into()))
    }
}
