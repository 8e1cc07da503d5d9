//! Classic control.
//!
//! Each system's formulas keep the order of Gymnasium's operations, because a sum or a product in
//! another order rounds differently, and these systems magnify the difference.

mod acrobot;
mod batch;
mod cartpole;
mod mountain_car;
mod pendulum;

use envpull_sdk::{Config, Description, Element, Error, Map, Result, Rng, Space};

use crate::draw::Canvas;
use crate::simd::Real;
use batch::Batch;

pub(crate) type Acrobot = Batch<acrobot::Acrobot, 4, 6>;
pub(crate) type CartPole = Batch<cartpole::CartPole, 4, 4>;
pub(crate) type MountainCar = Batch<mountain_car::Discrete, 2, 2>;
pub(crate) type MountainCarContinuous = Batch<mountain_car::Continuous, 3, 2>;
pub(crate) type Pendulum = Batch<pendulum::Pendulum, 5, 3>;

/// A system whose state is `STATE` numbers, of which an agent sees `SEEN`.
pub(crate) trait System<const STATE: usize, const SEEN: usize>:
    Sized + Send + 'static
{
    type Action: Control;
    /// What the first half of a step hands to the second.
    type Terms<R: Real>: Copy;

    fn new(config: &Config) -> Result<Self>;

    fn describe() -> Description;

    /// The two numbers that [`start`](Self::start) needs, from the options of a reset.
    fn start_bounds(options: &Map) -> Result<[f64; 2]>;

    fn start(bounds: [f64; 2], rng: &mut Rng) -> [f64; STATE];

    /// The first half of a step. Whole, it is so long a chain of dependent operations that the CPU
    /// could not see past it to the next block's.
    fn prepare<R: Real>(&self, state: &[R; STATE], action: R) -> Self::Terms<R>;

    /// Finishes the step, and gives its reward and whether it ends the episode.
    fn advance<R: Real>(&self, state: &mut [R; STATE], terms: Self::Terms<R>) -> (R, R::Mask);

    fn observe<R: Real>(state: &[R; STATE]) -> [R; SEEN];

    fn draw(state: [f64; STATE]) -> Canvas;
}

/// The element type of an action.
pub(crate) trait Control: Element {
    fn number(self) -> f64;
}

impl Control for f32 {
    #[inline(always)]
    fn number(self) -> f64 {
        self.into()
    }
}

impl Control for i64 {
    /// AVX2 has no such conversion, but a small natural number can be set into a float's low bits.
    #[inline(always)]
    fn number(self) -> f64 {
        const CARRIER: f64 = (1u64 << 52) as f64;
        f64::from_bits(CARRIER.to_bits() | self as u64) - CARRIER
    }
}

/// The box from `-high` to `high`.
fn symmetric<const N: usize>(high: [f64; N]) -> Space {
    Space::bounded(&high.map(|bound| -bound as f32), &high.map(|bound| bound as f32))
}

/// The reset option `key`, which is kept to where sine and cosine have their full precision.
fn option(options: &Map, key: &str, default: f64) -> Result<f64> {
    const LIMIT: f64 = 1e6;
    match options.get_or(key, default)? {
        value if value.abs() <= LIMIT => Ok(value),
        value => Err(Error::argument(format!("`{key}` must be within ±{LIMIT}, not {value:?}"))),
    }
}

/// The reset options `low` and `high`.
fn low_and_high(options: &Map, low: f64, high: f64) -> Result<[f64; 2]> {
    let (low, high) = (option(options, "low", low)?, option(options, "high", high)?);
    if low > high {
        return Err(Error::argument(format!("`low` ({low}) must not be above `high` ({high})")));
    }
    Ok([low, high])
}
