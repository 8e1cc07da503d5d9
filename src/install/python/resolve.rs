//! Turns what a package declares into pins, under one plan.

use std::collections::BTreeSet;

use super::direct::{self, Direct};
use super::files;
use super::interpreter::Interpreter;
use super::plan::{self, BRIDGE, BRIDGE_GYM, Plan, SUCCESSORS};
use super::requirement::{Requirement, not_one, parse_all};
use super::uv::{Runs, Uv};
use crate::package::python::{Change, Era, Pins};
use crate::package::request::BuildOptions;
use crate::{Error, ErrorKind, Result};

/// Tools that build source archives. Those of a package's own day are too old for uv to drive.
const BUILD_TOOLS: [&str; 9] = [
    "setuptools",
    "wheel",
    "setuptools-scm",
    "pip",
    "poetry-core",
    "flit-core",
    "hatchling",
    "cython",
    "swig",
];

/// What to resolve.
pub(super) struct Wants<'a> {
    pub plan: Plan,
    pub era: Era,
    /// The package's own name, which its dependencies may require in turn.
    pub name: &'a str,
    pub declared: &'a [String],
    /// The modules that must be there, if the table knows them.
    pub imports: &'a BTreeSet<String>,
    pub options: &'a BuildOptions,
    /// The user's folders and archives, already copied.
    pub local: &'a [Direct],
    /// Whether the package is from this machine.
    pub is_local: bool,
}

/// The input of one run of the resolver.
#[derive(Default)]
struct Problem {
    requirements: Vec<Requirement>,
    direct: Vec<Direct>,
    overrides: Vec<Requirement>,
    constraints: Vec<Requirement>,
    excluded: Vec<String>,
    changes: Vec<Change>,
}

pub(super) fn resolve(wants: &Wants, python: &Interpreter, uv: &Uv) -> Result<Pins> {
    let mut problem = Problem::new(wants, uv)?;
    let library = if wants.era == Era::Gym { "gym" } else { "gymnasium" };
    // A package that mentions the other library does so as a fallback, or for old callers.
    let mut modules: BTreeSet<_> = wants.imports.iter().map(String::as_str).collect();
    modules.retain(|module| !["gym", "gymnasium"].contains(module));
    modules.insert("numpy");
    if wants.imports.contains(library) && !problem.has(library) {
        problem.add(Requirement::known(library), "the package imports it without declaring it");
    }
    loop {
        let pins = problem.solve(wants.plan, python, uv)?;
        let has = |name: &str| pins.iter().any(|pin| pin.name == name);
        let before = problem.changes.len();
        for module in std::mem::take(&mut modules) {
            let providers = plan::providers(module);
            if !providers.is_empty() && !providers.iter().any(|provider| has(&provider.name)) {
                let reason = format!("the package imports {module} without declaring it");
                problem.add(providers[0].clone(), &reason);
            }
        }
        problem.substitute(wants, has);
        if problem.changes.len() == before {
            let mut dependencies: Vec<_> = pins.iter().map(ToString::to_string).collect();
            dependencies.extend(problem.direct.iter().filter_map(|direct| direct.pin.clone()));
            let changes =
                problem.changes.into_iter().map(|change| as_installed(change, &pins)).collect();
            return Ok(Pins {
                python: format!("3.{}", python.minor),
                era: wants.era,
                dependencies,
                changes,
                ..Pins::default()
            });
        }
    }
}

/// The change, naming the version that was chosen instead of the range that was asked for.
fn as_installed(mut change: Change, pins: &[Requirement]) -> Change {
    let (Change::Overridden { installed, .. }
    | Change::Substituted { installed, .. }
    | Change::Added { installed, .. }) = &mut change;
    let name = Requirement::parse(installed).unwrap_or_default().name;
    if let Some(pin) = pins.iter().find(|pin| pin.name == name) {
        *installed = pin.brief();
    }
    change
}

impl Problem {
    fn new(wants: &Wants, uv: &Uv) -> Result<Self> {
        let mut problem = Self {
            direct: wants.local.to_vec(),
            constraints: parse_all(&wants.options.constraints)?,
            excluded: vec![wants.name.to_owned()],
            ..Self::default()
        };
        let with = || wants.options.with.iter().filter(|text| !direct::is_local(text));
        let chosen: Vec<_> = with().filter_map(|text| Requirement::parse(text)).collect();
        let is_chosen = |name: &str| chosen.iter().any(|requirement| requirement.name == name);
        for text in wants.declared {
            let requirement = Requirement::parse(text);
            if direct::is_local(text) || (!wants.is_local && direct::is_local_git(text)) {
                let message = format!("the package requires `{text}`, a path outside it");
                return Err(Error::new(ErrorKind::UnsafePath, message));
            } else if direct::is_git(text)
                && !requirement.as_ref().is_some_and(|it| is_chosen(&it.name))
            {
                problem.direct.push(direct::git(text, uv)?);
            } else {
                let unread =
                    || not_one(text).with_kind(ErrorKind::Manifest).context("requirements.txt");
                problem.requirements.push(requirement.ok_or_else(unread)?);
            }
        }
        for text in with() {
            let requirement = Requirement::parse(text);
            if direct::is_git(text) {
                problem
                    .requirements
                    .retain(|it| requirement.as_ref().is_none_or(|own| own.name != it.name));
                problem.direct.push(direct::git(text, uv)?);
                continue;
            }
            let mut requirement = requirement.ok_or_else(|| not_one(text))?;
            let declared = problem.requirements.iter().filter(|it| it.name == requirement.name);
            requirement.extras.extend(declared.flat_map(|it| it.extras.clone()));
            if !requirement.versions.is_empty() {
                problem.overrides.push(requirement.clone());
            }
            problem.impose(requirement, "`--with` asked for it");
        }
        if wants.plan.bridges(wants.era) {
            for (text, reason) in BRIDGE {
                let requirement = Requirement::known(text);
                if is_chosen(&requirement.name) {
                    continue;
                }
                // As a mere bound, NumPy's lets the others fall back to versions that run on it.
                if text == BRIDGE_GYM || wants.plan == Plan::Loosened {
                    problem.overrides.push(requirement.clone());
                }
                problem.impose(requirement, reason);
            }
        } else if wants.plan.date().is_some() && !is_chosen("setuptools") && !wants.plan.is_exact()
        {
            problem.constraints.push(Requirement::known("setuptools<81"));
        }
        if wants.plan == Plan::Loosened {
            problem.loosen();
        }
        let declared: Vec<_> = problem.requirements.iter().map(|it| it.name.clone()).collect();
        problem.substitute(wants, |name| declared.iter().any(|it| it == name));
        Ok(problem)
    }

    fn has(&self, name: &str) -> bool {
        self.requirements.iter().any(|requirement| requirement.name == name)
    }

    /// Takes out what is required of `name`, and gives it for a report.
    fn withdraw(&mut self, name: &str) -> Option<Requirement> {
        self.requirements
            .extract_if(.., |requirement| requirement.name == name)
            .collect::<Vec<_>>()
            .into_iter()
            .next()
    }

    fn add(&mut self, requirement: Requirement, reason: &str) {
        self.changes.push(Change::Added { installed: requirement.brief(), reason: reason.into() });
        self.requirements.push(requirement);
    }

    /// Puts `requirement` in the place of whatever the package declares under that name.
    fn impose(&mut self, requirement: Requirement, reason: &str) {
        let Some(declared) = self.withdraw(&requirement.name) else {
            return self.add(requirement, reason);
        };
        if declared.versions != requirement.versions {
            let (declared, installed) = (declared.brief(), requirement.brief());
            self.changes.push(Change::Overridden { declared, installed, reason: reason.into() });
        }
        self.requirements.push(requirement);
    }

    /// Drops the upper bounds and pins that are the package's own.
    fn loosen(&mut self) {
        for requirement in &mut self.requirements {
            let Requirement { name, versions, .. } = &*requirement;
            let is_bound = versions.contains(['<', '~']) || versions.contains("==");
            let is_kept = self.overrides.iter().any(|kept| kept.name == *name);
            if is_bound && !is_kept && requirement.url().is_none() {
                let declared = requirement.brief();
                requirement.versions.clear();
                let installed = requirement.brief();
                let reason = "the package did not play with the versions that it declares".into();
                self.changes.push(Change::Overridden { declared, installed, reason });
            }
        }
    }

    /// Replaces each dead dependency that `is_needed`, unless the user asked for it or for exactness.
    fn substitute(&mut self, wants: &Wants, is_needed: impl Fn(&str) -> bool) {
        let chosen: Vec<_> =
            wants.options.with.iter().filter_map(|text| Requirement::parse(text)).collect();
        for successor in SUCCESSORS.iter().filter(|_| !wants.plan.is_exact()) {
            let dead = successor.dead;
            if (is_needed(dead) || self.has(dead))
                && !self.excluded.iter().any(|name| name == dead)
                && !chosen.iter().any(|requirement| requirement.name == dead)
            {
                let declared = self.withdraw(dead).map_or(dead.to_owned(), |it| it.brief());
                let (installed, reason) = (successor.heir.to_owned(), successor.note.to_owned());
                self.changes.push(Change::Substituted { declared, installed, reason });
                self.requirements.push(Requirement::known(successor.heir));
                self.excluded.push(dead.to_owned());
            }
        }
    }

    /// The versions for every platform. Wheels alone are tried first, since that runs no code.
    fn solve(&self, plan: Plan, python: &Interpreter, uv: &Uv) -> Result<Vec<Requirement>> {
        let file = |name: &str| uv.work().join(name);
        let direct = self.direct.iter().filter_map(|it| url::Url::from_file_path(&it.copy).ok());
        let named = self.requirements.iter().map(ToString::to_string);
        files::write_lines(&file("requirements.in"), named.chain(direct.map(String::from)))?;
        files::write_lines(&file("overrides.in"), &self.overrides)?;
        files::write_lines(&file("constraints.in"), &self.constraints)?;
        files::write_lines(
            &file("excludes.in"),
            self.excluded.iter().filter(|name| !name.is_empty()),
        )?;
        let build_constraints = plan::build_constraints(uv, plan.date())?;

        let compile = |runs: Runs, more: &[String]| {
            let mut compile = uv.command(&["pip", "compile", "requirements.in", "--quiet"]);
            compile.args(["--universal", "--fork-strategy", "fewest", "--no-sources"]);
            compile.args(["--no-header", "--no-annotate", "--overrides", "overrides.in"]);
            compile.args(["--constraints", "constraints.in", "--excludes", "excludes.in"]);
            compile
                .arg("--build-constraints")
                .arg(&build_constraints)
                .arg("--python")
                .arg(&python.program);
            compile.args(plan.date().map(|date| format!("--exclude-newer={date}"))).args(more);
            let lines = uv.run(compile, runs, python, None)?;
            let remote = lines.lines().filter(|line| !direct::is_local(line));
            Ok(remote.filter_map(Requirement::parse).collect::<Vec<_>>())
        };
        // Without source archives the resolver may settle for older versions, which is not exact.
        let is_by_name =
            self.direct.is_empty() && self.requirements.iter().all(|it| it.url().is_none());
        if is_by_name && !plan.is_exact() {
            match compile(Runs::NoStrangersCode, &wheels_only(&self.overrides)) {
                Err::<_, Error>(error) if error.kind() == ErrorKind::Resolution => {}
                outcome => return outcome,
            }
        }
        let exempt = BUILD_TOOLS.map(|tool| format!("--exclude-newer-package={tool}=2999-01-01"));
        let mut pins =
            compile(Runs::BuildScripts, if plan.date().is_some() { &exempt } else { &[] })?;
        // A tool that is also a dependency is held to the date like any other.
        for pin in pins
            .iter_mut()
            .filter(|pin| plan.date().is_some() && BUILD_TOOLS.contains(&pin.name.as_str()))
        {
            let own =
                self.requirements.iter().filter(|it| it.name == pin.name).map(ToString::to_string);
            files::write_lines(&file("requirements.in"), own.chain([pin.name.clone()]))?;
            let dated = compile(Runs::NoStrangersCode, &["--no-deps".into(), "--no-build".into()])?;
            pin.versions = dated.first().map_or(&pin.versions, |dated| &dated.versions).clone();
        }
        Ok(pins)
    }
}

/// The flags under which uv runs no stranger's code. The bridge's gym has no wheel, and is the one
/// source archive that envpull vouches for.
pub(super) fn wheels_only(exact: &[Requirement]) -> Vec<String> {
    let has_gym = exact.iter().any(|requirement| requirement.to_string() == BRIDGE_GYM);
    let flags = ["--only-binary=:all:"].into_iter().chain(has_gym.then_some("--no-binary=gym"));
    flags.map(str::to_owned).collect()
}
