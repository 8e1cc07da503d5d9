//! What is known of an episode once it has ended.

/// A finished episode.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Episode {
    /// The member of the vector environment that played it.
    pub env: usize,
    /// The sum of its rewards, over all agents. If they are not single numbers, this is NaN and
    /// [`RecordEpisodeStatistics::return_values`](crate::RecordEpisodeStatistics::return_values)
    /// has the sum.
    pub total_reward: f64,
    /// The number of its steps.
    pub length: u64,
    /// The time from its reset to its last step.
    pub seconds: f64,
    /// Whether it reached an end of its own.
    pub terminated: bool,
    /// Whether it was cut short.
    pub truncated: bool,
}
