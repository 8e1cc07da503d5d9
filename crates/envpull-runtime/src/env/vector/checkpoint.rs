//! Saves a vector as bytes, from which another that was made alike goes on.
//!
//! The bytes are messages of the worker protocol, whose kind is `FORMAT`: the host's own state, and
//! then one for each Python worker, or for each native row. What a Python worker has saved is read
//! only by another worker.

use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::{AgentStatus, Array, Attributes, Command, Map, Value, abi};

use super::{Seeding, VecEnv};
use crate::backend::{Question, wire};
use crate::env::{Batch, Column};

const FORMAT: u8 = 1;
const GENERATOR: &str = "np_random";
const COMMANDS: [Command; 4] =
    [Command::Step, Command::Reset, Command::SeedAndReset, Command::Skip];
const SEEDINGS: [Seeding; 3] = [Seeding::Missing, Seeding::Own, Seeding::Given];

/// A saved vector.
pub struct Checkpoint {
    pub bytes: Vec<u8>,
    /// Why it cannot go on exactly, where that is known already.
    pub doubt: Option<String>,
}

/// Whatever was sent must have been received.
pub fn save(envs: &mut VecEnv) -> Result<Checkpoint> {
    envs.return_to_lockstep().map_err(|error| envs.name(error))?;
    let (mut bytes, mut message, mut doubt) = (Vec::new(), Vec::new(), None);
    let mut put = |part: Map| {
        let encoded = wire::encode(&mut message, FORMAT, &part.into());
        bytes.extend(&message);
        encoded.map_err(|flaw| Error::new(ErrorKind::Limit, format!("a checkpoint: {flaw}")))
    };
    let rows = envs.rows_to_save()?;
    put(envs.own_state().with("workers", envs.is_python().then(|| rows.clone())))?;
    for row in rows {
        let saved = if envs.is_python() { envs.save_worker(row) } else { envs.save_row(row) }?;
        doubt = doubt.or(saved.get("doubt").and_then(Value::to));
        put(saved)?;
    }
    Ok(Checkpoint { bytes, doubt })
}

/// Brings a new vector to where the saved one stood, and gives `None`. Or else gives it the saved
/// settings and generators, so that it needs a reset, and says why.
///
/// A Python package needs as many workers as it was made with.
pub fn restore(envs: &mut VecEnv, bytes: &[u8]) -> Result<Option<String>> {
    let mut parts = parts(bytes).ok_or_else(|| envs.name(unfit()))?.into_iter();
    let own = parts.next().unwrap_or_default();
    for first in own.get("workers").and_then(Value::to::<Vec<usize>>).unwrap_or_default() {
        if !envs.scheduler.divide_at(first).map_err(|error| envs.name(error))? {
            let message = "its workers cannot be divided here as they were when it was saved";
            return Err(envs.name(Error::new(ErrorKind::NoCopy, message)));
        }
    }
    let rows = envs.rows_to_save()?;
    let is_fit = parts.len() == rows.len() && envs.set_own_state(&own).is_some();
    is_fit.then_some(()).ok_or_else(|| envs.name(unfit()))?;
    let mut inexact = None;
    for (row, saved) in rows.into_iter().zip(parts) {
        inexact = inexact.or(match envs.is_python() {
            true => envs.ask_plainly(row, Question::Restore, saved)?.to(),
            false => envs.restore_row(row, saved)?,
        });
    }
    if let Some(reason) = inexact.as_deref().filter(|_| envs.has_begun.contains(&true)) {
        envs.state.next.fill(Command::Skip);
        envs.has_begun.fill(false);
        envs.inexact = Some(reason.into());
    }
    Ok(inexact)
}

fn unfit() -> Error {
    Error::new(ErrorKind::NoCopy, "the checkpoint is damaged, or is of a later envpull")
}

fn parts(mut bytes: &[u8]) -> Option<Vec<Map>> {
    let mut parts = Vec::new();
    while let Some((length, rest)) = bytes.split_first_chunk() {
        let message;
        (message, bytes) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        let (FORMAT, Value::Map(part)) = wire::decode(message).ok()? else { return None };
        parts.push(part);
    }
    Some(parts)
}

impl VecEnv {
    /// The first row of each Python worker, or every native row.
    fn rows_to_save(&mut self) -> Result<Vec<usize>> {
        let mut rows = Vec::new();
        let mut row = 0;
        while row < self.len() {
            rows.push(row);
            row = match self.is_python() {
                true => self.with_member(row, |shard, _| Ok(shard.rows.end))?,
                false => row + 1,
            };
        }
        Ok(rows)
    }

    /// Unlike a caller's question, this is no write and no use of the generator.
    fn ask_plainly(&mut self, index: usize, question: Question, request: Map) -> Result<Value> {
        self.with_member(index, |shard, row| shard.backend.ask(question, request.with("row", row)))
    }

    fn save_worker(&mut self, first: usize) -> Result<Map> {
        let rows = self.with_member(first, |shard, _| Ok(shard.rows.clone()))?;
        let request = Map::new().with("begun", self.has_begun[rows].to_vec());
        Ok(self.ask_plainly(first, Question::Save, request)?.to().unwrap_or_default())
    }

    /// The attributes that make up a native row, in the order in which they must be written.
    fn save_row(&mut self, row: usize) -> Result<Map> {
        let written = self.written.get(&row).cloned().unwrap_or_default();
        let mut attributes = Map::new();
        let own = [GENERATOR, abi::AGENTS, Attributes::STATE];
        for name in written.iter().map(String::as_str).chain(own) {
            if name == GENERATOR && self.seeding[row] == Seeding::Missing {
                continue;
            }
            match self.ask_plainly(row, Question::Get, Map::new().with("name", name)) {
                Ok(value) => attributes.insert(name, value),
                Err(error) if error.kind() == ErrorKind::Argument && own.contains(&name) => {}
                Err(error) => return Err(error),
            }
        }
        let lacks_state = self.has_begun[row] && attributes.get(Attributes::STATE).is_none();
        let doubt = lacks_state.then(|| format!("it offers no attribute `{}`", Attributes::STATE));
        Ok(Map::new().with("attributes", attributes).with("written", written).with("doubt", doubt))
    }

    fn restore_row(&mut self, row: usize, saved: Map) -> Result<Option<String>> {
        let attributes: Map = saved.require("attributes").map_err(|_| unfit())?;
        let written: Vec<String> = saved.require("written").map_err(|_| unfit())?;
        if [GENERATOR, Attributes::STATE].iter().all(|name| attributes.get(name).is_none()) {
            self.seeding[row] = Seeding::Missing;
        }
        for (name, value) in attributes {
            let request = Map::new().with("name", name).with("value", value);
            self.ask_plainly(row, Question::Set, request)?;
        }
        self.written.extend((!written.is_empty()).then_some((row, written)));
        Ok(saved.get("doubt").and_then(Value::to))
    }

    /// What the host knows, and the last results, which a reset of some members gives again.
    fn own_state(&self) -> Map {
        let (state, steps) = (&self.state, &self.state.steps);
        Map::new()
            .with("has_begun", bytes(&self.has_begun, u8::from))
            .with("seeding", bytes(&self.seeding, |seeding| seeding as u8))
            .with("seeds", Array::vector(&state.seeds))
            .with("next", bytes(&state.next, |command| command as u8))
            .with("elapsed", Array::vector(&state.elapsed))
            .with("terminated", bytes(steps.terminated(), u8::from))
            .with("truncated", bytes(steps.truncated(), u8::from))
            .with("agent_status", bytes(steps.agent_status(), AgentStatus::bits))
            .with("observations", columns(steps.observations()))
            .with("infos", columns(steps.infos().declared()))
    }

    fn set_own_state(&mut self, own: &Map) -> Option<()> {
        let (state, flag) = (&mut self.state, |byte: u8| Some(byte != 0));
        fill(&mut self.has_begun, own.get("has_begun")?, flag)?;
        fill(&mut self.seeding, own.get("seeding")?, |at: u8| SEEDINGS.get(at as usize).copied())?;
        fill(&mut state.seeds, own.get("seeds")?, Some)?;
        fill(&mut state.next, own.get("next")?, |at: u8| COMMANDS.get(at as usize).copied())?;
        fill(&mut state.elapsed, own.get("elapsed")?, Some)?;
        let (now, outcomes) = (&mut state.steps.now, &mut state.steps.outcomes);
        fill(&mut outcomes.terminated, own.get("terminated")?, flag)?;
        fill(&mut outcomes.truncated, own.get("truncated")?, flag)?;
        let status = |bits| Some(AgentStatus::from_bits(bits));
        fill(&mut now.agent_status, own.get("agent_status")?, status)?;
        set_columns(&mut now.observations, own.get("observations")?)?;
        set_columns(&mut now.infos.declared, own.get("infos")?)
    }
}

fn bytes<T: Copy>(items: &[T], byte: impl Fn(T) -> u8) -> Array {
    Array::vector(&items.iter().copied().map(byte).collect::<Vec<_>>())
}

fn fill<T, E: envpull_sdk::Element>(
    items: &mut [T],
    saved: &Value,
    read: impl Fn(E) -> Option<T>,
) -> Option<()> {
    let saved = saved.as_array()?.as_slice::<E>().filter(|saved| saved.len() == items.len())?;
    items.iter_mut().zip(saved).try_for_each(|(item, &saved)| read(saved).map(|it| *item = it))
}

fn columns(batch: &Batch) -> Vec<Value> {
    let value = |column: &Column| match column {
        Column::Array(array) => array.clone().into(),
        Column::Values(values) => values.clone().into(),
    };
    batch.columns().iter().map(value).collect()
}

fn set_columns(batch: &mut Batch, saved: &Value) -> Option<()> {
    let column = |value: &Value| match value {
        Value::Array(array) => Some(Column::Array(array.clone())),
        other => other.as_items().map(|values| Column::Values(values.to_vec())),
    };
    let columns = saved.as_items()?.iter().map(column).collect::<Option<_>>()?;
    let restored = batch.with_columns(batch.rows(), columns);
    restored.fits(batch.leaves()).then(|| *batch = restored)
}
