//! Looks at the tools, the Pythons, git's rewrites, the sandbox and the store, and changes nothing.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use envpull_base::machine::TARGET;
use envpull_base::text::counted;
use envpull_fetch::git;
use envpull_python::install;
use envpull_sandbox::Toolchain;
use envpull_sandbox::grants::Grants;
use envpull_sandbox::sandbox;
use envpull_store::{Depth, can_lock};

use crate::{Error, ErrorKind, Progress, Registry, Result};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Health {
    Fine,
    /// Some packages may need what is missing.
    Lacking,
    Broken,
}

pub(crate) struct Diagnosis {
    pub(crate) health: Health,
    pub(crate) subject: &'static str,
    pub(crate) detail: String,
}

impl Diagnosis {
    fn new(health: Health, subject: &'static str, detail: impl ToString) -> Self {
        Self { health, subject, detail: detail.to_string() }
    }

    fn of_error(health: Health, subject: &'static str, error: &Error) -> Self {
        let hint = error.hint().map(|hint| format!("; {hint}")).unwrap_or_default();
        Self::new(health, subject, format!("{}{hint}", error.message()))
    }
}

/// Each program, the flag for its version, and what is lost without it.
const TOOLS: [(&str, &str, &str); 3] = [
    ("cc", "--version", "crates need it to link"),
    ("git", "--version", "credential helpers need it"),
    ("ssh", "-V", "repositories over ssh need it"),
];

pub(crate) fn diagnose(registry: &Registry) -> Vec<Diagnosis> {
    let own = format!("{} for {TARGET}", env!("CARGO_PKG_VERSION"));
    let mut lines = vec![Diagnosis::new(Health::Fine, "envpull", own)];
    lines.push(match Toolchain::find() {
        Ok(toolchain) => tool("cargo", toolchain.cargo, "--version"),
        Err(error) => Diagnosis::of_error(Health::Lacking, "cargo", &error),
    });
    lines.extend(TOOLS.map(|(name, flag, loss)| match which::which(name) {
        Ok(path) => tool(name, path, flag),
        Err(_) => Diagnosis::new(Health::Lacking, name, format!("not on PATH; {loss}")),
    }));
    python_tools(&registry.store().cache("uv"), &mut lines);
    let settings = install::IndexSettings::find();
    lines.push(Diagnosis::new(Health::Fine, "pypi", settings.describe_registries()));
    lines.push(Diagnosis::new(Health::Fine, "tls", settings.describe_certificates()));
    match git::rewrites() {
        Ok(rules) => lines.extend(rules.into_iter().map(|rule| {
            let verb = if rule.push_only { "is pushed to" } else { "becomes" };
            Diagnosis::new(Health::Fine, "rewrite", format!("{} {verb} {}", rule.from, rule.to))
        })),
        Err(error) => lines.push(Diagnosis::of_error(Health::Broken, "git config", &error)),
    }
    lines.push(match Grants::load(registry.home()).map(|grants| sandbox::shortfall(&grants)) {
        Ok(None) => {
            let detail = format!("on, with version {} of Landlock", sandbox::landlock_version());
            Diagnosis::new(Health::Fine, "sandbox", detail)
        }
        Ok(Some(shortfall)) => Diagnosis::new(Health::Lacking, "sandbox", shortfall),
        Err(error) => Diagnosis::of_error(Health::Broken, "sandbox", &error),
    });
    lines
        .extend(registry.project().map(|it| Diagnosis::new(Health::Fine, "project", it.display())));
    if let Err(error) = store(registry, &mut lines) {
        lines.push(Diagnosis::of_error(Health::Broken, "store", &error));
    }
    lines
}

fn python_tools(cache: &Path, lines: &mut Vec<Diagnosis>) {
    let Some(uv) = install::installed_uv(cache) else {
        let detail = "no recent one is on PATH; pip fetches a copy for the first Python package, \
                      and that looks for Pythons";
        return lines.push(Diagnosis::new(Health::Lacking, "uv", detail));
    };
    let pythons = install::installed_pythons(&uv);
    lines.push(tool("uv", uv, "--version"));
    let health = if pythons.is_empty() { Health::Lacking } else { Health::Fine };
    lines.extend(pythons.into_iter().map(|(version, program)| {
        Diagnosis::new(Health::Fine, "python", format!("{version}, at {}", program.display()))
    }));
    lines.push(Diagnosis::new(health, "python", install::describe_downloads(cache)));
}

fn tool(name: &'static str, path: PathBuf, flag: &str) -> Diagnosis {
    match Command::new(&path).arg(flag).stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => {
            let printed =
                String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            let version = printed.lines().next().unwrap_or_default();
            Diagnosis::new(Health::Fine, name, format!("{version}, at {}", path.display()))
        }
        _ => Diagnosis::new(Health::Lacking, name, format!("{} does not run", path.display())),
    }
}

/// Hashes every file of every build that the registry uses.
fn store(registry: &Registry, lines: &mut Vec<Diagnosis>) -> Result<()> {
    registry.store().check_format()?;
    let (mut builds, mut faults) = (HashSet::new(), HashSet::new());
    let catalog = registry.catalog()?;
    for (id, _) in catalog.lock.ids() {
        let sound = registry.find(&id.to_string(), &Progress::default()).and_then(|found| {
            let is_new = found.build_folder().is_some_and(|it| builds.insert(it.to_owned()));
            if is_new { found.verify(Depth::Full) } else { Ok(()) }
        });
        if let Err(error) = sound
            && faults.insert(error.message().to_owned())
        {
            let is_unsynced = error.kind() == ErrorKind::NotInstalled;
            let health = if is_unsynced { Health::Lacking } else { Health::Broken };
            lines.push(Diagnosis::of_error(health, "build", &error));
        }
    }
    let home = registry.home();
    let is_read_only =
        home.exists() && rustix::fs::access(home, rustix::fs::Access::WRITE_OK).is_err();
    let detail = format!(
        "{} checked in {}{}",
        counted(builds.len(), "build"),
        home.display(),
        if is_read_only { ", which is read-only: `make` works and `pull` does not" } else { "" },
    );
    lines.push(Diagnosis::new(
        if is_read_only { Health::Lacking } else { Health::Fine },
        "store",
        detail,
    ));
    if !is_read_only && home.exists() && !can_lock(home) {
        let detail = "its file system has no locks, so uv keeps no cache there; set UV_CACHE_DIR \
                      to a folder on a local disk";
        lines.push(Diagnosis::new(Health::Lacking, "store", detail));
    }
    Ok(())
}
