//! What an environment says about itself, and what it draws.

use std::fmt;

use crate::{Array, DType, Error, Map, Result, Space, Value};

/// A way in which an environment can draw itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RenderMode {
    /// Pixels.
    RgbArray,
    /// Text, which may hold terminal colours.
    Ansi,
}

impl RenderMode {
    /// Gymnasium's name for the mode.
    pub fn name(self) -> &'static str {
        match self {
            Self::RgbArray => "rgb_array",
            Self::Ansi => "ansi",
        }
    }

    /// The mode that Gymnasium calls `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        [Self::RgbArray, Self::Ansi].into_iter().find(|mode| mode.name() == name)
    }
}

impl fmt::Display for RenderMode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// One drawing of an environment. Its size may differ from the last one's.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Frame {
    /// A `uint8` array of height × width × 3 (RGB), or × 1 or × 4, or with no third dimension.
    Pixels(Array),
    /// Text for a terminal.
    Text(String),
}

impl Frame {
    /// A frame from rows of red, green and blue bytes, top row first.
    pub fn rgb(width: usize, height: usize, pixels: &[u8]) -> Result<Self> {
        Array::new(&[height, width, 3], pixels).map(Self::Pixels)
    }

    /// Reads a frame that crossed the C interface, and refuses what is none.
    #[doc(hidden)]
    pub fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Text(text) => Ok(Self::Text(text)),
            Value::Array(array) => match (array.dtype(), array.shape()) {
                (DType::U8, [_, _] | [_, _, 1 | 3 | 4]) if !array.is_empty() => {
                    Ok(Self::Pixels(array))
                }
                (dtype, shape) => Err(Error::new(format!(
                    "a frame must be uint8 of height x width x 3, not {dtype} of shape {shape:?}"
                ))),
            },
            other => Err(Error::new(format!("a frame must be pixels or text, not {other}"))),
        }
    }
}

impl From<Frame> for Value {
    fn from(frame: Frame) -> Self {
        match frame {
            Frame::Pixels(array) => array.into(),
            Frame::Text(text) => text.into(),
        }
    }
}

/// An environment's spaces and render modes. All environments of a batch share one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Description {
    /// With several agents, a dict of each agent's space.
    pub observation_space: Space,
    /// With several agents, a dict of each agent's space.
    pub action_space: Space,
    /// A dict of the info keys that every reset and step has. They cost no allocation.
    pub info_space: Space,
    /// The names of all agents that can take part; empty for a single-agent environment.
    pub agents: Vec<String>,
    /// The modes in which the environment can draw.
    pub render_modes: Vec<RenderMode>,
    /// Frames per second of the environment's own time.
    pub render_fps: f64,
    /// The fewest environments that are worth a batch, and so a thread, of their own.
    pub rows_per_thread: usize,
}

impl Description {
    /// A single-agent environment that does not draw.
    pub fn new(observation_space: Space, action_space: Space) -> Self {
        Self {
            observation_space,
            action_space,
            info_space: Space::Dict(Vec::new()),
            agents: Vec::new(),
            render_modes: Vec::new(),
            render_fps: 30.0,
            rows_per_thread: 1,
        }
    }

    /// A multi-agent environment, from each agent's name, observation space and action space.
    pub fn with_agents<K: Into<String>>(
        agents: impl IntoIterator<Item = (K, Space, Space)>,
    ) -> Self {
        let (mut names, mut observations, mut actions) = (Vec::new(), Vec::new(), Vec::new());
        for (name, observation, action) in agents {
            let name = name.into();
            observations.push((name.clone(), observation));
            actions.push((name.clone(), action));
            names.push(name);
        }
        Self { agents: names, ..Self::new(Space::Dict(observations), Space::Dict(actions)) }
    }

    /// Declares the modes in which the environment draws, and its frame rate.
    pub fn rendering(self, modes: &[RenderMode], fps: f64) -> Self {
        Self { render_modes: modes.to_vec(), render_fps: fps, ..self }
    }

    /// Declares info keys of fixed size that every reset and step has. A
    /// [`MultiAgentEnv`](crate::MultiAgentEnv) can have none.
    pub fn infos<K: Into<String>>(self, spaces: impl IntoIterator<Item = (K, Space)>) -> Self {
        Self { info_space: Space::dict(spaces), ..self }
    }

    /// Keeps batches from being split into parts smaller than `rows`.
    pub fn rows_per_thread(self, rows: usize) -> Self {
        Self { rows_per_thread: rows, ..self }
    }

    /// The description as plain data, in the form that `envpull.h` describes.
    #[doc(hidden)]
    pub fn to_value(&self) -> Value {
        let modes: Vec<_> = self.render_modes.iter().map(|mode| mode.name()).collect();
        Map::new()
            .with("observation_space", self.observation_space.to_value())
            .with("action_space", self.action_space.to_value())
            .with("info_space", self.info_space.to_value())
            .with("multi_agent", !self.agents.is_empty())
            .with("render_modes", modes)
            .with("render_fps", self.render_fps)
            .with("rows_per_thread", self.rows_per_thread)
            .into()
    }

    /// Reads what [`to_value`](Self::to_value) wrote, and refuses what cannot be.
    #[doc(hidden)]
    pub fn from_value(value: &Value) -> Result<Self> {
        let map = value.as_map().ok_or_else(|| Error::new("a description must be a map"))?;
        let space = |key: &str| {
            let space = Space::from_value(map.get(key).unwrap_or(&Value::Null));
            let space = space.and_then(|space| match path_bytes(&space, 0) {
                ..=MAX_PATH_BYTES => Ok(space),
                _ => Err(Error::new("the paths of its parts add up to more than 64 MiB")),
            });
            space.map_err(|error| Error::new(format!("{key}: {error}")))
        };
        let mut new = Self::new(space("observation_space")?, space("action_space")?);
        if map.get("info_space").is_some() {
            new.info_space = space("info_space")?;
        }
        let is_fixed = |leaf: &crate::Leaf| leaf.space.layout().is_some();
        if keys(&new.info_space).is_none() || !new.info_space.leaves().iter().all(is_fixed) {
            return Err(Error::new("info_space must be a dict of spaces of fixed size"));
        }
        if map.get_or("multi_agent", false)? {
            new.agents = keys(&new.observation_space).unwrap_or_default();
            if new.agents.is_empty() || keys(&new.action_space).as_ref() != Some(&new.agents) {
                return Err(Error::new(
                    "with several agents, both spaces must be dicts of the same agents",
                ));
            }
        }
        // A mode from a later SDK is passed over: this host could not ask for it anyway.
        let modes: Vec<String> = map.get_or("render_modes", Vec::new())?;
        new.render_modes = modes.iter().filter_map(|name| RenderMode::from_name(name)).collect();
        new.render_fps = map.get_or("render_fps", new.render_fps)?;
        if !(new.render_fps.is_finite() && new.render_fps > 0.0) {
            return Err(Error::new(format!(
                "render_fps must be above zero, not {}",
                new.render_fps
            )));
        }
        new.rows_per_thread = map.get_or("rows_per_thread", 1)?.max(1);
        Ok(new)
    }
}

/// Every leaf repeats the keys above it, so a short description can have very long paths.
const MAX_PATH_BYTES: usize = 64 << 20;

/// About how long the paths within `space` are together, where its own takes `own` bytes.
fn path_bytes(space: &Space, own: usize) -> usize {
    let parts = |key: usize, part| path_bytes(part, own + key + 1);
    let add = usize::saturating_add;
    match space {
        Space::Tuple(all) => all.iter().map(|part| parts(1, part)).fold(own, add),
        Space::Dict(all) => all.iter().map(|(key, part)| parts(key.len(), part)).fold(own, add),
        _ => own,
    }
}

fn keys(space: &Space) -> Option<Vec<String>> {
    let Space::Dict(spaces) = space else { return None };
    Some(spaces.iter().map(|entry| entry.0.clone()).collect())
}
