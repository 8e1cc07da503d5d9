//! Fetches dependencies that are given by a folder, a file or an address instead of a name.
//!
//! envpull fetches these itself. So private repositories work as they do for any source, and an
//! address that a package has chosen gets none of the credentials that uv has.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use envpull_base::error::IoContext;
use envpull_base::text::digest;
use envpull_base::{Error, ErrorKind, Result};
use envpull_fetch::download;
use envpull_package::source::{Reference, Repository, Source, redact};
use envpull_store::write_atomically;
use percent_encoding::percent_decode_str;

use super::files;
use super::history::GitHistory;
use super::requirement::{Requirement, not_one};
use super::uv::Uv;

#[derive(Default)]
pub(super) struct Fetched {
    /// A folder, a source archive or a wheel.
    pub path: PathBuf,
    /// Where in that the package is.
    pub subdirectory: String,
    /// The address for the pins, with its commit. A local one is pinned by its content.
    pub address: Option<String>,
    /// For a build that asks git.
    pub history: Option<GitHistory>,
    /// Of a download.
    pub hash: Option<String>,
}

impl Fetched {
    /// A source archive as uv takes it. The path is relative, since the store's may hold a `#`.
    pub(super) fn for_uv(&self, uv: &Uv) -> Result<String> {
        let name = if files::name_of(&self.path).ends_with(".zip") { "a.zip" } else { "a.tar.gz" };
        let folder = uv.folder()?;
        fs::copy(&self.path, folder.join(name)).doing("copy", &self.path)?;
        let path = format!("./{}/{name}", files::name_of(&folder));
        let inner = files::url_of(Path::new(&self.subdirectory)).replacen("file://", "", 1);
        Ok(if inner.is_empty() { path } else { format!("{path}#subdirectory={inner}") })
    }
}

/// What follows `name @`, or else all of `text`.
pub(super) fn location(text: &str) -> String {
    let named = Requirement::parse(text);
    named.as_ref().and_then(Requirement::url).unwrap_or(text.trim()).to_owned()
}

pub(super) fn is_git(text: &str) -> bool {
    location(text).starts_with("git+")
}

fn is_archive(name: &str) -> bool {
    [".whl", ".tar.gz", ".tgz", ".zip"].iter().any(|end| name.ends_with(end))
}

pub(super) fn is_local(text: &str) -> bool {
    let location = location(text);
    location.starts_with(['.', '/'])
        || location.starts_with("file:")
        || (!location.contains("://") && (is_archive(&location) || location.contains('/')))
}

/// `text` with what `rename` makes of its path, if it names one. A `file:` address stays.
pub fn with_path(text: &str, rename: impl FnOnce(&Path) -> String) -> String {
    let location = location(text);
    if !is_local(text) || location.starts_with("file:") {
        return text.into();
    }
    let path = rename(Path::new(&location));
    match Requirement::parse(text).filter(|named| named.url().is_some()) {
        Some(named) => named.at(&path).to_string(),
        None => path,
    }
}

/// The folder or archive that `text` names, if it is one that is there.
pub(crate) fn local_package(text: &str, base: &Path) -> Option<PathBuf> {
    is_local(text).then(|| find_local(text, base).ok())?
}

/// Copies an archive that the user named, as a folder has been, and gives `text` as it names the copy.
pub(super) fn copy_local(text: &str, base: &Path, uv: &Uv) -> Result<String> {
    let mut copy = find_local(text, base)?;
    if copy.is_file() {
        let to = uv.folder()?.join(files::name_of(&copy));
        fs::copy(&copy, &to).doing("copy", &copy)?;
        copy = to;
    }
    let (named, url) =
        (Requirement::parse(text).filter(|it| it.url().is_some()), files::url_of(&copy));
    Ok(named.map_or(url.clone(), |named| named.at(&url).to_string()))
}

/// Refuses a requirement of `package` that names anything on this machine.
pub(super) fn refuse_local(text: &str, package: &str) -> Result<()> {
    if is_local(text) || is_local_git(text) {
        let message = format!("{package} requires `{text}`, a path outside it");
        return Err(Error::new(ErrorKind::UnsafePath, message));
    }
    Ok(())
}

/// Fetches what `text` gives the address of. A download must have one of the hashes that are
/// `allowed`, if there are any. A path must be from [`copy_local`].
pub(super) fn fetch(text: &str, allowed: &BTreeSet<String>, uv: &Uv) -> Result<Fetched> {
    if is_git(text) {
        return git(text, uv);
    }
    let url = url::Url::parse(&location(text)).map_err(|_| not_one(text))?;
    match url.to_file_path() {
        Ok(path) if url.scheme() == "file" => {
            let history = match uv.site.folders.iter().find(|(copy, _)| *copy == path) {
                Some((_, history)) => history.clone(),
                None => files::within(uv.work(), &path).map(|_| None)?,
            };
            Ok(Fetched { path, history, ..Fetched::default() })
        }
        _ => web(&location(text), url, allowed, uv),
    }
}

/// GitHub's `OWNER/NAME/tarball/REF` and `zipball` have no ending to tell their kind by.
fn file_name(url: &url::Url) -> String {
    let last = url.path().rsplit('/').next().unwrap_or_default();
    match url.path().split('/').nth(3).filter(|_| !is_archive(last)) {
        Some("tarball") => "source.tar.gz".into(),
        Some("zipball") => "source.zip".into(),
        _ => percent_decode_str(last).decode_utf8_lossy().into(),
    }
}

/// Downloads an archive into the cache, where it lies under its hash.
fn web(address: &str, mut url: url::Url, allowed: &BTreeSet<String>, uv: &Uv) -> Result<Fetched> {
    let fragment = url.fragment().unwrap_or_default().to_owned();
    let part = |key| fragment.split('&').find_map(|part| part.strip_prefix(key));
    url.set_fragment(None);
    let name = &file_name(&url);
    if !is_archive(name) || name.contains('/') {
        let message = format!("{} is not a wheel or a source archive", redact(address));
        return Err(Error::new(ErrorKind::InvalidSource, message));
    }
    let (site, key) = (uv.site, digest(url.as_str()));
    let place = |hex: &str| site.cache.join("files").join(digest(format!("{hex}/{name}")));
    // What the address gave last is good for the rest of this build, and offline.
    let (lasting, recent) = (site.cache.join("addresses").join(&key), uv.work().join(&key));
    let noted = fs::read_to_string(if site.offline { &lasting } else { &recent }).ok();
    let locked = allowed.iter().filter_map(|hash| hash.strip_prefix("sha256:").map(String::from));
    let hex = match locked.chain(noted).find(|hex| place(hex).join(name).is_file()) {
        Some(hex) => hex,
        None => {
            let folder = uv.folder()?;
            let file = folder.join(name);
            let hex = download::file(url.as_str(), None, &file, site.offline, site.progress)?;
            files::publish(&folder, &place(&hex))?;
            [lasting, recent].iter().try_for_each(|note| write_atomically(note, hex.as_bytes()))?;
            hex
        }
    };
    let hash = format!("sha256:{hex}");
    let is_stated = part("sha256=").is_none_or(|stated| stated.eq_ignore_ascii_case(&hex));
    if !is_stated || !(allowed.is_empty() || allowed.contains(&hash)) {
        let message = format!("{} has {hash}, which is not the recorded hash", redact(address));
        return Err(Error::new(ErrorKind::Checksum, message).with_hint(uv.checksum_hint()));
    }
    let (path, subdirectory) = (place(&hex).join(name), part("subdirectory=").unwrap_or_default());
    Ok(Fetched {
        path,
        subdirectory: subdirectory.into(),
        address: Some(address.into()),
        history: None,
        hash: Some(hash),
    })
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
pub fn named_repository(text: &str) -> Option<Repository> {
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
fn git(text: &str, uv: &Uv) -> Result<Fetched> {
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
    let root = uv.folder()?;
    git.export(&git_source.repository, &commit, &root)?;
    let subdirectory = git_source.subdirectory.clone().unwrap_or_default();
    let folder = files::within(&root, &root.join(&subdirectory))?;
    let write = |into: &Path| git.export_history(&git_source.repository, &commit, into);
    let history = GitHistory::of_export(&folder, uv.folder()?, write)?;
    let pinned = source.clone().with_reference(Some(Reference::Commit(commit))).to_string();
    let scheme = if pinned.contains("://") { "" } else { "https://" };
    let address = Some(format!("git+{scheme}{}", pinned.trim_start_matches("git+")));
    Ok(Fetched { path: root, subdirectory, address, history, hash: None })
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
