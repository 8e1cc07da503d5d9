//! `pull`.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use envpull_fetch::{Fetcher, git};
use envpull_package::id::PartialId;
use envpull_package::lock::{Lock, Package};
use envpull_package::request::{BuildOptions, Request};
use envpull_package::source::Source;
use envpull_python::install;
use envpull_runtime::env::Recipe;
use envpull_sandbox::grants::Grants;

use super::{Change, Installer};
use crate::pull::transaction::Snapshot;
use crate::pull::{Plan, Probe, Pull};
use crate::{Error, ErrorKind, Result};

/// The flags of `envpull pull`.
#[derive(Clone, Debug, Default)]
pub struct PullOptions {
    build: BuildOptions,
    constraints: Option<PathBuf>,
    no_probe: bool,
    /// For a pull on the way to something else, where nobody could have said `--editable`.
    pub(crate) keeps_editable: bool,
    accept_changes: bool,
}

impl PullOptions {
    /// Gives every id of a Python package its source's owner.
    pub fn adopt(mut self, adopt: bool) -> Self {
        self.build.adopt = adopt;
        self
    }

    /// Follows a folder as it is edited.
    pub fn editable(mut self, editable: bool) -> Self {
        self.build.editable = editable;
        self
    }

    /// Whether a new build is played before it is registered, as it is by default.
    pub fn probe(mut self, probe: bool) -> Self {
        self.no_probe = !probe;
        self
    }

    /// Replaces an installed build even if an id then plays differently.
    pub fn accept_changes(mut self, accept: bool) -> Self {
        self.accept_changes = accept;
        self
    }

    /// Adds a requirement to a Python package, or overrides one of its own.
    pub fn with(mut self, requirement: impl Into<String>) -> Self {
        self.build.with.push(requirement.into());
        self
    }

    /// Gives `id` to an environment that a Python package does not register. `entry` is the
    /// `module:callable` that makes it. An id with no owner gets the source's.
    pub fn env(mut self, id: impl AsRef<str>, entry: impl AsRef<str>) -> Self {
        self.build.env.insert(id.as_ref().trim().into(), entry.as_ref().trim().into());
        self
    }

    /// Builds a Python package on this version of Python, such as `3.10`.
    pub fn python(mut self, version: impl Into<String>) -> Self {
        self.build.python = Some(version.into());
        self
    }

    /// Resolves a Python package's dependencies as on this date, such as `2021-03-01`.
    pub fn as_of(mut self, date: impl Into<String>) -> Self {
        self.build.as_of = Some(date.into());
        self
    }

    /// Holds a Python package's dependencies to the versions in a pip constraints file.
    pub fn constraints(mut self, file: impl Into<PathBuf>) -> Self {
        self.constraints = Some(file.into());
        self
    }
}

/// A source that was typed, as the registry would record it.
struct Asked {
    /// Without a reference.
    source: Source,
    request: Request,
    /// Whether the user gave options for its build, as opposed to an index.
    has_flags: bool,
    /// The id by which it was asked for, with no version of its package.
    bare_id: Option<PartialId>,
}

/// A package that was built but not registered.
pub(crate) struct Unregistered {
    pub(crate) package: Package,
    /// One for each of its ids. They keep gc from the build.
    pub(crate) recipes: Vec<Recipe>,
}

impl Installer {
    /// Fetches, builds, plays and registers a package and what it depends on.
    ///
    /// This runs the package's code. The changes list each package after its dependencies.
    pub fn pull(&self, source: &str) -> Result<Vec<Change>> {
        self.pull_with(&[source], &PullOptions::default())
    }

    /// Pulls several packages as one change.
    pub fn pull_with(
        &self,
        sources: &[impl AsRef<str>],
        options: &PullOptions,
    ) -> Result<Vec<Change>> {
        let mut pull = self.start();
        let mut ask = |typed: &str| self.ask(&git::locate(typed)?, options, &mut pull.fetcher);
        let asked = sources.iter().map(|typed| ask(typed.as_ref())).collect::<Result<Vec<_>>>()?;
        for (at, Asked { source, request, .. }) in asked.iter().enumerate() {
            if asked[..at]
                .iter()
                .any(|it| it.source.key() == source.key() && it.request != *request)
            {
                let message =
                    format!("{} is asked for twice, at different versions", source.name());
                return Err(Error::new(ErrorKind::Usage, message));
            }
        }
        let is_own = |it: &&Asked| options.build.editable && matches!(it.source, Source::Folder(_));
        let own =
            asked.iter().filter(is_own).map(|it| it.source.grant_key(self.registry.project()));
        self.job.store.check_format()?;
        Grants::owning(self.registry.home(), own.collect(), || {
            self.pull_asked(&pull, &asked, options)
        })
    }

    fn pull_asked(
        &self,
        pull: &Pull,
        asked: &[Asked],
        options: &PullOptions,
    ) -> Result<Vec<Change>> {
        let (plan, is_repeat) =
            (|state: &_| self.plan_pull(asked, options, state), Cell::new(false));
        let pulled = pull.apply(|state| {
            let plan = plan(state);
            is_repeat.set(plan.wanted.requested == state.lock.requested);
            Ok(plan)
        });
        match pulled {
            Err(error) if is_repeat.get() && is_unreachable(&error, asked) => {
                let (_, kept) = pull.apply(|state| {
                    let mut plan = plan(state);
                    plan.unlocked.clear();
                    Ok(plan)
                })?;
                self.job.progress.warn(format!("keeping what is installed: {}", error.message()));
                Ok(kept)
            }
            pulled => Ok(pulled?.1),
        }
    }

    fn ask(&self, source: &Source, options: &PullOptions, fetcher: &mut Fetcher) -> Result<Asked> {
        let mut build = options.build.clone();
        if let Some(file) = &options.constraints {
            build.constraints = install::read_constraints(file)?;
        }
        // A folder is named from here, and must be found again from anywhere.
        let locked = |path: &Path| {
            let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
            Source::Folder(path).as_locked(self.registry.project()).to_string()
        };
        build.with.iter_mut().for_each(|it| *it = install::with_path(it, locked));
        let has_flags = build.are_for_python();
        let bare_id = if let Source::Id(id, None) = source { Some(id.clone()) } else { None };
        let (source, published) = match source {
            Source::Id(id, reference) => {
                let (source, listed) = fetcher.indexes.package_for(id, reference.as_ref())?;
                build.adopt |= listed.adopt;
                build.with.splice(..0, listed.with);
                build.env = listed.env.into_iter().chain(build.env).collect();
                build.python = build.python.or(listed.python);
                build.as_of = build.as_of.or(listed.as_of);
                let has_releases = match source {
                    Source::Git(_) => true,
                    Source::Folder(_) | Source::Pypi(_) | Source::Id(..) => false,
                };
                (source, has_releases)
            }
            other => (other.as_locked(self.registry.project()), false),
        };
        let source = fetcher.use_address(source);
        let (source, Request { version, .. }) = Request::split(&source);
        let request = Request { version, published, options: build };
        request.source(&source.to_string()).map_err(|error| error.with_kind(ErrorKind::Usage))?;
        Ok(Asked { source, request, has_flags, bare_id })
    }

    fn plan_pull<'a>(
        &self,
        asked: &'a [Asked],
        options: &PullOptions,
        state: &Snapshot,
    ) -> Plan<'a> {
        let mut plan = Plan::keeping(state);
        plan.veto = Box::new(|lock| refuse_missing_ids(asked, lock));
        plan.accept_changes = options.accept_changes;
        plan.probe = match (options.no_probe, self.job.offline) {
            (true, _) => Probe::Never,
            (false, true) => Probe::NewBuilds,
            (false, false) => Probe::Always,
        };
        for Asked { source, request, has_flags, bare_id } in asked {
            let (key, mut request) = (source.key(), request.clone());
            let (locked, (named, earlier)) =
                (state.lock.package(&key), plan.take_request(&key).unzip());
            // A release is installed once, so a second extra must not take the first one's ids away.
            let source = source.with_extras(named.as_ref().map_or(&[][..], Source::extras));
            // Pulling again, as an error's remedy says to, must not undo the flags of the first time.
            let known = earlier.as_ref().map(|it| &it.options).or(locked.map(|it| &it.options));
            if let Some(known) = known.filter(|it| !has_flags && it.include(&request.options)) {
                request.options =
                    BuildOptions { editable: request.options.editable, ..known.clone() };
            }
            request.options.editable |=
                options.keeps_editable && known.is_some_and(|it| it.editable);
            // Naming no version does not take back the one that a project asks for.
            if request.version.is_none() && self.registry.project().is_some() {
                request.version = earlier.as_ref().and_then(|it| it.version.clone());
            }
            let is_exact = locked
                .zip(request.version.as_ref())
                .is_some_and(|(it, version)| it.is_exactly(version));
            // A project's lock holds until `update`. Elsewhere a branch or a range means its newest.
            let holds = earlier.as_ref() == Some(&request)
                && bare_id.as_ref().is_none_or(|id| has_id(&state.lock, id))
                && (self.registry.project().is_some() || self.job.offline);
            if source.is_folder() || !(is_exact || holds) {
                plan.unlock(&key);
            }
            plan.needed.insert(key);
            plan.wanted.requested.insert(source.to_string(), request);
        }
        plan
    }

    /// Builds a package and what it depends on, and leaves the registry as it is.
    pub(super) fn stage(
        &self,
        source: &Source,
        build: &BuildOptions,
        probe: bool,
    ) -> Result<Unregistered> {
        let options = &PullOptions { build: build.clone(), ..PullOptions::default().probe(probe) };
        let _activity = self.begin()?;
        // Apart from any project, whose lock is not to gain samples or lend its versions.
        let apart = Self { registry: self.registry.user_wide(), job: self.job.clone() };
        let mut pull = apart.start();
        let asked = [apart.ask(source, options, &mut pull.fetcher)?];
        let plan = apart.plan_pull(&asked, options, &Snapshot::default());
        let catalog = pull.run(&plan, &Lock::default())?.catalog;
        let package = catalog.lock.package(&asked[0].source.key());
        let package = package.expect("what was asked for was resolved").clone();
        let view = apart.registry.view(Some(&catalog));
        let recipes = package
            .ids
            .iter()
            .filter_map(|id| Some(view.find(id).transpose()?.map(|it| it.recipe)));
        Ok(Unregistered { recipes: recipes.collect::<Result<_>>()?, package })
    }

    /// Builds the editable package behind `id` again, if its working copy needs that.
    pub(crate) fn refresh_editable(&self, id: &str) -> Result<Vec<Change>> {
        let is_stale = |package: &&Package| {
            let build = || self.job.store.build(&package.build_name(self.registry.project()));
            package.options.editable
                && matches!(build(), Ok(Some(it)) if it.record.edited_file().is_some())
        };
        let keys: Vec<String> = match self.registry.find(id, &Default::default()) {
            Ok(found) => found.stale_package().map(Into::into).into_iter().collect(),
            // It may have just been added to a manifest.
            Err(_) => {
                let catalog = self.registry.catalog()?;
                catalog.lock.packages.iter().filter(is_stale).map(|it| it.source.key()).collect()
            }
        };
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let (_, changes) = self.start().apply(|state| {
            let mut plan = Plan::keeping(state);
            plan.unlocked.extend(keys.iter().cloned());
            plan.needed.extend(keys.iter().cloned());
            Ok(plan)
        })?;
        Ok(changes)
    }
}

fn has_id(lock: &Lock, typed: &PartialId) -> bool {
    lock.builds().flat_map(|package| &package.ids).any(|id| typed.matches(id))
}

/// Fails where the version that a project asks for lacks the very id that was pulled.
fn refuse_missing_ids(asked: &[Asked], lock: &Lock) -> Result<()> {
    for Asked { source, request, bare_id, .. } in asked {
        let is_it = |name: &str| name.parse().is_ok_and(|it: Source| it.key() == source.key());
        let kept =
            lock.requested.iter().find(|it| is_it(it.0)).and_then(|it| it.1.version.as_ref());
        if let (Some(id), Some(version), None) = (bare_id, kept, &request.version)
            && !has_id(lock, id)
        {
            let message =
                format!("the project asks for {} at {version}, which has no {id}", source.name());
            return Err(Error::new(ErrorKind::Resolution, message)
                .with_hint(format!("to allow any version, run `envpull pull '{id}@*'`")));
        }
    }
    Ok(())
}

/// Whether a source's server could not say what its newest version is.
fn is_unreachable(error: &Error, asked: &[Asked]) -> bool {
    use ErrorKind::{Authentication, Network, RepositoryNotFound};
    matches!(error.kind(), Network | Authentication | RepositoryNotFound)
        && !asked.iter().any(|it| it.source.is_folder())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Registry;

    #[test]
    fn a_second_pull_by_id_keeps_the_flags_of_the_first() {
        let home = tempfile::tempdir().unwrap();
        let installer = Installer::new(Registry::open(home.path()).unwrap()).offline(true);
        let mut state = Snapshot::default();
        let mut pull = |options: PullOptions| {
            let mut fetcher = Fetcher::new(&installer.job, None, install::named_repository);
            // The default index lists it with `adopt`.
            let id = "gym-anytrading/stocks-v0".parse().unwrap();
            let asked = installer.ask(&id, &options, &mut fetcher).unwrap();
            let wanted = installer.plan_pull(&[asked], &options, &state).wanted;
            state.wanted = wanted;
            state.wanted.requested.values().next().unwrap().options.clone()
        };
        let first = pull(PullOptions::default().with("six==1.15"));
        assert!(first.adopt && first.with.contains(&"six==1.15".into()));
        assert_eq!(pull(PullOptions::default()), first);
        assert!(!pull(PullOptions::default().python("3.10")).with.contains(&"six==1.15".into()));
    }
}
