//! What every part of envpull needs: its error, progress reports, text, files and the machine.

pub mod disk;
pub mod error;
pub mod machine;
pub mod progress;
pub mod simd;
pub mod text;

pub use error::{Error, ErrorKind, Result};
pub use progress::{Event, Progress};
