//! Arrays of NumPy's number types.

use std::fmt;

use crate::{Error, Result};

/// The type of an array's elements. The numbers are those of the C interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum DType {
    /// One byte, 0 or 1. Slices show it as `u8`.
    Bool = 1,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    /// IEEE half precision. Slices show its bits as `u16`.
    F16,
    F32,
    F64,
}

impl DType {
    const ALL: [(Self, &'static str, usize); 12] = [
        (Self::Bool, "bool", 1),
        (Self::I8, "int8", 1),
        (Self::I16, "int16", 2),
        (Self::I32, "int32", 4),
        (Self::I64, "int64", 8),
        (Self::U8, "uint8", 1),
        (Self::U16, "uint16", 2),
        (Self::U32, "uint32", 4),
        (Self::U64, "uint64", 8),
        (Self::F16, "float16", 2),
        (Self::F32, "float32", 4),
        (Self::F64, "float64", 8),
    ];

    /// NumPy's name for this type, such as `float32`.
    pub const fn name(self) -> &'static str {
        Self::ALL[self as usize - 1].1
    }

    /// The type that NumPy calls `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
    }

    /// The type with this number in the C interface.
    #[doc(hidden)]
    pub fn from_code(code: u32) -> Option<Self> {
        Self::ALL.get((code as usize).checked_sub(1)?).map(|entry| entry.0)
    }

    /// The size of one element in bytes.
    #[inline]
    pub const fn size(self) -> usize {
        Self::ALL[self as usize - 1].2
    }

    /// Whether this is a floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

mod sealed {
    pub trait Sealed {}
}

/// A Rust number type that an array can hold. Every bit pattern of these is a valid value.
pub trait Element: sealed::Sealed + Copy + Default + PartialOrd + Send + Sync + 'static {
    /// The matching array type.
    const DTYPE: DType;

    /// Whether elements with the C interface's type number `code` can be viewed as `Self`.
    #[doc(hidden)]
    #[inline]
    fn stores(code: u32) -> bool {
        let stand_in = match Self::DTYPE {
            DType::U8 => DType::Bool,
            DType::U16 => DType::F16,
            same => same,
        };
        code == Self::DTYPE as u32 || code == stand_in as u32
    }
}

macro_rules! elements {
    ($($rust:ty: $dtype:ident),*) => {$(
        impl sealed::Sealed for $rust {}
        impl Element for $rust {
            const DTYPE: DType = DType::$dtype;
        }
    )*};
}
elements!(i8: I8, i16: I16, i32: I32, i64: I64, u8: U8, u16: U16, u32: U32, u64: U64, f32: F32, f64: F64);

/// Runs `$body` with `$T` as the Rust type of `$dtype`, for the types that Rust has.
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr, half => $half:expr) => {
        with_element!(@ $dtype, $T, $body, $half, Bool u8, I8 i8, I16 i16, I32 i32, I64 i64,
            U8 u8, U16 u16, U32 u32, U64 u64, F32 f32, F64 f64)
    };
    (@ $dtype:expr, $T:ident, $body:expr, $half:expr, $($variant:ident $rust:ty),*) => {
        match $dtype {
            $(DType::$variant => { type $T = $rust; $body })*
            DType::F16 => $half,
        }
    };
}

/// An owned array in row-major order. An empty shape makes a single number.
#[derive(Clone, PartialEq)]
pub struct Array {
    dtype: DType,
    shape: Vec<usize>,
    len: usize,
    /// Held as words so that every element type is aligned.
    words: Vec<u64>,
}

impl Array {
    /// The most dimensions that an array may have, as in NumPy 1.
    const MAX_RANK: usize = 32;

    /// The size in bytes of such an array, or `None` if none can exist.
    #[doc(hidden)]
    pub fn size_of(dtype: DType, shape: &[usize]) -> Option<usize> {
        // Zeros are passed over so that no part of the shape overflows either.
        let mut lengths = shape.iter().filter(|&&length| length != 0);
        let bytes = lengths.try_fold(dtype.size(), |bytes, &length| bytes.checked_mul(length))?;
        let fits = shape.len() <= Self::MAX_RANK && bytes <= isize::MAX as usize - 8;
        fits.then_some(if shape.contains(&0) { 0 } else { bytes })
    }

    /// An array of zeros, or an error if it does not fit in memory.
    pub fn zeros(dtype: DType, shape: &[usize]) -> Result<Self> {
        let too_large = || Error::new(format!("a {dtype} array of shape {shape:?} is too large"));
        let bytes = Self::size_of(dtype, shape).ok_or_else(too_large)?;
        let mut words = Vec::new();
        words.try_reserve_exact(bytes.div_ceil(8)).map_err(|_| too_large())?;
        words.resize(bytes.div_ceil(8), 0);
        Ok(Self { dtype, shape: shape.to_vec(), len: bytes / dtype.size(), words })
    }

    /// Copies `elements`, which must fill `shape` exactly.
    pub fn new<T: Element>(shape: &[usize], elements: &[T]) -> Result<Self> {
        Self::from_bytes(T::DTYPE, shape, bytes_of(elements))
    }

    /// Copies elements in the machine's byte order, which must fill `shape` exactly.
    pub fn from_bytes(dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<Self> {
        if Self::size_of(dtype, shape) != Some(bytes.len()) {
            let count = bytes.len() / dtype.size();
            return Err(Error::new(format!(
                "{count} {dtype} values do not fill the shape {shape:?}"
            )));
        }
        let mut array = Self::zeros(dtype, shape)?;
        array.bytes_mut().copy_from_slice(bytes);
        Ok(array)
    }

    /// A single number.
    pub fn scalar<T: Element>(value: T) -> Self {
        Self { shape: Vec::new(), ..Self::vector(&[value]) }
    }

    /// A one-dimensional copy of `elements`.
    pub fn vector<T: Element>(elements: &[T]) -> Self {
        let words = vec![0; size_of_val(elements).div_ceil(8)];
        let len = elements.len();
        let mut array = Self { dtype: T::DTYPE, shape: vec![len], len, words };
        array.view_mut().copy_from_slice(elements);
        array
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each dimension.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The elements, if they are of type `T`.
    #[inline]
    pub fn as_slice<T: Element>(&self) -> Option<&[T]> {
        T::stores(self.dtype as u32).then(|| self.view())
    }

    /// The elements for writing, if they are of type `T`.
    #[inline]
    pub fn as_mut_slice<T: Element>(&mut self) -> Option<&mut [T]> {
        T::stores(self.dtype as u32).then(|| self.view_mut())
    }

    /// The elements as bytes in the machine's order.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        self.view()
    }

    /// The elements as bytes, for writing.
    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.view_mut()
    }

    /// The element at a flat `index`, as a float. Panics if `index` is out of range.
    #[inline]
    #[allow(clippy::unnecessary_cast)]
    pub fn float_at(&self, index: usize) -> f64 {
        with_element!(self.dtype, T => self.view::<T>()[index] as f64,
            half => half_to_float(self.view()[index]))
    }

    /// The element at a flat `index`, as an integer. Panics if `index` is out of range.
    #[inline]
    pub fn integer_at(&self, index: usize) -> i128 {
        with_element!(self.dtype, T => self.view::<T>()[index] as i128,
            half => self.float_at(index) as i128)
    }

    /// Stores the nearest value that the type has. Panics if `index` is out of range.
    #[inline]
    #[allow(clippy::unnecessary_cast)]
    pub fn set_float(&mut self, index: usize, value: f64) {
        let value = if self.dtype == DType::Bool { f64::from(value != 0.0) } else { value };
        with_element!(self.dtype, T => self.view_mut::<T>()[index] = value as T,
            half => self.view_mut()[index] = float_to_half(value))
    }

    /// Stores `value`, and tells whether the type could hold it. Panics if `index` is out of range.
    #[inline]
    pub fn set_integer(&mut self, index: usize, value: i128) -> bool {
        let stored = if self.dtype == DType::Bool { value.clamp(0, 1) } else { value };
        with_element!(self.dtype, T => self.view_mut::<T>()[index] = stored as T,
            half => self.set_float(index, value as f64));
        self.dtype.is_float() || self.integer_at(index) == value
    }

    #[inline]
    fn view<T: Element>(&self) -> &[T] {
        let len = self.len * self.dtype.size() / size_of::<T>();
        // SAFETY: the words cover these bytes, are aligned for every `Element`, and any bits are a `T`.
        unsafe { std::slice::from_raw_parts(self.words.as_ptr().cast(), len) }
    }

    #[inline]
    fn view_mut<T: Element>(&mut self) -> &mut [T] {
        let len = self.len * self.dtype.size() / size_of::<T>();
        // SAFETY: as in `view`, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.words.as_mut_ptr().cast(), len) }
    }
}

fn bytes_of<T: Element>(elements: &[T]) -> &[u8] {
    // SAFETY: an `Element` is a number, which has no padding.
    unsafe { std::slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) }
}

fn half_to_float(bits: u16) -> f64 {
    let fraction = f64::from(bits & 0x3ff);
    let size = match (bits >> 10) & 0x1f {
        0 => fraction * 2f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        exponent => (1024.0 + fraction) * 2f64.powi(i32::from(exponent) - 25),
    };
    if bits & 0x8000 == 0 { size } else { -size }
}

fn float_to_half(value: f64) -> u16 {
    const INFINITY: u16 = 0x7c00;
    if value.is_nan() {
        return INFINITY | 0x200;
    }
    let exponent = (((value.to_bits() >> 52) & 0x7ff) as i32 - 1023).clamp(-14, 16);
    let steps = (value.abs() * 2f64.powi(10 - exponent)).round_ties_even().min(2048.0) as u16;
    // The leading bit of `steps` carries into the exponent field.
    let size = ((((exponent + 14) as u16) << 10) + steps).min(INFINITY);
    size | if value.is_sign_negative() { 0x8000 } else { 0 }
}

/// Shows the first few elements in flat order.
impl fmt::Display for Array {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 12;
        let element = |index| match self.dtype {
            DType::F64 => format!("{:?}", self.float_at(index)),
            DType::F16 | DType::F32 => format!("{:?}", self.float_at(index) as f32),
            _ => self.integer_at(index).to_string(),
        };
        let shown = (0..self.len.min(SHOWN)).map(element).collect::<Vec<_>>().join(", ");
        match (self.shape.len(), self.len > SHOWN) {
            (0, _) => formatter.write_str(&shown),
            (_, false) => write!(formatter, "[{shown}]"),
            (_, true) => write!(formatter, "[{shown}, …]"),
        }
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{:?} {self}", self.dtype, self.shape)
    }
}
