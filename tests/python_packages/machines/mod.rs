//! The machines that researchers have, imitated.

#[cfg(target_os = "linux")]
mod clusters;
mod macos;
mod mirrors;
mod tools;
mod versions;
