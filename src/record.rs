//! Statistics, video, logs and the scoreboard.
//!
//! The recorders watch an environment rather than wrap it: call their `observe` after each reset
//! and step. None of them ever overwrites a record.

pub use envpull_record::{
    Entry, Episode, Image, JsonLogger, RecordEpisodeStatistics, RecordTranscripts, RecordVideo,
    Remark, Results, Scoreboard, TensorBoardLogger, Video, VideoFormat, VideoOptions,
    capped_cubic_video_schedule, scoreboard, weighted_scoreboard,
};
