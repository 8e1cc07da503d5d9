//! One agent's way through the rows of a lane.

/// A row or a lane that is not there.
pub const NONE: u32 = u32::MAX;

/// Where one agent of one environment stands. Seats are numbered environments × agents.
#[derive(Clone, Copy)]
pub struct Seat {
    /// The lane of the agent's policy, once it is mapped.
    pub lane: u32,
    /// The row of its last action, until the observation that follows it.
    pub row: u32,
    /// When it took that action.
    pub t: i64,
    /// The rewards since then.
    pub reward: f64,
}

impl Seat {
    pub const EMPTY: Self = Self { lane: NONE, row: NONE, t: 0, reward: 0.0 };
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
    /// How many turns of the track lie before it.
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

/// The turns of one seat that are in no sample yet.
#[derive(Clone, Default)]
pub struct Track {
    /// Stays empty if the lane is a grid.
    pub turns: Vec<Turn>,
    pub ends: Vec<End>,
}

impl Track {
    /// Completes the seat's last action, if it has one.
    #[inline]
    pub fn close(&mut self, seat: &Seat) -> bool {
        if seat.row != NONE {
            self.turns.push(Turn { row: seat.row, reward: seat.reward as f32, t: seat.t });
        }
        seat.row != NONE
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
