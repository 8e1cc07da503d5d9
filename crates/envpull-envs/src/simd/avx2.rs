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

const REGISTERS: usize = LANES / 4;

/// Numbers, or a mask in their sign bits.
#[derive(Clone, Copy)]
struct Avx2([__m256d; REGISTERS]);

/// Applies an expression to each register of each operand.
macro_rules! each_register {
    ($($name:ident = $operand:expr),* => $body:expr) => {{
        $(let $name: Avx2 = $operand;)*
        // SAFETY: only `run` names this type, so its code runs only where the CPU has AVX2.
        unsafe {
            let mut registers = [_mm256_setzero_pd(); REGISTERS];
            for (_index, register) in registers.iter_mut().enumerate() {
                $(let $name = $name.0[_index];)*
                *register = $body;
            }
            Avx2(registers)
        }
    }};
}

macro_rules! operators {
    ($($operator:ident $method:ident $intrinsic:ident),*) => {$(
        impl<T: Into<Self>> $operator<T> for Avx2 {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: T) -> Self {
                each_register!(a = self, b = other.into() => $intrinsic(a, b))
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
        each_register!(a = self => _mm256_xor_pd(a, _mm256_set1_pd(-0.0)))
    }
}

impl From<f64> for Avx2 {
    #[inline(always)]
    fn from(value: f64) -> Self {
        each_register!(=> _mm256_set1_pd(value))
    }
}

impl Real for Avx2 {
    type Mask = Self;

    #[inline(always)]
    fn below(self, other: impl Into<Self>) -> Self {
        each_register!(a = self, b = other.into() => _mm256_cmp_pd::<_CMP_LT_OQ>(a, b))
    }

    #[inline(always)]
    fn at_least(self, other: impl Into<Self>) -> Self {
        each_register!(a = self, b = other.into() => _mm256_cmp_pd::<_CMP_GE_OQ>(a, b))
    }

    #[inline(always)]
    fn select(mask: Self, yes: impl Into<Self>, no: impl Into<Self>) -> Self {
        each_register!(mask = mask, yes = yes.into(), no = no.into() => _mm256_blendv_pd(no, yes, mask))
    }

    #[inline(always)]
    fn any(mask: Self) -> bool {
        // SAFETY: as in `each_register`.
        unsafe {
            let mut all = mask.0[0];
            for register in mask.0 {
                all = _mm256_or_pd(all, register);
            }
            _mm256_movemask_pd(all) != 0
        }
    }

    #[inline(always)]
    fn keep_bits(self, bits: u64) -> Self {
        self & f64::from_bits(bits)
    }

    #[inline(always)]
    fn has_bit(self, bit: u32) -> Self {
        each_register!(a = self => {
            let to_sign = _mm_cvtsi32_si128(63 - bit as i32);
            _mm256_castsi256_pd(_mm256_sll_epi64(_mm256_castpd_si256(a), to_sign))
        })
    }

    #[inline(always)]
    fn single(self) -> Self {
        each_register!(a = self => _mm256_cvtps_pd(_mm256_cvtpd_ps(a)))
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
        Self(unsafe { transmute::<[f64; LANES], [__m256d; REGISTERS]>(values) })
    }

    #[inline(always)]
    fn values(self) -> [f64; LANES] {
        // SAFETY: as in `load`.
        unsafe { transmute(self.0) }
    }

    #[inline(always)]
    fn flags(mask: Self) -> [bool; LANES] {
        let mut flags = [false; LANES];
        for (flags, register) in flags.as_chunks_mut::<4>().0.iter_mut().zip(mask.0) {
            // SAFETY: as in `each_register`.
            let signs = unsafe { _mm256_movemask_pd(register) } as u32;
            // SAFETY: the product spreads four bits over four bytes, each of which is then 0 or 1.
            *flags = unsafe { transmute::<u32, [bool; 4]>((signs * 0x0020_4081) & 0x0101_0101) };
        }
        flags
    }

    #[inline(always)]
    fn transpose<const N: usize>(columns: [Self; N], rows: &mut [[f32; N]; LANES]) {
        // SAFETY: as in `each_register`; and a register of four `f32` is four plain numbers.
        unsafe {
            for (register, rows) in rows.as_chunks_mut::<4>().0.iter_mut().enumerate() {
                for first in (0..N).step_by(4) {
                    let mut square = [_mm_setzero_ps(); 4];
                    for (side, column) in square.iter_mut().zip(&columns[first..]) {
                        *side = _mm256_cvtpd_ps(column.0[register]);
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
