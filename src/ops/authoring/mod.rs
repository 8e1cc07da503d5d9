//! What authors and careful users need beside `pull`: new packages, checks, grants and a diagnosis.

#[cfg(feature = "cli")]
mod new;

#[cfg(feature = "cli")]
pub(crate) use self::new::{Template, new_package};
