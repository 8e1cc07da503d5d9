//! Whether a copy, or a checkpoint, goes on as its original does.

use std::time::{Duration, Instant};

use envpull_base::Result;

use super::compare::{Budget, Difference, moment_difference};
use super::player::{Moment, Player};
use super::values::Tolerance;

/// Where in an episode a copy is made.
const STARTS: [u32; 3] = [0, 3, 17];
/// For each of them.
const FUTURE: Budget = Budget { steps: 200, time: Duration::from_millis(300) };

/// The original plays on first, and then what `twin` has made of it, if anything, so that state
/// which they share shows too.
pub(super) fn first_difference(
    original: &mut Player,
    twin: impl Fn(&mut Player) -> Result<Option<Player>>,
) -> Result<Option<Difference>> {
    for start in STARTS {
        let mut moment = original.reset(start.into())?;
        while !moment.ended() && moment.step < start {
            moment = original.step()?;
        }
        let Some(mut copy) = twin(original)? else { return Ok(None) };
        let (began, mut future) = (Instant::now(), Vec::new());
        while !FUTURE.is_spent(future.len() as u32, began) {
            future.push(go_on(original)?);
        }
        for expected in future {
            let seen = go_on(&mut copy)?;
            if let Some(difference) = moment_difference(&copy, &expected, &seen, Tolerance::Exact) {
                return Ok(Some(difference));
            }
        }
    }
    Ok(None)
}

fn go_on(player: &mut Player) -> Result<Moment> {
    if player.is_over() { player.reset_unseeded() } else { player.step() }
}
