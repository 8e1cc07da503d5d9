//! Tests that read like a terminal, and compare all of it.
//!
//! `SNAPSHOTS=overwrite cargo test` writes what the commands print now into the tests' source.

use std::path::Path;

use snapbox::assert::DEFAULT_ACTION_ENV;
use snapbox::{Assert, IntoData};

use super::{Outcome, World};

impl Outcome {
    /// Asserts that `expected` is the whole of stderr, then of stdout, then `? STATUS` after a failure.
    ///
    /// It is for a command that no line of a [transcript](World::transcript) can start, and reads as
    /// one does.
    #[track_caller]
    pub fn prints(self, expected: impl IntoData) -> Self {
        compare(self.shown(), expected);
        self
    }

    pub(super) fn shown(&self) -> String {
        let lines =
            [&self.stderr, &self.stdout].into_iter().flat_map(|it| it.split_inclusive('\n'));
        // Only some systems say this.
        let output: String = lines.filter(|it| !it.contains("run without a sandbox")).collect();
        let status = self.code.unwrap_or(-1);
        let ending = if status == 0 { String::new() } else { format!("? {status}\n") };
        without_hashes(&output).replace(envpull_base::machine::TARGET, "[TARGET]") + &ending
    }
}

impl World {
    /// Runs a shell script, which finds `envpull`, until a command in it fails.
    pub fn shell(&self, script: &str) -> Outcome {
        let programs = Path::new(env!("CARGO_BIN_EXE_envpull")).parent().unwrap().display();
        let path = format!("{programs}:{}", std::env::var("PATH").unwrap());
        self.run(self.command("sh").env("PATH", path).args(["-ec", script]))
    }

    /// Runs each line of `expected` that starts with `$ ` in a shell, and asserts that the lines
    /// below it are its stdout and stderr, then `? STATUS` if it failed.
    ///
    /// This world's path reads `[ROOT]`, a hash or a commit `[HASH]`, and this machine's target
    /// `[TARGET]`. `[..]` matches any text in a line, and a line of `...` any lines.
    #[track_caller]
    pub fn transcript(&self, expected: impl IntoData) {
        let (expected, mut actual) = (expected.into_data(), String::new());
        for line in expected.to_string().lines().filter_map(|line| line.strip_prefix("$ ")) {
            actual += &format!("$ {line}\n{}", self.shell(&format!("exec 2>&1; {line}")).shown());
        }
        assert!(!actual.is_empty(), "the transcript has no command");
        compare(actual, expected);
    }
}

#[track_caller]
fn compare(actual: String, expected: impl IntoData) {
    // A backslash is an escape here, and never a part of a path.
    let assert = Assert::new().action_env(DEFAULT_ACTION_ENV).normalize_paths(false);
    assert.eq(actual, expected);
}

fn without_hashes(text: &str) -> String {
    let ends_word = |letter: char| !letter.is_ascii_alphanumeric();
    let mut result = String::new();
    for piece in text.split_inclusive(ends_word) {
        let word = piece.trim_end_matches(ends_word);
        let is_hash = [10, 16, 32, 40, 64].contains(&word.len())
            && word.bytes().all(|byte| byte.is_ascii_hexdigit())
            // The decimals of a number.
            && !result.ends_with('.');
        result += &if is_hash { piece.replace(word, "[HASH]") } else { piece.into() };
    }
    result
}
