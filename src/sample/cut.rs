//! Takes a lane's finished trajectories for a sample, and frees their rows.

use super::assemble::{Assembly, Trajectory};
use super::builder::Settings;
use super::lane::Lane;
use super::spares::Spares;
use super::track::{End, NONE, Next, Seat};
use super::{SampleBatch, names};
use crate::Result;

/// Takes the lane's trajectories, but for those of the episodes that are to be `kept`, by
/// environment. Also gives the step of each one's last `new_obs`, if GAE will show a policy that.
pub fn cut(
    lane: &mut Lane,
    agents: usize,
    kept: Option<&[i64]>,
    spares: &Spares,
    settings: &Settings,
) -> Result<(SampleBatch, Vec<i64>)> {
    let taken = |seat: usize, ends: &[End]| {
        let running = kept.map(|ids| ids[seat / agents]);
        ends.iter().take_while(|end| Some(end.episode) != running).count()
    };
    let mut trajectories =
        Vec::with_capacity(lane.tracks.iter().map(|track| track.ends.len()).sum());
    for (seat, track) in lane.tracks.iter().enumerate() {
        let (env, agent, mut start) = (seat / agents, seat % agents, 0);
        for end in &track.ends[..taken(seat, &track.ends)] {
            let turns = track.turns.get(start..end.turns).unwrap_or_default();
            trajectories.push(Trajectory { env, agent, rows: end.turns - start, turns, end });
            start = end.turns;
        }
    }
    let batch = Assembly::new(lane, &trajectories, spares).finish(settings)?;
    let is_shown = settings.gae.is_some() && settings.wants(names::T);
    let next_ts = trajectories.iter().take_while(|_| is_shown).map(|it| it.end.next_t).collect();
    for (seat, track) in lane.tracks.iter_mut().enumerate() {
        let count = taken(seat, &track.ends);
        let turns = track.ends.drain(..count).next_back().map_or(0, |end| end.turns);
        track.turns.drain(..turns.min(track.turns.len()));
        track.ends.iter_mut().for_each(|end| end.turns -= turns);
    }
    if let Some(grid) = &mut lane.grid {
        grid.steps = 0;
    }
    Ok((batch, next_ts))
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
