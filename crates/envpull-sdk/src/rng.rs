//! NumPy's default random generator, so that a seed means here what it means in Gymnasium.

use std::collections::HashSet;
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
        &items[self.up_to(items.len() as i64 - 1)]
    }

    #[inline]
    fn up_to(&mut self, most: i64) -> usize {
        self.integers(0, most + 1) as usize
    }

    /// An index into `probabilities`, as `Generator.choice(len(p), p=p)`. They need not add up to 1.
    ///
    /// # Panics
    ///
    /// If one is negative, or their sum is not a positive number.
    pub fn weighted_choice(&mut self, probabilities: &[f64]) -> usize {
        let total: f64 = probabilities.iter().sum();
        assert!(
            total > 0.0 && total.is_finite() && probabilities.iter().all(|&it| it >= 0.0),
            "probabilities must not be negative, and must have a positive sum"
        );
        let (drawn, mut sum) = (self.random(), 0.0);
        let is_passed = |&probability: &&f64| {
            sum += probability;
            sum / total <= drawn
        };
        probabilities.iter().take_while(is_passed).count()
    }

    /// `count` different numbers below `n`, as `Generator.choice(n, count, replace=False)`.
    ///
    /// # Panics
    ///
    /// If `count` is above `n`.
    pub fn distinct_choices(&mut self, n: usize, count: usize) -> Vec<usize> {
        assert!(count <= n, "cannot draw {count} different numbers below {n}");
        let mut chosen: Vec<usize> = if n > 10_000 && count > n / 50 {
            (0..n).collect()
        } else {
            // Floyd's method.
            let mut taken = HashSet::with_capacity(count);
            let draw = |most: usize| {
                let drawn = self.up_to(most as i64);
                let new = if taken.contains(&drawn) { most } else { drawn };
                taken.insert(new);
                new
            };
            (n - count..n).map(draw).collect()
        };
        // Unlike `shuffle`, this one draws as `integers` does.
        let first = chosen.len() - count;
        for last in (first..chosen.len()).rev() {
            chosen.swap(last, self.up_to(last as i64));
        }
        chosen.split_off(first)
    }

    /// Puts `items` in a random order, as `Generator.shuffle(items)`.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len() as u64).rev() {
            let (mask, is_narrow) = (u64::MAX >> last.leading_zeros(), last < 1 << 32);
            let other = loop {
                let drawn = mask & if is_narrow { self.next_u32().into() } else { self.next_u64() };
                if drawn <= last {
                    break drawn;
                }
            };
            items.swap(last as usize, other as usize);
        }
    }

    /// The numbers below `n` in a random order, as `Generator.permutation(n)`.
    pub fn permutation(&mut self, n: usize) -> Vec<usize> {
        let mut numbers: Vec<usize> = (0..n).collect();
        self.shuffle(&mut numbers);
        numbers
    }

    /// A float from the normal distribution, as `Generator.normal(mean, deviation)`.
    #[inline]
    pub fn normal(&mut self, mean: f64, deviation: f64) -> f64 {
        mean + deviation * self.standard_normal()
    }

    /// A float from the normal distribution around 0, as `Generator.standard_normal()`. Like
    /// NumPy, it takes the logarithm for one past ±3.65 from the system.
    pub fn standard_normal(&mut self) -> f64 {
        const SCALE: f64 = (1u64 << 52) as f64;
        let density = |x: f64| (-0.5 * x * x).exp();
        loop {
            let bits = self.next_u64();
            let (layer, along) = (bits as u8, bits >> 9 & ((1 << 52) - 1));
            let signed = |x: f64, bit: u32| if bits >> bit & 1 == 1 { -x } else { x };
            let width = WIDTHS[usize::from(layer)];
            // The layer above is narrower, and all of this one is under the curve as far as that goes.
            let safe = if layer == 1 { 0.0 } else { WIDTHS[usize::from(layer.wrapping_sub(1))] };
            let x = along as f64 * (width / SCALE);
            if along < (safe / width * SCALE).round_ties_even() as u64 {
                return signed(x, 8);
            }
            if layer == 0 {
                let mut exponential = || -(-self.random()).ln_1p();
                loop {
                    let (beyond, height) = (1.0 / safe * exponential(), exponential());
                    if height + height > beyond * beyond {
                        return signed(safe + beyond, 17);
                    }
                }
            }
            if (density(safe) - density(width)) * self.random() + density(width) < density(x) {
                return signed(x, 8);
            }
        }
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

/// The widths of the ziggurat's 256 layers of equal area: the base with the tail, and then the others
/// from the top down. They are a table because computing them would tie every draw to a maths library.
#[rustfmt::skip]
static WIDTHS: [f64; 256] = [
    3.910757959524912, 0.21524189598488003, 0.2861745917920715, 0.33573751921442435, 0.3751213328783798,
    0.40838913461199033, 0.4375184022078708, 0.4636343367908815, 0.4874439661392353, 0.509423329602091,
    0.5299097206615574, 0.5491517023271645, 0.5673382570538182, 0.5846167661063788, 0.6011046177559921,
    0.6168969900077509, 0.6320722363860606, 0.6466957148949931, 0.6608225742444191, 0.6744998228372932,
    0.6877678927957878, 0.7006618411068143, 0.7132122851909752, 0.7254461409099988, 0.7373872114342949,
    0.7490566620178146, 0.7604734064301074, 0.7716544242245675, 0.7826150233072324, 0.7933690588406226,
    0.8039291169899705, 0.8143066701352146, 0.8245122087522915, 0.8345553540863815, 0.8444449549091533,
    0.8541891710081632, 0.8637955455533082, 0.87327106808886, 0.882622229585165, 0.891855070732941,
    0.9009752244612214, 0.9099879534967181, 0.9188981836495902, 0.9277105334019996, 0.9364293402865748,
    0.945058684468165, 0.9536024098810856, 0.9620641432230401, 0.970447311064224, 0.9787551552942242,
    0.986990747099062, 0.9951569996350904, 1.0032566795446725, 1.011292417439995, 1.0192667174654835,
    1.027181966035645, 1.03504043983344, 1.0428443131441483, 1.0505956645909291, 1.0582964833306743,
    1.0659486747621219, 1.0735540657924356, 1.0811144097034033, 1.0886313906539793, 1.0961066278520208,
    1.103541679424639, 1.110938046013575, 1.1182971741193444, 1.1256204592155326, 1.1329092486525332,
    1.1401648443681507, 1.1473885054208484, 1.1545814503599272, 1.161744859445611, 1.1688798767308328,
    1.1759876120154515, 1.1830691426826863, 1.1901255154266914, 1.1971577478794408, 1.2041668301443809,
    1.2111537262436987, 1.218119375485481, 1.2250646937565302, 1.2319905747461355, 1.2388978911056867,
    1.2457874955486268, 1.2526602218948968, 1.2595168860637138, 1.266358287018229, 1.273185207665356,
    1.2799984157138176, 1.2867986644932434, 1.2935866937369476, 1.300363230330837, 1.307128989030731,
    1.3138846731502203, 1.3206309752210559, 1.3273685776279256, 1.3340981532193599, 1.3408203658964037,
    1.347535871180587, 1.3542453167626347, 1.3609493430332826, 1.3676485835974759, 1.374343665773166,
    1.381035211075855, 1.3877238356899757, 1.3944101509281406, 1.4010947636792506, 1.4077782768463984,
    1.4144612897754707, 1.4211443986753085, 1.4278281970302555, 1.4345132760058918, 1.4412002248487237,
    1.4478896312805758, 1.45458208188841, 1.4612781625102753, 1.4679784586180793, 1.4746835556978553,
    1.481394039628187, 1.4881104970574472, 1.4948335157804935, 1.5015636851154637, 1.5083015962813113,
    1.5150478427767144, 1.5218030207609978, 1.528567729437712, 1.5353425714415139, 1.5421281532290017,
    1.5489250854741732, 1.5557339834691761, 1.5625554675310445, 1.5693901634151233, 1.576238702735906,
    1.583101723396029, 1.5899798700241905, 1.5968737944227878, 1.6037841560260941, 1.6107116223698297,
    1.617656869573015, 1.624620582833034, 1.6316034569348727, 1.638606196775547, 1.6456295179047817,
    1.6526741470830553, 1.659740822858182, 1.666830296161665, 1.6739433309261247, 1.6810807047251735,
    1.688243209437195, 1.6954316519345614, 1.702646854799923, 1.7098896570713016, 1.7171609150178229,
    1.7244615029480448, 1.7317923140529632, 1.7391542612859117, 1.7465482782817225, 1.7539753203176716,
    1.7614363653189102, 1.7689324149112684, 1.7764644955245228, 1.7840336595494415, 1.7916409865521625,
    1.7992875845497203, 1.8069745913508208, 1.8147031759662826, 1.8224745400938858, 1.830289919682757,
    1.8381505865828067, 1.8460578502851857, 1.8540130597602023, 1.8620176053996746, 1.8700729210712674,
    1.8781804862929965, 1.8863418285367834, 1.8945585256707052, 1.9028322085504297, 1.9111645637712535,
    1.9195573365931882, 1.9280123340526658, 1.9365314282756947, 1.9451165600086784, 1.9537697423846467,
    1.962493064944363, 1.9712886979336592, 1.9801588969004766, 1.989106007617438, 1.9981324713584196,
    2.0072408305605287, 2.016433734906204, 2.025713947863854, 2.035084353729619, 2.0445479652175313,
    2.054107931650652, 2.063767547811732, 2.0735302635187427, 2.083399693998304, 2.0933796311387916,
    2.1034740557148766, 2.1136871506866526, 2.1240233156895227, 2.134487182846016, 2.145083634047888,
    2.1558178198767366, 2.1666951803543077, 2.1777214677402923, 2.1889027716263603, 2.200245546611276,
    2.2117566428841604, 2.22344334009251, 2.235313384929921, 2.247375032947389, 2.259637095173787,
    2.2721089902283813, 2.284800802724492, 2.2977233489028634, 2.310888250601372, 2.3243080188711325,
    2.3379961487965284, 2.3519672273791445, 2.366237056717291, 2.3808227951720857, 2.3957431197819274,
    2.4110184139011195, 2.4266709849371466, 2.442725318200364, 2.459208374334705, 2.476149939670523,
    2.4935830412710467, 2.511544441626694, 2.530075232159854, 2.549221550324783, 2.5690354526818435,
    2.589575986708286, 2.610910518488823, 2.6331163936315822, 2.656283037576743, 2.6805146432857447,
    2.705933656123062, 2.7326853590440114, 2.7609440052799865, 2.7909211740019275, 2.8228773968264433,
    2.857138730873225, 2.8941210536134125, 2.934366867208888, 2.9786032798818436, 3.027837791769594,
    3.0835261320021434, 3.147889289518001, 3.224575052047802, 3.320244733839826, 3.4492782985614316,
    3.654152885361009,
];
