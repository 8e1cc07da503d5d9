//! A sampler's options that are plain data.

#[derive(Default)]
pub struct SamplerConfig {
    pub fragment_length: usize,
    pub count_agent_steps: bool,
    pub complete_episodes: bool,
    pub horizon: Option<u32>,
    pub soft_horizon: bool,
    pub no_done_at_end: bool,
    pub columns: Vec<String>,
    pub reward_bound: Option<f64>,
    pub sign_rewards: bool,
    pub normalize_actions: bool,
    pub clip_actions: bool,
    pub flatten: bool,
    /// Gamma and lambda.
    pub gae: Option<(f64, f64)>,
    pub render: bool,
    pub min_ready: Option<usize>,
    pub max_buffer_bytes: Option<usize>,
    pub seed: Option<u64>,
}

impl SamplerConfig {
    pub fn wants(&self, column: &str) -> bool {
        self.columns.iter().any(|name| name == column)
    }

    pub fn clip_reward(&self, reward: f32) -> f32 {
        match self.reward_bound {
            Some(bound) => reward.clamp(-bound as f32, bound as f32),
            None if self.sign_rewards && reward != 0.0 => reward.signum(),
            None => reward,
        }
    }
}
