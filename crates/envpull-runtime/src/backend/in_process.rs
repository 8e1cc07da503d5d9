//! A built-in environment or a plugin, called directly.

use std::error::Error as _;
use std::path::Path;

use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::abi::{self, Lent};
use envpull_sdk::{Description, Frame, Map, Value};

use super::ffi::{self, Instance};
use super::rows::{Cells, Rows};
use super::{Backend, Code, Copying, Extras, Order, Question};

pub(crate) struct InProcess {
    instance: Instance,
    /// Whether the batch lets several threads step different rows.
    is_divisible: bool,
    /// The row of the batch at which this backend begins.
    first: usize,
    /// The action, observation and info columns of the current call.
    columns: Vec<abi::Column>,
}

// SAFETY: `columns` and the instance's held values are filled and followed within one call.
unsafe impl Send for InProcess {}

impl InProcess {
    pub(crate) fn create(order: Order) -> Result<(Self, Description)> {
        let functions = match &order.program.code {
            Code::BuiltIn(functions) => *functions,
            Code::Plugin(path) => ffi::find(&load(path)?, &order.spec.entry)?,
            Code::Interpreted(_) => unreachable!("interpreted code always gets a worker"),
        };
        let (instance, description) = Instance::create(functions, &order.to_request())?;
        let is_divisible = description.as_map().and_then(|fields| fields.get(abi::DIVISIBLE))
            == Some(&Value::Bool(true));
        let backend = Self { instance, is_divisible, first: 0, columns: Vec::new() };
        Ok((backend, super::read_description(&description)?))
    }

    pub(crate) fn is_divisible(&self) -> bool {
        self.is_divisible
    }

    /// A backend for the rows of a divisible batch from `first` on, which steps as many as it is given.
    ///
    /// # Safety
    ///
    /// No two calls that overlap, on any backends of this batch, may have a row in common.
    pub(crate) unsafe fn rows_from(&self, first: usize) -> Self {
        assert!(self.is_divisible);
        // SAFETY: it is divisible, and the rest is the caller's promise.
        let instance = unsafe { self.instance.share() };
        Self { instance, first, columns: Vec::new(), ..*self }
    }
}

fn load(path: &Path) -> Result<Vec<(String, abi::Environment)>> {
    use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

    // SAFETY: loading runs the package's code, which the user chose to pull.
    let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) }.map_err(|error| {
        // The error's own text is only "dlopen failed".
        let reason = error.source().map_or(error.to_string(), ToString::to_string);
        Error::new(ErrorKind::BadLibrary, format!("the library does not load: {reason}"))
            .with_hint("pull the package again")
    })?;
    // Its threads and destructors may outlive any environment, so it is never unloaded.
    let library = std::mem::ManuallyDrop::new(library);
    // SAFETY: the header fixes the symbol's type.
    let entry = unsafe { library.get::<ffi::EntrySymbol>(abi::ENTRY_SYMBOL) };
    let entry = entry.map_err(|_| Error::new(ErrorKind::BadLibrary, ffi::NO_ENTRY))?;
    // SAFETY: the library stays loaded.
    Ok(unsafe { ffi::environments(*entry) }?)
}

impl Backend for InProcess {
    fn begin(&mut self, _: &mut Rows) -> Result<()> {
        Ok(())
    }

    fn finish(&mut self, rows: &mut Rows, extras: &mut Extras) -> Result<()> {
        let (count, whole) = (rows.commands.len(), self.instance.count());
        assert!(
            count == whole && self.first == 0 || self.is_divisible && self.first + count <= whole
        );
        self.columns.clear();
        self.columns.extend(rows.actions.raw());
        let actions = self.columns.len();
        self.columns.extend(rows.observations.raw());
        let observations = self.columns.len();
        self.columns.extend(rows.infos.raw());

        let mut lent = Lent::default();
        if self.columns.iter().any(|column| column.dtype == abi::VALUES) {
            let unfixed = self.columns.iter_mut().filter(|column| column.dtype == abi::VALUES);
            unfixed.for_each(|column| column.data = std::ptr::null_mut());
            for (column, cells) in self.columns.iter_mut().zip(rows.actions.iter_mut()) {
                if let Cells::Values(values) = cells {
                    column.data = lent.list(values).data.cast_mut();
                }
            }
            let held = rows.observations.iter_mut().map(|cells| match cells {
                Cells::Values(values) => std::ptr::from_ref(&*values),
                Cells::Bytes(_) => std::ptr::from_ref::<[Value]>(&[]),
            });
            self.instance.handed.held.extend(held);
        }
        let mut working_on = abi::NO_ROW;
        let raw = abi::Rows {
            size: size_of::<abi::Rows>(),
            count,
            commands: rows.commands.as_ptr().cast(),
            seeds: rows.seeds.as_ptr(),
            options: &lent.map(rows.options),
            actions: ffi::lend(&self.columns[..actions]),
            observations: ffi::lend(&self.columns[actions..observations]),
            infos: ffi::lend(&self.columns[observations..]),
            rewards: rows.rewards.as_mut_ptr(),
            terminated: rows.terminated.as_mut_ptr(),
            truncated: rows.truncated.as_mut_ptr(),
            agent_count: rows.agents,
            agent_rewards: rows.agent_rewards.as_mut_ptr(),
            agent_status: rows.agent_status.as_mut_ptr().cast(),
            working_on: &mut working_on,
            first: self.first,
        };
        // SAFETY: the window was made for this batch's count and description, `lent` is alive, and
        // nothing writes the held values meanwhile.
        unsafe { self.instance.step(&raw) }?;
        drop(lent);

        let handed = &mut self.instance.handed;
        handed.held.clear();
        if handed.infos.is_empty() && handed.observations.is_empty() {
            return Ok(());
        }
        super::deliver(rows, handed.observations.drain(..), &mut handed.infos, &mut extras.infos)
    }

    fn render(&mut self, row: usize) -> Result<Frame> {
        super::read_frame(self.instance.render(self.first + row)?)
    }

    fn ask(&mut self, question: Question, request: Map) -> Result<Value> {
        Ok(self.instance.ask(question as u8, self.first, &request)?)
    }

    fn try_clone(&self, _: &[bool], copying: &mut Copying) -> Result<Box<dyn Backend>> {
        let instance = match &copying.whole {
            // SAFETY: the copies have the same rows as their originals, and `whole` is never called.
            Some(whole) if self.first > 0 => unsafe { whole.share() },
            _ => self.instance.copy()?,
        };
        // SAFETY: as above.
        copying.whole = self.is_divisible.then(|| unsafe { instance.share() });
        Ok(Box::new(Self { instance, columns: Vec::new(), ..*self }))
    }

    fn restart(&mut self, _: Option<&Error>) -> Result<bool> {
        Ok(false)
    }
}
