//! Dependencies that are given by a folder, a file or a git address instead of a name.
//!
//! envpull fetches these itself and hands uv a copy. So private repositories work as they do for
//! any source, while build scripts see no credentials and write to no folder of the user's.

use std::path::{Path, PathBuf};

use super::files;
use super::requirement::Requirement;
use super::uv::Uv;
use crate::package::source::{Reference, Repository, Source};
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Debug)]
pub(super) struct Direct {
    /// The address with its commit, for the pins. A local one is pinned by its hash.
    pub pin: Option<String>,
    pub copy: PathBuf,
}

/// What follows `name @`, or else all of `text`.
fn location(text: &str) -> String {
    let named = Requirement::parse(text);
    named.as_ref().and_then(Requirement::url).unwrap_or(text.trim()).to_owned()
}

pub(super) fn is_git(text: &str) -> bool {
    location(text).starts_with("git+")
}

fn is_archive(name: &str) -> bool {
    [".whl", ".tar.gz", ".zip"].iter().any(|end| name.ends_with(end))
}

pub(super) fn is_local(text: &str) -> bool {
    let location = location(text);
    location.starts_with(['.', '/'])
        || location.starts_with("file:")
        || (!location.contains("://") && (is_archive(&location) || location.contains('/')))
}

/// `text` with what `rename` makes of its path, if it names one. A `file:` address stays.
pub(crate) fn with_path(text: &str, rename: impl FnOnce(&Path) -> String) -> String {
    let location = location(text);
    if !is_local(text) || location.starts_with("file:") {
        return text.into();
    }
    let path = rename(Path::new(&location));
    match Requirement::parse(text).filter(|named| named.url().is_some()) {
        Some(named) => Requirement { versions: format!(" @ {path}"), ..named }.to_string(),
        None => path,
    }
}

/// The folder or archive that `text` names, if it is one that is there.
pub(crate) fn local_package(text: &str, base: &Path) -> Option<PathBuf> {
    is_local(text).then(|| find_local(text, base).ok())?
}

/// Copies a folder or an archive that the user named.
pub(super) fn local(text: &str, base: &Path, uv: &Uv) -> Result<Direct> {
    let path = find_local(text, base)?;
    let copy = uv.open_folder()?.join(files::name_of(&path));
    files::add(&path, &copy, &path)?;
    Ok(Direct { pin: None, copy })
}

fn find_local(text: &str, base: &Path) -> Result<PathBuf> {
    let location = location(text);
    let url = url::Url::parse(&location).ok().and_then(|url| url.to_file_path().ok());
    let path = base.join(url.unwrap_or_else(|| location.into()));
    let path = path.canonicalize().map_err(|_| {
        Error::new(ErrorKind::Usage, format!("`--with {text}`: there is no {}", path.display()))
    })?;
    // A cloned project may name any path, and build scripts can read the copy.
    let is_project = ["setup.py", "pyproject.toml"].iter().any(|name| path.join(name).is_file());
    if !(is_project || (path.is_file() && is_archive(files::name_of(&path)))) {
        let message = format!("`--with {text}`: {} is not a Python package", path.display());
        return Err(Error::new(ErrorKind::Usage, message).with_hint(
            "name a wheel, a source archive, or a folder with a setup.py or pyproject.toml",
        ));
    }
    Ok(path)
}

/// Whether `text` names a repository on this machine.
pub(super) fn is_local_git(text: &str) -> bool {
    named_repository(text).is_some_and(|repository| repository.is_local())
}

/// The repository of a `git+…` requirement.
pub(crate) fn named_repository(text: &str) -> Option<Repository> {
    match is_git(text).then(|| source_of(text))? {
        Ok(Source::Git(git)) => Some(git.repository),
        _ => None,
    }
}

fn source_of(text: &str) -> Result<Source> {
    let location = location(text);
    let (address, fragment) = location.split_once('#').unwrap_or((&location, ""));
    let subdirectory = fragment.split('&').find(|part| part.starts_with("subdirectory="));
    let subdirectory = subdirectory.map(|part| format!("#{part}")).unwrap_or_default();
    // GitHub has closed the git protocol, which many old requirements name.
    (address.replacen("git+git://", "git+https://", 1) + &subdirectory).parse()
}

/// Exports a `git+…` address.
pub(super) fn git(text: &str, uv: &Uv) -> Result<Direct> {
    let source = source_of(text)?;
    let Source::Git(git_source) = &source else {
        return Err(Error::new(ErrorKind::InvalidSource, format!("`{text}` is not a git address")));
    };
    let git = uv.site.git;
    let commit = match &git_source.reference {
        Some(Reference::Commit(commit)) => commit.clone(),
        named => {
            let name = named.as_ref().map(ToString::to_string);
            git.resolve(&git_source.repository, name.as_deref())?.commit
        }
    };
    let root = uv.open_folder()?;
    git.export(&git_source.repository, &commit, &root)?;
    let copy = files::within(&root, &root.join(git_source.subdirectory.as_deref().unwrap_or("")))?;
    let pinned = source.clone().with_reference(Some(Reference::Commit(commit))).to_string();
    let scheme = if pinned.contains("://") { "" } else { "https://" };
    Ok(Direct { pin: Some(format!("git+{scheme}{}", pinned.trim_start_matches("git+"))), copy })
}

#[cfg(test)]
mod tests {
    use super::with_path;

    #[test]
    fn a_path_is_told_from_a_name_or_an_address() {
        let marked = |text| with_path(text, |path| format!("<{}>", path.display()));
        for path in [".", "../ple", "dist/x.whl", "x.whl", "/a@b"] {
            assert_eq!(marked(path), format!("<{path}>"));
        }
        assert_eq!(marked("ple @ ./dir "), "ple @ <./dir>");
        assert_eq!(marked("ple[a]@dir/ ; os_name > 'a'"), "ple[a] @ <dir/> ; os_name > 'a'");
        for other in ["six==1.15", "a @ https://b.invalid/a.whl", "git+ssh://b.invalid/a", "file:a"]
        {
            assert_eq!(marked(other), other);
        }
    }
}
