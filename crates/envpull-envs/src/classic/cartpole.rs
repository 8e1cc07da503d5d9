//! A pole hinged on a cart, which is pushed left or right.

use std::f64::consts::PI;

use envpull_sdk::{Config, Description, Map, RenderMode, Result, Rng, Space};

use super::{System, low_and_high, symmetric};
use crate::draw::{Canvas, colours::*, towards};
use crate::simd::{Real, sin_cos_of_small};

const GRAVITY: f64 = 9.8;
const POLE_MASS: f64 = 0.1;
const TOTAL_MASS: f64 = POLE_MASS + 1.0;
const HALF_POLE: f64 = 0.5;
const FORCE: f64 = 10.0;
const TICK: f64 = 0.02;
const MAX_POSITION: f64 = 2.4;
const MAX_ANGLE: f64 = 24.0 * PI / 360.0;

/// The state is position, speed, angle and spin.
pub(crate) struct CartPole {
    sutton_barto_reward: bool,
}

impl System<4, 4> for CartPole {
    type Action = i64;
    type Terms<R: Real> = [R; 4];

    fn new(config: &Config) -> Result<Self> {
        Ok(Self { sutton_barto_reward: config.get("sutton_barto_reward", false)? })
    }

    fn describe() -> Description {
        let high = [2.0 * MAX_POSITION, f64::INFINITY, 2.0 * MAX_ANGLE, f64::INFINITY];
        Description::new(symmetric(high), Space::discrete(2))
            .rendering(&[RenderMode::RgbArray], 50.0)
            .rows_per_thread(2048)
    }

    fn start_bounds(options: &Map) -> Result<[f64; 2]> {
        low_and_high(options, -0.05, 0.05)
    }

    #[inline]
    fn start([low, high]: [f64; 2], rng: &mut Rng) -> [f64; 4] {
        [(); 4].map(|()| rng.uniform(low, high))
    }

    #[inline(always)]
    fn prepare<R: Real>(&self, &[.., angle, spin]: &[R; 4], action: R) -> [R; 4] {
        let (sin, cos) = sin_cos_of_small(angle);
        let force = action * (2.0 * FORCE) - FORCE;
        let push = (force + spin * spin * (POLE_MASS * HALF_POLE) * sin) / TOTAL_MASS;
        let inertia = (R::from(4.0 / 3.0) - cos * cos * POLE_MASS / TOTAL_MASS) * HALF_POLE;
        [sin * GRAVITY, cos, push, inertia]
    }

    #[inline(always)]
    fn advance<R: Real>(&self, state: &mut [R; 4], terms: [R; 4]) -> (R, R::Mask) {
        let ([position, speed, angle, spin], [pull, cos, push, inertia]) = (*state, terms);
        let turn = (pull - cos * push) / inertia;
        // Nothing feeds back from the cart to the pole, so this may round in its own way.
        let acceleration = push - turn * (cos * (POLE_MASS * HALF_POLE / TOTAL_MASS));

        let (position, angle) = (position + speed * TICK, angle + spin * TICK);
        let fell = position.magnitude().above(MAX_POSITION) | angle.magnitude().above(MAX_ANGLE);
        let (speed, spin) = (speed + acceleration * TICK, spin + turn * TICK);
        *state = [position, speed, angle, spin];
        match self.sutton_barto_reward {
            true => (R::select(fell, -1.0, 0.0), fell),
            false => (R::from(1.0), fell),
        }
    }

    #[inline(always)]
    fn observe<R: Real>(state: &[R; 4]) -> [R; 4] {
        *state
    }

    fn draw([position, _, angle, ..]: [f64; 4]) -> Canvas {
        const METRE: f64 = 110.0;
        const RAIL: f64 = 310.0;
        let mut canvas = Canvas::new(600, 400, PAPER);
        canvas.rectangle([0.0, RAIL], [600.0, 90.0], 0.0, SAND);
        canvas.line(&[[0.0, RAIL], [600.0, RAIL]], 4.0, INK);
        for mark in -4..=4 {
            let x = 300.0 + f64::from(mark) * METRE / 2.0;
            canvas.line(
                &[[x, RAIL + 10.0], [x, RAIL + if mark == 0 { 28.0 } else { 18.0 }]],
                2.0,
                SLATE,
            );
        }
        for limit in [-MAX_POSITION, MAX_POSITION] {
            let x = 300.0 + limit * METRE;
            canvas.line(&[[x, RAIL + 10.0], [x, RAIL + 34.0]], 5.0, CORAL);
        }

        let x = 300.0 + position * METRE;
        let hinge = [x, RAIL - 46.0];
        let [left, right] = [-MAX_ANGLE, MAX_ANGLE].map(|limit| towards(hinge, limit, 190.0));
        canvas.polygon(&[hinge, left, towards(hinge, 0.0, 194.0), right], MIST);
        canvas.rectangle([x - 42.0, RAIL - 48.0], [84.0, 34.0], 9.0, TEAL);
        for side in [-24.0, 24.0] {
            canvas.joint([x + side, RAIL - 13.0], 11.0);
        }
        canvas.line(&[hinge, towards(hinge, angle, 170.0)], 11.0, CORAL);
        canvas.joint(hinge, 9.0);
        canvas
    }
}
