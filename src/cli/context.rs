//! What every subcommand is given: the flags and the two output streams.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use console::style;
use envpull_base::error::IoContext;
use envpull_base::text::{printable, spell_out};

use super::flags::Flags;
use super::progress::Display as ProgressDisplay;
use crate::ops::Installer;
use crate::{Error, Progress, Registry, Result};

pub(super) struct Invocation {
    pub(super) flags: Flags,
    display: ProgressDisplay,
}

impl Invocation {
    pub(super) fn new(flags: Flags) -> Self {
        Self { flags, display: ProgressDisplay::new(flags) }
    }

    /// Shows an operation's events on stderr.
    pub(super) fn progress(&self) -> Progress {
        self.display.progress()
    }

    pub(super) fn installer(&self) -> Result<Installer> {
        let installer = Installer::new(Registry::from_env()?);
        Ok(installer.offline(self.flags.offline).progress(self.progress()))
    }

    /// Prints a line of the result to stdout.
    pub(super) fn print(&self, line: impl Display) -> Result<()> {
        self.write(&printable(&line.to_string()))
    }

    /// Prints one line of JSON to stdout.
    pub(super) fn print_json(&self, json: &impl serde::Serialize) -> Result<()> {
        let json = serde_json::to_string(json).map_err(io::Error::from);
        let json = json.doing("write to", Path::new("stdout"))?;
        // JSON leaves some of what a terminal obeys as it is, and has an escape of its own for it.
        self.write(&spell_out(&json, |letter| format!("\\u{:04x}", u32::from(letter))))
    }

    /// Prints rows of aligned columns to stdout.
    pub(super) fn print_table<const N: usize>(&self, rows: &[[String; N]]) -> Result<()> {
        let clean = |cell: &String| printable(cell).replace(['\n', '\t'], " ");
        let rows: Vec<[String; N]> = rows.iter().map(|row| row.each_ref().map(clean)).collect();
        let width =
            |column: usize| rows.iter().map(|row| console::measure_text_width(&row[column])).max();
        let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
        let line = |row: &[String; N]| {
            let pad =
                |at: usize| console::pad_str(&row[at], widths[at], console::Alignment::Left, None);
            std::array::from_fn::<_, N, _>(pad).join("  ").trim_end().to_owned()
        };
        // As one text, since stdout makes a system call for each line that it is given.
        let lines: Vec<_> = rows.iter().map(line).collect();
        if lines.is_empty() { Ok(()) } else { self.write(&lines.join("\n")) }
    }

    fn write(&self, line: &str) -> Result<()> {
        self.display.clear();
        writeln!(io::stdout().lock(), "{line}").doing("write to", Path::new("stdout"))
    }

    /// Prints a remark to stderr, unless `--quiet` was given.
    pub(super) fn remark(&self, line: impl Display) {
        if !self.flags.quiet {
            self.display.clear();
            let _ = writeln!(io::stderr(), "{}", printable(&line.to_string()));
        }
    }

    /// Whether there is a person to answer a question.
    pub(super) fn can_ask(&self) -> bool {
        !self.flags.quiet && io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// Asks a question, to which anything but yes is no.
    pub(super) fn confirm(&self, question: &str) -> bool {
        self.display.clear();
        let _ = write!(io::stderr(), "{} [y/N] ", printable(question));
        let answer = io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
        ["y", "yes"].contains(&&*answer.trim().to_lowercase())
    }

    pub(super) fn report(&self, error: &Error) {
        self.display.clear();
        let label = style(format!("error[{}]:", error.kind().name())).for_stderr().red().bold();
        let _ = writeln!(io::stderr(), "{label} {}", error.message());
        if let Some(hint) = error.hint() {
            let _ = writeln!(io::stderr(), "{} {hint}", style("hint:").for_stderr().cyan().bold());
        }
    }
}

/// Whether the reader of stdout has gone, as `head` does once it has enough.
pub(super) fn is_closed_pipe(error: &Error) -> bool {
    error.io_kind() == Some(io::ErrorKind::BrokenPipe)
        && error.message().starts_with("could not write to stdout")
}
