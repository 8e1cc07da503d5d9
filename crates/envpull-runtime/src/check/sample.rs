//! A few words about how a build plays, for a lock to keep. Users know them as its fingerprint.
//!
//! A sample reads `1 SPACES LIMIT EPISODE... frames:HASH`: its format, a hash of the spaces, the time
//! limit and, for each seed, `STEPS:ENDING:RETURN:OBSERVATIONS`. The last is a weighted sum and not a
//! hash, so that it can be compared with a tolerance. The format also fixes how actions are drawn:
//! 1 from the whole space, and 2 among the legal ones, for a package that tells which those are.
//! The return of vector or dict rewards is a weighted sum too, in brackets.
//! Readers pass over words that they do not know, and the earliest samples have no `frames`.

use std::collections::{BTreeMap, HashSet};
use std::panic::resume_unwind;
use std::thread;

use envpull_base::machine::cpus;
use envpull_base::{Progress, Result};
use envpull_package::spec::entry_point;
use envpull_sdk::RenderMode;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::compare::{DECLARED_RANDOM, Difference, Verdict, limit_of};
use super::frames::Frames;
use super::player::{Moves, Player};
use super::values::{ABSOLUTE_TOLERANCE, Mismatch, RELATIVE_TOLERANCE, each_number};
use crate::backend::Code;
use crate::env::Recipe;

/// How many of a package's ids are sampled. Each interpreted one costs several starts of a worker.
const SAMPLED_IDS: usize = 64;
const SAMPLED_INTERPRETED_IDS: usize = 4;
const FRAMES: &str = "frames:";
/// The hash where nothing is drawn, or not the same each time and on each machine.
const NO_FRAMES: &str = "none";
const FORMATS: [(&str, Moves); 2] = [("1", Moves::Blind), ("2", Moves::Legal)];
const SEEDS: u64 = 2;
/// Short, because a chaotic system makes much of a last digit.
const STEPS: u32 = 64;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LockSample(String);

/// Samples of some of a package's ids, with one of each entry point before the rest.
pub fn take_samples(
    recipes: &[Recipe],
    progress: &Progress,
) -> Result<BTreeMap<String, LockSample>> {
    let is_interpreted = recipes.iter().any(|recipe| recipe.program.is_dynamic());
    let (mut chosen, mut entries): (Vec<_>, _) = (recipes.iter().collect(), HashSet::new());
    chosen.sort_by_key(|recipe| &recipe.spec.id);
    let (first, rest): (Vec<_>, Vec<_>) =
        chosen.into_iter().partition(|recipe| entries.insert(entry_point(&recipe.spec.entry)));
    let count = if is_interpreted { SAMPLED_INTERPRETED_IDS } else { SAMPLED_IDS };
    let chosen: Vec<_> = first.into_iter().chain(rest).take(count).collect();
    let mut taken = Vec::new();
    // Most of the time goes to starting workers, which can start side by side.
    for group in chosen.chunks(cpus().clamp(1, SAMPLED_INTERPRETED_IDS)) {
        progress.check_interrupt()?;
        group.iter().for_each(|recipe| progress.stage("Fingerprinting", &recipe.spec.id));
        thread::scope(|scope| {
            let threads: Vec<_> =
                group.iter().map(|it| scope.spawn(|| LockSample::of(it))).collect();
            let joined = threads.into_iter().map(|thread| thread.join());
            taken.extend(joined.map(|it| it.unwrap_or_else(|panic| resume_unwind(panic))));
        });
    }
    let mut samples = BTreeMap::new();
    for (recipe, sample) in chosen.into_iter().zip(taken) {
        let id = &recipe.spec.id;
        match sample {
            Ok(Some(sample)) => drop(samples.insert(id.clone(), sample)),
            Ok(None) => progress.warn(format!(
                "{id} does not repeat itself, so it is not comparable and the lock keeps no \
                 fingerprint of it"
            )),
            Err(error) => {
                progress
                    .warn(format!("the lock keeps no fingerprint of {id}: {}", error.message()));
            }
        }
    }
    Ok(samples)
}

impl LockSample {
    /// None for an environment that does not repeat itself.
    fn of(recipe: &Recipe) -> Result<Option<Self>> {
        if recipe.spec.nondeterministic {
            return Ok(None);
        }
        let played = Played::of(recipe, Moves::Legal)?;
        let (sample, moves) = (played.sample(), played.moves);
        if Played::of(recipe, moves)?.difference_from(&sample).is_some() {
            return Ok(None);
        }
        let is_portable = !matches!(&recipe.program.code, Code::Interpreted(it) if it.has_opengl());
        let frames =
            (played.draws && is_portable).then(|| Frames::of(recipe, moves).ok()).flatten();
        let hash =
            frames.filter(|frames| frames.are_repeated_by(recipe, moves)).map(|it| it.hash());
        Ok(Some(Self(format!("{} {FRAMES}{}", sample.0, hash.as_deref().unwrap_or(NO_FRAMES)))))
    }

    pub fn compare(&self, recipe: &Recipe) -> Result<Verdict> {
        let format = self.0.split(' ').next();
        let Some((_, moves)) = FORMATS.into_iter().find(|it| Some(it.0) == format) else {
            return Ok(Verdict::NotComparable("a later envpull took its fingerprint".into()));
        };
        if recipe.spec.nondeterministic {
            return Ok(Verdict::NotComparable(DECLARED_RANDOM.into()));
        }
        let played = Played::of(recipe, moves)?;
        let Some(difference) = played.difference_from(self) else {
            return Ok(self.compare_frames(recipe, played.draws, moves));
        };
        Ok(match Played::of(recipe, moves)?.difference_from(&played.sample()) {
            Some(own) => Verdict::NotComparable(format!("it does not repeat itself: {own}")),
            None => Verdict::Differs(difference),
        })
    }

    fn compare_frames(&self, recipe: &Recipe, draws: bool, moves: Moves) -> Verdict {
        let Some(was) = self.frames().filter(|hash| *hash != NO_FRAMES) else {
            return Verdict::Same;
        };
        let differs = |is: &str| {
            Verdict::Differs(Difference::new(
                None,
                "the hash of the frames",
                Mismatch::whole(was, is),
            ))
        };
        match draws.then(|| Frames::of(recipe, moves)) {
            None => differs(NO_FRAMES),
            Some(Ok(frames)) if frames.hash() == was => Verdict::Same,
            Some(Ok(frames)) if frames.are_repeated_by(recipe, moves) => differs(&frames.hash()),
            Some(Ok(_)) => Verdict::NotComparable("its frames do not repeat themselves".into()),
            Some(Err(error)) => Verdict::NotComparable(format!(
                "it plays as the lock recorded, but draws nothing here: {}",
                error.message()
            )),
        }
    }

    fn frames(&self) -> Option<&str> {
        self.0.split(' ').find_map(|word| word.strip_prefix(FRAMES))
    }

    /// Whether it was taken by an envpull that still approximated what Python packages gave.
    pub fn is_approximate(&self) -> bool {
        self.frames().is_none()
    }
}

struct Played {
    /// Blind, if that gives the same actions, since every envpull can then compare the sample.
    moves: Moves,
    spaces: String,
    limit: String,
    episodes: Vec<Opening>,
    draws: bool,
}

/// The first steps of an episode.
struct Opening {
    steps: u32,
    ending: &'static str,
    rewards: WeightedSum,
    observations: WeightedSum,
}

impl Played {
    fn of(recipe: &Recipe, moves: Moves) -> Result<Self> {
        let mut player = Player::open(recipe)?;
        player.moves = moves;
        let (description, mut hash) = (player.description(), Sha256::new());
        for space in [&description.observation_space, &description.action_space] {
            each_number(&space.to_value(), &mut |number| {
                hash.update((number as f32).to_le_bytes())
            });
        }
        let draws = description.render_modes.contains(&RenderMode::RgbArray);
        let episodes = (0..SEEDS).map(|seed| Opening::play(&mut player, seed));
        let episodes = episodes.collect::<Result<_>>()?;
        Ok(Self {
            moves: if player.was_guided { Moves::Legal } else { Moves::Blind },
            spaces: hex::encode(&hash.finalize()[..4]),
            limit: limit_of(recipe),
            episodes,
            draws,
        })
    }

    fn sample(&self) -> LockSample {
        let episodes =
            self.episodes.iter().map(|Opening { steps, ending, rewards, observations }| {
                format!(" {steps}:{ending}:{}:{}", rewards.text(), observations.text())
            });
        let (format, _) = FORMATS[usize::from(self.moves == Moves::Legal)];
        LockSample(format!(
            "{format} {} {}{}",
            self.spaces,
            self.limit,
            episodes.collect::<String>()
        ))
    }

    fn difference_from(&self, sample: &LockSample) -> Option<Difference> {
        let mut words = sample.0.split([' ', ':']).skip(1);
        let mut next = |place: Option<&str>, field: &str, is: &str, sum: Option<&WeightedSum>| {
            let was = words.next().unwrap_or("missing");
            let is_same = sum.map_or(was == is, |sum| sum.is_near(was));
            (!is_same)
                .then(|| Difference::new(place.map(Into::into), field, Mismatch::whole(was, is)))
        };
        let declared = next(None, "the hash of the spaces", &self.spaces, None)
            .or_else(|| next(None, "max_episode_steps", &self.limit, None));
        declared.or_else(|| {
            self.episodes.iter().enumerate().find_map(|(seed, episode)| {
                let place = format!("in the first {STEPS} steps of the episode with seed {seed}");
                let (place, Opening { steps, ending, rewards, observations }) =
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

impl Opening {
    fn play(player: &mut Player, seed: u64) -> Result<Self> {
        let (mut rewards, mut observations) = (WeightedSum::default(), WeightedSum::default());
        let mut moment = player.reset(seed)?;
        loop {
            let mut weigh = |number| observations.weigh(number);
            moment.observation.iter().flatten().for_each(|value| each_number(value, &mut weigh));
            if let Some(whole) = &moment.whole_observation {
                // Its numbers in the declared form would be another result.
                weigh(1.0);
                each_number(whole, &mut weigh);
            }
            // The agents' rewards may well cancel out in the total.
            moment.agents.iter().for_each(|(reward, _)| weigh(*reward));
            match &moment.whole_reward {
                Some(whole) => each_number(whole, &mut |part| rewards.weigh(part)),
                None => rewards.add(moment.reward),
            }
            rewards.has_parts |= moment.whole_reward.is_some();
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
struct WeightedSum {
    total: f64,
    /// The sum of the terms' sizes, to which their rounding errors are in proportion.
    size: f64,
    turn: u32,
    /// Whether it is of rewards that are not one number, which its text shows with brackets.
    has_parts: bool,
}

impl WeightedSum {
    /// Adds a term with a weight from 1 to 2 that will not repeat soon, so that order matters.
    fn weigh(&mut self, number: f64) {
        const GOLDEN_RATIO: u32 = 0x9e37_79b9;
        self.turn = self.turn.wrapping_add(GOLDEN_RATIO);
        self.add(number * (1.0 + f64::from(self.turn) / f64::from(u32::MAX)));
    }

    /// A term that is infinite or NaN would hide all the others, so it counts as 1.
    fn add(&mut self, term: f64) {
        let term = if term.abs() < f64::from(f32::MAX) { term } else { 1.0 };
        self.total += term;
        self.size += term.abs();
    }

    fn text(&self) -> String {
        let total = self.total as f32;
        if self.has_parts { format!("[{total}]") } else { total.to_string() }
    }

    fn is_near(&self, text: &str) -> bool {
        let margin = ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * self.size;
        let other = text.trim_matches(['[', ']']).parse::<f64>();
        text.starts_with('[') == self.has_parts
            && other.is_ok_and(|it| (self.total - it).abs() <= margin)
    }
}
