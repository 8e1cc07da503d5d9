//! The host's side of the C interface.
//!
//! The native worker compiles this file too, so it uses only std and the SDK.

mod attributes;
mod mixed;

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::offset_of;
use std::ptr::{NonNull, null};
use std::sync::Arc;

use envpull_sdk::abi::{self, Lent, copy_value};
use envpull_sdk::{Map, Value};

/// Why a call failed. `kind` is the name of an error.
pub struct CallError {
    pub kind: &'static str,
    pub message: String,
    pub row: Option<usize>,
}

impl CallError {
    pub fn new(kind: &'static str, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), row: None }
    }
}

/// The type of the one symbol that a library exports.
pub type EntrySymbol = unsafe extern "C" fn() -> *const abi::Plugin;

/// Reads the names and functions of a library's environments.
///
/// # Safety
///
/// `entry` must be the entry symbol of a library that is never unloaded.
pub unsafe fn environments(
    entry: EntrySymbol,
) -> Result<Vec<(String, abi::Environment)>, CallError> {
    let bad = |flaw: &str| CallError::new("bad-library", format!("the library {flaw}"));
    // SAFETY: the table is static. Its version and each size are read, through the pointer, before
    // anything that they vouch for.
    unsafe {
        let plugin = entry();
        if plugin.is_null() {
            return Err(bad("has no table of environments"));
        }
        let version = (*plugin).version;
        if version > abi::VERSION {
            let ours = abi::VERSION;
            let message = format!(
                "the library uses version {version} of the C interface, and this envpull knows version {ours}"
            );
            return Err(CallError::new("newer-interface", message));
        }
        let plugin = abi::read_sized(plugin, (*plugin).size as usize);
        if version == 0
            || (plugin.size as usize) < offset_of!(abi::Plugin, extension)
            || plugin.environments.is_null()
        {
            return Err(bad(
                "leaves the version, size or environments of its envpull_plugin unset",
            ));
        }
        let attributes = plugin.extension.map_or(null(), |find| find(abi::ATTRIBUTES.as_ptr()));
        let attributes = attributes.cast::<Option<abi::Attributes>>();
        let read = |(index, &environment): (usize, &*const abi::Environment)| {
            if environment.is_null() || (*environment).size == 0 {
                return Err(bad("leaves the size of an envpull_environment unset"));
            }
            let found = abi::Environment {
                attributes: if attributes.is_null() { None } else { *attributes.add(index) },
                ..abi::read_sized(environment, (*environment).size.min(abi::Environment::SIZE))
            };
            if found.name.is_null()
                || found.create.is_none()
                || found.step.is_none()
                || found.destroy.is_none()
            {
                return Err(bad("has an environment without a name, create, step or destroy"));
            }
            Ok((CStr::from_ptr(found.name).to_string_lossy().into_owned(), found))
        };
        abi::slice(plugin.environments, plugin.count).iter().enumerate().map(read).collect()
    }
}

/// The environment that is exported as `name`.
pub fn find(
    environments: &[(String, abi::Environment)],
    name: &str,
) -> Result<abi::Environment, CallError> {
    let found = environments.iter().find(|entry| entry.0 == name).map(|entry| entry.1);
    found.ok_or_else(|| {
        let names =
            environments.iter().map(|entry| entry.0.as_str()).collect::<Vec<_>>().join(", ");
        CallError::new("manifest", format!("the library exports no `{name}`, only: {names}"))
    })
}

/// What an environment handed to the host during one call.
#[derive(Default)]
pub struct Handed {
    failure: Option<CallError>,
    reply: Value,
    pub infos: Vec<(usize, Map)>,
    /// Without the texts that `held` has already.
    pub observations: Vec<(usize, usize, Value)>,
    /// During a step, what each observation column of no fixed size holds, if the caller tells.
    pub held: Vec<*const [Value]>,
}

// SAFETY: `held` is filled and followed within one call.
unsafe impl Send for Handed {}

impl Handed {
    /// Runs `call` with a host that collects into `self`.
    #[inline]
    fn collect<T>(&mut self, call: impl FnOnce(&abi::Host) -> T) -> T {
        let context = std::ptr::from_mut(self).cast();
        call(&abi::Host { size: size_of::<abi::Host>(), context, fail, reply, info, observe })
    }

    #[inline]
    fn outcome(&mut self) -> Result<(), CallError> {
        self.failure.take().map_or(Ok(()), Err)
    }
}

/// Copies `value` and gives it to `keep`, or records why it could not be copied.
unsafe fn receive(
    host: *const abi::Host,
    value: *const abi::Value,
    keep: impl FnOnce(&mut Handed, Value),
) {
    // SAFETY: the environment passes back the host of the current call, and a value that it lends.
    let (handed, value) = unsafe { (&mut *(*host).context.cast::<Handed>(), copy_value(value)) };
    match value {
        Ok(value) => keep(handed, value),
        Err(error) => {
            _ = handed.failure.get_or_insert(CallError::new("protocol", error.to_string()))
        }
    }
}

unsafe fn text(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: the environment passes null, or text that ends in a NUL.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into()
}

unsafe extern "C" fn fail(host: *const abi::Host, code: u32, row: usize, message: *const c_char) {
    // SAFETY: as in `receive` and `text`.
    let (handed, message) = unsafe { (&mut *(*host).context.cast::<Handed>(), text(message)) };
    let failure = match code {
        abi::BAD_ARGUMENT => CallError::new("argument", message),
        abi::PANICKED => CallError::new("panic", format!("the environment panicked: {message}")),
        _ => CallError::new("environment", message),
    };
    handed.failure.get_or_insert(CallError { row: (row != abi::NO_ROW).then_some(row), ..failure });
}

unsafe extern "C" fn reply(host: *const abi::Host, value: *const abi::Value) {
    // SAFETY: the environment's arguments are passed on.
    unsafe { receive(host, value, |handed, value| handed.reply = value) }
}

unsafe extern "C" fn info(
    host: *const abi::Host,
    row: usize,
    key: *const c_char,
    value: *const abi::Value,
) {
    // SAFETY: the environment's arguments are passed on.
    unsafe {
        receive(host, value, |handed, value| match handed.infos.last_mut() {
            Some((last, info)) if *last == row => info.insert(text(key), value),
            _ => handed.infos.push((row, Map::new().with(text(key), value))),
        });
    }
}

unsafe extern "C" fn observe(
    host: *const abi::Host,
    row: usize,
    column: usize,
    value: *const abi::Value,
) {
    // SAFETY: the environment's arguments are passed on.
    unsafe {
        if !is_held(&*(*host).context.cast(), row, column, value) {
            receive(host, value, |handed, value| handed.observations.push((row, column, value)));
        }
    }
}

/// Text such as a mission is given at every step and seldom changes, so it is not copied again.
#[inline]
unsafe fn is_held(handed: &Handed, row: usize, column: usize, value: *const abi::Value) -> bool {
    // SAFETY: the promise of `Instance::step`, and the environment lends the value with its bytes.
    unsafe {
        let held = handed.held.get(column).and_then(|&values| (&*values).get(row)?.as_str());
        let given = value.as_ref().filter(|it| it.kind == abi::TEXT && !it.data.is_null());
        held.zip(given).is_some_and(|(held, given)| {
            held.len() == given.length
                && held.as_bytes() == abi::slice::<u8>(given.data.cast(), held.len())
        })
    }
}

/// A batch that an environment's `create` made.
struct Created {
    functions: abi::Environment,
    batch: NonNull<c_void>,
    count: usize,
}

// SAFETY: the interface lets any thread call a batch.
unsafe impl Send for Created {}
// SAFETY: calls go through an `Instance`, and only a divisible batch has more than one.
unsafe impl Sync for Created {}

impl Drop for Created {
    fn drop(&mut self) {
        if let Some(destroy) = self.functions.destroy {
            // SAFETY: the batch came from this environment's `create`, and is not used again.
            unsafe { destroy(self.batch.as_ptr()) }
        }
    }
}

/// One caller's handle on a batch.
pub struct Instance {
    created: Arc<Created>,
    pub handed: Handed,
}

impl Instance {
    /// Like [`create`](Self::create), for rows that all have the same kwargs.
    fn create_alike(
        functions: abi::Environment,
        request: &Map,
    ) -> Result<(Self, Value), CallError> {
        let text = |key| CString::new(request.get(key)?.as_str()?).ok();
        let (render_mode, assets) = (text("render_mode"), text("assets").unwrap_or_default());
        let count = request.get("count").and_then(Value::to).unwrap_or(1);
        let seed = request.get("seed").and_then(Value::to::<u64>);
        let mut lent = Lent::default();
        let config = abi::Config {
            size: size_of::<abi::Config>(),
            count,
            kwargs: &lent.value(request.get("kwargs").unwrap_or(&Value::Null)),
            render_mode: render_mode.as_deref().map_or(null(), CStr::as_ptr),
            assets: assets.as_ptr(),
            seed: seed.as_ref().map_or(null(), std::ptr::from_ref),
            first: request.get("first").and_then(Value::to).unwrap_or(0),
        };
        let mut handed = Handed::default();
        // SAFETY: the configuration and the host outlive the call.
        let batch =
            handed.collect(|host| NonNull::new(unsafe { functions.create?(&config, host) }));
        let created = batch.map(|batch| Arc::new(Created { functions, batch, count }));
        handed.outcome()?;
        let silent =
            || CallError::new("environment", "create returned no batch, and gave no reason");
        Ok((Self { created: created.ok_or_else(silent)?, handed: Handed::default() }, handed.reply))
    }

    /// Another batch in the same state. No call on this one, through any handle, may be under way.
    #[inline]
    pub fn copy(&self) -> Result<Self, CallError> {
        let Created { functions, batch, count } = *self.created;
        let copy = functions.copy.ok_or_else(|| CallError::new("no-copy", NO_COPY))?;
        let mut handed = Handed::default();
        // SAFETY: the batch is alive, and the host outlives the call.
        let batch = handed.collect(|host| NonNull::new(unsafe { copy(batch.as_ptr(), host) }));
        let created = batch.map(|batch| Arc::new(Created { functions, batch, count }));
        handed.outcome()?;
        let silent = || CallError::new("environment", "copy returned no batch, and gave no reason");
        Ok(Self { created: created.ok_or_else(silent)?, handed: Handed::default() })
    }

    /// Another handle on the same batch.
    ///
    /// # Safety
    ///
    /// The batch must be divisible, and no two calls that overlap may have a row in common.
    #[allow(dead_code, reason = "a worker's batch has one caller")]
    pub unsafe fn share(&self) -> Self {
        Self { created: self.created.clone(), handed: Handed::default() }
    }

    /// Steps the batch. Infos and values of no fixed size are added to `self.handed`.
    ///
    /// # Safety
    ///
    /// `rows` must be valid for this batch's count and description, and `self.handed.held` to read.
    #[inline]
    pub unsafe fn step(&mut self, rows: &abi::Rows) -> Result<(), CallError> {
        let (step, batch) = (self.created.functions.step, self.created.batch.as_ptr());
        // SAFETY: the caller's promise.
        self.handed.collect(|host| step.map(|step| unsafe { step(batch, rows, host) }));
        self.handed.outcome().map_err(|failure| {
            self.handed = Handed::default();
            // SAFETY: the caller's promise.
            let working_on = Some(unsafe { *rows.working_on }).filter(|&row| row != abi::NO_ROW);
            CallError { row: failure.row.or(working_on), ..failure }
        })
    }

    /// How many rows the batch has.
    #[inline]
    pub fn count(&self) -> usize {
        self.created.count
    }

    fn check_row(&self, row: usize) -> Result<(), CallError> {
        if row < self.count() {
            return Ok(());
        }
        Err(CallError::new("protocol", format!("a batch of {} has no row {row}", self.count())))
    }

    /// Draws `row`.
    pub fn render(&mut self, row: usize) -> Result<Value, CallError> {
        self.check_row(row)?;
        let (render, batch) = (self.created.functions.render, self.created.batch.as_ptr());
        // SAFETY: the batch is alive and has this row, and the host outlives the call.
        self.handed.collect(|host| render.map(|render| unsafe { render(batch, row, host) }));
        let frame = std::mem::take(&mut self.handed.reply);
        self.handed.outcome().map(|()| frame)
    }
}

const NO_COPY: &str = "its library offers no copies: a crate's environment needs `#[derive(Clone)]`, \
    and C needs the function `copy` of envpull.h";

/// What is wrong with a library that lacks the entry symbol.
pub const NO_ENTRY: &str = "the library has no `envpull_entry`: a crate needs `envpull_sdk::export!`, \
    and C needs the function that envpull.h declares";

/// `columns` as the C interface takes them.
#[inline]
pub fn lend(columns: &[abi::Column]) -> abi::Columns {
    abi::Columns { items: columns.as_ptr(), count: columns.len() }
}
