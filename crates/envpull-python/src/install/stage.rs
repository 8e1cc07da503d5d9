//! Gets the package's own files, without its dependencies, and reads what they say about it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use envpull_base::{Error, ErrorKind, Result};
use envpull_package::python::Hashes;
use envpull_package::release::PypiRelease;

use super::backend::Tree;
use super::commission::{Commission, OwnCode};
use super::contents::modules_in;
use super::frontend::Frontend;
use super::history::GitHistory;
use super::layout::{has_build, project};
use super::modules::Tier;
use super::requirement::{Requirement, normalise, under_extras};
use super::surroundings::Bare;
use super::survey::Surveyor;
use super::uv::{Cache, Distribution, InstallMode};
use super::{files, layout, modules};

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
    /// What its repository names elsewhere.
    pub mentioned: Vec<Requirement>,
    /// The repositories that its `dependency_links` give for what PyPI may lack.
    pub links: Vec<Requirement>,
    pub modules: Vec<String>,
    /// The top-level modules that its source imports.
    pub imports: BTreeSet<String>,
    /// Those that the modules with its environments import, as against its agents and tools.
    pub core_imports: BTreeSet<String>,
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

/// The Python versions that a source tree says it needs, which decide what it is built with.
pub(super) fn requires_python(code: OwnCode, survey: Surveyor) -> Result<String> {
    let (OwnCode::Tree { folder, .. } | OwnCode::Editable { folder, .. }) = code else {
        return Ok(String::new());
    };
    let project = project(folder).unwrap_or_default();
    match project.get("project").and_then(|table| table.get("requires-python")?.as_str()) {
        Some(declared) => Ok(declared.into()),
        None if has_build(folder) => Ok(survey.setting("python_requires", folder)?.join(",")),
        None => Ok(String::new()),
    }
}

/// A release's file must be among `hashes`, unless there are none.
pub(super) fn stage(request: &Commission, hashes: &Hashes, frontend: &Frontend) -> Result<Staged> {
    let mut staged = match request.code {
        OwnCode::Release(release @ PypiRelease { extras, .. }) => {
            let wheels = frontend.wheels(&[release.pin()], hashes)?;
            installed(&wheels, Cache::Shared, extras, frontend)?
        }
        OwnCode::Tree { folder, .. } | OwnCode::Editable { folder, .. } if !has_build(folder) => {
            Staged::default()
        }
        OwnCode::Tree { root, folder, history } => built(root, folder, history, frontend)?,
        OwnCode::Editable { root, folder, copy, history } => {
            let copied = copy.join(folder.strip_prefix(root).unwrap_or(Path::new("")));
            built(copy, &copied, history, frontend)?
        }
    };
    staged.read(request, frontend.survey()).map(|()| staged)
}

/// Takes the source as it is, where only its packaging is broken: a setup.py that imports pip's
/// insides, say, or reads a file that was never committed. Otherwise gives the build's `error` back.
pub(super) fn unbuilt(request: &Commission, error: Error, survey: Surveyor) -> Result<Staged> {
    let (OwnCode::Tree { folder, .. } | OwnCode::Editable { folder, .. }) = request.code else {
        return Err(error);
    };
    // A build that lacked the network or a grant may have had something to fetch.
    let has_remedy = error.kind() != ErrorKind::Build || error.hint().is_some();
    if has_remedy || layout::makes_files(folder) || !layout::has_environments(folder) {
        return Err(error);
    }
    let project = project(folder).unwrap_or_default();
    let declared = match project.get("project").and_then(|it| it.get("dependencies")?.as_array()) {
        Some(all) => all.iter().filter_map(|it| Some(it.as_str()?.to_owned())).collect(),
        None => survey.setting("install_requires", folder)?,
    };
    let requires_python = requires_python(request.code, survey)?;
    let mut staged = Staged { declared, requires_python, ..Staged::default() };
    let cause = error.message().lines().next().unwrap_or_default();
    let outcome = "it has nothing to compile, so its source is installed as it is";
    survey.uv.site.progress.warn(format_args!("{cause}\n{outcome}"));
    staged.read(request, survey).map(|()| staged)
}

fn built(
    root: &Path,
    folder: &Path,
    history: Option<&GitHistory>,
    frontend: &Frontend,
) -> Result<Staged> {
    let name = frontend.uv.site.source;
    let (wheel, is_partial) =
        frontend.own_wheel(Tree { name, root, folder, history, may_be_empty: true })?;
    // Without a name, uv would take a `#` in the path for the start of a fragment.
    let name = files::name_of(&wheel).split('-').next().unwrap_or_default();
    let wheel = Distribution::new(format!("{name} @ {}", files::url_of(&wheel)));
    // Old tools write a wheel that no installer takes, as for a version that a release job fills in.
    let staged =
        installed(&[wheel], Cache::None, &[], frontend).map_err(|error| match error.kind() {
            ErrorKind::Resolution if !error.message().contains("Python") => {
                error.with_kind(ErrorKind::Build)
            }
            _ => error,
        })?;
    // What did not compile for this Python may for another.
    let compiled_for = staged.compiled_for.or(is_partial.then_some(frontend.python.minor));
    Ok(Staged { compiled_for, ..staged })
}

/// Unpacks the package's one wheel.
fn installed(
    wheel: &[Distribution],
    cache: Cache,
    extras: &[String],
    frontend: &Frontend,
) -> Result<Staged> {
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
    Ok(staged)
}

impl Staged {
    /// Whether the package leaves `module` to an extra. What draws frames is never left out.
    pub(super) fn leaves_to_extra(&self, module: &str) -> bool {
        !["pygame", "gym", "gymnasium"].contains(&module)
            && modules::among(&self.optional, module).is_some()
    }

    /// Whether a requirement is known to serve only other modules than those of its environments.
    /// A large one counts as such until they fail without it.
    pub(super) fn can_spare(&self, requirement: &Requirement) -> bool {
        let one = std::slice::from_ref(requirement);
        let provides = |module: &&String| modules::among(one, module).is_some();
        let mut used = self.core_imports.iter().filter(provides);
        (modules::is_known(&requirement.name) || self.imports.iter().any(|it| provides(&it)))
            && used.all(|module| modules::tier(module) == Some(Tier::Large))
    }

    /// What it declares with a lower bound, but for gym, whose earlier versions have their own plans.
    pub(super) fn lower_bounds(&self) -> Vec<Requirement> {
        let declared = self.declared.iter().filter_map(|text| Requirement::parse(text));
        declared
            .filter(|it| it.versions.contains(['>', '~']) && it.url().is_none() && it.name != "gym")
            .collect()
    }
}
