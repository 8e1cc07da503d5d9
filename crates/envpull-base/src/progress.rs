//! How long operations tell their caller what they are doing. The library prints nothing of its own.

mod crowd;

use std::borrow::Cow;
use std::sync::Arc;
use std::{fmt, io};

use self::crowd::Crowd;
pub use self::crowd::Stream;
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

    /// For `members` environments that a program of the user's makes. This process's terminal
    /// stands in for what that program has not set.
    pub fn for_caller(&self, members: usize) -> Self {
        let print = |event: Event<'_>| {
            if let Event::Stdout(text) | Event::Stderr(text) = event {
                eprint!("{text}");
            }
        };
        let read_line = || {
            let mut line = String::new();
            io::stdin().read_line(&mut line).map_or(String::new(), |_| line)
        };
        Self {
            listener: self.listener.clone().or_else(|| Some(Arc::new(print))),
            interrupt: self.interrupt.clone(),
            keyboard: self.keyboard.clone().or_else(|| Some(Arc::new(read_line))),
            crowd: (members > 1).then(|| Arc::new(Crowd::new(members))),
        }
    }

    /// How many environments print here.
    pub fn members(&self) -> usize {
        self.crowd.as_ref().map_or(1, |crowd| crowd.members)
    }

    pub fn has_keyboard(&self) -> bool {
        self.keyboard.is_some()
    }

    /// Waits for a line, once `show_prompt` has run.
    pub fn read_line(&self, show_prompt: impl FnOnce()) -> String {
        self.crowd.iter().for_each(|crowd| crowd.show_everything());
        show_prompt();
        self.keyboard.as_ref().map(|read_line| read_line()).unwrap_or_default()
    }

    /// Passes on what an environment printed. Unless it `is_own`, that becomes plain text.
    pub fn print(&self, stream: Stream, text: &str, is_own: bool) {
        let mut text: Cow<str> = if is_own { text.into() } else { plain(text).into() };
        if let Some(crowd) = &self.crowd {
            text = crowd.admit(stream, &text).into();
        }
        match stream {
            _ if text.is_empty() => {}
            Stream::Stdout => self.send(Event::Stdout(&text)),
            Stream::Stderr => self.send(Event::Stderr(&text)),
        }
    }

    /// Says where the files that an environment left were kept, once for a whole vector. It goes
    /// with the environment's output, since warnings are often turned off.
    pub fn tell_of_files(&self, notice: &str) {
        if self.crowd.as_ref().is_none_or(|crowd| crowd.is_first_to_tell_of_files()) {
            self.send(Event::Stderr(&format!("warning: {}\n", printable(notice))));
        }
    }

    pub fn check_interrupt(&self) -> Result<()> {
        match &self.interrupt {
            Some(interrupted) if interrupted() => {
                Err(Error::new(ErrorKind::Interrupted, "interrupted"))
            }
            _ => Ok(()),
        }
    }

    /// Whether anyone gets the events.
    pub fn has_listener(&self) -> bool {
        self.listener.is_some()
    }

    pub fn stage(&self, verb: &str, subject: impl fmt::Display) {
        self.send(Event::Stage { verb, subject: &printable(&subject.to_string()) });
    }

    pub fn advance(&self, done: u64, total: Option<u64>, unit: &str) {
        self.send(Event::Advance { done, total, unit });
    }

    pub fn detail(&self, line: &str) {
        self.send(Event::Detail(&printable(line)));
    }

    pub fn warn(&self, warning: impl fmt::Display) {
        self.send(Event::Warning(&printable(&warning.to_string())));
    }

    fn send(&self, event: Event<'_>) {
        if let Some(listener) = &self.listener {
            listener(event);
        }
    }
}

/// `text` without its colours, with a line for each state of a progress bar, and with whatever
/// else a terminal would obey spelt out.
fn plain(text: &str) -> String {
    let mut parts = text.split("\x1b[");
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let is_code = |letter: char| letter.is_ascii_digit() || letter == ';';
        match part.trim_start_matches(is_code).strip_prefix('m') {
            Some(after_colour) => plain += after_colour,
            None => plain.extend(["\x1b[", part]),
        }
    }
    printable(&plain.replace("\r\n", "\n").replace('\r', "\n")).into()
}

impl fmt::Debug for Progress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Progress")
    }
}
