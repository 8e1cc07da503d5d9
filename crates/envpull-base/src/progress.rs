//! How long operations tell their caller what they are doing. The library prints nothing of its own.

mod crowd;
mod terminal;

use std::fmt;
use std::sync::Arc;

use self::crowd::Crowd;
pub use self::crowd::Stream;
pub use self::terminal::Terminal;
use crate::text::printable;
use crate::{Error, ErrorKind, Result};

/// Something worth showing while an operation runs. Its text is safe to print.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A stage begins, such as "Fetching" a source. It lasts until the next one.
    #[non_exhaustive]
    Stage {
        /// One capitalised word.
        verb: &'a str,
        /// What the stage works on.
        subject: &'a str,
    },
    /// How far the current stage has come.
    #[non_exhaustive]
    Advance {
        /// The amount so far.
        done: u64,
        /// The whole amount, where it is known.
        total: Option<u64>,
        /// What is counted, such as "bytes" or "objects".
        unit: &'a str,
    },
    /// A line of detail, such as a build tool's output.
    Detail(&'a str),
    /// Something that the user should know, though the operation goes on.
    Warning(&'a str),
    /// What an environment in a worker wrote to its stdout, with its line ends. Only a package
    /// that the user pulled with `--editable` keeps its terminal escapes.
    Stdout(&'a str),
    /// The same for its stderr, where Python's warnings and logging go.
    Stderr(&'a str),
}

/// Where events go, and whether to stop. The default drops them and never stops.
///
/// With the default, what an environment prints in a worker goes to this program's stderr.
#[derive(Clone, Default)]
pub struct Progress {
    listener: Option<Arc<Listener>>,
    interrupt: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    keyboard: Option<Arc<dyn Fn() -> String + Send + Sync>>,
    crowd: Option<Arc<Crowd>>,
}

type Listener = dyn Fn(Event<'_>) + Send + Sync;

impl Progress {
    /// Sends every event to `listener`, which may be called on any thread.
    pub fn new(listener: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..Self::default() }
    }

    /// Asks `interrupted` now and then during long waits, on any thread. Once it says yes, the
    /// operation fails with [`ErrorKind::Interrupted`].
    pub fn with_interrupt(self, interrupted: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { interrupt: Some(Arc::new(interrupted)), ..self }
    }

    /// Asks `read_line` when the user's own editable package wants a line of input, as its debugger
    /// does. It gives the line with its end, or nothing at the end of input. The default reads stdin.
    pub fn with_keyboard(self, read_line: impl Fn() -> String + Send + Sync + 'static) -> Self {
        Self { keyboard: Some(Arc::new(read_line)), ..self }
    }

    /// Fails if the caller wants the operation to stop.
    pub fn check_interrupt(&self) -> Result<()> {
        match &self.interrupt {
            Some(interrupted) if interrupted() => {
                Err(Error::new(ErrorKind::Interrupted, "interrupted"))
            }
            _ => Ok(()),
        }
    }

    /// Sends [`Event::Stage`].
    pub fn stage(&self, verb: &str, subject: impl fmt::Display) {
        self.send(Event::Stage { verb, subject: &printable(&subject.to_string()) });
    }

    /// Sends [`Event::Advance`].
    pub fn advance(&self, done: u64, total: Option<u64>, unit: &str) {
        self.send(Event::Advance { done, total, unit });
    }

    /// Sends [`Event::Detail`].
    pub fn detail(&self, line: &str) {
        self.send(Event::Detail(&printable(line)));
    }

    /// Sends [`Event::Warning`].
    pub fn warn(&self, warning: impl fmt::Display) {
        self.send(Event::Warning(&printable(&warning.to_string())));
    }

    fn send(&self, event: Event<'_>) {
        if let Some(listener) = &self.listener {
            listener(event);
        }
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Progress")
    }
}
