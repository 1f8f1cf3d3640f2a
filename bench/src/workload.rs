//! The calls that every side gets, and the checks of their answers. A wrong one ends the run.

use std::cell::{Cell, RefCell};

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use scrollback_schemas::{MessageId, Minter, Timestamp, workers};

use crate::history::{Channel, History, Message};
use crate::sides::{HITS, LEAST_COUNTED, PAGE, Pages, Searches, Sends};
use crate::words::Word;

pub struct Workload<'a> {
    history: &'a History,
    random: RefCell<SmallRng>,
    minter: RefCell<Minter>,
    calls: Cell<usize>,
}

impl<'a> Workload<'a> {
    pub fn new(history: &'a History) -> Self {
        let mut minter = Minter::after(workers::PRODUCERS.start + 1, Timestamp::now());
        minter.extend(Timestamp(i64::MAX));
        let random = SmallRng::seed_from_u64(4).into();
        Self { history, random, minter: minter.into(), calls: Cell::new(0) }
    }

    /// A new message, whose ID also serves as its nonce.
    pub fn draft(&self) -> Message<'a> {
        Message {
            id: self.minter.borrow_mut().mint(Timestamp::now()).expect("it has no bound"),
            channel: self.history.any_channel(&mut *self.random.borrow_mut()),
            text: self.history.texts.nth(self.next_call()),
        }
    }

    pub async fn send(&self, to: &mut impl Sends) -> Result<()> {
        to.send(self.draft()).await
    }

    pub async fn read_latest(&self, from: &mut impl Pages) -> Result<()> {
        let channel = self.history.any_channel(&mut *self.random.borrow_mut());
        let page = from.page(channel.id, MessageId::MAX).await?;
        ensure!(
            (channel.messages.len().min(PAGE)..=PAGE).contains(&page.messages)
                && Some(&page.newest) >= channel.messages.last(),
            "the latest page of channel {} is wrong: {page:?}",
            channel.id
        );
        Ok(())
    }

    /// Leaves a side as warm as one that has served for a while.
    pub async fn read_every_channel<C: Pages>(&self, callers: &mut [C]) -> Result<()> {
        let read = async |from: &mut C, channel: &Channel| {
            from.page(channel.id, MessageId::MAX).await.map(drop)
        };
        self.visit_every_channel(callers, read).await
    }

    /// Likewise, for a side that only takes sends.
    pub async fn send_to_every_channel<C: Sends>(&self, callers: &mut [C]) -> Result<()> {
        let send = async |to: &mut C, channel: &Channel| {
            to.send(Message { channel, ..self.draft() }).await
        };
        self.visit_every_channel(callers, send).await
    }

    async fn visit_every_channel<C>(
        &self,
        callers: &mut [C],
        visit: impl AsyncFn(&mut C, &Channel) -> Result<()>,
    ) -> Result<()> {
        let quietest_first = RefCell::new(self.history.channels.iter().rev());
        let next = || quietest_first.borrow_mut().next();
        let visits = callers.iter_mut().map(async |caller| {
            while let Some(channel) = next() {
                visit(caller, channel).await?;
            }
            Ok(())
        });
        try_join_all(visits).await.map(drop)
    }

    /// To any message that has a full page before it.
    pub async fn jump(&self, from: &mut impl Pages) -> Result<()> {
        let (channel, at) = loop {
            let number = self.random.borrow_mut().random_range(0..self.history.count());
            let Message { id, channel, .. } = self.history.message(number);
            match channel.messages.partition_point(|&earlier| earlier < id) {
                ..PAGE => {
                    ensure!(self.history.channels[0].messages.len() > PAGE, "too few messages")
                }
                at => break (channel, at),
            }
        };
        let page = from.page(channel.id, channel.messages[at]).await?;
        ensure!(
            (page.messages, page.newest) == (PAGE, channel.messages[at - 1]),
            "a page of channel {} is wrong: {page:?}",
            channel.id
        );
        Ok(())
    }

    /// For a side that holds the history and nothing more.
    pub async fn search(&self, side: &mut impl Searches, words: &[Word]) -> Result<()> {
        let Word { guild, text, messages } = &words[self.next_call() % words.len()];
        let found = side.search(*guild, text).await?;
        // Engines differ a little in what they take for a word, as inside a link.
        let [total, expected] = [found.total, *messages].map(|count| count.min(LEAST_COUNTED));
        ensure!(
            total.abs_diff(expected) <= expected / 4 + 3 && total > 0,
            "{text} was found {total} times, and not {expected}"
        );
        let with_it = found.contents.iter().filter(|hit| hit.to_lowercase().contains(text)).count();
        ensure!(
            found.contents.len() as u64 == total.min(HITS) && with_it * 2 >= found.contents.len(),
            "the hits for {text} are wrong"
        );
        Ok(())
    }

    fn next_call(&self) -> usize {
        self.calls.replace(self.calls.get() + 1)
    }
}
