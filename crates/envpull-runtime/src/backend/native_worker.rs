//! The program that serves one native library to a host, as protocol.md describes.
//!
//! `build.rs` compiles it with std and the SDK alone, and the library embeds the result. Its one
//! argument is the library's path.

mod descriptors;
mod ffi;
#[allow(dead_code, reason = "only Python workers take some of the requests")]
mod wire;

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::ptr::null_mut;
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use envpull_sdk::abi::{self, Lent};
use envpull_sdk::{Description, Map, Space, Value};
use ffi::{CallError, Instance};

#[repr(C)]
struct PollFd {
    fd: c_int,
    events: i16,
    returned: i16,
}

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> Option<ffi::EntrySymbol>;
    fn dlerror() -> *const c_char;
    fn mmap(
        at: *mut c_void,
        len: usize,
        access: c_int,
        flags: c_int,
        fd: c_int,
        from: i64,
    ) -> *mut c_void;
    fn munmap(at: *mut c_void, len: usize) -> c_int;
    fn poll(fds: *mut PollFd, count: usize, timeout: c_int) -> c_int;
}

// These have the same values on Linux and macOS.
const RTLD_NOW: c_int = 2;
const PROT_READ_WRITE: c_int = 3;
const MAP_SHARED: c_int = 1;
const POLLIN: i16 = 1;

fn main() -> io::Result<()> {
    // SAFETY: the host starts the worker with these two descriptors, and nothing else here owns them.
    let (socket, shared) = unsafe { (UnixStream::from_raw_fd(3), File::from_raw_fd(4)) };
    let worker = Server { shared, batch: None, attached: None, spin: Duration::ZERO };
    // Each copy is served on a thread, and the process lasts as long as any.
    thread::scope(|threads| run(socket, worker, threads))
}

fn run<'a>(
    mut socket: UnixStream,
    mut worker: Server,
    threads: &'a Scope<'a, '_>,
) -> io::Result<()> {
    let mut message = Vec::new();
    loop {
        spin_until_readable(&socket, worker.spin);
        let mut length = [0; 4];
        let Ok(given) = descriptors::read_exact(&mut socket, &mut length) else { return Ok(()) };
        message.resize(u32::from_le_bytes(length) as usize, 0);
        socket.read_exact(&mut message)?;
        let (kind, request) = wire::decode(&message).map_err(io::Error::other)?;
        let reply = match given {
            Some(given) => worker.start_copy(given, threads),
            None => worker.serve(kind, request),
        };
        let encoded = reply.and_then(|reply| {
            wire::encode(&mut message, wire::DONE, &reply)
                .map_err(|flaw| CallError::new("limit", flaw))
        });
        if let Err(CallError { kind, message: text, row }) = encoded {
            let failure = Map::new().with("kind", kind).with("message", text).with("row", row);
            wire::encode(&mut message, wire::FAILED, &failure.into()).map_err(io::Error::other)?;
        }
        socket.write_all(&message)?;
    }
}

fn spin_until_readable(socket: &UnixStream, spin: Duration) {
    let started = Instant::now();
    let mut readable = PollFd { fd: socket.as_raw_fd(), events: POLLIN, returned: 0 };
    // SAFETY: one valid entry is passed.
    while started.elapsed() < spin && unsafe { poll(&mut readable, 1, 0) } == 0 {
        thread::yield_now();
    }
}

fn load() -> Result<Vec<(String, abi::Environment)>, CallError> {
    let path = std::env::args_os().nth(1).and_then(|path| CString::new(path.into_vec()).ok());
    // SAFETY: loading runs the library's code, which is this process's purpose. It is never unloaded.
    unsafe {
        let library = dlopen(path.unwrap_or_default().as_ptr(), RTLD_NOW);
        if library.is_null() {
            let reason = CStr::from_ptr(dlerror()).to_string_lossy();
            return Err(CallError::new(
                "bad-library",
                format!("the library does not load: {reason}"),
            ));
        }
        let missing = || CallError::new("bad-library", ffi::NO_ENTRY);
        ffi::environments(dlsym(library, abi::ENTRY_SYMBOL.as_ptr()).ok_or_else(missing)?)
    }
}

fn broken(cause: impl ToString) -> CallError {
    CallError::new("protocol", cause.to_string())
}

struct Server {
    shared: File,
    batch: Option<(Instance, Description)>,
    attached: Option<Attached>,
    spin: Duration,
}

/// The buffers in shared memory.
struct Attached {
    /// The `attach` request.
    layout: Map,
    base: *mut c_void,
    size: u64,
    rows: abi::Rows,
    actions: Vec<abi::Column>,
    /// What `rows` points to for observations and infos.
    _outputs: [Vec<abi::Column>; 2],
}

impl Drop for Attached {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `attach` made, and only `self` points into it.
        unsafe { munmap(self.base, self.size as usize) };
    }
}

/// As much as the first thread has, as a rule.
const STACK: usize = 8 << 20;

impl Server {
    fn start_copy<'a>(
        &self,
        [socket, shared]: [OwnedFd; 2],
        threads: &'a Scope<'a, '_>,
    ) -> Result<Value, CallError> {
        let (Some((instance, description)), Some(attached)) = (&self.batch, &self.attached) else {
            return Err(broken("a copy came out of turn"));
        };
        let (batch, layout) = ((instance.copy()?, description.clone()), attached.layout.clone());
        let spin = self.spin;
        let serve = move || {
            let (mut socket, shared) = (UnixStream::from(socket), File::from(shared));
            let attached = attach(&shared, &layout, &batch.1, batch.0.count()).ok()?;
            socket.write_all(&[1, 0, 0, 0, wire::DONE]).ok()?;
            let worker = Self { shared, batch: Some(batch), attached: Some(attached), spin };
            run(socket, worker, threads).ok()
        };
        let started = thread::Builder::new().stack_size(STACK).spawn_scoped(threads, serve);
        let refused = |cause| CallError::new("limit", format!("a copy gets no thread: {cause}"));
        started.map(|_| Value::Null).map_err(refused)
    }

    fn serve(&mut self, kind: u8, request: Value) -> Result<Value, CallError> {
        let row = request.to::<usize>();
        let request = if let Value::Map(map) = request { map } else { Map::new() };
        match (kind, &mut self.batch, &mut self.attached) {
            (wire::ENTRIES, ..) => {
                Ok(load()?.into_iter().map(|entry| entry.0).collect::<Vec<_>>().into())
            }
            (wire::CREATE, ..) => {
                let entry: String = request.require("entry").map_err(broken)?;
                let (instance, described) =
                    Instance::create(ffi::find(&load()?, &entry)?, &request)?;
                let description = Description::from_value(&described).map_err(broken)?;
                self.batch = Some((instance, description));
                Ok(described)
            }
            (wire::ATTACH, Some((instance, description)), _) => {
                self.spin = Duration::from_micros(request.require("spin").map_err(broken)?);
                self.attached = Some(
                    attach(&self.shared, &request, description, instance.count())
                        .map_err(broken)?,
                );
                Ok(Value::Null)
            }
            (wire::COPY, ..) => Ok(Value::Null),
            (wire::STEP, Some((instance, ..)), Some(attached)) => step(instance, attached, request),
            (wire::RENDER, Some((instance, ..)), Some(attached)) => {
                match instance.render(row.unwrap_or(0))? {
                    Value::Array(pixels) if pixels.dtype() == envpull_sdk::DType::U8 => {
                        self.shared.write_all_at(pixels.bytes(), attached.size).map_err(broken)?;
                        Ok(pixels.shape().to_vec().into())
                    }
                    other => Ok(other),
                }
            }
            (wire::GET | wire::SET | wire::CALL | wire::SAMPLE, Some((instance, _)), _) => {
                instance.ask(kind, 0, &request)
            }
            _ => Err(broken(format!("request {kind} came out of turn"))),
        }
    }
}

fn attach(
    shared: &File,
    request: &Map,
    description: &Description,
    count: usize,
) -> envpull_sdk::Result<Attached> {
    let size: usize = request.require("size")?;
    // SAFETY: a new mapping, at an address of the system's choice, of a file that is this long.
    let base =
        unsafe { mmap(null_mut(), size, PROT_READ_WRITE, MAP_SHARED, shared.as_raw_fd(), 0) };
    if base as isize == -1 {
        return Err(io::Error::last_os_error().into());
    }
    let at = |key| request.require(key).map(|offset: usize| base.wrapping_byte_add(offset));
    let columns = |key, space: &Space| {
        let column = |(leaf, offset): (envpull_sdk::Leaf, Option<usize>)| match leaf
            .space
            .layout()
            .zip(offset)
        {
            Some(((dtype, shape), offset)) => abi::Column {
                data: base.wrapping_byte_add(offset),
                width: shape.iter().product(),
                dtype: dtype as u32,
            },
            None => abi::Column { data: null_mut(), width: 1, dtype: abi::VALUES },
        };
        let offsets = request.require::<Vec<Option<usize>>>(key);
        offsets
            .map(|offsets| space.leaves().into_iter().zip(offsets).map(column).collect::<Vec<_>>())
    };
    let actions = columns("actions", &description.action_space)?;
    let observations = columns("observations", &description.observation_space)?;
    let infos = columns("infos", &description.info_space)?;
    let rows = abi::Rows {
        size: size_of::<abi::Rows>(),
        count,
        commands: at("commands")?.cast(),
        seeds: at("seeds")?.cast(),
        options: std::ptr::null(),
        actions: ffi::lend(&actions),
        observations: ffi::lend(&observations),
        infos: ffi::lend(&infos),
        rewards: at("rewards")?.cast(),
        terminated: at("terminated")?.cast(),
        truncated: at("truncated")?.cast(),
        agent_count: description.agents.len(),
        agent_rewards: at("agent_rewards")?.cast(),
        agent_status: at("agent_status")?.cast(),
        working_on: at("working_on")?.cast(),
        first: 0,
    };
    Ok(Attached {
        layout: request.clone(),
        base,
        size: size as u64,
        rows,
        actions,
        _outputs: [observations, infos],
    })
}

fn step(
    instance: &mut Instance,
    attached: &mut Attached,
    mut request: Map,
) -> Result<Value, CallError> {
    let Attached { rows, actions, .. } = attached;
    let options: Map = request.get_or("options", Map::new()).map_err(broken)?;
    let cells =
        wire::take_cells(&mut request, "actions").ok_or_else(|| broken("unreadable actions"))?;
    let unfixed = |(index, column): (usize, &abi::Column)| {
        (column.dtype == abi::VALUES).then(|| (index, vec![Value::Null; rows.count]))
    };
    let mut values: Vec<_> = actions.iter().enumerate().filter_map(unfixed).collect();
    for (row, column, value) in cells {
        if let Some((_, values)) = values.iter_mut().find(|entry| entry.0 == column) {
            values[row] = value;
        }
    }
    let mut lent = Lent::default();
    for (column, values) in &values {
        actions[*column].data = lent.list(values).data.cast_mut();
    }
    let options = lent.map(&options);
    (rows.options, rows.actions) = (&options, ffi::lend(actions));
    // SAFETY: the host laid the shared memory out for this description and count, and waits.
    unsafe { instance.step(rows) }?;

    let handed = &mut instance.handed;
    if handed.infos.is_empty() && handed.observations.is_empty() {
        return Ok(Value::Null);
    }
    let infos =
        handed.infos.drain(..).map(|(row, info)| Value::List(vec![row.into(), info.into()]));
    let reply = Map::new().with("infos", infos.collect::<Vec<_>>());
    Ok(reply.with("observations", wire::cells_to_value(handed.observations.drain(..))).into())
}
