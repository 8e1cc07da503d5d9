//! The rows of one policy, in the order of time.
//!
//! Row `n` of `inputs` is what the policy was shown, and row `n` of `outputs` is its answer. Both
//! grow by one block a step. Tracks say whose rows they are, and `cut` sorts them by that.

use super::actions::ActionTransform;
use super::agents::{Agent, Crowd};
use super::builder::Settings;
use super::callbacks::Scene;
use super::episodes::{Episodes, Leaver};
use super::grid::Grid;
use super::inference::Inference;
use super::names::{self, ACTIONS, INFOS, OBS, PREV_ACTIONS, PREV_REWARDS, STATE_IN, STATE_OUT};
use super::observer::Observer;
use super::preprocess::Preprocessor;
use super::roster::Player;
use super::rows::{self, Table};
use super::track::{End, NONE, Next, Seat, Track, Turn};
use super::{SampleBatch, infos};
use crate::{Batch, Column, DType, Result};

/// An input that repeats an output of the same agent's last turn.
struct Carry {
    input: String,
    output: String,
    /// One row: the input at an agent's first turn.
    initial: Batch,
}

pub struct Lane {
    pub player: usize,
    preprocessor: Preprocessor,
    pub transform: ActionTransform,
    pub inference: Inference,
    carries: Vec<Carry>,
    /// The observation and the info are the first columns here and in `finals`.
    pub inputs: Table,
    pub outputs: Table,
    /// What agents saw as they left.
    pub finals: Table,
    /// One for each seat.
    pub tracks: Vec<Track>,
    pub grid: Option<Grid>,
    /// Who is in the rows of `inputs` that have no outputs yet.
    pub waiting: Crowd,
    pub leaving: Crowd,
}

impl Lane {
    /// A lane for agents with the spaces of `agent`, in `envs` environments of `agents` each.
    pub fn new(
        (index, player): (usize, &Player),
        agent: &Agent,
        [envs, agents]: [usize; 2],
        settings: &Settings,
    ) -> Result<Self> {
        let filter = player.filter.clone();
        let preprocessor = Preprocessor::new(&agent.observation_space, settings.flatten, filter)?;
        let (mut inputs, mut outputs) = (SampleBatch::new(0), SampleBatch::new(0));
        inputs.insert_batch(OBS, preprocessor.layout.clone())?;
        if settings.wants(INFOS) {
            inputs.insert_batch(INFOS, infos::column()?)?;
        }
        let finals = Table::new(&inputs, 0)?;
        outputs.insert_batch(ACTIONS, Batch::new(&agent.action_space, 0)?)?;
        let carries = carries(player, agent, settings)?;
        for carry in &carries {
            inputs.insert_batch(&carry.input, carry.initial.with_rows(0)?)?;
            outputs.insert_batch(&carry.output, carry.initial.with_rows(0)?)?;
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
            player: index,
            preprocessor,
            transform: ActionTransform::new(&agent.action_space, settings),
            carries,
            inputs: Table::new(&inputs, expected)?,
            outputs: Table::new(&outputs, expected)?,
            inference: Inference::new(shown, outputs),
            finals,
            tracks: vec![Track::default(); envs * agents],
            grid: None,
            waiting: Crowd::new(agents),
            leaving: Crowd::new(agents),
        })
    }

    pub fn row_bytes(&self) -> usize {
        self.inputs.row_bytes + self.outputs.row_bytes + size_of::<Turn>()
    }

    pub fn held_bytes(&self) -> usize {
        self.inputs.len() * self.row_bytes() + self.finals.len() * self.finals.row_bytes
    }

    /// Ends the trajectory of an agent that goes on, before its open turn. Gives its turns.
    pub fn pause(&mut self, at: usize, seat: &Seat, episode: i64, length: i64) -> usize {
        let (turns, next) = (self.turns(at), Next::Input(seat.row));
        // In a grid every step is a turn, and seats keep no time.
        let next_t = if self.grid.is_some() { length } else { seat.t };
        self.tracks[at].end(End {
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
        seat: &mut Seat,
        leaver: Leaver,
        episodes: &Episodes,
    ) -> usize {
        let Leaver { env, agent, terminated, truncated } = leaver;
        let next = Next::Final((self.finals.len() + self.leaving.len()) as u32);
        self.leaving.of(agent).push(env);
        if self.grid.is_none() {
            self.tracks[at].close(seat);
        }
        seat.row = NONE;
        let (episode, length) = (episodes.ids[env as usize], episodes.lengths[env as usize]);
        let turns = self.turns(at);
        self.tracks[at].end(End {
            turns,
            episode,
            length,
            next,
            next_t: length,
            terminated,
            truncated,
        })
    }

    /// The closed turns of a seat.
    fn turns(&self, at: usize) -> usize {
        self.grid.as_ref().map_or(self.tracks[at].turns.len(), |grid| grid.steps)
    }

    /// Adds a row of final observations for each agent that is `leaving`.
    pub fn see_off(&mut self, observer: &Observer, scene: &Scene) -> Result<()> {
        observe(&mut self.finals, &self.leaving, &self.preprocessor, observer, scene)?;
        self.leaving.clear();
        Ok(())
    }

    /// Adds a row of inputs for each agent that is `waiting`, which closes its turn before.
    /// Gives the number of turns that were closed.
    pub fn open_turns(
        &mut self,
        seats: &mut [Seat],
        observer: &Observer,
        scene: &Scene,
        settings: &Settings,
    ) -> Result<usize> {
        let first = observe(&mut self.inputs, &self.waiting, &self.preprocessor, observer, scene)?;
        let (agents, lengths) = (scene.agents.len(), &scene.episodes.lengths[..]);
        let before = self.waiting.members().map(|(env, agent)| seats[env * agents + agent]);
        for carry in &self.carries {
            let to = self.inputs.column_mut(&carry.input);
            let pairs = (first..).zip(before.clone().map(|seat| seat.row));
            let starting = pairs.clone().filter(|pair| pair.1 == NONE).map(|(row, _)| (row, 0));
            rows::transfer(to, carry.initial.columns(), starting);
            let going = pairs.filter(|pair| pair.1 != NONE).map(|(row, last)| (row, last as usize));
            rows::transfer(to, self.outputs.column(&carry.output), going);
        }
        if self.inputs.store.get(PREV_REWARDS).is_some() {
            let rewards = &mut self.inputs.store.slice_mut::<f32>(PREV_REWARDS)?[first..];
            for (reward, seat) in rewards.iter_mut().zip(before) {
                *reward =
                    if seat.row == NONE { 0.0 } else { settings.clip_reward(seat.reward as f32) };
            }
        }
        if self.grid.is_some() {
            let rows = seats.iter_mut().enumerate();
            rows.for_each(|(env, seat)| (seat.row, seat.reward) = ((first + env) as u32, 0.0));
            return Ok(seats.len());
        }
        let (tracks, mut closed) = (&mut self.tracks[..seats.len()], 0);
        for (agent, envs, first) in self.waiting.groups(first) {
            for (&env, row) in envs.iter().zip(first as u32..) {
                let at = env as usize * agents + agent;
                let seat = &mut seats[at];
                closed += usize::from(tracks[at].close(seat));
                (seat.row, seat.t, seat.reward) = (row, lengths[env as usize], 0.0);
            }
        }
        Ok(closed)
    }

    /// Asks the policy for the outputs of the rows that wait.
    pub fn infer(&mut self, player: &mut Player, episodes: &Episodes) -> Result<()> {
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
        self.outputs.append(self.inference.call(player)?)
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

fn carries(player: &Player, agent: &Agent, settings: &Settings) -> Result<Vec<Carry>> {
    let mut carries = Vec::new();
    for (nth, state) in player.policy.initial_state().into_iter().enumerate() {
        let mut initial = rows::numbers(state.dtype(), state.shape(), 1)?;
        if let [Column::Array(array)] = initial.columns_mut() {
            array.bytes_mut().copy_from_slice(state.bytes());
        }
        carries.push(Carry {
            input: format!("{STATE_IN}{nth}"),
            output: format!("{STATE_OUT}{nth}"),
            initial,
        });
    }
    if settings.wants(PREV_ACTIONS) {
        let initial = Batch::new(&agent.action_space, 1)?;
        carries.push(Carry { input: PREV_ACTIONS.into(), output: ACTIONS.into(), initial });
    }
    Ok(carries)
}

/// Adds the observation and info of everyone in `crowd` to `table`, and gives the first new row.
fn observe(
    table: &mut Table,
    crowd: &Crowd,
    preprocessor: &Preprocessor,
    observer: &Observer,
    scene: &Scene,
) -> Result<usize> {
    let count = crowd.len();
    let first = table.grow(count)?;
    let observations = &mut table.store.columns[0].1;
    for (agent, envs, at) in crowd.groups(first) {
        preprocessor.write(observations, at, observer.columns(agent, scene), envs)?;
    }
    preprocessor.filter(observations, first, count)?;
    if let Some([Column::Values(values)]) = table.store.get_mut(INFOS).map(Batch::columns_mut) {
        for (value, (env, agent)) in values[first..].iter_mut().zip(crowd.members()) {
            *value = infos::of_agent(env, agent, scene).into();
        }
    }
    Ok(first)
}
