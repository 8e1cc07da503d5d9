//! Gets the package's own files, without its dependencies, and reads what they say about it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use envpull_base::{Error, ErrorKind, Result};
use envpull_package::python::Hashes;
use envpull_package::release::PypiRelease;

use super::backend::Tree;
use super::commission::OwnCode;
use super::frontend::Frontend;
use super::history::GitHistory;
use super::layout::{NOT_THE_PACKAGE, has_build, project};
use super::requirement::{Requirement, normalise, read_lines, under_extras};
use super::survey::{SourceFacts, Surveyor};
use super::uv::{Cache, Distribution, InstallMode};
use super::{direct, files, layout, modules};

/// A package's own files, ready to be copied into a virtual environment.
#[derive(Default)]
pub(super) struct Staged {
    pub name: String,
    pub version: Option<String>,
    pub requires_python: String,
    /// What its metadata requires or, for a bare folder, its requirements.txt.
    pub declared: Vec<String>,
    /// What a requirements.txt beside its metadata lists.
    pub listed: Vec<String>,
    /// What only its other extras require.
    pub optional: Vec<Requirement>,
    pub modules: Vec<String>,
    /// The top-level modules that its source imports.
    pub imports: BTreeSet<String>,
    /// Where uv installed it, with its metadata.
    pub prefix: Option<PathBuf>,
    /// The minor version of Python that its compiled modules are for.
    pub compiled_for: Option<u32>,
    pub bare: Option<Bare>,
    /// The folders of a working copy that go on the path in place of the installed modules.
    pub followed: Vec<PathBuf>,
    /// A module of a working copy that no folder on the path would give, with its file.
    pub redirected: Option<(String, PathBuf)>,
}

/// A folder that is installed as it is.
pub(super) struct Bare {
    pub folder: PathBuf,
    /// Where in it the package's modules lie. Both go on the path.
    pub top: PathBuf,
}

/// The Python versions that a source tree says it needs, which decide what it is built with.
pub(super) fn requires_python(code: OwnCode, survey: Surveyor) -> Result<String> {
    let (OwnCode::Tree { folder, .. } | OwnCode::Editable { folder, .. }) = code else {
        return Ok(String::new());
    };
    let project = project(folder).unwrap_or_default();
    match project.get("project").and_then(|table| table.get("requires-python")?.as_str()) {
        Some(declared) => Ok(declared.into()),
        None if has_build(folder) => survey.requires_python(folder),
        None => Ok(String::new()),
    }
}

/// A release's file must be among `hashes`, unless there are none.
pub(super) fn stage(code: OwnCode, hashes: &Hashes, frontend: &Frontend) -> Result<Staged> {
    match code {
        OwnCode::Release(release @ PypiRelease { extras, .. }) => {
            let wheels = frontend.wheels(&[release.pin()], hashes)?;
            let (mut staged, site) = installed(&wheels, Cache::Shared, extras, frontend)?;
            staged.scan(&site, &site, &[], frontend.survey())?;
            Ok(staged)
        }
        OwnCode::Tree { root, folder, history } => from_tree(root, folder, history, None, frontend),
        OwnCode::Editable { root, folder, copy, history } => {
            from_tree(root, folder, history, Some(copy), frontend)
        }
    }
}

/// With a `copy` to build from, the folder itself is followed.
fn from_tree(
    root: &Path,
    folder: &Path,
    history: Option<&GitHistory>,
    copy: Option<&Path>,
    frontend: &Frontend,
) -> Result<Staged> {
    let (survey, follow) = (frontend.survey(), copy.is_some());
    let lists = [folder, root].map(|it| it.join("requirements.txt"));
    // The list of a whole repository may hold what its other packages need, so is only a fallback.
    let list = lists.iter().take(1 + usize::from(has_build(folder))).find(|list| list.is_file());
    let lines = list.map_or(Ok(Vec::new()), |list| read_lines(list, root));
    // `-e .` and the like name the package itself.
    let listed = lines.map(|lines| {
        lines.into_iter().map(|line| line.text).filter(|text| !direct::is_local(text)).collect()
    });
    let mut staged = Staged::default();
    if has_build(folder) {
        let name = frontend.uv.site.source;
        let copied = copy.map(|copy| copy.join(folder.strip_prefix(root).unwrap_or(Path::new(""))));
        let (root, folder) = copy.zip(copied.as_deref()).unwrap_or((root, folder));
        let wheel = frontend.own_wheel(Tree { name, root, folder, history, may_be_empty: true })?;
        // Without a name, uv would take a `#` in the path for the start of a fragment.
        let name = files::name_of(&wheel).split('-').next().unwrap_or_default();
        let wheel = Distribution::new(format!("{name} @ {}", files::url_of(&wheel)));
        staged = installed(&[wheel], Cache::None, &[], frontend)?.0;
    }
    if staged.prefix.is_some() {
        staged.listed = listed.unwrap_or_default();
    } else {
        staged.declared = listed?;
    }

    let top = layout::import_root(folder);
    // setuptools takes a lone folder for a package, even if it only holds one.
    let is_wrapping = |name: &String| {
        let outer = folder.join(name);
        top.starts_with(&outer) && !outer.join("__init__.py").exists()
    };
    if staged.modules.iter().all(is_wrapping) {
        let src = folder.join("src");
        let is_src = top == folder
            && !src.join("__init__.py").exists()
            && !modules_in(&src, root, survey)?.is_empty();
        let top = if is_src { files::within(root, &src)? } else { top };
        staged.modules = modules_in(&top, root, survey)?;
        staged.add_hub(folder);
        staged.scan(&top, root, &[], survey)?;
        if staged.name.is_empty() {
            staged.name = normalise(staged.modules.first().map_or("", String::as_str));
        }
        staged.add_bare(folder, top, follow);
    } else if let Some(prefix) = staged.prefix.clone() {
        staged.add_hub(folder);
        staged.complete(&files::site_packages(&prefix), root, folder, follow, survey)?;
    }
    Ok(staged)
}

/// Unpacks the package's one wheel. Also gives the folder of its modules.
fn installed(
    wheel: &[Distribution],
    cache: Cache,
    extras: &[String],
    frontend: &Frontend,
) -> Result<(Staged, PathBuf)> {
    let (Frontend { python, uv, .. }, survey) = (frontend, frontend.survey());
    let prefix = uv.folder()?;
    uv.install(wheel, &prefix, InstallMode::Prefix(cache), python)?;
    let site = files::site_packages(&prefix);
    let info =
        files::children(&site).into_iter().find(|it| files::name_of(it).ends_with(".dist-info"));
    let info =
        info.ok_or_else(|| Error::new(ErrorKind::Build, "the build made no distribution"))?;
    let metadata = survey.metadata(&info)?;
    let (name, offered) = (normalise(&metadata.name), &metadata.provides_extra);
    if let Some(unknown) =
        extras.iter().find(|extra| !offered.iter().any(|it| normalise(it) == **extra))
    {
        let message = format!("{name} has no extra `{unknown}`");
        let offer = format!("its extras are: {}", offered.join(", "));
        return Err(Error::new(ErrorKind::Usage, message).with_hint(offer));
    }
    let declared = under_extras(&name, &metadata.requires_dist, extras);
    let all = metadata.requires_dist.iter().filter_map(|text| Requirement::parse(text));
    let optional = all.filter(|it| it.under_extras(extras).is_none() && it.name != name);
    let is_compiled = !files::read_text(&info.join("WHEEL"))?.contains("-none-");
    let staged = Staged {
        declared: declared.iter().map(ToString::to_string).collect(),
        optional: optional.map(|it| Requirement { marker: None, ..it }).collect(),
        version: Some(metadata.version),
        requires_python: metadata.requires_python,
        modules: modules_in(&site, &site, survey)?,
        compiled_for: is_compiled.then_some(python.minor),
        prefix: Some(prefix),
        name: name.clone(),
        ..Staged::default()
    };
    // They name the folder that the build ran in, and its time.
    for name in ["direct_url.json", "uv_cache.json"] {
        fs::remove_file(info.join(name)).ok();
    }
    Ok((staged, site))
}

/// The modules in `folder` that are the package. Loose scripts count only where no package
/// has an environment, and only if they could define one: importing a script runs it.
fn modules_in(folder: &Path, root: &Path, survey: Surveyor) -> Result<Vec<String>> {
    let children = files::children(folder);
    let named = |keep: &dyn Fn(&Path) -> bool| -> Vec<String> {
        let names = children.iter().filter(|path| keep(path)).map(|path| files::name_of(path));
        let names = names.map(|name| name.trim_end_matches(".py"));
        names.filter(|name| is_module(name)).map(str::to_owned).collect()
    };
    let is_script = |path: &&PathBuf| {
        files::name_of(path).strip_suffix(".py").is_some_and(is_module)
            && files::within(root, path).is_ok_and(|real| real.is_file())
    };
    let scripts: Vec<_> = children.iter().filter(is_script).cloned().collect();
    let sources = survey.sources(&scripts, &[], folder, root)?;
    let does = |path: &Path, it: fn(&SourceFacts) -> bool| {
        scripts.iter().zip(&sources).any(|(script, source)| script == path && it(source))
    };
    let choices: [&dyn Fn(&Path) -> bool; 3] = [
        &|path| path.join("__init__.py").is_file() || does(path, |source| source.registers),
        &|path| does(path, |source| source.defines_env),
        &|path| {
            path.is_dir()
                && files::walk(path, folder).any(|file| files::name_of(&file).ends_with(".py"))
        },
    ];
    let has_environments = |name: &String| {
        [folder.join(name), folder.join(format!("{name}.py"))]
            .iter()
            .any(|it| layout::has_environments(it))
    };
    let mut choices = choices.into_iter().map(named).filter(|names| !names.is_empty());
    let mut modules = choices.next().unwrap_or_default();
    if !modules.iter().any(has_environments) {
        let mut later =
            choices.map(|names| Vec::from_iter(names.into_iter().filter(has_environments)));
        modules.extend(later.find(|names| !names.is_empty()).unwrap_or_default());
    }
    modules.dedup();
    Ok(modules)
}

fn is_module(name: &str) -> bool {
    !name.starts_with(|letter: char| letter.is_numeric() || letter == '_')
        && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
        && !NOT_THE_PACKAGE.contains(&name)
}

/// Whether `folder` is a repository of LeRobot's EnvHub.
pub(super) fn is_hub(folder: &Path) -> bool {
    let text = files::within(folder, &folder.join("env.py")).and_then(|it| files::read_text(&it));
    text.is_ok_and(|text| text.contains("def make_env(") && text.contains("use_async_envs"))
}

fn is_aside(path: &Path) -> bool {
    let name = files::name_of(path);
    NOT_THE_PACKAGE.contains(&name) || name.starts_with('.') || name.ends_with(".egg-info")
}

/// Whether the folder with the packaging is itself this module, as with `package-dir = {x = "."}`.
fn is_installed_as(folder: &Path, module: &Path) -> bool {
    let text = |at: &Path| files::read_text(&files::within(at, &at.join("__init__.py"))?);
    let mut parts = files::children(module).into_iter().filter(|it| !files::is_litter(it));
    text(folder).is_ok_and(|own| text(module).is_ok_and(|it| it == own))
        && parts.all(|part| folder.join(files::name_of(&part)).exists())
}

impl Staged {
    /// Whether the package leaves `module` to an extra. What draws frames is never left out.
    pub(super) fn leaves_to_extra(&self, module: &str) -> bool {
        !["pygame", "gym", "gymnasium"].contains(&module)
            && modules::among(&self.optional, module).is_some()
    }

    /// What it declares with a lower bound, but for gym, whose earlier versions have their own plans.
    pub(super) fn lower_bounds(&self) -> Vec<Requirement> {
        let declared = self.declared.iter().filter_map(|text| Requirement::parse(text));
        declared
            .filter(|it| it.versions.contains(['>', '~']) && it.url().is_none() && it.name != "gym")
            .collect()
    }

    /// LeRobot runs `env.py` from the repository, so no packaging ships it.
    fn add_hub(&mut self, folder: &Path) {
        if is_hub(folder) && !self.modules.iter().any(|name| name == "env") {
            self.modules.push("env".into());
        }
    }

    /// Puts `top` and the `folder` that holds it on the path.
    fn add_bare(&mut self, folder: &Path, top: PathBuf, follow: bool) {
        if follow {
            self.followed = vec![top, folder.into()];
            self.followed.dedup();
        } else {
            self.bare = Some(Bare { folder: folder.into(), top });
        }
    }

    /// Notes what the modules under `top` import, and gives those of `folders` that they name.
    fn scan(
        &mut self,
        top: &Path,
        root: &Path,
        folders: &[&str],
        survey: Surveyor,
    ) -> Result<BTreeSet<String>> {
        let places =
            self.modules.iter().flat_map(|name| [top.join(name), top.join(format!("{name}.py"))]);
        let mut paths = Vec::new();
        for place in places {
            paths.extend(files::walk(&place, root).filter(|file| {
                let mut inside = file.strip_prefix(top).unwrap_or(file).iter();
                let is_aside = inside.any(|part| NOT_THE_PACKAGE.iter().any(|name| part == *name));
                file.extension().is_some_and(|it| it == "py") && !is_aside
            }));
        }
        let mut named = BTreeSet::new();
        for source in survey.sources(&paths, folders, top, root)? {
            self.imports.extend(source.imports);
            named.extend(source.folders);
        }
        Ok(named)
    }

    /// Adds what the wheel left out, since many packages were only ever installed with `pip -e`:
    /// the rest of each module's folder, and the folders and modules beside it that its source names.
    fn complete(
        &mut self,
        site: &Path,
        root: &Path,
        folder: &Path,
        follow: bool,
        survey: Surveyor,
    ) -> Result<()> {
        let tops: Vec<_> = [folder.join("src"), folder.to_owned()]
            .into_iter()
            .chain(files::children(folder))
            .collect();
        let mut used = BTreeSet::new();
        for module in &self.modules {
            let names = [module.clone(), format!("{module}.py")];
            let mut places = tops.iter().flat_map(|top| names.iter().map(move |name| (top, name)));
            let is_it = |path: &Path| path.is_file() || path.join("__init__.py").is_file();
            if let Some((top, name)) = places.find(|(top, name)| is_it(&top.join(name))) {
                used.insert(files::within(root, top)?);
                files::add(&top.join(name), &site.join(name), root)?;
            } else if is_installed_as(folder, &site.join(module)) {
                self.redirected = follow.then(|| (module.clone(), folder.join("__init__.py")));
                for part in files::children(folder).iter().filter(|it| !is_aside(it)) {
                    files::add(part, &site.join(module).join(files::name_of(part)), root)?;
                }
            }
        }
        let is_data = |path: &PathBuf| {
            !follow && path.is_dir() && !path.join("__init__.py").exists() && !is_aside(path)
        };
        let beside: Vec<_> =
            used.iter().flat_map(|top| files::children(top)).filter(is_data).collect();
        let names: Vec<_> = beside.iter().map(|path| files::name_of(path)).collect();
        let named = self.scan(site, site, &names, survey)?;
        for (data, name) in beside.iter().zip(names).filter(|(_, name)| named.contains(*name)) {
            files::add(data, &site.join(name), root)?;
        }
        let lacks = |top: &&PathBuf| {
            self.imports.iter().filter(|name| is_module(name)).any(|name| {
                let is_in =
                    |at: &Path| at.join(name).is_dir() || at.join(format!("{name}.py")).is_file();
                is_in(top) && !is_in(site) && modules::tier(name).is_none()
            })
        };
        if let Some(top) = used.iter().find(lacks).filter(|_| !follow) {
            self.add_bare(top, top.clone(), false);
        }
        if follow {
            if self.compiled_for.is_some() || (used.is_empty() && self.redirected.is_none()) {
                let message = format!(
                    "{} has compiled or generated modules, which cannot follow a working copy",
                    self.name
                );
                return Err(
                    Error::new(ErrorKind::Usage, message).with_hint("pull it without `--editable`")
                );
            }
            self.followed = used.into_iter().collect();
        }
        Ok(())
    }
}
