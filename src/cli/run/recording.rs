//! `envpull run --record`: statistics, TensorBoard events and videos in one folder.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::error::IoContext;
use crate::record::{
    RecordEpisodeStatistics, RecordVideo, Results, TensorBoardLogger, VideoOptions,
    check_render_mode,
};
use crate::{Result, VecEnv};

const EPISODES: &str = "episodes.jsonl";

pub(super) struct Recording {
    folder: PathBuf,
    statistics: RecordEpisodeStatistics,
    events: TensorBoardLogger,
    video: Option<RecordVideo>,
}

impl Recording {
    pub(super) fn start(dir: &Path, video: bool, envs: &mut VecEnv) -> Result<Self> {
        if video {
            check_render_mode(envs)?;
        }
        let folder = claim(dir)?;
        let statistics = RecordEpisodeStatistics::new(envs).with_file(folder.join(EPISODES))?;
        let events = TensorBoardLogger::create(&folder)?;
        let video = video.then(|| RecordVideo::new(envs, &folder, VideoOptions::new()));
        Ok(Self { statistics, events, video: video.transpose()?, folder })
    }

    /// Where the records go: the folder that was given, or a new one inside it.
    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Leaves out the episodes that end in the same step as the last of `episodes`, but after it.
    pub(super) fn stop_at(&mut self, episodes: u64) {
        self.statistics.limit = episodes;
    }

    /// Takes in the reset, or a step.
    pub(super) fn observe(&mut self, envs: &mut VecEnv) -> Result<()> {
        let first = self.statistics.episode_count();
        for (number, episode) in (first..).zip(self.statistics.observe(envs)?) {
            let results =
                Results::new().with("return", episode.total_reward).with("length", episode.length);
            self.events.log(&Results::new().with("episode", results), number)?;
        }
        self.video.as_mut().map_or(Ok(()), |video| video.observe(envs).map(drop))
    }

    pub(super) fn finish(self) -> Result<()> {
        self.video.map_or(Ok(()), |video| video.finish().map(drop))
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
