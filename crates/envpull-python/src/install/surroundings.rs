//! What a package uses of the repository around it. Many were only ever run from a clone, so their
//! modules read files and import others that no wheel has. Those are installed in their place.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use envpull_base::Result;
use walkdir::WalkDir;

use super::contents::has_environments;
use super::layout::{NOT_THE_PACKAGE, has_build};
use super::requirement::{Requirement, normalise};
use super::stage::Staged;
use super::survey::{SourceFacts, Surveyor};
use super::{files, modules};

/// How deep in a repository another of its packages is looked for.
const MAX_DEPTH: usize = 4;
/// What builds read, and environments do not.
const PACKAGING: [&str; 4] = ["pyproject.toml", "setup.cfg", "requirements.txt", "README.md"];

/// A folder that is installed as it is.
pub(super) struct Bare {
    pub folder: PathBuf,
    /// The folders in it that go on the path.
    pub tops: Vec<PathBuf>,
    /// The wheel's modules that belong in it, each with its place.
    pub moved: Vec<PathBuf>,
}

/// Reads the source of a package that lies within `root`.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub root: &'a Path,
    /// The modules that `--env` names, as paths with no ending.
    pub entries: &'a [PathBuf],
    pub survey: Surveyor<'a>,
}

impl Reader<'_> {
    /// The facts of each file of these `modules` under `top`, but for tests, examples and the like.
    pub(super) fn read(
        self,
        top: &Path,
        modules: &[String],
        names: &[String],
    ) -> Result<Vec<SourceFacts>> {
        let root = if top.starts_with(self.root) { self.root } else { top };
        let is_source = |file: &PathBuf| {
            let inside = file.strip_prefix(top).unwrap_or(file);
            let is_aside = inside.iter().any(|part| NOT_THE_PACKAGE.iter().any(|it| part == *it));
            let is_entry = self.entries.iter().any(|it| inside.with_extension("").starts_with(it));
            file.extension().is_some_and(|it| it == "py") && (is_entry || !is_aside)
        };
        let places = modules.iter().flat_map(|it| [top.join(it), top.join(format!("{it}.py"))]);
        let mut paths = Vec::new();
        places.for_each(|place| paths.extend(files::walk(&place, root).filter(is_source)));
        self.survey.sources(&paths, names, top, root)
    }

    /// The top-level modules of the entries.
    pub(super) fn entry_modules(self) -> impl Iterator<Item = String> {
        self.entries.iter().filter_map(|it| Some(it.iter().next()?.to_str()?.to_owned()))
    }

    /// The name under which the source imports its own `folder`, which a clone of `source` has.
    pub(super) fn name_of_clone(self, folder: &Path, source: &str) -> Result<Option<String>> {
        let clone = normalise(source.rsplit('/').next().unwrap_or_default());
        let stem = |path: &Path| files::name_of(path).trim_end_matches(".py").to_owned();
        let mut below = files::entries(folder, self.root).filter(|it| it.depth() > 0);
        if below.any(|it| normalise(&stem(it.path())) == clone) {
            return Ok(None);
        }
        let mut stems = Vec::from_iter(files::children(folder).iter().map(|it| stem(it)));
        stems.retain(|it| !it.starts_with('.'));
        let facts = self.read(folder, &stems, &[])?;
        let mut used =
            facts.into_iter().flat_map(|it| it.needs.into_iter().chain(it.entry_modules));
        Ok(used.find(|it| normalise(it) == clone && modules::tier(it).is_none()))
    }

    /// Reads the modules of `staged`, which are in `place` and belong in `tops`. Adds the folders
    /// that they import from to `tops`, and gives the folder that holds all that they use, if they
    /// use anything around them.
    pub(super) fn surroundings(
        self,
        staged: &mut Staged,
        place: &Path,
        tops: &mut Vec<PathBuf>,
    ) -> Result<Option<PathBuf>> {
        let around = self.around(tops, &staged.modules);
        let names = Vec::from_iter(around.iter().map(|it| it.0.clone()));
        let (core, others): (Vec<_>, Vec<_>) =
            staged.modules.iter().cloned().partition(|name| has_environments(place, name));
        let mut facts = self.read(place, &core, &names)?;
        staged.core_imports = facts.iter().flat_map(|it| it.imports.clone()).collect();
        facts.extend(self.read(place, &others, &names)?);
        let (mut used, mut wanted) = (Vec::new(), Vec::from_iter(self.entry_modules()));
        let mut seen = BTreeSet::from_iter(staged.modules.clone());
        loop {
            for source in facts.drain(..) {
                let named = around.iter().filter(|it| source.named.contains(&it.0));
                used.extend(named.map(|it| it.1.clone()));
                let is_beside = |name: &&String| tops.iter().any(|top| has_module(top, name));
                wanted.extend(source.imports.iter().filter(is_beside).cloned().chain(source.needs));
                staged.imports.extend(source.imports);
            }
            let Some(name) = wanted.pop() else { break };
            if !seen.insert(name.clone()) || modules::tier(&name).is_some() {
                continue;
            }
            let is_installed = has_module(place, &name) && !tops.iter().any(|top| top == place);
            let beside = tops.iter().find(|top| has_module(top, &name)).cloned();
            let found = is_installed.then(|| place.into()).or(beside);
            let Some(top) = found.or_else(|| self.elsewhere(&name, staged)) else { continue };
            if self.entry_modules().any(|it| it == name) {
                staged.modules.push(name.clone());
            }
            facts = self.read(&top, &[name], &names)?;
            if !is_installed {
                used.push(top.clone());
                tops.extend((!tops.contains(&top)).then_some(top));
            }
        }
        let holds_all = |above: &&Path| used.iter().chain(&*tops).all(|it| it.starts_with(above));
        Ok(used.first().and_then(|it| it.ancestors().find(holds_all)).map(Path::to_owned))
    }

    /// What lies beside and above `tops`: how a path would name each, and the folder that holds it.
    fn around(self, tops: &[PathBuf], modules: &[String]) -> Vec<(String, PathBuf)> {
        let levels = tops.iter().flat_map(|top| top.ancestors());
        let mut found = Vec::new();
        for level in BTreeSet::from_iter(levels.filter(|it| it.starts_with(self.root))) {
            for path in files::children(level) {
                let name = files::name_of(&path);
                let is_own =
                    tops.iter().any(|it| it == level) && modules.iter().any(|it| it == name);
                if is_own
                    || name.starts_with('.')
                    || name.ends_with(".py")
                    || PACKAGING.contains(&name)
                {
                    continue;
                }
                // Alone, such a word is seldom a path.
                let is_plain_word = NOT_THE_PACKAGE.contains(&name)
                    || tops.iter().any(|top| top.starts_with(&path));
                found.push((
                    format!("{name}{}", if is_plain_word { "/" } else { "" }),
                    level.into(),
                ));
            }
        }
        found
    }

    /// The one folder of the repository from which the package `name` can be imported.
    fn elsewhere(self, name: &str, staged: &Staged) -> Option<PathBuf> {
        let is_outer = |entry: &walkdir::DirEntry| {
            let path = entry.path();
            let is_aside = files::name_of(path).starts_with('.') || files::is_litter(path);
            let is_package = path.join("__init__.py").exists() && !has_build(path);
            entry.depth() == 0 || (entry.file_type().is_dir() && !is_aside && !is_package)
        };
        let walk = WalkDir::new(self.root).max_depth(MAX_DEPTH).into_iter().filter_entry(is_outer);
        let all = walk.flatten().map(walkdir::DirEntry::into_path);
        let [top] = Vec::from_iter(all.filter(|top| {
            top.join(name).join("__init__.py").is_file()
                || top.join(format!("{name}.py")).is_file()
                || ((top == self.root || has_build(top)) && has_module(top, name))
        }))
        .try_into()
        .ok()?;
        // A file that wraps a library is often named after it.
        let declared = staged.declared.iter().chain(&staged.listed);
        let declared = Vec::from_iter(declared.filter_map(|text| Requirement::parse(text)));
        let is_library =
            [&declared, &staged.optional].iter().any(|it| modules::among(it, name).is_some());
        (!is_library || top.join(name).is_dir()).then_some(top)
    }
}

fn has_module(top: &Path, name: &str) -> bool {
    let is_python = |file: PathBuf| file.extension().is_some_and(|it| it == "py");
    top.join(format!("{name}.py")).is_file() || files::walk(&top.join(name), top).any(is_python)
}
