//! Where in a repository or folder the package lies, and what its ids are, as far as its text tells.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::files;

/// Names that packages ship by accident, and that are not imported to find ids.
pub(super) const NOT_THE_PACKAGE: [&str; 14] = [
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
/// How far the search goes.
const MAX_DEPTH: usize = 6;
const MAX_ENTRIES: usize = 50_000;
const MAX_SOURCE_BYTES: u64 = 2 << 20;

/// How plainly a file is part of an environment.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    Steps,
    StepsAndNamesALibrary,
    Registers,
}

fn sign(text: &str) -> Option<Sign> {
    let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
    let names_a_library = has(&["import gym", "from gym", "pettingzoo"]);
    let calls_register =
        text.lines().any(|line| line.split('#').next().is_some_and(|it| it.contains("register(")));
    if calls_register && (names_a_library || has(&["entry_point"])) {
        Some(Sign::Registers)
    } else if !has(&["def step(", "def _step("]) {
        None
    } else if names_a_library {
        Some(Sign::StepsAndNamesALibrary)
    } else {
        has(&["def reset("]).then_some(Sign::Steps)
    }
}

/// The Python files at or under `top` with their text, but for tests, examples and the like.
fn sources(top: &Path) -> impl Iterator<Item = (PathBuf, String)> {
    let is_aside = |path: &Path| {
        let name = files::name_of(path).trim_end_matches(".py");
        name.starts_with('.') || NOT_THE_PACKAGE.contains(&name) || files::is_litter(path)
    };
    let walk = WalkDir::new(top).max_depth(MAX_DEPTH).sort_by_file_name().into_iter();
    let entries = walk.filter_entry(move |entry| entry.depth() == 0 || !is_aside(entry.path()));
    entries.flatten().take(MAX_ENTRIES).filter_map(|entry| {
        let is_source = entry.path().extension()? == "py"
            && entry.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_SOURCE_BYTES);
        let text = is_source.then(|| files::read_text(entry.path()).ok())??;
        Some((entry.into_path(), text))
    })
}

/// Those that register environments or, failing that, define them.
fn environments(top: &Path) -> Vec<(PathBuf, String)> {
    let signed = sources(top).filter_map(|source| Some((sign(&source.1)?, source)));
    let signed: Vec<_> = signed.collect();
    let plainest = signed.iter().map(|it| it.0).max();
    signed.into_iter().filter(|it| Some(it.0) == plainest).map(|it| it.1).collect()
}

/// Whether any file at or under `top` registers or defines an environment.
pub(super) fn has_environments(top: &Path) -> bool {
    sources(top).any(|source| sign(&source.1).is_some())
}

/// The pyproject.toml in `folder`. One that cannot be read is left for the build to refuse.
pub(super) fn project(folder: &Path) -> Option<toml::Table> {
    let file = files::within(folder, &folder.join("pyproject.toml")).ok()?;
    files::read_text(&file).ok()?.parse().ok()
}

/// Whether there is anything for a build tool to go by. A pyproject.toml may hold only settings.
pub(super) fn has_build(folder: &Path) -> bool {
    let builds = |project: toml::Table| {
        let is_poetry = project.get("tool").is_some_and(|tool| tool.get("poetry").is_some());
        is_poetry || project.contains_key("project") || project.contains_key("build-system")
    };
    folder.join("setup.py").is_file()
        || (folder.join("pyproject.toml").is_file() && project(folder).is_none_or(builds))
}

/// Whether its packaging speaks of compiling or generating anything, so that its source is not all.
pub(super) fn makes_files(folder: &Path) -> bool {
    const SIGNS: &str = "extension( ext_modules ext-modules build_ext build_py cffi_modules cmake \
        maturin meson scikit-build setuptools-rust";
    let read = |name| files::read_text(&files::within(folder, &folder.join(name))?);
    let mut texts = ["pyproject.toml", "setup.py", "setup.cfg"].into_iter().flat_map(read);
    texts.any(|text| SIGNS.split(' ').any(|sign| text.to_lowercase().contains(sign)))
}

/// The packages below `folder` that have its environments, by their paths within it. There are
/// none if it has packaging, or environments that are imported from it, of its own.
pub(super) fn packages_below(folder: &Path) -> BTreeSet<PathBuf> {
    let mut found = BTreeSet::new();
    for (file, _) in if has_build(folder) { Vec::new() } else { environments(folder) } {
        let mut between = file.ancestors().skip(1).take_while(|above| *above != folder);
        let package = between.find(|above| has_build(above));
        if package.unwrap_or(&file).parent() == Some(folder) || package.is_none() {
            // A package that holds its own setup.py is imported from here all the same.
            let is_module = package.is_none_or(|it| it.join("__init__.py").is_file());
            if is_module && top_of(&file, folder) == folder {
                return BTreeSet::new();
            }
        }
        found.extend(package.and_then(|it| it.strip_prefix(folder).ok()).map(Path::to_owned));
    }
    found
}

/// The folder that holds the outermost regular package around `file`.
fn top_of<'a>(file: &'a Path, folder: &'a Path) -> &'a Path {
    let mut above = file.ancestors().skip(1).take_while(|above| *above != folder);
    above.find(|above| !above.join("__init__.py").is_file()).unwrap_or(folder)
}

/// The folder, at or below this one, from which its environments are imported.
pub(super) fn import_root(folder: &Path) -> PathBuf {
    let environments = environments(folder);
    let tops: BTreeSet<_> = environments.iter().map(|it| top_of(&it.0, folder)).collect();
    let Some(&top) = tops.first().filter(|top| tops.len() == 1 && **top != folder) else {
        return folder.into();
    };
    // A folder with no `__init__.py` is a package too, if the source treats it as one.
    let is_relative = |(file, text): &(PathBuf, String)| {
        file.parent() == Some(top) && text.lines().any(|line| line.starts_with("from ."))
    };
    let mut root = top;
    for outer in top.ancestors().take_while(|outer| *outer != folder) {
        let name = files::name_of(outer);
        let mut uses = Vec::from(["from ", "import ", "\"", "'"].map(|it| format!("{it}{name}.")));
        uses.push(format!("from {name} import"));
        let is_used = |text: &str| uses.iter().any(|it| text.contains(it));
        let is_shadowed =
            [top.join(name), top.join(format!("{name}.py"))].iter().any(|it| it.exists());
        let users = if outer.join("__init__.py").is_file() { outer } else { top };
        if (outer == top && environments.iter().any(is_relative))
            || (!is_shadowed && sources(users).any(|source| is_used(&source.1)))
        {
            root = outer.parent().unwrap_or(folder);
        }
    }
    root.into()
}

/// The ids that the source in `folder` spells out, if none of its ids can have `owner`.
pub(super) fn ids_without(owner: &str, folder: &Path) -> Vec<String> {
    let owner = owner.to_lowercase();
    let quoted = ['"', '\''].map(|quote| format!("{quote}{owner}/"));
    // A plugin's hook registers under the name of its entry point.
    let packaging = ["pyproject.toml", "setup.py", "setup.cfg"].map(|name| folder.join(name));
    let mut packaging =
        packaging.iter().flat_map(|it| files::read_text(&files::within(folder, it)?));
    if packaging.any(|text| text.contains("gym.envs") || text.contains("gymnasium.envs")) {
        return Vec::new();
    }
    let mut ids = Vec::new();
    for (_, text) in sources(folder).filter(|source| sign(&source.1) == Some(Sign::Registers)) {
        let lower = text.to_lowercase();
        if lower.contains("namespace") || quoted.iter().any(|it| lower.contains(it)) {
            return Vec::new();
        }
        for id in literal_ids(&text) {
            ids.extend((!ids.contains(&id)).then_some(id));
        }
    }
    ids
}

/// The id of each call of `register` that begins a line, where it comes first and is plain text.
fn literal_ids(text: &str) -> Vec<String> {
    // Every other part is a docstring, whose examples register nothing.
    let code = String::from_iter(text.split("\"\"\"").step_by(2));
    let id_at = |(at, call): (usize, &str)| {
        let before = code[..at].rsplit('\n').next()?.trim_start();
        let is_path = before.starts_with("gym") && before.ends_with('.') && !before.contains(' ');
        let first = code[at + call.len()..].trim_start();
        let named = first.strip_prefix("id").and_then(|it| it.trim_start().strip_prefix('='));
        let literal = named.unwrap_or(first).trim_start().strip_prefix(['"', '\''])?;
        let (id, rest) = literal.split_once(['"', '\''])?;
        ((before.is_empty() || is_path) && rest.trim_start().starts_with(',')).then(|| id.into())
    };
    code.match_indices("register(").filter_map(id_at).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const REGISTERS: &str = "import gym\ngym.register('A-v0', 'coin:A')";

    fn tree(files: &[(&str, &str)]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        folder
    }

    #[test]
    fn the_package_is_the_one_with_the_environments() {
        let below = |more: &[(&str, &str)]| {
            let nested = [("all/a/setup.py", ""), ("all/a/coin.py", REGISTERS), ("b/setup.py", "")];
            let found = packages_below(tree(&[&nested, more].concat()).path());
            Vec::from_iter(found.iter().map(|it| it.display().to_string())).join(" ")
        };
        assert_eq!(below(&[("examples/c/setup.py", ""), ("examples/c/c.py", REGISTERS)]), "all/a");
        assert_eq!(below(&[("pyproject.toml", "[tool.ruff]")]), "all/a");
        assert_eq!(below(&[("b/b/__init__.py", REGISTERS)]), "all/a b");
        assert_eq!(below(&[("setup.py", "")]), "");
        assert_eq!(below(&[("own/__init__.py", REGISTERS)]), "");
    }

    #[test]
    fn modules_are_imported_from_where_the_source_expects() {
        let root = |path: &str, text: &str| {
            let folder = tree(&[(path, text), ("agents/__init__.py", "")]);
            import_root(folder.path()).strip_prefix(folder.path()).unwrap().display().to_string()
        };
        assert_eq!(root("coin/__init__.py", REGISTERS), "");
        assert_eq!(root("my code/coin/__init__.py", REGISTERS), "my code");
        assert_eq!(root("coin/coin/__init__.py", &REGISTERS.replace(":", ".envs:")), "coin");
        assert_eq!(root("a/envs/coin.py", REGISTERS), "a/envs");
        assert_eq!(root("a/envs/coin.py", &REGISTERS.replace("coin", "envs.coin")), "a");
        assert_eq!(root("a/envs/coin.py", &format!("from a.b import c\n{REGISTERS}")), "");
        assert_eq!(root("envs/coin.py", &format!("from . import b\n{REGISTERS}")), "");
        let games = tree(&[("a/__init__.py", "import a.b"), ("a/envs/coin.py", REGISTERS)]);
        assert_eq!(import_root(games.path()), games.path());
    }

    #[test]
    fn ids_are_read_only_where_that_is_sure() {
        let ids = |text: &str, packaging: &str| {
            let text = format!("import gym\r\nregister(\r\n  id = \"A-v0\",\r\n)\r\n{text}");
            ids_without("Ann", tree(&[("a.py", &text), ("setup.py", packaging)]).path()).join(" ")
        };
        assert_eq!(ids("  gym.envs.register('bob/B-v1', x)", "author='ann'"), "A-v0 bob/B-v1");
        let unread = "# register('C-v0', x)\n\"\"\"\nregister('D-v0', x)\"\"\"\n\
            register('E-%d' % n, x)\nregister(f'F{n}', x)\natexit.register('G', x)";
        assert_eq!(ids(unread, ""), "A-v0");
        assert_eq!(ids("register('ann/B-v0', x)", ""), "");
        assert_eq!(ids("with namespace(OWNER): pass", ""), "");
        assert_eq!(ids("", "entry_points={'gymnasium.envs': []}"), "");
    }
}
