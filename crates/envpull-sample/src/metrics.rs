//! Sums up episodes and times for the loggers, in memory that does not grow with their number.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use envpull_record::{Entry, Results};

use super::callbacks::EpisodeData;
use super::episodic_life::Score;

/// A histogram holds this many of its latest values.
const HISTOGRAM_LENGTH: usize = 10_000;

/// What a sampler has measured. Clones share it, and may be read while the sampler runs.
#[derive(Clone, Default)]
pub struct Metrics(Arc<Mutex<MetricTotals>>);

impl Metrics {
    /// The results since the last call, under RLlib's names and ready for a logger.
    pub fn take(&self) -> Results {
        let tally = std::mem::take(&mut *self.tally());
        tally.into_results()
    }

    pub(super) fn tally(&self) -> MutexGuard<'_, MetricTotals> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub struct MetricTotals {
    env_steps: u64,
    turns: u64,
    times: [Duration; Phase::NAMES.len()],
    returns: Series,
    lengths: Series,
    agents: BTreeMap<String, Series>,
    policies: BTreeMap<String, Series>,
    custom: BTreeMap<String, Series>,
    histograms: BTreeMap<String, Series>,
    media: Results,
}

impl MetricTotals {
    /// Counts one turn of the sampler's loop.
    pub fn turn(&mut self, env_steps: usize, clock: &Stopwatch) {
        self.env_steps += env_steps as u64;
        self.turns += 1;
        self.times.iter_mut().zip(clock.times).for_each(|(total, time)| *total += time);
    }

    pub fn game(&mut self, score: Score) {
        self.returns.push(score.total_reward);
        self.lengths.push(score.length as f64);
    }

    pub fn agent(&mut self, agent: &str, total_reward: f64) {
        series(&mut self.agents, agent).push(total_reward);
    }

    pub fn policy(&mut self, policy: &str, total_reward: f64) {
        series(&mut self.policies, policy).push(total_reward);
    }

    pub fn notes(&mut self, notes: EpisodeData) {
        for (name, value) in notes.metrics {
            self.custom.entry(name).or_default().push(value);
        }
        for (name, values) in notes.histograms {
            let histogram = self.histograms.entry(name).or_default();
            values.into_iter().for_each(|value| histogram.push(value));
        }
        notes.media.into_iter().for_each(|(name, media)| self.media.insert(name, media));
    }

    fn into_results(self) -> Results {
        let mut results = Results::new()
            .with("episodes_this_iter", self.returns.count)
            .with("env_steps_this_iter", self.env_steps)
            .with("episode_len_mean", self.lengths.mean());
        let mut custom = Results::new();
        for (statistic, of) in Series::STATISTICS {
            let each = |all: &BTreeMap<String, Series>| -> Results {
                all.iter().map(|(name, series)| (name, of(series))).collect()
            };
            results.insert(format!("episode_reward_{statistic}"), of(&self.returns));
            results.insert(format!("agent_reward_{statistic}"), each(&self.agents));
            results.insert(format!("policy_reward_{statistic}"), each(&self.policies));
            for (name, series) in &self.custom {
                custom.insert(format!("{name}_{statistic}"), of(series));
            }
        }
        let rewards_of = |kind: &'static str, all: BTreeMap<String, Series>| {
            all.into_iter().map(move |(name, series)| (format!("{kind}_{name}_reward"), series))
        };
        let mut histograms = Results::new();
        [("episode_reward".into(), self.returns), ("episode_lengths".into(), self.lengths)]
            .into_iter()
            .chain(rewards_of("agent", self.agents))
            .chain(rewards_of("policy", self.policies))
            .chain(self.histograms)
            .for_each(|(name, series)| {
                histograms.insert(name, Entry::Histogram(series.latest.into()))
            });
        let milliseconds =
            self.times.map(|time| time.as_secs_f64() * 1e3 / self.turns.max(1) as f64);
        results
            .with("custom_metrics", custom)
            .with("hist_stats", histograms)
            .with("episode_media", self.media)
            .with("sampler_perf", Phase::NAMES.into_iter().zip(milliseconds).collect::<Results>())
    }
}

fn series<'a>(all: &'a mut BTreeMap<String, Series>, name: &str) -> &'a mut Series {
    if !all.contains_key(name) {
        all.insert(name.to_owned(), Series::default());
    }
    all.get_mut(name).expect("it was just inserted")
}

/// Numbers, of which only the latest are kept. The statistics cover all, and are NaN of none.
struct Series {
    count: u64,
    sum: f64,
    least: f64,
    greatest: f64,
    latest: VecDeque<f64>,
}

impl Default for Series {
    fn default() -> Self {
        Self { count: 0, sum: 0.0, least: f64::NAN, greatest: f64::NAN, latest: VecDeque::new() }
    }
}

type Statistic = fn(&Series) -> f64;

impl Series {
    const STATISTICS: [(&str, Statistic); 3] =
        [("mean", Self::mean), ("min", |series| series.least), ("max", |series| series.greatest)];

    fn push(&mut self, value: f64) {
        self.count += 1;
        self.sum += value;
        (self.least, self.greatest) = (self.least.min(value), self.greatest.max(value));
        if self.latest.len() == HISTOGRAM_LENGTH {
            self.latest.pop_front();
        }
        self.latest.push_back(value);
    }

    fn mean(&self) -> f64 {
        self.sum / self.count as f64
    }
}

/// What the sampler spends its time on.
#[derive(Clone, Copy)]
pub enum Phase {
    Observations,
    Inference,
    Actions,
    Waiting,
    Rendering,
}

impl Phase {
    const NAMES: [&str; 5] = [
        "mean_raw_obs_processing_ms",
        "mean_inference_ms",
        "mean_action_processing_ms",
        "mean_env_wait_ms",
        "mean_env_render_ms",
    ];
}

/// Divides one turn of the loop among the phases.
pub struct Stopwatch {
    last: Instant,
    times: [Duration; Phase::NAMES.len()],
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { last: Instant::now(), times: Default::default() }
    }

    /// Gives `phase` the time since the last lap.
    pub fn lap(&mut self, phase: Phase) {
        let now = Instant::now();
        self.times[phase as usize] += now - std::mem::replace(&mut self.last, now);
    }

    /// Begins the next turn where this one ended.
    pub fn clear(&mut self) {
        self.times = Default::default();
    }
}
