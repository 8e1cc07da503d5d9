//! Sine and cosine that are almost always the `f64` nearest to the true value.
//!
//! A balanced pole doubles an error every few steps, so one wrong last bit shows within an episode.
//! NumPy's results are almost always the nearest too, and so the two agree. The large terms of each
//! Taylor series are therefore computed exactly, from the angle's leading bits.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use super::Real;

/// Adding this leaves a number's nearest integer in the low bits of the sum.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// π/2 as a sum. The first two parts have 33 bits, so their multiples up to a million are exact.
const QUARTER_TURN: [f64; 3] = [
    f64::from_bits(FRAC_PI_2.to_bits() & leading(33)),
    6.077_100_506_303_966e-11,
    2.022_266_248_795_950_6e-21,
];

/// 1/6 as a sum. The first part has 14 bits, so its product with the cube of a head is exact.
const SIXTH: [f64; 2] = [10_922.0 / 65_536.0, 2.0 / 3.0 / 65_536.0];

/// The part of an `f64`'s encoding that holds its sign, exponent and first `bits` significant bits.
const fn leading(bits: u32) -> u64 {
    u64::MAX << (53 - bits)
}

/// The coefficients of every second power of the sine's or cosine's series, from `first` on.
const fn series<const TERMS: usize>(first: usize) -> [f64; TERMS] {
    let (mut coefficients, mut factorial, mut power) = ([0.0; TERMS], 1.0, 1);
    while power < first + 2 * TERMS - 1 {
        factorial *= power as f64;
        if power >= first && (power - first).is_multiple_of(2) {
            coefficients[(power - first) / 2] = if power % 4 < 2 { 1.0 } else { -1.0 } / factorial;
        }
        power += 1;
    }
    coefficients
}

/// Takes the terms in pairs, which halves the chain of operations that wait for each other.
#[inline(always)]
fn polynomial<R: Real, const TERMS: usize>(x: R, coefficients: [f64; TERMS]) -> R {
    const { assert!(TERMS % 2 == 1) };
    let mut sum = R::from(coefficients[TERMS - 1]);
    for pair in (0..TERMS / 2).rev() {
        sum = sum * (x * x) + (x * coefficients[2 * pair + 1] + coefficients[2 * pair]);
    }
    sum
}

/// An angle within an eighth of a turn of zero.
#[derive(Clone, Copy)]
struct Reduced<R> {
    /// `head + rest`, rounded.
    whole: R,
    /// The first 13 bits, whose square and cube are exact.
    head: R,
    rest: R,
}

impl<R: Real> Reduced<R> {
    #[inline(always)]
    fn sin(self) -> R {
        let Self { whole, head, rest } = self;
        let (square, cube) = (whole * whole, head * head * head);
        let exact = cube * SIXTH[0];
        let large = head - exact;
        let rounding = (head - large) - exact;
        let rest_of_cube = rest * (square + head * (whole + head));
        let cubic = cube * SIXTH[1] + rest_of_cube * (1.0 / 6.0);
        let higher = square * square * whole * polynomial(square, const { series::<7>(5) });
        large + (((rounding - cubic) + rest) + higher)
    }

    #[inline(always)]
    fn cos(self) -> R {
        let Self { whole, head, rest } = self;
        let (square, exact, one) = (whole * whole, head * head * 0.5, R::from(1.0));
        let large = one - exact;
        let rounding = (one - large) - exact;
        let higher = square * square * polynomial(square, const { series::<7>(4) });
        large + ((rounding - rest * (whole + head) * 0.5) + higher)
    }
}

/// The integer nearest to `x`, which must be below 2⁵¹.
#[inline(always)]
pub(crate) fn nearest_whole<R: Real>(x: R) -> R {
    (x + ROUNDER) - ROUNDER
}

/// Sine and cosine. Past a million radians, they are only as exact as the angle's own last bit.
#[inline(always)]
pub(crate) fn sin_cos<R: Real>(angle: R) -> (R, R) {
    let shifted = angle * FRAC_2_PI + ROUNDER;
    let quarters = shifted - ROUNDER;
    let (rough, excess) = (angle - quarters * QUARTER_TURN[0], quarters * QUARTER_TURN[1]);
    let (near, trace) = (rough - excess, quarters * QUARTER_TURN[2]);
    let head = near.keep_bits(leading(13));
    let (whole, rest) = (near - trace, ((rough - head) - excess) - trace);
    let reduced = Reduced { whole, head, rest };
    let (sin, cos) = (reduced.sin(), reduced.cos());

    let (odd, opposite) = (shifted.has_bit(0), shifted.has_bit(1));
    let (sin, cos) = (R::select(odd, cos, sin), R::select(odd, -sin, cos));
    (R::select(opposite, -sin, sin), R::select(opposite, -cos, cos))
}

/// Like [`sin_cos`], at half the cost while no angle of the block is above a quarter of a radian.
#[inline(always)]
pub(crate) fn sin_cos_of_small<R: Real>(angle: R) -> (R, R) {
    // The head is a multiple of 2⁻²⁶, which makes the cosine's first two terms exact.
    const COARSE: f64 = ROUNDER / (1 << 26) as f64;
    let (square, head) = (angle * angle, (angle + COARSE) - COARSE);
    let sin = angle + angle * square * polynomial(square, const { series::<5>(3) });
    let higher = square * square * polynomial(square, const { series::<5>(4) });
    let cos = (head * head * -0.5 + 1.0) + (higher - (angle - head) * (angle + head) * 0.5);
    let large = square.above(0.25 * 0.25);
    if !R::any(large) {
        return (sin, cos);
    }
    // A small angle keeps its result, so that a row does not depend on its neighbours.
    let general = sin_cos(angle);
    (R::select(large, general.0, sin), R::select(large, general.1, cos))
}

#[cfg(test)]
mod tests {
    use envpull_sdk::Rng;

    use super::*;

    /// How many of 100,000 sines and cosines differ from the system's, which they do by one bit.
    fn disagreements(function: fn(f64) -> (f64, f64), limit: f64) -> [usize; 2] {
        let (mut rng, mut counts) = (Rng::new(7), [0; 2]);
        for _ in 0..100_000 {
            let angle = rng.uniform(-limit, limit);
            let (sin, cos) = function(angle);
            for (count, (ours, theirs)) in
                counts.iter_mut().zip([(sin, angle.sin()), (cos, angle.cos())])
            {
                assert!(ours.to_bits().abs_diff(theirs.to_bits()) <= 1, "at {angle}");
                *count += usize::from(ours != theirs);
            }
        }
        counts
    }

    #[test]
    fn results_are_within_a_bit_of_the_systems_and_nearly_always_equal_glibcs() {
        for (function, limit, most) in [
            (sin_cos as fn(_) -> _, 1e-6, 50),
            (sin_cos, 7.0, 1000),
            (sin_cos, 1e6, 1000),
            (sin_cos_of_small, 0.21, 500),
            (sin_cos_of_small, 0.05, 50),
            (sin_cos_of_small, 7.0, 1000),
        ] {
            let counts = disagreements(function, limit);
            let close = counts.iter().all(|&count| count <= most);
            assert!(close || !cfg!(target_env = "gnu"), "{counts:?} differ within {limit}");
        }
    }

    #[test]
    fn results_keep_their_precision_at_multiples_of_a_quarter_turn() {
        for quarters in -2000..2000 {
            let angle = f64::from(quarters) * FRAC_PI_2;
            let (sin, cos) = sin_cos(angle);
            assert!(sin.to_bits().abs_diff(angle.sin().to_bits()) <= 1, "sine of {angle}");
            assert!(cos.to_bits().abs_diff(angle.cos().to_bits()) <= 1, "cosine of {angle}");
        }
    }
}
