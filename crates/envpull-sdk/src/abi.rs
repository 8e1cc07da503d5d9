//! The C interface. `include/envpull.h` documents every item; this file mirrors its layouts.

#![allow(missing_docs)]

use std::ffi::{CStr, c_char, c_void};

pub use crate::export::{CloneOf, NotClone, cloneable, copy_with, entry, extension, plugin};
pub use crate::raw_value::{Lent, copy_value};

pub const VERSION: u32 = 1;
pub const ENTRY_SYMBOL: &CStr = c"envpull_entry";
/// The field of a description that lets the host step any run of the batch's rows.
pub const DIVISIBLE: &str = "divisible";

pub const ATTRIBUTES: &CStr = c"attributes.1";
/// The attribute in which the SDK keeps what it knows of a row's agents, beside `__state__`.
pub const AGENTS: &str = "__agents__";

pub const READ_ONLY: u32 = 0;
pub const WRITABLE: u32 = 1;
pub const METHOD: u32 = 2;

pub const FAILED: u32 = 1;
pub const BAD_ARGUMENT: u32 = 2;
pub const PANICKED: u32 = 3;
pub const NO_ROW: usize = usize::MAX;

pub const NULL: u32 = 0;
pub const BOOL: u32 = 1;
pub const INT: u32 = 2;
pub const FLOAT: u32 = 3;
pub const TEXT: u32 = 4;
pub const LIST: u32 = 5;
pub const TUPLE: u32 = 6;
pub const MAP: u32 = 7;
pub const ARRAY: u32 = 8;
pub const TAGGED: u32 = 9;

/// The dtype of a column whose values have no fixed size.
pub const VALUES: u32 = 0;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Value {
    pub kind: u32,
    pub dtype: u32,
    pub key: *const c_char,
    pub integer: i64,
    pub number: f64,
    pub length: usize,
    pub data: *const c_void,
    pub shape: *const usize,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Column {
    pub data: *mut c_void,
    pub width: usize,
    pub dtype: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Columns {
    pub items: *const Column,
    pub count: usize,
}

#[repr(C)]
#[derive(Default)]
pub struct Config {
    pub size: usize,
    pub count: usize,
    pub kwargs: *const Value,
    pub render_mode: *const c_char,
    pub assets: *const c_char,
    pub seed: *const u64,
    pub first: usize,
}

#[repr(C)]
pub struct Rows {
    pub size: usize,
    pub count: usize,
    pub commands: *const u8,
    pub seeds: *const u64,
    pub options: *const Value,
    pub actions: Columns,
    pub observations: Columns,
    pub infos: Columns,
    pub rewards: *mut f64,
    pub terminated: *mut bool,
    pub truncated: *mut bool,
    pub agent_count: usize,
    pub agent_rewards: *mut f64,
    pub agent_status: *mut u8,
    pub working_on: *mut usize,
    pub first: usize,
}

#[repr(C)]
pub struct Host {
    pub size: usize,
    pub context: *mut c_void,
    pub fail: unsafe extern "C" fn(*const Host, code: u32, row: usize, message: *const c_char),
    pub reply: unsafe extern "C" fn(*const Host, *const Value),
    pub info: unsafe extern "C" fn(*const Host, row: usize, key: *const c_char, *const Value),
    pub observe: unsafe extern "C" fn(*const Host, row: usize, column: usize, *const Value),
}

#[repr(C)]
pub struct Access {
    pub size: usize,
    pub context: *mut c_void,
    pub variable: unsafe extern "C" fn(
        *const Access,
        name: *const c_char,
        kind: u32,
        dtype: u32,
        data: *mut c_void,
        length: usize,
    ),
    pub offer: unsafe extern "C" fn(*const Access, name: *const c_char, kind: u32) -> bool,
    pub value: *const Value,
    pub kwargs: *const Value,
}

pub type Attributes = unsafe extern "C" fn(*mut c_void, row: usize, *const Access, *const Host);

pub type CopyBatch = unsafe extern "C" fn(*const c_void, *const Host) -> *mut c_void;

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Environment {
    pub size: usize,
    pub name: *const c_char,
    pub create: Option<unsafe extern "C" fn(*const Config, *const Host) -> *mut c_void>,
    pub step: Option<unsafe extern "C" fn(*mut c_void, *const Rows, *const Host)>,
    pub render: Option<unsafe extern "C" fn(*mut c_void, row: usize, *const Host)>,
    pub destroy: Option<unsafe extern "C" fn(*mut c_void)>,
    pub copy: Option<CopyBatch>,
    /// Past the end of the C struct: this environment's entry in the extension [`ATTRIBUTES`].
    pub attributes: Option<Attributes>,
}

impl Environment {
    /// The size of the C struct.
    pub const SIZE: usize = std::mem::offset_of!(Self, attributes);
}

// SAFETY: a table of functions and a constant name, which nothing writes to.
unsafe impl Send for Environment {}
// SAFETY: as above.
unsafe impl Sync for Environment {}

#[repr(C)]
#[derive(Default)]
pub struct Plugin {
    pub version: u32,
    pub size: u32,
    pub environments: *const *const Environment,
    pub count: usize,
    pub extension: Option<unsafe extern "C" fn(name: *const c_char) -> *const c_void>,
}

// SAFETY: a constant table, which nothing writes to.
unsafe impl Sync for Plugin {}

/// Copies a struct of which the other side has `size` bytes. The fields that it lacks are zero.
///
/// # Safety
///
/// `raw` must point to `size` bytes, and every bit pattern must be a `T`.
pub unsafe fn read_sized<T: Default>(raw: *const T, size: usize) -> T {
    // A field that is cut in half is lacking too.
    let size = size.min(size_of::<T>()) / align_of::<T>() * align_of::<T>();
    let mut copy = T::default();
    // SAFETY: the caller's promise, and `copy` has room.
    unsafe { std::ptr::copy_nonoverlapping(raw.cast::<u8>(), (&raw mut copy).cast(), size) };
    copy
}

/// The `len` items at `data`, which C may leave null when there are none.
///
/// # Safety
///
/// Unless `len` is zero, `data` must point to `len` items that stay unchanged for `'a`.
#[inline]
pub unsafe fn slice<'a, T>(data: *const T, len: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(data, len) } }
}

/// Like [`slice`], for writing.
///
/// # Safety
///
/// Unless `len` is zero, `data` must point to `len` items that nothing else uses for `'a`.
#[inline]
pub unsafe fn slice_mut<'a, T>(data: *mut T, len: usize) -> &'a mut [T] {
    // SAFETY: the caller's promise.
    if len == 0 { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(data, len) } }
}
