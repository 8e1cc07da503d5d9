//! The few transcripts of a file that the scoreboard shows.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use envpull_base::error::{IoContext, newer_format};
use envpull_base::{Progress, Result};

use crate::files::{FORMAT, MAX_LINE, trimmed};
use crate::transcript::Transcript;

/// This many of a file's first episodes are shown, and as many of its last.
const AT_EACH_END: usize = 2;
/// The most characters that a page shows of one.
const MAX_SHOWN: usize = 100_000;

pub(super) struct Shown {
    pub(super) episode: u64,
    pub(super) text: String,
}

pub(super) fn read(path: &Path, progress: &Progress) -> Result<Vec<Shown>> {
    let mut file = BufReader::new(File::open(path).doing("read", path)?);
    let mut kept = VecDeque::new();
    loop {
        let mut line = Vec::new();
        match (&mut file).take(MAX_LINE).read_until(b'\n', &mut line).doing("read", path)? as u64 {
            0 => break,
            MAX_LINE => drop(file.skip_until(b'\n').doing("read", path)?),
            _ if trimmed(&line).is_empty() => {}
            _ => kept.push_back(line),
        }
        if kept.len() > 2 * AT_EACH_END {
            kept.remove(AT_EACH_END);
        }
    }
    let mut shown = Vec::new();
    for line in kept {
        match serde_json::from_slice::<Transcript>(trimmed(&line)) {
            Ok(line) if line.format > FORMAT => {
                return Err(newer_format(path, line.format, FORMAT));
            }
            Ok(line) => shown.push(Shown { episode: line.episode, text: text_of(&line) }),
            Err(_) => progress.warn(format!("{}: passed over a damaged line", path.display())),
        }
    }
    Ok(shown)
}

fn text_of(line: &Transcript) -> String {
    let remarks = line.transcript.iter().filter(|remark| !remark.is_empty());
    let whole = remarks.map(ToString::to_string).collect::<Vec<_>>().join("\n");
    match whole.char_indices().nth(MAX_SHOWN) {
        Some((end, _)) => format!("{}\n… and more, in the file", &whole[..end]),
        None => whole,
    }
}
