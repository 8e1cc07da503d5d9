//! A pendulum with a motor that is too weak to lift it at once.

use std::f64::consts::{PI, TAU};

use envpull_sdk::{Config, Description, Error, Map, RenderMode, Result, Rng, Space};

use super::{System, option, symmetric};
use crate::draw::{Canvas, colours::*, towards};
use crate::simd::{Real, nearest_whole, sin_cos};

const MAX_SPIN: f64 = 8.0;
const MAX_TORQUE: f64 = 2.0;
const TICK: f64 = 0.05;

/// The state is the angle from upright, the spin, the angle's sine and cosine, and the last torque.
pub(crate) struct Pendulum {
    /// The angular acceleration that gravity gives the rod when it is level.
    pull: f64,
}

impl System<5, 3> for Pendulum {
    type Action = f32;
    type Terms<R: Real> = [R; 4];

    fn new(config: &Config) -> Result<Self> {
        Ok(Self { pull: 3.0 * config.get("g", 10.0)? / 2.0 })
    }

    fn describe() -> Description {
        let torque = Space::boxed(-MAX_TORQUE as f32, MAX_TORQUE as f32, &[1]);
        Description::new(symmetric([1.0, 1.0, MAX_SPIN]), torque)
            .rendering(&[RenderMode::RgbArray], 30.0)
            .rows_per_thread(2048)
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
    fn prepare<R: Real>(&self, &[angle, spin, sin, ..]: &[R; 5], action: R) -> [R; 4] {
        // The torque is a float32 in Gymnasium, and so are its products with Python's floats.
        let torque = action.clip(-MAX_TORQUE, MAX_TORQUE);
        let effort = ((torque * torque).single() * 0.001.single()).single();
        let tilt = angle - nearest_whole(angle * (1.0 / TAU)) * TAU;
        let cost = tilt * tilt + spin * spin * 0.1 + effort;

        let turn = sin * self.pull + (torque * 3.0).single();
        let spin = (spin + turn * TICK).clip(-MAX_SPIN, MAX_SPIN);
        [angle + spin * TICK, spin, torque, cost]
    }

    #[inline(always)]
    fn advance<R: Real>(&self, state: &mut [R; 5], terms: [R; 4]) -> (R, R::Mask) {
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

    fn draw([angle, .., torque]: [f64; 5]) -> Canvas {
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
