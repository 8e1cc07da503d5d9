//! The user's git configuration, as git itself reads it.
//!
//! libgit2 misses `GIT_CONFIG_COUNT`, `includeIf "hasconfig:…"` and sections for one URL, so it is
//! asked only where git is not installed.

use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};

use envpull_base::{Error, ErrorKind, Result};
use envpull_package::source::redact;

/// What points git at the repository of a hook or an alias that runs envpull.
const REPOSITORY_VARIABLES: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_PROTOCOL",
];

/// `program`, with no repository around it: as for `git clone`, the working folder's has no say.
pub(super) fn command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    for variable in REPOSITORY_VARIABLES {
        command.env_remove(variable);
    }
    command
}

pub(super) fn git() -> Command {
    let mut git = command("git");
    git.env("GIT_DIR", "/dev/null").env("LC_ALL", "C").stdin(Stdio::null());
    git
}

/// Whether someone is there to answer a prompt.
pub(super) fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Keys and values in the order read. Section and variable names are in lower case.
pub(super) struct GitConfig(Vec<(String, String)>);

/// One `insteadOf` or `pushInsteadOf` rule, without credentials.
pub struct Rewrite {
    pub from: String,
    pub to: String,
    pub push_only: bool,
}

/// The user's rules for rewriting addresses.
pub fn rewrites() -> Result<Vec<Rewrite>> {
    let config = GitConfig::read("")?;
    let rules = |variable, push_only| {
        let rewrite = move |(from, to)| Rewrite { from: redact(from), to: redact(to), push_only };
        config.rules(variable).map(rewrite)
    };
    Ok(rules("insteadof", false).chain(rules("pushinsteadof", true)).collect())
}

impl GitConfig {
    /// What applies to a clone of `url`.
    pub(super) fn read(url: &str) -> Result<Self> {
        Self::ask(git().args(["-c", &format!("remote.origin.url={url}"), "config", "-z", "--list"]))
    }

    /// The `http.*` values that apply to requests for `url`. Of several, only the last is given.
    pub(super) fn read_http(url: &str) -> Result<Self> {
        Self::ask(git().args(["config", "-z", "--get-urlmatch", "http", url]))
    }

    fn ask(git: &mut Command) -> Result<Self> {
        let broken = |why: &str| {
            Error::new(ErrorKind::Usage, format!("the git configuration is broken: {}", why.trim()))
        };
        let Ok(output) = git.output() else {
            return Self::read_without_git().map_err(|cause| broken(cause.message()));
        };
        // 1 says that nothing is set.
        if !matches!(output.status.code(), Some(0 | 1)) {
            return Err(broken(&String::from_utf8_lossy(&output.stderr)));
        }
        let entry = |entry: &str| {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            (key.into(), value.into())
        };
        Ok(Self(
            String::from_utf8_lossy(&output.stdout).split_terminator('\0').map(entry).collect(),
        ))
    }

    fn read_without_git() -> Result<Self, git2::Error> {
        let mut entries = Vec::new();
        git2::Config::open_default()?.entries(None)?.for_each(|entry| {
            let value = if entry.has_value() { entry.value_bytes() } else { b"true" };
            let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
            entries.push((text(entry.name_bytes()), text(value)));
        })?;
        Ok(Self(entries))
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|entry| entry.0 == key).map(|entry| entry.1.as_str())
    }

    /// The environment's `variable`, which beats `key`.
    pub(super) fn setting(&self, variable: &str, key: &str) -> Option<String> {
        let value = std::env::var(variable).ok().or_else(|| self.get(key).map(Into::into));
        value.filter(|value| !value.is_empty())
    }

    /// The prefixes that `url.BASE.variable` replaces, each with its base.
    fn rules(&self, variable: &'static str) -> impl DoubleEndedIterator<Item = (&str, &str)> {
        self.0.iter().filter_map(move |(key, prefix)| {
            let (base, name) = key.strip_prefix("url.")?.rsplit_once('.')?;
            (name == variable).then_some((prefix.as_str(), base))
        })
    }

    /// Where `url` leads, by the rule with the longest prefix, and the first of such rules.
    pub(super) fn rewrite(&self, url: &str, direction: git2::Direction) -> String {
        // An https source has lost its `.git`, which a rule may spell out.
        let suffixed = format!("{url}.git");
        let apply = |variable| {
            let fitting = self.rules(variable).filter(|rule| suffixed.starts_with(rule.0));
            let (prefix, base) = fitting.rev().max_by_key(|rule| rule.0.len())?;
            Some(format!("{base}{}", url.get(prefix.len()..).unwrap_or_default()))
        };
        let for_push = matches!(direction, git2::Direction::Push).then(|| apply("pushinsteadof"));
        for_push.flatten().or_else(|| apply("insteadof")).unwrap_or_else(|| url.into())
    }
}
