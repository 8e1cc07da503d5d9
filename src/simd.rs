//! Lets the host's few loops over all rows use the widest vectors that this CPU has.

/// Defines a function whose body is also compiled for AVX2, and chosen at run time where `$rows`
/// is enough to gain from it. Both versions give the same results.
macro_rules! widest {
    ($(#[$doc:meta])* fn $name:ident($($arg:ident: $kind:ty),* $(,)?) $(-> $out:ty)? [$rows:expr] $body:block) => {
        $(#[$doc])*
        #[inline]
        fn $name($($arg: $kind),*) $(-> $out)? {
            #[cfg(target_arch = "x86_64")]
            if $rows >= 32 && is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi1") {
                #[target_feature(enable = "avx2,bmi1")]
                fn wide($($arg: $kind),*) $(-> $out)? $body
                // SAFETY: the CPU has both.
                return unsafe { wide($($arg),*) };
            }
            $body
        }
    };
}

pub(crate) use widest;

/// The first index from `from` on whose item is `wanted`. Where few are, as in a mask of episodes
/// that have ended, testing whole blocks is several times as quick as `position`.
#[inline]
pub(crate) fn first_from<T>(
    items: &[T],
    from: usize,
    wanted: impl Fn(&T) -> bool,
) -> Option<usize> {
    const BLOCK: usize = 16;
    let has_none = |block: &&[T; BLOCK]| !block.iter().fold(false, |any, item| any | wanted(item));
    let start = from + BLOCK * items[from..].as_chunks().0.iter().take_while(has_none).count();
    Some(start + items[start..].iter().position(wanted)?)
}
