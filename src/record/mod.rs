//! Statistics, video, logs and the scoreboard.
//!
//! The recorders watch an environment rather than wrap it: call their `observe` after each reset
//! and step. None of them ever overwrites a record.

mod encode;
mod files;
mod image;
mod log;
mod media;
mod results;
mod scale;
mod scoreboard;
mod statistics;
mod video;

pub use encode::VideoFormat;
pub use image::Image;
pub use log::{JsonLogger, TensorBoardLogger};
pub use media::Video;
pub use results::{Entry, Results};
pub use scoreboard::{Scoreboard, scoreboard, weighted_scoreboard};
#[cfg(feature = "cli")]
pub(crate) use statistics::returns::{Return, parts};
pub use statistics::{Episode, RecordEpisodeStatistics};
#[cfg(feature = "cli")]
pub(crate) use video::check_render_mode;
#[doc(hidden)]
pub use video::schedule::{FrameSource, VideoScheduler};
pub use video::{RecordVideo, VideoOptions, capped_cubic_video_schedule};
