//! What a process may reach beyond the system and its scratch folder.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Once;

use super::child::SCRATCH_PREFIX;
use super::grants::{Grant, Grants};
use super::sandbox;
use crate::package::request::shell_word;
use crate::{Error, Progress, Result};

/// How the C library, Python and Rust word a refusal by the kernel.
const SIGNS_OF_DENIAL: [&str; 4] =
    ["Permission denied", "PermissionDenied", "PermissionError", "Operation not permitted"];

/// What looking up a host gives where no socket can be made.
const NO_RESOLVER: &str = "Temporary failure in name resolution";

/// The default allows reading the system and writing to a scratch folder, and nothing more.
#[derive(Clone, Debug, Default)]
pub(crate) struct Confinement {
    needs: Grant,
    package: Option<Package>,
}

#[derive(Clone, Debug)]
struct Package {
    home: PathBuf,
    source: String,
}

impl Confinement {
    /// Adds whatever the user has granted to `source` in the store at `home`. That is read when a
    /// process starts. A folder's `source` must be absolute, or a project could pose as another.
    pub(crate) fn for_package(home: impl AsRef<Path>, source: impl ToString) -> Self {
        let package = Package { home: home.as_ref().to_owned(), source: source.to_string() };
        Self { needs: Grant::default(), package: Some(package) }
    }

    /// Allows reading and running what is at or under `path`, if that exists at the start.
    pub(crate) fn read(mut self, path: impl Into<PathBuf>) -> Self {
        self.needs.read.insert(path.into());
        self
    }

    /// Allows everything at or under `path`, if that exists at the start.
    pub(crate) fn write(mut self, path: impl Into<PathBuf>) -> Self {
        self.needs.write.insert(path.into());
        self
    }

    /// Allows the network, and passes on the variables that name proxies.
    pub(crate) fn network(mut self, allowed: bool) -> Self {
        self.needs.network = allowed;
        self
    }

    /// Lifts the sandbox, for a tool that runs none of a package's code.
    pub(crate) fn off(mut self) -> Self {
        self.needs.off = true;
        self
    }

    /// The name under which the user's grants are kept.
    #[cfg(feature = "cli")]
    pub(crate) fn package(&self) -> Option<&str> {
        self.package.as_ref().map(|package| package.source.as_str())
    }

    /// The caller's needs together with the user's grants.
    pub(super) fn resolve(&self) -> Result<Grant> {
        let mut all = self.granted()?;
        all.add(&self.needs);
        Ok(all)
    }

    /// What the user has granted to the package.
    pub(crate) fn granted(&self) -> Result<Grant> {
        let mut granted = match &self.package {
            Some(package) => Grants::load(&package.home)?.of(&package.source),
            None => Grant::default(),
        };
        granted.off |= sandbox::is_turned_off();
        Ok(granted)
    }

    /// What the process gets, unless the sandbox is off for it.
    fn bounds(&self) -> Option<Grant> {
        self.resolve().ok().filter(|grant| !grant.off)
    }

    /// Warns, once in the life of this process, if the kernel cannot enforce the sandbox.
    pub(crate) fn warn_if_unenforced(&self, progress: &Progress) {
        static WARNED: Once = Once::new();
        if !sandbox::is_available() && progress.has_listener() && self.bounds().is_some() {
            let remedy = "`envpull sandbox off` silences this";
            WARNED.call_once(|| progress.warn(format_args!("{}; {remedy}", sandbox::MISSING)));
        }
    }

    /// Says how to lift the sandbox, if `error` reads like one of its denials. The kind stays: the
    /// kernel refuses with the same code whatever its reason, and the words may be mere noise.
    pub(crate) fn explain(&self, error: Error) -> Error {
        let says = |sign: &str| error.message().contains(sign);
        let is_refusal =
            SIGNS_OF_DENIAL.into_iter().any(says) || names_what_is_withheld(error.message());
        let may_be_ours = (is_refusal || says(NO_RESOLVER))
            && sandbox::is_available()
            && self.bounds().is_some_and(|grant| is_refusal || !grant.network);
        if !may_be_ours {
            return error;
        }
        let remedy = match &self.package {
            Some(Package { source, .. }) => {
                let source = shell_word(source);
                format!(
                    "if you trust the package, run `envpull sandbox allow {source}` with \
                     `--read PATH`, `--write PATH`, `--env NAME` or `--network`, or \
                     `envpull sandbox off {source}`"
                )
            }
            None => "if you trust the package, set ENVPULL_SANDBOX=off".to_owned(),
        };
        let earlier = error.hint().map(|hint| format!("{hint}; or else ")).unwrap_or_default();
        error.with_hint(format!("{earlier}the cause may be the sandbox; {remedy}"))
    }
}

/// Whether `message` misses a variable that the host has, or a file that the user's own `~` has.
fn names_what_is_withheld(message: &str) -> bool {
    let after = |sign: &str| {
        let quoted =
            message.split(sign).skip(1).filter_map(|rest| rest.split(['\'', '"', '\n']).next());
        quoted.map(String::from).collect::<Vec<_>>()
    };
    let scratch = env::temp_dir().join(SCRATCH_PREFIX);
    let is_at_home = |rest: &String| {
        let inside = rest.split_once('/').map(|(_, inside)| inside).filter(|it| !it.is_empty());
        env::home_dir().zip(inside).is_some_and(|(home, inside)| home.join(inside).exists())
    };
    after("KeyError: '").iter().any(|name| env::vars_os().any(|variable| variable.0 == **name))
        || after(&scratch.to_string_lossy()).iter().any(is_at_home)
}
