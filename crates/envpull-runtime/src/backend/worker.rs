//! A batch in a worker process: a Python package, or a native library under `--isolate`.

use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::{Array, Command, DType, Description, Frame, Map, Value};

use super::channel::Patience;
use super::link::{Link, system_failure};
use super::rows::{Cells, Given, Rows};
use super::shared::Shared;
use super::{Backend, Extras, Order, Program, Question, impossible, wire};

/// The slowest that a host is likely to copy.
const BYTES_A_MICROSECOND: usize = 2000;

/// The names that a plugin exports, read in a confined child so that its code never runs here.
pub(crate) fn exported_entries(program: &Program) -> Result<Vec<String>> {
    let names = Link::start(program, Patience::default())?.ask(wire::ENTRIES, &Value::Null)?;
    names.to().ok_or_else(|| impossible("the worker's list of entries is unreadable"))
}

/// The names of the kwargs that a Python environment takes, read without constructing it.
pub(crate) fn parameters(order: Order) -> Result<Vec<String>> {
    let mut link = Link::start(order.program, Patience::default())?;
    let names = link.ask(wire::PARAMETERS, &order.to_request().into())?;
    names.to().ok_or_else(|| impossible("the worker's list of parameters is unreadable"))
}

/// An episode of up to `steps` that a Python worker plays by itself, with no host in the loop.
pub(crate) fn play_directly(order: Order, steps: u32) -> Result<Value> {
    let mut link = Link::start(order.program, Patience::default())?;
    link.ask(wire::DIRECT, &order.to_request().with("steps", steps).into())
}

/// A worker that is creating its environments. Several can be under way at once.
pub(crate) struct Starting {
    link: Link,
    program: Program,
    request: Value,
    count: usize,
}

impl Starting {
    pub(crate) fn new(order: Order, patience: Patience) -> Result<Self> {
        Self::from_request(order.program.clone(), order.to_request().into(), order.count, patience)
    }

    fn from_request(
        program: Program,
        request: Value,
        count: usize,
        patience: Patience,
    ) -> Result<Self> {
        let mut link = Link::start(&program, patience)?;
        link.send(wire::CREATE, &request)?;
        Ok(Self { link, program, request, count })
    }

    /// Waits for the environments. `admit` sees their description before any buffer is made for it.
    ///
    /// Gives `None` if they turn out to share state, so that each needs a process of its own.
    pub(crate) fn finish(
        mut self,
        admit: impl FnOnce(&Description) -> Result<()>,
    ) -> Result<Option<InWorker>> {
        self.link.channel.renew();
        let description = match self.link.receive()? {
            Value::Null if self.count > 1 => return Ok(None),
            described => super::read_description(&described)?,
        };
        admit(&description)?;
        let shared =
            Shared::new(&self.link.file, &description, self.count).map_err(system_failure)?;
        // A worker's wait includes the time that the host takes to copy its results.
        let spin = match self.link.channel.patience.spin.as_micros() as usize {
            0 => 0,
            least => (least + shared.size() / BYTES_A_MICROSECOND).min(10 * least),
        };
        self.link.ask(wire::ATTACH, &shared.to_request().with("spin", spin).into())?;
        Ok(Some(InWorker { started: self, description, shared }))
    }
}

pub(crate) struct InWorker {
    started: Starting,
    pub(crate) description: Description,
    shared: Shared,
}

impl InWorker {
    /// Names the environment that was at work, where the worker could not.
    fn blame(&self, error: Error) -> Error {
        let (row, count) = (self.shared.working_on(), self.started.count);
        match error.env_index() {
            Some(named) if named < count => error,
            _ if error.kind() == ErrorKind::Interrupted => error,
            _ if row < count => error.with_env_index(row),
            _ if count == 1 => error.with_env_index(0),
            _ => error,
        }
    }

    fn read_pixels(&self, shape: &Value) -> Result<Value> {
        let fits = |shape: &Vec<usize>| {
            Array::size_of(DType::U8, shape).is_some_and(|size| size <= wire::MAX_MESSAGE)
        };
        let unfit =
            || impossible(format!("a frame cannot have the shape {shape}; the limit is 256 MiB"));
        let shape = shape.to().filter(fits).ok_or_else(unfit)?;
        let mut pixels = Array::zeros(DType::U8, &shape).map_err(impossible)?;
        let read =
            self.started.link.file.read_exact_at(pixels.bytes_mut(), self.shared.size() as u64);
        read.map_err(|cause| impossible(format!("the worker's frame is not all there: {cause}")))?;
        Ok(pixels.into())
    }
}

/// The value of a `step` request: the options and actions that shared memory does not hold.
fn step_request(rows: &mut Rows) -> Value {
    if let ([Some(Given::Object(number @ Value::Int(_)))], [Command::Step]) =
        (rows.given, &*rows.commands)
    {
        return number.clone();
    }
    let has_cells = rows.actions.iter_mut().any(|cells| matches!(cells, Cells::Values(_)));
    if !has_cells && rows.options.is_empty() && rows.given.iter().all(Option::is_none) {
        return Value::Null;
    }
    let (mut objects, mut points, mut cells) = (Vec::new(), Vec::new(), Vec::new());
    for (row, given) in rows.given.iter().enumerate() {
        let (list, value) = match given {
            Some(Given::Object(value)) if rows.commands[row] == Command::Step => {
                (&mut objects, value)
            }
            Some(Given::Point(value)) if rows.commands[row] == Command::Step => {
                (&mut points, value)
            }
            _ => continue,
        };
        list.push(Value::List(vec![row.into(), value.clone()]));
    }
    for (column, values) in rows.actions.iter_mut().enumerate() {
        let Cells::Values(values) = values else { continue };
        let is_due = |row: usize| {
            rows.commands[row] == Command::Step && rows.given.get(row).is_none_or(Option::is_none)
        };
        let due = values.iter().enumerate().filter(|(row, _)| is_due(*row));
        cells.extend(due.map(|(row, value)| (row, column, value.clone())));
    }
    let parts = [
        (!rows.options.is_empty()).then(|| ("options", rows.options.clone().into())),
        (!cells.is_empty()).then(|| ("actions", wire::cells_to_value(cells))),
        (!objects.is_empty()).then_some(("given", Value::List(objects))),
        (!points.is_empty()).then_some(("points", Value::List(points))),
    ];
    let request: Map = parts.into_iter().flatten().collect();
    if request.is_empty() { Value::Null } else { request.into() }
}

/// Refuses records that are out of order, or for rows that were not played.
fn in_order<T>(rows: &Rows, records: Vec<(usize, T)>) -> Result<Vec<(usize, T)>> {
    records.iter().try_for_each(|record| super::check_played(rows, record.0))?;
    match records.is_sorted_by(|a, b| a.0 < b.0) {
        true => Ok(records),
        false => Err(impossible("the worker's results are out of order")),
    }
}

impl Backend for InWorker {
    fn begin(&mut self, rows: &mut Rows) -> Result<()> {
        self.started.link.settle()?;
        self.shared.write_inputs(rows);
        let request = step_request(rows);
        self.started.link.send(wire::STEP, &request).map_err(|error| self.blame(error))
    }

    fn finish(&mut self, rows: &mut Rows, extras: &mut Extras) -> Result<()> {
        let reply = self.started.link.receive().map_err(|error| self.blame(error))?;
        self.shared.read_results(rows);
        let unreadable = || impossible("the worker's reply to a step is unreadable");
        let mut reply = match reply {
            Value::Null => return Ok(()),
            Value::Map(reply) => reply,
            _ => return Err(unreadable()),
        };
        let observations = wire::take_cells(&mut reply, "observations").ok_or_else(unreadable)?;
        let map = |value| if let Value::Map(map) = value { Some(map) } else { None };
        let mut infos = wire::take_by_row(&mut reply, "infos", map).ok_or_else(unreadable)?;
        let originals = wire::take_by_row(&mut reply, "originals", map).ok_or_else(unreadable)?;
        let rewards = wire::take_by_row(&mut reply, "rewards", Some).ok_or_else(unreadable)?;
        (extras.originals, extras.rewards) = (in_order(rows, originals)?, in_order(rows, rewards)?);
        super::deliver(rows, observations, &mut infos, &mut extras.infos)
    }

    fn render(&mut self, row: usize) -> Result<Frame> {
        super::read_frame(match self.started.link.ask(wire::RENDER, &row.into())? {
            shape @ (Value::List(_) | Value::Tuple(_)) => self.read_pixels(&shape)?,
            other => other,
        })
    }

    fn ask(&mut self, question: Question, request: Map) -> Result<Value> {
        let answer = self.started.link.ask(question as u8, &request.into())?;
        answer.untag("pixels").map(|shape| self.read_pixels(shape)).unwrap_or(Ok(answer))
    }

    fn restart(&mut self, after: Option<&Error>) -> Result<bool> {
        let Starting { link, program, request, count } = &mut self.started;
        if !(after.is_some() || link.ended) || link.host != std::process::id() {
            return Ok(false);
        }
        link.hang_up();
        link.ended = true;
        let patience = link.channel.patience.clone();
        if let Some(error) = after {
            let cause = error.message().lines().next().unwrap_or_default();
            patience.progress.warn(format_args!("an environment failed and is restarted: {cause}"));
        }
        let again = Starting::from_request(program.clone(), request.clone(), *count, patience)?;
        let changed =
            || Error::new(ErrorKind::Environment, "the restarted environment has other spaces");
        let again =
            again.finish(|new| (*new == self.description).then_some(()).ok_or_else(changed))?;
        *self = again.ok_or_else(changed)?;
        Ok(true)
    }

    fn hang_up(&mut self) {
        self.started.link.hang_up();
    }

    fn abandon_flag(&self) -> Option<Arc<AtomicBool>> {
        Some(self.started.link.channel.patience.abandoned.clone())
    }
}
