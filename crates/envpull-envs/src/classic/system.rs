//! What a system must say about itself, and the helpers that several share.

use envpull_sdk::{
    Array, Attributes, Config, Description, Element, Error, Map, Result, Rng, Space, Value,
};

use crate::draw::Canvas;
use crate::simd::Real;
use crate::values::Numbers;

/// The type that a caller gave a continuous action in, which decides the type that NumPy would
/// compute in.
///
/// The float32 action column of the [`CONTINUOUS`](crate::CONTINUOUS) environments may be followed by two more: a `u8` column of these,
/// and a float64 column that holds each action whose type is not `Float32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Precision {
    /// NumPy's float32.
    Float32 = 0,
    /// NumPy's float64.
    Float64 = 1,
    /// Python's own float, which takes the type of the NumPy number that it meets.
    Python = 2,
}

/// The parameters of a system whose state is `STATE` numbers, of which an agent sees `SEEN`.
pub(crate) trait System<const STATE: usize, const SEEN: usize>:
    Copy + PartialEq + Send + 'static
{
    type Action: ActionType;
    /// What the first half of a step hands to the second.
    type Terms<R: Real>: Copy;

    fn new(config: &Config) -> Result<Self>;

    /// `self` as [`new`](Self::new) made it, with constants for all but the kwargs. A step that goes
    /// through this compiles as if the parameters were written into its formulas.
    fn as_made(&self) -> Self;

    fn describe() -> Description;

    /// Offers the parameters, under Gymnasium's names.
    fn parameters(&mut self, attributes: &mut Attributes) -> Result<()>;

    /// Gymnasium's `state`.
    fn show_state(&self, state: [f64; STATE]) -> Value;

    fn set_state(state: &mut [f64; STATE], given: &Map) -> Result<()>;

    /// The two numbers that [`start`](Self::start) needs, from the options of a reset.
    fn start_bounds(options: &Map) -> Result<[f64; 2]>;

    fn start(bounds: [f64; 2], rng: &mut Rng) -> [f64; STATE];

    /// What `action` applies to a system that is as it was made.
    #[inline(always)]
    fn input<R: Real>(action: R) -> R {
        action
    }

    /// What `action` applies to a system whose parameters may have been written.
    fn tuned_input(&self, action: f64, _: &mut Rng) -> f64 {
        Self::input(action)
    }

    /// The first half of a step. Whole, it is so long a chain of dependent operations that the CPU
    /// could not see past it to the next block's.
    fn prepare<R: Real>(&self, state: &[R; STATE], input: R, given: Precision) -> Self::Terms<R>;

    /// Finishes the step, and gives its reward and whether it ends the episode.
    fn advance<R: Real>(
        &self,
        state: &mut [R; STATE],
        terms: Self::Terms<R>,
        given: Precision,
    ) -> (R, R::Mask);

    fn observe<R: Real>(state: &[R; STATE]) -> [R; SEEN];

    fn draw(&self, state: [f64; STATE]) -> Canvas;
}

/// The element type of an action.
pub(crate) trait ActionType: Element {
    fn number(self) -> f64;
}

impl ActionType for f32 {
    #[inline(always)]
    fn number(self) -> f64 {
        self.into()
    }
}

impl ActionType for f64 {
    #[inline(always)]
    fn number(self) -> f64 {
        self
    }
}

impl ActionType for i64 {
    /// AVX2 has no such conversion, but a small natural number can be set into a float's low bits.
    #[inline(always)]
    fn number(self) -> f64 {
        const CARRIER: f64 = (1u64 << 52) as f64;
        f64::from_bits(CARRIER.to_bits() | self as u64) - CARRIER
    }
}

/// The `state` in `given`.
pub(super) fn given_state<const N: usize>(given: &Map) -> Result<[f64; N]> {
    given.require::<Numbers<N>>("state").map(|state| state.numbers)
}

pub(super) fn float32s<const N: usize>(numbers: [f64; N]) -> Value {
    Array::vector(&numbers.map(|number| number as f32)).into()
}

/// Offers each of `parameters` as a float that can be written.
pub(super) fn offer<const N: usize>(
    attributes: &mut Attributes,
    parameters: [(&str, &mut f64); N],
) -> Result<()> {
    parameters.into_iter().try_for_each(|(name, field)| attributes.variable(name, field))
}

/// Like [`offer`], for one whose default in Gymnasium is an `int`.
pub(super) fn offer_whole(attributes: &mut Attributes, name: &str, field: &mut f64) -> Result<()> {
    *field = attributes.property(name, || crate::values::number(*field))?.unwrap_or(*field);
    Ok(())
}

/// The box from `-high` to `high`.
pub(super) fn symmetric<const N: usize>(high: [f64; N]) -> Space {
    Space::bounded(&high.map(|bound| -bound as f32), &high.map(|bound| bound as f32))
}

/// The reset option `key`, which is kept to where sine and cosine have their full precision.
pub(super) fn option(options: &Map, key: &str, default: f64) -> Result<f64> {
    const LIMIT: f64 = 1e6;
    match options.get_or(key, default)? {
        value if value.abs() <= LIMIT => Ok(value),
        value => Err(Error::argument(format!("`{key}` must be within ±{LIMIT}, not {value:?}"))),
    }
}

/// The reset options `low` and `high`.
pub(super) fn low_and_high(options: &Map, low: f64, high: f64) -> Result<[f64; 2]> {
    let (low, high) = (option(options, "low", low)?, option(options, "high", high)?);
    if low > high {
        return Err(Error::argument(format!("`low` ({low}) must not be above `high` ({high})")));
    }
    Ok([low, high])
}
