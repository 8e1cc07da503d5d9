//! The errors that every backend may give.

use std::io;

use envpull_base::{Error, ErrorKind};

/// The error that an environment's side reported. It may name only the kinds that it can cause.
pub(super) fn reported(kind: &str, message: &str, row: Option<usize>) -> Error {
    use ErrorKind::*;
    let kind = match ErrorKind::from_name(kind) {
        Some(
            kind @ (Argument | Action | Panic | Protocol | Limit | BadLibrary | NewerInterface
            | Manifest | MissingTool | MissingModule | NeedsReset | NoCopy),
        ) => kind,
        _ => Environment,
    };
    let mut error = Error::new(kind, message);
    if kind == NewerInterface {
        error = error.with_hint("upgrade envpull, or pull an earlier version of the package");
    }
    if let Some(row) = row { error.with_env_index(row) } else { error }
}

pub(super) fn impossible(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Protocol, what.to_string())
}

pub(super) fn system_failure(cause: io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("could not connect to a worker: {cause}"))
        .with_hint("if too many files are open, raise `ulimit -n` or use fewer workers")
}
