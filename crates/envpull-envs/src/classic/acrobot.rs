//! Two links that hang from a bar, with a motor only at the joint between them.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use envpull_sdk::{Config, Description, Map, RenderMode, Result, Rng, Space};

use super::{System, low_and_high, symmetric};
use crate::draw::{Canvas, colours::*, towards};
use crate::simd::{Real, sin_cos};

const GRAVITY: f64 = 9.8;
const MAX_SPINS: [f64; 2] = [4.0 * PI, 9.0 * PI];
const TICK: f64 = 0.2;

/// The state is the upper link's angle, the lower link's angle from that, and their spins.
pub(crate) struct Acrobot;

/// The rate at which each part of the state changes, from Sutton and Barto's equations.
///
/// Each link has a length, a mass and a moment of inertia of 1, and its centre of mass halfway.
#[inline(always)]
fn rates<R: Real>([upper, lower, upper_spin, lower_spin]: [R; 4], torque: R) -> [R; 4] {
    let (sin, cos) = sin_cos(lower);
    let inertia = cos + 1.25 + 0.25 + 1.0 + 1.0;
    let coupling = cos * 0.5 + 0.25 + 1.0;
    let lower_load = sin_cos(upper + lower - FRAC_PI_2).1 * (0.5 * GRAVITY);
    let upper_load = lower_spin * lower_spin * -0.5 * sin - lower_spin * upper_spin * sin
        + sin_cos(upper - FRAC_PI_2).1 * (1.5 * GRAVITY)
        + lower_load;
    let drive = torque + coupling / inertia * upper_load - upper_spin * upper_spin * 0.5 * sin;
    let lower_turn = (drive - lower_load) / (R::from(1.25) - coupling * coupling / inertia);
    let upper_turn = -(coupling * lower_turn + upper_load) / inertia;
    [upper_spin, lower_spin, upper_turn, lower_turn]
}

#[inline(always)]
fn moved<R: Real>(from: [R; 4], by: [R; 4], times: f64) -> [R; 4] {
    let [a, b, c, d] = by;
    [from[0] + a * times, from[1] + b * times, from[2] + c * times, from[3] + d * times]
}

/// The same angle within ±π.
#[inline(always)]
fn wrapped<R: Real>(angle: R) -> R {
    let angle = R::select(angle.above(PI), angle - TAU, angle);
    let angle = R::select(angle.below(-PI), angle + TAU, angle);
    let far = angle.magnitude().above(PI);
    match R::any(far) {
        true => R::select(far, angle.each(|angle| (angle + PI).rem_euclid(TAU) - PI), angle),
        false => angle,
    }
}

impl System<4, 6> for Acrobot {
    type Action = i64;
    type Terms<R: Real> = [R; 4];

    fn new(_: &Config) -> Result<Self> {
        Ok(Self)
    }

    fn describe() -> Description {
        let high = [1.0, 1.0, 1.0, 1.0, MAX_SPINS[0], MAX_SPINS[1]];
        Description::new(symmetric(high), Space::discrete(3))
            .rendering(&[RenderMode::RgbArray], 15.0)
            .rows_per_thread(256)
    }

    fn start_bounds(options: &Map) -> Result<[f64; 2]> {
        low_and_high(options, -0.1, 0.1)
    }

    #[inline]
    fn start([low, high]: [f64; 2], rng: &mut Rng) -> [f64; 4] {
        [(); 4].map(|()| rng.uniform(low, high).single())
    }

    /// One step of the classical Runge-Kutta method.
    #[inline(always)]
    fn prepare<R: Real>(&self, state: &[R; 4], action: R) -> [R; 4] {
        let (mut probe, mut sum) = (*state, [R::from(0.0); 4]);
        for (weight, reach) in [(1.0, TICK / 2.0), (2.0, TICK / 2.0), (2.0, TICK), (1.0, 0.0)] {
            let rates = rates(probe, action - 1.0);
            (probe, sum) = (moved(*state, rates, reach), moved(sum, rates, weight));
        }
        moved(*state, sum, TICK / 6.0)
    }

    #[inline(always)]
    fn advance<R: Real>(&self, state: &mut [R; 4], unbounded: [R; 4]) -> (R, R::Mask) {
        let [upper, lower, upper_spin, lower_spin] = unbounded;
        let (upper, lower) = (wrapped(upper), wrapped(lower));
        let upper_spin = upper_spin.clip(-MAX_SPINS[0], MAX_SPINS[0]);
        *state = [upper, lower, upper_spin, lower_spin.clip(-MAX_SPINS[1], MAX_SPINS[1])];

        let height = -sin_cos(upper).1 - sin_cos(lower + upper).1;
        let high_enough = height.above(1.0);
        (R::select(high_enough, 0.0, -1.0), high_enough)
    }

    #[inline(always)]
    fn observe<R: Real>(&[upper, lower, upper_spin, lower_spin]: &[R; 4]) -> [R; 6] {
        let (upper, lower) = (sin_cos(upper), sin_cos(lower));
        [upper.1, upper.0, lower.1, lower.0, upper_spin, lower_spin]
    }

    fn draw([upper, lower, ..]: [f64; 4]) -> Canvas {
        const BAR: [f64; 2] = [250.0, 250.0];
        const LINK: f64 = 110.0;
        let mut canvas = Canvas::new(500, 500, PAPER);
        let goal = BAR[1] - LINK;
        canvas.rectangle([0.0, 0.0], [500.0, goal], 0.0, MIST);
        for dash in 0..20 {
            let x = 6.0 + 25.0 * f64::from(dash);
            canvas.line(&[[x, goal], [x + 13.0, goal]], 4.0, GOLD);
        }
        canvas.polygon(&[BAR, [195.0, 482.0], [305.0, 482.0]], SAND);
        canvas.rectangle([0.0, 482.0], [500.0, 18.0], 0.0, SAND);

        // Angles count anticlockwise from straight down.
        let elbow = towards(BAR, PI - upper, LINK);
        let tip = towards(elbow, PI - upper - lower, LINK);
        canvas.line(&[BAR, elbow], 18.0, TEAL);
        canvas.line(&[elbow, tip], 18.0, CORAL);
        canvas.joint(BAR, 13.0);
        canvas.joint(elbow, 13.0);
        canvas
    }
}
