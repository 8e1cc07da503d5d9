//! Runs a tool to its end, and keeps a log of it.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::Duration;

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Progress, Result};

use super::child::Child;
use super::tail::Tail;
use super::{Confinement, Finished};

const MAX_STDOUT_BYTES: u64 = 256 << 20;
const MAX_LOG_BYTES: usize = 64 << 20;
const MAX_LINE_BYTES: u64 = 64 << 10;

/// Runs `command`, of which the program, arguments, folder and explicit variables count. Its stderr
/// goes to `progress` and to the end of `log`. Exiting with a failure is not an error here.
pub fn run(
    command: Command,
    confinement: &Confinement,
    log: &Path,
    progress: &Progress,
) -> Result<Finished> {
    confinement.warn_if_unenforced(progress);
    let program = Path::new(command.get_program());
    let mut log_file = open_log(log, &command).doing("write", log)?;
    let (stdout, stdout_end) = io::pipe().doing("start", program)?;
    let (stderr, stderr_end) = io::pipe().doing("start", program)?;
    let descriptors = [None, Some(stdout_end.as_fd()), Some(stderr_end.as_fd())];
    let mut child = Child::spawn(&command, confinement, &descriptors)?;
    drop((stdout_end, stderr_end));

    let mut interrupt = Ok(());
    let (status, stdout, tail) = thread::scope(|scope| {
        let stdout = scope.spawn(|| {
            let mut bytes = Vec::new();
            stdout.take(MAX_STDOUT_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes)
        });
        let tail = scope.spawn(|| follow(stderr, &mut log_file, progress));
        child.wait_while(|_| {
            interrupt = progress.check_interrupt();
            interrupt.is_ok()
        });
        (child.end(Duration::ZERO), stdout.join(), tail.join())
    });
    interrupt?;
    let stdout = stdout.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    let tail = tail.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    let stdout = stdout.doing("read the output of", program)?;
    if stdout.len() as u64 > MAX_STDOUT_BYTES {
        let message = format!("{} printed more than the limit of 256 MiB", program.display());
        return Err(Error::new(ErrorKind::Limit, message));
    }
    let stdout = String::from_utf8_lossy(&stdout).into_owned();
    Ok(Finished { status, stdout, tail: tail.doing("write", log)?.text() })
}

fn open_log(path: &Path, command: &Command) -> io::Result<File> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut log = File::options().create(true).append(true).open(path)?;
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
    writeln!(log, "$ {}", without_passwords(&words.join(" ")))?;
    Ok(log)
}

fn follow(stderr: impl Read, log: &mut File, progress: &Progress) -> io::Result<Tail> {
    let (mut stderr, mut tail) = (BufReader::new(stderr), Tail::default());
    let (mut bytes, mut logged) = (Vec::new(), 0);
    while stderr.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? > 0 {
        let line = without_passwords(&String::from_utf8_lossy(&bytes));
        if logged < MAX_LOG_BYTES {
            // The log is likely to be shown in a terminal, too.
            log.write_all(envpull_base::text::printable(&line).as_bytes())?;
            logged += line.len();
        }
        tail.push(line.as_bytes());
        progress.detail(line.trim_end());
        bytes.clear();
    }
    Ok(tail)
}

/// `text` with the user and password of each web address blanked out.
fn without_passwords(text: &str) -> String {
    let mut parts = text.split("://");
    let mut clean = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let end = part.find(|letter: char| letter == '/' || letter.is_whitespace());
        let at = part[..end.unwrap_or(part.len())].rfind('@');
        // An ssh address has a user and no secret.
        match at.filter(|_| !clean.ends_with("ssh")) {
            Some(at) => clean.extend(["://***", &part[at..]]),
            None => clean.extend(["://", part]),
        }
    }
    clean
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_and_tokens_are_blanked_out() {
        assert_eq!(
            without_passwords("get https://me:p@ss@host/a@v1, http://token@host ssh://git@host/b"),
            "get https://***@host/a@v1, http://***@host ssh://git@host/b"
        );
    }
}
