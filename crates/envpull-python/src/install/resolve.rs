//! Turns what a package declares into pins, under one plan.

use std::collections::BTreeSet;

use envpull_base::{ErrorKind, Result};
use envpull_package::python::{Change, Era, Pins};
use envpull_package::request::BuildOptions;

use super::direct;
use super::frontend::{Frontend, ResolverInput};
use super::plan::{self, BRIDGE, BRIDGE_GYM, DependencyPlan, SUCCESSORS};
use super::requirement::{Constraint, Requirement, not_one};

/// What to resolve.
pub(super) struct Wants<'a> {
    pub plan: DependencyPlan,
    pub era: Era,
    /// The package's own name, which its dependencies may require in turn.
    pub name: &'a str,
    pub declared: &'a [String],
    /// The modules that must be there, if the table knows them.
    pub imports: &'a BTreeSet<String>,
    pub options: &'a BuildOptions,
    /// The user's folders and archives, already copied.
    pub local: &'a [String],
    /// Whether the package is from this machine.
    pub is_local: bool,
}

/// The input of one run of the resolver.
#[derive(Default)]
struct Problem {
    requirements: Vec<Requirement>,
    /// Addresses that come without a name.
    unnamed: Vec<String>,
    overrides: Vec<Requirement>,
    constraints: Vec<Requirement>,
    excluded: Vec<String>,
    changes: Vec<Change>,
}

pub(super) fn resolve(wants: &Wants, frontend: &Frontend) -> Result<Pins> {
    let mut problem = Problem::new(wants)?;
    let library = if wants.era == Era::Gym { "gym" } else { "gymnasium" };
    // A package that mentions the other library does so as a fallback, or for old callers.
    let mut modules: BTreeSet<_> = wants.imports.iter().map(String::as_str).collect();
    modules.retain(|module| !["gym", "gymnasium"].contains(module));
    modules.insert("numpy");
    if wants.imports.contains(library) && !problem.has(library) {
        problem.add(Requirement::known(library), "the package imports it without declaring it");
    }
    loop {
        let pins = problem.solve(wants.plan, frontend)?;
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
            let pins: Vec<_> = pins.iter().filter_map(|pin| frontend.as_locked(pin)).collect();
            let dependencies = pins.iter().map(ToString::to_string).collect();
            let changes =
                problem.changes.into_iter().map(|change| as_installed(change, &pins)).collect();
            return Ok(Pins {
                python: format!("3.{}", frontend.python.minor),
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
    fn new(wants: &Wants) -> Result<Self> {
        let mut problem = Self {
            unnamed: wants.local.to_vec(),
            constraints: Constraint::bounds(&wants.options.constraints)?,
            excluded: vec![wants.name.to_owned()],
            ..Self::default()
        };
        let with = || wants.options.with.iter().filter(|text| !direct::is_local(text));
        let chosen: Vec<_> = with().filter_map(|text| Requirement::parse(text)).collect();
        let is_chosen = |name: &str| chosen.iter().any(|requirement| requirement.name == name);
        for text in wants.declared {
            if !(wants.is_local && direct::is_local_git(text)) {
                direct::refuse_local(text, "the package")?;
            }
            match Requirement::parse(text) {
                Some(requirement) => problem.requirements.push(requirement),
                None if direct::is_git(text) => problem.unnamed.push(text.clone()),
                None => {
                    let error = not_one(text).with_kind(ErrorKind::Manifest);
                    return Err(error.context("requirements.txt"));
                }
            }
        }
        for text in with() {
            let requirement = Requirement::parse(text);
            if requirement.is_none() && direct::is_git(text) {
                problem.unnamed.push(text.clone());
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
                if text == BRIDGE_GYM || wants.plan == DependencyPlan::Loosened {
                    problem.overrides.push(requirement.clone());
                }
                problem.impose(requirement, reason);
            }
        } else if wants.plan.date().is_some() && !is_chosen("setuptools") && !wants.plan.is_exact()
        {
            problem.constraints.push(Requirement::known("setuptools<81"));
        }
        if wants.plan == DependencyPlan::Loosened {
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

    /// The versions for every platform. Versions with wheels are tried first.
    fn solve(&self, plan: DependencyPlan, frontend: &Frontend) -> Result<Vec<Requirement>> {
        let named = self.requirements.iter().map(ToString::to_string);
        let requirements = &Vec::from_iter(named.chain(self.unnamed.clone()));
        let excluded = frontend.uv.list(self.excluded.iter().filter(|name| !name.is_empty()))?;
        let mut flags = vec!["--universal".to_owned(), "--fork-strategy=fewest".to_owned()];
        flags.push(format!("--excludes={excluded}"));
        flags.extend(plan.date().map(|date| format!("--exclude-newer={date}")));
        let (overrides, constraints) = (&self.overrides, &self.constraints);
        let compile = |flags: &[String]| {
            frontend.resolve(&ResolverInput { requirements, overrides, constraints, flags })
        };
        // Without source archives the resolver may settle for older versions, which is not exact.
        let is_by_name =
            self.unnamed.is_empty() && self.requirements.iter().all(|it| it.url().is_none());
        if is_by_name && !plan.is_exact() {
            let mut flags = [&flags[..], &["--only-binary=:all:".into()]].concat();
            // The bridge's gym has no wheel.
            if overrides.iter().any(|requirement| requirement.to_string() == BRIDGE_GYM) {
                flags.push("--no-binary=gym".into());
            }
            match compile(&flags) {
                Err(error)
                    if [ErrorKind::Resolution, ErrorKind::Offline].contains(&error.kind()) => {}
                outcome => return outcome,
            }
        }
        compile(&flags)
    }
}
