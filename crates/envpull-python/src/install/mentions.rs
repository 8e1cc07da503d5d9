//! The distributions that a repository names outside its packaging. One is installed only for a
//! missing module of its name.

use std::path::Path;

use walkdir::WalkDir;

use super::files;
use super::requirement::{Requirement, read_lines};

const MAX_DEPTH: usize = 3;

/// From other lists of requirements, conda's `pip:` sections, and `pip install` in a README.
pub(super) fn in_repository(root: &Path) -> Vec<Requirement> {
    let walk = WalkDir::new(root).max_depth(MAX_DEPTH).sort_by_file_name().into_iter();
    let walk = walk.filter_entry(|it| it.depth() == 0 || !files::is_litter(it.path()));
    let mut texts = Vec::new();
    for file in walk.flatten().filter(|it| it.file_type().is_file()) {
        let path = file.path().strip_prefix(root).unwrap_or(file.path());
        let name = files::name_of(path).to_lowercase();
        let text = || files::read_text(file.path()).unwrap_or_default();
        if name.ends_with(".txt") && path.to_string_lossy().contains("requirements") {
            let lines = read_lines(file.path(), root).unwrap_or_default();
            texts.extend(lines.into_iter().map(|line| line.text));
        } else if name.starts_with("environment") && name.ends_with("ml") {
            texts.extend(for_pip(&text()));
        } else if name.starts_with("readme") {
            texts.extend(installed(&text()));
        }
    }
    let all = texts.iter().filter_map(|text| Requirement::parse(text));
    all.filter(|it| it.url().is_none()).collect()
}

/// Those of setuptools' `dependency_links` that read `git+https://…#egg=NAME-VERSION`.
pub(super) fn links(dependency_links: &[String]) -> Vec<Requirement> {
    let named = |text: &String| {
        let (address, egg) =
            text.split_once("#egg=").filter(|_| text.starts_with("git+https://"))?;
        let words = egg.split('-').take_while(|word| !word.starts_with(char::is_numeric));
        Requirement::parse(&format!("{} @ {address}", Vec::from_iter(words).join("-")))
    };
    dependency_links.iter().filter_map(named).collect()
}

/// The items under `- pip:`. Those beside it are conda's names, which on PyPI may be anyone's.
fn for_pip(text: &str) -> Vec<String> {
    let mut lines = text.lines().skip_while(|line| line.trim() != "- pip:");
    let depth = lines.next().and_then(|line| line.find('-'));
    let items = lines.take_while(|line| line.find('-') > depth);
    items.map(|item| item.trim_start_matches([' ', '-']).into()).collect()
}

/// The words after each `pip install`, up to an option, which may name another package server.
fn installed(text: &str) -> Vec<String> {
    let commands = text.lines().filter_map(|line| {
        line.split_once("pip install ").or(line.split_once("pip3 install "))?.1.split('`').next()
    });
    let words = commands.filter(|it| !it.contains("-url") && !it.contains(" -i ")).flat_map(|it| {
        it.split_whitespace().take_while(|word| !word.starts_with(['-', '#', '&', ';']))
    });
    words.map(|word| word.trim_matches(['"', '\'']).into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_meant_for_pypi_is_read() {
        let conda = "dependencies:\r\n  - blas=1\r\n  - pip:\r\n    - a==1\r\n    - b\r\n  - zlib";
        assert_eq!(for_pip(conda), ["a==1", "b"]);
        let readme =
            "Run `pip3 install a 'b>1'` first.\n$ pip install -r c.txt\npip install d -i x";
        assert_eq!(installed(readme), ["a", "b>1"]);
    }
}
