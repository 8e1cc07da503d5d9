//! What a process may reach beyond the system and its scratch folder.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Once;

use envpull_base::progress::Terminal;
use envpull_base::{Error, Progress, Result};
use envpull_package::request::shell_word;
use envpull_sdk::Value;

use super::grants::{Grant, Grants};
use super::passed::Passed;
use super::reach::Reach;
use super::{contract, sandbox, scratch};

/// How the C library, Python and Rust word a refusal by the kernel.
const SIGNS_OF_DENIAL: [&str; 4] =
    ["Permission denied", "PermissionDenied", "PermissionError", "Operation not permitted"];

/// What looking up a host gives where no socket can be made.
const NO_RESOLVER: &str = "Temporary failure in name resolution";

/// The default allows reading the system and writing to a scratch folder, and nothing more.
#[derive(Clone, Debug, Default)]
pub struct Confinement {
    needs: Grant,
    package: Option<Grantee>,
    plays: bool,
    is_editable: bool,
    caller: Option<Caller>,
}

/// A program of the user's that has made an environment, as opposed to a probe or a comparison.
#[derive(Clone, Debug)]
struct Caller {
    folder: Option<PathBuf>,
    passed: Passed,
    /// The name, within the store's `files`, under which what its workers leave is kept.
    stamp: String,
}

#[derive(Clone, Debug)]
struct Grantee {
    home: PathBuf,
    source: String,
}

impl Confinement {
    /// Adds whatever the user has granted to `source` in the store at `home`. That is read when a
    /// process starts. A folder's `source` must be absolute, or a project could pose as another.
    pub fn for_package(home: impl AsRef<Path>, source: impl ToString) -> Self {
        let package = Grantee { home: home.as_ref().to_owned(), source: source.to_string() };
        Self { package: Some(package), ..Self::default() }
    }

    /// For playing the package, which may be from its working copy. Only `sandbox.toml` can say
    /// that this is the user's own.
    pub fn playing(self, is_editable: bool) -> Self {
        Self { plays: true, is_editable, ..self }
    }

    /// Lends the paths among the `arguments` that the caller itself has given, and keeps the files
    /// that a process leaves behind.
    pub fn for_caller<'a>(self, arguments: impl IntoIterator<Item = (&'a str, &'a Value)>) -> Self {
        if self.package.is_none() {
            return self;
        }
        let (folder, mut passed) = (env::current_dir().ok(), Passed::default());
        arguments.into_iter().for_each(|(name, value)| passed.add(name, value, folder.as_deref()));
        let stamp = jiff::Timestamp::now().strftime("%F-%H%M%S-%6f").to_string();
        Self { caller: Some(Caller { folder, passed, stamp }), ..self }
    }

    /// Allows reading and running what is at or under `path`, if that exists at the start.
    pub fn read(mut self, path: impl Into<PathBuf>) -> Self {
        self.needs.read.insert(path.into());
        self
    }

    /// Allows everything at or under `path`, if that exists at the start.
    pub fn write(mut self, path: impl Into<PathBuf>) -> Self {
        self.needs.write.insert(path.into());
        self
    }

    /// Allows the network, and passes on the variables that name proxies.
    pub fn network(mut self, allowed: bool) -> Self {
        self.needs.network = allowed;
        self
    }

    /// Lifts the sandbox, for a tool that runs none of a package's code.
    pub fn off(mut self) -> Self {
        self.needs.off = true;
        self
    }

    /// The name under which the user's grants are kept.
    pub fn package(&self) -> Option<&str> {
        self.package.as_ref().map(|package| package.source.as_str())
    }

    /// The package's source, and the store that holds its grants.
    pub(super) fn origin(&self) -> Option<(&str, &Path)> {
        self.package.as_ref().map(|package| (package.source.as_str(), package.home.as_path()))
    }

    pub(super) fn is_own(&self, granted: &Grant) -> bool {
        self.is_editable && granted.own
    }

    /// Whether the package's library is a stranger's, which a worker would confine.
    pub fn keeps_library_out(&self) -> Result<bool> {
        let is_remote = self.origin().is_some_and(|(source, _)| Path::new(source).is_relative());
        if !is_remote || !sandbox::is_available() {
            return Ok(false);
        }
        self.granted().map(|granted| !granted.trusted && !granted.off)
    }

    /// The needs of the process, together with the user's grants and what the caller lends.
    pub(super) fn resolve(&self) -> Result<Reach> {
        let granted = self.granted()?;
        let (plays, is_own) = (self.plays, self.is_own(&granted));
        let mut reach = Reach { grant: granted.clone(), plays, is_own, ..Reach::default() };
        reach.grant.add(&self.needs);
        let Some((source, store)) = self.origin() else { return Ok(reach) };
        reach.folder = match &self.caller {
            Some(caller) => caller.folder.clone(),
            None => env::current_dir().ok(),
        };
        reach.follow_grants(&granted, self.caller.is_some());
        if reach.is_own {
            let folder = reach.folder.clone().filter(|folder| reach.lend(folder, store));
            if self.caller.is_some() {
                reach.works_in_folder |= folder.is_some();
            } else {
                // A probe finds the data of either folder, and leaves no new file in them.
                reach.mirrored.extend(folder.into_iter().chain([source.into()]));
            }
        }
        if let Some(Caller { passed, stamp, .. }) = &self.caller {
            for path in &passed.paths {
                reach.lend(path, store);
            }
            // With no keeper to create it, a link to a path that is not there yet is of no use.
            reach.works_in_folder |=
                passed.leaves_folder || (passed.has_relative && !sandbox::is_available());
            reach.keep_in = Some(store.join("files").join(stamp));
        }
        Ok(reach)
    }

    /// What the user has granted to the package.
    pub fn granted(&self) -> Result<Grant> {
        let mut granted = match &self.package {
            Some(package) => Grants::load(&package.home)?.of(&package.source),
            None => Grant::default(),
        };
        granted.off |= sandbox::is_turned_off();
        Ok(granted)
    }

    /// What the process gets, unless the sandbox is off for it.
    fn bounds(&self) -> Option<Grant> {
        let mut all = self.granted().ok()?;
        all.add(&self.needs);
        (!all.off).then_some(all)
    }

    /// Warns, once in the life of this process, if the kernel cannot enforce the sandbox.
    pub fn warn_if_unenforced(&self, progress: &Progress) {
        static WARNED: Once = Once::new();
        if !sandbox::is_available() && progress.has_listener() && self.bounds().is_some() {
            let remedy = "`envpull sandbox off` silences this";
            WARNED.call_once(|| progress.warn(format_args!("{}; {remedy}", sandbox::MISSING)));
        }
    }

    /// Says how to lift the sandbox, if `error` reads like one of its denials. The kind stays: the
    /// kernel refuses with the same code whatever its reason, and the words may be mere noise.
    pub fn explain(&self, error: Error) -> Error {
        let says = |sign: &str| error.message().contains(sign);
        let is_refusal =
            SIGNS_OF_DENIAL.into_iter().any(says) || names_what_is_withheld(error.message());
        let may_be_ours = (is_refusal || says(NO_RESOLVER))
            && sandbox::is_available()
            && self.bounds().is_some_and(|grant| is_refusal || !grant.network);
        let is_explained = error.hint().is_some_and(|hint| hint.contains("envpull sandbox allow"));
        if !may_be_ours || is_explained {
            return error;
        }
        let remedy = match &self.package {
            Some(Grantee { source, .. }) => {
                let source = shell_word(source);
                let network = if self.plays { "--network" } else { "--build-network" };
                let allow =
                    format!("if you trust the package, run `envpull sandbox allow {source}");
                match is_refusal {
                    true => format!(
                        "{allow}` with `--read PATH`, `--write PATH`, `--env NAME` or `{network}`, \
                         or `envpull sandbox off {source}`"
                    ),
                    false => format!("{allow} {network}`"),
                }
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
    let scratch = env::temp_dir().join(scratch::PREFIX);
    let is_at_home = |rest: &String| {
        let inside = rest.split_once('/').and_then(|(_, inside)| {
            inside.strip_prefix(contract::HOME)?.strip_prefix('/').filter(|it| !it.is_empty())
        });
        env::home_dir().zip(inside).is_some_and(|(home, inside)| home.join(inside).exists())
    };
    after("KeyError: '").iter().any(|name| env::vars_os().any(|variable| variable.0 == **name))
        || after(&scratch.to_string_lossy()).iter().any(is_at_home)
}
