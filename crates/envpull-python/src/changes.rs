//! Tells what has changed between two builds of a Python package, without playing either.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use envpull_package::python::{BYTECODE, PythonRecord, VENV};
use envpull_package::spec::Spec;
use envpull_runtime::backend::Changed;
use walkdir::WalkDir;

/// What the worker itself may import on a package's behalf.
const ALWAYS_IMPORTED: [&str; 5] = ["gym", "gymnasium", "numpy", "pettingzoo", "sitecustomize"];
/// Stands for the files that are in no installed module, such as a package that has no packaging.
const LOOSE: &str = "<loose>";

/// A build's folder, and what its probe found.
pub(crate) struct Contents<'a> {
    pub(crate) build: &'a Path,
    pub(crate) record: &'a PythonRecord,
}

impl Contents<'_> {
    /// What differs from the build `old`, among all that the environments of `specs` can import.
    /// In doubt, a file counts.
    pub(crate) fn changed_since(&self, old: &Self, specs: &[&Spec]) -> Changed {
        let files: BTreeSet<_> = self.files().chain(old.files()).collect();
        let entries = specs.iter().map(|spec| &spec.entry);
        let wrappers = specs.iter().flat_map(|spec| &spec.wrappers).map(|it| &it.entry);
        let modules = self.record.modules.iter().chain(entries).chain(wrappers);
        let own: HashSet<_> = modules.map(|module| top(module)).chain([LOOSE]).collect();
        let mut names = BTreeSet::from(ALWAYS_IMPORTED.map(String::from));
        names.extend(own.iter().map(|name| name.to_string()));
        for spec in specs {
            names.extend(words(&format!("{:?} {:?}", spec.kwargs, spec.wrappers)).map(Into::into));
        }
        let reached = self.reached(&files, &own, names);
        let concern = |file: &PathBuf| {
            let paths = [self, old].map(|it| it.build.join(file));
            let name = file.file_name()?.to_str()?;
            let module = module_of(file);
            // A shared library is loaded by its path, and a `.pth` file by Python itself.
            let is_loaded = || {
                module.ends_with(".pth")
                    || (name.contains(".so") && paths.iter().all(|path| path.exists()))
            };
            let changed = if module.ends_with(".dist-info") {
                let has_plugins = name == "entry_points.txt" && paths.iter().any(has_plugins);
                has_plugins.then_some(Changed::Dependencies)?
            } else if own.contains(top(module)) {
                Changed::Package
            } else {
                (reached.contains(top(module)) || is_loaded()).then_some(Changed::Dependencies)?
            };
            (!are_equal(&paths)).then_some(changed)
        };
        let of_files = files.iter().filter_map(concern).max().unwrap_or(Changed::Nothing);
        if self.record == old.record { of_files } else { of_files.max(Changed::Dependencies) }
    }

    /// The build's files, less what is said about it or follows from the rest.
    fn files(&self) -> impl Iterator<Item = PathBuf> {
        let is_bookkeeping = |entry: &walkdir::DirEntry| {
            (entry.depth() == 1 && !entry.file_type().is_dir())
                || [BYTECODE, "marks", "pyvenv.cfg", "__pycache__"]
                    .iter()
                    .any(|name| entry.file_name() == *name && entry.depth() <= 2)
        };
        let entries =
            WalkDir::new(self.build).into_iter().filter_entry(move |it| !is_bookkeeping(it));
        let files = entries.flatten().filter(|entry| entry.file_type().is_file());
        files.filter_map(|file| file.path().strip_prefix(self.build).ok().map(Into::into))
    }

    /// `names`, and all that the modules so named lead to. Any word in the package's `own` code may
    /// be a module, since it can import by a name in a string, late or only if that is installed.
    /// In a dependency, only the words on a line that says `import` count.
    fn reached(
        &self,
        files: &BTreeSet<PathBuf>,
        own: &HashSet<&str>,
        mut waiting: BTreeSet<String>,
    ) -> HashSet<String> {
        let mut sources: HashMap<&str, Vec<&Path>> = HashMap::new();
        for (module, file) in files.iter().map(|file| (top(module_of(file)), file)) {
            let is_code = match file.extension().unwrap_or_default().to_str() {
                Some("py") => own.contains(module) || file.iter().all(|part| part != "tests"),
                Some("so") => own.contains(module),
                _ => false,
            };
            sources.entry(module).or_default().extend(is_code.then_some(file.as_path()));
        }
        let mut reached = HashSet::new();
        while let Some(name) = waiting.pop_first() {
            for file in sources.remove(&*name).unwrap_or_default() {
                let bytes = fs::read(self.build.join(file)).unwrap_or_default();
                let text = String::from_utf8_lossy(&bytes);
                let lines = text.lines().filter(|it| own.contains(&*name) || it.contains("import"));
                let found: HashSet<_> = lines.flat_map(words).collect();
                waiting
                    .extend(found.into_iter().filter(|it| !reached.contains(*it)).map(Into::into));
            }
            reached.insert(name);
        }
        reached
    }
}

/// The entry of `site-packages` that holds `file`, or its name if it is a command.
fn module_of(file: &Path) -> &str {
    let command = file.strip_prefix(Path::new(VENV).join("bin")).ok().map(Path::as_os_str);
    let module = command.or(file.iter().skip_while(|part| *part != "site-packages").nth(1));
    module.and_then(|module| module.to_str()).unwrap_or(LOOSE)
}

/// The top-level module of a dotted name, an entry or a file.
fn top(name: &str) -> &str {
    name.split(['.', ':']).next().unwrap_or(name)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|it| !it.is_empty())
}

/// Whether a distribution offers entry points that are no commands, which a library may load unasked.
fn has_plugins(path: &PathBuf) -> bool {
    let text = fs::read_to_string(path).unwrap_or_default();
    text.lines().any(|line| line.starts_with('[') && !line.trim_end().ends_with("_scripts]"))
}

/// Builds share most files through hard links, which need no reading.
fn are_equal([one, other]: &[PathBuf; 2]) -> bool {
    let (Ok(a), Ok(b)) = (one.metadata(), other.metadata()) else { return false };
    (a.dev(), a.ino()) == (b.dev(), b.ino())
        || (a.len() == b.len()
            && matches!((fs::read(one), fs::read(other)), (Ok(a), Ok(b)) if a == b))
}
