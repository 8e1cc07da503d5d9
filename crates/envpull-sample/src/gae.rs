//! Generalised advantage estimation (Schulman et al., 2015).

use envpull_base::Result;
use envpull_runtime::env::Column;
use envpull_sdk::Array;

use super::failure::unfit;
use super::inference::Inference;
use super::names::{self, ADVANTAGES, REWARDS, TERMINATEDS, VALUE_TARGETS, VF_PREDS};
use super::policy_map::NamedPolicy;
use super::{SampleBatch, rows};

/// Adds `advantages` and `value_targets` to a batch of `named`'s. `next_ts` is as `cut` gives it.
pub fn add_advantages(
    batch: &mut SampleBatch,
    next_ts: &[i64],
    inference: &mut Inference,
    named: &mut NamedPolicy,
    (gamma, lambda): (f64, f64),
) -> Result<()> {
    let values = values(batch, named)?;
    let (rewards, terminateds) = (batch.slice::<f32>(REWARDS)?, batch.slice::<u8>(TERMINATEDS)?);
    let lasts = || batch.ends.iter().map(|end| end - 1);
    let goes_on = |last: usize| terminateds[last] == 0;
    let unfinished: Vec<_> =
        lasts().filter(|&last| goes_on(last)).map(|last| last as u32).collect();
    let next_ts = lasts().zip(next_ts).filter(|pair| goes_on(pair.0)).map(|pair| *pair.1);
    let mut futures =
        value_what_follows(batch, &unfinished, next_ts, inference, named)?.into_iter();

    let (mut advantages, mut targets) = (vec![0.0; batch.rows()], vec![0.0; batch.rows()]);
    for trajectory in batch.trajectories() {
        let future = if goes_on(trajectory.end - 1) { futures.next() } else { None };
        let (mut next_value, mut advantage) = (future.unwrap_or(0.0), 0.0);
        for row in trajectory.rev() {
            let surprise = f64::from(rewards[row]) + gamma * next_value - values[row];
            advantage = surprise + gamma * lambda * advantage;
            (advantages[row], targets[row]) = (advantage as f32, (advantage + values[row]) as f32);
            next_value = values[row];
        }
    }
    batch.insert(ADVANTAGES, Array::vector(&advantages))?;
    batch.insert(VALUE_TARGETS, Array::vector(&targets))
}

/// The policy's value of the turn after each of the rows `lasts`.
fn value_what_follows(
    batch: &SampleBatch,
    lasts: &[u32],
    mut next_ts: impl Iterator<Item = i64>,
    inference: &mut Inference,
    named: &mut NamedPolicy,
) -> Result<Vec<f64>> {
    if lasts.is_empty() {
        return Ok(Vec::new());
    }
    inference.resize(lasts.len())?;
    for (name, column) in &mut inference.inputs.columns {
        let source = match name.as_str() {
            names::OBS => names::NEW_OBS.into(),
            names::PREV_ACTIONS => names::ACTIONS.into(),
            names::PREV_REWARDS => REWARDS.into(),
            other => other.replace(names::STATE_IN, names::STATE_OUT),
        };
        let source = batch.get(&source).expect("a batch has a column for each input");
        rows::gather(column.columns_mut(), 0, source.columns(), lasts);
        if name == names::T {
            let times = column.as_mut_slice::<i64>().into_iter().flatten();
            times.zip(&mut next_ts).for_each(|(t, next)| *t = next);
        }
    }
    values(inference.call(named)?, named)
}

fn values(batch: &SampleBatch, named: &NamedPolicy) -> Result<Vec<f64>> {
    match batch.get(VF_PREDS).map(|column| column.columns()) {
        Some([Column::Array(array)]) if array.len() == batch.rows() => {
            Ok((0..array.len()).map(|row| array.float_at(row)).collect())
        }
        _ => Err(unfit(format!(
            "`gae` needs policy {:?} to give {VF_PREDS:?}, one number for each row",
            named.name
        ))),
    }
}
