//! Reads a TOML file that a person may have typed, with errors that give its name and the line.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use envpull_base::error::{IoContext, newer_format, optional};
use envpull_base::text::nearest;
use envpull_base::{Error, ErrorKind, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub struct Document {
    /// What errors call the file.
    pub name: String,
    pub text: String,
    kind: ErrorKind,
}

impl Document {
    /// Faults in the content become errors of `kind`.
    pub fn new(bytes: Vec<u8>, name: &str, mib: u64, kind: ErrorKind) -> Result<Self> {
        if bytes.len() as u64 > mib << 20 {
            let message = format!("{name} is larger than the limit of {mib} MiB");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let text = String::from_utf8(bytes).map_err(|_| {
            Error::new(kind, format!("{name} is not UTF-8 text")).with_hint("save it as UTF-8")
        })?;
        Ok(Self { name: name.into(), text, kind })
    }

    /// Gives `None` if there is no such file.
    pub fn read(path: &Path, name: &str, mib: u64, kind: ErrorKind) -> Result<Option<Self>> {
        let Some(found) = optional(path.metadata()).doing("read", path)? else { return Ok(None) };
        // Opening a pipe would wait for ever.
        if !found.is_file() {
            return Err(Error::new(kind, format!("{name} is not a file")));
        }
        let mut bytes = Vec::new();
        let read = |file: File| file.take((mib << 20) + 1).read_to_end(&mut bytes);
        File::open(path).and_then(read).doing("read", path)?;
        Self::new(bytes, name, mib, kind).map(Some)
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|cause| {
            if let Err(conflict) = self.refuse_conflict() {
                return conflict;
            }
            let offset = cause.span().map_or(0, |span| span.start);
            let message = cause.message().trim_end();
            // Serde writes: unknown field `typed`, expected one of `a`, `b`
            let mut quoted = message.split('`').skip(1).step_by(2);
            let Some(typed) = quoted.next().filter(|_| message.starts_with("unknown field")) else {
                return self.error_at(offset, message);
            };
            let known: Vec<_> = quoted.collect();
            let hint = match nearest(typed, known.iter().copied()).first() {
                Some(key) => format!("did you mean `{key}`?"),
                None => format!("the keys here are {}", known.join(", ")),
            };
            self.error_at(offset, format!("unknown key `{typed}`")).with_hint(hint)
        })
    }

    pub fn with_text(&self, text: String) -> Self {
        Self { name: self.name.clone(), text, kind: self.kind }
    }

    /// Where git has marked conflicts in it: the file with our lines, with theirs, and with both.
    pub fn sides(&self) -> Option<[Self; 3]> {
        self.text.find("<<<<<<<")?;
        // The last marker that was passed, and the length that each of a conflict's markers has.
        let (mut texts, mut part, mut length) = (<[String; 3]>::default(), None, 0);
        for line in self.text.trim_start_matches('\u{feff}').split_inclusive('\n') {
            let word = line.split([' ', '\r', '\n']).next().unwrap_or_default();
            let is_run = |sign: &char| word.len() >= 7 && word.chars().all(|it| it == *sign);
            match (part, word.chars().next().filter(is_run)) {
                (None | Some('>'), Some('<')) => (part, length) = (Some('<'), word.len()),
                (Some('<'), sign @ Some('|' | '='))
                | (Some('|'), sign @ Some('='))
                | (Some('='), sign @ Some('>'))
                    if word.len() == length =>
                {
                    part = sign
                }
                (Some('|'), _) => {}
                _ => {
                    let is_in = [part != Some('='), part != Some('<'), true];
                    texts.iter_mut().zip(is_in).filter(|it| it.1).for_each(|it| *it.0 += line);
                }
            }
        }
        (part == Some('>')).then(|| texts.map(|text| self.with_text(text)))
    }

    pub(crate) fn refuse_conflict(&self) -> Result<()> {
        let Some(_) = self.sides() else { return Ok(()) };
        Err(Error::new(self.kind, format!("{} has a merge conflict", self.name))
            .with_hint("in a project, `envpull sync` resolves it and keeps what both sides pinned"))
    }

    /// Refuses a file whose `format` is above `known`, whatever else it holds.
    pub fn check_format(&self, known: u32) -> Result<()> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let Versioned { format } = self.parse()?;
        if format > known {
            Err(newer_format(Path::new(&self.name), format, known))
        } else {
            Ok(())
        }
    }

    /// An error about the line that holds the byte at `offset`.
    pub(crate) fn error_at(&self, offset: usize, message: impl AsRef<str>) -> Error {
        self.place(offset, Error::new(self.kind, message))
    }

    /// Puts the file and line before an error's message.
    pub(crate) fn place(&self, offset: usize, error: Error) -> Error {
        let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        error.context(format_args!("{}:{line}", self.name))
    }
}
