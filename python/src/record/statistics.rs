//! Episode statistics, as the infos and queues of Gymnasium's wrappers.

use std::path::PathBuf;

use envpull::record::{Episode, RecordEpisodeStatistics};
use envpull::{ErrorKind, Map, Spec, Value, Wrapper};
use numpy::prelude::*;
use numpy::{Element, PyArray1};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::error::{raise, refuse};
use crate::value;

type ByRow<'py> = Vec<(usize, Bound<'py, PyAny>)>;
type Saved = (u64, Vec<(f64, u64, Option<f64>)>);

#[pyclass(module = "envpull._native.record")]
pub(super) struct Statistics {
    statistics: RecordEpisodeStatistics,
    /// The deques of returns, lengths and times.
    queues: [Py<PyAny>; 3],
    /// Hundreds of Python numbers a step would cost more than the step itself, so the deques stay
    /// empty until one is asked for.
    fills_queues: bool,
}

#[pymethods]
impl Statistics {
    #[new]
    fn new(
        py: Python<'_>,
        spec: &Bound<'_, PyAny>,
        rows: usize,
        autoreset: &str,
        buffer_length: Option<usize>,
        path: Option<PathBuf>,
    ) -> PyResult<Self> {
        let spec = read_spec(&value::map_from_python(spec)?)
            .map_err(|unfit| refuse(ErrorKind::Argument, format!("in the spec, {unfit}")))?;
        let mut statistics =
            RecordEpisodeStatistics::for_rows(spec, rows, super::autoreset(autoreset)?)
                .with_buffer_length(buffer_length.unwrap_or(usize::MAX));
        if let Some(path) = path {
            statistics = statistics.with_file(path).map_err(raise)?;
        }
        let deque = py.import("collections")?.getattr("deque")?;
        let queue = || deque.call1(((), buffer_length)).map(Bound::unbind);
        Ok(Self { statistics, queues: [queue()?, queue()?, queue()?], fills_queues: false })
    }

    fn reset(&mut self, mask: Vec<bool>, seeds: Vec<Option<u64>>, is_sent: bool) -> PyResult<()> {
        self.statistics.observe_reset(&mask, &seeds, is_sent).map_err(raise)
    }

    /// Counts rewards that are not one number, by row, ahead of a step in which they are zero.
    fn add_values(&mut self, py: Python<'_>, rewards: ByRow<'_>) -> PyResult<()> {
        self.start_queues(py)?;
        rewards.iter().try_for_each(|(row, reward)| {
            self.statistics.observe_reward_value(*row, &value::from_python(reward)?).map_err(raise)
        })
    }

    /// The sums of such rewards: in the episodes that have just `ended`, or else so far.
    fn values<'py>(&self, py: Python<'py>, ended: bool) -> PyResult<ByRow<'py>> {
        let running = self.statistics.running_values();
        let sums = if ended { self.statistics.return_values() } else { &running };
        sums.iter().map(|(row, sum)| Ok((*row, value::to_python(py, sum)?))).collect()
    }

    /// Counts the step of a single environment, and gives the episode that it ended.
    fn step_one<'py>(
        &mut self,
        py: Python<'py>,
        reward: f64,
        terminated: bool,
        truncated: bool,
    ) -> PyResult<Option<Bound<'py, PyDict>>> {
        let ended = self.statistics.observe_step(&[reward], &[terminated], &[truncated]);
        let Some(&episode) = ended.map_err(raise)?.first() else { return Ok(None) };
        self.enqueue(py, 1)?;
        info(py, self.total(py, &episode)?, episode.length, seconds(&episode)).map(Some)
    }

    /// Counts a step of all rows, or of those `received`, and gives its episodes and their mask.
    fn step<'py>(
        &mut self,
        py: Python<'py>,
        rewards: &Bound<'py, PyAny>,
        terminated: &Bound<'py, PyAny>,
        truncated: &Bound<'py, PyAny>,
        received: Option<Vec<usize>>,
    ) -> PyResult<Option<(Bound<'py, PyDict>, Bound<'py, PyAny>)>> {
        let (rewards, terminated, truncated) =
            (column(rewards)?, flags(terminated)?, flags(truncated)?);
        // SAFETY: the arrays are alive, and no Python code runs while they are read.
        let (rewards, terminated, truncated) =
            unsafe { (rewards.as_slice()?, terminated.as_slice()?, truncated.as_slice()?) };
        let rows = rewards.len();
        let mut placed;
        let ended = match received {
            None => self.statistics.observe_step(rewards, terminated, truncated).map_err(raise)?,
            Some(members) => {
                let endings = terminated.iter().copied().zip(truncated.iter().copied());
                let results = members.iter().zip(rewards).zip(endings);
                let results = results.map(|((&member, &reward), ending)| (member, reward, ending));
                placed = self.statistics.observe_received(results).map_err(raise)?.to_vec();
                // The arrays have a row for each member that was received, and episodes keep that order.
                let mut places = members.iter().enumerate();
                for episode in &mut placed {
                    let place = places.find(|place| *place.1 == episode.env);
                    episode.env = place.expect("an episode is of a member that was received").0;
                }
                &placed
            }
        };
        if ended.is_empty() {
            return Ok(None);
        }
        let returns = scattered(py, rows, ended, |episode| episode.total_reward);
        let lengths = scattered(py, rows, ended, |episode| episode.length as i64);
        let times = scattered(py, rows, ended, seconds);
        let mask = scattered(py, rows, ended, |_| true);
        let count = ended.len();
        self.enqueue(py, count)?;
        Ok(Some((info(py, returns, lengths, times)?, mask)))
    }

    /// The deque of returns (0), lengths (1) or times (2).
    fn queue(&mut self, py: Python<'_>, which: usize) -> PyResult<Option<Py<PyAny>>> {
        self.start_queues(py)?;
        Ok(self.queues.get(which).map(|queue| queue.clone_ref(py)))
    }

    fn episode_count(&self) -> u64 {
        self.statistics.episode_count()
    }

    /// Each row's return and length so far.
    fn running(&self) -> (Vec<f64>, Vec<u64>) {
        self.statistics.running().into_iter().map(|(sum, length, _)| (sum, length)).unzip()
    }

    /// All but the queues.
    fn save(&self) -> Saved {
        (self.statistics.episode_count(), self.statistics.running())
    }

    fn load(&mut self, saved: Saved) -> PyResult<()> {
        self.statistics.resume(saved.0, &saved.1).map_err(raise)
    }
}

impl Statistics {
    fn start_queues(&mut self, py: Python<'_>) -> PyResult<()> {
        let were_filled = std::mem::replace(&mut self.fills_queues, true);
        if were_filled { Ok(()) } else { self.enqueue(py, usize::MAX) }
    }

    /// Adds the latest `count` episodes to the deques, if those are filled.
    fn enqueue(&self, py: Python<'_>, count: usize) -> PyResult<()> {
        if !self.fills_queues {
            return Ok(());
        }
        let known = self.statistics.recent().len().saturating_sub(count);
        let fresh = || self.statistics.recent().skip(known);
        let ([returns, lengths, times], extend) = (&self.queues, intern!(py, "extend"));
        let new_returns: PyResult<Vec<_>> = fresh().map(|it| self.total(py, it)).collect();
        let new_lengths: Vec<_> = fresh().map(|episode| episode.length).collect();
        returns.call_method1(py, extend, (new_returns?,))?;
        lengths.call_method1(py, extend, (new_lengths,))?;
        times.call_method1(py, extend, (fresh().map(seconds).collect::<Vec<_>>(),)).map(drop)
    }

    fn total<'py>(&self, py: Python<'py>, episode: &Episode) -> PyResult<Bound<'py, PyAny>> {
        let whole = self.statistics.return_values().iter().find(|entry| entry.0 == episode.env);
        value::to_python(py, whole.map_or(&episode.total_reward.into(), |entry| &entry.1))
    }
}

/// To the microsecond, as Gymnasium has it. The cast is quicker than `round` without SSE 4.1.
fn seconds(episode: &Episode) -> f64 {
    (episode.seconds * 1e6 + 0.5) as i64 as f64 / 1e6
}

fn info<'py>(
    py: Python<'py>,
    returns: impl IntoPyObject<'py>,
    lengths: impl IntoPyObject<'py>,
    times: impl IntoPyObject<'py>,
) -> PyResult<Bound<'py, PyDict>> {
    let keys: [&Bound<'py, PyString>; 3] = [intern!(py, "r"), intern!(py, "l"), intern!(py, "t")];
    let info = PyDict::new(py);
    info.set_item(keys[0], returns)?;
    info.set_item(keys[1], lengths)?;
    info.set_item(keys[2], times)?;
    Ok(info)
}

/// A number for each row, which is converted only if it has another type or layout.
fn column<'py, T: Element>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyArray1<T>>> {
    let py = object.py();
    if let Some(array) = object.cast::<PyArray1<T>>().ok().filter(|array| array.is_contiguous()) {
        return Ok(array.clone());
    }
    let array = py.import("numpy")?.call_method1("array", (object, numpy::dtype::<T>(py)))?;
    Ok(array.call_method0("ravel")?.cast_into()?)
}

/// Like [`column`]. NumPy lets a view of other numbers be flags, but Rust's are only 0 or 1.
fn flags<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyArray1<bool>>> {
    let flags = column::<bool>(object)?;
    // SAFETY: the array is alive and contiguous, and no Python code runs while it is read.
    let bytes = unsafe { envpull::sdk::abi::slice(flags.data().cast::<u8>(), flags.len()) };
    match bytes.iter().fold(0, |all, byte| all | byte) {
        0 | 1 => Ok(flags),
        _ => Ok(PyArray1::from_iter(object.py(), bytes.iter().map(|&byte| byte != 0))),
    }
}

/// An array of zeros but for the rows whose episodes ended.
fn scattered<'py, T: Element>(
    py: Python<'py>,
    rows: usize,
    ended: &[Episode],
    field: impl Fn(&Episode) -> T,
) -> Bound<'py, PyAny> {
    let array = PyArray1::<T>::zeros(py, rows, false);
    // SAFETY: the array is new, so nothing else can see it.
    let numbers = unsafe { array.as_slice_mut() }.expect("a new array is contiguous");
    ended.iter().for_each(|episode| numbers[episode.env] = field(episode));
    array.into_any()
}

/// The spec of any Gymnasium environment, from the dict that `envpull.record` makes of it.
fn read_spec(fields: &Map) -> envpull::sdk::Result<Spec> {
    let wrapper = |fields: Map| {
        let mut wrapper = Wrapper::default();
        wrapper.entry = fields.require("entry")?;
        wrapper.args = fields.get_or::<Vec<Value>>("args", Vec::new())?;
        wrapper.kwargs = fields.require("kwargs")?;
        Ok(wrapper)
    };
    let mut spec = Spec::default();
    spec.id = fields.get_or("id", String::new())?;
    spec.build = fields.get_or("build", String::new())?;
    spec.kwargs = fields.get_or("kwargs", Map::new())?;
    spec.max_episode_steps = fields.get_or("max_episode_steps", None)?;
    spec.reward_threshold = fields.get_or("reward_threshold", None)?;
    let wrappers = fields.get_or::<Vec<Map>>("wrappers", Vec::new())?.into_iter().map(wrapper);
    spec.wrappers = wrappers.collect::<envpull::sdk::Result<_>>()?;
    for (key, text) in [
        ("source", &mut spec.source),
        ("commit", &mut spec.commit),
        ("version", &mut spec.version),
        ("working_copy", &mut spec.working_copy),
        ("pull_command", &mut spec.pull_command),
        ("group", &mut spec.group),
        ("summary", &mut spec.summary),
        ("description", &mut spec.description),
    ] {
        *text = fields.get_or(key, None)?;
    }
    Ok(spec)
}
