//! Statistics, video, transcripts, logs and the scoreboard.

mod encode;
mod files;
mod image;
mod log;
mod media;
mod results;
mod scale;
mod scoreboard;
mod statistics;
mod transcript;
mod video;

pub use encode::VideoFormat;
pub use image::Image;
pub use log::{JsonLogger, TensorBoardLogger};
pub use media::Video;
pub use results::{Entry, Results};
pub use scoreboard::{Scoreboard, scoreboard, weighted_scoreboard};
pub use statistics::returns::{Return, parts};
pub use statistics::{Episode, RecordEpisodeStatistics};
pub use transcript::{RecordTranscripts, Remark};
pub use video::check_render_mode;
pub use video::schedule::{FrameSource, VideoScheduler};
pub use video::{RecordVideo, VideoOptions, capped_cubic_video_schedule};
