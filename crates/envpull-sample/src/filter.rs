//! A running mean and standard deviation, which several samplers can pool.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::{Array, Map, Value};

use super::failure::usage;

const FORMAT: i64 = 1;
/// Keeps an element that never varies from being divided by zero.
const EPSILON: f64 = 1e-8;

/// Normalises each element of an observation by the mean and deviation seen so far.
///
/// Clones share one filter, so a clone reads and updates the filter of a running sampler.
#[derive(Clone, Debug)]
pub struct MeanStdFilter(Arc<Mutex<RunningStats>>);

#[derive(Clone, Debug)]
struct RunningStats {
    clip: f64,
    frozen: bool,
    all: Moments,
    /// The part of `all` that `take_changes` has not taken.
    changes: Moments,
}

#[derive(Clone, Debug, Default)]
struct Moments {
    count: u64,
    mean: Vec<f64>,
    /// The sums of squared distances from the mean.
    squares: Vec<f64>,
}

impl MeanStdFilter {
    /// A filter whose results lie within `clip` of zero. RLlib's choice is 10.
    pub fn new(clip: f64) -> Result<Self> {
        if clip.is_nan() || clip <= 0.0 {
            return Err(usage(format!("a filter's `clip` must be above zero, not {clip}")));
        }
        let (all, changes) = Default::default();
        Ok(Self::with(RunningStats { clip, frozen: false, all, changes }))
    }

    /// How many observations the statistics cover.
    pub fn count(&self) -> u64 {
        self.state().all.count
    }

    /// The mean of each element.
    pub fn mean(&self) -> Vec<f64> {
        self.state().all.mean.clone()
    }

    /// The sample standard deviation of each element; 1 before the second observation.
    pub fn std(&self) -> Vec<f64> {
        self.state().all.deviations().collect()
    }

    /// Stops or resumes learning from what samplers observe.
    pub fn freeze(&self, frozen: bool) {
        self.state().frozen = frozen;
    }

    /// Normalises whole observations in place, and learns nothing from them.
    pub fn normalize(&self, observations: &mut [f32]) -> Result<()> {
        self.state().normalize(observations)
    }

    /// A filter of what this one has observed since the last call.
    pub fn take_changes(&self) -> Self {
        let mut state = self.state();
        let (all, changes) = (std::mem::take(&mut state.changes), Moments::default());
        Self::with(RunningStats { clip: state.clip, frozen: false, all, changes })
    }

    /// Adds the statistics of `other`.
    pub fn merge(&self, other: &Self) -> Result<()> {
        let theirs = other.state().all.clone();
        self.state().all.merge(&theirs)
    }

    /// Takes over the statistics of `other`, and keeps its own changes that were not yet taken.
    pub fn sync(&self, other: &Self) -> Result<()> {
        let mut all = other.state().all.clone();
        let mut state = self.state();
        all.merge(&state.changes)?;
        state.all = all;
        Ok(())
    }

    /// The filter as plain data, to be saved or sent.
    pub fn to_value(&self) -> Value {
        let state = self.state();
        let map = Map::new().with("format", FORMAT).with("clip", state.clip);
        let map = map.with("frozen", state.frozen).with("all", state.all.to_map());
        map.with("changes", state.changes.to_map()).into()
    }

    /// Reads what [`to_value`](Self::to_value) wrote.
    pub fn from_value(value: &Value) -> Result<Self> {
        let broken = || usage("this is not a saved MeanStdFilter");
        let map = value.as_map().ok_or_else(broken)?;
        let format = map.get("format").and_then(Value::to::<i64>).ok_or_else(broken)?;
        if format > FORMAT {
            let message = format!("the filter was saved in format {format}, by a later envpull");
            return Err(Error::new(ErrorKind::NewerFormat, message).with_hint("upgrade envpull"));
        }
        let read = || {
            let moments = |key| Moments::from_map(map.get(key)?.as_map()?);
            let clip = map.get("clip")?.to().filter(|&clip: &f64| clip > 0.0)?;
            let frozen = map.get("frozen")?.to()?;
            Some(RunningStats { clip, frozen, all: moments("all")?, changes: moments("changes")? })
        };
        read().map(Self::with).ok_or_else(broken)
    }

    /// Learns from rows of `width` elements, then normalises them.
    pub(super) fn observe(&self, rows: &mut [f32], width: usize) -> Result<()> {
        let mut state = self.state();
        state.all.fits(width)?;
        if !state.frozen && !rows.is_empty() {
            let seen = Moments::of(rows, width);
            if !seen.mean.iter().all(|mean| mean.is_finite()) {
                let message = "an observation is NaN or infinite, which would spoil the filter";
                return Err(Error::new(ErrorKind::Environment, message));
            }
            state.all.merge(&seen)?;
            state.changes.merge(&seen)?;
        }
        state.normalize(rows)
    }

    fn with(state: RunningStats) -> Self {
        Self(Arc::new(Mutex::new(state)))
    }

    fn state(&self) -> MutexGuard<'_, RunningStats> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl RunningStats {
    fn normalize(&self, rows: &mut [f32]) -> Result<()> {
        let width = self.all.mean.len();
        if width == 0 {
            return Ok(());
        }
        if !rows.len().is_multiple_of(width) {
            return self.all.fits(rows.len());
        }
        let scales: Vec<_> = self.all.deviations().map(|std| 1.0 / (std + EPSILON)).collect();
        for row in rows.chunks_exact_mut(width) {
            for ((value, mean), scale) in row.iter_mut().zip(&self.all.mean).zip(&scales) {
                *value = ((f64::from(*value) - mean) * scale).clamp(-self.clip, self.clip) as f32;
            }
        }
        Ok(())
    }
}

impl Moments {
    fn of(rows: &[f32], width: usize) -> Self {
        let (rows, mut mean, mut squares) =
            (rows.chunks_exact(width), vec![0.0; width], vec![0.0; width]);
        let count = rows.len();
        for row in rows.clone() {
            mean.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
        }
        mean.iter_mut().for_each(|sum| *sum /= count as f64);
        for row in rows {
            for ((sum, mean), &value) in squares.iter_mut().zip(&mean).zip(row) {
                *sum += (f64::from(value) - mean).powi(2);
            }
        }
        Self { count: count as u64, mean, squares }
    }

    fn fits(&self, width: usize) -> Result<()> {
        match self.mean.len() {
            held if self.count > 0 && held != width => {
                Err(usage(format!("the filter is for observations of {held} numbers, not {width}")))
            }
            _ => Ok(()),
        }
    }

    /// The pairwise update of Chan, Golub and LeVeque.
    fn merge(&mut self, other: &Self) -> Result<()> {
        if other.count == 0 {
            return Ok(());
        }
        self.fits(other.mean.len())?;
        self.mean.resize(other.mean.len(), 0.0);
        self.squares.resize(other.mean.len(), 0.0);
        let count = self.count.saturating_add(other.count);
        let share = other.count as f64 / count as f64;
        for at in 0..self.mean.len() {
            let gap = other.mean[at] - self.mean[at];
            self.mean[at] += gap * share;
            self.squares[at] += other.squares[at] + gap * gap * self.count as f64 * share;
        }
        self.count = count;
        Ok(())
    }

    fn deviations(&self) -> impl Iterator<Item = f64> {
        self.squares.iter().map(|squares| match self.count {
            0 | 1 => 1.0,
            count => (squares / (count - 1) as f64).sqrt(),
        })
    }

    fn to_map(&self) -> Map {
        let map = Map::new().with("count", self.count).with("mean", Array::vector(&self.mean));
        map.with("squares", Array::vector(&self.squares))
    }

    fn from_map(map: &Map) -> Option<Self> {
        let numbers = |key| map.get(key)?.to::<Vec<f64>>();
        let (count, mean, squares) =
            (map.get("count")?.to()?, numbers("mean")?, numbers("squares")?);
        let is_sound = mean.len() == squares.len() && (count > 0 || mean.is_empty());
        is_sound.then_some(Self { count, mean, squares })
    }
}
