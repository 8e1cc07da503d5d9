//! The batch-first contract: one call steps many environments, into buffers that the caller owns.

use crate::raw_value::{Lent, c_text, copy_map, copy_value, lend_text};
use crate::{
    Attributes, Config, DType, Description, Element, Error, Frame, Map, Result, Value, abi,
};

/// Many environments of one kind, stepped together. Implement this for a struct-of-arrays layout;
/// [`Env`](crate::Env) is simpler for everything else.
///
/// A row's results must not depend on the other rows, or on how many there are.
pub trait BatchEnv: Send + 'static {
    /// Creates `count` environments. Each is reset with a seed before its first step.
    fn new(config: &Config, count: usize) -> Result<Self>
    where
        Self: Sized;

    /// The spaces and render modes that all rows share.
    fn describe(&self) -> Description;

    /// Carries out each row's [`Command`].
    fn step(&mut self, rows: Rows<'_>) -> Result<()>;

    /// Draws one row, in the mode that [`Config::render_mode`] gave.
    fn render(&mut self, row: usize) -> Result<Frame> {
        Err(cannot_render().in_row(row))
    }

    /// Offers what a caller may read, write and call in one row. A write changes no other row.
    ///
    /// A row whose [`Rng`](crate::Rng) is offered as `np_random` may then get its first reset with
    /// no seed, so start those generators from the system.
    fn attributes(&mut self, _row: usize, _attributes: &mut Attributes) -> Result<()> {
        Ok(())
    }
}

pub(crate) fn cannot_render() -> Error {
    Error::new("the environment declares a render mode, but does not implement `render`")
}

/// What one row must do in a call to [`BatchEnv::step`]. This set will not grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Command {
    /// Take the row's action, and write its observation, infos, reward and endings.
    Step = 0,
    /// Begin an episode, and write its observation and infos. The random generator carries on.
    Reset = 1,
    /// Seed the random generator from [`Rows::seeds`], then reset.
    SeedAndReset = 2,
    /// Change nothing, in the environment or in the buffers.
    Skip = 3,
}

/// The buffers of one call to [`BatchEnv::step`]. Each has an entry for every row.
///
/// Rewards and endings arrive cleared for the rows that are not skipped, and a reset leaves them so.
/// Discrete actions are within their space, except in rows that do not step.
#[non_exhaustive]
pub struct Rows<'a> {
    /// What each row must do.
    pub commands: &'a [Command],
    /// The seeds of rows that say [`Command::SeedAndReset`].
    pub seeds: &'a [u64],
    /// The caller's options, for the rows that reset.
    pub options: &'a Map,
    /// A column for each leaf of the action space.
    pub actions: Inputs<'a>,
    /// A column for each leaf of the observation space.
    pub observations: Outputs<'a>,
    /// A column for each leaf of the info space. Other info goes to [`Outputs::add_info`].
    pub infos: Outputs<'a>,
    /// With several agents, the sum of their rewards.
    pub rewards: &'a mut [f64],
    /// Whether the episode reached an end of its own.
    pub terminated: &'a mut [bool],
    /// Whether the episode was cut short. The host applies the time limit itself.
    pub truncated: &'a mut [bool],
    /// Rows × agents; empty for a single agent.
    pub agent_rewards: &'a mut [f64],
    /// Rows × agents; empty for a single agent.
    pub agent_status: &'a mut [AgentStatus],
    working_on: &'a mut usize,
}

impl Rows<'_> {
    /// Says which row is being worked on, so that a panic or a crash can name it.
    #[inline]
    pub fn working_on(&mut self, row: usize) {
        // SAFETY: a write through a reference. It is volatile because another process reads it.
        unsafe { std::ptr::write_volatile(self.working_on, row) }
    }
}

/// Calls `step` with a safe view of `raw`.
///
/// # Safety
///
/// `raw` and `host` must be valid as `envpull.h` describes, for the whole call.
#[inline]
pub(crate) unsafe fn with_rows(
    raw: &abi::Rows,
    host: &abi::Host,
    step: impl FnOnce(Rows<'_>) -> Result<()>,
) -> Result<()> {
    let (rows, agent_cells) = (raw.count, raw.count * raw.agent_count);
    // SAFETY: the host gives distinct buffers of these lengths, and only the four commands.
    unsafe {
        let columns = |raw: abi::Columns| abi::slice(raw.items, raw.count);
        step(Rows {
            commands: abi::slice(raw.commands.cast(), rows),
            seeds: abi::slice(raw.seeds, rows),
            options: &copy_map(raw.options)?,
            actions: Inputs { columns: columns(raw.actions), rows },
            observations: Outputs { columns: columns(raw.observations), rows, host },
            infos: Outputs { columns: columns(raw.infos), rows, host },
            rewards: abi::slice_mut(raw.rewards, rows),
            terminated: abi::slice_mut(raw.terminated, rows),
            truncated: abi::slice_mut(raw.truncated, rows),
            agent_rewards: abi::slice_mut(raw.agent_rewards, agent_cells),
            agent_status: abi::slice_mut(raw.agent_status.cast(), agent_cells),
            working_on: &mut *raw.working_on,
        })
    }
}

/// Columns to read: one for each leaf of a space, each holding every row in turn.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    columns: &'a [abi::Column],
    rows: usize,
}

impl<'a> Inputs<'a> {
    /// All rows of a column of fixed size.
    #[inline]
    pub fn column<T: Element>(&self, column: usize) -> Result<&'a [T]> {
        let found = typed::<T>(self.columns, column)?;
        // SAFETY: the column holds `rows × width` elements of this type, for the whole call.
        Ok(unsafe { abi::slice(found.data.cast(), self.rows * found.width) })
    }

    /// One row of a column of fixed size.
    #[inline]
    pub fn row<T: Element>(&self, column: usize, row: usize) -> Result<&'a [T]> {
        let width = typed::<T>(self.columns, column)?.width;
        Ok(&self.column(column)?[row * width..][..width])
    }

    /// One row of a column whose values have no fixed size, such as text.
    pub fn value(&self, column: usize, row: usize) -> Result<Value> {
        let found = of_values(self.columns, column)?;
        // SAFETY: such a column holds a valid value for each row, for the whole call.
        unsafe { copy_value(&abi::slice(found.data.cast(), self.rows)[row]) }
    }

    /// The number of columns.
    #[inline]
    pub fn count(&self) -> usize {
        self.columns.len()
    }
}

/// Columns to write: one for each leaf of a space, each holding every row in turn.
pub struct Outputs<'a> {
    columns: &'a [abi::Column],
    rows: usize,
    host: &'a abi::Host,
}

impl Outputs<'_> {
    /// All rows of a column of fixed size.
    #[inline]
    pub fn column<T: Element>(&mut self, column: usize) -> Result<&mut [T]> {
        let found = typed::<T>(self.columns, column)?;
        // SAFETY: the column holds `rows × width` elements of this type, and `self` is borrowed.
        Ok(unsafe { abi::slice_mut(found.data.cast(), self.rows * found.width) })
    }

    /// One row of a column of fixed size.
    #[inline]
    pub fn row<T: Element>(&mut self, column: usize, row: usize) -> Result<&mut [T]> {
        let width = typed::<T>(self.columns, column)?.width;
        Ok(&mut self.column(column)?[row * width..][..width])
    }

    /// Sets one row of an observation column whose values have no fixed size, such as text.
    pub fn set_value(&mut self, column: usize, row: usize, value: &Value) -> Result<()> {
        of_values(self.columns, column)?;
        let mut lent = Lent::default();
        // SAFETY: the host is valid for the whole call, and copies the value before it returns.
        unsafe { (self.host.observe)(self.host, row, column, &lent.value(value)) };
        Ok(())
    }

    /// Like [`set_value`](Self::set_value), but text that the row already has costs no allocation.
    #[inline]
    pub fn set_text(&mut self, column: usize, row: usize, text: &str) -> Result<()> {
        of_values(self.columns, column)?;
        // SAFETY: as in `set_value`.
        unsafe { (self.host.observe)(self.host, row, column, &lend_text(text)) };
        Ok(())
    }

    /// Adds a key that the info space does not declare to one row's info.
    pub fn add_info(&mut self, row: usize, key: &str, value: impl Into<Value>) {
        let (key, value, mut lent) = (c_text(key), value.into(), Lent::default());
        // SAFETY: as in `set_value`.
        unsafe { (self.host.info)(self.host, row, key.as_ptr(), &lent.value(&value)) };
    }

    pub(crate) fn len(&self) -> usize {
        self.columns.len()
    }
}

#[inline]
fn typed<T: Element>(columns: &[abi::Column], index: usize) -> Result<&abi::Column> {
    match columns.get(index) {
        Some(column) if T::stores(column.dtype) => Ok(column),
        _ => Err(mismatch(columns, index, T::DTYPE.name())),
    }
}

#[inline]
fn of_values(columns: &[abi::Column], index: usize) -> Result<&abi::Column> {
    let column = columns.get(index).filter(|column| column.dtype == abi::VALUES);
    column.ok_or_else(|| mismatch(columns, index, "a value of no fixed size"))
}

#[cold]
fn mismatch(columns: &[abi::Column], index: usize, used: &str) -> Error {
    let Some(column) = columns.get(index) else {
        let count = columns.len();
        return Error::new(format!("the code uses more parts than the {count} that the space has"));
    };
    let declared = DType::from_code(column.dtype).map_or("a value of no fixed size", DType::name);
    Error::new(format!("part {index} of the space is {declared}, but the code uses {used}"))
}

/// Where one agent stands after a reset or a step: a set of flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct AgentStatus(pub(crate) u8);

impl AgentStatus {
    /// The agent is not in the episode.
    pub const ABSENT: Self = Self(0);
    /// The agent is in the episode, or ended in this very step. Its observation is fresh.
    pub const PRESENT: Self = Self(1);
    /// The next step needs an action from the agent.
    pub const ACTS: Self = Self(2);
    /// The agent reached an end of its own in this step.
    pub const TERMINATED: Self = Self(4);
    /// The agent was cut short in this step.
    pub const TRUNCATED: Self = Self(8);

    /// Whether every flag of `flags` is set. `ABSENT` has no flags, so test for it with `==`.
    #[inline]
    pub fn has(self, flags: Self) -> bool {
        self.0 & flags.0 == flags.0
    }

    /// Whether the agent was terminated or truncated in this step.
    #[inline]
    pub fn ended(self) -> bool {
        self.has(Self::TERMINATED) || self.has(Self::TRUNCATED)
    }

    /// Whether the agent will be in the next step.
    #[inline]
    pub fn goes_on(self) -> bool {
        self.has(Self::PRESENT) && !self.ended()
    }

    /// The flags as they are in the C interface.
    #[doc(hidden)]
    #[inline]
    pub fn bits(self) -> u8 {
        self.0
    }

    /// The status with these bits of the C interface.
    #[doc(hidden)]
    #[inline]
    pub fn from_bits(bits: u8) -> Self {
        Self(bits)
    }
}

impl std::ops::BitOr for AgentStatus {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
