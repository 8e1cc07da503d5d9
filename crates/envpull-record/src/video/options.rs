//! What to film, and when.

use std::ops::Range;

use envpull_base::{Error, ErrorKind, Result};

use crate::VideoFormat;
use crate::media::checked_fps;

/// The most members in a grid.
const MAX_GRID: usize = 1 << 14;
const MAX_NAME: usize = 200;

pub(super) type Trigger = Box<dyn FnMut(u64) -> bool + Send>;

/// Gymnasium's default trigger: episodes 0, 1, 8, 27 and the other cubes below 1000, and from
/// then on every 1000th.
pub fn capped_cubic_video_schedule(episode: u64) -> bool {
    (0..10).any(|root| root * root * root == episode) || episode.is_multiple_of(1000)
}

/// The settings of a [`RecordVideo`](super::RecordVideo).
#[derive(Default)]
pub struct VideoOptions {
    pub(super) episode_trigger: Option<Trigger>,
    pub(super) step_trigger: Option<Trigger>,
    pub(super) video_length: u64,
    pub(super) name_prefix: Option<String>,
    pub(super) fps: Option<f64>,
    pub(super) format: VideoFormat,
    pub(super) member: usize,
    pub(super) grid: Option<(u32, u32)>,
}

impl VideoOptions {
    /// Films member 0 on the [`capped_cubic_video_schedule`], a whole episode to a video.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts a video at the reset of each episode, counted from 0, that `trigger` picks.
    pub fn episode_trigger(self, trigger: impl FnMut(u64) -> bool + Send + 'static) -> Self {
        Self { episode_trigger: Some(Box::new(trigger)), ..self }
    }

    /// Starts a video after each step, counted from 0, that `trigger` picks.
    pub fn step_trigger(self, trigger: impl FnMut(u64) -> bool + Send + 'static) -> Self {
        Self { step_trigger: Some(Box::new(trigger)), ..self }
    }

    /// Ends a video this many frames after its first, whatever the episodes do. With 0, it ends
    /// with its episode.
    pub fn video_length(self, video_length: u64) -> Self {
        Self { video_length, ..self }
    }

    /// Sets what file names begin with, in place of `rl-video`.
    pub fn name_prefix(self, prefix: impl Into<String>) -> Self {
        Self { name_prefix: Some(prefix.into()), ..self }
    }

    /// Sets the frames a second, from 0.01 to 1000, in place of the environment's own.
    pub fn fps(self, fps: f64) -> Self {
        Self { fps: Some(fps), ..self }
    }

    /// Sets the kind of file.
    pub fn format(self, format: VideoFormat) -> Self {
        Self { format, ..self }
    }

    /// Films this member of a vector environment. In a grid, its episodes are the ones counted.
    pub fn member(self, member: usize) -> Self {
        Self { member, ..self }
    }

    /// Films all members in a grid, whose shape comes near to `width` by `height`.
    pub fn grid(self, width: u32, height: u32) -> Self {
        Self { grid: Some((width, height)), ..self }
    }

    /// Checks the settings, and gives which of `count` members they film.
    pub(super) fn members(&self, count: usize) -> Result<Range<usize>> {
        let member = self.member;
        self.fps.map(checked_fps).transpose()?;
        self.name_prefix.as_deref().map(check_name).transpose()?;
        let (kind, message) = match self.grid {
            _ if member >= count => {
                (ErrorKind::Usage, format!("there is no member {member} among {count} to film"))
            }
            None => return Ok(member..member + 1),
            Some((0, _) | (_, 0)) => {
                (ErrorKind::Usage, "both sides of a grid's aspect ratio must be above zero".into())
            }
            Some(_) if count > MAX_GRID => {
                (ErrorKind::Limit, format!("a grid holds {MAX_GRID} members, not {count}"))
            }
            Some(_) => return Ok(0..count),
        };
        Err(Error::new(kind, message))
    }
}

pub(super) fn check_name(name: &str) -> Result<()> {
    if !name.is_empty() && name.len() <= MAX_NAME && !name.contains(['/', '\0']) {
        return Ok(());
    }
    let message = format!("{name:?} cannot begin a video's file name");
    let hint = format!("use 1 to {MAX_NAME} bytes with no `/`; the folder is a setting of its own");
    Err(Error::new(ErrorKind::Usage, message).with_hint(hint))
}
