//! One agent's way through the rows of a buffer.

/// A row or a buffer that is not there.
pub const NONE: u32 = u32::MAX;

/// Where one agent of one environment stands. Slots are numbered environments × agents.
#[derive(Clone, Copy)]
pub struct AgentSlot {
    /// The buffer of the agent's policy, once it is mapped.
    pub buffer: u32,
    /// The row of its last action, until the observation that follows it.
    pub row: u32,
    /// When it took that action.
    pub t: i64,
    /// The rewards since then.
    pub reward: f64,
}

impl AgentSlot {
    pub const EMPTY: Self = Self { buffer: NONE, row: NONE, t: 0, reward: 0.0 };
}

/// An action whose reward is complete.
#[derive(Clone, Copy)]
pub struct Turn {
    pub row: u32,
    pub reward: f32,
    pub t: i64,
}

/// Where the observation after a trajectory's last action is.
#[derive(Clone, Copy)]
pub enum Next {
    /// A row of the inputs: the agent goes on.
    Input(u32),
    /// A row of the final observations.
    Final(u32),
}

/// The end of a trajectory.
#[derive(Clone, Copy)]
pub struct End {
    /// How many turns of the history lie before it.
    pub turns: usize,
    pub episode: i64,
    /// The steps that the episode had by then.
    pub length: i64,
    pub next: Next,
    /// The step at which the agent saw `next`.
    pub next_t: i64,
    pub terminated: bool,
    pub truncated: bool,
}

/// The turns of one slot that are in no sample yet.
#[derive(Clone, Default)]
pub struct History {
    /// Stays empty if the buffer is dense.
    pub turns: Vec<Turn>,
    pub ends: Vec<End>,
}

impl History {
    /// Completes the slot's last action, if it has one.
    #[inline]
    pub fn close(&mut self, slot: &AgentSlot) -> bool {
        if slot.row != NONE {
            self.turns.push(Turn { row: slot.row, reward: slot.reward as f32, t: slot.t });
        }
        slot.row != NONE
    }

    /// Makes a trajectory of the turns since the last end, if any, and gives their number.
    pub fn end(&mut self, end: End) -> usize {
        let turns = end.turns - self.ends.last().map_or(0, |last| last.turns);
        if turns > 0 {
            self.ends.push(end);
        }
        turns
    }
}
