//! A car in a valley, whose engine is too weak to drive straight up to the flag.
//!
//! - Kwarg: `goal_velocity` (0) is the least speed at the flag.
//! - Reset options: `low` and `high` (-0.6, -0.4) bound the position.
//! - Attributes: `state`, `min_position`, `max_position`, `max_speed`, `goal_position` and
//!   `goal_velocity`. The discrete car adds `force` and `gravity`, and read-only `low` and `high`.
//!   The continuous one adds `power`, `min_action` and `max_action`, and read-only `low_state` and
//!   `high_state`.

use std::f64::consts::FRAC_PI_2;

use envpull_sdk::{
    Array, Attributes, Config, Description, Map, RenderMode, Result, Rng, Space, Value,
};

use super::system::{Precision, System, float32s, given_state, low_and_high, offer, offer_whole};
use crate::draw::{Canvas, colours::*, towards};
use crate::simd::{Real, sin_cos};
use crate::values::{Numbers, tuple};

const LEFT: f64 = -1.2;
const RIGHT: f64 = 0.6;
const MAX_SPEED: f64 = 0.07;
const GRAVITY: f64 = 0.0025;

/// What both cars drive on.
#[derive(Clone, Copy, PartialEq)]
struct Road {
    left: f64,
    right: f64,
    max_speed: f64,
    goal: f64,
    goal_velocity: f64,
}

impl Road {
    #[inline(always)]
    fn standard(goal: f64, goal_velocity: f64) -> Self {
        Self { left: LEFT, right: RIGHT, max_speed: MAX_SPEED, goal, goal_velocity }
    }

    /// `bounds` are the names of the observation space's.
    fn parameters(&mut self, attributes: &mut Attributes, bounds: [&str; 2]) -> Result<()> {
        attributes.constant(bounds[0], || float32s([LEFT, -MAX_SPEED]));
        attributes.constant(bounds[1], || float32s([RIGHT, MAX_SPEED]));
        offer_whole(attributes, "goal_velocity", &mut self.goal_velocity)?;
        let parameters = [
            ("min_position", &mut self.left),
            ("max_position", &mut self.right),
            ("max_speed", &mut self.max_speed),
            ("goal_position", &mut self.goal),
        ];
        offer(attributes, parameters)
    }
}

/// The car with three actions. The state is position and speed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Discrete {
    road: Road,
    force: f64,
    gravity: f64,
}

impl Discrete {
    #[inline(always)]
    fn standard(goal_velocity: f64) -> Self {
        Self { road: Road::standard(0.5, goal_velocity), force: 0.001, gravity: GRAVITY }
    }
}

impl System<2, 2> for Discrete {
    type Action = i64;
    type Terms<R: Real> = R;

    fn new(config: &Config) -> Result<Self> {
        config.get("goal_velocity", 0.0).map(Self::standard)
    }

    #[inline(always)]
    fn as_made(&self) -> Self {
        Self::standard(self.road.goal_velocity)
    }

    fn describe() -> Description {
        describe(Space::discrete(3))
    }

    fn parameters(&mut self, attributes: &mut Attributes) -> Result<()> {
        self.road.parameters(attributes, ["low", "high"])?;
        offer(attributes, [("force", &mut self.force), ("gravity", &mut self.gravity)])
    }

    /// A reset leaves an array, and a step a tuple.
    fn show_state(&self, state @ [position, speed]: [f64; 2]) -> Value {
        let is_start = speed == 0.0 && position != self.road.left;
        if is_start { Array::vector(&state).into() } else { tuple(state.map(Array::scalar)) }
    }

    fn set_state(state: &mut [f64; 2], given: &Map) -> Result<()> {
        given_state(given).map(|given| *state = given)
    }

    fn start_bounds(options: &Map) -> Result<[f64; 2]> {
        low_and_high(options, -0.6, -0.4)
    }

    #[inline]
    fn start([low, high]: [f64; 2], rng: &mut Rng) -> [f64; 2] {
        [rng.uniform(low, high), 0.0]
    }

    #[inline(always)]
    fn prepare<R: Real>(&self, &[position, _]: &[R; 2], action: R, _: Precision) -> R {
        (action - 1.0) * self.force - sin_cos(position * 3.0).1 * self.gravity
    }

    #[inline(always)]
    fn advance<R: Real>(&self, state: &mut [R; 2], acceleration: R, _: Precision) -> (R, R::Mask) {
        let ([position, speed], Road { left, right, max_speed, goal, goal_velocity }) =
            (*state, self.road);
        let speed = (speed + acceleration).clip(-max_speed, max_speed);
        let position = (position + speed).clip(left, right);
        let speed = R::select(R::from(left).at_least(position) & speed.below(0.0), 0.0, speed);
        *state = [position, speed];
        (R::from(-1.0), position.at_least(goal) & speed.at_least(goal_velocity))
    }

    #[inline(always)]
    fn observe<R: Real>(state: &[R; 2]) -> [R; 2] {
        *state
    }

    fn draw(&self, [position, _]: [f64; 2]) -> Canvas {
        draw(position, self.road.goal)
    }
}

/// The car with a throttle. The state is position, speed, and 1 while Gymnasium's state would be
/// float64, as it is from a reset to the next step.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Continuous {
    road: Road,
    power: f64,
    min_throttle: f64,
    max_throttle: f64,
}

impl Continuous {
    #[inline(always)]
    fn standard(goal_velocity: f64) -> Self {
        let road = Road::standard(0.45, goal_velocity);
        Self { road, power: 0.0015, min_throttle: -1.0, max_throttle: 1.0 }
    }
}

/// `value` as a float64 where `is_wide`, and else as a float32.
#[inline(always)]
fn held<R: Real>(is_wide: R::Mask, value: impl Into<R>) -> R {
    let value = value.into();
    R::select(is_wide, value, value.single())
}

impl System<3, 2> for Continuous {
    type Action = f32;
    type Terms<R: Real> = [R; 2];

    fn new(config: &Config) -> Result<Self> {
        config.get("goal_velocity", 0.0).map(Self::standard)
    }

    #[inline(always)]
    fn as_made(&self) -> Self {
        Self::standard(self.road.goal_velocity)
    }

    fn describe() -> Description {
        describe(Space::boxed(-1.0f32, 1.0, &[1]))
    }

    fn parameters(&mut self, attributes: &mut Attributes) -> Result<()> {
        self.road.parameters(attributes, ["low_state", "high_state"])?;
        let parameters = [
            ("power", &mut self.power),
            ("min_action", &mut self.min_throttle),
            ("max_action", &mut self.max_throttle),
        ];
        offer(attributes, parameters)
    }

    fn show_state(&self, [position, speed, is_wide]: [f64; 3]) -> Value {
        let state = [position, speed];
        if is_wide > 0.0 { Array::vector(&state).into() } else { float32s(state) }
    }

    fn set_state(state: &mut [f64; 3], given: &Map) -> Result<()> {
        let Numbers { numbers: [position, speed], are_float32 } = given.require("state")?;
        *state = [position, speed, (!are_float32).into()];
        Ok(())
    }

    fn start_bounds(options: &Map) -> Result<[f64; 2]> {
        Discrete::start_bounds(options)
    }

    #[inline]
    fn start([low, high]: [f64; 2], rng: &mut Rng) -> [f64; 3] {
        [rng.uniform(low, high), 0.0, 1.0]
    }

    #[inline(always)]
    fn prepare<R: Real>(&self, state: &[R; 3], action: R, given: Precision) -> [R; 2] {
        let (position, is_wide) = (state[0], state[2].above(0.0));
        let slope = sin_cos(held::<R>(is_wide, position * 3.0)).1 * GRAVITY;
        let (low, high) = (self.min_throttle, self.max_throttle);
        let exact = action.clip(low, high) * self.power - slope;
        // What was clipped has become one of Python's floats, which takes the state's type.
        let yielding = held::<R>(is_wide, exact);
        let acceleration = match given {
            Precision::Float32 => R::select(
                action.is_outside(low.single(), high.single()),
                yielding,
                ((action * self.power.single()).single() - slope.single()).single(),
            ),
            Precision::Float64 => R::select(action.is_outside(low, high), yielding, exact),
            Precision::Python => yielding,
        };
        [acceleration, action]
    }

    #[inline(always)]
    fn advance<R: Real>(
        &self,
        state: &mut [R; 3],
        terms: [R; 2],
        given: Precision,
    ) -> (R, R::Mask) {
        let Road { left, right, max_speed, goal, goal_velocity } = self.road;
        let ([position, speed, mut wide], [acceleration, action]) = (*state, terms);
        if given == Precision::Float64 {
            // It widens the sums that follow, unless it or the speed is clipped.
            let is_clipped = action.is_outside(self.min_throttle, self.max_throttle)
                | (speed + acceleration).is_outside(-max_speed, max_speed);
            wide = R::select(is_clipped, wide, 1.0);
        }
        let (is_wide, fuel) = (wide.above(0.0), action * action * 0.1);
        let speed: R = held(is_wide, (speed + acceleration).clip(-max_speed, max_speed));
        let position: R = held(is_wide, (position + speed).clip(left, right));
        let stopped = held::<R>(is_wide, left).at_least(position) & speed.below(0.0);
        let speed = R::select(stopped, 0.0, speed);
        *state = [position.single(), speed.single(), R::from(0.0)];

        let arrived = position.at_least(held::<R>(is_wide, goal))
            & speed.at_least(held::<R>(is_wide, goal_velocity));
        (R::select(arrived, 100.0, 0.0) - fuel, arrived)
    }

    #[inline(always)]
    fn observe<R: Real>(&[position, speed, _]: &[R; 3]) -> [R; 2] {
        [position, speed]
    }

    fn draw(&self, [position, ..]: [f64; 3]) -> Canvas {
        draw(position, self.road.goal)
    }
}

fn describe(actions: Space) -> Description {
    let (low, high) = ([LEFT as f32, -MAX_SPEED as f32], [RIGHT as f32, MAX_SPEED as f32]);
    Description::new(Space::bounded(&low, &high), actions)
        .rendering(&[RenderMode::RgbArray], 30.0)
        .rows_per_thread(2048)
}

fn draw(position: f64, goal: f64) -> Canvas {
    const SCALE: f64 = 300.0;
    const HILL: f64 = 125.0;
    let road = |at: f64| [30.0 + (at - LEFT) * SCALE, 235.0 - sin_cos(3.0 * at).0 * HILL];
    let mut canvas = Canvas::new(600, 400, MIST);
    canvas.circle([250.0, 90.0], 34.0, GOLD);
    let peaks = [
        [0.0, 300.0],
        [130.0, 170.0],
        [215.0, 255.0],
        [330.0, 150.0],
        [600.0, 400.0],
        [0.0, 400.0],
    ];
    canvas.polygon(&peaks, ICE);
    let mut ground: Vec<_> = (0..=100).map(|at| road(LEFT - 0.1 + f64::from(at) * 0.02)).collect();
    ground.extend([[600.0, 400.0], [0.0, 400.0]]);
    canvas.polygon(&ground, GRASS);
    canvas.line(&ground[..=100], 4.0, INK);
    canvas.flag(road(goal), 56.0);

    let up = -libm::atan(3.0 * HILL / SCALE * sin_cos(3.0 * position).1);
    let on_car = |[ahead, above]: [f64; 2]| {
        towards(towards(road(position), up, above), up + FRAC_PI_2, ahead)
    };
    canvas.polygon(&[[-17.0, 22.0], [-11.0, 36.0], [6.0, 36.0], [15.0, 22.0]].map(on_car), CORAL);
    canvas.polygon(&[[-11.0, 25.0], [-8.0, 33.0], [4.0, 33.0], [9.0, 25.0]].map(on_car), PAPER);
    canvas.line(&[[-18.0, 18.0], [20.0, 18.0]].map(on_car), 14.0, CORAL);
    for axle in [-13.0, 14.0] {
        canvas.joint(on_car([axle, 10.0]), 7.5);
    }
    canvas
}
