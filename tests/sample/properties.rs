//! The sampler against the reference loop, over seeded choices of options.

use std::collections::HashMap;

use envpull::Column;
use envpull::sample::{AsyncSampler, Sample, Sampler};

use crate::case::{Case, Row, rows};
use crate::number;
use crate::reference::Reference;

/// Compares rows whose episodes are numbered differently, but must pair off one to one.
#[derive(Default)]
struct Comparison {
    episodes: [HashMap<i64, i64>; 2],
}

impl Comparison {
    fn check(&mut self, ours: &Row, theirs: &Row, case: &Case) {
        let exact = |row: &Row| {
            let flags = (row.terminated, row.truncated, row.ends_trajectory);
            (
                row.policy,
                row.env,
                row.agent,
                row.t,
                flags,
                row.info.clone(),
                row.obs.len(),
                row.new_obs.len(),
            )
        };
        let floats = |row: &Row| {
            let history = [row.prev_action, row.prev_reward, row.state_in, row.state_out];
            let own = [row.action, row.reward, row.value, row.advantage, row.value_target];
            [&row.obs[..], &row.new_obs, &history, &own].concat()
        };
        let mut pairs = floats(ours).into_iter().zip(floats(theirs));
        let is_same = exact(ours) == exact(theirs)
            && pairs.all(|(ours, theirs)| (ours - theirs).abs() < 1e-3)
            && *self.episodes[0].entry(ours.episode).or_insert(theirs.episode) == theirs.episode
            && *self.episodes[1].entry(theirs.episode).or_insert(ours.episode) == ours.episode;
        assert!(is_same, "{case:?}\n  sampler: {ours:?}\nreference: {theirs:?}");
    }

    fn check_all(&mut self, ours: &[Row], theirs: &[Row], case: &Case) {
        ours.iter().zip(theirs).for_each(|(ours, theirs)| self.check(ours, theirs, case));
        assert_eq!(ours.len(), theirs.len(), "{case:?}");
    }
}

/// Hands a sample's arrays back as Python does, and full of bytes that no later sample may show.
fn recycle_dirty(sample: Sample, sampler: &Sampler) {
    for (_, column) in sample.into_iter().flat_map(|(_, batch)| batch) {
        if let [Column::Array(array)] = column.columns() {
            let mut array = array.clone();
            array.bytes_mut().fill(1);
            envpull_sample::binding::recycler(sampler)(array);
        }
    }
}

#[test]
fn samples_and_metrics_equal_the_reference() {
    for case in (0..400).map(Case::draw) {
        let (mut sampler, mut reference) = (case.builder().build().unwrap(), Reference::new(&case));
        let mut comparison = Comparison::default();
        for _ in 0..(60 / case.fragment).clamp(3, 25) {
            let (sample, (env_steps, expected)) = (sampler.sample().unwrap(), reference.sample());
            comparison.check_all(&rows(&sample), &expected, &case);
            assert_eq!(sample.env_steps(), env_steps, "{case:?}");
            recycle_dirty(sample, &sampler);
        }
        let (metrics, scores) = (sampler.metrics().take(), &reference.scores);
        let count = scores.len() as f64;
        assert_eq!(number(&metrics, "episodes_this_iter"), count, "{case:?}");
        let length = scores.iter().map(|score| score.0 as f64).sum::<f64>() / count;
        let reward = scores.iter().map(|score| score.1).sum::<f64>() / count;
        let ours = ["episode_len_mean", "episode_reward_mean"].map(|key| number(&metrics, key));
        assert!(scores.is_empty() || ours == [length, reward], "{case:?}");
    }
}

#[test]
fn a_background_thread_gives_the_same_samples() {
    for case in (1000..1030).map(Case::draw) {
        let sampler = AsyncSampler::new(case.builder().build().unwrap()).unwrap();
        let (mut reference, mut comparison) = (Reference::new(&case), Comparison::default());
        for sample in sampler.take(8) {
            comparison.check_all(&rows(&sample.unwrap()), &reference.sample().1, &case);
        }
    }
}

/// Timing decides where samples are cut, so this compares each agent's rows end to end, without
/// the options that depend on the cuts or on other environments.
#[test]
fn environments_that_step_when_ready_give_the_same_rows() {
    fn by_seat(rows: impl Iterator<Item = Vec<Row>>) -> HashMap<(usize, usize, usize), Vec<Row>> {
        let mut seats: HashMap<_, Vec<_>> = HashMap::new();
        for row in rows.flatten() {
            let seat = seats.entry((row.policy, row.env, row.agent)).or_default();
            seat.push(Row { ends_trajectory: false, ..row });
        }
        seats
    }
    let mut compared = 0;
    for seed in 2000..2100 {
        let case = Case { filter: false, gae: false, ..Case::draw(seed) };
        let sampler = case.builder().min_ready(1 + seed as usize % case.envs).build().unwrap();
        let ours = by_seat(sampler.take(5).map(|sample| {
            let (sample, target) = (sample.unwrap(), case.envs * case.fragment);
            let is_exact = !(case.complete_episodes || case.count_agent_steps);
            assert!(!is_exact || sample.env_steps() == target, "{case:?}");
            rows(&sample)
        }));
        let mut reference = Reference::new(&case);
        let mut samples = Vec::new();
        for (seat, ours) in ours {
            let theirs = loop {
                samples.extend((0..4).map(|_| reference.sample().1));
                let theirs = by_seat(samples.iter().cloned()).remove(&seat).unwrap_or_default();
                if theirs.len() >= ours.len() {
                    break theirs;
                }
                assert!(samples.len() < 10_000, "the reference never has {seat:?} in {case:?}");
            };
            Comparison::default().check_all(&ours, &theirs[..ours.len()], &case);
            compared += ours.len();
        }
    }
    assert!(compared > 3000);
}
