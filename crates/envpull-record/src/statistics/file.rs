//! The episode file: one JSON line for each episode, which also says what was played.

use std::path::Path;

use envpull_base::Result;
use envpull_base::text::digest;
use envpull_package::data::{to_table, to_toml};
use envpull_package::spec::Spec;
use envpull_sdk::{Map, Value};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::Episode;
use crate::files::{Appender, FORMAT, token};

/// The most bytes of JSON that one kwarg may add to every line. A longer one is written as a hash.
const MAX_ARGUMENT: usize = 1024;

/// What all the lines of a run begin with.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Heading {
    pub format: u32,
    /// When the run began, and a token.
    pub run: String,
    pub id: String,
    pub source: Option<String>,
    pub commit: Option<String>,
    pub version: Option<String>,
    pub build: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub working_copy: Option<String>,
    pub kwargs: serde_json::Map<String, Json>,
    pub wrappers: Vec<Json>,
    pub max_episode_steps: Option<u32>,
}

/// What each line says of its own episode.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct EpisodeLine {
    pub seed: Option<u64>,
    pub env: usize,
    pub episode: u64,
    /// A number, or lists and objects of them. One that is not finite is null.
    #[serde(default, rename = "return")]
    pub total_reward: Json,
    pub length: u64,
    pub seconds: f64,
    pub terminated: bool,
    pub truncated: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub about: Option<EnvAbout>,
}

/// What the scoreboard shows of an environment. Only a run's first line has it.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct EnvAbout {
    pub group: Option<String>,
    pub summary: Option<String>,
    pub description: Option<String>,
    pub reward_threshold: Option<f64>,
    pub pull_command: Option<String>,
}

#[derive(Debug)]
pub(super) struct EpisodeFile {
    file: Appender,
    /// The heading as JSON, without its closing brace.
    heading: Vec<u8>,
    about: Option<EnvAbout>,
    seeds: Vec<Option<u64>>,
    lines: Vec<u8>,
}

impl EpisodeFile {
    pub(super) fn open(path: &Path, spec: &Spec, rows: usize) -> Result<Self> {
        let wrapper = |wrapper: &envpull_package::spec::Wrapper| {
            let args: Vec<Json> = wrapper.args.iter().map(argument).collect();
            json!({ "entry": wrapper.entry, "args": args, "kwargs": arguments(&wrapper.kwargs) })
        };
        let heading = Heading {
            format: FORMAT,
            run: format!("{:.0}-{}", jiff::Timestamp::now(), token()),
            id: spec.id.clone(),
            source: spec.source.clone(),
            commit: spec.commit.clone(),
            version: spec.version.clone(),
            build: spec.build.clone(),
            working_copy: spec.working_copy.clone(),
            kwargs: arguments(&spec.kwargs),
            wrappers: spec.wrappers.iter().map(wrapper).collect(),
            max_episode_steps: spec.max_episode_steps,
        };
        let about = EnvAbout {
            group: spec.group.clone(),
            summary: spec.summary.clone(),
            description: spec.description.clone(),
            reward_threshold: spec.reward_threshold,
            pull_command: spec.pull_command.clone(),
        };
        let mut heading = json!(heading).to_string().into_bytes();
        heading.pop();
        let file = Appender::lines(path, "episode")?;
        Ok(Self { file, heading, about: Some(about), seeds: vec![None; rows], lines: Vec::new() })
    }

    pub(super) fn set_seed(&mut self, row: usize, seed: u64) {
        self.seeds[row] = Some(seed);
    }

    /// Appends `episodes`, numbered from `first`.
    pub(super) fn append(
        &mut self,
        first: u64,
        episodes: &[Episode],
        values: &[(usize, Value)],
    ) -> Result<()> {
        self.lines.clear();
        let mut about = self.about.clone();
        for (number, episode) in (first..).zip(episodes) {
            let outcome = EpisodeLine {
                seed: self.seeds[episode.env],
                env: episode.env,
                episode: number,
                total_reward: episode.whole_return(values).to_json(),
                length: episode.length,
                seconds: (episode.seconds * 1e6).round() / 1e6,
                terminated: episode.terminated,
                truncated: episode.truncated,
                about: about.take(),
            };
            self.lines.extend(&self.heading);
            let brace = self.lines.len();
            serde_json::to_writer(&mut self.lines, &outcome).expect("plain data goes into memory");
            self.lines[brace] = b',';
            self.lines.push(b'\n');
        }
        self.file.append(&self.lines)?;
        self.about = None;
        Ok(())
    }
}

fn arguments(map: &Map) -> serde_json::Map<String, Json> {
    to_table(map).into_iter().map(|(key, value)| (key, shortened(json!(value)))).collect()
}

fn argument(value: &Value) -> Json {
    shortened(json!(to_toml(value)))
}

fn shortened(mut json: Json) -> Json {
    json.sort_all_objects();
    let text = json.to_string();
    if text.len() > MAX_ARGUMENT { json!({ "$sha256": digest(text) }) } else { json }
}
