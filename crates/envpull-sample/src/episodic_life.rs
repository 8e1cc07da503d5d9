//! Puts a game together again that a wrapper has split into an episode for each life.
//!
//! Such a wrapper terminates an episode in the step where `info["lives"]` falls but stays above
//! zero, and its reset leaves the game running.

use envpull_runtime::env::Infos;
use envpull_sdk::{Space, Value};

use super::infos::InfoKey;

/// The length and return of a whole game.
#[derive(Clone, Copy, Default)]
pub struct Score {
    pub length: i64,
    pub total_reward: f64,
}

#[derive(Clone, Copy, Default)]
struct Game {
    lives: Option<i64>,
    lost_a_life: bool,
    /// The lives that are over.
    so_far: Option<Score>,
    /// Whether `so_far` grew since the lives were last seen.
    unconfirmed: bool,
}

pub struct EpisodicLife {
    watch: InfoKey,
    games: Vec<Game>,
    /// Games that turned out to be over only once the next had begun.
    pub late: Vec<Score>,
}

impl EpisodicLife {
    pub fn new(envs: usize, info_space: &Space) -> Self {
        let games = vec![Game::default(); envs];
        Self { watch: InfoKey::new("lives", info_space), games, late: Vec::new() }
    }

    /// Reads the lives of `envs` after a reset or a step.
    pub fn read(&mut self, envs: &[u32], infos: &Infos) {
        if !self.watch.is_in(infos) {
            return;
        }
        for env in envs.iter().map(|&env| env as usize) {
            let Some(lives) = infos.get(env).get(self.watch.key).and_then(Value::to) else {
                continue;
            };
            let game = &mut self.games[env];
            let before = game.lives.replace(lives).unwrap_or(lives);
            game.lost_a_life = 0 < lives && lives < before;
            // Lives that came back with the reset show that it began a new game after all.
            if std::mem::take(&mut game.unconfirmed) && lives > before {
                self.late.extend(game.so_far.take());
            }
        }
    }

    /// Takes an episode that ended, and gives the whole game if that ended too.
    pub fn end(&mut self, env: usize, episode: Score, only_terminated: bool) -> Option<Score> {
        let game = &mut self.games[env];
        let before = game.so_far.take().unwrap_or_default();
        let score = Score {
            length: before.length + episode.length,
            total_reward: before.total_reward + episode.total_reward,
        };
        if std::mem::take(&mut game.lost_a_life) && only_terminated {
            (game.so_far, game.unconfirmed) = (Some(score), true);
            return None;
        }
        Some(score)
    }
}
