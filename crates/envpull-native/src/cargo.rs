//! Words cargo's two commands: one that fetches and one that builds.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use envpull_sandbox::Toolchain;

/// What the caller's shell may say about its own builds, and must not say about a package's.
const BUILD_SETTINGS: [&str; 8] = [
    "CARGO_BUILD_",
    "CARGO_PROFILE_",
    "CARGO_TARGET_",
    "CARGO_ENCODED_RUSTFLAGS",
    "CARGO_INCREMENTAL",
    "CARGO_MAKEFLAGS",
    "RUSTC_",
    "RUSTFLAGS",
];

pub(super) struct Cargo(pub Toolchain);

impl Cargo {
    fn cargo(&self, subcommand: &str, manifest: &Path) -> Command {
        let mut command = Command::new(&self.0.cargo);
        command.args([subcommand, "--color=never", "--manifest-path"]).arg(manifest);
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            if BUILD_SETTINGS.iter().any(|start| text.starts_with(start)) {
                command.env_remove(&name);
            }
        }
        command.current_dir(Toolchain::NEUTRAL_FOLDER).env("RUSTC", &self.0.rustc);
        command
    }

    /// Copies every dependency into `vendor`, with the user's credentials and mirrors, and prints
    /// the settings that point cargo there. It runs none of the package's code.
    pub(super) fn fetch(&self, manifest: &Path, vendor: &Path, offline: bool) -> Command {
        let mut command = self.cargo("vendor", manifest);
        command.args(["--respect-source-config", "--versioned-dirs"]);
        command.args(offline.then_some("--offline")).arg(vendor);
        // Only git itself follows all of the user's ssh settings and credential helpers.
        if which::which("git").is_ok() {
            command.env("CARGO_NET_GIT_FETCH_WITH_CLI", "true").env("GIT_TERMINAL_PROMPT", "0");
        }
        command.env("CARGO_TERM_QUIET", "false");
        command
    }

    /// Builds in `work`, under a cargo home that holds nothing of the user's.
    pub(super) fn build(&self, manifest: &Path, work: &Path, settings: &[PathBuf]) -> Command {
        let mut command = self.cargo("build", manifest);
        command.args(["--release", "--lib", "--frozen"]);
        command.arg("--message-format=json-render-diagnostics");
        for file in settings {
            command.arg("--config").arg(file);
        }
        command.env("CARGO_HOME", work.join("home"));
        command.env("CARGO_TARGET_DIR", work.join("out"));
        command.env("CARGO_BUILD_BUILD_DIR", work.join("out"));
        // An abort would take the host down, where a panic is an error.
        command.arg("--config=profile.release.panic='unwind'");
        command.envs(env::var_os("CARGO_BUILD_JOBS").map(|jobs| ("CARGO_BUILD_JOBS", jobs)));
        command.envs(registry_addresses());
        let bin = self.0.cargo.parent().map(Path::to_owned);
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(bin.into_iter().chain(env::split_paths(&path)));
        command.envs(path.map(|path| ("PATH", path)));
        command
    }
}

/// The index of each registry that the user has named, without which cargo cannot read a manifest
/// that uses one.
fn registry_addresses() -> Vec<(String, String)> {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let home = home.or_else(|| Some(env::home_dir()?.join(".cargo"))).unwrap_or_default();
    let text =
        ["config", "config.toml"].iter().find_map(|it| fs::read_to_string(home.join(it)).ok());
    let settings: toml::Table = toml::from_str(&text.unwrap_or_default()).unwrap_or_default();
    let registries = settings.get("registries").and_then(toml::Value::as_table);
    let written = registries.into_iter().flatten().filter_map(|(name, registry)| {
        let name = name.to_uppercase().replace('-', "_");
        Some((format!("CARGO_REGISTRIES_{name}_INDEX"), registry.get("index")?.as_str()?.into()))
    });
    let set = env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
        .filter(|(name, _)| name.starts_with("CARGO_REGISTRIES_") && name.ends_with("_INDEX"));
    written.chain(set).collect()
}
