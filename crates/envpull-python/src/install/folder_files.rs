//! Which files of a user's folder make a Python package.
//!
//! What git ignores is left out, since it holds secrets and results. But a dataset is just what
//! people keep out of git, so what the package's modules name is put back, unless it is hidden.

use std::path::{Path, PathBuf};

use envpull_base::Result;
use envpull_base::disk::unignored::{Ignores, Survey};
use envpull_fetch::mentions::{Mentions, source_text};
use envpull_fetch::tree::{Files, Folder};

const MARK: &str = "__init__.py";
/// Top-level folders whose code does not run when the package plays.
const ASIDE: [&str; 6] = ["test", "tests", "docs", "examples", "scripts", "benchmarks"];
/// What build tools write again on each machine.
const GENERATED: [&str; 3] = ["build", "dist", "_version.py"];

pub(super) fn list(folder: &Folder) -> Result<Files> {
    let root = folder.path;
    let Survey { mut kept, mut ignored } = folder.survey(root, Ignores::Repository)?;
    // A folder with no `.gitignore`, or one that counts on the user's global rules, has these too.
    ignored.extend(kept.extract_if(.., |path| is_settings(name_of(path))));

    let (mut mentions, mut setup) = (Mentions::default(), Mentions::default());
    setup.read(&source_text(&root.join("setup.py")));
    let (mut needed, mut targets, mut read) = (Vec::new(), Vec::new(), 0);
    while read < kept.len() {
        for path in &kept[std::mem::replace(&mut read, kept.len())..] {
            mentions.read(&module_text(path, root).unwrap_or_default());
            targets.extend(path.is_symlink().then(|| path.canonicalize().ok()).flatten());
        }
        let is_needed = |path: &mut PathBuf| {
            let is_named = mentions.reach(path, root, MARK)
                || (path.is_file() && setup.has_name(path))
                || targets.iter().any(|it| it.starts_with(&*path) || path.starts_with(it));
            is_named && !name_of(path).starts_with('.') && !GENERATED.contains(&name_of(path))
        };
        for path in ignored.extract_if(.., is_needed) {
            if path.is_dir() && !path.is_symlink() {
                let is_shown = |file: &PathBuf| {
                    !file
                        .ancestors()
                        .take_while(|it| *it != path)
                        .any(|it| name_of(it).starts_with('.'))
                };
                kept.extend(folder.survey(&path, Ignores::None)?.kept.into_iter().filter(is_shown));
            } else if path.is_file() || path.is_symlink() {
                kept.push(path.clone());
            }
            needed.push(path);
        }
    }
    let mut files = folder.files(kept)?;
    (files.needed, files.withheld) = (needed, ignored);
    Ok(files)
}

/// The source of a module in a package, or of a loose one that could define an environment.
fn module_text(path: &Path, root: &Path) -> Option<String> {
    let inside = path.strip_prefix(root).ok()?;
    let is_aside = ASIDE.iter().any(|name| inside.starts_with(name));
    let text = (path.extension()? == "py" && !is_aside).then(|| source_text(path))?;
    let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != root);
    (text.contains("def step(") || folders.any(|folder| folder.join(MARK).exists())).then_some(text)
}

/// Whether a file of this name holds a machine's variables.
fn is_settings(name: &str) -> bool {
    [".env", ".envrc"].contains(&name) || name.starts_with(".env.")
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
