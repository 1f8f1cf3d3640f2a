//! Whether a record of the log is an event. The answer depends only on the record's bytes and its
//! append time, so a replay years later agrees.

use crate::limits::{NAME_CHARS, log};
use crate::{Change, Event, Fact, MessageEvent, ProfileEvent, Subject, Timestamp, wire};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    #[error("not in Avro's single-object encoding")]
    NotAvro,
    #[error("written with an unknown schema, fingerprint {0:016x}")]
    UnknownSchema(u64),
    #[error(
        "in Confluent's format, but no registry has an Avro schema {0}; see kafka.schema_registry"
    )]
    Unregistered(u32),
    #[error("malformed: {0}")]
    Malformed(String),
    #[error("{0} bytes long, and an event may have {max}", max = log::EVENT_BYTES)]
    Oversized(usize),
    #[error("{field} {problem}")]
    Field { field: &'static str, problem: String },
}

impl Event {
    pub fn from_record(bytes: &[u8], appended_at: Timestamp) -> Result<Self, Invalid> {
        check_size(bytes)?;
        let event = wire::decode(bytes)?;
        event.check(appended_at)?;
        Ok(event)
    }

    /// The bytes to append now, unless consumers would refuse them.
    pub fn to_record(&self) -> Result<Vec<u8>, Invalid> {
        self.check(Timestamp::now())?;
        let bytes = wire::Encode::encode(self);
        check_size(&bytes)?;
        Ok(bytes)
    }

    fn check(&self, appended_at: Timestamp) -> Result<(), Invalid> {
        let latest = appended_at + log::CLOCK_LEAD;
        match self {
            Self::Message(event) => check_message(event, latest),
            Self::Profile(event) => check_profile(event, latest),
        }
    }
}

fn check_message(event: &MessageEvent, latest: Timestamp) -> Result<(), Invalid> {
    check_time("message_id", event.message_id.time(), latest)?;
    check_time("version", event.version, latest)?;
    match &event.change {
        Change::Create(create) => {
            check_length("username", create.username.as_deref(), NAME_CHARS)?;
            check_length("content", Some(&create.content), log::CONTENT_CHARS)
        }
        Change::Edit { content, metadata } => {
            require(content.is_some() || metadata.is_some(), "content", "or metadata is needed")?;
            check_length("content", content.as_deref(), log::CONTENT_CHARS)
        }
        Change::Reaction { user_id: Some(_), count, .. } => {
            require(matches!(count, 0 | 1), "count", "must be 0 or 1 for a user")
        }
        Change::Reaction { user_id: None, count, .. } => {
            require(*count >= 0, "count", "must not be negative")
        }
        Change::Delete | Change::Pin { .. } | Change::ThreadStarted { .. } => Ok(()),
    }
}

fn check_profile(event: &ProfileEvent, latest: Timestamp) -> Result<(), Invalid> {
    check_time("version", event.version, latest)?;
    match &event.fact {
        Fact::Name { name } => check_length("name", Some(name), NAME_CHARS),
        _ => require(event.subject == Subject::Channel, "fact", "must be a name, for a guild"),
    }
}

fn check_size(bytes: &[u8]) -> Result<(), Invalid> {
    if bytes.len() > log::EVENT_BYTES { Err(Invalid::Oversized(bytes.len())) } else { Ok(()) }
}

fn check_time(field: &'static str, time: Timestamp, latest: Timestamp) -> Result<(), Invalid> {
    require(time.0 >= 0, field, "lies before 1970")?;
    require(time <= latest, field, "lies more than a day in the future")
}

fn check_length(field: &'static str, text: Option<&str>, max: usize) -> Result<(), Invalid> {
    match text {
        Some(text) if text.len() > max && text.chars().count() > max => {
            Err(Invalid::Field { field, problem: format!("is longer than {max} characters") })
        }
        _ => Ok(()),
    }
}

fn require(holds: bool, field: &'static str, problem: &str) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid::Field { field, problem: problem.into() }) }
}
