//! Finds the Rust toolchain, for a build that has no home folder.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use envpull_base::{Error, ErrorKind, Result};

pub struct Toolchain {
    pub cargo: PathBuf,
    pub rustc: PathBuf,
    sysroot: PathBuf,
}

impl Toolchain {
    /// Cargo and rustup look for settings from the working folder upwards. From here they find
    /// neither the caller's nor, while there is no sandbox, the package's.
    pub const NEUTRAL_FOLDER: &str = "/";

    /// The user's default toolchain, past rustup's stand-ins, which need the home folder.
    pub fn find() -> Result<Self> {
        let missing = |message: String| {
            Error::new(ErrorKind::MissingTool, message)
                .with_hint("install Rust with rustup, and put its `bin` folder on PATH")
        };
        let on_path = |name| {
            let found = which::which(name).ok().and_then(|path| std::path::absolute(path).ok());
            found.ok_or_else(|| missing(format!("crates need {name}, which is not on PATH")))
        };
        let (cargo, rustc) = (on_path("cargo")?, on_path("rustc")?);
        let mut ask = Command::new(&rustc);
        ask.args(["--print", "sysroot"]).current_dir(Self::NEUTRAL_FOLDER).stdin(Stdio::null());
        let answer =
            ask.output().map_err(|cause| missing(format!("rustc does not run: {cause}")))?;
        if !answer.status.success() {
            let cause = String::from_utf8_lossy(&answer.stderr);
            return Err(missing(format!("rustc does not run: {}", cause.trim())));
        }
        let sysroot = PathBuf::from(String::from_utf8_lossy(&answer.stdout).trim());
        let real = |name: &str| Some(sysroot.join("bin").join(name)).filter(|path| path.is_file());
        let (cargo, rustc) = (real("cargo").unwrap_or(cargo), real("rustc").unwrap_or(rustc));
        Ok(Self { cargo, rustc, sysroot })
    }

    /// What a confined build must be able to read.
    pub fn files(&self) -> [&Path; 3] {
        [&self.sysroot, &self.cargo, &self.rustc]
    }
}
