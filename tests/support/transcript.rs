//! Tests that read like a terminal, and compare all of it.
//!
//! `SNAPSHOTS=overwrite cargo test` writes what the commands print now into the tests' source.

use std::path::Path;

use snapbox::IntoData;

use super::{Outcome, World};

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
    /// This world's path reads `[ROOT]`, a hash or a commit `[HASH]`, and `[..]` matches any text.
    #[track_caller]
    pub fn transcript(&self, expected: impl IntoData) {
        let (expected, mut actual) = (expected.into_data(), String::new());
        for line in expected.to_string().lines().filter_map(|line| line.strip_prefix("$ ")) {
            let outcome = self.shell(&format!("exec 2>&1; {line}"));
            // Only some systems say this.
            let lines = outcome.stdout.split_inclusive('\n');
            let output: String = lines.filter(|it| !it.contains("run without a sandbox")).collect();
            actual += &format!("$ {line}\n{}", without_hashes(&output));
            if outcome.code != Some(0) {
                actual += &format!("? {}\n", outcome.code.unwrap_or(-1));
            }
        }
        assert!(!actual.is_empty(), "the transcript has no command");
        snapbox::assert_data_eq!(actual, expected);
    }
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
