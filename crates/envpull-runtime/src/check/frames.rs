//! What an environment draws at the start of an episode, which is all that a vision policy sees.

use envpull_base::Result;
use envpull_sdk::{Frame, RenderMode, Value};
use sha2::{Digest, Sha256};

use super::player::{Moves, Player};
use crate::env::Recipe;

/// Few, because drawing is slow.
const STEPS: u32 = 8;

/// The pixels after the reset with seed 0, and after each of its first steps.
pub(super) struct Frames(pub(super) Vec<Value>);

impl Frames {
    pub(super) fn of(recipe: &Recipe, moves: Moves) -> Result<Self> {
        let mut player = Player::open_rendering(recipe, RenderMode::RgbArray)?;
        player.moves = moves;
        let (mut moment, mut frames) = (player.reset(0)?, Vec::new());
        loop {
            if let Frame::Pixels(pixels) = player.render()? {
                frames.push(pixels.into());
            }
            if moment.ended() || moment.step == STEPS {
                return Ok(Self(frames));
            }
            moment = player.step()?;
        }
    }

    /// Whether `recipe` draws these a second time.
    pub(super) fn are_repeated_by(&self, recipe: &Recipe, moves: Moves) -> bool {
        Self::of(recipe, moves).is_ok_and(|again| again.0 == self.0)
    }

    /// A sum with a tolerance would overlook a small object among so many pixels.
    pub(super) fn hash(&self) -> String {
        let mut hash = Sha256::new();
        for pixels in self.0.iter().filter_map(Value::as_array) {
            hash.update(format!("{:?}", pixels.shape()));
            hash.update(pixels.bytes());
        }
        hex::encode(&hash.finalize()[..4])
    }
}
