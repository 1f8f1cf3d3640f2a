//! The identifiers that callers choose.

use std::borrow::Borrow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, de};
use smol_str::SmolStr;
use utoipa::ToSchema;

use crate::limits::ID_BYTES;

/// Reads a `T` from text, or from a whole number that stands for its decimal text.
pub(crate) struct TextOrNumber<T>(pub PhantomData<T>);

impl<T: FromStr<Err = String>> de::Visitor<'_> for TextOrNumber<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text or a whole number")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

fn checked(text: &str) -> Result<SmolStr, String> {
    if text.is_empty() || text.len() > ID_BYTES {
        return Err(format!("must be 1 to {ID_BYTES} bytes long"));
    }
    if text.contains(char::is_control) {
        return Err("must not contain control characters".into());
    }
    Ok(text.into())
}

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
        #[serde(transparent)]
        #[schema(value_type = String)]
        pub struct $name(SmolStr);

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                checked(text).map(Self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let visitor = TextOrNumber(PhantomData);
                if from.is_human_readable() {
                    from.deserialize_any(visitor)
                } else {
                    from.deserialize_str(visitor)
                }
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
    ($(#[$doc:meta])* $name:ident is a TextId) => {
        text_id!($(#[$doc])* $name);

        impl From<$name> for TextId {
            fn from(id: $name) -> Self {
                Self(id.0)
            }
        }

        impl From<TextId> for $name {
            fn from(id: TextId) -> Self {
                Self(id.0)
            }
        }
    };
}

text_id!(
    /// The caller's own ID for something: 1 to 128 bytes without control characters.
    TextId
);
text_id!(
    /// The caller's own ID for a channel: 1 to 128 bytes without control characters.
    ChannelId is a TextId
);
text_id!(
    /// The caller's own ID for a guild: 1 to 128 bytes without control characters.
    GuildId is a TextId
);
text_id!(
    /// The caller's own ID for a user: 1 to 128 bytes without control characters.
    UserId
);
text_id!(
    /// Marks the retries of one send: 1 to 128 bytes without control characters.
    Nonce
);
text_id!(
    /// A Unicode emoji, or the caller's name for a custom one.
    Emoji
);
