//! Puts Rust environments behind the C interface. No Rust type or panic crosses it.

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use crate::agents::ManyAgents;
use crate::batch::with_rows;
use crate::env::OneAgent;
use crate::exported::Exported;
use crate::members::Members;
use crate::raw_value::{c_text, copy_map, reply};
use crate::{
    Attributes, BatchEnv, Config, Env, Error, MultiAgentEnv, RenderMode, Result, Value, abi,
};

/// Exports environments from a `cdylib`. Use it once, with all of them.
///
/// Each type's name is what the manifest's `entry` says: `envpull_sdk::export!(Maze, Tag);`.
/// One that is [`Clone`] can be copied in mid-episode, so its clones must share nothing that changes.
#[macro_export]
macro_rules! export {
    ($($environment:ident),+ $(,)?) => {
        /// The one symbol that envpull looks for in this library.
        #[unsafe(no_mangle)]
        pub extern "C" fn envpull_entry() -> &'static $crate::abi::Plugin {
            unsafe extern "C" fn extension(
                name: *const ::std::ffi::c_char,
            ) -> *const ::std::ffi::c_void {
                let attributes =
                    const { &[$($crate::abi::entry::<$environment, _>("\0").attributes),+] };
                // SAFETY: the host passes text that ends in a NUL.
                $crate::abi::extension(unsafe { ::std::ffi::CStr::from_ptr(name) }, attributes)
            }
            static PLUGIN: $crate::abi::Plugin = $crate::abi::Plugin {
                extension: Some(extension),
                ..$crate::abi::plugin(&[$(&const {
                    #[allow(unused_imports)]
                    use $crate::abi::NotClone as _;
                    unsafe extern "C" fn copy(
                        batch: *const ::std::ffi::c_void,
                        host: *const $crate::abi::Host,
                    ) -> *mut ::std::ffi::c_void {
                        let clone = $crate::abi::CloneOf::<$environment>::CLONE;
                        // SAFETY: the host passes a batch of this environment's, and itself.
                        unsafe { $crate::abi::copy_with::<$environment, _>(batch, host, clone) }
                    }
                    let name = concat!(stringify!($environment), "\0");
                    let is_clone = $crate::abi::CloneOf::<$environment>::CLONE.is_some();
                    $crate::abi::Environment {
                        copy: if is_clone { Some(copy) } else { None },
                        ..$crate::abi::entry::<$environment, _>(name)
                    }
                }),+])
            };
            &PLUGIN
        }
    };
}

/// Any [`Env`], [`MultiAgentEnv`] or [`BatchEnv`]. Leave `Kind` for the compiler to infer.
pub trait Environment<Kind> {
    /// The batch that steps this environment.
    #[doc(hidden)]
    type Batch: Exported;

    /// Another batch in the same state.
    ///
    /// # Safety
    ///
    /// No other call has the batch.
    #[doc(hidden)]
    unsafe fn copy(batch: &Self::Batch, clone: fn(&Self) -> Self) -> Self::Batch;
}

/// Lets a macro ask whether a type is [`Clone`]: an inherent constant goes before a trait's.
pub struct CloneOf<E>(PhantomData<E>);

impl<E: Clone> CloneOf<E> {
    /// The type's `clone`.
    pub const CLONE: Option<fn(&E) -> E> = Some(E::clone);
}

/// What [`CloneOf`] falls back on.
pub trait NotClone<E> {
    /// There is no `clone`.
    const CLONE: Option<fn(&E) -> E> = None;
}

impl<E> NotClone<E> for CloneOf<E> {}

pub enum Single {}
pub enum MultiAgent {}
pub enum Batched {}

impl<E: Env> Environment<Single> for E {
    type Batch = Members<OneAgent<E>>;

    unsafe fn copy(batch: &Self::Batch, clone: fn(&E) -> E) -> Self::Batch {
        // SAFETY: the caller's promise.
        unsafe { batch.copy(|member| member.copy(clone)) }
    }
}

impl<E: MultiAgentEnv> Environment<MultiAgent> for E {
    type Batch = Members<ManyAgents<E>>;

    unsafe fn copy(batch: &Self::Batch, clone: fn(&E) -> E) -> Self::Batch {
        // SAFETY: the caller's promise.
        unsafe { batch.copy(|member| member.copy(clone)) }
    }
}

impl<E: BatchEnv> Environment<Batched> for E {
    type Batch = E;

    unsafe fn copy(batch: &E, clone: fn(&E) -> E) -> E {
        clone(batch)
    }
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

/// The table of the extension `name`, for a library whose environments have these `attributes`.
pub fn extension(name: &CStr, attributes: &'static [Option<abi::Attributes>]) -> *const c_void {
    if name == abi::ATTRIBUTES { attributes.as_ptr().cast() } else { std::ptr::null() }
}

/// The C functions of `E`, under a `name` that ends in a NUL.
pub const fn entry<E: Environment<Kind>, Kind>(name: &'static str) -> abi::Environment {
    assert!(matches!(name.as_bytes().last(), Some(0)), "the name must end in a NUL");
    abi::Environment {
        size: abi::Environment::SIZE,
        name: name.as_ptr().cast(),
        create: Some(create::<E::Batch>),
        step: Some(step::<E::Batch>),
        render: Some(render::<E::Batch>),
        destroy: Some(destroy::<E::Batch>),
        copy: None,
        attributes: Some(attributes::<E::Batch>),
    }
}

/// Like [`entry`], for an environment that can be copied.
pub const fn cloneable<E: Environment<Kind> + Clone, Kind>(name: &'static str) -> abi::Environment {
    abi::Environment { copy: Some(copy::<E, Kind>), ..entry::<E, Kind>(name) }
}

unsafe extern "C" fn copy<E: Environment<Kind> + Clone, Kind>(
    batch: *const c_void,
    host: *const abi::Host,
) -> *mut c_void {
    // SAFETY: the host's arguments are passed on.
    unsafe { copy_with::<E, Kind>(batch, host, Some(E::clone)) }
}

/// The body of the C function `copy`.
///
/// # Safety
///
/// `batch` came from the `create` or `copy` of `E`, no other call has it, and `host` is valid.
#[inline]
pub unsafe fn copy_with<E: Environment<Kind>, Kind>(
    batch: *const c_void,
    host: *const abi::Host,
    clone: Option<fn(&E) -> E>,
) -> *mut c_void {
    let mut copied = std::ptr::null_mut();
    // SAFETY: the caller's promise.
    unsafe {
        guard(&*host, || {
            let clone = clone.ok_or_else(|| Error::new("the environment is not `Clone`"))?;
            copied = Box::into_raw(Box::new(E::copy(&*batch.cast(), clone))).cast();
            Ok(())
        });
    }
    copied
}

unsafe extern "C" fn create<B: Exported>(
    raw: *const abi::Config,
    host: *const abi::Host,
) -> *mut c_void {
    // SAFETY: the host passes valid pointers for the length of the call. An earlier host's
    // configuration is shorter.
    let (raw, host) = unsafe { (abi::read_sized(raw, (*raw).size), &*host) };
    let text = |text: *const c_char| {
        // SAFETY: each text of the configuration is null or ends in a NUL.
        (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy())
    };
    let mut created = std::ptr::null_mut();
    guard(host, || {
        let mut config = Config {
            // SAFETY: the kwargs are a valid map.
            kwargs: unsafe { copy_map(raw.kwargs) }?,
            render_mode: text(raw.render_mode).and_then(|name| RenderMode::from_name(&name)),
            assets: PathBuf::from(text(raw.assets).unwrap_or_default().as_ref()),
            // SAFETY: the seed is null or valid.
            seed: unsafe { raw.seed.as_ref() }.map(|seed| seed.wrapping_add(raw.first as u64)),
            ..Config::default()
        };
        let (batch, description) = B::new(&mut config, raw.count)?;
        config.refuse_unasked()?;
        let mut description = description.to_value();
        if let Value::Map(fields) = &mut description {
            fields.insert(abi::DIVISIBLE, B::IS_DIVISIBLE);
        }
        reply(host, &description);
        created = Box::into_raw(Box::new(batch)).cast();
        Ok(())
    });
    created
}

unsafe extern "C" fn step<B: Exported>(
    batch: *mut c_void,
    rows: *const abi::Rows,
    host: *const abi::Host,
) {
    // SAFETY: `batch` came from `create`, the host lets calls overlap only as the description
    // allows, and its other pointers are valid for the length of the call.
    unsafe {
        let (raw, host) = (&*rows, &*host);
        guard(host, || with_rows(raw, host, |rows| B::step(batch.cast(), raw.first, rows)))
    }
}

unsafe extern "C" fn render<B: Exported>(batch: *mut c_void, row: usize, host: *const abi::Host) {
    // SAFETY: as in `step`.
    unsafe {
        guard(&*host, || B::render(batch.cast(), row).map(|frame| reply(&*host, &frame.into())))
    }
}

unsafe extern "C" fn attributes<B: Exported>(
    batch: *mut c_void,
    row: usize,
    access: *const abi::Access,
    host: *const abi::Host,
) {
    // SAFETY: as in `step`.
    unsafe {
        guard(&*host, || B::attributes(batch.cast(), row, &mut Attributes::new(&*access, &*host)))
    }
}

unsafe extern "C" fn destroy<B: Exported>(batch: *mut c_void) {
    // SAFETY: `batch` came from `create`, and the host does not use it again.
    let batch = unsafe { Box::from_raw(batch.cast::<B>()) };
    // The panic hook has reported a panic here already, and nobody is left to return it to.
    let _ = catch_unwind(AssertUnwindSafe(|| drop(batch)));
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
    // SAFETY: the host is valid for the length of the call, and copies the message.
    unsafe { (host.fail)(host, error.code, error.row.unwrap_or(abi::NO_ROW), message.as_ptr()) }
}
