//! The guilds, channels and threads of a batch.

use foldhash::{HashMap, HashSet};
use futures::{StreamExt, TryStreamExt, stream};
use scrollback_backend::Result;
use scrollback_reader::View;
use scrollback_schemas::api::{Channel, Guild, ImportBatch};
use scrollback_schemas::limits::NAME_CHARS;
use scrollback_schemas::{
    Change, ChannelId, Event, Fact, MessageEvent, Profile, ProfileEvent, Subject, TextId, Timestamp,
};

use super::CHANNELS_AT_ONCE;
use crate::profiles::home_for;

/// Below every other version, so that a name or privacy set through the API always wins.
const IMPORTED: Timestamp = Timestamp(0);

pub struct Places {
    /// As they are once `facts` are in the log.
    profiles: HashMap<(Subject, TextId), Profile>,
    /// To be in the log before any message, so that none of a private channel is ever public.
    pub facts: Vec<Event>,
    /// Mark the messages at which threads start.
    pub roots: Vec<Event>,
}

impl Places {
    pub async fn plan(view: &View, batch: &ImportBatch) -> Result<Self> {
        let declared = batch.channels.iter().flat_map(|c| [&c.id].into_iter().chain(&c.parent_id));
        let channels: HashSet<_> =
            declared.chain(batch.messages.iter().map(|message| &message.channel_id)).collect();
        let channels = channels.into_iter().map(|id| (Subject::Channel, id.clone().into()));
        let guilds = batch.guilds.iter().map(|guild| (Subject::Guild, guild.id.clone().into()));
        let keys: Vec<(Subject, TextId)> = channels.chain(guilds).collect();
        let profiles = stream::iter(keys).map(|(subject, id)| async move {
            let profile = view.profile(subject, &id).await;
            profile.map(|profile| ((subject, id), Profile::clone(&profile)))
        });
        let profiles = profiles.buffer_unordered(CHANNELS_AT_ONCE).try_collect().await?;

        let mut places = Self { profiles, facts: Vec::new(), roots: Vec::new() };
        for Guild { id, name } in &batch.guilds {
            places.name(Subject::Guild, id.clone().into(), name.as_deref());
        }
        for channel in &batch.channels {
            places.declare(channel);
            places.mark_root(view, &channel.id).await?;
        }
        Ok(places)
    }

    /// Of a channel that the batch names.
    pub fn channel(&self, id: &ChannelId) -> &Profile {
        &self.profiles[&(Subject::Channel, id.clone().into())]
    }

    fn declare(&mut self, channel: &Channel) {
        let known = self.channel(&channel.id);
        if home_for(known, channel.guild_id.as_ref()).is_err() {
            // It is another channel of the same ID. Each message is refused, with this reason.
            return;
        }
        let (mut private, mut home) = (channel.private, channel.guild_id.clone().map(Some));
        let mut thread = None;
        if let Some((parent_id, root_message_id)) =
            channel.parent_id.clone().zip(channel.root_message_id)
        {
            let parent = self.channel(&parent_id);
            let can_start = known.home().is_none()
                && !known.is_private()
                && parent.thread().is_none()
                && parent_id != channel.id;
            match home_for(parent, channel.guild_id.as_ref()) {
                Ok(guild) if can_start => {
                    home = Some(guild);
                    thread = Some(Fact::Thread { parent_id, root_message_id });
                }
                // As a channel of its own, it must not be more open than its parent.
                _ => private |= parent.is_private(),
            }
        }
        let follows_parent = thread.is_some() || known.thread().is_some();
        let thread = thread.filter(|_| known.thread().is_none());
        let home = home.filter(|_| known.home().is_none());

        let id = TextId::from(channel.id.clone());
        if private && !follows_parent {
            self.state(Subject::Channel, id.clone(), IMPORTED, Fact::Privacy { private });
        }
        // Among these the earliest wins.
        for fact in thread.into_iter().chain(home.map(|guild_id| Fact::Home { guild_id })) {
            self.state(Subject::Channel, id.clone(), Timestamp::now(), fact);
        }
        self.name(Subject::Channel, id.clone(), channel.name.as_deref());
        if self.channel(&channel.id).is_empty() {
            self.state(Subject::Channel, id, IMPORTED, Fact::Privacy { private: false });
        }
    }

    /// The root itself may come later, or never.
    async fn mark_root(&mut self, view: &View, thread_id: &ChannelId) -> Result<()> {
        let thread = self.channel(thread_id);
        let Some((parent, root)) = thread.thread() else { return Ok(()) };
        if view.find_all(parent, &[root]).await?.iter().all(|root| root.thread_id().is_none()) {
            let started = Event::from(MessageEvent {
                channel_id: parent.clone(),
                message_id: root,
                guild_id: thread.home().flatten().cloned(),
                version: root.time(),
                actor_id: None,
                change: Change::ThreadStarted { thread_id: thread_id.clone() },
            });
            self.roots.extend(started.to_record().is_ok().then_some(started));
        }
        Ok(())
    }

    fn name(&mut self, subject: Subject, id: TextId, name: Option<&str>) {
        let has_one = self.profiles[&(subject, id.clone())].name().is_some();
        if let Some(name) = name.filter(|name| !name.is_empty() && !has_one) {
            let name = name.chars().take(NAME_CHARS).collect();
            self.state(subject, id, IMPORTED, Fact::Name { name });
        }
    }

    fn state(&mut self, subject: Subject, id: TextId, version: Timestamp, fact: Fact) {
        let profile = self.profiles.entry((subject, id.clone())).or_default();
        let event = ProfileEvent { subject, id, version, actor_id: None, fact }.into();
        if profile.apply(&event) {
            self.facts.push(Event::Profile(event));
        }
    }
}
