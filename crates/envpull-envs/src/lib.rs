//! The core environments of envpull: classic control and toy text, with Gymnasium's numbers.

mod cartpole;

use envpull_sdk::{Map, abi};

/// A core environment and its spec.
#[non_exhaustive]
pub struct CoreEnv {
    /// The id without its owner, such as `CartPole-v1`.
    pub name: &'static str,
    /// Its functions.
    pub environment: abi::Environment,
    /// The kwargs that belong to the id.
    pub kwargs: fn() -> Map,
    /// The time limit.
    pub max_episode_steps: Option<u32>,
    /// The mean return at which the task counts as solved.
    pub reward_threshold: Option<f64>,
    /// The family under which it is listed.
    pub group: &'static str,
    /// The task in one line.
    pub summary: &'static str,
    /// Its observations, actions and rewards.
    pub description: &'static str,
}

const CARTPOLE: CoreEnv = CoreEnv {
    name: "CartPole-v1",
    environment: abi::entry::<cartpole::CartPole, _>("CartPole\0"),
    kwargs: Map::new,
    max_episode_steps: Some(500),
    reward_threshold: Some(475.0),
    group: "Classic control",
    summary: "Balance a pole on a cart.",
    description: "Push the cart left (0) or right (1). Each step earns 1.",
};

/// Every core environment.
pub const ALL: &[CoreEnv] = &[
    CoreEnv {
        name: "CartPole-v0",
        max_episode_steps: Some(200),
        reward_threshold: Some(195.0),
        ..CARTPOLE
    },
    CARTPOLE,
];
