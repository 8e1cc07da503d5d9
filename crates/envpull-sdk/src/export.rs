//! Puts Rust environments behind the C interface. No Rust type or panic crosses it.

use std::ffi::{CStr, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use crate::agents::EachWithAgents;
use crate::batch::with_rows;
use crate::env::Each;
use crate::raw_value::{Lent, c_text, copy_map};
use crate::{BatchEnv, Config, Env, Error, MultiAgentEnv, RenderMode, Result, Value, abi};

/// Exports environments from a `cdylib`. Use it once, with all of them.
///
/// Each type's name is what the manifest's `entry` says: `envpull_sdk::export!(Maze, Tag);`.
#[macro_export]
macro_rules! export {
    ($($environment:ident),+ $(,)?) => {
        /// The one symbol that envpull looks for in this library.
        #[unsafe(no_mangle)]
        pub extern "C" fn envpull_entry() -> &'static $crate::abi::Plugin {
            static PLUGIN: $crate::abi::Plugin = $crate::abi::plugin(&[$(
                &$crate::abi::entry::<$environment, _>(concat!(stringify!($environment), "\0"))
            ),+]);
            &PLUGIN
        }
    };
}

/// Any [`Env`], [`MultiAgentEnv`] or [`BatchEnv`]. Leave `Kind` for the compiler to infer.
pub trait Environment<Kind> {
    /// The batch that steps this environment.
    #[doc(hidden)]
    type Batch: BatchEnv;
}

pub enum Single {}
pub enum MultiAgent {}
pub enum Batched {}

impl<E: Env> Environment<Single> for E {
    type Batch = Each<E>;
}

impl<E: MultiAgentEnv> Environment<MultiAgent> for E {
    type Batch = EachWithAgents<E>;
}

impl<E: BatchEnv> Environment<Batched> for E {
    type Batch = E;
}

/// The table of a library's environments.
pub const fn plugin(environments: &'static [&'static abi::Environment]) -> abi::Plugin {
    abi::Plugin {
        version: abi::VERSION,
        size: size_of::<abi::Plugin>() as u32,
        environments: environments.as_ptr().cast(),
        count: environments.len(),
        extension: None,
    }
}

/// The C functions of `E`, under a `name` that ends in a NUL.
pub const fn entry<E: Environment<Kind>, Kind>(name: &'static str) -> abi::Environment {
    assert!(matches!(name.as_bytes().last(), Some(0)), "the name must end in a NUL");
    abi::Environment {
        size: size_of::<abi::Environment>(),
        name: name.as_ptr().cast(),
        create: Some(create::<E::Batch>),
        step: Some(step::<E::Batch>),
        render: Some(render::<E::Batch>),
        destroy: Some(destroy::<E::Batch>),
    }
}

unsafe extern "C" fn create<B: BatchEnv>(
    raw: *const abi::Config,
    host: *const abi::Host,
) -> *mut c_void {
    // SAFETY: the host passes valid pointers for the length of the call.
    let (raw, host) = unsafe { (&*raw, &*host) };
    let text = |text: *const c_char| {
        // SAFETY: each text of the configuration is null or ends in a NUL.
        (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy())
    };
    let mut created = std::ptr::null_mut();
    guard(host, || {
        let config = Config {
            // SAFETY: the kwargs are a valid map.
            kwargs: unsafe { copy_map(raw.kwargs) }?,
            render_mode: text(raw.render_mode).and_then(|name| RenderMode::from_name(&name)),
            assets: PathBuf::from(text(raw.assets).unwrap_or_default().as_ref()),
            ..Config::default()
        };
        let batch = B::new(&config, raw.count)?;
        config.refuse_unasked()?;
        reply(host, &batch.describe().to_value());
        created = Box::into_raw(Box::new(batch)).cast();
        Ok(())
    });
    created
}

unsafe extern "C" fn step<B: BatchEnv>(
    batch: *mut c_void,
    rows: *const abi::Rows,
    host: *const abi::Host,
) {
    // SAFETY: `batch` came from `create`, the host makes one call on it at a time, and its other
    // pointers are valid for the length of the call.
    unsafe { guard(&*host, || with_rows(&*rows, &*host, |rows| (*batch.cast::<B>()).step(rows))) }
}

unsafe extern "C" fn render<B: BatchEnv>(batch: *mut c_void, row: usize, host: *const abi::Host) {
    // SAFETY: as in `step`.
    let (batch, host) = unsafe { (&mut *batch.cast::<B>(), &*host) };
    guard(host, || batch.render(row).map(|frame| reply(host, &frame.into())));
}

unsafe extern "C" fn destroy<B: BatchEnv>(batch: *mut c_void) {
    // SAFETY: `batch` came from `create`, and the host does not use it again.
    let batch = unsafe { Box::from_raw(batch.cast::<B>()) };
    // The panic hook has reported a panic here already, and nobody is left to return it to.
    let _ = catch_unwind(AssertUnwindSafe(|| drop(batch)));
}

fn reply(host: &abi::Host, value: &Value) {
    let mut lent = Lent::default();
    // SAFETY: the host is valid for the length of the call, and copies the value before it returns.
    unsafe { (host.reply)(host, &lent.value(value)) }
}

/// Runs `call`, and hands an error or a panic to the host.
#[inline]
fn guard(host: &abi::Host, call: impl FnOnce() -> Result<()>) {
    let error = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(())) => return,
        Ok(Err(error)) => error,
        Err(panic) => {
            let owned = panic.downcast_ref::<String>().map(String::as_str);
            let message = owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            Error { code: abi::PANICKED, ..Error::new(message) }
        }
    };
    let message = c_text(&error.message);
    // SAFETY: as in `reply`.
    unsafe { (host.fail)(host, error.code, error.row.unwrap_or(abi::NO_ROW), message.as_ptr()) }
}
