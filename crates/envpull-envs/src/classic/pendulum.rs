//! A pendulum with a motor that is too weak to lift it at once.
//!
//! - Kwarg: `g` (10) is gravity.
//! - Reset options: `x_init` (π) and `y_init` (1) bound the size of the angle and of the spin.
//! - Attributes: `state`, `g`, `m`, `l`, `dt`, `max_speed` and `max_torque`.

use std::f64::consts::{PI, TAU};

use envpull_sdk::{
    Array, Attributes, Config, Description, Error, Map, RenderMode, Result, Rng, Space, Value,
};

use super::system::{Precision, System, given_state, offer, offer_whole, option, symmetric};
use crate::draw::{Canvas, colours::*, towards};
use crate::simd::{Real, nearest_whole, sin_cos};

/// The state is the angle from upright, the spin, the angle's sine and cosine, and the last torque.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Pendulum {
    gravity: f64,
    mass: f64,
    length: f64,
    /// The angular acceleration that gravity gives the rod when it is level.
    pull: f64,
    max_spin: f64,
    max_torque: f64,
    tick: f64,
}

const STANDARD: Pendulum = Pendulum {
    gravity: 10.0,
    mass: 1.0,
    length: 1.0,
    pull: 15.0,
    max_spin: 8.0,
    max_torque: 2.0,
    tick: 0.05,
};

impl Pendulum {
    fn with_its_pull(self) -> Self {
        Self { pull: 3.0 * self.gravity / (2.0 * self.length), ..self }
    }
}

#[inline(always)]
fn rounded<R: Real>(is_single: bool, value: R) -> R {
    if is_single { value.single() } else { value }
}

impl System<5, 3> for Pendulum {
    type Action = f32;
    type Terms<R: Real> = [R; 4];

    fn new(config: &Config) -> Result<Self> {
        Ok(Self { gravity: config.get("g", STANDARD.gravity)?, ..STANDARD }.with_its_pull())
    }

    #[inline(always)]
    fn as_made(&self) -> Self {
        Self { gravity: self.gravity, pull: self.pull, ..STANDARD }
    }

    fn describe() -> Description {
        let Self { max_spin, max_torque, .. } = STANDARD;
        let torque = Space::boxed(-max_torque as f32, max_torque as f32, &[1]);
        Description::new(symmetric([1.0, 1.0, max_spin]), torque)
            .rendering(&[RenderMode::RgbArray], 30.0)
            .rows_per_thread(2048)
    }

    fn parameters(&mut self, attributes: &mut Attributes) -> Result<()> {
        offer_whole(attributes, "max_speed", &mut self.max_spin)?;
        let parameters = [
            ("max_torque", &mut self.max_torque),
            ("dt", &mut self.tick),
            ("g", &mut self.gravity),
            ("m", &mut self.mass),
            ("l", &mut self.length),
        ];
        offer(attributes, parameters).map(|()| *self = self.with_its_pull())
    }

    fn show_state(&self, [angle, spin, ..]: [f64; 5]) -> Value {
        Array::vector(&[angle, spin]).into()
    }

    fn set_state(state: &mut [f64; 5], given: &Map) -> Result<()> {
        let [angle, spin] = given_state(given)?;
        let (sin, cos) = sin_cos(angle);
        *state = [angle, spin, sin, cos, state[4]];
        Ok(())
    }

    fn start_bounds(options: &Map) -> Result<[f64; 2]> {
        let bound = |key, default| match option(options, key, default)? {
            bound if bound >= 0.0 => Ok(bound),
            bound => Err(Error::argument(format!("`{key}` must be zero or more, not {bound}"))),
        };
        Ok([bound("x_init", PI)?, bound("y_init", 1.0)?])
    }

    #[inline]
    fn start(bounds: [f64; 2], rng: &mut Rng) -> [f64; 5] {
        let [angle, spin] = bounds.map(|bound| rng.uniform(-bound, bound));
        let (sin, cos) = sin_cos(angle);
        [angle, spin, sin, cos, 0.0]
    }

    #[inline(always)]
    fn prepare<R: Real>(&self, state: &[R; 5], action: R, given: Precision) -> [R; 4] {
        let [angle, spin, sin, ..] = *state;
        // The products of a float32 torque with Python's floats are float32 too.
        let is_single = given == Precision::Float32;
        let max_torque = rounded(is_single, self.max_torque);
        let torque = action.clip(-max_torque, max_torque);
        let square = rounded(is_single, torque * torque);
        let effort = rounded(is_single, square * rounded(is_single, 0.001));
        let tilt = angle - nearest_whole(angle * (1.0 / TAU)) * TAU;
        let cost = tilt * tilt + spin * spin * 0.1 + effort;

        let ease = rounded(is_single, 3.0 / (self.mass * (self.length * self.length)));
        let turn = sin * self.pull + rounded(is_single, torque * ease);
        let spin = (spin + turn * self.tick).clip(-self.max_spin, self.max_spin);
        [angle + spin * self.tick, spin, torque, cost]
    }

    #[inline(always)]
    fn advance<R: Real>(&self, state: &mut [R; 5], terms: [R; 4], _: Precision) -> (R, R::Mask) {
        let [angle, spin, torque, cost] = terms;
        let (sin, cos) = sin_cos(angle);
        *state = [angle, spin, sin, cos, torque];
        let never = R::from(0.0).below(0.0);
        (-cost, never)
    }

    #[inline(always)]
    fn observe<R: Real>(&[_, spin, sin, cos, _]: &[R; 5]) -> [R; 3] {
        [cos, sin, spin]
    }

    fn draw(&self, [angle, .., torque]: [f64; 5]) -> Canvas {
        const PIVOT: [f64; 2] = [250.0, 250.0];
        const LENGTH: f64 = 180.0;
        let mut canvas = Canvas::new(500, 500, PAPER);
        canvas.circle(PIVOT, LENGTH, MIST);
        for mark in 1..24 {
            let ends =
                [212.0, 222.0].map(|reach| towards(PIVOT, f64::from(mark) * TAU / 24.0, reach));
            canvas.line(&ends, 3.0, SLATE);
        }
        canvas.polygon(&[[250.0, 42.0], [237.0, 20.0], [263.0, 20.0]], GOLD);

        // Angles and torques count anticlockwise. The arrow's length shows the torque.
        let bob = towards(PIVOT, -angle, LENGTH);
        canvas.line(&[PIVOT, bob], 14.0, TEAL);
        canvas.circle(bob, 24.0, CORAL);
        canvas.joint(PIVOT, 15.0);
        if torque.abs() > 0.05 {
            let along = |part: f64| -angle - torque.signum() * 0.35 - part * torque;
            let arc: Vec<_> =
                (0..=24).map(|at| towards(PIVOT, along(f64::from(at) / 24.0), 48.0)).collect();
            canvas.line(&arc, 5.0, INK);
            let tip = towards(PIVOT, along(1.0) - torque.signum() * 0.35, 48.0);
            let [inner, outer] = [38.0, 58.0].map(|reach| towards(PIVOT, along(1.0), reach));
            canvas.polygon(&[inner, tip, outer], INK);
        }
        canvas
    }
}
