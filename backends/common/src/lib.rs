//! What the four back ends have in common: how they fail, how they remember their place in the log,
//! and how the embedded ones keep their files. Depends only on `schemas`.

mod checkpoint;
mod failure;
mod packing;
pub mod pem;
mod retry;
mod secret;
pub mod sqlite;
mod tls;

pub use checkpoint::{Checkpoint, LogId};
pub use failure::{Failure, Result, root_cause};
pub use packing::Packing;
pub use retry::{Backoff, persist};
pub use secret::Secret;
pub use tls::Tls;
