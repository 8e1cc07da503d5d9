//! Holds a port against its original: the same seeds and actions must give the same results.

use envpull_base::{Error, ErrorKind, Progress, Result};
use envpull_sdk::{AgentStatus, DType, Map, RenderMode, Rng, Space, Value};

use super::finding::{Finding, Rule};
use super::player::{PATIENCE, place};
use super::values::{Mismatch, Tolerance, mismatch};
use crate::env::{Autoreset, Batch, Options, Recipe, VecEnv};

/// An episode that has not ended by then gives way to the next.
const LONGEST_EPISODE: u32 = 10_000;

/// How much is compared, and how closely.
#[derive(Clone, Copy, Debug)]
pub struct Scrutiny {
    steps: u64,
    frames: bool,
    rounding: bool,
}

impl Default for Scrutiny {
    fn default() -> Self {
        Self { steps: 10_000, frames: false, rounding: false }
    }
}

impl Scrutiny {
    /// How many steps are played: 10,000 by default, and at least one.
    pub fn steps(self, steps: u64) -> Self {
        Self { steps: steps.max(1), ..self }
    }

    /// Whether the pixels after every step count too.
    pub fn frames(self, frames: bool) -> Self {
        Self { frames, ..self }
    }

    /// Whether floats may differ as another maths library makes them.
    pub fn rounding(self, rounding: bool) -> Self {
        Self { rounding, ..self }
    }
}

/// The first thing that `port` gives otherwise than `original`. It is an error if that cannot play.
pub fn against(
    port: &Recipe,
    original: &Recipe,
    scrutiny: Scrutiny,
    progress: &Progress,
) -> Result<Option<Finding>> {
    let mut options = Options::new().timeout(PATIENCE).isolate(true).autoreset(Autoreset::Disabled);
    options = options.seed(0).unbatched(true).any_reward(true);
    if scrutiny.frames {
        options = options.render_mode(RenderMode::RgbArray);
    }
    let (ours, theirs) = (VecEnv::open(port, 1, &options)?, VecEnv::open(original, 1, &options)?);
    let mut pair = Contestants { ours, theirs, scrutiny };
    let difference = match pair.in_settings() {
        None => pair.in_play(progress)?,
        found => found,
    };
    Ok(difference.map(|Mismatch { path, old, new }| {
        // Whole numbers were compared as floats.
        let [old, new] = [&old, &new].map(|it| it.strip_suffix(".0").unwrap_or(it));
        let message = format!("{path} is {new}, and {old} in {}", original.spec.id);
        Finding::broken(Some(&port.spec.id), Rule::Against, message)
    }))
}

struct Contestants {
    ours: VecEnv,
    theirs: VecEnv,
    scrutiny: Scrutiny,
}

impl Contestants {
    fn tolerance(&self) -> Tolerance {
        if self.scrutiny.rounding { Tolerance::Rounding } else { Tolerance::Exact }
    }

    fn in_settings(&self) -> Option<Mismatch> {
        let [ours, theirs] = [&self.ours, &self.theirs].map(VecEnv::description);
        let in_space = |name, ours, theirs| Some(self.in_space(ours, theirs)?.under(name));
        let in_limit = || {
            // An environment with no limit may count its steps itself, which only play can show.
            let (ours, theirs) =
                self.ours.spec().max_episode_steps.zip(self.theirs.spec().max_episode_steps)?;
            (ours != theirs).then(|| Mismatch::whole(theirs, ours).under("max_episode_steps"))
        };
        in_space("observation_space", &ours.observation_space, &theirs.observation_space)
            .or_else(|| in_space("action_space", &ours.action_space, &theirs.action_space))
            .or_else(in_limit)
    }

    fn in_space(&self, ours: &Space, theirs: &Space) -> Option<Mismatch> {
        let whole = || Some(Mismatch::whole(theirs, ours));
        match (ours, theirs) {
            // A package's own kind of space is known by its name alone, so its values must do.
            (Space::Custom { .. }, _) | (_, Space::Custom { .. }) => None,
            (Space::Dict(ours), Space::Dict(theirs)) if ours.len() == theirs.len() => {
                ours.iter().find_map(|(key, ours)| match theirs.iter().find(|it| it.0 == *key) {
                    Some((_, theirs)) => {
                        Some(self.in_space(ours, theirs)?.under(&format!(".{key}")))
                    }
                    None => whole(),
                })
            }
            (Space::Tuple(ours), Space::Tuple(theirs)) if ours.len() == theirs.len() => {
                ours.iter().zip(theirs).enumerate().find_map(|(at, (ours, theirs))| {
                    Some(self.in_space(ours, theirs)?.under(&format!("[{at}]")))
                })
            }
            (Space::Box { shape, low, high, .. }, Space::Box { low: least, high: most, .. })
                if ours.layout() == theirs.layout() =>
            {
                // A bound may be one number for all elements.
                let count = if shape.contains(&0) { 0 } else { shape.iter().product() };
                [("low", low, least), ("high", high, most)].into_iter().find_map(|(side, a, b)| {
                    (0..count).find_map(|at| {
                        let [ours, theirs] = [a, b].map(|it| it.float_at(at % it.len()).into());
                        Some(
                            mismatch(&theirs, &ours, self.tolerance())?
                                .under(&format!(".{side}[{at}]")),
                        )
                    })
                })
            }
            _ if ours == theirs => None,
            _ => whole(),
        }
    }

    /// Each seed starts two episodes. The second is not seeded again, so it also shows whether the
    /// first drew as many random numbers as the original's did.
    fn in_play(&mut self, progress: &Progress) -> Result<Option<Mismatch>> {
        let mut actions = Batch::new(&self.theirs.description().action_space, 1)?;
        let (mut rng, mut played) = (Rng::new(u64::MAX), 0);
        for (seed, is_first) in (0..).flat_map(|seed| [(seed, true), (seed, false)]) {
            for step in 0..=LONGEST_EPISODE {
                if played == self.scrutiny.steps {
                    return Ok(None);
                }
                let found = if step == 0 {
                    self.after(|envs| envs.reset(is_first.then_some(seed)).map(drop))
                } else {
                    played += 1;
                    self.theirs.sample_actions(&mut actions, &mut rng)?;
                    self.after(|envs| envs.step(vec![actions.get(0)]).map(drop))
                };
                let place = || match (is_first, step) {
                    (true, _) => place(seed, step),
                    (false, 0) => format!("at the reset that follows the episode with seed {seed}"),
                    _ => format!(
                        "at step {step} of the episode that follows the one with seed {seed}"
                    ),
                };
                if let Some(found) = found.map_err(|error: Error| error.context(place()))? {
                    return Ok(Some(found.under(&format!("{}, ", place()))));
                }
                if played % 256 == 0 {
                    progress.check_interrupt()?;
                    progress.advance(played, Some(self.scrutiny.steps), "steps");
                }
                if self.theirs.last().ended(0) {
                    break;
                }
            }
        }
        Ok(None)
    }

    /// Makes the same `call` of both, and compares what they then show.
    fn after(&mut self, call: impl Fn(&mut VecEnv) -> Result<()>) -> Result<Option<Mismatch>> {
        let draws = self.scrutiny.frames;
        let results_of = |envs: &mut VecEnv| call(envs).and_then(|()| results(envs, draws));
        let theirs = results_of(&mut self.theirs)?;
        let ours = match results_of(&mut self.ours) {
            Err(error) if error.kind() != ErrorKind::Interrupted => {
                let ours = format!("an error ({})", error.message());
                return Ok(Some(Mismatch::whole("a result", ours).under("the outcome")));
            }
            ours => ours?,
        };
        Ok(theirs.iter().zip(ours.iter()).find_map(|((name, theirs), (_, ours))| {
            Some(mismatch(theirs, ours, self.tolerance())?.under(name))
        }))
    }
}

/// What the last call gave, by name.
fn results(envs: &mut VecEnv, draws: bool) -> Result<Map> {
    let frame = draws.then(|| envs.render(0)).transpose()?;
    let (last, names) = (envs.last(), &envs.description().agents);
    let (mut observation, mut agents) = (last.observation(0), Map::new());
    for ((name, &status), &reward) in
        names.iter().zip(last.agent_status()).zip(last.agent_rewards())
    {
        // An absent agent's columns hold whatever was there before.
        if let (Value::Map(all), false) = (&mut observation, status.has(AgentStatus::PRESENT)) {
            all.remove(name);
        }
        let flags = [
            ("acts", AgentStatus::ACTS),
            ("terminated", AgentStatus::TERMINATED),
            ("truncated", AgentStatus::TRUNCATED),
        ];
        let flags = Map::from_iter(flags.map(|(key, flag)| (key, status.has(flag))));
        agents.insert(name, flags.with("reward", reward));
    }
    let reward = last.reward_values().first().map(|entry| entry.1.clone());
    let results = [
        ("observation", observation),
        ("agents", agents.into()),
        ("reward", reward.unwrap_or(last.rewards()[0].into())),
        ("terminated", last.terminated()[0].into()),
        ("truncated", last.truncated()[0].into()),
        ("info", last.infos().get(0).into()),
        ("frame", frame.into()),
    ];
    Ok(results.into_iter().map(|(name, value)| (name, plain(value))).collect())
}

/// Without what only Python tells apart: the order of a dict, and the types of equal numbers.
fn plain(value: Value) -> Value {
    const EXACT: u64 = 1 << f64::MANTISSA_DIGITS;
    match value {
        Value::Int(number) if number.unsigned_abs() <= EXACT => Value::Float(number as f64),
        Value::Array(one) if one.shape().is_empty() => match one.dtype() {
            DType::Bool => Value::Bool(one.integer_at(0) != 0),
            dtype if dtype.is_float() => one.float_at(0).into(),
            _ => i64::try_from(one.integer_at(0)).map_or(one.into(), |it| plain(it.into())),
        },
        Value::List(items) => Value::List(items.into_iter().map(plain).collect()),
        Value::Tuple(items) => Value::Tuple(items.into_iter().map(plain).collect()),
        Value::Map(map) => {
            let mut entries: Vec<_> = map.into_iter().map(|(key, it)| (key, plain(it))).collect();
            entries.sort_by(|one, other| one.0.cmp(&other.0));
            Map::from_iter(entries).into()
        }
        other => other,
    }
}
