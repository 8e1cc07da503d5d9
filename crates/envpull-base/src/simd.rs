//! Lets the host's few loops over all rows use the widest vectors that this CPU has.

/// Defines a function whose body is also compiled for AVX2, and chosen at run time where `$rows`
/// is enough to gain from it. Both versions give the same results.
#[macro_export]
macro_rules! widest {
    ($(#[$doc:meta])* fn $name:ident($($arg:ident: $kind:ty),* $(,)?) $(-> $out:ty)? [$rows:expr] $body:block) => {
        $(#[$doc])*
        #[inline]
        fn $name($($arg: $kind),*) $(-> $out)? {
            #[cfg(target_arch = "x86_64")]
            if $rows >= 32 && is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi1") && is_x86_feature_detected!("popcnt") {
                #[target_feature(enable = "avx2,bmi1,popcnt")]
                fn wide($($arg: $kind),*) $(-> $out)? $body
                // SAFETY: the CPU has all three.
                return unsafe { wide($($arg),*) };
            }
            $body
        }
    };
}

pub use widest;

/// The first index from `from` on whose item is `wanted`. Where few are, as in a mask of episodes
/// that have ended, testing whole blocks is several times as quick as `position`.
#[inline]
pub fn first_from<T>(items: &[T], from: usize, wanted: impl Fn(&T) -> bool) -> Option<usize> {
    const BLOCK: usize = 16;
    let has_none = |block: &&[T; BLOCK]| !block.iter().fold(false, |any, item| any | wanted(item));
    let start = from + BLOCK * items[from..].as_chunks().0.iter().take_while(has_none).count();
    Some(start + items[start..].iter().position(wanted)?)
}

/// Lists the rows in which a flag is set, such as those whose episodes have ended.
#[derive(Debug, Default)]
pub struct Flagged {
    /// Has room for every row, and for [`Self::UNROLLED`] more.
    rows: Vec<usize>,
    count: usize,
}

impl Flagged {
    /// How many of 64 rows may be flagged before finding them takes a second round.
    const UNROLLED: usize = 6;

    /// Finds the rows in which either flag is set.
    #[inline(always)]
    pub fn find(&mut self, first: &[bool], second: &[bool]) -> &[usize] {
        self.rows.resize(first.len() + Self::UNROLLED, 0);
        let (rows, mut count) = (&mut self.rows[..], 0);
        for (block, (first, second)) in first.chunks(64).zip(second.chunks(64)).enumerate() {
            let mut bits = either(first, second);
            // Which rows end is random, so a branch for each would be mispredicted. Writing too
            // many and counting only the real ones is cheaper.
            while bits != 0 {
                let slots = &mut rows[count..count + Self::UNROLLED];
                count += Self::UNROLLED.min(bits.count_ones() as usize);
                for slot in slots {
                    *slot = block * 64 + bits.trailing_zeros() as usize;
                    bits &= bits.wrapping_sub(1);
                }
            }
        }
        self.count = count;
        self.rows()
    }

    /// What the last search found.
    #[inline]
    pub fn rows(&self) -> &[usize] {
        &self.rows[..self.count]
    }
}

/// A bit for each of up to 64 rows in which either flag is set.
#[inline(always)]
fn either(first: &[bool], second: &[bool]) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if first.len() == 64 && second.len() == 64 {
        use std::arch::x86_64::{_mm_loadu_si128, _mm_movemask_epi8, _mm_or_si128, _mm_slli_epi16};
        let sixteens = first.as_chunks::<16>().0.iter().zip(second.as_chunks::<16>().0);
        return sixteens.rfold(0, |bits, (a, b)| {
            // SAFETY: every x86-64 has SSE2, and each load reads one array of 16 bytes.
            let more = unsafe {
                let [a, b] = [a, b].map(|flags| _mm_loadu_si128(flags.as_ptr().cast()));
                _mm_movemask_epi8(_mm_slli_epi16(_mm_or_si128(a, b), 7))
            };
            bits << 16 | u64::from(more as u16)
        });
    }
    first.iter().zip(second).rfold(0, |bits, (a, b)| bits << 1 | u64::from(a | b))
}

/// Starts to bring `item` into the cache.
#[inline(always)]
pub fn prefetch<T>(item: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch has no effect that a program can see.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch(std::ptr::from_ref(item).cast(), _MM_HINT_T0)
    };
    let _ = item;
}

#[cfg(test)]
mod tests {
    use envpull_sdk::Rng;

    use super::*;

    #[test]
    fn flagged_rows_are_found_at_any_length_and_density() {
        let (mut rng, mut flagged) = (Rng::new(3), Flagged::default());
        for length in (0..200).chain([64, 1, 0]) {
            for share in [0.0, 0.03, 0.3, 1.0] {
                let mut draw = || (0..length).map(|_| rng.random() < share).collect::<Vec<_>>();
                let (first, second) = (draw(), draw());
                let expected: Vec<_> = (0..length).filter(|&at| first[at] || second[at]).collect();
                assert_eq!(flagged.find(&first, &second), expected);
            }
        }
    }
}
