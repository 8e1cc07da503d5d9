//! `check`: builds a package, or finds an installed one, and holds it against every rule.

use std::path::Path;
use std::process::Command;

use envpull_fetch::git;
use envpull_package::id::EnvId;
use envpull_package::request::BuildOptions;
use envpull_package::source::Source;
use envpull_runtime::check::{self, Finding, Report, Rule, Scrutiny};
use envpull_runtime::env::Recipe;

use crate::ops::Installer;
use crate::{ErrorKind, Result};

impl Installer {
    /// Plays an installed id, or every id of a source, against each [`Rule`].
    ///
    /// A folder, or a source that is not installed, is built and the registry stays as it is. A
    /// broken rule is no error here: ask the report for its [verdict](Report::verdict).
    pub fn check(&self, target: &str) -> Result<Report> {
        let (source, mut report) = (git::locate(target)?, Report::default());
        let recipes = self.recipes_of(&source).and_then(|recipes| {
            check::match_entries(&recipes)?;
            Ok(recipes)
        });
        let recipes = match recipes {
            Ok(recipes) => recipes,
            Err(error) => {
                let rule = match error.kind() {
                    ErrorKind::InvalidId | ErrorKind::WrongOwner => Rule::Naming,
                    ErrorKind::Manifest => Rule::Manifest,
                    _ => return Err(error),
                };
                report.findings.push(Finding::broken(None, rule, error));
                return Ok(report);
            }
        };
        let origin = if let Source::Folder(folder) = &source { Upstream::of(folder) } else { None };
        for recipe in recipes {
            let (id, progress) = (&recipe.spec.id, &self.job.progress);
            progress.check_interrupt()?;
            progress.stage("Checking", id);
            recipe.program.confinement.warn_if_unenforced(progress);
            report.findings.extend(origin.as_ref().and_then(|origin| origin.objection_to(id)));
            report.findings.extend(check::conformance(&recipe));
            report.ids.push(id.clone());
        }
        Ok(report)
    }

    /// Plays two installed ids on the same seeds and actions, and reports their first difference.
    pub fn check_against(&self, id: &str, other: &str, how: Scrutiny) -> Result<Report> {
        let (port, original) = (self.registry().recipe(id)?, self.registry().recipe(other)?);
        let progress = &self.job.progress;
        progress.stage("Checking", format_args!("{} against {}", port.spec.id, original.spec.id));
        for recipe in [&port, &original] {
            recipe.program.confinement.warn_if_unenforced(progress);
        }
        let mut report = Report::default();
        report.findings.extend(check::against(&port, &original, how, progress)?);
        report.ids.push(port.spec.id);
        Ok(report)
    }

    fn recipes_of(&self, source: &Source) -> Result<Vec<Recipe>> {
        use ErrorKind::{MissingModule, MissingTool, Panic, Probe, Timeout};
        let registry = self.registry();
        if let Source::Id(id, _) = source {
            return Ok(vec![registry.recipe(&id.to_string())?]);
        }
        // What is installed was pulled with the options that it needs, such as `--adopt`.
        let catalog = registry.catalog()?;
        let is_wanted = !matches!(source, Source::Folder(_)) && source.reference().is_none();
        match catalog.lock.package(&source.key()).filter(|_| is_wanted) {
            Some(package) => {
                package.ids.iter().map(|id| registry.recipe(&id.to_string())).collect()
            }
            None => {
                // The probe learns which Python environments may share a process, as they will once
                // pulled. Where it fails, the rules say more about why.
                let stage = |probe| self.stage(source, &BuildOptions::default(), probe);
                let staged = stage(true).or_else(|error| match error.kind() {
                    Probe | Panic | Timeout | MissingModule | MissingTool => stage(false),
                    _ => Err(error),
                });
                Ok(staged?.recipes)
            }
        }
    }
}

/// Where the repository around a folder will be pulled from. A folder has no owner, but this does.
struct Upstream {
    source: Source,
    /// Otherwise the folder may be an example or an experiment, never meant to be pulled from there.
    is_whole_repository: bool,
}

impl Upstream {
    fn of(folder: &Path) -> Option<Self> {
        // From the configuration, because asking for the remote would apply this user's rewrites.
        let mut git = Command::new("git");
        git.args(["config", "--get", "remote.origin.url"]).current_dir(folder);
        let url = String::from_utf8(git.output().ok()?.stdout).ok()?;
        let is_whole_repository = folder.join(".git").exists();
        Some(Self { source: url.trim().parse().ok()?, is_whole_repository })
    }

    fn objection_to(&self, id: &str) -> Option<Finding> {
        let (parsed, owner) = (id.parse::<EnvId>().ok()?, self.source.owner()?);
        let right = parsed.with_owner(&owner).ok().filter(|_| !parsed.has_owner(&owner))?;
        let origin = self.source.name();
        let message = format!("to be pulled from {origin}, its origin, it must be {right}");
        let mut finding = Finding::broken(Some(id), Rule::Naming, message);
        finding.is_broken = self.is_whole_repository;
        Some(finding)
    }
}
