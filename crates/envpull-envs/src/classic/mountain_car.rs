//! A car in a valley, whose engine is too weak to drive straight up to the flag.

use std::f64::consts::FRAC_PI_2;

use envpull_sdk::{Config, Description, Map, RenderMode, Result, Rng, Space};

use super::{System, low_and_high};
use crate::draw::{Canvas, colours::*, towards};
use crate::simd::{Real, sin_cos};

const LEFT: f64 = -1.2;
const RIGHT: f64 = 0.6;
const MAX_SPEED: f64 = 0.07;
const GRAVITY: f64 = 0.0025;

/// The car with three actions. The state is position and speed.
pub(crate) struct Discrete {
    goal_velocity: f64,
}

/// The car with a throttle. The state is position, speed, and 1 before an episode's first step.
pub(crate) struct Continuous {
    goal_velocity: f64,
}

impl Discrete {
    const GOAL: f64 = 0.5;
    const FORCE: f64 = 0.001;
}

impl Continuous {
    const GOAL: f64 = 0.45;
    const POWER: f64 = 0.0015;
}

impl System<2, 2> for Discrete {
    type Action = i64;
    type Terms<R: Real> = R;

    fn new(config: &Config) -> Result<Self> {
        Ok(Self { goal_velocity: config.get("goal_velocity", 0.0)? })
    }

    fn describe() -> Description {
        describe(Space::discrete(3))
    }

    fn start_bounds(options: &Map) -> Result<[f64; 2]> {
        low_and_high(options, -0.6, -0.4)
    }

    #[inline]
    fn start([low, high]: [f64; 2], rng: &mut Rng) -> [f64; 2] {
        [rng.uniform(low, high), 0.0]
    }

    #[inline(always)]
    fn prepare<R: Real>(&self, &[position, _]: &[R; 2], action: R) -> R {
        (action - 1.0) * Self::FORCE - sin_cos(position * 3.0).1 * GRAVITY
    }

    #[inline(always)]
    fn advance<R: Real>(&self, state: &mut [R; 2], acceleration: R) -> (R, R::Mask) {
        let [position, speed] = *state;
        let speed = (speed + acceleration).clip(-MAX_SPEED, MAX_SPEED);
        let position = (position + speed).clip(LEFT, RIGHT);
        let speed = R::select(R::from(LEFT).at_least(position) & speed.below(0.0), 0.0, speed);
        *state = [position, speed];
        (R::from(-1.0), position.at_least(Self::GOAL) & speed.at_least(self.goal_velocity))
    }

    #[inline(always)]
    fn observe<R: Real>(state: &[R; 2]) -> [R; 2] {
        *state
    }

    fn draw([position, _]: [f64; 2]) -> Canvas {
        draw(position, Self::GOAL)
    }
}

/// `value` in the precision of Gymnasium's state: float64 as reset, and float32 after a step.
#[inline(always)]
fn held<R: Real>(first_step: R::Mask, value: impl Into<R>) -> R {
    let value = value.into();
    R::select(first_step, value, value.single())
}

impl System<3, 2> for Continuous {
    type Action = f32;
    type Terms<R: Real> = [R; 2];

    fn new(config: &Config) -> Result<Self> {
        Ok(Self { goal_velocity: config.get("goal_velocity", 0.0)? })
    }

    fn describe() -> Description {
        describe(Space::boxed(-1.0f32, 1.0, &[1]))
    }

    fn start_bounds(options: &Map) -> Result<[f64; 2]> {
        Discrete::start_bounds(options)
    }

    #[inline]
    fn start([low, high]: [f64; 2], rng: &mut Rng) -> [f64; 3] {
        [rng.uniform(low, high), 0.0, 1.0]
    }

    #[inline(always)]
    fn prepare<R: Real>(&self, state: &[R; 3], action: R) -> [R; 2] {
        let (position, first) = (state[0], state[2].above(0.0));
        let slope = sin_cos(held::<R>(first, position * 3.0)).1 * GRAVITY;
        // A throttle in range is a float32 in Gymnasium, but one that was clipped is a float64.
        let acceleration = R::select(
            action.magnitude().above(1.0),
            held::<R>(first, action.clip(-1.0, 1.0) * Self::POWER - slope),
            ((action * Self::POWER.single()).single() - slope.single()).single(),
        );
        [acceleration, action * action * 0.1]
    }

    #[inline(always)]
    fn advance<R: Real>(&self, state: &mut [R; 3], [acceleration, fuel]: [R; 2]) -> (R, R::Mask) {
        let ([position, speed, _], first) = (*state, state[2].above(0.0));
        let speed: R = held(first, (speed + acceleration).clip(-MAX_SPEED, MAX_SPEED));
        let position: R = held(first, (position + speed).clip(LEFT, RIGHT));
        let stopped = held::<R>(first, LEFT).at_least(position) & speed.below(0.0);
        let speed = R::select(stopped, 0.0, speed);
        *state = [position.single(), speed.single(), R::from(0.0)];

        let arrived = position.at_least(held::<R>(first, Self::GOAL))
            & speed.at_least(held::<R>(first, self.goal_velocity));
        (R::select(arrived, 100.0, 0.0) - fuel, arrived)
    }

    #[inline(always)]
    fn observe<R: Real>(&[position, speed, _]: &[R; 3]) -> [R; 2] {
        [position, speed]
    }

    fn draw([position, ..]: [f64; 3]) -> Canvas {
        draw(position, Self::GOAL)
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
