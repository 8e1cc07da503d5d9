//! Loggers for nested results.

mod events;
mod histogram;
mod json;
mod media_writer;
mod tensorboard;

pub use json::JsonLogger;
pub(crate) use json::plain;
pub use tensorboard::TensorBoardLogger;

/// Seconds since 1970.
fn wall_time() -> f64 {
    jiff::Timestamp::now().as_microsecond() as f64 / 1e6
}

fn joined(parent: &str, key: &str) -> String {
    if parent.is_empty() { key.into() } else { format!("{parent}/{key}") }
}
