//! Follows an id through its bases to the code that plays it.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;

use envpull_base::text::digest;
use envpull_package::definition::Definition;
use envpull_package::id::EnvId;
use envpull_package::lock::{Holder, Package};
use envpull_package::request::shell_word;
use envpull_python::Launch;
use envpull_runtime::backend::{Code, Program};
use envpull_runtime::env::Recipe;
use envpull_sandbox::Confinement;
use envpull_store::Build;

use super::catalog::{Catalog, MAX_BASES};
use super::holdings::Holdings;
use super::located::{Located, Provenance};
use crate::{Error, ErrorKind, Kind, Result, Spec};

/// A registry as it is now, or as it would be with another lock.
pub(crate) struct View<'a> {
    registry: &'a Holdings,
    catalog: Option<&'a Catalog>,
    /// Only the last build stays open, because each holds a descriptor.
    last: RefCell<Option<(String, Arc<Build>)>>,
}

impl<'a> View<'a> {
    pub(super) fn new(registry: &'a Holdings, catalog: Option<&'a Catalog>) -> Self {
        Self { registry, catalog, last: RefCell::default() }
    }

    pub(crate) fn find(&self, id: &EnvId) -> Result<Option<Located>> {
        self.follow(id, &[])
    }

    /// Finds one of the ids of `build`, which need not be in the store yet.
    pub(crate) fn find_in(
        &self,
        package: &Package,
        build: &Arc<Build>,
        id: &EnvId,
    ) -> Result<Located> {
        self.follow_in(package, build, id, &[])
    }

    /// `path` holds the ids whose bases led here.
    fn follow(&self, id: &EnvId, path: &[&EnvId]) -> Result<Option<Located>> {
        if let Some(recipe) = self.registry.built_in(id) {
            return Ok(Some(Located { recipe, origin: None }));
        }
        let read;
        let catalog = match self.catalog {
            Some(catalog) => catalog,
            None => {
                read = self.registry.catalog_for(id)?;
                &read
            }
        };
        let follow = |holder| match holder {
            Holder::Package(package) => self.follow_in(package, &self.build(package)?, id, path),
            Holder::Derived(definition) => {
                let mut found = self.follow_base(definition, None, path)?;
                let spec = &mut found.recipe.spec;
                let commands = spec.pull_command.take().into_iter().chain([definition.command()]);
                spec.pull_command = Some(commands.collect::<Vec<_>>().join(" && "));
                Ok(found)
            }
        };
        catalog.holder(id).map(follow).transpose()
    }

    fn follow_in(
        &self,
        package: &Package,
        build: &Arc<Build>,
        id: &EnvId,
        path: &[&EnvId],
    ) -> Result<Located> {
        let definition = build.record.definition(id).ok_or_else(|| {
            let message = format!("{} lists {id}, which {package} does not have", self.registry);
            Error::new(ErrorKind::Lock, message).with_hint("run `envpull sync`")
        })?;
        if definition.base.is_some() {
            let mut found = self.follow_base(definition, Some((package, build)), path)?;
            self.describe(package, &mut found.recipe.spec);
            return Ok(found);
        }
        let mut name = package.build_name(self.registry.project());
        if package.options.editable {
            name = digest(name + &build.record.content)[..32].into();
        }
        let mut spec = Spec::default();
        (spec.kind, spec.build) = (build.record.kind, name);
        definition.apply_to(&mut spec);
        self.describe(package, &mut spec);
        let (id, remedy) = (spec.id.clone(), self.remedy(package));
        let (key, folder) = (package.source.key(), self.working_copy(package));
        let origin =
            Provenance { build: build.clone(), package: key, working_copy: folder, id, remedy };
        let recipe = Recipe { spec, program: self.program(package, build) };
        Ok(Located { recipe, origin: Some(origin) }.with_obstacle())
    }

    /// A base in the same build comes first, so that a retained id keeps the code that it had.
    fn follow_base(
        &self,
        definition: &Definition,
        home: Option<(&Package, &Arc<Build>)>,
        path: &[&EnvId],
    ) -> Result<Located> {
        let (id, base): (EnvId, EnvId) =
            (definition.id.parse()?, definition.base.as_deref().unwrap_or_default().parse()?);
        let path = [path, &[&id]].concat();
        if path.contains(&&base) {
            let circle: Vec<_> = path.iter().map(ToString::to_string).collect();
            let message = format!("bases lead in a circle: {} -> {base}", circle.join(" -> "));
            return Err(Error::new(ErrorKind::Cycle, message));
        }
        if path.len() > MAX_BASES {
            let message = format!("{} has more than the limit of {MAX_BASES} bases", path[0]);
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let mut found = match home.filter(|(_, build)| build.record.definition(&base).is_some()) {
            Some((package, build)) => self.follow_in(package, build, &base, &path)?,
            None => self.follow(&base, &path)?.ok_or_else(|| {
                let message = format!("the base of {id}, {base}, is not in {}", self.registry);
                Error::new(ErrorKind::NotInstalled, message)
                    .with_hint("a package that holds a base belongs under [dependencies]")
            })?,
        };
        let spec = &mut found.recipe.spec;
        definition.apply_to(spec);
        spec.kind = Kind::Derived;
        let settings = serde_json::to_string(definition).expect("a definition is plain data");
        spec.build = digest(format!("{}{settings}", spec.build))[..32].into();
        Ok(found.with_obstacle())
    }

    pub(super) fn build(&self, package: &Package) -> Result<Arc<Build>> {
        let name = package.build_name(self.registry.project());
        if let Some((_, build)) = self.last.borrow().as_ref().filter(|last| last.0 == name) {
            return Ok(build.clone());
        }
        let missing = || {
            let kind = match self.registry.project() {
                Some(_) => ErrorKind::NotInstalled,
                None => ErrorKind::DamagedStore,
            };
            let home = self.registry.home().display();
            Error::new(kind, format!("the build {name} of {package} is not in the store in {home}"))
        };
        let staged = self.catalog.and_then(|catalog| catalog.staged.get(&name)).cloned();
        let stored = || self.registry.store.build(&name)?.ok_or_else(missing);
        let build = staged.map_or_else(stored, Ok);
        let build = Arc::new(build.map_err(|error| error.with_hint(self.remedy(package)))?);
        *self.last.borrow_mut() = Some((name, build.clone()));
        Ok(build)
    }

    fn working_copy(&self, package: &Package) -> Option<PathBuf> {
        package.options.editable.then(|| package.source.folder(self.registry.project()))?
    }

    pub(super) fn program(&self, package: &Package, build: &Build) -> Program {
        let project = self.registry.project();
        let working_copy = self.working_copy(package);
        let mut confinement =
            Confinement::for_package(self.registry.home(), package.source.grant_key(project))
                .playing(working_copy.is_some());
        confinement = working_copy.iter().fold(confinement.read(&build.folder), Confinement::read);
        let code = match &build.record.python {
            Some(record) => {
                let launch = Launch::new(&build.folder, record.clone());
                confinement = launch.reads().fold(confinement, Confinement::read);
                Code::Interpreted(Arc::new(launch))
            }
            None => Code::Plugin(build.folder.join(build.record.library.as_deref().unwrap_or(""))),
        };
        let assets = working_copy.unwrap_or_else(|| build.folder.join(Build::ASSETS));
        let assets = build.record.has_assets.then_some(assets);
        Program { code, assets, confinement, lease: build.lease.clone() }
    }

    /// What a lock alone says about an id.
    pub(super) fn outline(&self, id: &EnvId, holder: Holder) -> Spec {
        let mut spec = Spec::default();
        (spec.id, spec.kind) = (id.to_string(), Kind::Derived);
        match holder {
            Holder::Derived(definition) => definition.apply_to(&mut spec),
            Holder::Package(package) => {
                spec.kind =
                    if package.bases.contains_key(id) { Kind::Derived } else { package.kind };
                self.describe(package, &mut spec);
            }
        }
        spec
    }

    fn describe(&self, package: &Package, spec: &mut Spec) {
        spec.source = Some(package.source.name());
        spec.version = package.version.clone();
        spec.commit = package.commit.as_ref().map(ToString::to_string);
        let source = shell_word(&package.exact_source().to_string());
        let words = [vec!["envpull pull".into(), source], package.options.flags()].concat();
        spec.pull_command = Some(words.join(" "));
    }

    fn remedy(&self, package: &Package) -> String {
        match self.registry.project() {
            Some(_) => "run `envpull sync`".into(),
            None => format!("pull {} again, or run `envpull sync`", package.source.name()),
        }
    }
}
