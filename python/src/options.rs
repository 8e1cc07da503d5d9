//! Reads the arguments of `make` and `reset`.

use std::time::Duration;

use envpull::{Autoreset, ErrorKind, Map, Options, RenderMode, Reset, Wrapper};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::error::{raise, refuse};
use crate::progress::progress;
use crate::shutdown::guard_thread;
use crate::value;

/// What `envpull._options.open_inside` passes on. Numbers are as the user gave them.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Arguments<'py> {
    autoreset: String,
    max_episode_steps: Option<Bound<'py, PyAny>>,
    wrappers: Vec<Bound<'py, PyAny>>,
    isolate: Option<bool>,
    timeout: Option<Bound<'py, PyAny>>,
    num_threads: Option<Bound<'py, PyAny>>,
    restart_failed: bool,
    kwargs: Bound<'py, PyAny>,
    member_kwargs: Vec<Bound<'py, PyAny>>,
    reward_weights: Option<Bound<'py, PyAny>>,
    seed: Option<u64>,
    any_reward: bool,
    unbatched: bool,
    /// `None` unless a Python package plays the id.
    caller: Option<Bound<'py, PyAny>>,
    /// A weak reference to the `envpull._inside.Inside` of the engine.
    pub(crate) inside: Bound<'py, PyAny>,
    pub(crate) copy: bool,
    /// The only build that will do.
    pub(crate) build: Option<String>,
}

impl Arguments<'_> {
    pub(crate) fn options(&self, render_mode: Option<&str>) -> PyResult<Options> {
        let inside = self.caller.as_ref().and(Some(&self.inside));
        let members = self.member_kwargs.iter().map(|kwargs| value::settings(kwargs, inside));
        let mut options = Options::new()
            .kwargs(value::settings(&self.kwargs, inside)?)
            .member_kwargs(members.collect::<PyResult<_>>()?)
            .any_reward(self.any_reward)
            .unbatched(self.unbatched)
            .autoreset(autoreset(&self.autoreset)?)
            .restart_failed(self.restart_failed)
            .progress(progress(None));
        if let Some(caller) = &self.caller {
            options = options.caller(value::settings(caller, inside)?);
        }
        if let Some(seed) = self.seed {
            options = options.seed(seed);
        }
        options = self.isolate.into_iter().fold(options, Options::isolate);
        if let Some(mode) = render_mode.and_then(RenderMode::from_name) {
            options = options.render_mode(mode);
        }
        options = match &self.max_episode_steps {
            Some(limit) if limit.extract::<i64>().is_ok_and(|limit| limit == -1) => {
                options.no_time_limit()
            }
            Some(limit) => options.max_episode_steps(whole(limit, "max_episode_steps")?),
            None => options,
        };
        if let Some(threads) = &self.num_threads {
            options = options.threads(whole(threads, "num_threads")?);
        }
        if let Some(timeout) = &self.timeout {
            let seconds = timeout.extract().ok().filter(|&seconds: &f64| seconds > 0.0);
            let seconds =
                seconds.ok_or_else(|| unfit(timeout, "timeout", "seconds, above zero"))?;
            options = options.timeout(Duration::from_secs_f64(seconds.min(u32::MAX.into())));
        }
        for given in &self.wrappers {
            options = options.wrapper(wrapper(given)?);
        }
        let Some(given) = &self.reward_weights else { return Ok(options) };
        let weights =
            value::from_array_like(given).ok().and_then(|weights| weights.to::<Vec<f64>>());
        Ok(options.reward_weights(
            &weights.ok_or_else(|| unfit(given, "reward_weights", "a list of numbers"))?,
        ))
    }
}

/// The mode that has this name in `gymnasium.vector.AutoresetMode`.
pub(crate) fn autoreset(name: &str) -> PyResult<Autoreset> {
    match name {
        "NEXT_STEP" => Ok(Autoreset::NextStep),
        "SAME_STEP" => Ok(Autoreset::SameStep),
        "DISABLED" => Ok(Autoreset::Disabled),
        _ => Err(refuse(ErrorKind::Usage, format!("`{name}` is not an autoreset mode"))),
    }
}

/// A wrapper from `"module:Name(ARGS)"`, or from a dict as in a manifest.
pub(crate) fn wrapper(given: &Bound<'_, PyAny>) -> PyResult<Wrapper> {
    if given.is_instance_of::<PyString>() {
        return text(given, "wrappers")?.parse().map_err(raise);
    }
    let unfit = || {
        let forms = r#""module:Name(ARGS)", a class, or a dict of entry, args and kwargs"#;
        refuse(ErrorKind::Argument, format!("a wrapper must be {forms}, not {given:?}"))
    };
    let mut fields = value::map_from_python(given).map_err(|_| unfit())?;
    let mut wrapper = Wrapper::default();
    wrapper.entry = fields.remove("entry").and_then(|entry| entry.to()).ok_or_else(unfit)?;
    wrapper.args =
        fields.remove("args").map_or(Some(Vec::new()), |args| args.to()).ok_or_else(unfit)?;
    if let Some(kwargs) = fields.remove("kwargs") {
        wrapper.kwargs = kwargs.to().ok_or_else(unfit)?;
    }
    if fields.is_empty() { Ok(wrapper) } else { Err(unfit()) }
}

fn seed_of(seed: &Bound<'_, PyAny>) -> PyResult<Option<u64>> {
    (!seed.is_none()).then(|| whole(seed, "seed")).transpose()
}

/// The reset of a single environment.
pub(crate) fn reset_one(seed: &Bound<'_, PyAny>, options: Map) -> PyResult<Reset> {
    Ok(Reset::from(seed_of(seed)?).options(options))
}

/// The reset of a vector. `seed` may also be a list, with an entry for each environment.
pub(crate) fn reset(
    seed: &Bound<'_, PyAny>,
    options: Map,
    mask: Option<&Bound<'_, PyAny>>,
) -> PyResult<Reset> {
    value::check_length(seed)?;
    let mut reset = match seed.extract::<Vec<Bound<'_, PyAny>>>() {
        Ok(seeds) => Reset::new().seeds(seeds.iter().map(seed_of).collect::<PyResult<_>>()?),
        Err(_) => Reset::from(seed_of(seed)?),
    };
    if let Some(mask) = mask {
        let flags = crate::array::from_python(mask)?;
        reset = reset.mask(flags.bytes().iter().map(|&flag| flag != 0).collect());
    }
    Ok(reset.options(options))
}

/// The reset of the members at `rows` among `count`, each with its seed.
pub(crate) fn reset_some(
    count: usize,
    rows: &[usize],
    seeds: &[Bound<'_, PyAny>],
    options: Map,
) -> PyResult<Reset> {
    let (mut mask, mut own) = (vec![false; count], vec![None; count]);
    for (&row, seed) in rows.iter().zip(seeds) {
        (mask[row], own[row]) = (true, seed_of(seed)?);
    }
    Ok(Reset::new().seeds(own).mask(mask).options(options))
}

/// The indices of some members of a vector.
pub(crate) fn members(given: &Bound<'_, PyAny>) -> PyResult<Vec<usize>> {
    value::check_length(given)?;
    given.extract().map_err(|_| unfit(given, "env_ids", "a list of indices"))
}

/// The argument `name` as a whole number, or a `UsageError`.
pub(crate) fn whole<T: TryFrom<u64>>(given: &Bound<'_, PyAny>, name: &str) -> PyResult<T> {
    guard_thread();
    let number = given.extract::<u64>().ok().and_then(|number| number.try_into().ok());
    let bits = 8 * size_of::<T>();
    number.ok_or_else(|| unfit(given, name, &format!("a whole number from 0 to below 2**{bits}")))
}

/// The argument `name` as text, or a `UsageError`.
pub(crate) fn text(given: &Bound<'_, PyAny>, name: &str) -> PyResult<String> {
    given.extract().map_err(|_| unfit(given, name, "text"))
}

#[cold]
pub(crate) fn unfit(given: &Bound<'_, PyAny>, name: &str, wanted: &str) -> PyErr {
    refuse(ErrorKind::Usage, format!("`{name}` must be {wanted}, not {given:?}"))
}
