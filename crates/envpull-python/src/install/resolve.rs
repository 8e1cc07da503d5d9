//! Turns what a package declares into pins, under one plan.

use std::collections::BTreeSet;

use envpull_base::{ErrorKind, Result};
use envpull_package::python::{DependencyChange, Era, PythonPins};
use envpull_package::request::BuildOptions;

use super::frontend::{Frontend, ResolverInput};
use super::modules::{self, Tier};
use super::plan::{BRIDGE, BRIDGE_GYM, DependencyPlan, SUCCESSORS};
use super::requirement::{Constraint, Requirement, not_one};
use super::stage::Staged;
use super::wheels::{Choice, Chooser, ONLY_WHEELS, if_met};
use super::{direct, listing};

/// What the worker or a repair uses, whatever the package imports.
const ALWAYS: [&str; 4] = ["gym", "gymnasium", "numpy", "setuptools"];

/// What to resolve.
pub(super) struct Wants<'a> {
    pub plan: DependencyPlan,
    pub era: Era,
    pub staged: &'a Staged,
    /// What failed imports have shown that it needs, each with its reason.
    pub learnt: &'a [(String, String)],
    /// The distributions that did not build, by name.
    pub unbuilt: &'a [String],
    /// The minor versions of Python that may be taken for their wheels, newest first.
    pub older: &'a [u32],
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
    changes: Vec<DependencyChange>,
}

pub(super) fn resolve(wants: &Wants, frontend: &Frontend) -> Result<Choice<PythonPins>> {
    let (mut problem, staged) = (Problem::new(wants)?, wants.staged);
    let library = if wants.era == Era::Gym { "gym" } else { "gymnasium" };
    if staged.imports.contains(library) && !problem.has(library) && staged.name != library {
        problem.add(Requirement::known(library), "the package imports it without declaring it");
    }
    match wants.plan {
        DependencyPlan::Lowest => problem.lower(wants, frontend)?,
        plan if plan.prunes() => problem.prune(wants, frontend)?,
        _ => {}
    }
    // A package that mentions the other library mostly does so as a fallback, or for old callers.
    let is_eager = |module: &&str| {
        modules::tier(module) == Some(Tier::Eager)
            && !["gym", "gymnasium"].contains(module)
            && !staged.leaves_to_extra(module)
    };
    let imports = if wants.plan.prunes() { &staged.core_imports } else { &staged.imports };
    let mut eager: BTreeSet<_> = imports.iter().map(String::as_str).filter(is_eager).collect();
    eager.insert("numpy");
    let here = loop {
        let pins = match problem.solve_here(wants, frontend)? {
            Choice::Here(pins) => pins,
            Choice::OlderPython(minor) => return Ok(Choice::OlderPython(minor)),
        };
        let before = problem.changes.len();
        for module in std::mem::take(&mut eager) {
            if modules::among(&pins, module).is_none() {
                // Choosing that extra later must not swap one provider for another.
                let named = modules::among(&staged.optional, module);
                let provider = named.unwrap_or(&modules::providers(module)[0]);
                problem.add(provider.clone(), &undeclared(module));
            }
        }
        problem.substitute(wants, |name| pins.iter().any(|pin| pin.name == name));
        if problem.changes.len() == before {
            break pins;
        }
    };
    let pins = problem.solve_everywhere(&here, wants.plan, frontend)?;
    let pins: Vec<_> = pins.iter().filter_map(|pin| frontend.as_locked(pin)).collect();
    Ok(Choice::Here(PythonPins {
        python: format!("3.{}", frontend.python.minor),
        era: wants.era,
        dependencies: pins.iter().map(ToString::to_string).collect(),
        changes: problem.changes.into_iter().map(|change| as_installed(change, &pins)).collect(),
        ..PythonPins::default()
    }))
}

/// Why the provider of `module` was added.
pub(super) fn undeclared(module: &str) -> String {
    format!("the package imports {module} without declaring it")
}

/// The change, naming the version that was chosen instead of the range that was asked for.
fn as_installed(mut change: DependencyChange, pins: &[Requirement]) -> DependencyChange {
    let (DependencyChange::Overridden { installed, .. }
    | DependencyChange::Substituted { installed, .. }
    | DependencyChange::Added { installed, .. }) = &mut change;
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
            excluded: vec![wants.staged.name.clone()],
            ..Self::default()
        };
        let with = || wants.options.with.iter().filter(|text| !direct::is_local(text));
        let chosen: Vec<_> = with().filter_map(|text| Requirement::parse(text)).collect();
        let is_chosen = |name: &str| chosen.iter().any(|requirement| requirement.name == name);
        for (text, reason) in wants.learnt {
            problem
                .changes
                .push(DependencyChange::Added { installed: text.clone(), reason: reason.clone() });
        }
        for text in wants.staged.declared.iter().chain(wants.learnt.iter().map(|it| &it.0)) {
            if !(wants.is_local && direct::is_local_git(text)) {
                direct::refuse_local(text, "the package")?;
            }
            // conda writes `name=1.2`, and its names are not PyPI's.
            let is_pips =
                |it: &Requirement| !it.versions.starts_with('=') || it.versions.starts_with("==");
            match Requirement::parse(text).filter(is_pips) {
                Some(requirement) => problem.requirements.push(requirement),
                None if direct::is_git(text) => problem.unnamed.push(text.clone()),
                None if wants.plan.prunes() => problem.leave_out(text, "is not a requirement"),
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
                if text == BRIDGE_GYM || wants.plan.loosens() {
                    problem.overrides.push(requirement.clone());
                }
                problem.impose(requirement, reason);
            }
        } else if !is_chosen("setuptools")
            && (wants.plan.is_long_shot() || matches!(wants.plan, DependencyPlan::OfItsDay(_)))
        {
            problem.constraints.push(Requirement::known("setuptools<81"));
        }
        if let DependencyPlan::Earlier(vintage) = wants.plan {
            let bounds = vintage.bounds.map(Requirement::known).into_iter();
            bounds.filter(|it| !is_chosen(&it.name)).for_each(|it| problem.hold_back(it));
        }
        if wants.plan.loosens() {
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
        self.changes.push(DependencyChange::Added {
            installed: requirement.brief(),
            reason: reason.into(),
        });
        self.requirements.push(requirement);
    }

    /// Puts `requirement` in the place of whatever the package declares under that name.
    fn impose(&mut self, requirement: Requirement, reason: &str) {
        let Some(declared) = self.withdraw(&requirement.name) else {
            return self.add(requirement, reason);
        };
        if declared.versions != requirement.versions {
            let (declared, installed) = (declared.brief(), requirement.brief());
            self.changes.push(DependencyChange::Overridden {
                declared,
                installed,
                reason: reason.into(),
            });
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
                self.changes.push(DependencyChange::Overridden { declared, installed, reason });
            }
        }
    }

    /// Keeps a distribution below what the package allows.
    fn hold_back(&mut self, bound: Requirement) {
        let declared = self.requirements.iter().find(|it| it.name == bound.name);
        let declared = declared.map_or(bound.name.clone(), Requirement::brief);
        if !declared.contains("==") {
            let reason = "the package did not play with later versions".into();
            self.changes.push(DependencyChange::Overridden {
                declared,
                installed: bound.brief(),
                reason,
            });
        }
        self.constraints.push(bound);
    }

    /// Takes the lowest version with a wheel of whatever has a lower bound.
    fn lower(&mut self, wants: &Wants, frontend: &Frontend) -> Result<()> {
        let bounded = wants.staged.lower_bounds();
        // What was compiled before NumPy 2 does not say that it cannot run on it.
        let numpy = bounded.iter().find(|it| it.name == "numpy");
        if !numpy.is_some_and(|it| it.versions.contains("=2") && !it.versions.contains("=1")) {
            self.constraints.push(Requirement::known("numpy<2"));
        }
        let mut flags = ONLY_WHEELS.map(String::from).to_vec();
        flags.push("--resolution=lowest-direct".into());
        let requirements = &Vec::from_iter(bounded.iter().map(ToString::to_string));
        let input = ResolverInput { requirements, ..ResolverInput::default() };
        let (constraints, flags) = (&self.constraints.clone(), &flags);
        for pin in frontend.resolve(&ResolverInput { constraints, flags, ..input })? {
            let is_chosen = self.overrides.iter().any(|it| it.name == pin.name);
            if bounded.iter().any(|it| it.name == pin.name) && !is_chosen {
                self.hold_back(Requirement { marker: None, ..pin });
            }
        }
        Ok(())
    }

    /// Makes mere bounds of what only its agents and tools need.
    fn spare(&mut self, wants: &Wants) {
        let learnt = wants.learnt.iter().map(|it| &it.0);
        let kept = wants.options.with.iter().chain(learnt).filter_map(|it| Requirement::parse(it));
        let kept = Vec::from_iter(kept.map(|it| it.name));
        let is_spare = |it: &mut Requirement| {
            !(kept.contains(&it.name) || ALWAYS.contains(&&*it.name)) && wants.staged.can_spare(it)
        };
        let spared = Vec::from_iter(self.requirements.extract_if(.., is_spare));
        spared.iter().for_each(|it| self.forget(&it.name));
        if !spared.is_empty() {
            self.changes.push(DependencyChange::Overridden {
                declared: Vec::from_iter(spared.iter().map(|it| &*it.name)).join(", "),
                installed: "nothing".into(),
                reason: "not all that it declares can be installed, and it plays without".into(),
            });
        }
        let released = spared.into_iter().filter(|it| it.url().is_none());
        self.constraints.extend(released.map(|it| Requirement { extras: Vec::new(), ..it }));
    }

    /// Takes back what has been reported of a distribution that is not installed after all.
    fn forget(&mut self, name: &str) {
        let is_it = |text: &str| Requirement::parse(text).is_some_and(|it| it.name == name);
        self.changes.retain(|change| match change {
            DependencyChange::Overridden { installed, .. }
            | DependencyChange::Substituted { installed, .. }
            | DependencyChange::Added { installed, .. } => !is_it(installed),
        });
    }

    /// Leaves out what can be spared, what the registry lacks and what did not build, unless the
    /// user asked for it.
    fn prune(&mut self, wants: &Wants, frontend: &Frontend) -> Result<()> {
        self.spare(wants);
        let mut lost: Vec<_> =
            wants.unbuilt.iter().map(|it| (it.clone(), "does not build")).collect();
        let mut named = self.requirements.clone();
        named.retain(|it| it.url().is_none());
        // A version that this Python lacks is a reason for another Python, or another version.
        named.iter_mut().for_each(|it| it.versions.clear());
        let is_listed = |some: &[Requirement]| {
            if_met(listing::list(some, &[], frontend.python, frontend.uv)).map(|it| it.is_some())
        };
        let mut waiting = vec![&named[..]];
        while let Some(some) = waiting.pop() {
            match some {
                _ if is_listed(some)? => {}
                [one] => lost.push((one.name.clone(), "has no release for this machine")),
                _ => waiting.extend(some.chunks(some.len().div_ceil(2))),
            }
        }
        let chosen =
            Vec::from_iter(wants.options.with.iter().filter_map(|it| Requirement::parse(it)));
        for (name, why) in lost.into_iter().filter(|it| !chosen.iter().any(|one| one.name == it.0))
        {
            self.withdraw(&name);
            self.forget(&name);
            let link = wants.staged.links.iter().find(|it| it.name == name);
            if let Some(link) = link.filter(|_| !wants.unbuilt.contains(&name)) {
                self.add(link.clone(), &format!("it {why}, and setup.py links to its repository"));
                continue;
            }
            self.leave_out(&name, why);
            self.excluded.push(name);
        }
        Ok(())
    }

    fn leave_out(&mut self, declared: &str, why: &str) {
        self.changes.push(DependencyChange::Overridden {
            declared: declared.into(),
            installed: "nothing".into(),
            reason: format!("it {why}, so whatever imports it fails"),
        });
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
                self.changes.push(DependencyChange::Substituted { declared, installed, reason });
                self.requirements.push(Requirement::known(successor.heir));
                self.excluded.push(dead.to_owned());
            }
        }
    }

    /// The versions for this machine.
    fn solve_here(&self, wants: &Wants, frontend: &Frontend) -> Result<Choice<Vec<Requirement>>> {
        let Frontend { python, uv, .. } = *frontend;
        // Without source archives the resolver may settle for older versions, which is not exact.
        let may_settle = !wants.plan.is_exact()
            && self.unnamed.is_empty()
            && self.requirements.iter().all(|it| it.url().is_none());
        let resolve = &|flags: &[String], more: &[Requirement]| {
            self.compile(wants.plan, flags, more, frontend)
        };
        Chooser { python, uv, older: wants.older, may_settle, resolve }.choose()
    }

    /// The versions for every platform, which as far as possible are those for `here`.
    fn solve_everywhere(
        &self,
        here: &[Requirement],
        plan: DependencyPlan,
        frontend: &Frontend,
    ) -> Result<Vec<Requirement>> {
        let universal = ["--universal", "--fork-strategy=fewest"].map(String::from);
        let held = |marker: Option<String>| -> Vec<_> {
            let released = here.iter().filter(|pin| pin.url().is_none());
            released.map(|pin| Requirement { marker: marker.clone(), ..pin.clone() }).collect()
        };
        let platform = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
        let minor = frontend.python.minor;
        let like_this = format!("python_version == '3.{minor}' and sys_platform == '{platform}'");
        for constraints in [held(None), held(Some(like_this))] {
            if let Some(pins) = if_met(self.compile(plan, &universal, &constraints, frontend))? {
                return Ok(pins);
            }
        }
        self.compile(plan, &universal, &[], frontend)
    }

    fn compile(
        &self,
        plan: DependencyPlan,
        flags: &[String],
        more_constraints: &[Requirement],
        frontend: &Frontend,
    ) -> Result<Vec<Requirement>> {
        let named = self.requirements.iter().map(ToString::to_string);
        let requirements = &Vec::from_iter(named.chain(self.unnamed.clone()));
        let excluded = frontend.uv.list(self.excluded.iter().filter(|name| !name.is_empty()))?;
        let mut flags = [flags, &[format!("--excludes={excluded}")]].concat();
        flags.extend(plan.date().map(|date| format!("--exclude-newer={date}")));
        if plan.date().is_some() && !plan.is_exact() {
            // The release that can stand in may be younger than the package.
            let heirs = SUCCESSORS.iter().map(|it| Requirement::known(it.heir));
            let bounded = heirs.filter(|heir| !heir.versions.is_empty());
            let names = BTreeSet::from_iter(
                bounded.filter(|it| self.requirements.contains(it)).map(|it| it.name),
            );
            flags.extend(names.iter().map(|name| format!("--exclude-newer-package={name}=false")));
        }
        let (overrides, flags) = (&self.overrides, &flags);
        let constraints = &[&self.constraints, more_constraints].concat();
        frontend.resolve(&ResolverInput { requirements, overrides, constraints, flags })
    }
}
