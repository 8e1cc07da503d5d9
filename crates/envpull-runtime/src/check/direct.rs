//! Holds what envpull gives against the same Python package played in a plain loop.

use envpull_base::text::brief;
use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::{Map, Value};

use crate::env::{Autoreset, Options, Recipe, Steps, VecEnv};

const STEPS: u32 = 100;

/// The first result of an episode that is not, to the bit and in its types, the package's own.
pub(super) fn first_difference(recipe: &Recipe) -> Result<Option<String>> {
    let options = Options::new().seed(0).unbatched(true).any_reward(true).no_time_limit();
    let mut envs = VecEnv::open(recipe, 1, &options.autoreset(Autoreset::Disabled))?;
    let unreadable = || Error::new(ErrorKind::Protocol, "the direct run's report is unreadable");
    let moments = recipe.play_directly(STEPS)?.to::<Vec<Vec<Value>>>().ok_or_else(unreadable)?;
    for (step, moment) in moments.into_iter().enumerate() {
        let [action, theirs @ ..] = <[Value; 5]>::try_from(moment).map_err(|_| unreadable())?;
        let steps = if step == 0 { envs.reset(0)? } else { envs.step_verbatim(&[action])? };
        let names = ["the observation", "the reward", "the ending", "the info"];
        let ours = results(steps, &theirs[0]);
        for (name, (ours, theirs)) in names.iter().zip(ours.iter().zip(&theirs)) {
            if !is_same(ours, theirs) {
                let (ours, theirs) = (brief(ours), brief(theirs));
                return Ok(Some(format!(
                    "at step {step} with seed 0, {name} is {theirs} when the package is called \
                     directly, and {ours} through envpull"
                )));
            }
        }
    }
    Ok(None)
}

/// The observation, reward, ending and info, in the form of the direct run's report.
fn results(steps: &Steps, direct_observation: &Value) -> [Value; 4] {
    let mut original = steps.original(0).unwrap_or_default();
    let mut observation = original.remove("observation").unwrap_or_else(|| steps.observation(0));
    let whole_reward = steps.reward_values().first().map(|entry| entry.1.clone());
    let mut reward =
        whole_reward.or(original.remove("reward")).unwrap_or(steps.rewards()[0].into());
    if let (Value::Map(all), Value::Map(present), [_, ..]) =
        (&observation, direct_observation, steps.agent_status())
    {
        let present = all.iter().filter(|(agent, _)| present.get(agent).is_some());
        observation = present.map(|(agent, own)| (agent, own.clone())).collect::<Map>().into();
        reward = steps.agent_rewards().to_vec().into();
    }
    let mut info = steps.infos().get(0);
    let whole_info = info.remove("").and_then(|entry| entry.untag("whole").cloned());
    [observation, reward, steps.ended(0).into(), whole_info.unwrap_or(info.into())]
}

/// Like `==`, but NaN is itself.
fn is_same(one: &Value, other: &Value) -> bool {
    let all = |one: &[Value], other: &[Value]| {
        one.len() == other.len() && one.iter().zip(other).all(|(one, other)| is_same(one, other))
    };
    match (one, other) {
        (Value::Float(one), Value::Float(other)) => one.to_bits() == other.to_bits(),
        (Value::List(one), Value::List(other)) | (Value::Tuple(one), Value::Tuple(other)) => {
            all(one, other)
        }
        (Value::Map(one), Value::Map(other)) => {
            let mut pairs = one.iter().zip(other.iter());
            one.len() == other.len() && pairs.all(|(a, b)| a.0 == b.0 && is_same(a.1, b.1))
        }
        (Value::Tagged(one), Value::Tagged(other)) => one.0 == other.0 && is_same(&one.1, &other.1),
        _ => one == other,
    }
}
