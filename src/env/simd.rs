//! Lets the host's few loops over all rows use the widest vectors that this CPU has.

/// Defines a function whose body is also compiled for AVX2, and chosen at run time where `$rows`
/// is enough to gain from it. Both versions give the same results.
macro_rules! widest {
    ($(#[$doc:meta])* fn $name:ident($($arg:ident: $kind:ty),* $(,)?) $(-> $out:ty)? [$rows:expr] $body:block) => {
        $(#[$doc])*
        #[inline]
        fn $name($($arg: $kind),*) $(-> $out)? {
            #[cfg(target_arch = "x86_64")]
            if $rows >= 32 && is_x86_feature_detected!("avx2") {
                #[target_feature(enable = "avx2")]
                fn wide($($arg: $kind),*) $(-> $out)? $body
                // SAFETY: the CPU has AVX2.
                return unsafe { wide($($arg),*) };
            }
            $body
        }
    };
}

pub(super) use widest;
