//! The loop that makes a batch of environments that were written one at a time.

use std::cell::UnsafeCell;

use crate::exported::Exported;
use crate::{
    Attributes, Command, Config, Context, Description, Error, Frame, Map, Outputs, Result, Rng,
    Rows,
};

/// An environment that plays one row of a batch.
pub trait Member: Send + Sized + 'static {
    /// What all rows have in common, and only read.
    type Layout: Clone + Send + Sync;

    fn new(config: &Config) -> Result<Self>;

    fn describe(&self) -> Result<(Description, Self::Layout)>;

    /// Resets or steps, as the command of `row` says.
    fn play(
        &mut self,
        layout: &Self::Layout,
        rows: &mut Rows,
        row: usize,
        context: &mut Context,
    ) -> Result<()>;

    fn render(&mut self) -> Result<Frame>;

    fn attributes(&mut self, attributes: &mut Attributes) -> Result<()>;
}

/// Members share nothing that changes, so the host may divide them among its threads in any way.
pub struct Members<M: Member> {
    members: Vec<UnsafeCell<(M, Rng)>>,
    layout: M::Layout,
}

impl<M: Member> Members<M> {
    /// # Safety
    ///
    /// No other call has any row.
    pub(crate) unsafe fn copy(&self, copy: impl Fn(&M) -> M) -> Self {
        let members = self.members.iter().map(|cell| {
            // SAFETY: the caller's promise.
            let (member, rng) = unsafe { &*cell.get() };
            UnsafeCell::new((copy(member), rng.clone()))
        });
        Self { members: members.collect(), layout: self.layout.clone() }
    }
}

impl<M: Member> Exported for Members<M> {
    const IS_DIVISIBLE: bool = true;

    fn new(config: &mut Config, count: usize) -> Result<(Self, Description)> {
        let mut members: Vec<UnsafeCell<(M, Rng)>> = Vec::new();
        members
            .try_reserve_exact(count)
            .map_err(|_| Error::new("too many environments for memory"))?;
        let mut system = Rng::from_system();
        for row in 0..count {
            let member = M::new(config).map_err(|error| error.in_row(row))?;
            members.push((member, system.split()).into());
            config.seed = config.seed.map(|seed| seed.wrapping_add(1));
        }
        let (description, layout) = members[0].get_mut().0.describe()?;
        Ok((Self { members, layout }, description))
    }

    #[inline]
    unsafe fn step(batch: *mut Self, first: usize, mut rows: Rows<'_>) -> Result<()> {
        // SAFETY: the batch is alive, and no call changes it but through its cells.
        let Self { members, layout } = unsafe { &*batch };
        let mut info = Map::new();
        for (row, (member, command)) in members[first..].iter().zip(rows.commands).enumerate() {
            // SAFETY: no other call has this row.
            let (member, rng) = unsafe { &mut *member.get() };
            match command {
                Command::Skip => continue,
                Command::SeedAndReset => *rng = Rng::new(rows.seeds[row]),
                Command::Step | Command::Reset => {}
            }
            rows.working_on(row);
            let context = &mut Context::new(rng, rows.options, &mut info);
            let played = member.play(layout, &mut rows, row, context);
            if !info.is_empty() {
                send_info(&mut info, &mut rows.infos, row);
            }
            played.map_err(|error| error.in_row(row))?;
        }
        Ok(())
    }

    unsafe fn render(batch: *mut Self, row: usize) -> Result<Frame> {
        // SAFETY: as in `step`.
        unsafe { &mut *(&(*batch).members)[row].get() }.0.render()
    }

    unsafe fn attributes(batch: *mut Self, row: usize, attributes: &mut Attributes) -> Result<()> {
        // SAFETY: as in `step`.
        let (member, rng) = unsafe { &mut *(&(*batch).members)[row].get() };
        attributes.variable("np_random", rng)?;
        member.attributes(attributes)
    }
}

#[cold]
fn send_info(info: &mut Map, infos: &mut Outputs, row: usize) {
    for (key, value) in std::mem::take(info) {
        infos.add_info(row, &key, value);
    }
}

/// Says which value did not fit its space.
#[cold]
pub(crate) fn unfit(what: &str, error: Error) -> Error {
    Error::new(format!("the {what} does not fit its space: {error}"))
}
