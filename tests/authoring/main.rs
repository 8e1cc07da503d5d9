//! The author's tools: `new`, `check`, the comparison of builds, `doctor` and `completions`.

mod behaviour;
mod check;
mod new;
mod puppet;
#[path = "../support/mod.rs"]
mod support;
mod tools;
