//! Keeps the members of a vector from flooding the user with what they print.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::mem;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// For each stream, so that chatter on stdout cannot crowd out a warning.
const LINES_A_SECOND: usize = 40;
const MAX_REMEMBERED: usize = 1 << 16;

pub(super) struct Crowd {
    pub(super) members: usize,
    heard: Mutex<Heard>,
}

#[derive(Default)]
struct Heard {
    hasher: RandomState,
    lines: HashSet<u64>,
    /// For each stream, when its present second began and how many lines that has had.
    seconds: [(Option<Instant>, usize); 2],
    has_cut: bool,
    has_told_of_files: bool,
    is_debugged: bool,
}

impl Crowd {
    pub(super) fn new(members: usize) -> Self {
        Self { members, heard: Mutex::default() }
    }

    fn heard(&self) -> MutexGuard<'_, Heard> {
        self.heard.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A debugger repeats itself, and every line counts.
    pub(super) fn show_everything(&self) {
        self.heard().is_debugged = true;
    }

    pub(super) fn is_first_to_tell_of_files(&self) -> bool {
        !mem::replace(&mut self.heard().has_told_of_files, true)
    }

    /// The lines of `text` that no member has printed before, as far as the rate allows.
    pub(super) fn admit(&self, stream: Stream, text: &str) -> String {
        let heard = &mut *self.heard();
        if heard.is_debugged {
            return text.into();
        }
        let (began, count) = &mut heard.seconds[stream as usize];
        if began.is_none_or(|began| began.elapsed() >= Duration::from_secs(1)) {
            (*began, *count) = (Some(Instant::now()), 0);
        }
        if heard.lines.len() >= MAX_REMEMBERED {
            heard.lines.clear();
        }
        let mut admitted = String::new();
        for line in text.split_inclusive('\n') {
            let hash = heard.hasher.hash_one(line);
            if heard.lines.contains(&hash) {
                continue;
            }
            if *count < LINES_A_SECOND {
                *count += 1;
                heard.lines.insert(hash);
                admitted += line;
            } else if !mem::replace(&mut heard.has_cut, true) {
                admitted += &format!(
                    "[a vector shows at most {LINES_A_SECOND} lines a second; one environment \
                     alone shows all]\n"
                );
            }
        }
        admitted
    }
}
