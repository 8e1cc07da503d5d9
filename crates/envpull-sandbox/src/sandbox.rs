//! The kernel's half of the sandbox: Landlock, which only Linux has.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::sync::Arc;

pub use self::platform::landlock_version;
pub(super) use self::platform::{rights_to_write, rules};

#[derive(Default)]
pub(super) struct Restrictions {
    /// For a process to bind itself by. None if it runs free.
    pub(super) ruleset: Option<OwnedFd>,
    /// What must stay open while that process runs.
    pub(super) held: Vec<Arc<File>>,
}

pub(super) const MISSING: &str =
    "packages run without a sandbox, which needs Landlock (Linux 5.13 or later)";

pub(super) fn is_available() -> bool {
    // Version 1 needs the keeper to move files, and it knows the calls of these processors alone.
    let oldest = if cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) { 1 } else { 2 };
    landlock_version() >= oldest
}

/// Why packages are not fully confined, if they are not.
pub fn shortfall(grants: &super::grants::Grants) -> Option<&'static str> {
    if is_turned_off() {
        Some("the sandbox is off, because ENVPULL_SANDBOX is `off`")
    } else if grants.off {
        Some("the sandbox is off; `envpull sandbox on` turns it on")
    } else {
        (!is_available()).then_some(MISSING)
    }
}

/// Whether `ENVPULL_SANDBOX` lifts the sandbox.
pub(super) fn is_turned_off() -> bool {
    std::env::var("ENVPULL_SANDBOX").is_ok_and(|value| value.trim().eq_ignore_ascii_case("off"))
}

#[cfg(target_os = "linux")]
mod platform {
    use envpull_base::{Error, ErrorKind, Result};
    use landlock::{
        ABI, Access, AccessFs, AccessNet, BitFlags, NetPort, Ruleset, RulesetAttr,
        RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
    };

    use super::Restrictions;
    use crate::grants::Grant;
    use crate::{held, surroundings};

    /// The newest that was tested. An older kernel enforces the part that it knows.
    const NEWEST: ABI = ABI::V10;

    pub fn landlock_version() -> i64 {
        const ASK_FOR_VERSION: libc::c_uint = 1;
        // SAFETY: with this flag the call reads no memory.
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_FOR_VERSION) }
    }

    fn writing(version: ABI) -> BitFlags<AccessFs> {
        AccessFs::from_all(version) & !(AccessFs::MakeBlock | AccessFs::MakeChar)
    }

    /// What a rule for a writable folder allows, as far as this kernel knows those rights.
    pub(crate) fn rights_to_write() -> u64 {
        writing(ABI::from(landlock_version() as i32).min(NEWEST)).bits()
    }

    pub(crate) fn rules(grant: &Grant) -> Result<Restrictions> {
        if grant.off || !super::is_available() {
            return Ok(Restrictions::default());
        }
        build(grant).map_err(|cause| {
            Error::new(ErrorKind::Io, format!("could not set up the sandbox: {cause}"))
                .with_hint("ENVPULL_SANDBOX=off runs packages without it")
        })
    }

    fn build(grant: &Grant) -> Result<Restrictions, RulesetError> {
        let mut ruleset =
            Ruleset::default().handle_access(AccessFs::from_all(NEWEST))?.scope(Scope::Signal)?;
        if !grant.network {
            ruleset = ruleset.handle_access(AccessNet::from_all(NEWEST))?;
        }
        // X clients try an abstract socket first, and give up if it is forbidden. The keeper then
        // judges each connection.
        if surroundings::display_socket().is_none() {
            ruleset = ruleset.scope(Scope::AbstractUnixSocket)?;
        }

        let (read, write) = (surroundings::readable(), surroundings::writable());
        let paths = read.iter().chain(&write).chain(&grant.read).chain(&grant.write);
        let held = held::hold(paths);
        let reading = AccessFs::from_read(NEWEST);
        let mut ruleset = ruleset
            .create()?
            .add_rules(path_beneath_rules(read.iter().chain(&grant.read), reading))?
            .add_rules(path_beneath_rules([surroundings::SETTINGS_FOLDER], AccessFs::ReadDir))?
            .add_rules(path_beneath_rules(write.iter().chain(&grant.write), writing(NEWEST)))?;
        if let Some((_, port)) = surroundings::display_address().filter(|_| !grant.network) {
            ruleset = ruleset.add_rule(NetPort::new(port, AccessNet::ConnectTcp))?;
        }
        Ok(Restrictions { ruleset: ruleset.into(), held })
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use envpull_base::Result;

    use super::Restrictions;
    use crate::grants::Grant;

    pub fn landlock_version() -> i64 {
        0
    }

    pub(crate) fn rights_to_write() -> u64 {
        0
    }

    pub(crate) fn rules(_: &Grant) -> Result<Restrictions> {
        Ok(Restrictions::default())
    }
}
