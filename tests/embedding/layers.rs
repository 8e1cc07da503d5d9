//! Each part of `src` uses only the parts that the architecture's map allows it.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use crate::support::project_path;

/// What any part may use.
const COMMON: [&str; 7] = ["disk", "error", "machine", "package", "progress", "simd", "text"];

/// The first name of each path that starts with `start`, also within braces.
fn names_after<'a>(start: &str, code: &'a str) -> Vec<&'a str> {
    let ends = |letter: char| !letter.is_alphanumeric() && letter != '_';
    let names = code.split(start).skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    names.filter_map(|path| path.trim_start().split(ends).next()).collect()
}

#[test]
fn each_part_uses_just_what_the_map_says() {
    let read = |path: &str| fs::read_to_string(project_path(path)).unwrap();
    let (map, root) = (read("docs/architecture.md"), read("src/lib.rs"));
    let parts = names_after("mod ", &root);
    let mut homes: HashMap<_, _> = parts.iter().map(|part| (*part, *part)).collect();
    for part in &parts {
        homes.extend(names_after(&format!("use {part}::"), &root).iter().map(|it| (*it, *part)));
    }
    // The function `pull` shares the module's name.
    homes.insert("pull", "pull");

    for part in parts.iter().filter(|part| project_path("src").join(part).is_dir()) {
        let files = walkdir::WalkDir::new(project_path("src").join(part)).into_iter().flatten();
        let files = files.map(|it| it.into_path()).chain([project_path(&format!("src/{part}.rs"))]);
        let files = files.filter(|it| !it.to_string_lossy().ends_with("tests.rs"));
        let mut used = BTreeSet::new();
        for file in files.filter(|it| it.extension().is_some_and(|end| end == "rs") && it.exists())
        {
            let text = fs::read_to_string(file).unwrap();
            // A re-export only places a name in the public interface.
            let is_code =
                |line: &&str| !["//", "pub use"].iter().any(|it| line.trim().starts_with(it));
            let code = text.lines().take_while(|it| *it != "mod tests {").filter(is_code);
            let code = code.collect::<Vec<_>>().join("\n");
            used.extend(
                names_after("crate::", &code).iter().filter_map(|it| homes.get(it).copied()),
            );
        }
        used.retain(|other| other != part && !COMMON.contains(other));
        let row = map.lines().find(|line| line.starts_with(&format!("| `src/{part}` |")));
        let cell = row.unwrap_or_else(|| panic!("the map lacks src/{part}")).split('|').nth(3);
        let allowed: BTreeSet<_> = cell.unwrap().split('`').skip(1).step_by(2).collect();
        assert_eq!(used, allowed, "what src/{part} uses, and what docs/architecture.md lists");
    }
}
