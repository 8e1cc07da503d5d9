//! Shows progress on stderr: a line for each stage and, in a terminal, a live line below it.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use console::style;
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};

use super::flags::Flags;
use crate::{Event, Progress};

#[derive(Clone)]
pub(super) struct Display {
    flags: Flags,
    live: Arc<Mutex<Option<ProgressBar>>>,
}

impl Display {
    pub(super) fn new(flags: Flags) -> Self {
        Self { flags, live: Arc::default() }
    }

    pub(super) fn progress(&self) -> Progress {
        if self.flags.quiet {
            return Progress::new(|_| {});
        }
        let display = self.clone();
        Progress::new(move |event| display.show(event))
    }

    /// Takes the live line away, so that something else can be printed.
    pub(super) fn clear(&self) {
        if let Some(bar) = self.live.lock().unwrap_or_else(PoisonError::into_inner).take() {
            bar.finish_and_clear();
        }
    }

    fn show(&self, event: Event<'_>) {
        match event {
            Event::Stage { verb, subject, .. } => {
                self.line(format!("{} {subject}", style(verb).for_stderr().green().bold()));
                self.set_live(String::new());
            }
            Event::Warning(text) => {
                self.line(format!("{} {text}", style("warning:").for_stderr().yellow().bold()));
            }
            // Stdout is for the command's own results.
            Event::Stdout(text) | Event::Stderr(text) => {
                self.clear();
                let _ = write!(io::stderr(), "{text}");
            }
            Event::Detail(line) if self.flags.verbose => self.line(format!("  {line}")),
            Event::Detail(line) => self.set_live(line.trim().replace('\n', " ")),
            Event::Advance { done, total, unit, .. } => {
                let amount = |count| match unit {
                    "bytes" => HumanBytes(count).to_string(),
                    _ => format!("{count} {unit}"),
                };
                let total = total.map(|total| format!(" of {}", amount(total))).unwrap_or_default();
                self.set_live(format!("{}{total}", amount(done)));
            }
            _ => {}
        }
    }

    fn line(&self, line: String) {
        self.clear();
        let _ = writeln!(io::stderr(), "{line}");
    }

    fn set_live(&self, message: String) {
        if !io::stderr().is_terminal() {
            return;
        }
        let mut live = self.live.lock().unwrap_or_else(PoisonError::into_inner);
        let bar = live.get_or_insert_with(|| {
            let look = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg:.dim}");
            let bar =
                ProgressBar::new_spinner().with_style(look.expect("the template is constant"));
            bar.enable_steady_tick(Duration::from_millis(100));
            bar
        });
        bar.set_message(message);
    }
}
