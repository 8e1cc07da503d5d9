use envpull::record::RecordEpisodeStatistics;
use envpull::{Autoreset, ErrorKind, Options, Reset, Rng};

use crate::{counters, lines};

/// Plays at random, with masked resets and steps of only some members in between. Returns and
/// lengths are known from the last observation, which is the step's number.
#[test]
fn every_way_of_stepping_counts_each_episode_once() {
    for mode in [Autoreset::NextStep, Autoreset::SameStep, Autoreset::Disabled] {
        for count in [1, 64, 150] {
            let mut rng = Rng::new(count as u64);
            let mut envs = counters(count, Options::new().autoreset(mode));
            let mut statistics = RecordEpisodeStatistics::new(&envs).with_buffer_length(7);
            let mut all = Vec::new();
            envs.reset(0).unwrap();
            statistics.observe(&envs).unwrap();
            for _ in 0..200 {
                let alone = rng.random() < 0.3;
                let mut rows: Vec<_> =
                    (0..count).filter(|_| !alone || rng.random() < 0.5).collect();
                let actions: Vec<_> = rows.iter().map(|_| i64::from(rng.random() < 0.2)).collect();
                if rows.is_empty() {
                    continue;
                } else if alone {
                    envs.send(&rows, &actions).unwrap();
                    rows = envs.recv(rows.len()).unwrap();
                } else {
                    envs.step(&actions).unwrap();
                }
                let steps = envs.last();
                rows.retain(|&row| steps.terminated()[row] || steps.truncated()[row]);
                let same_step = mode == Autoreset::SameStep;
                let last =
                    if same_step { steps.final_observations() } else { steps.observations() };
                let expected = rows.iter().map(|&row| {
                    let length: u64 = last.get(row).to().unwrap();
                    (row, (length * (length + 1) / 2) as f64, length, steps.terminated()[row])
                });
                let ended = statistics.observe(&envs).unwrap();
                let found = ended.iter().map(|e| (e.env, e.total_reward, e.length, e.terminated));
                assert_eq!(found.collect::<Vec<_>>(), expected.collect::<Vec<_>>(), "{mode:?}");
                all.extend_from_slice(ended);

                let must = |row| mode == Autoreset::Disabled && rows.contains(&row);
                let mask: Vec<_> = (0..count).map(|row| must(row) || rng.random() < 0.03).collect();
                if mask.contains(&true) {
                    envs.reset(Reset::new().mask(mask)).unwrap();
                    assert_eq!(statistics.observe(&envs).unwrap(), []);
                }
            }
            let latest = &all[all.len() - 7..];
            assert_eq!(statistics.episode_count(), all.len() as u64);
            assert!(statistics.recent().eq(latest));
            let sum: f64 = latest.iter().map(|episode| episode.total_reward).sum();
            assert_eq!(statistics.mean_return(), Some(sum / 7.0));
        }
    }
}

#[test]
fn a_line_is_on_disk_as_soon_as_its_episode_ends() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("episodes.jsonl");
    let mut envs = counters(2, Options::new());
    let mut statistics = RecordEpisodeStatistics::new(&envs).with_file(&path).unwrap();
    envs.reset(40).unwrap();
    statistics.observe(&envs).unwrap();
    envs.step([0, 1]).unwrap();
    statistics.observe(&envs).unwrap();
    let [line] = &lines(&path)[..] else { panic!("one episode has ended") };
    assert_eq!(line["id"], "test/Counter-v0");
    assert_eq!((line["env"].as_u64(), line["seed"].as_u64()), (Some(1), Some(41)));
    assert_eq!((line["return"].as_f64(), line["length"].as_u64()), (Some(1.0), Some(1)));
}

#[test]
fn other_environments_are_refused() {
    let mut statistics = RecordEpisodeStatistics::new(&counters(2, Options::new()));
    let mut others = counters(3, Options::new());
    others.reset(0).unwrap();
    assert_eq!(statistics.observe(&others).unwrap_err().kind(), ErrorKind::Usage);
}
