//! A few words about how a build plays, for a lock to keep.
//!
//! A sample reads `1 SPACES LIMIT EPISODE...`: its format, a hash of the spaces, the time limit and,
//! for each seed, `STEPS:ENDING:RETURN:OBSERVATIONS`. The last is a weighted sum and not a hash, so
//! that it can be compared with a tolerance. Format 1 also fixes how actions are drawn.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::compare::{DECLARED_RANDOM, Difference, Verdict, limit_of};
use super::player::Player;
use super::values::{ABSOLUTE_TOLERANCE, Mismatch, RELATIVE_TOLERANCE, each_number};
use crate::Result;
use crate::env::Recipe;

const FORMAT: &str = "1";
const SEEDS: u64 = 2;
/// Short, because a chaotic system makes much of a last digit.
const STEPS: u32 = 64;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Sample(String);

/// None for an environment that does not repeat itself.
pub(crate) fn sample(recipe: &Recipe) -> Result<Option<Sample>> {
    if recipe.spec.nondeterministic {
        return Ok(None);
    }
    let sample = Played::of(recipe)?.sample();
    Ok(Played::of(recipe)?.difference_from(&sample).is_none().then_some(sample))
}

impl Sample {
    pub(crate) fn compare(&self, recipe: &Recipe) -> Result<Verdict> {
        if self.0.split(' ').next() != Some(FORMAT) {
            return Ok(Verdict::NotComparable("a later envpull took its sample".into()));
        }
        if recipe.spec.nondeterministic {
            return Ok(Verdict::NotComparable(DECLARED_RANDOM.into()));
        }
        let played = Played::of(recipe)?;
        let Some(difference) = played.difference_from(self) else { return Ok(Verdict::Same) };
        Ok(match Played::of(recipe)?.difference_from(&played.sample()) {
            Some(own) => Verdict::NotComparable(format!("it does not repeat itself: {own}")),
            None => Verdict::Differs(difference),
        })
    }
}

struct Played {
    spaces: String,
    limit: String,
    episodes: Vec<Episode>,
}

struct Episode {
    steps: u32,
    ending: &'static str,
    rewards: Sum,
    observations: Sum,
}

impl Played {
    fn of(recipe: &Recipe) -> Result<Self> {
        let mut player = Player::open(recipe)?;
        let (description, mut hash) = (player.description(), Sha256::new());
        for space in [&description.observation_space, &description.action_space] {
            each_number(&space.to_value(), &mut |number| {
                hash.update((number as f32).to_le_bytes())
            });
        }
        let episodes = (0..SEEDS).map(|seed| Episode::play(&mut player, seed));
        let episodes = episodes.collect::<Result<_>>()?;
        Ok(Self { spaces: hex::encode(&hash.finalize()[..4]), limit: limit_of(recipe), episodes })
    }

    fn sample(&self) -> Sample {
        let episodes =
            self.episodes.iter().map(|Episode { steps, ending, rewards, observations }| {
                format!(" {steps}:{ending}:{}:{}", rewards.text(), observations.text())
            });
        Sample(format!("{FORMAT} {} {}{}", self.spaces, self.limit, episodes.collect::<String>()))
    }

    fn difference_from(&self, sample: &Sample) -> Option<Difference> {
        let mut words = sample.0.split([' ', ':']).skip(1);
        let mut next = |place: Option<&str>, field: &str, is: &str, sum: Option<&Sum>| {
            let was = words.next().unwrap_or("missing");
            let is_same =
                sum.map_or(was == is, |sum| was.parse().is_ok_and(|was| sum.is_near(was)));
            (!is_same)
                .then(|| Difference::new(place.map(Into::into), field, Mismatch::whole(was, is)))
        };
        let declared = next(None, "the hash of the spaces", &self.spaces, None)
            .or_else(|| next(None, "max_episode_steps", &self.limit, None));
        declared.or_else(|| {
            self.episodes.iter().enumerate().find_map(|(seed, episode)| {
                let place = format!("in the first {STEPS} steps of the episode with seed {seed}");
                let (place, Episode { steps, ending, rewards, observations }) =
                    (Some(&*place), episode);
                let observed = "a weighted sum of the observations";
                next(place, "the length", &steps.to_string(), None)
                    .or_else(|| next(place, "the ending", ending, None))
                    .or_else(|| next(place, "the total reward", &rewards.text(), Some(rewards)))
                    .or_else(|| next(place, observed, &observations.text(), Some(observations)))
            })
        })
    }
}

impl Episode {
    fn play(player: &mut Player, seed: u64) -> Result<Self> {
        const GOLDEN_RATIO: u32 = 0x9e37_79b9;
        let (mut rewards, mut observations) = (Sum::default(), Sum::default());
        // Weights from 1 to 2 that never repeat soon, so that order matters.
        let mut turn = 0u32;
        let mut weigh = |number: f64| {
            turn = turn.wrapping_add(GOLDEN_RATIO);
            observations.add(number * (1.0 + f64::from(turn) / f64::from(u32::MAX)));
        };
        let mut moment = player.reset(seed)?;
        loop {
            moment.observation.iter().flatten().for_each(|value| each_number(value, &mut weigh));
            // The agents' rewards may well cancel out in the total.
            moment.agents.iter().for_each(|(reward, _)| weigh(*reward));
            rewards.add(moment.reward);
            if moment.ended() || moment.step == STEPS {
                break;
            }
            moment = player.step()?;
        }
        let ending = match (moment.terminated, moment.truncated) {
            (true, _) => "terminated",
            (_, true) => "truncated",
            _ => "unfinished",
        };
        Ok(Self { steps: moment.step, ending, rewards, observations })
    }
}

#[derive(Default)]
struct Sum {
    total: f64,
    /// The sum of the terms' sizes, to which their rounding errors are in proportion.
    size: f64,
}

impl Sum {
    /// A term that is infinite or NaN would hide all the others, so it counts as 1.
    fn add(&mut self, term: f64) {
        let term = if term.abs() < f64::from(f32::MAX) { term } else { 1.0 };
        self.total += term;
        self.size += term.abs();
    }

    fn text(&self) -> String {
        (self.total as f32).to_string()
    }

    fn is_near(&self, other: f64) -> bool {
        (self.total - other).abs() <= ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * self.size
    }
}
