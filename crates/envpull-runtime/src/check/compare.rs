//! Plays two builds side by side. This samples their behaviour, and proves nothing.

use std::fmt;
use std::time::{Duration, Instant};

use envpull_base::{Error, ErrorKind, Progress, Result};
use envpull_sdk::{AgentStatus, RenderMode, Value};

use super::frames::Frames;
use super::player::{Moment, Moves, Player, field_name, place};
use super::values::{Mismatch, Tolerance, mismatch};
use crate::env::Recipe;

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Same,
    /// Why there is no telling.
    NotComparable(String),
    Differs(Difference),
}

impl Verdict {
    /// The difference, if `id` has one. That there is no telling is a warning.
    pub fn difference(self, id: &str, progress: &Progress) -> Option<Difference> {
        match self {
            Self::Same => {}
            Self::NotComparable(why) => progress.warn(format!("{id} is not comparable: {why}")),
            Self::Differs(difference) => return Some(difference),
        }
        None
    }
}

/// The first thing that differs.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// Such as "at step 3 of the episode with seed 0"; none for a space or a limit.
    pub(super) place: Option<String>,
    pub(super) field: String,
    pub(super) old: String,
    pub(super) new: String,
}

impl Difference {
    pub(super) fn new(place: Option<String>, field: &str, found: Mismatch) -> Self {
        Self { place, field: format!("{field}{}", found.path), old: found.old, new: found.new }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { place, field, old, new } = self;
        place.iter().try_for_each(|place| write!(formatter, "{place}, "))?;
        write!(formatter, "{field} was {old} and is now {new}")
    }
}

/// How much is played: all of `steps`, or as many as fit in `time` but at least `LEAST_STEPS`.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub(super) steps: u32,
    pub(super) time: Duration,
}

impl Budget {
    const LEAST_STEPS: u32 = 100;
    const EPISODE_STEPS: u32 = 1_000;
    const USUAL: Self = Self { steps: 4_000, time: Duration::from_secs(3) };

    pub(super) fn is_spent(self, played: u32, start: Instant) -> bool {
        played >= self.steps || (played >= Self::LEAST_STEPS && start.elapsed() > self.time)
    }
}

pub(super) const DECLARED_RANDOM: &str = "it is declared nondeterministic";

/// Plays for no longer than `time`, once the least number of steps is done.
pub(super) fn compare(old: &Recipe, new: &Recipe, time: Duration) -> Result<Verdict> {
    let mut new_player = Player::open(new)?;
    let mut old_player = match Player::open(old) {
        Ok(player) => player,
        Err(error) => return old_build_fails(error),
    };
    if let Some(difference) = space_difference([&old_player, &new_player]) {
        return Ok(Verdict::Differs(difference));
    }
    // Where play cannot show that other settings mean the same, they are a change.
    let by_settings =
        |why| settings_difference(old, new).map_or(Verdict::NotComparable(why), Verdict::Differs);
    if old.spec.nondeterministic || new.spec.nondeterministic {
        return Ok(by_settings(DECLARED_RANDOM.into()));
    }
    let draws = old_player.description().render_modes.contains(&RenderMode::RgbArray);
    let budget = Budget { time: time.min(Budget::USUAL.time), ..Budget::USUAL };
    let players = [&mut old_player, &mut new_player];
    let (difference, played) = match side_by_side(players, budget, Tolerance::Rounding) {
        Ok(None) => {
            drop((old_player, new_player));
            let drawn = draws.then(|| first_other_pixel(old, new)).flatten();
            return Ok(drawn.map_or(Verdict::Same, Verdict::Differs));
        }
        Ok(Some(found)) => found,
        Err(error) => return old_build_fails(error),
    };
    drop((old_player, new_player));

    // Chance must not be taken for a change.
    let steps = (2 * played).max(Budget::USUAL.steps / 4);
    for (recipe, which) in [(old, "old"), (new, "new")] {
        let players = [&mut Player::open(recipe)?, &mut Player::open(recipe)?];
        let budget = Budget { steps, time: 2 * Budget::USUAL.time };
        if let Ok(Some((own, _))) = side_by_side(players, budget, Tolerance::Rounding) {
            return Ok(by_settings(format!("the {which} build does not repeat itself: {own}")));
        }
    }
    Ok(Verdict::Differs(difference))
}

fn old_build_fails(error: Error) -> Result<Verdict> {
    if error.kind() == ErrorKind::Interrupted {
        return Err(error);
    }
    Ok(Verdict::NotComparable(format!("the old build does not play: {}", error.message())))
}

fn space_difference(players: [&Player; 2]) -> Option<Difference> {
    let [old, new] = players.map(Player::description);
    let spaces = [
        ("the observation space", &old.observation_space, &new.observation_space),
        ("the action space", &old.action_space, &new.action_space),
    ];
    for (field, was, is) in spaces {
        if let Some(found) = mismatch(&was.to_value(), &is.to_value(), Tolerance::Rounding) {
            // A long space is printed in part, which may hide the change.
            let reads_alike = was.to_string() == is.to_string();
            let found = if reads_alike { found } else { Mismatch::whole(was, is) };
            return Some(Difference::new(None, field, found));
        }
    }
    None
}

/// What an environment is made from. Such a change may mean nothing, as when a kwarg is renamed.
pub(super) fn settings_difference(old: &Recipe, new: &Recipe) -> Option<Difference> {
    let [was, is] = [old, new].map(|Recipe { spec, .. }| {
        let mut kwargs: Vec<_> = spec.kwargs.iter().map(|(key, it)| (key, it.clone())).collect();
        kwargs.sort_by_key(|kwarg| kwarg.0);
        let wrappers = spec.wrappers.iter().map(|it| it.to_string().into()).collect();
        [
            spec.entry.as_str().into(),
            Value::Map(kwargs.into_iter().collect()),
            Value::List(wrappers),
        ]
    });
    ["entry", "kwargs", "wrappers"].into_iter().zip(was.iter().zip(&is)).find_map(
        |(field, (was, is))| {
            Some(Difference::new(None, field, mismatch(was, is, Tolerance::Exact)?))
        },
    )
}

pub(super) fn limit_difference(old: &Recipe, new: &Recipe) -> Option<Difference> {
    let [was, is] = [old, new].map(limit_of);
    (was != is).then(|| Difference::new(None, "max_episode_steps", Mismatch::whole(was, is)))
}

pub(super) fn limit_of(recipe: &Recipe) -> String {
    recipe.spec.max_episode_steps.map_or("none".into(), |limit| limit.to_string())
}

/// The first difference, and how many steps it took. It is an error if the first player fails.
pub(super) fn side_by_side(
    [old, new]: [&mut Player; 2],
    budget: Budget,
    tolerance: Tolerance,
) -> Result<Option<(Difference, u32)>> {
    let (start, mut played) = (Instant::now(), 0);
    for seed in 0.. {
        for step in 0..=Budget::EPISODE_STEPS {
            let advance = |it: &mut Player| if step == 0 { it.reset(seed) } else { it.step() };
            let was = advance(old)?;
            let difference = match advance(new) {
                Ok(is) => moment_difference(old, &was, &is, tolerance),
                Err(error) => {
                    let found =
                        Mismatch::whole("a result", format!("an error: {}", error.message()));
                    Some(Difference::new(Some(was.place()), "the outcome", found))
                }
            };
            played += 1;
            if difference.is_some() || budget.is_spent(played, start) {
                return Ok(difference.map(|difference| (difference, played)));
            }
            if old.is_over() || new.is_over() {
                break;
            }
        }
    }
    Ok(None)
}

pub(super) fn moment_difference(
    player: &Player,
    old: &Moment,
    new: &Moment,
    tolerance: Tolerance,
) -> Option<Difference> {
    let differs = |field: &dyn Fn() -> String, was: &Value, is: &Value| {
        let found = mismatch(was, is, tolerance)?;
        Some(Difference::new(Some(old.place()), &field(), found))
    };
    let mut observations = player.leaves.iter().zip(old.observation.iter().zip(&new.observation));
    let observed = observations
        .find_map(|(leaf, (was, is))| differs(&|| field_name(leaf), was.as_ref()?, is.as_ref()?));
    let mut agents = player.description().agents.iter().zip(old.agents.iter().zip(&new.agents));
    let of_agent = agents.find_map(|(agent, (was, is))| {
        differs(&|| format!("the reward of {agent}"), &was.0.into(), &is.0.into()).or_else(|| {
            differs(&|| format!("the state of {agent}"), &state(was.1).into(), &state(is.1).into())
        })
    });
    let whole = |field: &str, was: &Option<Value>, is: &Option<Value>| match (was, is) {
        (Some(was), Some(is)) => differs(&|| field.into(), was, is),
        _ => None,
    };
    observed
        .or_else(|| whole("observation", &old.whole_observation, &new.whole_observation))
        .or_else(|| whole("reward", &old.whole_reward, &new.whole_reward))
        .or_else(|| differs(&|| "the form".into(), &old.form().into(), &new.form().into()))
        .or(of_agent)
        .or_else(|| differs(&|| "reward".into(), &old.reward.into(), &new.reward.into()))
        .or_else(|| {
            differs(&|| "terminated".into(), &old.terminated.into(), &new.terminated.into())
        })
        .or_else(|| differs(&|| "truncated".into(), &old.truncated.into(), &new.truncated.into()))
}

fn state(status: AgentStatus) -> &'static str {
    let names = [
        (AgentStatus::TERMINATED, "terminated"),
        (AgentStatus::TRUNCATED, "truncated"),
        (AgentStatus::ACTS, "acting"),
        (AgentStatus::PRESENT, "waiting"),
    ];
    names.into_iter().find(|(flag, _)| status.has(*flag)).map_or("absent", |(_, name)| name)
}

/// The first pixel that differs, if the old build draws here and both draw the same each time.
fn first_other_pixel(old: &Recipe, new: &Recipe) -> Option<Difference> {
    let was = Frames::of(old, Moves::Legal).ok()?;
    let is = match Frames::of(new, Moves::Legal) {
        Ok(is) => is,
        Err(error) => {
            let found = Mismatch::whole("drawn", format!("an error: {}", error.message()));
            return Some(Difference::new(None, "a frame", found));
        }
    };
    let difference = (0..).zip(was.0.iter().zip(&is.0)).find_map(|(step, (was, is))| {
        Some(Difference::new(Some(place(0, step)), "frame", mismatch(was, is, Tolerance::Exact)?))
    })?;
    (was.are_repeated_by(old, Moves::Legal) && is.are_repeated_by(new, Moves::Legal))
        .then_some(difference)
}
