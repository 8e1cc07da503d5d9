//! A batch in a worker process: a Python package, or a native library under `--isolate`.

mod copies;
mod division;

use std::cell::RefCell;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::{Array, Command, DType, Description, Frame, Map, Value};

use super::channel::Patience;
use super::errors::system_failure;
use super::journal::Journal;
use super::link::Link;
use super::rows::{Cells, Given, Rows};
use super::shared::Shared;
use super::{Backend, Callbacks, Copying, Extras, Order, Program, Question, impossible, wire};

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

/// All that starts a worker, or starts it again.
#[derive(Clone)]
struct WorkerStart {
    program: Arc<Program>,
    request: Arc<Value>,
    first: usize,
    count: usize,
    callbacks: Option<Callbacks>,
}

impl WorkerStart {
    /// For a worker that has `skipped` so many of its first rows.
    fn callbacks(&self, skipped: usize) -> Option<(Callbacks, usize)> {
        Some((self.callbacks.clone()?, self.first + skipped))
    }
}

/// A worker that is creating its environments. Several can be under way at once.
pub(crate) struct Starting {
    link: Link,
    start: WorkerStart,
}

impl Starting {
    pub(crate) fn new(order: Order, patience: Patience) -> Result<Self> {
        let start = WorkerStart {
            program: Arc::new(order.program.clone()),
            request: Arc::new(order.to_request().into()),
            first: order.first,
            count: order.count,
            callbacks: order.manner.callbacks.clone(),
        };
        Self::from(start, patience)
    }

    fn from(start: WorkerStart, patience: Patience) -> Result<Self> {
        let mut link = Link::start(&start.program, patience)?;
        link.callbacks = start.callbacks(0);
        link.send(wire::CREATE, &start.request)?;
        Ok(Self { link, start })
    }

    /// Waits for a worker that stands in for another.
    fn finish_like(self, description: &Description) -> Result<InWorker> {
        let changed =
            || Error::new(ErrorKind::Environment, "the restarted environment has other spaces");
        self.finish(|new| (new == description).then_some(()).ok_or_else(changed))?
            .ok_or_else(changed)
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
            Value::Null if self.start.count > 1 => return Ok(None),
            described => super::read_description(&described)?,
        };
        admit(&description)?;
        let shared =
            Shared::new(&self.link.file, &description, self.start.count).map_err(system_failure)?;
        // A worker's wait includes the time that the host takes to copy its results.
        let spin = match self.link.channel.patience.spin.as_micros() as usize {
            0 => 0,
            least => (least + shared.size() / BYTES_A_MICROSECOND).min(10 * least),
        };
        self.link.ask(wire::ATTACH, &shared.to_request().with("spin", spin).into())?;
        let (link, description) = (RefCell::new(self.link), Arc::new(description));
        let mut journal = Journal::default();
        if !self.start.program.is_dynamic() {
            journal.give_up("it is native");
        }
        let rows = 0..self.start.count;
        Ok(Some(InWorker { link, start: self.start, rows, description, shared, journal }))
    }
}

pub(crate) struct InWorker {
    /// In a cell because a copy needs a request, and is made of a shared reference.
    link: RefCell<Link>,
    start: WorkerStart,
    /// Those that it plays, of the rows that it was started with.
    rows: Range<usize>,
    pub(crate) description: Arc<Description>,
    shared: Shared,
    journal: Journal,
}

impl InWorker {
    /// Makes a request that may change the environments.
    fn ask_and_note(&mut self, kind: u8, request: &Value) -> Result<Value> {
        let link = self.link.get_mut();
        link.settle()?;
        link.send(kind, request)?;
        self.journal.add(kind, request, 0, |_| {});
        link.receive()
    }

    /// The new worker has all the rows that the first had, until it is told otherwise.
    fn start_again(&mut self) -> Result<()> {
        let link = self.link.get_mut();
        link.hang_up();
        link.ended = true;
        let again = Starting::from(self.start.clone(), link.channel.patience.clone())?;
        let rows = self.rows.clone();
        *self = again.finish_like(&self.description)?;
        self.narrow(rows);
        Ok(())
    }

    /// Names the environment that was at work, where the worker could not.
    fn blame(&self, error: Error) -> Error {
        let (row, count) = (self.shared.working_on(), self.rows.len());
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
            self.link.borrow().file.read_exact_at(pixels.bytes_mut(), self.shared.size() as u64);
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
        self.link.get_mut().settle()?;
        self.shared.write_inputs(rows);
        let request = step_request(rows);
        self.link.get_mut().send(wire::STEP, &request).map_err(|error| self.blame(error))?;
        if self.journal.is_kept() {
            let steps = rows.commands.iter().filter(|&&command| command != Command::Skip).count();
            self.journal.add(wire::STEP, &request, steps, |out| self.shared.note_inputs(rows, out));
        }
        Ok(())
    }

    fn finish(&mut self, rows: &mut Rows, extras: &mut Extras) -> Result<()> {
        let reply = self.link.get_mut().receive().map_err(|error| self.blame(error))?;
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
        super::read_frame(match self.ask_and_note(wire::RENDER, &row.into())? {
            shape @ (Value::List(_) | Value::Tuple(_)) => self.read_pixels(&shape)?,
            other => other,
        })
    }

    fn ask(&mut self, question: Question, request: Map) -> Result<Value> {
        let answer = match question {
            Question::Save => {
                self.save(&request.get_or("begun", Vec::new()).map_err(impossible)?)?.into()
            }
            Question::Restore => self.restore(&request)?.into(),
            _ => self.ask_and_note(question as u8, &request.into())?,
        };
        answer.untag("pixels").map(|shape| self.read_pixels(shape)).unwrap_or(Ok(answer))
    }

    fn try_clone(&self, begun: &[bool], copying: &mut Copying) -> Result<Box<dyn Backend>> {
        Ok(Box::new(self.copy(begun, copying.callbacks)?))
    }

    fn split_off(&mut self, at: usize) -> Result<Option<Box<dyn Backend>>> {
        Ok(self.divide(at)?.map(|rest| Box::new(rest) as _))
    }

    fn restart(&mut self, after: Option<&Error>) -> Result<bool> {
        let link = self.link.get_mut();
        if link.host != std::process::id() || !(after.is_some() || link.has_ended()) {
            return Ok(false);
        }
        if let Some(error) = after {
            let cause = error.message().lines().next().unwrap_or_default();
            let progress = &link.channel.patience.progress;
            progress.warn(format_args!("an environment failed and is restarted: {cause}"));
        }
        self.start_again()?;
        self.tell_rows().map(|()| true)
    }

    fn hang_up(&mut self) {
        self.link.get_mut().hang_up();
    }

    fn abandon_flag(&self) -> Option<Arc<AtomicBool>> {
        Some(self.link.borrow().channel.patience.abandoned.clone())
    }
}
