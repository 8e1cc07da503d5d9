//! Statistics, video, logs and the scoreboard.
//!
//! The recorders watch an environment rather than wrap it: call their `observe` after each `reset`,
//! `step` and `recv`. None of them ever overwrites a record.
//!
//! ```no_run
//! use envpull::record::{RecordEpisodeStatistics, RecordVideo, Results, TensorBoardLogger, VideoOptions};
//! use envpull::{Options, Registry, RenderMode};
//!
//! let options = Options::new().render_mode(RenderMode::RgbArray);
//! let mut envs = Registry::from_env()?.make_vec_with("CartPole-v1", 4, &options)?;
//! let mut statistics = RecordEpisodeStatistics::new(&envs).with_file("runs/left/episodes.jsonl")?;
//! let mut video = RecordVideo::new(&mut envs, "runs/left", VideoOptions::new().grid(1, 1))?;
//! let mut logger = TensorBoardLogger::create("runs/left")?;
//! envs.reset(0)?;
//! for step in 0..1000 {
//!     video.observe(&mut envs)?;
//!     for episode in statistics.observe(&envs)? {
//!         logger.log(&Results::new().with("return", episode.total_reward), step)?;
//!     }
//!     envs.step([0; 4])?;
//! }
//! video.finish()?;
//! # Ok::<(), envpull::Error>(())
//! ```
//!
//! They write what their Python namesakes write. A video follows member 0 unless you ask for a grid.
//! For vector or dict rewards, make the environments with `Options::any_reward`, and read the sums in
//! `return_values()`.

pub use envpull_record::{
    Entry, Episode, Image, JsonLogger, RecordEpisodeStatistics, RecordTranscripts, RecordVideo,
    Remark, Results, Scoreboard, TensorBoardLogger, Video, VideoFormat, VideoOptions,
    capped_cubic_video_schedule, scoreboard, weighted_scoreboard,
};
