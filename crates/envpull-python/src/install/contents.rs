//! Finds which modules of a wheel or a tree are the package, and where they are installed from.

use std::path::{Path, PathBuf};

use envpull_base::{Error, ErrorKind, Result};

use super::commission::{Commission, OwnCode};
use super::layout::{NOT_THE_PACKAGE, has_build};
use super::requirement::{normalise, read_lines};
use super::stage::Staged;
use super::surroundings::{Bare, Reader};
use super::survey::{SourceFacts, Surveyor};
use super::{direct, files, layout, mentions};

impl Staged {
    /// Finds its modules, what they import, and what of the tree goes with them.
    pub(super) fn read(&mut self, request: &Commission, survey: Surveyor) -> Result<()> {
        let entries = request.options.env.values().filter_map(|entry| entry.split(':').next());
        let entries = &Vec::from_iter(entries.map(|module| module.split('.').collect::<PathBuf>()));
        let site = self.prefix.as_deref().map(files::site_packages).unwrap_or_default();
        let (OwnCode::Tree { root, folder, .. } | OwnCode::Editable { root, folder, .. }) =
            request.code
        else {
            let reader = Reader { root: &site, entries, survey };
            return reader.surroundings(self, &site, &mut vec![site.clone()]).map(drop);
        };
        let (root, folder) = (&files::within(root, root)?, &files::within(root, folder)?);
        let (reader, follow) =
            (Reader { root, entries, survey }, matches!(request.code, OwnCode::Editable { .. }));
        self.mentioned = mentions::in_repository(root);
        self.links = mentions::links(&survey.setting("dependency_links", folder)?);
        if self.prefix.is_some() || !self.declared.is_empty() {
            self.listed = listed(root, folder).unwrap_or_default();
        } else {
            self.declared = listed(root, folder)?;
        }

        let top = layout::import_root(folder);
        // setuptools takes a lone folder for a package, even if it only holds one.
        let is_wrapping = |name: &String| {
            let outer = folder.join(name);
            top.starts_with(&outer) && !outer.join("__init__.py").exists()
        };
        // `find_packages()` passes over a folder with no `__init__.py`.
        let is_astray = || {
            let is_in = |top: &Path| self.modules.iter().any(|name| has_environments(top, name));
            let is_pure = self.compiled_for.is_none() && !folder.join("__init__.py").exists();
            is_pure
                && ![&site, &top, folder].into_iter().any(|it| is_in(it))
                && layout::has_environments(folder)
        };
        if self.modules.iter().all(is_wrapping) || is_astray() {
            return self.take_folder(folder, top, follow, reader);
        }
        self.add_hub(folder);
        let moved = self.complete(&site, root, folder, follow)?;
        let mut tops = Vec::from_iter(moved.iter().filter_map(|it| Some(it.parent()?.to_owned())));
        tops.dedup();
        let has_source = !tops.is_empty() || self.redirected.is_some();
        let used = reader.surroundings(self, &site, &mut tops)?;
        if !follow {
            self.bare = used.map(|folder| Bare { folder, tops, moved });
        } else if has_source && self.compiled_for.is_none() {
            self.followed = tops;
        } else {
            let message = format!(
                "{} has compiled or generated modules, which cannot follow a working copy",
                self.name
            );
            return Err(
                Error::new(ErrorKind::Usage, message).with_hint("pull it without `--editable`")
            );
        }
        Ok(())
    }

    /// Takes the modules from `folder`, at or below `top`, as no wheel has them.
    fn take_folder(
        &mut self,
        folder: &Path,
        top: PathBuf,
        follow: bool,
        reader: Reader,
    ) -> Result<()> {
        let Reader { root, survey, .. } = reader;
        if !follow && let Some(name) = reader.name_of_clone(folder, survey.uv.site.source)? {
            let outer = &survey.uv.folder()?;
            files::add(folder, &outer.join(&name), root)?;
            return self.take_folder(outer, outer.clone(), false, Reader { root: outer, ..reader });
        }
        let src = folder.join("src");
        let is_src = top == folder
            && !src.join("__init__.py").exists()
            && !modules_in(&src, root, survey)?.is_empty();
        let top = if is_src { files::within(root, &src)? } else { top };
        self.modules = modules_in(&top, root, survey)?;
        self.add_hub(folder);
        if self.name.is_empty() {
            self.name = normalise(
                self.modules.iter().find(|it| is_module(it)).map_or("package", String::as_str),
            );
        }
        let mut tops = vec![top.clone(), folder.into()];
        tops.dedup();
        let used = reader.surroundings(self, &top, &mut tops)?;
        if follow {
            self.followed = tops;
        } else {
            self.bare =
                Some(Bare { folder: used.unwrap_or(folder.into()), tops, moved: Vec::new() });
        }
        Ok(())
    }

    /// Adds what the wheel left out of each module, since many packages were only ever installed
    /// with `pip -e`. Gives the places of the modules in the tree.
    fn complete(
        &mut self,
        site: &Path,
        root: &Path,
        folder: &Path,
        follow: bool,
    ) -> Result<Vec<PathBuf>> {
        let usual = [folder.join("src"), folder.to_owned()];
        let tops = [&usual[..], &files::children(folder)].concat();
        let mut found = Vec::new();
        for module in &self.modules {
            let names = [module.clone(), format!("{module}.py")];
            let mut places = tops.iter().flat_map(|top| names.iter().map(|name| top.join(name)));
            let regular = places.find(|path| path.is_file() || path.join("__init__.py").is_file());
            if regular.is_none() && is_installed_as(folder, &site.join(module)) {
                self.redirected = follow.then(|| (module.clone(), folder.join("__init__.py")));
                for part in files::children(folder).iter().filter(|it| !is_aside(it)) {
                    files::add(part, &site.join(module).join(files::name_of(part)), root)?;
                }
            } else if let Some(place) =
                regular.or(usual.iter().map(|top| top.join(module)).find(|it| it.is_dir()))
            {
                let name = files::name_of(&place);
                files::add(&place, &site.join(name), root)?;
                found.push(files::within(root, place.parent().unwrap_or(folder))?.join(name));
            }
        }
        Ok(found)
    }

    /// LeRobot runs `env.py` from the repository, so no packaging ships it.
    fn add_hub(&mut self, folder: &Path) {
        if is_hub(folder) && !self.modules.iter().any(|name| name == "env") {
            self.modules.push("env".into());
        }
    }
}

/// What the requirements.txt of the package in `folder` lists.
fn listed(root: &Path, folder: &Path) -> Result<Vec<String>> {
    let lists = [folder, root].map(|it| it.join("requirements.txt"));
    // The list of a whole repository may hold what its other packages need, so is only a fallback.
    let list = lists.iter().take(1 + usize::from(has_build(folder))).find(|list| list.is_file());
    let lines = list.map_or(Ok(Vec::new()), |list| read_lines(list, root))?;
    // `-e .` and the like name the package itself.
    Ok(lines.into_iter().map(|line| line.text).filter(|text| !direct::is_local(text)).collect())
}

/// The modules in `folder` that are the package. Loose scripts count only where no package
/// has an environment, and only if they could define one: importing a script runs it.
pub(super) fn modules_in(folder: &Path, root: &Path, survey: Surveyor) -> Result<Vec<String>> {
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
    let has_environments = |name: &String| has_environments(folder, name);
    let mut choices = choices.into_iter().map(named).filter(|names| !names.is_empty());
    let mut modules = choices.next().unwrap_or_default();
    if !modules.iter().any(has_environments) {
        let mut later =
            choices.map(|names| Vec::from_iter(names.into_iter().filter(has_environments)));
        modules.extend(later.find(|names| !names.is_empty()).unwrap_or_default());
    }
    if !modules.iter().any(has_environments) {
        // No `import` can spell `part-1` or `my code`, but Python finds them all the same.
        let odd = children.iter().filter(|path| path.is_dir() && !is_aside(path));
        let odd = odd.map(|path| files::name_of(path).to_owned()).filter(|it| !it.contains('.'));
        modules.extend(odd.filter(has_environments));
    }
    modules.dedup();
    Ok(modules)
}

pub(super) fn has_environments(top: &Path, module: &str) -> bool {
    [top.join(module), top.join(format!("{module}.py"))]
        .iter()
        .any(|it| layout::has_environments(it))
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
