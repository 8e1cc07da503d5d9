//! One id as a manifest, a Python package's `register()` or `derive` defines it.

use envpull_sdk::{Map, Value};
use serde::{Deserialize, Serialize};

use super::id::EnvId;
use super::request::shell_word;
use super::spec::{Spec, Wrapper};
use super::{data, literal};

/// An `[[env]]` table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an [[env]] table")]
pub struct Definition {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_episode_steps: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reward_threshold: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nondeterministic: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "Map::is_empty", with = "data::map")]
    pub kwargs: Map,
    #[serde(default, skip_serializing_if = "Vec::is_empty", with = "data::wrappers")]
    pub wrappers: Vec<Wrapper>,
}

impl Definition {
    /// What `--env ID=ENTRY` stands for. An id with no owner gets the source's.
    pub fn named(id: &str, entry: &str) -> Self {
        let id = if id.contains('/') { id.into() } else { format!("*/{id}") };
        Self { id, entry: Some(entry.into()), ..Self::default() }
    }

    /// The id and its base, where it has one and both are valid.
    pub fn links(&self) -> Option<(EnvId, EnvId)> {
        Some((self.id.parse().ok()?, self.base.as_ref()?.parse().ok()?))
    }

    /// Lays these settings over `spec`, which is the base's where there is one.
    pub fn apply_to(&self, spec: &mut Spec) {
        let new = self.clone();
        spec.id = new.id;
        if let Some(entry) = new.entry {
            spec.entry = entry;
        }
        spec.kwargs.extend(new.kwargs);
        spec.wrappers.extend(new.wrappers);
        spec.max_episode_steps = new.max_episode_steps.or(spec.max_episode_steps);
        spec.reward_threshold = new.reward_threshold.or(spec.reward_threshold);
        spec.nondeterministic = new.nondeterministic.unwrap_or(spec.nondeterministic);
        spec.group = new.group.or(spec.group.take());
        spec.summary = new.summary.or(spec.summary.take());
        spec.description = new.description.or(spec.description.take());
    }

    /// The command that derives this id.
    pub fn command(&self) -> String {
        let mut words = vec![self.base.clone().unwrap_or_default(), self.id.clone()];
        for (key, value) in self.kwargs.iter() {
            words.extend(["--kwarg".into(), format!("{key}={}", literal::print(value))]);
        }
        if let Some(steps) = self.max_episode_steps {
            words.extend(["--max-episode-steps".into(), steps.to_string()]);
        }
        words.extend(self.wrappers.iter().flat_map(|it| ["--wrapper".into(), it.to_string()]));
        words.iter().fold("envpull derive".into(), |line, word| line + " " + &shell_word(word))
    }

    fn arguments(&self) -> impl Iterator<Item = &Value> {
        let named = self.wrappers.iter().flat_map(|it| it.kwargs.iter()).chain(self.kwargs.iter());
        named.map(|entry| entry.1).chain(self.wrappers.iter().flat_map(|it| &it.args))
    }

    /// The first rule that this table breaks, other than those for ids.
    pub fn fault(&self) -> Option<&'static str> {
        let is_python_name = |entry: &str| {
            entry
                .split_once(':')
                .is_some_and(|(module, name)| !module.is_empty() && !name.is_empty())
        };
        if self.entry.is_some() && self.base.is_some() {
            Some("has both `entry` and `base`; keep one")
        } else if self.entry.as_ref().or(self.base.as_ref()).is_none_or(String::is_empty) {
            Some("needs an `entry` or a `base`")
        } else if self.max_episode_steps == Some(0) {
            Some("has a `max_episode_steps` of 0; leave it out for no limit")
        } else if self.reward_threshold.is_some_and(|threshold| !threshold.is_finite()) {
            Some("has a `reward_threshold` that is not a finite number")
        } else if !self.wrappers.iter().all(|wrapper| is_python_name(&wrapper.entry)) {
            Some("has a wrapper whose `entry` is not of the form module:Name")
        } else if !self.arguments().all(|value| nests_within(value, literal::MAX_DEPTH)) {
            Some("has an argument that nests deeper than the limit of 24 levels")
        } else {
            None
        }
    }
}

fn nests_within(value: &Value, levels: usize) -> bool {
    let fits = |inner| levels > 0 && nests_within(inner, levels - 1);
    match value {
        Value::List(items) | Value::Tuple(items) => items.iter().all(fits),
        Value::Map(map) => map.iter().all(|entry| fits(entry.1)),
        _ => true,
    }
}
