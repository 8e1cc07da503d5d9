//! Decides where videos begin and end, for an environment in Rust or in Python.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{mem, process};

use envpull_base::Error;
use envpull_runtime::env::Autoreset;

use super::grid::Mosaic;
use super::options::{VideoOptions, check_name};
use super::preview::Preview;
use crate::encode::VideoFile;
use crate::files::writable_folder;
use crate::media::FPS_RANGE;
use crate::{Image, Video, VideoFormat};

/// The environments that are filmed, and the triggers, as they are after a reset or a step.
pub trait FrameSource {
    type Error: From<Error>;

    fn wants_episode(&mut self, episode: u64) -> Result<bool, Self::Error>;
    fn wants_step(&mut self, step: u64) -> Result<bool, Self::Error>;
    fn has_ended(&mut self, member: usize) -> Result<bool, Self::Error>;
    /// `None` for a member that failed and was replaced, and so has nothing to show until its reset.
    fn draw(&mut self, member: usize) -> Result<Option<Image>, Self::Error>;
    /// What `member` looked like before a same-step autoreset, if that was kept.
    fn final_frame(&mut self, member: usize) -> Result<Option<Image>, Self::Error>;
}

/// The recorder itself. It is public only for the Python binding.
pub struct VideoScheduler {
    folder: PathBuf,
    prefix: String,
    format: VideoFormat,
    fps: f64,
    video_length: u64,
    autoreset: Autoreset,
    members: Range<usize>,
    /// The member whose episodes are counted.
    leader: usize,
    aspect: f64,
    episodes: u64,
    steps: u64,
    resets_next: bool,
    take: Option<OpenVideo>,
    saved: Option<PathBuf>,
    preview: Option<Preview>,
    /// The process that created the take's file.
    process: u32,
}

/// The video that is being made. It has no file until it has a frame.
struct OpenVideo {
    name: String,
    frames: u64,
    grid: Option<Mosaic>,
    file: Option<VideoFile>,
}

impl VideoScheduler {
    pub fn new(
        folder: &Path,
        options: &VideoOptions,
        count: usize,
        autoreset: Autoreset,
        render_fps: f64,
    ) -> Result<Self, Error> {
        let members = options.members(count)?;
        Ok(Self {
            folder: writable_folder(folder)?,
            prefix: options.name_prefix.clone().unwrap_or_else(|| "rl-video".into()),
            format: options.format,
            fps: options.fps.unwrap_or(render_fps.max(*FPS_RANGE.start()).min(*FPS_RANGE.end())),
            video_length: options.video_length,
            autoreset,
            members,
            leader: options.member,
            aspect: options.grid.map_or(1.0, |(across, down)| f64::from(across) / f64::from(down)),
            episodes: 0,
            steps: 0,
            resets_next: false,
            take: None,
            saved: None,
            preview: None,
            process: process::id(),
        })
    }

    /// The leader was reset by a call.
    pub fn after_reset<S: FrameSource>(&mut self, source: &mut S) -> Result<(), S::Error> {
        self.begin_episode(source)?;
        self.shoot(source, false)
    }

    pub fn after_step<S: FrameSource>(&mut self, source: &mut S) -> Result<(), S::Error> {
        if self.resets_next {
            self.begin_episode(source)?;
        }
        let (step, ended) = (self.steps, source.has_ended(self.leader)?);
        self.steps += 1;
        self.resets_next = ended && self.autoreset == Autoreset::NextStep;
        if source.wants_step(step)? {
            self.begin_take(format!("{}-step-{step}", self.prefix))?;
        }
        let same_step = self.autoreset == Autoreset::SameStep;
        self.shoot(source, same_step)?;
        if ended && self.video_length == 0 {
            self.stop()?;
        }
        if ended && same_step { self.after_reset(source) } else { Ok(()) }
    }

    /// Saves the video that is being made, and starts one called `name` at the next frame.
    pub fn start(&mut self, name: &str) -> Result<(), Error> {
        check_name(name)?;
        self.begin_take(name.into())
    }

    /// Saves the video that is being made, if there is one.
    pub fn stop(&mut self) -> Result<(), Error> {
        let Some(file) = self.take.take().and_then(|take| take.file) else { return Ok(()) };
        self.preview.iter_mut().for_each(Preview::complete);
        if self.process == process::id() {
            self.saved = Some(file.finish()?);
        } else {
            // A forked child shares the parent's file, and must neither write to it nor remove it.
            mem::forget(file);
        }
        Ok(())
    }

    /// The video that was saved since the last call, or the latest of several.
    pub(super) fn take_saved(&mut self) -> Option<PathBuf> {
        self.saved.take()
    }

    pub(super) fn keep_preview(&mut self) {
        self.preview = Some(Preview::default());
    }

    pub(super) fn take_preview(&mut self) -> Result<Option<Video>, Error> {
        self.preview.take().map_or(Ok(None), |preview| preview.into_video(self.fps))
    }

    pub fn is_recording(&self) -> bool {
        self.take.is_some()
    }

    pub fn members(&self) -> Vec<usize> {
        self.members.clone().collect()
    }

    pub(super) fn leader(&self) -> usize {
        self.leader
    }

    fn begin_episode<S: FrameSource>(&mut self, source: &mut S) -> Result<(), S::Error> {
        let episode = self.episodes;
        self.episodes += 1;
        self.resets_next = false;
        // A take with no frame yet was started by hand, for this very episode.
        if self.video_length == 0 && self.has_file() {
            self.stop()?;
        }
        if source.wants_episode(episode)? {
            self.begin_take(format!("{}-episode-{episode}", self.prefix))?;
        }
        Ok(())
    }

    fn begin_take(&mut self, name: String) -> Result<(), Error> {
        self.stop()?;
        self.take = Some(OpenVideo { name, frames: 0, grid: None, file: None });
        Ok(())
    }

    fn has_file(&self) -> bool {
        self.take.as_ref().is_some_and(|take| take.file.is_some())
    }

    fn shoot<S: FrameSource>(
        &mut self,
        source: &mut S,
        before_reset: bool,
    ) -> Result<(), S::Error> {
        // A forked child that plays on leaves the rest of this video to its parent.
        if self.has_file() && self.process != process::id() {
            self.stop()?;
        }
        // If drawing fails, the frames so far are still good, and are saved in the end.
        let Some(image) = self.compose(source, before_reset)? else { return Ok(()) };
        let Some(mut take) = self.take.take() else { return Ok(()) };
        let create =
            || VideoFile::create(&self.folder, &take.name, self.format, image.size(), self.fps);
        let mut file = take.file.take().map_or_else(create, Ok)?;
        self.process = process::id();
        file.add(&image)?;
        self.preview.iter_mut().for_each(|preview| preview.add(&image));
        let frames = take.frames + 1;
        self.take = Some(OpenVideo { file: Some(file), frames, ..take });
        if self.video_length > 0 && frames > self.video_length {
            self.stop()?;
        }
        Ok(())
    }

    /// The next frame, or none if a member's part is lost to an autoreset or a restart.
    fn compose<S: FrameSource>(
        &mut self,
        source: &mut S,
        before_reset: bool,
    ) -> Result<Option<Image>, S::Error> {
        let Some(take) = &mut self.take else { return Ok(None) };
        let count = self.members.len();
        let mut whole = None;
        for member in self.members.clone() {
            let was_reset = before_reset && source.has_ended(member)?;
            let kept = if was_reset { source.final_frame(member)? } else { None };
            let image = match kept {
                None if !(was_reset && member == self.leader) => source.draw(member)?,
                kept => kept,
            };
            let Some(image) = image else { return Ok(None) };
            if count == 1 {
                return Ok(Some(image));
            }
            let grid =
                *take.grid.get_or_insert_with(|| Mosaic::new(count, image.size(), self.aspect));
            grid.place(whole.get_or_insert_with(|| grid.blank()), member, &image);
        }
        Ok(whole)
    }
}

impl Drop for VideoScheduler {
    fn drop(&mut self) {
        // Whoever wants to know of a failure calls `stop` first.
        let _ = self.stop();
    }
}
