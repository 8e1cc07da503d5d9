//! The caller's terminal, as the environments in its workers use it.

use std::borrow::Cow;
use std::io;
use std::sync::Arc;

use super::crowd::{Crowd, Stream};
use super::{Event, Progress};
use crate::text::printable;

pub trait Terminal {
    /// For `members` environments that a program of the user's makes. This process's terminal
    /// stands in for what that program has not set.
    fn for_caller(&self, members: usize) -> Self;

    /// How many environments print here.
    fn members(&self) -> usize;

    /// Whether a line can be asked for.
    fn has_keyboard(&self) -> bool;

    /// Waits for a line, once `show_prompt` has run.
    fn read_line(&self, show_prompt: impl FnOnce()) -> String;

    /// Passes on what an environment printed. Unless it `is_own`, that becomes plain text.
    fn print(&self, stream: Stream, text: &str, is_own: bool);

    /// Says where the files that an environment left were kept, once for a whole vector. It goes
    /// with the environment's output, since warnings are often turned off.
    fn tell_of_files(&self, notice: &str);

    /// Whether anyone gets the events.
    fn has_listener(&self) -> bool;
}

impl Terminal for Progress {
    fn for_caller(&self, members: usize) -> Self {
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

    fn members(&self) -> usize {
        self.crowd.as_ref().map_or(1, |crowd| crowd.members)
    }

    fn has_keyboard(&self) -> bool {
        self.keyboard.is_some()
    }

    fn read_line(&self, show_prompt: impl FnOnce()) -> String {
        self.crowd.iter().for_each(|crowd| crowd.show_everything());
        show_prompt();
        self.keyboard.as_ref().map(|read_line| read_line()).unwrap_or_default()
    }

    fn print(&self, stream: Stream, text: &str, is_own: bool) {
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

    fn tell_of_files(&self, notice: &str) {
        if self.crowd.as_ref().is_none_or(|crowd| crowd.is_first_to_tell_of_files()) {
            self.send(Event::Stderr(&format!("warning: {}\n", printable(notice))));
        }
    }

    fn has_listener(&self) -> bool {
        self.listener.is_some()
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
