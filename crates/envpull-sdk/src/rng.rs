//! NumPy's default random generator, so that a seed means here what it means in Gymnasium.

use std::hash::{BuildHasher, RandomState};

use crate::{FromValue, Map, Value};

/// PCG64, seeded as `numpy.random.default_rng(seed)` seeds it. Each draw equals NumPy's.
///
/// As a [`Value`], it is a `numpy.random.Generator` in the same state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rng {
    state: u128,
    increment: u128,
    /// NumPy serves 32-bit draws from both halves of a 64-bit one.
    spare_half: u32,
    has_spare_half: bool,
}

const MULTIPLIER: u128 = 0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645;

impl Rng {
    /// The generator for `seed`.
    pub fn new(seed: u64) -> Self {
        Self::on_stream(seed_sequence(seed))
    }

    /// A generator that differs each time, also in a forked process.
    pub fn from_system() -> Self {
        Self::new(RandomState::new().hash_one(std::process::id()))
    }

    /// Another generator, drawn from this one. It costs far less than [`new`](Self::new).
    pub fn split(&mut self) -> Self {
        Self::on_stream([(); 2].map(|()| self.next_u64().into()))
    }

    #[inline]
    fn on_stream([state, stream]: [u128; 2]) -> Self {
        let increment = (stream << 1) | 1;
        let state = increment.wrapping_add(state);
        let mut rng = Self { state, increment, spare_half: 0, has_spare_half: false };
        rng.next_u64();
        rng
    }

    /// 64 random bits.
    #[inline]
    pub fn next_u64(&mut self) -> u64 {
        self.state = self.state.wrapping_mul(MULTIPLIER).wrapping_add(self.increment);
        let folded = (self.state >> 64) as u64 ^ self.state as u64;
        folded.rotate_right((self.state >> 122) as u32)
    }

    #[inline]
    fn next_u32(&mut self) -> u32 {
        if std::mem::take(&mut self.has_spare_half) {
            return self.spare_half;
        }
        let bits = self.next_u64();
        (self.spare_half, self.has_spare_half) = ((bits >> 32) as u32, true);
        bits as u32
    }

    /// A float in `0.0..1.0`, as `Generator.random()`.
    #[inline]
    pub fn random(&mut self) -> f64 {
        (self.next_u64() >> 11) as i64 as f64 * (1.0 / (1u64 << 53) as f64)
    }

    /// A float in `low..high`, as `Generator.uniform(low, high)`.
    #[inline]
    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.random()
    }

    /// A whole number in `low..high`, as `Generator.integers(low, high)`.
    ///
    /// # Panics
    ///
    /// If the range is empty.
    #[inline]
    pub fn integers(&mut self, low: i64, high: i64) -> i64 {
        assert!(low < high, "cannot draw from the empty range {low}..{high}");
        let count = high.abs_diff(low);
        if count == 1 {
            return low;
        }
        // Lemire's method, on 32-bit draws where they are enough.
        let bits = if count <= 1 << 32 { 32 } else { 64 };
        let mask = u64::MAX >> (64 - bits);
        loop {
            let draw = if bits == 32 { self.next_u32().into() } else { self.next_u64() };
            let scaled = u128::from(draw) * u128::from(count);
            let remainder = scaled as u64 & mask;
            if remainder >= count || remainder >= (mask - (count - 1)) % count {
                return low.wrapping_add((scaled >> bits) as i64);
            }
        }
    }

    /// An item of `items`, as `Generator.choice(items)`.
    ///
    /// # Panics
    ///
    /// If there are no items.
    #[inline]
    pub fn choice<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.integers(0, items.len() as i64) as usize]
    }
}

impl From<Rng> for Value {
    fn from(rng: Rng) -> Self {
        let number = |number: u128| {
            let past_i64 = |_| Self::tagged("int", format!("{number:#x}"));
            i64::try_from(number).map_or_else(past_i64, Self::Int)
        };
        let state = Map::new().with("state", number(rng.state)).with("inc", number(rng.increment));
        let fields = Map::new()
            .with("bit_generator", "PCG64")
            .with("state", state)
            .with("has_uint32", i64::from(rng.has_spare_half))
            .with("uinteger", rng.spare_half);
        Self::tagged("generator", fields)
    }
}

impl FromValue for Rng {
    fn expected() -> String {
        "a NumPy generator with PCG64, as `numpy.random.default_rng` makes".into()
    }

    fn from_value(value: &Value) -> Option<Self> {
        let fields = value.untag("generator")?.as_map()?;
        let state = fields.get("state")?.as_map()?;
        let number = |key| match state.get(key)?.untag("int") {
            Some(text) => u128::from_str_radix(text.as_str()?.strip_prefix("0x")?, 16).ok(),
            None => state.get(key)?.to::<u64>().map(u128::from),
        };
        let rng = Self {
            state: number("state")?,
            // With an even one, the generator could stand still, and a draw never end.
            increment: number("inc").filter(|increment| increment % 2 == 1)?,
            spare_half: fields.get("uinteger")?.to()?,
            has_spare_half: fields.get("has_uint32")?.to::<i64>()? != 0,
        };
        (fields.get("bit_generator")?.as_str()? == "PCG64").then_some(rng)
    }
}

/// The first 256 bits of NumPy's `SeedSequence(seed)`, as PCG64's state and stream.
fn seed_sequence(seed: u64) -> [u128; 2] {
    fn hasher(mut constant: u32, multiplier: u32) -> impl FnMut(u32) -> u32 {
        move |word| {
            let mixed = word ^ constant;
            constant = constant.wrapping_mul(multiplier);
            let mixed = mixed.wrapping_mul(constant);
            mixed ^ (mixed >> 16)
        }
    }
    let mut hash = hasher(0x43b0_d7e5, 0x931e_8875);
    let mut pool = [seed as u32, (seed >> 32) as u32, 0, 0].map(&mut hash);
    for from in 0..4 {
        for to in (0..4).filter(|&to| to != from) {
            let mixed = (pool[to].wrapping_mul(0xca01_f9dd))
                .wrapping_sub(hash(pool[from]).wrapping_mul(0x4973_f715));
            pool[to] = mixed ^ (mixed >> 16);
        }
    }
    let mut hash = hasher(0x8b51_f9dd, 0x58f3_8ded);
    [(); 2].map(|()| {
        let [a, b, c, d] = pool.map(&mut hash).map(u128::from);
        (b << 96) | (a << 64) | (d << 32) | c
    })
}
