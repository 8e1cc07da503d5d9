//! The address of a git repository, in each way that people write one.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use percent_encoding::{percent_decode_str, utf8_percent_encode};

use super::reference::Reference;
use super::spelling::{DELIMITERS, Parsed, decode, split_off, subdirectory};

/// A git repository, before any of git's `insteadOf` rules.
#[derive(Clone)]
pub struct Repository {
    transport: Transport,
    /// In lower case, with its port. Empty for a local repository.
    host: String,
    /// Starts with `/` if the address names a place on a disk, which has no owner.
    path: String,
    /// The user for ssh. For HTTP it may be or hold a token, so it is never shown or compared.
    login: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Transport {
    Https,
    Http,
    Ssh,
    /// `host:path`, where the path is relative to the user's home.
    Scp,
    File,
}

impl Repository {
    /// The repository at an absolute path.
    pub fn local(path: &Path) -> Self {
        let path = utf8_percent_encode(&path.to_string_lossy(), DELIMITERS).to_string();
        Self { transport: Transport::File, host: String::new(), path, login: None }
    }

    /// The address that git would be given, without credentials.
    pub fn url(&self) -> String {
        let Self { host, path, .. } = self;
        let user = self.login.as_ref().map(|user| format!("{user}@")).unwrap_or_default();
        match self.transport {
            Transport::Https => format!("https://{host}/{path}"),
            Transport::Http => format!("http://{host}/{path}"),
            Transport::Ssh => format!("ssh://{user}{host}/{path}"),
            Transport::Scp => format!("{user}{host}:{path}"),
            Transport::File => format!("file://{path}"),
        }
    }

    /// The `user:password` that was typed into an HTTP address, still percent-encoded.
    pub fn credentials(&self) -> Option<&str> {
        let is_http = matches!(self.transport, Transport::Https | Transport::Http);
        self.login.as_deref().filter(|_| is_http)
    }

    pub fn is_local(&self) -> bool {
        self.transport == Transport::File
    }

    /// Where it is, if it is on this machine.
    pub fn folder(&self) -> Option<PathBuf> {
        self.is_local().then(|| percent_decode_str(&self.path).decode_utf8_lossy().as_ref().into())
    }

    /// The short form.
    pub fn name(&self) -> String {
        if self.path.starts_with('/') {
            return self.url();
        }
        let host = match self.transport {
            // The port of a host's ssh says nothing about which repository is meant.
            Transport::Ssh => split_port(&self.host).0,
            _ => &self.host,
        };
        let short = format!("{host}/{}", without_git_suffix(&self.path));
        // An alias from the ssh config would read as an owner, and an IPv6 address as ssh's.
        if is_address(&short) && !host.starts_with('[') { short } else { self.url() }
    }

    /// What all addresses of this repository share.
    pub fn key(&self) -> String {
        let path = without_git_suffix(&self.path);
        match self.transport {
            Transport::File => format!("file://{path}"),
            _ if path.starts_with('/') => format!("{}:{path}", self.host),
            Transport::Ssh => format!("{}/{}", split_port(&self.host).0, path.to_lowercase()),
            _ => format!("{}/{}", self.host, path.to_lowercase()),
        }
    }

    pub(crate) fn owner(&self) -> Option<String> {
        let parts: Vec<_> = without_git_suffix(&self.path).split('/').collect();
        let first = parts[usize::from(is_hub_section(&self.host, &parts))];
        let owner = first.strip_prefix('~').unwrap_or(first).replace('.', "-");
        (!owner.is_empty()).then_some(owner)
    }

    /// What all repositories of one owner on one host share. On a disk, those are a folder's.
    pub fn owner_key(&self) -> String {
        let key = self.key();
        let mut slashes = key.match_indices('/').map(|(at, _)| at);
        let parts: Vec<_> = self.path.split('/').collect();
        // Bitbucket's own servers and Azure's ssh put one word before every owner.
        let has_section =
            is_hub_section(&self.host, &parts) || matches!(parts[..], ["scm" | "v3", _, _, ..]);
        let end = match self.path.starts_with('/') {
            true => slashes.next_back(),
            false => slashes.take(2 + usize::from(has_section)).last(),
        };
        key[..end.unwrap_or(key.len())].into()
    }

    /// Where a forge serves this repository to anyone, if it is public.
    pub fn public_url(&self) -> Option<String> {
        match self.transport {
            Transport::Https | Transport::Http | Transport::File => Some(self.url()),
            Transport::Ssh | Transport::Scp => Some(self.name())
                .filter(|name| *name != self.url())
                .map(|it| format!("https://{it}")),
        }
    }

    /// Without the login that was typed into an HTTP address.
    pub fn without_credentials(self) -> Self {
        if self.credentials().is_some() { Self { login: None, ..self } } else { self }
    }

    /// Where a submodule's `../other` or `./inner` leads, unless that is above the host.
    pub fn join(&self, relative: &str) -> Option<Self> {
        let mut parts: Vec<_> = self.path.split('/').filter(|part| !part.is_empty()).collect();
        for part in relative.split('/') {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()?),
                _ => parts.push(part),
            }
        }
        let root = if self.path.starts_with('/') { "/" } else { "" };
        let path = clean_path(self.transport, root, &parts).ok()?;
        Some(Self { path, ..self.clone() })
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_short = self.transport == Transport::Https;
        formatter.write_str(&if is_short { self.name() } else { self.url() })
    }
}

impl fmt::Debug for Repository {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.url())
    }
}

impl PartialEq for Repository {
    fn eq(&self, other: &Self) -> bool {
        self.url() == other.url()
    }
}

impl Eq for Repository {}

impl Hash for Repository {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.url().hash(state);
    }
}

/// `address` with `***` for whatever could be a password or a token in it.
pub fn redact(address: &str) -> String {
    let start = address.find("://").map_or(0, |scheme| scheme + 3);
    let (scheme, rest) = address.split_at(start);
    let authority = split_off(rest, '/').0;
    // A password with a bare `/` in it runs past what looks like the host.
    let runs_on = !scheme.is_empty()
        && !authority.contains(['@', '['])
        && split_port(authority).0.contains(':');
    let is_secret =
        |at: &usize| rest[..*at].contains(':') || !(scheme.is_empty() || scheme.contains("ssh"));
    match (if runs_on { rest } else { authority }).rfind('@').filter(is_secret) {
        Some(at) => format!("{scheme}***{}", split_off(&rest[at..], '?').0),
        None => split_off(address, '?').0.into(),
    }
}

/// Whether `text` starts with a scheme or a host, which no id does.
pub(super) fn is_address(text: &str) -> bool {
    let (first, path) = split_off(text, '/');
    first.contains(':') || (path.is_some() && split_off(first, '@').0.contains('.'))
}

/// Reads an address and its `@reference`.
pub(super) fn parse(text: &str) -> Parsed<(Repository, Option<Reference>, Option<String>)> {
    let (transport, authority, path) = split_address(text)?;
    let (login, host) = authority.rsplit_once('@').map_or((None, authority), |(a, b)| (Some(a), b));
    let is_http = matches!(transport, Transport::Https | Transport::Http);
    if !is_http && login.is_some_and(|user| !is_word(user)) {
        return Err("an ssh user is a plain name, with no password".into());
    }
    let host = clean_host(transport, host)?;

    let (path, query) = split_off(path, '?');
    let (path, reference) = split_off(path, '@');
    let reference = reference.or(query.and_then(|query| split_off(query, '@').1));
    let is_absolute =
        matches!(transport, Transport::File | Transport::Scp) && path.starts_with('/');
    let parts: Vec<_> = path.split('/').filter(|part| !["", "."].contains(part)).collect();
    let page = if is_http { Page::read(&host, &parts) } else { Page::front(&parts) };

    let path = clean_path(transport, if is_absolute { "/" } else { "" }, page.repository)?;
    let browsed = page.reference.map(decode).transpose()?;
    Ok((
        Repository { transport, host, path, login: login.map(Into::into) },
        reference.or(browsed.as_deref()).map(Reference::parse).transpose()?,
        subdirectory(&page.folder.join("/"))?,
    ))
}

fn split_address(text: &str) -> Parsed<(Transport, &str, &str)> {
    let (first, path) = split_off(text, '/');
    let path = path.unwrap_or_default();
    if let (Some(scheme), Some(rest)) = (first.strip_suffix(':'), path.strip_prefix('/')) {
        let scheme = scheme.to_ascii_lowercase();
        let transport = match scheme.strip_prefix("git+").unwrap_or(&scheme) {
            "https" => Transport::Https,
            "http" => Transport::Http,
            "ssh" => Transport::Ssh,
            "file" => Transport::File,
            _ => return Err("its scheme is not https, http, ssh or file".into()),
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        return Ok((transport, authority, path));
    }
    let (host, port) = split_port(first);
    // `user:password@host.name/path`, which must not be taken for an ssh host and a path to print.
    let has_password = first
        .split_once('@')
        .is_some_and(|(login, host)| login.contains(':') && host.contains('.') && !path.is_empty());
    if !first.contains(':') || (port.is_some() && !host.contains(['@', ':'])) || has_password {
        return Ok((Transport::Https, first, path));
    }
    let colon = first.find("]:").map(|bracket| bracket + 1).or(first.find(':')).unwrap_or_default();
    Ok((Transport::Scp, &text[..colon], &text[colon + 1..]))
}

fn split_port(host: &str) -> (&str, Option<u16>) {
    let split = host.rsplit_once(':').filter(|(_, port)| !port.starts_with('+'));
    split.and_then(|(name, port)| Some((name, Some(port.parse().ok()?)))).unwrap_or((host, None))
}

/// Whether `text` can stand as a user or a host on ssh's command line.
fn is_word(text: &str) -> bool {
    text.starts_with(|letter: char| letter.is_ascii_alphanumeric() || letter == '_')
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter))
}

fn clean_host(transport: Transport, host: &str) -> Parsed<String> {
    let host = host.to_ascii_lowercase();
    let (mut name, port) = split_port(&host);
    let usual_port = match transport {
        Transport::File if ["", "localhost"].contains(&host.as_str()) => return Ok(String::new()),
        Transport::File => return Err("a path after `file://` starts with a third `/`".into()),
        Transport::Https => Some(443),
        Transport::Http => Some(80),
        Transport::Ssh | Transport::Scp => None,
    };
    while usual_port.is_some()
        && let Some(bare) = name.strip_prefix("www.").filter(|bare| bare.contains('.'))
    {
        name = bare;
    }
    let bracketed = name.strip_prefix('[').and_then(|name| name.strip_suffix(']'));
    if !is_word(name) && bracketed.is_none_or(|ip| ip.parse::<std::net::Ipv6Addr>().is_err()) {
        return Err("its host is not a host name".into());
    }
    Ok(port.filter(|_| port != usual_port).map_or(name.into(), |port| format!("{name}:{port}")))
}

fn clean_path(transport: Transport, root: &str, parts: &[&str]) -> Parsed<String> {
    let mut path = parts.join("/");
    if matches!(transport, Transport::Https | Transport::Http) {
        path.truncate(without_git_suffix(&path).len());
    }
    let decoded = decode(&path)?;
    if path.is_empty() {
        return Err("it names no repository".into());
    }
    if transport == Transport::File {
        path = utf8_percent_encode(&decoded, DELIMITERS).to_string();
    } else {
        if decoded.starts_with(['-', ':'])
            || decoded.split('/').any(|part| [".", ".."].contains(&part))
        {
            return Err("its path starts with `-` or `:`, or holds `..`".into());
        }
        if let Some(odd) = path.chars().find(|&c| c.is_whitespace() || "\\?#@\u{feff}".contains(c))
        {
            return Err(format!("its path holds {odd:?}"));
        }
    }
    Ok(format!("{root}{path}"))
}

/// Whether a path is `spaces/OWNER/NAME` or `datasets/OWNER/NAME` on Hugging Face.
fn is_hub_section(host: &str, parts: &[&str]) -> bool {
    matches!((host, parts), ("huggingface.co" | "hf.co", ["spaces" | "datasets", _, _, ..]))
}

fn without_git_suffix(mut path: &str) -> &str {
    while let Some(bare) = path.strip_suffix(".git") {
        path = bare.trim_end_matches('/');
    }
    path
}

/// What the path of a forge's web page says.
struct Page<'a> {
    repository: &'a [&'a str],
    reference: Option<&'a str>,
    folder: &'a [&'a str],
}

impl<'a> Page<'a> {
    fn front(repository: &'a [&'a str]) -> Self {
        Self { repository, reference: None, folder: &[] }
    }

    fn read(host: &str, parts: &'a [&'a str]) -> Self {
        // GitLab, whose groups nest, ends the repository's path with `-`. Elsewhere it has two
        // parts, or three.
        let dash = parts.iter().position(|part| *part == "-");
        let (repository, page) = match dash {
            Some(dash) => (&parts[..dash], &parts[dash + 1..]),
            None => parts.split_at(parts.len().min(2 + usize::from(is_hub_section(host, parts)))),
        };
        let (reference, folder) = match page {
            ["tree", reference, folder @ ..]
            | ["blob", reference, folder @ .., _]
            | ["src", "branch" | "tag" | "commit", reference, folder @ ..] => (reference, folder),
            ["src", reference, folder @ ..] if host == "bitbucket.org" => (reference, folder),
            ["commit" | "commits" | "tags", reference] | ["releases", "tag", reference] => {
                (reference, &[][..])
            }
            ["issues" | "pull" | "pulls" | "releases" | "tags" | "wiki", ..]
                if host == "github.com" =>
            {
                return Self::front(repository);
            }
            _ => return Self::front(if dash.is_some() { repository } else { parts }),
        };
        Self { repository, reference: Some(reference), folder }
    }
}
