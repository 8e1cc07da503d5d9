//! Prefers what this machine need not compile: an older version first, and then an older Python.

use envpull_base::{Error, ErrorKind, Result};

use super::listing;
use super::requirement::Requirement;
use super::uv::{Interpreter, Uv};

/// Nothing but wheels. gym has none, and needs no compiler.
pub(super) const ONLY_WHEELS: [&str; 2] = ["--only-binary=:all:", "--no-binary=gym"];

pub(super) enum Choice<T> {
    Here(T),
    /// The newest minor version of Python that has the wheels that this one lacks.
    OlderPython(u32),
}

/// Resolves for this machine, with these flags and further constraints.
type Resolve<'a> = dyn Fn(&[String], &[Requirement]) -> Result<Vec<Requirement>> + 'a;

pub(super) struct Chooser<'a> {
    pub python: &'a Interpreter,
    pub uv: &'a Uv<'a>,
    /// The minor versions that may be taken in its place, newest first.
    pub older: &'a [u32],
    /// Whether an older version may be taken for the sake of its wheel.
    pub may_settle: bool,
    pub resolve: &'a Resolve<'a>,
}

impl Chooser<'_> {
    pub(super) fn choose(&self) -> Result<Choice<Vec<Requirement>>> {
        let (resolve, only_wheels) = (self.resolve, ONLY_WHEELS.map(String::from));
        if self.may_settle
            && let Some(pins) = if_met(resolve(&only_wheels, &[]))?
        {
            return Ok(Choice::Here(pins));
        }
        let pins = match resolve(&[], &[]) {
            Ok(pins) => pins,
            // A release may have no source archive, or one that says nothing on this Python.
            Err(error) if is_unmet(&error) => {
                return self.older_with(&only_wheels, &[])?.map(Choice::OlderPython).ok_or(error);
            }
            Err(error) => return Err(error),
        };
        let compiled = self.compiled(&pins)?;
        if let Some(choice) = self.without_compiling(&compiled)? {
            return Ok(choice);
        }
        // One that this machine must compile on any Python is no reason to compile the others.
        let mut avoidable = Vec::new();
        for pin in compiled.iter().filter(|_| compiled.len() > 1) {
            let minor = first_with_wheel(pin, self.older.iter().copied(), self.python, self.uv)?;
            avoidable.extend(minor.map(|_| pin.clone()));
        }
        if avoidable.len() == compiled.len() {
            return Ok(Choice::Here(pins));
        }
        Ok(self.without_compiling(&avoidable)?.unwrap_or(Choice::Here(pins)))
    }

    /// A choice in which all of these come as wheels. None if there are none, or there is none.
    fn without_compiling(&self, all: &[Requirement]) -> Result<Option<Choice<Vec<Requirement>>>> {
        let flags = Vec::from_iter(all.iter().map(|it| format!("--only-binary={}", it.name)));
        if all.is_empty() {
            return Ok(None);
        } else if self.may_settle
            && let Some(pins) = if_met((self.resolve)(&flags, &[]))?
        {
            return Ok(Some(Choice::Here(pins)));
        }
        let older = self.older_with(&flags, if self.may_settle { &[] } else { all })?;
        Ok(older.map(Choice::OlderPython))
    }

    fn older_with(&self, flags: &[String], constraints: &[Requirement]) -> Result<Option<u32>> {
        for &minor in self.older {
            if if_met((self.resolve)(&[flags, &[on(minor)]].concat(), constraints))?.is_some() {
                return Ok(Some(minor));
            }
        }
        Ok(None)
    }

    /// Those of `pins` that have wheels, but not for this Python on this machine.
    fn compiled(&self, pins: &[Requirement]) -> Result<Vec<Requirement>> {
        let Self { python, uv, .. } = *self;
        let released = pins.iter().filter(|pin| pin.url().is_none() && pin.name != "gym");
        let mut compiled = Vec::new();
        for listed in listing::list(&Vec::from_iter(released.cloned()), &[], python, uv)? {
            let pin = Requirement::known(&listed.pin());
            if !listed.has_wheels() && self.has_wheels_elsewhere(&pin)? {
                compiled.push(pin);
            }
        }
        Ok(compiled)
    }

    fn has_wheels_elsewhere(&self, pin: &Requirement) -> Result<bool> {
        let Self { python, uv, older, .. } = *self;
        let flags = listing::everywhere(python.minor);
        let listed = listing::list(std::slice::from_ref(pin), &flags, python, uv)?;
        Ok(listed.iter().any(|it| it.has_wheels())
            || first_with_wheel(pin, older.iter().copied(), python, uv)?.is_some())
    }
}

/// The first of these minor versions of Python for which this machine has a wheel of `pin`.
pub(super) fn first_with_wheel(
    pin: &Requirement,
    minors: impl Iterator<Item = u32>,
    python: &Interpreter,
    uv: &Uv,
) -> Result<Option<u32>> {
    for minor in minors {
        let flags = [ONLY_WHEELS[0].to_owned(), on(minor)];
        if if_met(listing::list(std::slice::from_ref(pin), &flags, python, uv))?.is_some() {
            return Ok(Some(minor));
        }
    }
    Ok(None)
}

/// uv judges wheels for a Python without having it.
fn on(minor: u32) -> String {
    format!("--python-version=3.{minor}")
}

fn is_unmet(error: &Error) -> bool {
    [ErrorKind::Resolution, ErrorKind::Build, ErrorKind::Offline].contains(&error.kind())
}

/// None where what was asked cannot be had.
pub(super) fn if_met<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if is_unmet(&error) => Ok(None),
        outcome => outcome.map(Some),
    }
}
