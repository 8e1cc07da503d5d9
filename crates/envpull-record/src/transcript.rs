//! What was said in an episode: each observation, action and reward, in order.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use envpull_base::Result;
use envpull_runtime::env::{Autoreset, Driven, VecEnv};
use envpull_sdk::{AgentStatus, Value};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::files::{Appender, FORMAT};
use crate::log::plain;

/// The name by which the scoreboard knows a file of transcripts.
pub(crate) const TRANSCRIPTS: &str = "transcripts.jsonl";

/// One entry of a transcript. It displays as a heading, with the text indented below it.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Remark {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    agent: Option<String>,
    #[serde(flatten)]
    said: Said,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Said {
    Observation(Json),
    /// What an observation adds to the agent's last one. Games repeat the whole conversation.
    More(String),
    Action(Json),
    Reward(Json),
}

impl fmt::Display for Remark {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let agent = self.agent.as_deref().unwrap_or("agent").replace('\n', " ");
        let (verb, text) = match &self.said {
            Said::Observation(json) => ("sees", readable(json)),
            Said::More(text) => ("also sees", text.clone()),
            Said::Action(json) => ("says", readable(json)),
            Said::Reward(json) => return write!(out, "{agent} gets {json}"),
        };
        write!(out, "{agent} {verb}:")?;
        // Indented, no text can pass for a heading.
        text.trim_matches('\n').lines().try_for_each(|line| write!(out, "\n    {line}"))
    }
}

/// Text as it is, and a line for each field that holds something.
fn readable(json: &Json) -> String {
    let field = |(key, value): (&String, &Json)| match value {
        Json::Null => None,
        Json::Object(inner) if inner.is_empty() => None,
        Json::String(text) => Some(format!("{key}: {}", text.replace('\n', "\n  "))),
        other => Some(format!("{key}: {other}")),
    };
    match json {
        Json::String(text) => text.clone(),
        Json::Object(fields) => fields.iter().filter_map(field).collect::<Vec<_>>().join("\n"),
        other => other.to_string(),
    }
}

/// A line of the file.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Transcript {
    pub format: u32,
    pub env: usize,
    pub episode: u64,
    pub transcript: Vec<Remark>,
}

#[derive(Default)]
struct OpenTranscript {
    remarks: Vec<Remark>,
    /// The text that each agent last saw.
    seen: HashMap<Option<String>, String>,
    /// The agents whose turn it is.
    acting: Vec<usize>,
}

/// Keeps a transcript of each member's episode, and appends it to a file when the episode ends.
///
/// Call [`observe`](Self::observe) after every `reset`, `step` and `recv`.
pub struct RecordTranscripts {
    file: Option<Appender>,
    rows: Vec<OpenTranscript>,
    episodes: u64,
}

impl RecordTranscripts {
    /// For `count` environments. With a `folder`, it writes to `transcripts.jsonl` there.
    pub fn new(count: usize, folder: Option<&Path>) -> Result<Self> {
        let file = folder.map(|folder| Appender::lines(&folder.join(TRANSCRIPTS), "transcript"));
        let rows = (0..count).map(|_| OpenTranscript::default()).collect();
        Ok(Self { file: file.transpose()?, rows, episodes: 0 })
    }

    /// Takes in member `row`'s part of the last call on `envs`, and gives what that added.
    /// `action` is what the member was given, and counts only if it stepped.
    pub fn observe(&mut self, envs: &VecEnv, row: usize, action: &Value) -> Result<Vec<Remark>> {
        let steps = envs.last();
        if envs.updated().is_some_and(|rows| !rows.contains(&row)) {
            return Ok(Vec::new());
        }
        if steps.was_reset()[row] {
            self.begin(row);
            self.note_observations(envs, row, false);
            return Ok(self.rows[row].remarks.clone());
        }
        let (start, agents) = (self.rows[row].remarks.len(), &envs.description().agents);
        let has_ended = steps.terminated()[row] || steps.truncated()[row];
        let is_reset = has_ended && envs.autoreset() == Autoreset::SameStep;
        if agents.is_empty() {
            self.action(row, None, action);
        }
        for name in std::mem::take(&mut self.rows[row].acting).into_iter().map(|at| &agents[at]) {
            self.action(row, Some(name), part(action, name));
        }
        self.note_observations(envs, row, is_reset);
        if let Some((_, whole)) = steps.reward_values().iter().find(|entry| entry.0 == row) {
            self.reward(row, None, whole);
        } else if agents.is_empty() {
            self.reward(row, None, &steps.rewards()[row].into());
        } else {
            let rewards = agents.iter().zip(&steps.agent_rewards()[row * agents.len()..]);
            rewards.for_each(|(name, &reward)| self.reward(row, Some(name), &reward.into()));
        }
        let added = self.rows[row].remarks[start..].to_vec();
        if has_ended {
            self.end(row)?;
        }
        if is_reset {
            self.note_observations(envs, row, false);
        }
        Ok(added)
    }

    fn note_observations(&mut self, envs: &VecEnv, row: usize, is_final: bool) {
        let (steps, agents) = (envs.last(), &envs.description().agents);
        let (observation, statuses) = match is_final {
            true => (steps.final_observations().get(row), steps.final_agent_status()),
            false => (steps.observation(row), steps.agent_status()),
        };
        if agents.is_empty() {
            return self.observation(row, None, &observation);
        }
        for (at, (name, status)) in agents.iter().zip(&statuses[row * agents.len()..]).enumerate() {
            if status.has(AgentStatus::ACTS) {
                self.rows[row].acting.push(at);
            }
            if status.has(AgentStatus::ACTS) || status.ended() {
                self.observation(row, Some(name), part(&observation, name));
            }
        }
    }

    /// For a caller with no `VecEnv`: a reset, which discards an episode that has not ended.
    pub fn begin(&mut self, row: usize) {
        self.rows[row] = OpenTranscript::default();
    }

    /// For such a caller: what an agent sees.
    pub fn observation(&mut self, row: usize, agent: Option<&str>, observation: &Value) {
        let (agent, conversation) = (agent.map(String::from), &mut self.rows[row]);
        let text = observation.as_str().unwrap_or_default();
        let before = conversation.seen.insert(agent.clone(), text.into());
        let said = match before.filter(|it| !it.is_empty()).and_then(|it| text.strip_prefix(&it)) {
            Some(more) => Said::More(more.into()),
            None => Said::Observation(json_of(observation)),
        };
        conversation.remarks.push(Remark { agent, said });
    }

    /// For such a caller: what an agent does.
    pub fn action(&mut self, row: usize, agent: Option<&str>, action: &Value) {
        let said = Said::Action(json_of(action));
        self.rows[row].remarks.push(Remark { agent: agent.map(String::from), said });
    }

    /// For such a caller: what an agent is paid. A reward of zero is left out.
    pub fn reward(&mut self, row: usize, agent: Option<&str>, reward: &Value) {
        if reward.to::<f64>() != Some(0.0) {
            let said = Said::Reward(json_of(reward));
            self.rows[row].remarks.push(Remark { agent: agent.map(String::from), said });
        }
    }

    /// For such a caller: the episode has ended.
    pub fn end(&mut self, row: usize) -> Result<()> {
        let transcript = std::mem::take(&mut self.rows[row]).remarks;
        let line = Transcript { format: FORMAT, env: row, episode: self.episodes, transcript };
        self.episodes += 1;
        let Some(file) = &mut self.file else { return Ok(()) };
        let mut bytes = serde_json::to_vec(&line).expect("plain data goes into memory");
        bytes.push(b'\n');
        file.append(&bytes)
    }
}

impl Remark {
    /// Whether there is nothing to read, as in the observation that follows an answer.
    pub fn is_empty(&self) -> bool {
        matches!(&self.said, Said::More(text) | Said::Observation(Json::String(text)) if text.is_empty())
    }
}

fn part<'a>(by_agent: &'a Value, name: &str) -> &'a Value {
    by_agent.as_map().and_then(|map| map.get(name)).unwrap_or(&Value::Null)
}

/// What JSON has no form for is kept as the text that shows it.
fn json_of(value: &Value) -> Json {
    plain(value, |other| other.to_string().into())
}
