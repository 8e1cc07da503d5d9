//! Gets the package's own files, without its dependencies, and reads what they say about it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::interpreter::Interpreter;
use super::requirement::{Requirement, normalise, read_lines};
use super::uv::{Runs, Uv};
use super::{Code, Release, direct, files, plan};
use crate::error::IoContext;
use crate::{Error, ErrorKind, Result};

/// Top-level names that packages ship by accident, and that are not imported to find ids.
const NOT_THE_PACKAGE: [&str; 14] = [
    "test",
    "tests",
    "testing",
    "doc",
    "docs",
    "example",
    "examples",
    "script",
    "scripts",
    "setup",
    "conftest",
    "benchmarks",
    "build",
    "bin",
];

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
    /// The distributions that only its other extras require.
    pub optional: Vec<String>,
    pub modules: Vec<String>,
    /// The top-level modules that its source imports.
    pub imports: BTreeSet<String>,
    /// Where uv installed it, with its metadata.
    pub prefix: Option<PathBuf>,
    /// The minor version of Python that its compiled modules are for.
    pub compiled_for: Option<u32>,
    /// A folder whose content goes on the path as it is.
    pub bare: Option<PathBuf>,
    /// The folders of a working copy that go on the path in place of the installed modules.
    pub followed: Vec<PathBuf>,
}

/// The Python versions that a source tree says it needs, which decide what it is built with.
pub(super) fn requires_python(code: Code) -> String {
    let (Code::Tree { folder, .. } | Code::Editable(folder)) = code else { return String::new() };
    let read =
        |name: &&str| files::read_text(&files::within(folder, &folder.join(name)).ok()?).ok();
    let declared = |text: String| {
        let (_, rest) = text.split_once("requires-python").or(text.split_once("python_requires"))?;
        let value =
            rest.trim_start().strip_prefix('=')?.trim_start().trim_start_matches(['"', '\'']);
        value.split(['"', '\'', '\n']).next().map(str::to_owned)
    };
    let texts = ["pyproject.toml", "setup.cfg", "setup.py"].iter().filter_map(read);
    texts.filter_map(declared).next().unwrap_or_default()
}

pub(super) fn stage(code: Code, python: &Interpreter, uv: &Uv) -> Result<Staged> {
    let mut staged = match code {
        Code::Release(Release { name, version, extras, .. }) => {
            installed(format!("{name}=={version}").as_ref(), extras, python, uv)?
        }
        Code::Tree { root, folder } => from_tree(root, folder, false, python, uv)?,
        Code::Editable(folder) => from_tree(folder, folder, true, python, uv)?,
    };
    staged.modules.sort();
    staged.modules.dedup();
    Ok(staged)
}

fn from_tree(
    root: &Path,
    folder: &Path,
    follow: bool,
    python: &Interpreter,
    uv: &Uv,
) -> Result<Staged> {
    let list = folder.join("requirements.txt");
    let lines = if list.is_file() { read_lines(&list, root) } else { Ok(Vec::new()) };
    // `-e .` and the like name the package itself.
    let listed = lines.map(|lines| {
        lines.into_iter().map(|line| line.text).filter(|text| !direct::is_local(text)).collect()
    });
    let mut staged = Staged::default();
    if has_build(folder) {
        // Build scripts write where they stand.
        let copy = uv.open_folder()?.join("source");
        files::add(root, &copy, root)?;
        staged = built(&copy.join(folder.strip_prefix(root).unwrap_or(Path::new(""))), python, uv)?;
    }
    if staged.prefix.is_some() {
        staged.listed = listed.unwrap_or_default();
    } else {
        staged.declared = listed?;
    }

    if staged.modules.is_empty() {
        let src = folder.join("src");
        let is_layout = !src.join("__init__.py").exists() && !modules_in(&src).is_empty();
        let top = if is_layout { files::within(root, &src)? } else { folder.to_owned() };
        staged.modules = modules_in(&top);
        staged.scan(&top, root);
        if staged.name.is_empty() {
            staged.name = normalise(staged.modules.first().map_or("", String::as_str));
        }
        if follow { staged.followed.push(top) } else { staged.bare = Some(top) }
    } else if let Some(prefix) = staged.prefix.clone() {
        staged.complete(&files::site_packages(&prefix), root, folder, follow)?;
    }
    Ok(staged)
}

/// Whether there is anything for a build tool to go by. A pyproject.toml may hold only settings.
fn has_build(folder: &Path) -> bool {
    let has = |name: &str, signs: &[&str]| {
        let text =
            files::within(folder, &folder.join(name)).and_then(|file| files::read_text(&file));
        text.is_ok_and(|text| signs.iter().any(|sign| text.contains(sign)))
    };
    folder.join("setup.py").is_file()
        || has("pyproject.toml", &["[project]", "[build-system]", "[tool.poetry]"])
}

fn built(folder: &Path, python: &Interpreter, uv: &Uv) -> Result<Staged> {
    installed(folder.as_os_str(), &[], python, uv).or_else(|error| {
        if !error.message().contains("Multiple top-level") {
            return Err(error);
        }
        // The setup.py that gym's guide showed lists no packages, and relied on `pip install -e`.
        // With an empty list it gives its metadata, and the modules come from the tree.
        let settings = folder.join("setup.cfg");
        fs::remove_file(&settings).ok();
        fs::write(&settings, "[options]\npy_modules =\n").doing("write", &settings)?;
        installed(folder.as_os_str(), &[], python, uv).map_err(|_| error)
    })
}

fn installed(
    what: &std::ffi::OsStr,
    extras: &[String],
    python: &Interpreter,
    uv: &Uv,
) -> Result<Staged> {
    let prefix = uv.open_folder()?;
    let mut install =
        uv.command(&["pip", "install", "--no-deps", "--no-sources", "--link-mode", "copy"]);
    install.arg("--python").arg(&python.program).arg("--prefix").arg(&prefix);
    install.arg("--build-constraints").arg(plan::build_constraints(uv, None)?).arg("--").arg(what);
    if Path::new(what).is_absolute() {
        // An export has no history for these tools to read a version from.
        let names =
            ["SETUPTOOLS_SCM_PRETEND_VERSION", "PBR_VERSION", "POETRY_DYNAMIC_VERSIONING_BYPASS"];
        install.envs(names.map(|name| (name, "0.0.0")));
    }
    uv.run(install, Runs::BuildScripts, python, None)?;

    let site = files::within(uv.work(), &files::site_packages(&prefix))?;
    let info =
        files::children(&site).into_iter().find(|it| files::name_of(it).ends_with(".dist-info"));
    let info =
        info.ok_or_else(|| Error::new(ErrorKind::Build, "the build made no distribution"))?;
    let read = |name: &str| files::read_text(&files::within(&site, &info.join(name))?);
    let metadata = read("METADATA")?;
    let field = |key: &str| -> Vec<&str> {
        let header = metadata.lines().take_while(|line| !line.is_empty());
        header.filter_map(|line| line.strip_prefix(key)?.strip_prefix(':')).map(str::trim).collect()
    };
    let name = normalise(field("Name").first().unwrap_or(&""));
    if let Some(unknown) = extras
        .iter()
        .find(|extra| !field("Provides-Extra").iter().any(|it| normalise(it) == **extra))
    {
        let message = format!("{name} has no extra `{unknown}`");
        let offer = format!("its extras are: {}", field("Provides-Extra").join(", "));
        return Err(Error::new(ErrorKind::Usage, message).with_hint(offer));
    }
    let mut staged = Staged {
        declared: requirements(&name, &field("Requires-Dist"), extras),
        optional: field("Requires-Dist")
            .into_iter()
            .filter_map(Requirement::parse)
            .filter(|it| it.under_extras(extras).is_none())
            .map(|it| it.name)
            .collect(),
        version: field("Version").first().map(|&version| version.to_owned()),
        requires_python: field("Requires-Python").concat(),
        modules: modules_in(&site),
        compiled_for: (!read("WHEEL")?.contains("-none-")).then_some(python.minor),
        prefix: Some(prefix),
        name,
        ..Staged::default()
    };
    // It names the folder that the build ran in.
    fs::remove_file(files::within(&site, &info)?.join("direct_url.json")).ok();
    staged.scan(&site, &site);
    Ok(staged)
}

/// What `Requires-Dist` asks for with these extras, and with those that they name in turn.
fn requirements(package: &str, lines: &[&str], extras: &[String]) -> Vec<String> {
    let all: Vec<_> = lines.iter().filter_map(|line| Requirement::parse(line)).collect();
    let mut extras = extras.to_vec();
    loop {
        let applying = all.iter().filter_map(|requirement| requirement.under_extras(&extras));
        let (own, others): (Vec<_>, Vec<_>) = applying.partition(|it| it.name == package);
        match own.into_iter().flat_map(|it| it.extras).find(|extra| !extras.contains(extra)) {
            Some(extra) => extras.push(extra),
            None => return others.iter().map(ToString::to_string).collect(),
        }
    }
}

/// The modules in `folder` that are the package. Loose scripts count only where there is no
/// package, and only if they could define an environment: importing one runs it.
fn modules_in(folder: &Path) -> Vec<String> {
    let is_module = |name: &str| {
        !name.starts_with(|letter: char| letter.is_numeric() || letter == '_')
            && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
            && !NOT_THE_PACKAGE.contains(&name)
    };
    let children = files::children(folder);
    let named = |keep: &dyn Fn(&Path) -> bool| -> Vec<String> {
        let names = children.iter().filter(|path| keep(path)).map(|path| files::name_of(path));
        let names = names.map(|name| name.trim_end_matches(".py"));
        names.filter(|name| is_module(name)).map(str::to_owned).collect()
    };
    let says = |path: &Path, signs: &[&str]| {
        let text = files::within(folder, path).and_then(|path| files::read_text(&path));
        path.extension().is_some_and(|it| it == "py")
            && text.is_ok_and(|text| signs.iter().any(|sign| text.contains(sign)))
    };
    let choices: [&dyn Fn(&Path) -> bool; 3] = [
        &|path| {
            path.join("__init__.py").is_file()
                || (says(path, &["register("]) && says(path, &["entry_point"]))
        },
        &|path| says(path, &["Env)", "Env[", "Env,"]),
        &|path| {
            path.is_dir()
                && files::walk(path, folder).any(|file| files::name_of(&file).ends_with(".py"))
        },
    ];
    choices.into_iter().map(named).find(|names| !names.is_empty()).unwrap_or_default()
}

impl Staged {
    /// Whether the package leaves `module` to an extra. What draws frames is never left out.
    pub(super) fn leaves_to_extra(&self, module: &str) -> bool {
        let is_optional = |provider: &Requirement| self.optional.contains(&provider.name);
        !["pygame", "gym", "gymnasium"].contains(&module)
            && plan::providers(module).iter().any(is_optional)
    }

    /// Notes what the modules under `top` import, and gives their source.
    fn scan(&mut self, top: &Path, root: &Path) -> String {
        let places =
            self.modules.iter().flat_map(|name| [top.join(name), top.join(format!("{name}.py"))]);
        let mut source = String::new();
        for place in places.collect::<Vec<_>>() {
            for file in files::walk(&place, root) {
                let mut inside = file.strip_prefix(top).unwrap_or(&file).iter();
                let is_aside = inside.any(|part| NOT_THE_PACKAGE.iter().any(|name| part == *name));
                if file.extension().is_some_and(|it| it == "py") && !is_aside {
                    source += &(files::read_text(&file).unwrap_or_default() + "\n");
                }
            }
        }
        self.imports.extend(source.lines().flat_map(imported_by).map(str::to_owned));
        source
    }

    /// Adds what the wheel left out, since many packages were only ever installed with `pip -e`:
    /// the rest of each module's folder, and the folders beside it that its source names.
    fn complete(&mut self, site: &Path, root: &Path, folder: &Path, follow: bool) -> Result<()> {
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
            }
        }
        let source = self.scan(site, site);
        for beside in used.iter().flat_map(|top| files::children(top)).filter(|path| path.is_dir())
        {
            let name = files::name_of(&beside);
            let signs = [format!("'{name}'"), format!("\"{name}\""), format!("../{name}")];
            let is_data = !beside.join("__init__.py").exists() && !NOT_THE_PACKAGE.contains(&name);
            if !follow
                && is_data
                && !name.starts_with('.')
                && signs.iter().any(|sign| source.contains(sign))
            {
                files::add(&beside, &site.join(name), root)?;
            }
        }
        if follow {
            if self.compiled_for.is_some() || used.is_empty() {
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

/// The top-level modules that a line of source imports.
fn imported_by(line: &str) -> Vec<&str> {
    fn top(name: &str) -> &str {
        name.trim_start().split([' ', '.', ';', '#']).next().unwrap_or_default()
    }
    match line.trim().split_once(' ') {
        Some(("import", names)) => names.split(',').map(top).collect(),
        Some(("from", rest)) if rest.contains(" import") => vec![top(rest)],
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_are_read_from_lines() {
        assert_eq!(imported_by("  import os, gym.spaces as s  # x"), ["os", "gym"]);
        assert_eq!(imported_by("from gymnasium.envs import register"), ["gymnasium"]);
        assert!(imported_by("from here on, gym is used").is_empty());
    }

    #[test]
    fn an_extra_may_name_other_extras() {
        let lines = ["a", "b; extra == 'x'", "c; extra == 'y'", "me[x]; extra == 'all'"];
        let found = requirements("me", &lines, &["all".into()]);
        assert_eq!(found, ["a", "b ; python_version >= '0'"]);
    }
}
