//! A block of eight rows in two AVX2 registers.
//!
//! Two, because the physics is one long chain of dependent operations, and a second chain keeps
//! the CPU busy while the first one waits.

use std::arch::x86_64::*;
use std::mem::transmute;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Sub};

use super::{Kernel, LANES, Lanes, Real};

#[target_feature(enable = "avx2")]
pub(super) fn run(kernel: impl Kernel) {
    kernel.run::<Avx2>();
}

/// Numbers, or a mask in their sign bits.
#[derive(Clone, Copy)]
struct Avx2([__m256d; 2]);

/// Applies an expression to both registers of each operand.
macro_rules! both {
    ($($name:ident = $operand:expr),* => $body:expr) => {{
        $(let $name: Avx2 = $operand;)*
        // SAFETY: only `run` names this type, so its code runs only where the CPU has AVX2.
        unsafe { Avx2([{ $(let $name = $name.0[0];)* $body }, { $(let $name = $name.0[1];)* $body }]) }
    }};
}

macro_rules! operators {
    ($($operator:ident $method:ident $intrinsic:ident),*) => {$(
        impl<T: Into<Self>> $operator<T> for Avx2 {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: T) -> Self {
                both!(a = self, b = other.into() => $intrinsic(a, b))
            }
        }
    )*};
}
operators!(Add add _mm256_add_pd, Sub sub _mm256_sub_pd, Mul mul _mm256_mul_pd,
    Div div _mm256_div_pd, BitAnd bitand _mm256_and_pd, BitOr bitor _mm256_or_pd);

impl Neg for Avx2 {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        both!(a = self => _mm256_xor_pd(a, _mm256_set1_pd(-0.0)))
    }
}

impl From<f64> for Avx2 {
    #[inline(always)]
    fn from(value: f64) -> Self {
        both!(=> _mm256_set1_pd(value))
    }
}

impl Avx2 {
    /// The sign of each lane, lowest lane first.
    #[inline(always)]
    fn signs(self) -> u8 {
        // SAFETY: as in `both`.
        unsafe { (_mm256_movemask_pd(self.0[0]) | _mm256_movemask_pd(self.0[1]) << 4) as u8 }
    }
}

impl Real for Avx2 {
    type Mask = Self;

    #[inline(always)]
    fn below(self, other: impl Into<Self>) -> Self {
        both!(a = self, b = other.into() => _mm256_cmp_pd::<_CMP_LT_OQ>(a, b))
    }

    #[inline(always)]
    fn at_least(self, other: impl Into<Self>) -> Self {
        both!(a = self, b = other.into() => _mm256_cmp_pd::<_CMP_GE_OQ>(a, b))
    }

    #[inline(always)]
    fn select(mask: Self, yes: impl Into<Self>, no: impl Into<Self>) -> Self {
        both!(mask = mask, yes = yes.into(), no = no.into() => _mm256_blendv_pd(no, yes, mask))
    }

    #[inline(always)]
    fn any(mask: Self) -> bool {
        mask.signs() != 0
    }

    #[inline(always)]
    fn keep_bits(self, bits: u64) -> Self {
        self & f64::from_bits(bits)
    }

    #[inline(always)]
    fn has_bit(self, bit: u32) -> Self {
        both!(a = self => {
            let to_sign = _mm_cvtsi32_si128(63 - bit as i32);
            _mm256_castsi256_pd(_mm256_sll_epi64(_mm256_castpd_si256(a), to_sign))
        })
    }

    #[inline(always)]
    fn single(self) -> Self {
        both!(a = self => _mm256_cvtps_pd(_mm256_cvtpd_ps(a)))
    }

    #[inline(always)]
    fn each(self, function: fn(f64) -> f64) -> Self {
        Self::load(self.values().map(function))
    }
}

impl Lanes for Avx2 {
    #[inline(always)]
    fn load(values: [f64; LANES]) -> Self {
        // SAFETY: both are eight plain numbers.
        Self(unsafe { transmute::<[f64; LANES], [__m256d; 2]>(values) })
    }

    #[inline(always)]
    fn values(self) -> [f64; LANES] {
        // SAFETY: as in `load`.
        unsafe { transmute(self.0) }
    }

    #[inline(always)]
    fn flags(mask: Self) -> [bool; LANES] {
        static FLAGS: [[bool; LANES]; 256] = {
            let (mut flags, mut at) = ([[false; LANES]; 256], 0);
            while at < 256 * LANES {
                flags[at / LANES][at % LANES] = (at / LANES) >> (at % LANES) & 1 == 1;
                at += 1;
            }
            flags
        };
        FLAGS[usize::from(mask.signs())]
    }

    #[inline(always)]
    fn transpose<const N: usize>(columns: [Self; N], rows: &mut [[f32; N]; LANES]) {
        // SAFETY: as in `both`; and a register of four `f32` is four plain numbers.
        unsafe {
            for (half, rows) in rows.as_chunks_mut::<4>().0.iter_mut().enumerate() {
                for first in (0..N).step_by(4) {
                    let mut square = [_mm_setzero_ps(); 4];
                    for (side, column) in square.iter_mut().zip(&columns[first..]) {
                        *side = _mm256_cvtpd_ps(column.0[half]);
                    }
                    let [a, b, c, d] = &mut square;
                    _MM_TRANSPOSE4_PS(a, b, c, d);
                    let width = (N - first).min(4);
                    for (row, side) in rows.iter_mut().zip(square) {
                        let values = transmute::<__m128, [f32; 4]>(side);
                        row[first..][..width].copy_from_slice(&values[..width]);
                    }
                }
            }
        }
    }
}
