//! Looking at dead letters, and giving them another try.

use base64::prelude::{BASE64_STANDARD, Engine};
use scrollback_backend::Result;
use scrollback_consumer::{Decoder, Entry};
use scrollback_log::{NewRecord, Record};
use scrollback_schemas::api::{
    ApiError, Code, DeadLetter, DeadLetterParams, OpenedLetter, RetriedLetter, RetryLetters,
    page_limit,
};
use scrollback_schemas::limits::api::PAGE;
use scrollback_schemas::limits::flood;
use scrollback_schemas::{Offset, Timestamp};

use crate::Admin;

impl Admin {
    /// Oldest first. A page of large letters is shorter than its limit; only an empty one is the end.
    pub async fn dead_letters(&self, page: DeadLetterParams) -> Result<Vec<DeadLetter>, ApiError> {
        let limit = page_limit(page.limit, PAGE)?;
        let letters = self.log.dead_letters(page.from.unwrap_or(0), limit).await?;
        Ok(letters.iter().map(|(number, letter)| describe(*number, letter)).collect())
    }

    pub async fn dead_letter(&self, number: Offset) -> Result<OpenedLetter, ApiError> {
        let found = self.log.dead_letters(number, 1).await?.pop_if(|(found, _)| *found == number);
        let (_, letter) =
            found.ok_or_else(|| ApiError::new(Code::GENERAL, "Unknown dead letter"))?;
        Ok(OpenedLetter {
            letter: describe(number, &letter),
            key: BASE64_STANDARD.encode(&letter.record.key),
            value: BASE64_STANDARD.encode(&letter.record.value),
        })
    }

    /// Appends those of one page of letters that are events now. A repeat does no harm, because an
    /// event that arrives twice counts once.
    pub async fn retry_dead_letters(&self, range: RetryLetters) -> Result<Vec<RetriedLetter>> {
        let RetryLetters { first, last } = range;
        let limit = last.saturating_sub(first).min(PAGE as u64 - 1) as usize + 1;
        let letters = self.log.dead_letters(first, limit).await?.into_iter();
        let appended_at = Timestamp::now();
        let (numbers, records): (Vec<_>, Vec<_>) = letters
            .filter(|(number, _)| *number <= last)
            .map(|(number, letter)| (number, Record { appended_at, ..letter.record }))
            .unzip();

        let mut decoder = Decoder::default();
        decoder.prepare(&*self.log, &records).await?;
        let (mut events, mut outcomes) = (Vec::new(), Vec::new());
        for (number, record) in numbers.into_iter().zip(records) {
            let refusal = match decoder.decode(record) {
                Ok(Entry { record, event }) => {
                    events.push(NewRecord::new(event.key().into(), record.value.into()));
                    None
                }
                Err((_, invalid)) => Some(invalid.to_string()),
            };
            outcomes.push(RetriedLetter { number, refusal });
        }
        self.log.append(events).await?;
        Ok(outcomes)
    }

    /// Whether the letter that lies a flood's length from the end is recent.
    pub(crate) async fn is_flooded(&self) -> Result<bool> {
        let kept = self.log.dead_letter_numbers().await?;
        if kept.end - kept.start < flood::LETTERS {
            return Ok(false);
        }
        let letter = self.log.dead_letters(kept.end - flood::LETTERS, 1).await?.pop();
        let age = letter.map(|(_, letter)| Timestamp::now().since(letter.record.appended_at));
        Ok(age.is_some_and(|age| age <= flood::WINDOW))
    }
}

fn describe(number: Offset, letter: &scrollback_log::DeadLetter) -> DeadLetter {
    DeadLetter {
        number,
        partition: letter.partition,
        offset: letter.record.offset,
        appended_at: letter.record.appended_at,
        consumer: letter.consumer.clone(),
        reason: letter.reason.clone(),
        bytes: letter.record.value.len() as u64,
    }
}
