//! The names of the columns, which are RLlib's.

pub const OBS: &str = "obs";
pub const NEW_OBS: &str = "new_obs";
pub const ACTIONS: &str = "actions";
pub const REWARDS: &str = "rewards";
pub const TERMINATEDS: &str = "terminateds";
pub const TRUNCATEDS: &str = "truncateds";
pub const EPS_ID: &str = "eps_id";
pub const T: &str = "t";
pub const ENV_ID: &str = "env_id";
pub const AGENT_INDEX: &str = "agent_index";
pub const PREV_ACTIONS: &str = "prev_actions";
pub const PREV_REWARDS: &str = "prev_rewards";
pub const INFOS: &str = "infos";
pub const VF_PREDS: &str = "vf_preds";
pub const ADVANTAGES: &str = "advantages";
pub const VALUE_TARGETS: &str = "value_targets";
pub const STATE_IN: &str = "state_in_";
pub const STATE_OUT: &str = "state_out_";

/// The columns that say whose row it is, and when.
pub const LABELS: [&str; 4] = [EPS_ID, T, ENV_ID, AGENT_INDEX];

/// The columns that a caller may ask for.
pub const OPTIONAL: [&str; 7] = [PREV_ACTIONS, PREV_REWARDS, INFOS, EPS_ID, T, ENV_ID, AGENT_INDEX];

/// Whether the sampler writes this column, so that no policy may.
pub fn is_reserved(name: &str) -> bool {
    [OBS, NEW_OBS, REWARDS, TERMINATEDS, TRUNCATEDS].contains(&name)
        || OPTIONAL.contains(&name)
        || name.starts_with(STATE_IN)
        || name.starts_with(STATE_OUT)
}
