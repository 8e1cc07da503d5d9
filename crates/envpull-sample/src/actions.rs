//! Turns a policy's actions into an environment's: unsquashed, clipped, or as they are.

use envpull_runtime::env::Column;
use envpull_sdk::{Array, Space};

use super::config::SamplerConfig;
use super::rows;

/// The bounds of one leaf that is a box.
struct ActionBounds {
    leaf: usize,
    low: Array,
    high: Array,
    unsquash: bool,
}

pub struct ActionTransform(Vec<ActionBounds>);

impl ActionTransform {
    pub fn new(space: &Space, settings: &SamplerConfig) -> Self {
        let bounds = space.leaves().into_iter().enumerate().filter_map(|(leaf, part)| {
            let Space::Box { low, high, .. } = part.space else { return None };
            let unsquash = settings.normalize_actions && low.dtype().is_float();
            (unsquash || settings.clip_actions).then_some(ActionBounds {
                leaf,
                low,
                high,
                unsquash,
            })
        });
        Self(bounds.collect())
    }

    /// Brings the listed rows from the policy's scale to the environment's.
    pub fn apply(&self, actions: &mut [Column], rows: &[u32]) {
        self.map(actions, rows, |value, low, high, unsquash| {
            let value = if unsquash { low + (value + 1.0) * (high - low) / 2.0 } else { value };
            value.clamp(low, high)
        });
    }

    /// Brings a row from the environment's scale to the policy's.
    pub fn undo(&self, actions: &mut [Column], row: u32) {
        self.map(actions, &[row], |value, low, high, unsquash| match unsquash {
            true if high > low => (value - low) * 2.0 / (high - low) - 1.0,
            true => 0.0,
            false => value,
        });
    }

    fn map(&self, actions: &mut [Column], rows: &[u32], map: impl Fn(f64, f64, f64, bool) -> f64) {
        for bounds in &self.0 {
            let Column::Array(array) = &mut actions[bounds.leaf] else { continue };
            let width = rows::width(array);
            for element in 0..width {
                let bound = |bound: &Array| bound.float_at(element % bound.len());
                let (low, high) = (bound(&bounds.low), bound(&bounds.high));
                let unsquash = bounds.unsquash && (high - low).is_finite();
                for at in rows.iter().map(|&row| row as usize * width + element) {
                    let value = array.float_at(at);
                    let mapped = map(value, low, high, unsquash);
                    // A large integer that is within bounds must not pass through a float.
                    if mapped != value {
                        array.set_float(at, mapped);
                    }
                }
            }
        }
    }
}
