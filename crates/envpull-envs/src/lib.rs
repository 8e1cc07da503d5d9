//! The environments that are built into envpull: Gymnasium's classic control and toy text, and
//! MiniGrid. They need no pull, and their owner `envpull` may be left out of an id.
//!
//! For a given seed and actions they play as the originals do, with the same kwargs, reset options,
//! attributes, info keys, time limits and thresholds. `envpull info ID` says what the observations
//! and actions mean. Results are the same bits at any batch size and thread count, with or without
//! SIMD. These things differ from the originals:
//!
//! - A step after the end of an episode is an error until the next reset.
//! - Rewards, and the info key `prob`, are always floats.
//! - A write to an attribute that is not listed here, or of a value that does not fit, is an error.
//!   All have `np_random`, which must be a PCG64 generator.
//! - Frames are of envpull's own design, except for MiniGrid's.

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

mod classic;
mod draw;
mod entry;
mod minigrid;
mod rows;
mod simd;
mod toy_text;
mod values;

use envpull_sdk::{Map, abi};

pub use classic::Precision;
pub use entry::{CoreEnv, MINIGRID};

/// The names, without a version, of the environments whose action is one number of any [`Precision`].
pub const CONTINUOUS: [&str; 2] = ["MountainCarContinuous", "Pendulum"];

const CLASSIC_CONTROL: &str = "Classic control";
const TOY_TEXT: &str = "Toy text";

const CARTPOLE: CoreEnv = CoreEnv {
    name: "CartPole-v1",
    environment: abi::cloneable::<classic::CartPole, _>("CartPole\0"),
    kwargs: Map::new,
    max_episode_steps: Some(500),
    reward_threshold: Some(475.0),
    group: CLASSIC_CONTROL,
    summary: "Balance a pole on a cart.",
    description: "Push the cart left (0) or right (1), seeing its position and speed and the \
        pole's angle and spin. Each step earns 1, until the pole leans past 12 \
        degrees or the cart leaves the track.",
};

const FROZEN_LAKE: CoreEnv = CoreEnv {
    name: "FrozenLake-v1",
    environment: abi::cloneable::<toy_text::FrozenLake, _>("FrozenLake\0"),
    kwargs: || Map::new().with("map_name", "4x4"),
    max_episode_steps: Some(100),
    reward_threshold: Some(0.7),
    group: TOY_TEXT,
    summary: "Cross a slippery lake of 4 by 4 cells without falling through.",
    description: "Move left (0), down (1), right (2) or up (3), seeing the number of your \
        cell. Two moves in three slip to one side. The goal earns 1, and a hole ends \
        the episode with nothing.",
};

const CLIFF_WALKING: CoreEnv = CoreEnv {
    name: "CliffWalking-v1",
    environment: abi::cloneable::<toy_text::CliffWalking, _>("CliffWalking\0"),
    kwargs: Map::new,
    max_episode_steps: None,
    reward_threshold: None,
    group: TOY_TEXT,
    summary: "Walk to the goal along the edge of a cliff.",
    description: "Move up (0), right (1), down (2) or left (3), seeing the number of your \
        cell. Each step costs 1. A step off the cliff costs 100 and leads back to \
        the start.",
};

/// Every core environment.
pub const ALL: &[CoreEnv] = &{
    let mut all = [CARTPOLE; GYMNASIUMS.len() + minigrid::IDS.len()];
    let (first, rest) = all.split_at_mut(GYMNASIUMS.len());
    first.copy_from_slice(GYMNASIUMS);
    rest.copy_from_slice(minigrid::IDS);
    all
};

const GYMNASIUMS: &[CoreEnv] = &[
    CoreEnv {
        name: "CartPole-v0",
        max_episode_steps: Some(200),
        reward_threshold: Some(195.0),
        ..CARTPOLE
    },
    CARTPOLE,
    CoreEnv {
        name: "MountainCar-v0",
        environment: abi::cloneable::<classic::MountainCar, _>("MountainCar\0"),
        kwargs: Map::new,
        max_episode_steps: Some(200),
        reward_threshold: Some(-110.0),
        group: CLASSIC_CONTROL,
        summary: "Rock a weak car out of a valley.",
        description: "Push left (0), not at all (1) or right (2), seeing the car's position and \
        speed. Each step costs 1, until the car reaches the flag.",
    },
    CoreEnv {
        name: "MountainCarContinuous-v0",
        environment: abi::cloneable::<classic::MountainCarContinuous, _>("MountainCarContinuous\0"),
        kwargs: Map::new,
        max_episode_steps: Some(999),
        reward_threshold: Some(90.0),
        group: CLASSIC_CONTROL,
        summary: "Rock a weak car out of a valley, on little fuel.",
        description: "Set a throttle from -1 to 1, seeing the car's position and speed. Each step \
        costs a tenth of the throttle's square, and the flag earns 100.",
    },
    CoreEnv {
        name: "Pendulum-v1",
        environment: abi::cloneable::<classic::Pendulum, _>("Pendulum\0"),
        kwargs: Map::new,
        max_episode_steps: Some(200),
        reward_threshold: None,
        group: CLASSIC_CONTROL,
        summary: "Swing a pendulum up and hold it there.",
        description: "Apply a torque from -2 to 2, seeing the cosine and sine of the angle, and \
        the spin. Each step costs more the further the pendulum is from upright and \
        still, and the larger the torque.",
    },
    CoreEnv {
        name: "Acrobot-v1",
        environment: abi::cloneable::<classic::Acrobot, _>("Acrobot\0"),
        kwargs: Map::new,
        max_episode_steps: Some(500),
        reward_threshold: Some(-100.0),
        group: CLASSIC_CONTROL,
        summary: "Swing the tip of a two-link chain above a line.",
        description: "Apply a torque of -1 (0), 0 (1) or 1 (2) at the middle joint, seeing the \
        cosine and sine of both angles, and both spins. Each step costs 1, until the \
        tip is one link's length above the bar.",
    },
    CoreEnv {
        name: "Blackjack-v1",
        environment: abi::cloneable::<toy_text::Blackjack, _>("Blackjack\0"),
        kwargs: || Map::new().with("sab", true).with("natural", false),
        max_episode_steps: None,
        reward_threshold: None,
        group: TOY_TEXT,
        summary: "Get closer to 21 than the dealer.",
        description: "Stick (0) or hit (1), seeing your total, the dealer's open card and whether \
        you hold a usable ace. A win earns 1, a draw 0 and a loss -1.",
    },
    FROZEN_LAKE,
    CoreEnv {
        name: "FrozenLake8x8-v1",
        kwargs: || Map::new().with("map_name", "8x8"),
        max_episode_steps: Some(200),
        reward_threshold: Some(0.85),
        summary: "Cross a slippery lake of 8 by 8 cells without falling through.",
        ..FROZEN_LAKE
    },
    CLIFF_WALKING,
    CoreEnv {
        name: "CliffWalkingSlippery-v1",
        kwargs: || Map::new().with("is_slippery", true),
        summary: "Walk along the edge of a cliff, where two moves in three slip to one side.",
        ..CLIFF_WALKING
    },
    CoreEnv {
        name: "Taxi-v4",
        environment: abi::cloneable::<toy_text::Taxi, _>("Taxi\0"),
        kwargs: Map::new,
        max_episode_steps: Some(200),
        reward_threshold: Some(8.0),
        group: TOY_TEXT,
        summary: "Fetch a passenger and drive them to their stand.",
        description: "Drive south (0), north (1), east (2) or west (3), pick up (4) or drop off \
        (5), seeing one number for the taxi's cell, the passenger's place and the \
        destination. Each step costs 1, a pick-up or drop-off that cannot be done \
        costs 10, and a delivery earns 20.",
    },
];
