//! Tries the plans for a package in turn, until it plays.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use envpull_base::error::{IoContext, optional};
use envpull_base::{Error, ErrorKind, Result};
use envpull_package::python::{BYTECODE, Broken, Change, Era, Pins, Probed, Record, VENV};
use jiff::Timestamp;

use super::commission::{Built, Commission, OwnCode};
use super::frontend::Frontend;
use super::interpreter::{Pythons, minor_at, minor_of};
use super::plan::{self, BRIDGE_PYTHON, DependencyPlan};
use super::requirement::Requirement;
use super::resolve::{self, Wants};
use super::site::Site;
use super::stage::{self, Staged};
use super::survey::Surveyor;
use super::uv::{Interpreter, Uv};
use super::{direct, hashes, listing, venv};

/// Modules that Python itself has dropped, so that an older Python is the remedy.
const ONCE_STANDARD: [&str; 4] = ["imp", "distutils", "asyncore", "cgi"];

/// Fills the empty folder `out`, which may then be renamed, copied and made read-only.
pub(crate) fn build(request: &Commission, out: &Path, site: &Site) -> Result<Built> {
    let as_of = plan::as_of(request.options)?;
    request.options.python.as_deref().map(minor_of).transpose()?;
    let uv = Uv::new(site)?;
    let pythons = Pythons::new(&uv);
    let local = request.options.with.iter().filter(|text| direct::is_local(text));
    let local =
        local.map(|text| direct::copy_local(text, request.base, &uv)).collect::<Result<_>>()?;
    let date = match request.code {
        OwnCode::Release(release) => release.date,
        _ => request.date,
    };

    site.progress.stage("Building", site.source);
    let chosen = request.pins.map(|pins| &pins.python).or(request.options.python.as_ref());
    let chosen = chosen.map(|version| pythons.exactly(version)).transpose()?;
    let staged = match &chosen {
        Some(python) => stage_on(request, python, &uv)?,
        None => stage_on_any_python(request, as_of.or(date), &pythons, &uv)?,
    };
    let mut attempts = Attempts { request, out, uv: &uv, local, staged, tried: Vec::new() };
    if let (Some(pins), Some(python)) = (request.pins, &chosen) {
        return attempts
            .install(pins.clone(), &Frontend::new(python, as_of.or(date), &uv))
            .map_err(|broken| broken.error);
    }

    let era = plan::era_of(&attempts.staged.declared, &attempts.staged.imports);
    let mut failures = Vec::new();
    for plan in DependencyPlan::all(era, date, request.options)? {
        let (wanted, matters) = match (plan.date().or(date.filter(|_| plan.is_exact())), era) {
            (Some(date), _) => (minor_at(date), true),
            (None, Era::Gym) => (BRIDGE_PYTHON, true),
            (None, Era::Gymnasium) => (minor_at(Timestamp::now()) - 1, false),
        };
        let near = || pythons.near(wanted, &attempts.staged.requires_python, matters);
        let python = chosen.clone().map_or_else(near, Ok)?;
        match attempts.follow(plan, era, &Frontend::new(&python, as_of.or(date), &uv)) {
            Ok(Some(built)) => return Ok(built),
            Ok(None) => {}
            Err(mut broken) => {
                let is_unmet =
                    plan.date().is_some() && broken.error.kind() == ErrorKind::Resolution;
                if is_unmet && listing::lacks_dates(&python, &uv) {
                    let cause = format!(
                        "the registry gives no upload times, so {} cannot be chosen",
                        plan.describe()
                    );
                    if !plan.is_exact() {
                        site.progress.warn(format_args!("{cause}; trying today's"));
                    }
                    broken.error = Error::new(ErrorKind::Resolution, cause)
                        .with_hint("name the versions with `--constraints`");
                }
                let is_final = is_final(&broken);
                failures.push((plan, broken.error));
                if is_final {
                    break;
                }
            }
        }
    }
    Err(first_failure(failures))
}

/// The package's own release, if it is one.
fn own_pin(code: OwnCode) -> Option<String> {
    if let OwnCode::Release(release) = code { Some(release.pin()) } else { None }
}

fn stage_on(request: &Commission, python: &Interpreter, uv: &Uv) -> Result<Staged> {
    let hashes = match request.pins {
        Some(pins) => pins.hashes.clone(),
        None => hashes::of(&own_pin(request.code), python.minor, request.options, python, uv)?,
    };
    stage::stage(request.code, &hashes, &Frontend::new(python, None, uv))
}

/// The era is not known until the files are there, so the first Python is a guess.
fn stage_on_any_python(
    request: &Commission,
    date: Option<Timestamp>,
    pythons: &Pythons,
    uv: &Uv,
) -> Result<Staged> {
    let of_its_day = date.map_or(BRIDGE_PYTHON, minor_at);
    let any = pythons.near(of_its_day.max(BRIDGE_PYTHON), "", false)?;
    let requires = stage::requires_python(request.code, Surveyor { python: &any, uv })?;
    let likely = pythons.near(of_its_day.max(BRIDGE_PYTHON), &requires, false)?;
    stage_on(request, &likely, uv).or_else(|error| {
        let other = match error.kind() {
            ErrorKind::Resolution | ErrorKind::Build if of_its_day < likely.minor => of_its_day,
            ErrorKind::Resolution => likely.minor + 1,
            _ => return Err(error),
        };
        match pythons.near(other, &requires, true) {
            Ok(other) if other != likely => stage_on(request, &other, uv).map_err(|_| error),
            _ => Err(error),
        }
    })
}

/// Whether other versions of the dependencies could not help.
fn is_final(broken: &Broken) -> bool {
    match broken.error.kind() {
        ErrorKind::MissingModule => {
            broken.module.as_deref().is_some_and(|it| !ONCE_STANDARD.contains(&it))
        }
        kind => ![ErrorKind::Resolution, ErrorKind::Build, ErrorKind::Probe].contains(&kind),
    }
}

/// The error of the best plan, unless a later one got far enough to name something to install.
fn first_failure(mut failures: Vec<(DependencyPlan, Error)>) -> Error {
    let is_remediable = |kind| [ErrorKind::MissingModule, ErrorKind::MissingTool].contains(&kind);
    let at = failures.iter().position(|failure| is_remediable(failure.1.kind())).unwrap_or(0);
    let (plan, error) = failures.remove(at);
    let mut message = error.message().to_owned();
    if !failures.is_empty() {
        message += &format!("\nthat was with {}", plan.describe());
    }
    for (plan, other) in failures {
        let cause = other.message().lines().next().unwrap_or_default();
        message += &format!("\nwith {}: {cause}", plan.describe());
    }
    let choose = if plan.is_exact() {
        "`--as-of` and `--constraints` override nothing; change them, or choose with `--python`"
    } else {
        "choose its dependencies with `--with`, `--python` or `--as-of`"
    };
    let hint = match error.hint() {
        Some(hint) if error.kind() == ErrorKind::Build => format!("{choose}; or else {hint}"),
        hint => hint.unwrap_or(choose).to_owned(),
    };
    Error::new(error.kind(), message).with_hint(hint)
}

struct Attempts<'a> {
    request: &'a Commission<'a>,
    out: &'a Path,
    uv: &'a Uv<'a>,
    /// The user's folders and archives, already copied.
    local: Vec<String>,
    staged: Staged,
    tried: Vec<(String, Vec<String>)>,
}

impl Attempts<'_> {
    /// Builds by one plan, adding what turns out to be missing. None if that repeats an earlier try.
    fn follow(
        &mut self,
        plan: DependencyPlan,
        era: Era,
        frontend: &Frontend,
    ) -> Result<Option<Built>, Broken> {
        let (mut declared, mut imports) =
            (self.staged.declared.clone(), self.staged.imports.clone());
        imports.retain(|module| !self.staged.leaves_to_extra(module));
        let mut listed = self.staged.listed.clone();
        let mut last = Ok(None);
        loop {
            self.uv
                .site
                .progress
                .stage("Resolving", format_args!("{} with {}", self.staged.name, plan.describe()));
            let (name, options, local) = (&self.staged.name, self.request.options, &self.local);
            let wants = Wants {
                plan,
                era,
                name,
                declared: &declared,
                imports: &imports,
                options,
                local,
                is_local: self.request.is_local,
            };
            let mut pins = resolve::resolve(&wants, frontend)?;
            let added =
                declared.iter().skip(self.staged.declared.len()).map(|text| Change::Added {
                    installed: text.clone(),
                    reason: "the package needs it, and lists it only in requirements.txt".into(),
                });
            pins.changes.extend(added);
            let key = (pins.python.clone(), pins.dependencies.clone());
            if self.tried.contains(&key) {
                return last;
            }
            self.tried.push(key);

            let (own, python) = (own_pin(self.request.code), frontend.python);
            let all = pins.dependencies.iter().chain(&own);
            pins.hashes = hashes::of(all, python.minor, options, python, self.uv)?;
            let outcome = self.install(pins, frontend);
            let missing: BTreeSet<_> = match &outcome {
                Ok(Built { probed: Probed { missing, .. }, .. }) => {
                    missing.iter().filter(|it| !self.staged.leaves_to_extra(it)).cloned().collect()
                }
                Err(broken) => broken.module.iter().cloned().collect(),
            };
            last = outcome.map(Some);
            let known = missing.iter().filter(|module| !plan::providers(module).is_empty());
            let known: Vec<_> = known.filter(|it| !imports.contains(*it)).cloned().collect();
            if !known.is_empty() {
                imports.extend(known);
            } else if last.is_err() && !missing.is_empty() && !listed.is_empty() {
                declared.append(&mut listed);
            } else {
                return last;
            }
        }
    }

    /// Installs and probes.
    fn install(&mut self, pins: Pins, frontend: &Frontend) -> Result<Built, Broken> {
        let (request, site, python) = (self.request, self.uv.site, frontend.python);
        if self.staged.compiled_for.is_some_and(|minor| minor != python.minor) {
            self.staged = stage_on(request, python, self.uv)?;
        }
        let staged = &self.staged;
        site.progress
            .stage("Installing", format_args!("{} on Python {}", staged.name, pins.python));
        let bytecode = self.out.join(BYTECODE);
        optional(fs::remove_dir_all(&bytecode)).doing("remove", &bytecode)?;
        fs::create_dir_all(&bytecode).doing("create", &bytecode)?;
        venv::create(&self.out.join(VENV), staged, &pins, &self.local, frontend)?;

        site.progress.stage("Probing", &staged.name);
        let mut record = Record {
            era: pins.era,
            bridged: pins.era == Era::Gym
                && pins.dependencies.iter().any(|pin| pin.starts_with("gym==0.26.")),
            modules: staged.modules.clone(),
            substituted: pins.changes.iter().filter_map(dead_dependency).collect(),
            reads: python.folders.clone(),
            ..Record::default()
        };
        if let OwnCode::Editable { folder, .. } = request.code {
            record.reads.push(folder.to_owned());
        }
        let probed = (request.trial)(record, site.log)?;
        Ok(Built { name: staged.name.clone(), version: staged.version.clone(), pins, probed })
    }
}

fn dead_dependency(change: &Change) -> Option<String> {
    let Change::Substituted { declared, .. } = change else { return None };
    Some(Requirement::parse(declared)?.name)
}
