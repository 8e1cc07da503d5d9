//! `envpull run --record`: statistics, TensorBoard events and videos in one folder.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use envpull_base::error::IoContext;
use envpull_record::{Return, check_render_mode, parts};

use crate::record::{RecordVideo, Results, TensorBoardLogger, VideoOptions};
use crate::{Result, VecEnv};

const EPISODES: &str = "episodes.jsonl";

pub(super) struct Recording {
    folder: PathBuf,
    events: TensorBoardLogger,
    video: Option<RecordVideo>,
}

impl Recording {
    pub(super) fn start(dir: &Path, video: bool, envs: &mut VecEnv) -> Result<Self> {
        if video {
            check_render_mode(envs)?;
        }
        let folder = claim(dir)?;
        let events = TensorBoardLogger::create(&folder)?;
        let video = video.then(|| RecordVideo::new(envs, &folder, VideoOptions::new()));
        Ok(Self { events, video: video.transpose()?.map(RecordVideo::with_preview), folder })
    }

    /// Where the records go: the folder that was given, or a new one inside it.
    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The file for the statistics to write.
    pub(super) fn episodes_file(&self) -> PathBuf {
        self.folder.join(EPISODES)
    }

    pub(super) fn log(&mut self, number: u64, total: &Return, length: u64) -> Result<()> {
        let parts = parts(&total.to_json()).into_iter();
        let results: Results = parts.map(|(path, part)| (format!("return{path}"), part)).collect();
        let results = results.with("length", length);
        self.events.log(&Results::new().with("episode", results), number)
    }

    /// Takes in the reset, or a step.
    pub(super) fn film(&mut self, envs: &mut VecEnv) -> Result<()> {
        let saved = self.video.as_mut().map(|video| video.observe(envs)).transpose()?;
        saved.flatten().map_or(Ok(()), |_| self.log_first_video())
    }

    fn log_first_video(&mut self) -> Result<()> {
        let preview = self.video.as_mut().map(RecordVideo::take_preview).transpose()?;
        let Some(preview) = preview.flatten() else { return Ok(()) };
        self.events.log(&Results::new().with("episode", Results::new().with("video", preview)), 0)
    }

    pub(super) fn finish(mut self) -> Result<()> {
        // A run that fails in its first episode has not completed a video.
        let logged = self.log_first_video();
        self.video.map_or(Ok(()), |video| video.finish().map(drop)).and(logged)
    }
}

/// `dir` if it holds no run yet, or else `dir/run-2` and so on. TensorBoard and the scoreboard both
/// tell runs apart by their folders. Creating the file settles a race between two commands.
fn claim(dir: &Path) -> Result<PathBuf> {
    let (mut folder, mut number) = (dir.to_owned(), 1_u64);
    loop {
        fs::create_dir_all(&folder).doing("create", &folder)?;
        let path = folder.join(EPISODES);
        match File::create_new(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => number += 1,
            created => return created.doing("create", &path).map(|_| folder),
        }
        folder = dir.join(format!("run-{number}"));
    }
}
