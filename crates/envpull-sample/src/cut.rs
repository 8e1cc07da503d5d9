//! Takes a buffer's finished trajectories for a sample, and frees their rows.

use envpull_base::Result;

use super::assemble::{Assembly, Trajectory};
use super::buffer::PolicyBuffer;
use super::config::SamplerConfig;
use super::history::{AgentSlot, End, NONE, Next};
use super::pool::ArrayPool;
use super::{SampleBatch, names};

/// Takes the buffer's trajectories, but for those of the episodes that are to be `kept`, by
/// environment. Also gives the step of each one's last `new_obs`, if GAE will show a policy that.
pub fn cut(
    buffer: &mut PolicyBuffer,
    agents: usize,
    kept: Option<&[i64]>,
    pool: &ArrayPool,
    settings: &SamplerConfig,
) -> Result<(SampleBatch, Vec<i64>)> {
    let taken = |slot: usize, ends: &[End]| {
        let running = kept.map(|ids| ids[slot / agents]);
        ends.iter().take_while(|end| Some(end.episode) != running).count()
    };
    let mut trajectories =
        Vec::with_capacity(buffer.histories.iter().map(|history| history.ends.len()).sum());
    for (slot, history) in buffer.histories.iter().enumerate() {
        let (env, agent, mut start) = (slot / agents, slot % agents, 0);
        for end in &history.ends[..taken(slot, &history.ends)] {
            let turns = history.turns.get(start..end.turns).unwrap_or_default();
            trajectories.push(Trajectory { env, agent, rows: end.turns - start, turns, end });
            start = end.turns;
        }
    }
    let batch = Assembly::new(buffer, &trajectories, pool).finish(settings)?;
    let is_shown = settings.gae.is_some() && settings.wants(names::T);
    let next_ts = trajectories.iter().take_while(|_| is_shown).map(|it| it.end.next_t).collect();
    for (slot, history) in buffer.histories.iter_mut().enumerate() {
        let count = taken(slot, &history.ends);
        let turns = history.ends.drain(..count).next_back().map_or(0, |end| end.turns);
        history.turns.drain(..turns.min(history.turns.len()));
        history.ends.iter_mut().for_each(|end| end.turns -= turns);
    }
    if let Some(dense) = &mut buffer.dense {
        dense.steps = 0;
    }
    Ok((batch, next_ts))
}

/// Frees the rows that were cut, and renumbers the rest. `slots` are those of this buffer.
pub fn compact<'a>(buffer: &mut PolicyBuffer, slots: impl Iterator<Item = &'a mut AgentSlot>) {
    let open = slots.map(|slot| &mut slot.row).filter(|row| **row != NONE);
    let mut rows: Vec<&mut u32> = open.map(|row| &mut *row).collect();
    let count =
        rows.len() + buffer.histories.iter().map(|history| history.turns.len()).sum::<usize>();
    // Long episodes outlast many samples. Moving their rows only once as many others are free
    // keeps the cost of a row constant.
    if 2 * count > buffer.inputs.len() {
        return;
    }
    let mut finals = Vec::new();
    for history in &mut buffer.histories {
        rows.extend(history.turns.iter_mut().map(|turn| &mut turn.row));
        finals.extend(history.ends.iter_mut().map(|end| match &mut end.next {
            Next::Final(row) => row,
            Next::Input(_) => unreachable!("only agents that left stay behind with an end"),
        }));
    }
    let kept = renumber(rows);
    let answered = kept.partition_point(|&row| (row as usize) < buffer.outputs.len());
    buffer.inputs.retain(&kept);
    buffer.outputs.retain(&kept[..answered]);
    buffer.finals.retain(&renumber(finals));
}

/// Numbers distinct rows from zero in the same order, and gives their old numbers.
fn renumber(mut rows: Vec<&mut u32>) -> Vec<u32> {
    rows.sort_unstable();
    rows.into_iter().zip(0..).map(|(row, new)| std::mem::replace(row, new)).collect()
}
