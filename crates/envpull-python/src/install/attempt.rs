//! Tries the plans for a package in turn, until it plays or no other could help.

use std::fs;
use std::path::Path;

use envpull_base::error::{IoContext, optional};
use envpull_base::{Error, ErrorKind, Result};
use envpull_package::python::{
    BYTECODE, Broken, DependencyChange, Era, PythonPins, PythonRecord, VENV,
};
use envpull_package::request::shell_word;
use jiff::Timestamp;

use super::best::Best;
use super::commission::{Built, Commission, OwnCode};
use super::frontend::Frontend;
use super::interpreter::{OLDEST, Pythons, allows, minor_at, minor_of};
use super::modules::{self, Tier};
use super::plan::{self, BRIDGE_PYTHON, DependencyPlan};
use super::requirement::Requirement;
use super::resolve::{self, Wants};
use super::site::Site;
use super::stage::{self, Staged};
use super::survey::Surveyor;
use super::uv::{Interpreter, Uv};
use super::verdict::{Failure, Failures, Fault};
use super::wheels::{self, Choice};
use super::{direct, hashes, layout, listing, venv};

const LISTED: &str = "the package needs it, and lists it only in requirements.txt";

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
        Some(python) => stage_on(request, python, &uv),
        None => stage_on_any_python(request, as_of.or(date), &pythons, &uv),
    };
    let staged = staged.or_else(|error| {
        if error.kind() != ErrorKind::Build {
            return Err(error);
        }
        let python = &chosen.clone().map_or_else(|| pythons.near(BRIDGE_PYTHON, "", false), Ok)?;
        stage::unbuilt(request, error, Surveyor { python, uv: &uv })
    })?;
    let mut attempts = Attempts {
        request,
        out,
        uv: &uv,
        pythons,
        chosen: chosen.clone(),
        date: as_of.or(date),
        era: plan::era_of(&staged.declared, &staged.imports),
        local,
        staged,
        learnt: Vec::new(),
        unbuilt: Vec::new(),
        prunes: false,
        probed: Vec::new(),
        failures: Failures::default(),
        best: Best::new(out, uv.folder()?),
    };
    if let (Some(pins), Some(python)) = (request.pins, &chosen) {
        let frontend = Frontend::new(python, attempts.date, &uv);
        return attempts.install(pins.clone(), &frontend).map_err(|broken| broken.error);
    }
    for plan in DependencyPlan::all(attempts.era, date, request.options)? {
        if attempts.could_help(plan) {
            attempts.follow(plan.dated_by(date, request.last_change))?;
        }
    }
    attempts.best.take()?.ok_or_else(|| attempts.failures.into_error(request.command))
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
    // What is compiled needs the tools of its time, as a dependency does.
    let is_compiled =
        matches!(request.code, OwnCode::Tree { folder, .. } if layout::makes_files(folder));
    stage::stage(request, &hashes, &Frontend::new(python, request.date.filter(|_| is_compiled), uv))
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
    let likely = with_own_wheel(request.code, likely, pythons, uv)?;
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

/// `python`, or the newest before it for which a release has a wheel.
fn with_own_wheel(
    code: OwnCode,
    python: Interpreter,
    pythons: &Pythons,
    uv: &Uv,
) -> Result<Interpreter> {
    let Some(pin) = own_pin(code).as_deref().and_then(Requirement::parse) else {
        return Ok(python);
    };
    match wheels::first_with_wheel(&pin, (OLDEST..=python.minor).rev(), &python, uv)? {
        Some(minor) if minor != python.minor => {
            let older = pythons.near(minor, "", true)?;
            Ok(if older.minor == minor { older } else { python })
        }
        _ => Ok(python),
    }
}

struct Attempts<'a> {
    request: &'a Commission<'a>,
    out: &'a Path,
    uv: &'a Uv<'a>,
    pythons: Pythons<'a>,
    /// The Python that the user or a lock has named.
    chosen: Option<Interpreter>,
    date: Option<Timestamp>,
    era: Era,
    /// The user's folders and archives, already copied.
    local: Vec<String>,
    staged: Staged,
    /// The requirements that failed imports have led to, each with its reason.
    learnt: Vec<(String, String)>,
    /// The names of the dependencies whose builds have failed.
    unbuilt: Vec<String>,
    /// Whether the present plan leaves out some of what the package declares.
    prunes: bool,
    /// What has been installed, in order.
    probed: Vec<PythonPins>,
    failures: Failures,
    best: Best<'a>,
}

impl Attempts<'_> {
    fn could_help(&self, plan: DependencyPlan) -> bool {
        let is_new = match plan {
            DependencyPlan::Earlier(vintage) => {
                !vintage.is_of(&self.staged.name)
                    && !self.probed.iter().any(|pins| vintage.is_among(&pins.dependencies))
            }
            DependencyPlan::Lowest => !self.staged.lower_bounds().is_empty(),
            _ => true,
        };
        is_new && !self.best.is_whole() && self.failures.leave_hope_for(plan, self.best.is_some())
    }

    /// Builds by one plan, adding what turns out to be missing, and notes how that ends.
    fn follow(&mut self, plan: DependencyPlan) -> Result<()> {
        let mut last = None;
        let mut python = self.first_python(plan)?;
        // Under this plan another version may build.
        self.unbuilt.clear();
        self.prunes = plan.prunes();
        loop {
            let (unbuilt, outcome) = (self.unbuilt.len(), self.attempt(plan, &mut python));
            let (fault, broken, has_learnt) = match outcome {
                Ok(None) => break,
                // Only playing shows that it can do without what was left out.
                Ok(Some(built)) if plan.prunes() && !has_sound_id(&built) => break,
                Ok(Some(mut built)) => {
                    let missing = built.probed.missing.iter();
                    let has_learnt = missing.filter(|module| self.learn(module, true)).count() > 0;
                    self.learn_ahead(&built.probed.failed);
                    let worst = built.probed.failed.iter().map(Fault::of_probe).enumerate();
                    let worst = worst.min_by_key(|it| it.1);
                    let failure = worst.map(|(at, fault)| (fault, built.probed.failed.remove(at)));
                    self.best.offer(built, failure.is_none());
                    let Some((fault, broken)) = failure else { return Ok(()) };
                    (fault, broken, has_learnt)
                }
                Err((_, broken)) if broken.error.kind() == ErrorKind::Interrupted => {
                    return Err(broken.error);
                }
                Err((Fault::Uninstalled, broken)) => {
                    let can_prune = plan.prunes() && self.unbuilt.len() > unbuilt;
                    (Fault::Uninstalled, broken, can_prune)
                }
                Err((mut fault, mut broken)) => {
                    let others = broken.others.as_mut().map(std::mem::take).unwrap_or_default();
                    let all = [&broken].into_iter().chain(&others);
                    let missing = Vec::from_iter(all.filter_map(|it| it.module.clone()));
                    // One id is enough, so what is small comes first.
                    let has_learnt = missing.iter().filter(|it| self.learn(it, true)).count() > 0
                        || missing.iter().any(|it| self.learn(it, false));
                    self.learn_ahead([&broken].into_iter().chain(&others));
                    for other in others {
                        if Fault::of_probe(&other) < fault {
                            fault = Fault::of_probe(&other);
                            broken = Broken { others: Some(Vec::new()), ..other };
                        }
                    }
                    (fault, broken, has_learnt)
                }
            };
            last = Some(Failure { plan, fault, broken });
            if !has_learnt {
                break;
            }
        }
        last.into_iter().for_each(|failure| self.failures.push(failure));
        Ok(())
    }

    fn first_python(&self, plan: DependencyPlan) -> Result<Interpreter> {
        if let Some(python) = &self.chosen {
            return Ok(python.clone());
        }
        let (wanted, matters) = plan.python(self.era, self.date);
        let python = self.pythons.near(wanted, &self.staged.requires_python, matters)?;
        if self.staged.compiled_for.is_none_or(|minor| minor == python.minor) {
            return Ok(python);
        }
        with_own_wheel(self.request.code, python, &self.pythons, self.uv)
    }

    /// Resolves, installs and probes once. None if that could only repeat an earlier attempt.
    fn attempt(
        &mut self,
        plan: DependencyPlan,
        python: &mut Interpreter,
    ) -> Result<Option<Built>, (Fault, Broken)> {
        let (uv, name) = (self.uv, &self.staged.name);
        uv.site.progress.stage("Resolving", format_args!("{name} with {}", plan.describe()));
        let requires = &self.staged.requires_python;
        let mut older: Vec<_> = (OLDEST..python.minor).rev().collect();
        older.retain(|&minor| self.chosen.is_none() && allows(requires, minor));
        loop {
            let current = python.clone();
            let frontend = Frontend::new(&current, self.date, uv);
            let minor = match self.resolve(plan, &older, &frontend) {
                Ok(Choice::OlderPython(minor)) => minor,
                Ok(Choice::Here(pins)) if self.has_probed(&pins) => {
                    return Ok(None);
                }
                Ok(Choice::Here(pins)) => {
                    let count = self.probed.len();
                    let built = self.with_hashes(pins, &current).map_err(Broken::from);
                    return match built.and_then(|pins| self.install(pins, &frontend)) {
                        Ok(built) => Ok(Some(built)),
                        Err(broken) if self.probed.len() > count => {
                            Err((Fault::of_probe(&broken), broken))
                        }
                        Err(broken) => Err(self.uninstalled(broken.error, plan, &frontend)),
                    };
                }
                Err(error) => return Err(self.uninstalled(error, plan, &frontend)),
            };
            older.retain(|&it| it < minor);
            let found = self.pythons.near(minor, &self.staged.requires_python, true);
            let found = found.map_err(|error| (Fault::Lasting, error.into()))?;
            if found.minor == minor {
                let lack = format!("Python 3.{} lacks wheels that 3.{minor} has", current.minor);
                uv.site.progress.stage("Resolving", format_args!("again, since {lack}"));
                *python = found;
            }
        }
    }

    fn resolve(
        &self,
        plan: DependencyPlan,
        older: &[u32],
        frontend: &Frontend,
    ) -> Result<Choice<PythonPins>> {
        let wants = Wants {
            plan,
            era: self.era,
            staged: &self.staged,
            learnt: &self.learnt,
            unbuilt: &self.unbuilt,
            older,
            options: self.request.options,
            local: &self.local,
            is_local: self.request.is_local,
        };
        resolve::resolve(&wants, frontend)
    }

    fn has_probed(&self, pins: &PythonPins) -> bool {
        self.probed
            .iter()
            .any(|it| it.python == pins.python && it.dependencies == pins.dependencies)
    }

    fn with_hashes(&self, mut pins: PythonPins, python: &Interpreter) -> Result<PythonPins> {
        let own = own_pin(self.request.code);
        let all = pins.dependencies.iter().chain(&own);
        pins.hashes = hashes::of(all, python.minor, self.request.options, python, self.uv)?;
        Ok(pins)
    }

    /// Judges a failure that came before the probe.
    fn uninstalled(
        &mut self,
        mut error: Error,
        plan: DependencyPlan,
        frontend: &Frontend,
    ) -> (Fault, Broken) {
        let (kind, python) = (error.kind(), frontend.python);
        let unbuilt = frontend.unbuilt().filter(|name| error.message().contains(name));
        let is_unmet = [ErrorKind::Resolution, ErrorKind::Build, ErrorKind::Manifest]
            .contains(&kind)
            || (kind == ErrorKind::MissingTool && unbuilt.is_some());
        if !is_unmet {
            return (Fault::Lasting, error.into());
        }
        if let Some(pin) = unbuilt.as_deref().and_then(Requirement::parse) {
            self.unbuilt.extend((!self.unbuilt.contains(&pin.name)).then_some(pin.name));
        } else if plan.date().is_some() && listing::lacks_dates(&error, python, self.uv) {
            let cause = format!(
                "the package server gives no upload times, so {} cannot be chosen",
                plan.describe()
            );
            if !plan.is_exact() {
                self.uv.site.progress.warn(format_args!("{cause}; trying today's"));
            }
            error = Error::new(ErrorKind::Resolution, cause)
                .with_hint("name the versions with `--constraints`");
        }
        (Fault::Uninstalled, error.into())
    }

    /// Adds what provides `module`, and tells whether that is anything new. Less is added for a
    /// package of which other ids `play`.
    fn learn(&mut self, module: &str, plays: bool) -> bool {
        let staged = &self.staged;
        if plays && (staged.leaves_to_extra(module) || modules::tier(module) == Some(Tier::Large)) {
            return false;
        }
        let mut new = match self.provider(module) {
            Some((one, why)) => vec![(one.to_string(), why)],
            None if plays => Vec::new(),
            // It may be any of them, under another name.
            None => staged.listed.iter().map(|text| (text.clone(), LISTED.into())).collect(),
        };
        new.retain(|one| !self.learnt.contains(one));
        let is_new = !new.is_empty();
        self.learnt.append(&mut new);
        is_new
    }

    /// Adds what these failures would come to next, where their own causes have been mended.
    fn learn_ahead<'b>(&mut self, failed: impl IntoIterator<Item = &'b Broken>) {
        for broken in failed {
            let provider = broken.module.as_deref().and_then(|it| self.provider(it));
            if provider.is_some_and(|(one, why)| self.learnt.contains(&(one.to_string(), why))) {
                for module in &broken.ahead {
                    self.learn(module, true);
                }
            }
        }
    }

    /// What is known to provide `module`, and why the package lacks it.
    fn provider(&self, module: &str) -> Option<(Requirement, String)> {
        let staged = &self.staged;
        let listed = Vec::from_iter(staged.listed.iter().filter_map(|it| Requirement::parse(it)));
        let needs = |but: &str| format!("the package needs it, and {but}");
        let declared = staged.declared.iter().filter_map(|it| Requirement::parse(it));
        let spared = Vec::from_iter(declared.filter(|it| self.prunes && staged.can_spare(it)));
        let found = [
            (modules::among(&spared, module), "it does not play without it".into()),
            (modules::among(&listed, module), LISTED.into()),
            (modules::among(&staged.optional, module), needs("leaves it to an extra")),
            (modules::providers(module).first(), resolve::undeclared(module)),
            (
                modules::among(&staged.mentioned, module),
                needs("names it only outside its packaging"),
            ),
        ];
        found.into_iter().find_map(|(one, why)| Some((one?.clone(), why)))
    }

    /// Installs and probes.
    fn install(&mut self, pins: PythonPins, frontend: &Frontend) -> Result<Built, Broken> {
        let (request, site, python) = (self.request, self.uv.site, frontend.python);
        if self.staged.compiled_for.is_some_and(|minor| minor != python.minor) {
            self.staged = stage_on(request, python, self.uv)?;
        }
        let staged = &self.staged;
        site.progress
            .stage("Installing", format_args!("{} on Python {}", staged.name, pins.python));
        self.best.make_room()?;
        // Where dependencies have only been added, what the last probe compiled still holds.
        let is_extension = self.probed.last().is_some_and(|last| {
            last.python == pins.python
                && last.dependencies.iter().all(|it| pins.dependencies.contains(it))
        });
        let bytecode = self.out.join(BYTECODE);
        if !is_extension {
            optional(fs::remove_dir_all(&bytecode)).doing("remove", &bytecode)?;
        }
        fs::create_dir_all(&bytecode).doing("create", &bytecode)?;
        venv::create(&self.out.join(VENV), staged, &pins, &self.local, frontend)?;
        self.probed.push(pins.clone());

        site.progress.stage("Probing", &staged.name);
        let mut record = PythonRecord {
            era: pins.era,
            bridged: pins.era == Era::Gym
                && pins.dependencies.iter().any(|pin| pin.starts_with("gym==0.26.")),
            modules: staged.modules.clone(),
            substituted: pins.changes.iter().filter_map(dead_dependency).collect(),
            repairs: pins.repairs.clone(),
            reads: python.folders.clone(),
            ..PythonRecord::default()
        };
        if let OwnCode::Editable { root, .. } = request.code {
            record.reads.push(root.to_owned());
        }
        let mut probed = (request.trial)(record, site.log)?;
        for id in &mut probed.unplayed {
            // The worker names the extra of a release.
            let is_release = matches!(request.code, OwnCode::Release(_));
            let module = id.module.as_deref();
            let module = module.filter(|it| !(is_release && self.staged.leaves_to_extra(it)));
            if let Some((provider, _)) = module.and_then(|it| self.provider(it)) {
                id.remedy =
                    format!("pull it again with `--with {}`", shell_word(&provider.brief()));
            }
        }
        Ok(Built { name: staged.name.clone(), version: staged.version.clone(), pins, probed })
    }
}

/// Whether an id has played, or lacked only what its caller gives.
fn has_sound_id(built: &Built) -> bool {
    let probed = &built.probed;
    !probed.record.entries.is_empty() || probed.unplayed.iter().any(|it| it.needs.is_some())
}

fn dead_dependency(change: &DependencyChange) -> Option<String> {
    let DependencyChange::Substituted { declared, .. } = change else { return None };
    Some(Requirement::parse(declared)?.name)
}
