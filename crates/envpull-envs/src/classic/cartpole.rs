//! A pole hinged on a cart, which is pushed left or right.
//!
//! - Kwarg: `sutton_barto_reward` (false) gives 0 for a step and -1 for the fall, in place of 1 for each.
//! - Reset options: `low` and `high` (-0.05, 0.05) bound all four state variables.
//! - Attributes: `state`, `gravity`, `masscart`, `masspole`, `total_mass`, `length`,
//!   `polemass_length`, `force_mag`, `tau`, `kinematics_integrator`, `theta_threshold_radians` and
//!   `x_threshold`. As in Gymnasium, `total_mass` and `polemass_length` do not follow the masses and
//!   the length, so write them too.

use std::f64::consts::PI;

use envpull_sdk::{
    Array, Attributes, Config, Description, Map, RenderMode, Result, Rng, Space, Value,
};

use super::system::{Precision, System, given_state, low_and_high, offer, symmetric};
use crate::draw::{Canvas, colours::*, towards};
use crate::simd::{Real, sin_cos_of_small};

/// The state is position, speed, angle and spin.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct CartPole {
    sutton_barto_reward: bool,
    gravity: f64,
    /// As in Gymnasium, this counts only through `total_mass`, which does not follow it.
    cart_mass: f64,
    pole_mass: f64,
    total_mass: f64,
    half_pole: f64,
    /// The pole's mass times half its length, which follows neither.
    pole_moment: f64,
    force: f64,
    tick: f64,
    is_semi_implicit: bool,
    max_angle: f64,
    max_position: f64,
}

const STANDARD: CartPole = CartPole {
    sutton_barto_reward: false,
    gravity: 9.8,
    cart_mass: 1.0,
    pole_mass: 0.1,
    total_mass: 0.1 + 1.0,
    half_pole: 0.5,
    pole_moment: 0.1 * 0.5,
    force: 10.0,
    tick: 0.02,
    is_semi_implicit: false,
    max_angle: 24.0 * PI / 360.0,
    max_position: 2.4,
};

impl System<4, 4> for CartPole {
    type Action = i64;
    type Terms<R: Real> = [R; 4];

    fn new(config: &Config) -> Result<Self> {
        Ok(Self { sutton_barto_reward: config.get("sutton_barto_reward", false)?, ..STANDARD })
    }

    #[inline(always)]
    fn as_made(&self) -> Self {
        Self { sutton_barto_reward: self.sutton_barto_reward, ..STANDARD }
    }

    fn describe() -> Description {
        let Self { max_position, max_angle, .. } = STANDARD;
        let high = [2.0 * max_position, f64::INFINITY, 2.0 * max_angle, f64::INFINITY];
        Description::new(symmetric(high), Space::discrete(2))
            .rendering(&[RenderMode::RgbArray], 50.0)
            .rows_per_thread(2048)
    }

    fn parameters(&mut self, attributes: &mut Attributes) -> Result<()> {
        let name = || if self.is_semi_implicit { "semi-implicit euler" } else { "euler" };
        if let Some(name) = attributes.property::<String, _>("kinematics_integrator", name)? {
            self.is_semi_implicit = name != "euler";
        }
        let parameters = [
            ("gravity", &mut self.gravity),
            ("masscart", &mut self.cart_mass),
            ("masspole", &mut self.pole_mass),
            ("total_mass", &mut self.total_mass),
            ("length", &mut self.half_pole),
            ("polemass_length", &mut self.pole_moment),
            ("force_mag", &mut self.force),
            ("tau", &mut self.tick),
            ("theta_threshold_radians", &mut self.max_angle),
            ("x_threshold", &mut self.max_position),
        ];
        offer(attributes, parameters)
    }

    fn show_state(&self, state: [f64; 4]) -> Value {
        Array::vector(&state).into()
    }

    fn set_state(state: &mut [f64; 4], given: &Map) -> Result<()> {
        given_state(given).map(|given| *state = given)
    }

    fn start_bounds(options: &Map) -> Result<[f64; 2]> {
        low_and_high(options, -0.05, 0.05)
    }

    #[inline]
    fn start([low, high]: [f64; 2], rng: &mut Rng) -> [f64; 4] {
        [(); 4].map(|()| rng.uniform(low, high))
    }

    #[inline(always)]
    fn prepare<R: Real>(&self, &[.., angle, spin]: &[R; 4], action: R, _: Precision) -> [R; 4] {
        let (sin, cos) = sin_cos_of_small(angle);
        let force = action * (2.0 * self.force) - self.force;
        let push = (force + spin * spin * self.pole_moment * sin) / self.total_mass;
        let inertia = R::from(4.0 / 3.0) - cos * cos * self.pole_mass / self.total_mass;
        [sin * self.gravity, cos, push, inertia * self.half_pole]
    }

    #[inline(always)]
    fn advance<R: Real>(&self, state: &mut [R; 4], terms: [R; 4], _: Precision) -> (R, R::Mask) {
        let ([position, speed, angle, spin], [pull, cos, push, inertia]) = (*state, terms);
        let turn = (pull - cos * push) / inertia;
        // Nothing feeds back from the cart to the pole, so this may round in its own way.
        let acceleration = push - turn * (cos * (self.pole_moment / self.total_mass));

        let after = (speed + acceleration * self.tick, spin + turn * self.tick);
        let (speed, spin) = if self.is_semi_implicit { after } else { (speed, spin) };
        let (position, angle) = (position + speed * self.tick, angle + spin * self.tick);
        let fell =
            position.magnitude().above(self.max_position) | angle.magnitude().above(self.max_angle);
        *state = [position, after.0, angle, after.1];
        match self.sutton_barto_reward {
            true => (R::select(fell, -1.0, 0.0), fell),
            false => (R::from(1.0), fell),
        }
    }

    #[inline(always)]
    fn observe<R: Real>(state: &[R; 4]) -> [R; 4] {
        *state
    }

    fn draw(&self, [position, _, angle, ..]: [f64; 4]) -> Canvas {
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
        for limit in [-self.max_position, self.max_position] {
            let x = 300.0 + limit * METRE;
            canvas.line(&[[x, RAIL + 10.0], [x, RAIL + 34.0]], 5.0, CORAL);
        }

        let x = 300.0 + position * METRE;
        let hinge = [x, RAIL - 46.0];
        let [left, right] =
            [-self.max_angle, self.max_angle].map(|limit| towards(hinge, limit, 190.0));
        canvas.polygon(&[hinge, left, towards(hinge, 0.0, 194.0), right], MIST);
        canvas.rectangle([x - 42.0, RAIL - 48.0], [84.0, 34.0], 9.0, TEAL);
        for side in [-24.0, 24.0] {
            canvas.joint([x + side, RAIL - 13.0], 11.0);
        }
        canvas.line(&[hinge, towards(hinge, angle, 340.0 * self.half_pole)], 11.0, CORAL);
        canvas.joint(hinge, 9.0);
        canvas
    }
}
