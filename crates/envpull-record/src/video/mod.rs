//! Films episodes as they are played.

mod grid;
mod options;
mod preview;
pub(super) mod schedule;

use std::path::{Path, PathBuf};

pub use self::options::{VideoOptions, capped_cubic_video_schedule};
use envpull_base::{Error, ErrorKind, Result};
use envpull_runtime::env::Driven;
use envpull_runtime::env::{Autoreset, VecEnv};
use envpull_sdk::RenderMode;

use self::schedule::{FrameSource, VideoScheduler};
use super::{Image, Video};

/// Films an [`Env`](envpull_runtime::env::Env) or a [`VecEnv`] whose render mode is `rgb_array`.
///
/// Call [`observe`](Self::observe) after every `reset`, `step` and `recv`. Frames go straight to
/// the encoder, and a video appears under its name only when it is whole.
///
/// ```
/// use envpull::record::{RecordVideo, VideoOptions};
/// use envpull::{Options, Registry, RenderMode};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let registry = Registry::open(&folder)?;
/// let options = Options::default().render_mode(RenderMode::RgbArray);
/// let mut env = registry.make_with("CartPole-v1", &options)?;
/// let mut video = RecordVideo::new(&mut env, &folder, VideoOptions::new())?;
/// env.reset(0)?;
/// video.observe(&mut env)?;
/// let path = loop {
///     env.step(0)?;
///     if let Some(path) = video.observe(&mut env)? {
///         break path;
///     }
/// };
/// assert!(path.with_extension("").ends_with("rl-video-episode-0"));
/// # Ok::<(), envpull::Error>(())
/// ```
pub struct RecordVideo {
    scheduler: VideoScheduler,
    options: VideoOptions,
    count: usize,
}

impl RecordVideo {
    /// Saves videos of `envs` in `folder`, which is created if need be.
    pub fn new(
        envs: &mut impl AsMut<VecEnv>,
        folder: impl AsRef<Path>,
        mut options: VideoOptions,
    ) -> Result<Self> {
        let envs = envs.as_mut();
        check_render_mode(envs)?;
        if options.episode_trigger.is_none() && options.step_trigger.is_none() {
            options = options.episode_trigger(capped_cubic_video_schedule);
        }
        let (count, fps) = (envs.len(), envs.description().render_fps);
        let scheduler =
            VideoScheduler::new(folder.as_ref(), &options, count, envs.autoreset(), fps)?;
        if envs.autoreset() == Autoreset::SameStep {
            envs.keep_final_frames(&scheduler.members());
        }
        Ok(Self { scheduler, options, count })
    }

    /// Also keeps a small copy of the next video, for [`take_preview`](Self::take_preview).
    #[must_use]
    pub fn with_preview(mut self) -> Self {
        self.scheduler.keep_preview();
        self
    }

    /// That copy as far as it has come, once: at most 256 frames of 320 pixels a side, spread over
    /// the whole video.
    pub fn take_preview(&mut self) -> Result<Option<Video>> {
        self.scheduler.take_preview()
    }

    /// Takes in the last call on `envs`, and gives the path of a video that it completed.
    pub fn observe(&mut self, envs: &mut impl AsMut<VecEnv>) -> Result<Option<PathBuf>> {
        let (envs, leader) = (envs.as_mut(), self.scheduler.leader());
        if envs.len() != self.count {
            let message =
                format!("this video is of {} environments, not {}", self.count, envs.len());
            return Err(Error::new(ErrorKind::Usage, message));
        }
        let was_reset = match envs.updated() {
            Some(rows) if !rows.contains(&leader) => return Ok(None),
            Some(_) => envs.last().was_reset()[leader],
            None => false,
        };
        let source = &mut EnvFrames { envs, options: &mut self.options };
        if was_reset {
            self.scheduler.after_reset(source)?;
        } else {
            self.scheduler.after_step(source)?;
        }
        Ok(self.scheduler.take_saved())
    }

    /// Saves the video that is being made, and gives its path. Dropping the recorder saves it too,
    /// but cannot say if that fails.
    pub fn finish(mut self) -> Result<Option<PathBuf>> {
        self.scheduler.stop()?;
        Ok(self.scheduler.take_saved())
    }
}

pub fn check_render_mode(envs: &VecEnv) -> Result<()> {
    if envs.render_mode() == Some(RenderMode::RgbArray) {
        return Ok(());
    }
    let id = &envs.spec().id;
    Err(if envs.description().render_modes.contains(&RenderMode::RgbArray) {
        Error::new(ErrorKind::Record, format!("{id} was not made to draw pixels, so has no video"))
            .with_hint("make it with the render mode `rgb_array`")
    } else {
        Error::new(ErrorKind::Record, format!("{id} has no render mode `rgb_array`, so no video"))
    })
}

struct EnvFrames<'a> {
    envs: &'a mut VecEnv,
    options: &'a mut VideoOptions,
}

impl FrameSource for EnvFrames<'_> {
    type Error = Error;

    fn wants_episode(&mut self, episode: u64) -> Result<bool> {
        Ok(self.options.episode_trigger.as_mut().is_some_and(|trigger| trigger(episode)))
    }

    fn wants_step(&mut self, step: u64) -> Result<bool> {
        Ok(self.options.step_trigger.as_mut().is_some_and(|trigger| trigger(step)))
    }

    fn has_ended(&mut self, member: usize) -> Result<bool> {
        let steps = self.envs.last();
        Ok(steps.terminated()[member] || steps.truncated()[member])
    }

    fn draw(&mut self, member: usize) -> Result<Option<Image>> {
        match self.envs.render(member) {
            Err(error) if error.kind() == ErrorKind::NeedsReset && self.has_ended(member)? => {
                Ok(None)
            }
            frame => Image::from_frame(&frame?).map(Some),
        }
    }

    fn final_frame(&mut self, member: usize) -> Result<Option<Image>> {
        self.envs.last().final_frame(member).map(Image::from_frame).transpose()
    }
}
