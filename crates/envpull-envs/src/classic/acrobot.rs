//! Two links that hang from a bar, with a motor only at the joint between them.
//!
//! - Reset options: `low` and `high` (-0.1, 0.1) bound all four state variables.
//! - Attributes: `state`, `dt`, `LINK_LENGTH_1`, `LINK_MASS_1`, `LINK_COM_POS_1`, `MAX_VEL_1`, the
//!   same four with `_2`, `LINK_MOI`, `AVAIL_TORQUE`, `torque_noise_max` and `book_or_nips`.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use envpull_sdk::{
    Array, Attributes, Config, Description, Map, RenderMode, Result, Rng, Space, Value,
};

use super::system::{Precision, System, float32s, given_state, low_and_high, offer, symmetric};
use crate::draw::{Canvas, colours::*, towards};
use crate::simd::{Real, sin_cos};
use crate::values::Numbers;

const GRAVITY: f64 = 9.8;

/// The state is the upper link's angle, the lower link's angle from that, and their spins.
///
/// Of each pair, the upper link's comes first.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Acrobot {
    lengths: [f64; 2],
    masses: [f64; 2],
    /// How far along each link its centre of mass lies.
    centres: [f64; 2],
    /// Each link's moment of inertia.
    moment: f64,
    max_spins: [f64; 2],
    /// That of each action.
    torques: [f64; 3],
    max_noise: f64,
    /// Whether the equations are those of Sutton's paper, which lack a term of the book's.
    is_from_paper: bool,
    tick: f64,
}

const STANDARD: Acrobot = Acrobot {
    lengths: [1.0; 2],
    masses: [1.0; 2],
    centres: [0.5; 2],
    moment: 1.0,
    max_spins: [4.0 * PI, 9.0 * PI],
    torques: [-1.0, 0.0, 1.0],
    max_noise: 0.0,
    is_from_paper: false,
    tick: 0.2,
};

impl Acrobot {
    /// The rate at which each part of the state changes, from Sutton and Barto's equations.
    #[inline(always)]
    fn rates<R: Real>(&self, [upper, lower, upper_spin, lower_spin]: [R; 4], torque: R) -> [R; 4] {
        let Self { lengths: [length, _], masses: [upper_mass, mass], moment, .. } = *self;
        let ([upper_centre, centre], (sin, cos)) = (self.centres, sin_cos(lower));
        let reach = cos * (2.0 * length * centre) + (length * length + centre * centre);
        let inertia = reach * mass + upper_mass * (upper_centre * upper_centre) + moment + moment;
        let coupling = (cos * (length * centre) + centre * centre) * mass + moment;
        let swing = mass * length * centre;
        let lower_load = sin_cos(upper + lower - FRAC_PI_2).1 * (mass * centre * GRAVITY);
        let upper_weight = (upper_mass * upper_centre + mass * length) * GRAVITY;
        let upper_load = lower_spin * lower_spin * -swing * sin
            - lower_spin * (2.0 * swing) * upper_spin * sin
            + sin_cos(upper - FRAC_PI_2).1 * upper_weight
            + lower_load;
        let drive = match (torque + coupling / inertia * upper_load, self.is_from_paper) {
            (drive, true) => drive,
            (drive, false) => drive - upper_spin * upper_spin * swing * sin,
        };
        let lower_inertia = R::from(mass * (centre * centre) + moment);
        let lower_turn = (drive - lower_load) / (lower_inertia - coupling * coupling / inertia);
        let upper_turn = -(coupling * lower_turn + upper_load) / inertia;
        [upper_spin, lower_spin, upper_turn, lower_turn]
    }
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
        Ok(STANDARD)
    }

    #[inline(always)]
    fn as_made(&self) -> Self {
        STANDARD
    }

    fn describe() -> Description {
        let high = [1.0, 1.0, 1.0, 1.0, STANDARD.max_spins[0], STANDARD.max_spins[1]];
        Description::new(symmetric(high), Space::discrete(3))
            .rendering(&[RenderMode::RgbArray], 15.0)
            .rows_per_thread(256)
    }

    fn parameters(&mut self, attributes: &mut Attributes) -> Result<()> {
        let name = || if self.is_from_paper { "nips" } else { "book" };
        if let Some(name) = attributes.property::<String, _>("book_or_nips", name)? {
            self.is_from_paper = name == "nips";
        }
        let torques =
            attributes.property::<Numbers<3>, _>("AVAIL_TORQUE", || self.torques.to_vec())?;
        self.torques = torques.map_or(self.torques, |torques| torques.numbers);
        for (names, [upper, lower]) in [
            (["LINK_LENGTH_1", "LINK_LENGTH_2"], &mut self.lengths),
            (["LINK_MASS_1", "LINK_MASS_2"], &mut self.masses),
            (["LINK_COM_POS_1", "LINK_COM_POS_2"], &mut self.centres),
            (["MAX_VEL_1", "MAX_VEL_2"], &mut self.max_spins),
        ] {
            offer(attributes, [(names[0], upper), (names[1], lower)])?;
        }
        let parameters = [
            ("LINK_MOI", &mut self.moment),
            ("torque_noise_max", &mut self.max_noise),
            ("dt", &mut self.tick),
        ];
        offer(attributes, parameters)
    }

    /// A reset leaves float32, and a step float64.
    fn show_state(&self, state: [f64; 4]) -> Value {
        let is_start = state.iter().all(|&number| number != 0.0 && number.single() == number);
        if is_start { float32s(state) } else { Array::vector(&state).into() }
    }

    fn set_state(state: &mut [f64; 4], given: &Map) -> Result<()> {
        given_state(given).map(|given| *state = given)
    }

    fn start_bounds(options: &Map) -> Result<[f64; 2]> {
        low_and_high(options, -0.1, 0.1)
    }

    #[inline]
    fn start([low, high]: [f64; 2], rng: &mut Rng) -> [f64; 4] {
        [(); 4].map(|()| rng.uniform(low, high).single())
    }

    #[inline(always)]
    fn input<R: Real>(action: R) -> R {
        action - 1.0
    }

    fn tuned_input(&self, action: f64, rng: &mut Rng) -> f64 {
        match self.torques[action as usize] {
            torque if self.max_noise > 0.0 => torque + rng.uniform(-self.max_noise, self.max_noise),
            torque => torque,
        }
    }

    /// One step of the classical Runge-Kutta method.
    #[inline(always)]
    fn prepare<R: Real>(&self, state: &[R; 4], torque: R, _: Precision) -> [R; 4] {
        let (mut probe, mut sum, tick) = (*state, [R::from(0.0); 4], self.tick);
        for (weight, reach) in [(1.0, tick / 2.0), (2.0, tick / 2.0), (2.0, tick), (1.0, 0.0)] {
            let rates = self.rates(probe, torque);
            (probe, sum) = (moved(*state, rates, reach), moved(sum, rates, weight));
        }
        moved(*state, sum, tick / 6.0)
    }

    #[inline(always)]
    fn advance<R: Real>(
        &self,
        state: &mut [R; 4],
        unbounded: [R; 4],
        _: Precision,
    ) -> (R, R::Mask) {
        let [upper, lower, upper_spin, lower_spin] = unbounded;
        let (upper, lower) = (wrapped(upper), wrapped(lower));
        let [max_upper, max_lower] = self.max_spins;
        let upper_spin = upper_spin.clip(-max_upper, max_upper);
        *state = [upper, lower, upper_spin, lower_spin.clip(-max_lower, max_lower)];

        let height = -sin_cos(upper).1 - sin_cos(lower + upper).1;
        let high_enough = height.above(1.0);
        (R::select(high_enough, 0.0, -1.0), high_enough)
    }

    #[inline(always)]
    fn observe<R: Real>(&[upper, lower, upper_spin, lower_spin]: &[R; 4]) -> [R; 6] {
        let (upper, lower) = (sin_cos(upper), sin_cos(lower));
        [upper.1, upper.0, lower.1, lower.0, upper_spin, lower_spin]
    }

    fn draw(&self, [upper, lower, ..]: [f64; 4]) -> Canvas {
        const BAR: [f64; 2] = [250.0, 250.0];
        let metre = 220.0 / (self.lengths[0] + self.lengths[1]);
        let mut canvas = Canvas::new(500, 500, PAPER);
        let goal = BAR[1] - metre;
        canvas.rectangle([0.0, 0.0], [500.0, goal], 0.0, MIST);
        for dash in 0..20 {
            let x = 6.0 + 25.0 * f64::from(dash);
            canvas.line(&[[x, goal], [x + 13.0, goal]], 4.0, GOLD);
        }
        canvas.polygon(&[BAR, [195.0, 482.0], [305.0, 482.0]], SAND);
        canvas.rectangle([0.0, 482.0], [500.0, 18.0], 0.0, SAND);

        // Angles count anticlockwise from straight down.
        let elbow = towards(BAR, PI - upper, self.lengths[0] * metre);
        let tip = towards(elbow, PI - upper - lower, self.lengths[1] * metre);
        canvas.line(&[BAR, elbow], 18.0, TEAL);
        canvas.line(&[elbow, tip], 18.0, CORAL);
        canvas.joint(BAR, 13.0);
        canvas.joint(elbow, 13.0);
        canvas
    }
}
