//! What authors and careful users need beside `pull`: new packages, checks, grants and a diagnosis.

mod checking;
#[cfg(feature = "cli")]
mod doctor;
#[cfg(feature = "cli")]
mod granting;
#[cfg(feature = "cli")]
mod new;

#[cfg(feature = "cli")]
pub(crate) use self::{
    doctor::{Health, diagnose},
    granting::{Adjustment, change_grants},
    new::{Template, new_package},
};
