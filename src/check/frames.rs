//! What an environment draws at the start of an episode, which is all that a vision policy sees.

use envpull_sdk::{Frame, RenderMode, Value};
use sha2::{Digest, Sha256};

use super::compare::Difference;
use super::player::{Player, place};
use super::values::{Mismatch, Tolerance, mismatch};
use crate::Result;
use crate::env::Recipe;

/// Few, because drawing is slow.
const STEPS: u32 = 8;

/// The pixels after the reset with seed 0, and after each of its first steps.
pub(super) struct Frames(Vec<Value>);

impl Frames {
    pub(super) fn of(recipe: &Recipe) -> Result<Self> {
        let mut player = Player::open_rendering(recipe, RenderMode::RgbArray)?;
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
    pub(super) fn are_repeated_by(&self, recipe: &Recipe) -> bool {
        Self::of(recipe).is_ok_and(|again| again.0 == self.0)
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

/// The first pixel that differs, if the old build draws here and both draw the same each time.
pub(super) fn difference(old: &Recipe, new: &Recipe) -> Option<Difference> {
    let was = Frames::of(old).ok()?;
    let is = match Frames::of(new) {
        Ok(is) => is,
        Err(error) => {
            let found = Mismatch::whole("drawn", format!("an error: {}", error.message()));
            return Some(Difference::new(None, "a frame", found));
        }
    };
    let difference = (0..).zip(was.0.iter().zip(&is.0)).find_map(|(step, (was, is))| {
        Some(Difference::new(Some(place(0, step)), "frame", mismatch(was, is, Tolerance::Exact)?))
    })?;
    (was.are_repeated_by(old) && is.are_repeated_by(new)).then_some(difference)
}
