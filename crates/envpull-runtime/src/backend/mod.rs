//! Steps a batch of environments: in this process through the C interface, or in a worker.
//!
//! Built-in environments go through the C interface too, so a plugin takes the very same path.

mod channel;
mod errors;
mod ffi;
mod in_process;
mod journal;
mod launcher;
mod link;
mod program;
pub mod rows;
mod shared;
pub mod wire;
#[cfg(test)]
mod wire_tests;
mod worker;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use envpull_sdk::{Description, Frame, Map, RenderMode, Value};

pub(crate) use self::channel::Patience;
use self::errors::{impossible, reported};
pub(crate) use self::in_process::InProcess;
pub use self::launcher::{Changed, Launcher};
pub use self::link::{Callbacks, Line};
pub use self::program::{Code, Placement, Program};
use self::rows::Rows;
pub(crate) use self::worker::{Starting, exported_entries, parameters, play_directly};
use envpull_base::{Error, ErrorKind, Result};
use envpull_package::spec::Spec;

/// What a batch is created from.
#[derive(Clone, Copy)]
pub(crate) struct Order<'a> {
    pub(crate) program: &'a Program,
    pub(crate) spec: &'a Spec,
    pub(crate) render_mode: Option<RenderMode>,
    pub(crate) count: usize,
    /// The place of its first row in the whole vector.
    pub(crate) first: usize,
    pub(crate) manner: &'a Manner,
}

/// How the caller wants its environments constructed and their results given.
#[derive(Clone, Debug, Default)]
pub(crate) struct Manner {
    pub(crate) seed: Option<u64>,
    pub(crate) unbatched: bool,
    pub(crate) same_step: bool,
    /// What a Python caller tells a Python worker.
    pub(crate) caller: Map,
    pub(crate) callbacks: Option<Callbacks>,
    /// One for each member of the whole vector, or none.
    pub(crate) member_kwargs: Vec<Map>,
}

impl Order<'_> {
    /// The value of the `create` request.
    fn to_request(self) -> Map {
        let wrappers = self.spec.wrappers.iter().map(|wrapper| {
            let named = Map::new().with("entry", wrapper.entry.as_str());
            named.with("args", wrapper.args.clone()).with("kwargs", wrapper.kwargs.clone())
        });
        let settings = match &self.program.code {
            Code::Interpreted(interpreter) => interpreter.settings(&self.spec.entry),
            _ => Map::new(),
        };
        let assets = self.program.assets.as_ref().map(|path| path.to_string_lossy().into_owned());
        let Manner { seed, unbatched, same_step, caller, member_kwargs, .. } = self.manner;
        let members = member_kwargs.get(self.first..self.first + self.count).unwrap_or_default();
        let mode = self.render_mode.map(|mode| mode.name().into());
        Map::new()
            .with("entry", self.spec.entry.as_str())
            .with("count", self.count)
            .with("kwargs", self.spec.kwargs.clone())
            .with("member_kwargs", members.to_vec())
            .with("wrappers", wrappers.collect::<Vec<_>>())
            .with("render_mode", mode.or_else(|| caller.get("render_mode").cloned()))
            .with("first", self.first)
            .with("seed", *seed)
            .with("unbatched", *unbatched)
            .with("same_step", *same_step)
            .with("caller", caller.clone())
            .with("assets", assets)
            .with("settings", settings)
    }
}

/// Something that only a Python environment can be asked.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum Question {
    Get = wire::GET,
    Set = wire::SET,
    Call = wire::CALL,
    Sample = wire::SAMPLE,
    Legal = wire::LEGAL,
    Reach = wire::REACH,
    Save = wire::SAVE,
    Restore = wire::RESTORE,
}

/// What the copies of one vector's backends have in common.
pub(crate) struct Copying<'a> {
    callbacks: Option<&'a Callbacks>,
    /// The copy of a divisible batch, whose other rows are still to get their backends.
    whole: Option<ffi::Instance>,
}

impl<'a> Copying<'a> {
    pub(crate) fn new(callbacks: Option<&'a Callbacks>) -> Self {
        Self { callbacks, whole: None }
    }
}

/// What a step gives beside the columns, for the rows that have any, in order of row.
#[derive(Default)]
pub(crate) struct Extras {
    pub(crate) infos: Vec<(usize, Map)>,
    /// What a Python package returned, where the columns hold it in another form or not at all.
    pub(crate) originals: Vec<(usize, Map)>,
    /// The rewards that are not one number.
    pub(crate) rewards: Vec<(usize, Value)>,
}

/// A batch of environments. The index in an error counts from the batch's first row.
pub(crate) trait Backend: Send {
    /// Sets a step going, where that can happen without this thread.
    fn begin(&mut self, rows: &mut Rows) -> Result<()>;

    /// Completes the step, and adds what has no column.
    fn finish(&mut self, rows: &mut Rows, extras: &mut Extras) -> Result<()>;

    fn render(&mut self, row: usize) -> Result<Frame>;

    fn ask(&mut self, question: Question, request: Map) -> Result<Value>;

    /// A batch that goes on exactly as this one would. `begun` says which rows have been reset. A
    /// vector's backends are copied in order, while all are idle.
    fn try_clone(&self, begun: &[bool], copying: &mut Copying) -> Result<Box<dyn Backend>>;

    /// Moves the rows from `at` on to a process of their own, if that can be done exactly.
    fn split_off(&mut self, _at: usize) -> Result<Option<Box<dyn Backend>>> {
        Ok(None)
    }

    /// Replaces a worker that has ended, or even a live one `after` its failure, and tells whether it did.
    fn restart(&mut self, after: Option<&Error>) -> Result<bool>;

    /// Lets a worker begin to exit, so that dropping many does not wait for each in turn.
    fn hang_up(&mut self) {}

    /// A flag that ends the worker during a call on another thread. Code in this process has none.
    fn abandon_flag(&self) -> Option<Arc<AtomicBool>> {
        None
    }
}

impl From<ffi::CallError> for Error {
    fn from(failure: ffi::CallError) -> Self {
        reported(failure.kind, &failure.message, failure.row)
    }
}

fn read_description(value: &Value) -> Result<Description> {
    let flawed = |flaw| impossible(format!("the environment's description is unusable: {flaw}"));
    Description::from_value(value).map_err(flawed)
}

fn read_frame(value: Value) -> Result<Frame> {
    if value == Value::Null {
        return Err(Error::new(ErrorKind::Environment, "the environment drew nothing"));
    }
    Frame::from_value(value).map_err(|flaw| Error::new(ErrorKind::Environment, flaw.to_string()))
}

fn check_played(rows: &Rows, row: usize) -> Result<()> {
    if rows.commands.get(row).is_none_or(|&command| command == envpull_sdk::Command::Skip) {
        return Err(impossible(format!("a result came for row {row}, which was not played")));
    }
    Ok(())
}

/// Moves a step's side channel to the caller, and refuses what belongs to no row.
fn deliver(
    rows: &mut Rows,
    observations: impl IntoIterator<Item = wire::Cell>,
    given: &mut Vec<(usize, Map)>,
    infos: &mut Vec<(usize, Map)>,
) -> Result<()> {
    for (row, column, value) in observations {
        if !rows.place(row, column, value) {
            return Err(impossible(format!(
                "row {row} has no place for a value in column {column}"
            )));
        }
    }
    given.sort_by_key(|entry| entry.0);
    for (row, info) in given.drain(..) {
        check_played(rows, row)?;
        match infos.last_mut() {
            Some((last, merged)) if *last == row => merged.extend(info),
            _ => infos.push((row, info)),
        }
    }
    Ok(())
}
