//! Sorts a lane's finished rows into a training batch, and frees them.

use super::builder::Settings;
use super::lane::Lane;
use super::names::{self, INFOS, NEW_OBS, OBS, REWARDS, TERMINATEDS, TRUNCATEDS};
use super::track::{End, NONE, Next, Seat, Turn};
use super::{SampleBatch, rows};
use crate::{Batch, DType, Element, Result};

/// A trajectory that goes into the batch.
struct Trajectory<'a> {
    env: usize,
    agent: usize,
    turns: &'a [Turn],
    end: End,
}

/// Takes the lane's trajectories, but for those of the episodes that are to be `kept`, by
/// environment.
pub fn cut(
    lane: &mut Lane,
    agents: usize,
    kept: Option<&[i64]>,
    settings: &Settings,
) -> Result<SampleBatch> {
    let taken = |seat: usize, ends: &[End]| {
        let running = kept.map(|ids| ids[seat / agents]);
        ends.iter().take_while(|end| Some(end.episode) != running).count()
    };
    let mut trajectories = Vec::new();
    for (seat, track) in lane.tracks.iter().enumerate() {
        let (env, agent, mut start) = (seat / agents, seat % agents, 0);
        for &end in &track.ends[..taken(seat, &track.ends)] {
            trajectories.push(Trajectory {
                env,
                agent,
                turns: &track.turns[start..end.turns],
                end,
            });
            start = end.turns;
        }
    }
    let batch = assemble(lane, &trajectories, settings)?;
    for (seat, track) in lane.tracks.iter_mut().enumerate() {
        let count = taken(seat, &track.ends);
        let turns = track.ends.drain(..count).next_back().map_or(0, |end| end.turns);
        track.turns.drain(..turns);
        track.ends.iter_mut().for_each(|end| end.turns -= turns);
    }
    Ok(batch)
}

fn assemble(lane: &Lane, trajectories: &[Trajectory], settings: &Settings) -> Result<SampleBatch> {
    let count = trajectories.iter().map(|trajectory| trajectory.turns.len()).sum();
    let (mut batch, mut order) = (SampleBatch::new(count), Vec::with_capacity(count));
    for trajectory in trajectories {
        order.extend(trajectory.turns.iter().map(|turn| turn.row));
        batch.ends.push(order.len());
    }
    for (name, column) in lane.inputs.store.iter().chain(lane.outputs.store.iter()) {
        let column = rows::pick(column, &order)?;
        if name == OBS || name == INFOS {
            let next = following(&column, name, lane, trajectories, &batch.ends)?;
            if name == OBS {
                batch.insert_batch(OBS, column)?;
            }
            batch.insert_batch(if name == OBS { NEW_OBS } else { INFOS }, next)?;
        } else {
            batch.insert_batch(name, column)?;
        }
    }

    let mut rewards = column(DType::F32, count, trajectories, |rewards, trajectory| {
        rewards.iter_mut().zip(trajectory.turns).for_each(|(reward, turn)| *reward = turn.reward);
    })?;
    if settings.sign_rewards || settings.reward_bound.is_some() {
        let rewards = rewards.as_mut_slice::<f32>().into_iter().flatten();
        rewards.for_each(|reward| *reward = settings.clip_reward(*reward));
    }
    batch.insert_batch(REWARDS, rewards)?;
    for name in [TERMINATEDS, TRUNCATEDS] {
        let flags = column(DType::Bool, count, trajectories, |flags, Trajectory { end, .. }| {
            let flag = if name == TERMINATEDS { end.terminated } else { end.truncated };
            flags[flags.len() - 1] = u8::from(flag && !settings.no_done_at_end);
        });
        batch.insert_batch(name, flags?)?;
    }
    let times = column(DType::I64, count, trajectories, |times, trajectory| {
        times.iter_mut().zip(trajectory.turns).for_each(|(t, turn)| *t = turn.t);
    });
    batch.insert_batch(names::T, times?)?;
    let labels: [(_, fn(&Trajectory) -> i64); 3] = [
        (names::EPS_ID, |trajectory| trajectory.end.episode),
        (names::ENV_ID, |trajectory| trajectory.env as i64),
        (names::AGENT_INDEX, |trajectory| trajectory.agent as i64),
    ];
    for (name, label) in labels {
        if name == names::EPS_ID || settings.wants(name) {
            let labels = column(DType::I64, count, trajectories, |rows, of| rows.fill(label(of)));
            batch.insert_batch(name, labels?)?;
        }
    }
    Ok(batch)
}

/// A column of one number a row, which `write` fills a trajectory at a time.
fn column<T: Element>(
    dtype: DType,
    count: usize,
    trajectories: &[Trajectory],
    write: impl Fn(&mut [T], &Trajectory),
) -> Result<Batch> {
    let mut column = rows::numbers(dtype, &[], count)?;
    let mut rest = column.as_mut_slice().expect("`T` stores `dtype`");
    for trajectory in trajectories {
        let (own, later) = rest.split_at_mut(trajectory.turns.len());
        write(own, trajectory);
        rest = later;
    }
    Ok(column)
}

/// For each row of `sorted`, what the same agent saw next. That is the next row, except at the
/// end of a trajectory.
fn following(
    sorted: &Batch,
    name: &str,
    lane: &Lane,
    trajectories: &[Trajectory],
    ends: &[usize],
) -> Result<Batch> {
    let mut next = sorted.with_rows(sorted.rows())?;
    rows::copy(next.columns_mut(), 0, sorted.columns(), sorted.rows().min(1)..sorted.rows());
    let lasts =
        trajectories.iter().zip(ends).map(|(trajectory, end)| (end - 1, trajectory.end.next));
    let (mut going, mut gone) = (Vec::new(), Vec::new());
    for (last, next) in lasts {
        match next {
            Next::Input(row) => going.push((last, row as usize)),
            Next::Final(row) => gone.push((last, row as usize)),
        }
    }
    rows::transfer(next.columns_mut(), lane.inputs.column(name), going.into_iter());
    rows::transfer(next.columns_mut(), lane.finals.column(name), gone.into_iter());
    Ok(next)
}

/// Frees the rows that were cut, and renumbers the rest. `seats` are those of this lane.
pub fn compact<'a>(lane: &mut Lane, seats: impl Iterator<Item = &'a mut Seat>) {
    let open = seats.map(|seat| &mut seat.row).filter(|row| **row != NONE);
    let mut rows: Vec<&mut u32> = open.map(|row| &mut *row).collect();
    let count = rows.len() + lane.tracks.iter().map(|track| track.turns.len()).sum::<usize>();
    // Long episodes outlast many samples. Moving their rows only once as many others are free
    // keeps the cost of a row constant.
    if 2 * count > lane.inputs.len() {
        return;
    }
    let mut finals = Vec::new();
    for track in &mut lane.tracks {
        rows.extend(track.turns.iter_mut().map(|turn| &mut turn.row));
        finals.extend(track.ends.iter_mut().map(|end| match &mut end.next {
            Next::Final(row) => row,
            Next::Input(_) => unreachable!("only agents that left stay behind with an end"),
        }));
    }
    let kept = renumber(rows);
    let answered = kept.partition_point(|&row| (row as usize) < lane.outputs.len());
    lane.inputs.retain(&kept);
    lane.outputs.retain(&kept[..answered]);
    lane.finals.retain(&renumber(finals));
}

/// Numbers distinct rows from zero in the same order, and gives their old numbers.
fn renumber(mut rows: Vec<&mut u32>) -> Vec<u32> {
    rows.sort_unstable();
    rows.into_iter().zip(0..).map(|(row, new)| std::mem::replace(row, new)).collect()
}
