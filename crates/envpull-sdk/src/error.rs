//! What an environment returns when it cannot go on.

use std::fmt;

use crate::abi;

/// The result of an environment's method.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure inside an environment. Any standard error converts to it with `?`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub(crate) code: u32,
    pub(crate) row: Option<usize>,
    pub(crate) message: String,
}

impl Error {
    /// A failure of the environment itself.
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self { code: abi::FAILED, row: None, message: message.into() }
    }

    /// A kwarg, reset option, render mode or attribute's value that the environment does not accept.
    #[cold]
    pub fn argument(message: impl Into<String>) -> Self {
        Self { code: abi::BAD_ARGUMENT, ..Self::new(message) }
    }

    /// Names the row of a batch that failed.
    pub fn in_row(self, row: usize) -> Self {
        Self { row: Some(row), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

// This conversion is why `Error` is not itself a `std::error::Error`: the two would overlap.
impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::new(error.to_string())
    }
}
