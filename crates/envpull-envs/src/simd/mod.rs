//! Arithmetic that is written once and runs on one row or on a block of them.
//!
//! Every operation is an IEEE one that rounds once, so a row gets the same bits on either path and
//! on any CPU. That rules out fused multiply-add and the system's sine and cosine.
//!
//! Generic code must be `#[inline(always)]`: it is compiled for AVX2 only as part of its caller.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod trig;

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Sub};

pub(crate) use trig::{nearest_whole, sin_cos, sin_cos_of_small};

/// The rows in a block.
pub(crate) const LANES: usize = 8;

/// An `f64`, or one for each row of a block.
pub(crate) trait Real:
    Copy
    + From<f64>
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
    + Div<f64, Output = Self>
{
    /// A `bool` for each row.
    type Mask: Copy + BitAnd<Output = Self::Mask> + BitOr<Output = Self::Mask>;

    fn below(self, other: impl Into<Self>) -> Self::Mask;
    fn at_least(self, other: impl Into<Self>) -> Self::Mask;
    fn select(mask: Self::Mask, yes: impl Into<Self>, no: impl Into<Self>) -> Self;
    fn any(mask: Self::Mask) -> bool;
    /// Keeps these bits of the number's encoding, and clears the rest.
    fn keep_bits(self, bits: u64) -> Self;
    /// Whether this bit of the number's encoding is set.
    fn has_bit(self, bit: u32) -> Self::Mask;
    /// The nearest `f32`. A sum or product of two that is rounded so equals `f32`'s own.
    fn single(self) -> Self;
    /// Applies `function` to one row after another, which is slow.
    fn each(self, function: fn(f64) -> f64) -> Self;

    #[inline(always)]
    fn above(self, other: impl Into<Self>) -> Self::Mask {
        other.into().below(self)
    }

    #[inline(always)]
    fn magnitude(self) -> Self {
        self.keep_bits(u64::MAX >> 1)
    }

    #[inline(always)]
    fn is_outside(self, low: f64, high: f64) -> Self::Mask {
        if low == -high { self.magnitude().above(high) } else { self.below(low) | self.above(high) }
    }

    /// As `numpy.clip`, which leaves NaN as it is.
    #[inline(always)]
    fn clip(self, low: f64, high: f64) -> Self {
        let raised = Self::select(self.below(low), low, self);
        Self::select(raised.above(high), high, raised)
    }
}

/// A [`Real`] for each row of a block.
pub(crate) trait Lanes: Real {
    fn load(values: [f64; LANES]) -> Self;
    fn values(self) -> [f64; LANES];
    fn flags(mask: Self::Mask) -> [bool; LANES];
    /// Turns `N` columns into a row of `N` for each lane.
    fn transpose<const N: usize>(columns: [Self; N], rows: &mut [[f32; N]; LANES]);
}

/// Work on whole blocks.
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "only AVX2 has lanes"))]
pub(crate) trait Kernel {
    fn run<L: Lanes>(self);
}

/// Runs `kernel` if this CPU has the instructions for it, and tells whether it did.
#[inline]
pub(crate) fn try_run(kernel: impl Kernel) -> bool {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the CPU has AVX2.
        unsafe { avx2::run(kernel) };
        return true;
    }
    drop(kernel);
    false
}

/// Asks the CPU to bring `address` into its cache.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and the instruction is only a hint, for any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    let _ = address;
}

impl Real for f64 {
    type Mask = bool;

    #[inline(always)]
    fn below(self, other: impl Into<Self>) -> bool {
        self < other.into()
    }

    #[inline(always)]
    fn at_least(self, other: impl Into<Self>) -> bool {
        self >= other.into()
    }

    #[inline(always)]
    fn select(mask: bool, yes: impl Into<Self>, no: impl Into<Self>) -> Self {
        if mask { yes.into() } else { no.into() }
    }

    #[inline(always)]
    fn any(mask: bool) -> bool {
        mask
    }

    #[inline(always)]
    fn keep_bits(self, bits: u64) -> Self {
        Self::from_bits(self.to_bits() & bits)
    }

    #[inline(always)]
    fn has_bit(self, bit: u32) -> bool {
        self.to_bits() >> bit & 1 == 1
    }

    #[inline(always)]
    fn single(self) -> Self {
        (self as f32).into()
    }

    fn each(self, function: fn(f64) -> f64) -> Self {
        function(self)
    }
}
