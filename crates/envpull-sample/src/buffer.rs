//! The rows of one policy, in the order of time.
//!
//! Row `n` of `inputs` is what the policy was shown, and row `n` of `outputs` is its answer. Both
//! grow by one block a step. Histories say whose rows they are, and `cut` sorts them by that.

use envpull_base::Result;
use envpull_runtime::env::{Batch, Column};
use envpull_sdk::DType;

use super::actions::ActionTransform;
use super::agents::{Agent, AgentSet};
use super::callbacks::EpisodeContext;
use super::config::SamplerConfig;
use super::dense::DenseRows;
use super::episodes::{DoneAgent, Episodes};
use super::growing::GrowingBatch;
use super::history::{AgentSlot, End, History, NONE, Next, Turn};
use super::inference::Inference;
use super::names::{self, ACTIONS, INFOS, OBS, PREV_ACTIONS, PREV_REWARDS, STATE_IN, STATE_OUT};
use super::observer::Observer;
use super::policy_map::NamedPolicy;
use super::preprocess::Preprocessor;
use super::rows;
use super::{SampleBatch, infos};

/// An input that repeats an output of the same agent's last turn.
struct RecurrentInput {
    input: String,
    output: String,
    /// One row: the input at an agent's first turn.
    initial: Batch,
}

pub struct PolicyBuffer {
    pub policy: usize,
    preprocessor: Preprocessor,
    pub transform: ActionTransform,
    pub inference: Inference,
    recurrent_inputs: Vec<RecurrentInput>,
    /// The observation and the info are the first columns here and in `finals`.
    pub inputs: GrowingBatch,
    pub outputs: GrowingBatch,
    /// What agents saw as they left.
    pub finals: GrowingBatch,
    /// One for each slot.
    pub histories: Vec<History>,
    pub dense: Option<DenseRows>,
    /// Who is in the rows of `inputs` that have no outputs yet.
    pub waiting: AgentSet,
    pub leaving: AgentSet,
}

impl PolicyBuffer {
    /// A buffer for agents with the spaces of `agent`, in `envs` environments of `agents` each.
    pub fn new(
        (index, named): (usize, &NamedPolicy),
        agent: &Agent,
        [envs, agents]: [usize; 2],
        settings: &SamplerConfig,
    ) -> Result<Self> {
        let filter = named.filter.clone();
        let preprocessor = Preprocessor::new(&agent.observation_space, settings.flatten, filter)?;
        let (mut inputs, mut outputs) = (SampleBatch::new(0), SampleBatch::new(0));
        inputs.insert_batch(OBS, preprocessor.layout.clone())?;
        if settings.wants(INFOS) {
            inputs.insert_batch(INFOS, infos::column()?)?;
        }
        let finals = GrowingBatch::new(&inputs, 0)?;
        outputs.insert_batch(ACTIONS, Batch::new(&agent.action_space, 0)?)?;
        let recurrent_inputs = recurrent_inputs(named, agent, settings)?;
        for recurrent in &recurrent_inputs {
            inputs.insert_batch(&recurrent.input, recurrent.initial.with_rows(0)?)?;
            outputs.insert_batch(&recurrent.output, recurrent.initial.with_rows(0)?)?;
        }
        if settings.wants(PREV_REWARDS) {
            inputs.insert_batch(PREV_REWARDS, rows::numbers(DType::F32, &[], 0)?)?;
        }
        let mut shown = inputs.clone();
        for label in names::LABELS.into_iter().filter(|label| settings.wants(label)) {
            shown.insert_batch(label, rows::numbers(DType::I64, &[], 0)?)?;
        }
        let expected = (envs * agents).saturating_mul(settings.fragment_length.saturating_add(1));
        Ok(Self {
            policy: index,
            preprocessor,
            transform: ActionTransform::new(&agent.action_space, settings),
            recurrent_inputs,
            inputs: GrowingBatch::new(&inputs, expected)?,
            outputs: GrowingBatch::new(&outputs, expected)?,
            inference: Inference::new(shown, outputs),
            finals,
            histories: vec![History::default(); envs * agents],
            dense: None,
            waiting: AgentSet::new(agents),
            leaving: AgentSet::new(agents),
        })
    }

    pub fn row_bytes(&self) -> usize {
        self.inputs.row_bytes + self.outputs.row_bytes + size_of::<Turn>()
    }

    pub fn held_bytes(&self) -> usize {
        self.inputs.len() * self.row_bytes() + self.finals.len() * self.finals.row_bytes
    }

    /// Ends the trajectory of an agent that goes on, before its open turn. Gives its turns.
    pub fn pause(&mut self, at: usize, slot: &AgentSlot, episode: i64, length: i64) -> usize {
        let (turns, next) = (self.turns(at), Next::Input(slot.row));
        // In dense rows every step is a turn, and slots keep no time.
        let next_t = if self.dense.is_some() { length } else { slot.t };
        self.histories[at].end(End {
            turns,
            episode,
            length,
            next,
            next_t,
            terminated: false,
            truncated: false,
        })
    }

    /// Ends the trajectory of an agent that leaves, with its open turn. Gives its turns.
    pub fn leave(
        &mut self,
        at: usize,
        slot: &mut AgentSlot,
        done: DoneAgent,
        episodes: &Episodes,
    ) -> usize {
        let DoneAgent { env, agent, terminated, truncated } = done;
        let next = Next::Final((self.finals.len() + self.leaving.len()) as u32);
        self.leaving.of(agent).push(env);
        if self.dense.is_none() {
            self.histories[at].close(slot);
        }
        slot.row = NONE;
        let (episode, length) = (episodes.ids[env as usize], episodes.lengths[env as usize]);
        let turns = self.turns(at);
        self.histories[at].end(End {
            turns,
            episode,
            length,
            next,
            next_t: length,
            terminated,
            truncated,
        })
    }

    /// The closed turns of a slot.
    fn turns(&self, at: usize) -> usize {
        self.dense.as_ref().map_or(self.histories[at].turns.len(), |dense| dense.steps)
    }

    /// Adds a row of final observations for each agent that is `leaving`.
    pub fn record_finals(&mut self, observer: &Observer, context: &EpisodeContext) -> Result<()> {
        observe(&mut self.finals, &self.leaving, &self.preprocessor, observer, context)?;
        self.leaving.clear();
        Ok(())
    }

    /// Adds a row of inputs for each agent that is `waiting`, which closes its turn before.
    /// Gives the number of turns that were closed.
    pub fn open_turns(
        &mut self,
        slots: &mut [AgentSlot],
        observer: &Observer,
        context: &EpisodeContext,
        settings: &SamplerConfig,
    ) -> Result<usize> {
        let first =
            observe(&mut self.inputs, &self.waiting, &self.preprocessor, observer, context)?;
        let (agents, lengths) = (context.agents.len(), &context.episodes.lengths[..]);
        let before = self.waiting.members().map(|(env, agent)| slots[env * agents + agent]);
        for recurrent in &self.recurrent_inputs {
            let to = self.inputs.column_mut(&recurrent.input);
            let pairs = (first..).zip(before.clone().map(|slot| slot.row));
            let starting = pairs.clone().filter(|pair| pair.1 == NONE).map(|(row, _)| (row, 0));
            rows::transfer(to, recurrent.initial.columns(), starting);
            let going = pairs.filter(|pair| pair.1 != NONE).map(|(row, last)| (row, last as usize));
            rows::transfer(to, self.outputs.column(&recurrent.output), going);
        }
        if self.inputs.store.get(PREV_REWARDS).is_some() {
            let rewards = &mut self.inputs.store.slice_mut::<f32>(PREV_REWARDS)?[first..];
            for (reward, slot) in rewards.iter_mut().zip(before) {
                *reward =
                    if slot.row == NONE { 0.0 } else { settings.clip_reward(slot.reward as f32) };
            }
        }
        if self.dense.is_some() {
            let rows = slots.iter_mut().enumerate();
            rows.for_each(|(env, slot)| (slot.row, slot.reward) = ((first + env) as u32, 0.0));
            return Ok(slots.len());
        }
        let (histories, mut closed) = (&mut self.histories[..slots.len()], 0);
        for (agent, envs, first) in self.waiting.groups(first) {
            for (&env, row) in envs.iter().zip(first as u32..) {
                let at = env as usize * agents + agent;
                let slot = &mut slots[at];
                closed += usize::from(histories[at].close(slot));
                (slot.row, slot.t, slot.reward) = (row, lengths[env as usize], 0.0);
            }
        }
        Ok(closed)
    }

    /// Asks the policy for the outputs of the rows that wait.
    pub fn infer(&mut self, named: &mut NamedPolicy, episodes: &Episodes) -> Result<()> {
        let waiting = self.outputs.len()..self.inputs.len();
        self.inference.resize(waiting.len())?;
        let (stored, labels) =
            self.inference.inputs.columns.split_at_mut(self.inputs.store.columns.len());
        for ((_, to), (_, from)) in stored.iter_mut().zip(&self.inputs.store.columns) {
            rows::copy(to.columns_mut(), 0, from.columns(), waiting.clone());
        }
        for (name, column) in labels {
            let labels = column.as_mut_slice::<i64>().expect("labels are whole numbers");
            for (label, (env, agent)) in labels.iter_mut().zip(self.waiting.members()) {
                *label = match name.as_str() {
                    names::EPS_ID => episodes.ids[env],
                    names::T => episodes.lengths[env],
                    names::ENV_ID => env as i64,
                    _ => agent as i64,
                };
            }
        }
        self.outputs.append(self.inference.call(named)?)
    }

    /// Passes the newest outputs' actions on to the environments' `actions`.
    pub fn send(&mut self, actions: &mut Batch, agents: &[Agent]) {
        let first = self.outputs.len() - self.waiting.len();
        for (agent, envs, first) in self.waiting.groups(first) {
            let to = &mut actions.columns_mut()[agents[agent].actions.clone()];
            rows::scatter(to, envs, self.outputs.column(ACTIONS), first);
            self.transform.apply(to, envs);
        }
        self.waiting.clear();
    }
}

fn recurrent_inputs(
    named: &NamedPolicy,
    agent: &Agent,
    settings: &SamplerConfig,
) -> Result<Vec<RecurrentInput>> {
    let mut recurrent_inputs = Vec::new();
    for (nth, state) in named.policy.initial_state().into_iter().enumerate() {
        let mut initial = rows::numbers(state.dtype(), state.shape(), 1)?;
        if let [Column::Array(array)] = initial.columns_mut() {
            array.bytes_mut().copy_from_slice(state.bytes());
        }
        recurrent_inputs.push(RecurrentInput {
            input: format!("{STATE_IN}{nth}"),
            output: format!("{STATE_OUT}{nth}"),
            initial,
        });
    }
    if settings.wants(PREV_ACTIONS) {
        let initial = Batch::new(&agent.action_space, 1)?;
        recurrent_inputs.push(RecurrentInput {
            input: PREV_ACTIONS.into(),
            output: ACTIONS.into(),
            initial,
        });
    }
    Ok(recurrent_inputs)
}

/// Adds the observation and info of everyone in `set` to `table`, and gives the first new row.
fn observe(
    table: &mut GrowingBatch,
    set: &AgentSet,
    preprocessor: &Preprocessor,
    observer: &Observer,
    context: &EpisodeContext,
) -> Result<usize> {
    let count = set.len();
    let first = table.grow(count)?;
    let observations = &mut table.store.columns[0].1;
    for (agent, envs, at) in set.groups(first) {
        preprocessor.write(observations, at, observer.columns(agent, context), envs)?;
    }
    preprocessor.filter(observations, first, count)?;
    if let Some([Column::Values(values)]) = table.store.get_mut(INFOS).map(Batch::columns_mut) {
        for (value, (env, agent)) in values[first..].iter_mut().zip(set.members()) {
            *value = infos::of_agent(env, agent, context).into();
        }
    }
    Ok(first)
}
