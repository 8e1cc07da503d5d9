//! Turns requirements into wheels, for one Python.
//!
//! uv resolves, downloads and installs, with the user's credentials. Whatever it would have to build
//! is built here instead: its build requirements are installed first, in the same way, and then its
//! [`BuildBackend`] runs without credentials.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use envpull_base::error::IoContext;
use envpull_base::text::digest;
use envpull_base::{Error, ErrorKind, Result};
use envpull_package::python::{Broken, Hashes};
use envpull_sandbox::Confinement;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::backend::{BuildBackend, Tree};
use super::decoy::{self, DecoyRun};
use super::direct::{self, Fetched};
use super::modules::{self, Tier};
use super::plan::BuildBounds;
use super::requirement::{Requirement, mended, normalise, not_one, under_extras};
use super::survey::{Metadata, Surveyor};
use super::uv::{Cache, Distribution, InstallMode, Interpreter, Uv};
use super::{files, listing, plan};

/// How deep builds may need each other, and how many addresses one package may lead to.
const MAX_DEPTH: usize = 8;
const MAX_ADDRESSES: usize = 200;

pub(super) struct Frontend<'a> {
    pub python: &'a Interpreter,
    pub uv: &'a Uv<'a>,
    /// The bounds on build tools, of which the first that can be met counts.
    bounds: BuildBounds,
    /// What uv is told in place of reading or building these distributions.
    described: RefCell<BTreeMap<(String, String), Metadata>>,
    /// By each address that has named them.
    directs: RefCell<BTreeMap<String, Rc<Direct>>>,
    /// Each backend with its virtual environment, by its name in the cache.
    prepared: RefCell<BTreeMap<String, Rc<(BuildBackend<'a>, PathBuf)>>>,
    /// The last dependency whose build failed.
    unbuilt: RefCell<Option<String>>,
    /// How many builds are waiting for this one.
    depth: usize,
}

/// A dependency that was given by its address.
struct Direct {
    fetched: Fetched,
    wheel: PathBuf,
    metadata: Metadata,
    /// The extras for which uv has been told its requirements.
    extras: RefCell<Option<BTreeSet<String>>>,
}

/// The input of one resolution.
#[derive(Default)]
pub(super) struct ResolverInput<'a> {
    /// Requirements, or bare addresses.
    pub requirements: &'a [String],
    pub overrides: &'a [Requirement],
    pub constraints: &'a [Requirement],
    pub flags: &'a [String],
}

impl<'a> Frontend<'a> {
    /// `date` is the package's, and decides the tools that build.
    pub(super) fn new(python: &'a Interpreter, date: Option<Timestamp>, uv: &'a Uv<'a>) -> Self {
        let (described, directs, prepared, unbuilt, depth) = Default::default();
        let is_old = date.is_some_and(|date| date.to_zoned_datetime(TimeZone::UTC).year() < 2023);
        let bounds = plan::build_bounds(is_old, python.minor);
        Self { python, uv, bounds, described, directs, prepared, unbuilt, depth }
    }

    /// What messages call the last dependency whose build failed: `name==version`, or its address.
    pub(super) fn unbuilt(&self) -> Option<String> {
        self.unbuilt.borrow().clone()
    }

    pub(super) fn survey(&self) -> Surveyor<'a> {
        Surveyor { python: self.python, uv: self.uv }
    }

    /// Exact versions. A dependency that has an address comes back as its wheel on this machine.
    pub(super) fn resolve(&self, question: &ResolverInput) -> Result<Vec<Requirement>> {
        let list = |texts: &[String]| {
            let local = texts.iter().map(|text| self.localise(text, question.overrides));
            self.uv.list(local.collect::<Result<Vec<_>>>()?)
        };
        let requirements = list(question.requirements)?;
        let overrides = list(&Vec::from_iter(question.overrides.iter().map(ToString::to_string)))?;
        let constraints = self.uv.list(question.constraints)?;
        let mut seen = BTreeSet::new();
        loop {
            self.uv.describe(self.described.borrow().values())?;
            let mut compile = self.uv.command(&["pip", "compile", "--quiet", &requirements]);
            compile.args(["--overrides", &overrides, "--constraints", &constraints]);
            compile.args(["--no-header", "--no-annotate"]).args(question.flags);
            let (sources, error) = match decoy::run(compile, Cache::Shared, self.python, self.uv)? {
                DecoyRun::Done(lines) => {
                    return Ok(lines.lines().filter_map(Requirement::parse).collect());
                }
                DecoyRun::Stopped(sources, error) => (sources, error),
            };
            let count = seen.len();
            for source in sources {
                let name = name_in(&source);
                let tree = Tree::of(&name, &source);
                if seen.insert(tree.digest()?) {
                    // Whatever it calls itself, it must not undo what `localise` has described.
                    let (key, metadata) = for_uv(self.metadata(tree)?);
                    self.described.borrow_mut().entry(key).or_insert(metadata);
                }
            }
            if seen.len() == count {
                let cause =
                    "a source archive builds as another name or version than it is listed as";
                return Err(error.with_kind(ErrorKind::Build).context(cause));
            }
        }
    }

    /// A pin from [`Self::resolve`] as a lock has it. None for a folder or file of the user's.
    pub(super) fn as_locked(&self, pin: &Requirement) -> Option<Requirement> {
        let Some(url) = pin.url() else { return Some(pin.clone()) };
        let (path, directs) =
            (url::Url::parse(url).ok()?.to_file_path().ok()?, self.directs.borrow());
        let address = directs.values().find(|it| it.wheel == path)?.fetched.address.as_ref()?;
        Some(pin.clone().at(address))
    }

    /// What uv is to install for these exact versions and addresses: only wheels, built here where
    /// there are none. Unless `hashes` is empty, each file that is downloaded must be among them.
    pub(super) fn wheels(&self, pins: &[String], hashes: &Hashes) -> Result<Vec<Distribution>> {
        let allowed = |pin: &str| match hashes.get(pin) {
            _ if hashes.is_empty() => Ok(BTreeSet::new()),
            Some(allowed) if !allowed.is_empty() => Ok(allowed.clone()),
            _ => Err(Error::new(ErrorKind::Lock, format!("there is no hash of {pin}"))
                .with_hint("choose versions with `--with`, and leave the lock's pins as they are")),
        };
        let (mut lines, mut released) = (Vec::new(), Vec::new());
        for text in pins {
            let pin = Requirement::parse(text);
            if let Some(pin) = pin.clone().filter(|pin| pin.url().is_none()) {
                released.push(pin);
                continue;
            }
            let is_download = !direct::is_git(text) && !direct::is_local(text);
            let allowed = pin.as_ref().filter(|_| is_download).map(|pin| allowed(&pin.brief()));
            let direct = self.direct(text, &allowed.transpose()?.unwrap_or_default())?;
            lines.push(Distribution::new(direct.requirement(pin)));
        }
        for listed in listing::list(&released, &[], self.python, self.uv)? {
            let line = Distribution { text: listed.pin(), hashes: allowed(&listed.pin())? };
            lines.push(if listed.needs_build(&line.hashes) {
                let source = decoy::unpack(&line, Cache::Sources, self.python, self.uv)?;
                let wheel = self.wheel(Tree::of(&line.text, &source))?;
                let (key, metadata) = for_uv(self.survey().metadata(&wheel)?);
                self.described.borrow_mut().entry(key).or_insert(metadata);
                Distribution::new(format!("{} @ {}", listed.name, files::url_of(&wheel)))
            } else {
                line
            });
        }
        // uv would refuse the metadata of an old one, such as gym 0.21's.
        self.uv.describe(self.described.borrow().values())?;
        Ok(lines)
    }

    /// Builds the package itself, and tells whether that went on after an error. It is not kept.
    pub(super) fn own_wheel(&self, tree: Tree) -> Result<(PathBuf, bool)> {
        let (backend, venv) = self.prepare(tree)?;
        Ok((backend.wheel(&venv)?, backend.is_partial.get()))
    }

    /// The requirement in `text`, with a wheel on this machine in place of its address.
    ///
    /// uv never sees an address that a package chose: it would send the user's credentials there,
    /// and fill in `${VARIABLES}`.
    fn localise(&self, text: &str, overrides: &[Requirement]) -> Result<Requirement> {
        let named = Requirement::parse(text);
        if let Some(plain) = named.clone().filter(|it| it.url().is_none()) {
            return Ok(Requirement { versions: mended(&plain.versions), ..plain });
        }
        let direct = self.direct(text, &BTreeSet::new())?;
        let requirement = direct.requirement(named);
        let mut extras = direct.extras.borrow().clone().unwrap_or_default();
        extras.extend(requirement.extras.iter().cloned());
        if direct.extras.replace(Some(extras.clone())).as_ref() == Some(&extras) {
            return Ok(requirement);
        }
        let (name, declared) = (&requirement.name, &direct.metadata.requires_dist);
        let needed = under_extras(name, declared, &Vec::from_iter(extras));
        let mut requires_dist = Vec::new();
        for text in declared {
            let unread = || not_one(text).with_kind(ErrorKind::Manifest).context(name);
            let mut one = Requirement::parse(text).ok_or_else(unread)?;
            if one.url().is_some() {
                let is_needed = needed.iter().any(|it| it.brief() == one.brief());
                if is_needed && !overrides.iter().any(|it| it.name == one.name) {
                    direct::refuse_local(text, name)?;
                    one = self.localise(text, overrides)?;
                } else {
                    // No release meets this, so nothing of the same name can be taken for it.
                    one.versions = "<0".into();
                }
            }
            requires_dist.push(one.to_string());
        }
        let (key, metadata) = for_uv(Metadata { requires_dist, ..direct.metadata.clone() });
        self.described.borrow_mut().insert(key, metadata);
        Ok(requirement)
    }

    fn direct(&self, text: &str, allowed: &BTreeSet<String>) -> Result<Rc<Direct>> {
        let address = direct::location(text);
        if let Some(known) = self.directs.borrow().get(&address)
            && (allowed.is_empty() || known.fetched.hash.iter().any(|it| allowed.contains(it)))
        {
            return Ok(known.clone());
        }
        if self.directs.borrow().len() >= MAX_ADDRESSES {
            let message = format!("its dependencies name more than {MAX_ADDRESSES} addresses");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let fetched = direct::fetch(text, allowed, self.uv)?;
        let root = &fetched.path;
        let name = fetched.address.as_deref().unwrap_or(files::name_of(root));
        let wheel = if root.is_dir() {
            let folder = root.join(&fetched.subdirectory);
            self.wheel(Tree {
                folder: &folder,
                history: fetched.history.as_ref(),
                ..Tree::of(name, root)
            })?
        } else if files::name_of(root).ends_with(".whl") {
            root.clone()
        } else {
            let source = decoy::unpack(
                &Distribution::new(fetched.for_uv(self.uv)?),
                Cache::None,
                self.python,
                self.uv,
            )?;
            self.wheel(Tree::of(name, &source))?
        };
        // uv goes by the file's name, and would read a wheel that is described under another.
        let mut parts = files::name_of(&wheel).split('-').map(String::from);
        let (name, version) = parts.next().zip(parts.next()).unwrap_or_default();
        let metadata = Metadata { name, version, ..self.survey().metadata(&wheel)? };
        let direct = Rc::new(Direct { fetched, wheel, metadata, extras: RefCell::default() });
        for address in direct.fetched.address.iter().chain([&address]) {
            self.directs.borrow_mut().insert(address.clone(), direct.clone());
        }
        Ok(direct)
    }

    fn metadata(&self, tree: Tree) -> Result<Metadata> {
        let file = self.cached(tree, "metadata", |backend, venv, folder| {
            let metadata = self.survey().metadata(&backend.metadata(venv)?)?;
            files::write_lines(&folder.join("metadata.json"), [serde_json::json!(metadata)])
        })?;
        serde_json::from_str(&files::read_text(&file)?).map_err(Into::into).doing("read", &file)
    }

    fn wheel(&self, tree: Tree) -> Result<PathBuf> {
        self.cached(tree, "wheel", |backend, venv, folder| {
            let wheel = backend.wheel(venv)?;
            let kept = folder.join(files::name_of(&wheel));
            // The next builds trust it, so it must be whole after a crash.
            let copied = fs::copy(&wheel, &kept).and_then(|_| fs::File::open(&kept));
            copied.and_then(|file| file.sync_all()).doing("write", &kept)
        })
    }

    /// The one file that `make` leaves in a folder, made once for all packages with the same grants.
    fn cached(
        &self,
        tree: Tree,
        what: &str,
        make: impl FnOnce(&BuildBackend, &Path, &Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let site = self.uv.site;
        let granted = Confinement::for_package(site.home, site.source).granted()?;
        let content = tree.digest()?;
        let key = digest(format!("{:?}", (&content, self.python, self.bounds, granted)));
        let name = format!("{}-{what}", &key[..32]);
        let (mut folder, passing) =
            (site.cache.join("built").join(&name), self.uv.work().join(name));
        if passing.exists() {
            folder = passing;
        } else if files::children(&folder).is_empty() {
            // A program that is missing is so on any Python.
            let keys = [key.clone(), content];
            let note = |error: &Error| {
                self.unbuilt.replace(Some(tree.name.into()));
                let key = &keys[usize::from(error.kind() == ErrorKind::MissingTool)];
                self.uv.failed_builds.borrow_mut().insert(key.clone(), copy_of(error));
            };
            let failed =
                keys.iter().find_map(|it| self.uv.failed_builds.borrow().get(it).map(copy_of));
            failed.map_or(Ok(()), Err).inspect_err(note)?;
            let known = self.prepared.borrow().get(&key).cloned();
            let prepared = match known {
                Some(prepared) => prepared,
                None => {
                    site.progress.stage("Building", tree.name);
                    Rc::new(self.prepare(tree).inspect_err(note)?)
                }
            };
            self.prepared.borrow_mut().insert(key, prepared.clone());
            let made = self.uv.folder()?;
            make(&prepared.0, &prepared.1, &made).inspect_err(note)?;
            if prepared.0.is_partial.get() {
                folder = passing;
            }
            files::publish(&made, &folder)?;
        }
        Ok(files::children(&folder).pop().unwrap_or(folder))
    }

    /// A backend, with a virtual environment that has all that it needs to build.
    fn prepare(&self, tree: Tree) -> Result<(BuildBackend<'a>, PathBuf)> {
        let backend = BuildBackend::new(tree, self.python, self.uv)?;
        let mut requirements = backend.static_requirements();
        let (mut bounds, oldest) = (self.bounds, plan::build_bounds(true, self.python.minor));
        let mut first_error = None;
        let (mut venv, mut more) = loop {
            let venv = self.build_environment(tree.name, &requirements, bounds)?;
            let Broken { error, module, .. } = match backend.dynamic_requirements(&venv) {
                Ok(more) => break (venv, more),
                Err(broken) => broken,
            };
            // Many a setup.py imports NumPy, or its own package, as `pip install -e` once allowed.
            let module = module.filter(|it| modules::tier(it).is_some_and(|it| it != Tier::Large));
            match module.map(|it| modules::providers(&it)[0].to_string()) {
                Some(provider) if !requirements.contains(&provider) => requirements.push(provider),
                _ if error.kind() == ErrorKind::Build
                    && bounds != oldest
                    && backend.is_setuptools() =>
                {
                    (bounds, first_error) = (oldest, Some(error));
                }
                _ => return Err(first_error.unwrap_or(error)),
            }
        };
        more.retain(|text| !requirements.contains(text));
        if !more.is_empty() {
            // The backend has run in the first one, so uv must not start its Python again.
            requirements.extend(more);
            venv = self.build_environment(tree.name, &requirements, bounds)?;
        }
        Ok((backend, venv))
    }

    fn build_environment(
        &self,
        name: &str,
        requirements: &[String],
        bounds: BuildBounds,
    ) -> Result<PathBuf> {
        requirements.iter().try_for_each(|text| direct::refuse_local(text, name))?;
        if self.depth == MAX_DEPTH {
            let message = format!("{name} needs builds that nest deeper than {MAX_DEPTH}");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        // Other packages share the result, so nothing that this one has described may shape it.
        let fresh = Self::new(self.python, None, self.uv);
        let lines = Self { bounds, depth: self.depth + 1, ..fresh }.build_wheels(requirements);
        let lines = lines.map_err(|error| error.context(format_args!("to build {name}")))?;
        let venv = self.uv.folder()?;
        self.uv.create_venv(&venv, self.python)?;
        // Copies, since the backend may write to them.
        self.uv.install(&lines, &venv, InstallMode::Copy, self.python).map(|()| venv)
    }

    fn build_wheels(&self, requirements: &[String]) -> Result<Vec<Distribution>> {
        let mut pins = Ok(Vec::new());
        for bounds in self.bounds.iter().filter(|_| !requirements.is_empty()) {
            let constraints = &Vec::from_iter(bounds.iter().map(|text| Requirement::known(text)));
            pins = self.resolve(&ResolverInput {
                requirements,
                constraints,
                ..ResolverInput::default()
            });
            if !pins.as_ref().is_err_and(|error| error.kind() == ErrorKind::Resolution) {
                break;
            }
        }
        let locked = pins?.into_iter().filter_map(|pin| Some(self.as_locked(&pin)?.to_string()));
        self.wheels(&Vec::from_iter(locked), &Hashes::new())
    }
}

impl Direct {
    /// Its wheel, with the extras and the marker that it was `named` with.
    fn requirement(&self, named: Option<Requirement>) -> Requirement {
        let name = normalise(&self.metadata.name);
        Requirement { name, ..named.unwrap_or_default() }.at(&files::url_of(&self.wheel))
    }
}

fn copy_of(error: &Error) -> Error {
    error.hint().into_iter().fold(Error::new(error.kind(), error.message()), Error::with_hint)
}

/// The metadata under its name and version. uv forgives sloppy bounds in a wheel, and not in its settings.
fn for_uv(mut metadata: Metadata) -> ((String, String), Metadata) {
    metadata.requires_python = mended(&metadata.requires_python);
    for text in &mut metadata.requires_dist {
        if let Some(one) = Requirement::parse(text).filter(|it| it.url().is_none()) {
            *text = Requirement { versions: mended(&one.versions), ..one }.to_string();
        }
    }
    ((normalise(&metadata.name), metadata.version.clone()), metadata)
}

/// What to call an unpacked source archive before it has been asked.
fn name_in(source: &Path) -> String {
    let about =
        files::within(source, &source.join("PKG-INFO")).and_then(|it| files::read_text(&it));
    let about = about.unwrap_or_default();
    let field = |key| about.lines().find_map(|line| line.strip_prefix(key)).map(str::trim);
    let named = field("Name:").zip(field("Version:"));
    named.map_or("a dependency".into(), |(name, version)| format!("{name}=={version}"))
}
