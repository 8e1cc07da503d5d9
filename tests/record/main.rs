//! The recorders from Rust and from the command. Their files are also read with FFmpeg,
//! TensorBoard and Chromium, in `python/tests/test_record_*.py`.

#[path = "../support/mod.rs"]
mod support;

mod command;
mod scoreboard;
mod statistics;
mod video;

use std::fs;
use std::path::Path;

use envpull::sdk::{self, Config, Context, Observation, Step};
use envpull::{Description, Frame, Options, Registration, Registry, RenderMode, Space, VecEnv};

/// Step t pays t, and action 1 ends the episode. A frame's red is the step, its green the episode.
struct Counter {
    episodes: u8,
    time: u8,
}

impl sdk::Env for Counter {
    type Action = i64;

    fn new(_: &Config) -> sdk::Result<Self> {
        Ok(Self { episodes: 0, time: 0 })
    }

    fn describe(&self) -> Description {
        Description::new(Space::discrete(256), Space::discrete(2))
            .rendering(&[RenderMode::RgbArray], 10.0)
    }

    fn reset(&mut self, _: &mut Context) -> sdk::Result<()> {
        *self = Self { episodes: self.episodes.wrapping_add(1), time: 0 };
        Ok(())
    }

    fn step(&mut self, action: &i64, _: &mut Context) -> sdk::Result<Step> {
        self.time += 1;
        Ok(Step::reward(self.time.into()).terminated(*action == 1))
    }

    fn observe(&self) -> impl Observation {
        i64::from(self.time)
    }

    fn render(&mut self) -> sdk::Result<Frame> {
        Frame::rgb(1, 1, &[self.time, self.episodes - 1, 0])
    }
}

/// Counters with a time limit of five steps.
fn counters(count: usize, options: Options) -> VecEnv {
    let home = tempfile::tempdir().unwrap();
    let registry = Registry::open(&home).unwrap();
    let counter = Registration::new::<Counter, _>("test/Counter-v0").max_episode_steps(5);
    registry.register(counter).unwrap();
    registry.make_vec_with("test/Counter-v0", count, &options).unwrap()
}

fn names(folder: &Path) -> Vec<String> {
    let name = |entry: fs::DirEntry| entry.file_name().into_string().unwrap();
    let mut names: Vec<_> = fs::read_dir(folder).unwrap().map(Result::unwrap).map(name).collect();
    names.sort();
    names
}

fn lines(path: &Path) -> Vec<serde_json::Value> {
    let text = fs::read_to_string(path).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
