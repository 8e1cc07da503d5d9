//! What is known of a core environment without running it.

use envpull_sdk::{Map, abi};

/// A core environment and its spec.
#[derive(Clone, Copy)]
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

/// The [group](CoreEnv::group) of MiniGrid's many ids.
pub const MINIGRID: &str = "MiniGrid";
