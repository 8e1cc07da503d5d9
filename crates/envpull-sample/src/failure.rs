//! The sampler's own errors.

use envpull_base::{Error, ErrorKind};

pub(super) fn usage(message: impl AsRef<str>) -> Error {
    Error::new(ErrorKind::Usage, message)
}

/// Something that the caller's code returned is unfit.
pub(super) fn unfit(message: impl AsRef<str>) -> Error {
    Error::new(ErrorKind::Policy, message)
}

/// Lays `error` at the door of the caller's code that `culprit` names.
pub(super) fn blame(culprit: impl std::fmt::Display, error: Error) -> Error {
    match error.kind() {
        ErrorKind::Interrupted => error,
        _ => error.with_kind(ErrorKind::Policy).context(culprit),
    }
}
