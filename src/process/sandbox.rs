//! The kernel's half of the sandbox: Landlock, which only Linux has.

pub(super) use self::platform::rules;

pub(super) const MISSING: &str =
    "packages run without a sandbox, which needs Landlock (Linux 5.19 or later)";

pub(super) fn is_available() -> bool {
    // Version 1 forbids every move between folders, which no build tool can live with.
    platform::landlock_version() >= 2
}

/// Why packages are not fully confined, if they are not.
#[cfg(feature = "cli")]
pub(crate) fn shortfall(grants: &super::grants::Grants) -> Option<&'static str> {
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
    use std::os::fd::OwnedFd;

    use landlock::{
        ABI, Access, AccessFs, AccessNet, NetPort, Ruleset, RulesetAttr, RulesetCreatedAttr,
        RulesetError, Scope, path_beneath_rules,
    };

    use crate::process::grants::Grant;
    use crate::process::surroundings;
    use crate::{Error, ErrorKind, Result};

    /// The newest that was tested. An older kernel enforces the part that it knows.
    const NEWEST: ABI = ABI::V10;

    pub(super) fn landlock_version() -> i64 {
        const ASK_FOR_VERSION: libc::c_uint = 1;
        // SAFETY: with this flag the call reads no memory.
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_FOR_VERSION) }
    }

    /// The ruleset for a process to bind itself by, or none if it runs free.
    pub(in crate::process) fn rules(grant: &Grant) -> Result<Option<OwnedFd>> {
        if grant.off || !super::is_available() {
            return Ok(None);
        }
        build(grant).map_err(|cause| {
            Error::new(ErrorKind::Io, format!("could not set up the sandbox: {cause}"))
                .with_hint("ENVPULL_SANDBOX=off runs packages without it")
        })
    }

    fn build(grant: &Grant) -> Result<Option<OwnedFd>, RulesetError> {
        let mut ruleset =
            Ruleset::default().handle_access(AccessFs::from_all(NEWEST))?.scope(Scope::Signal)?;
        if !grant.network {
            ruleset = ruleset.handle_access(AccessNet::from_all(NEWEST))?;
        }
        // X clients try an abstract socket first, and give up if it is forbidden.
        if surroundings::x_display().is_none() {
            ruleset = ruleset.scope(Scope::AbstractUnixSocket)?;
        }

        let (read, write) = (surroundings::readable(), surroundings::writable());
        let all = AccessFs::from_all(NEWEST) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
        let reading = AccessFs::from_read(NEWEST);
        let mut ruleset = ruleset
            .create()?
            .add_rules(path_beneath_rules(read.iter().chain(&grant.read), reading))?
            .add_rules(path_beneath_rules(write.iter().chain(&grant.write), all))?;
        if let Some(port) = surroundings::display_port().filter(|_| !grant.network) {
            ruleset = ruleset.add_rule(NetPort::new(port, AccessNet::ConnectTcp))?;
        }
        Ok(ruleset.into())
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::os::fd::OwnedFd;

    use crate::Result;
    use crate::process::grants::Grant;

    pub(super) fn landlock_version() -> i64 {
        0
    }

    pub(in crate::process) fn rules(_: &Grant) -> Result<Option<OwnedFd>> {
        Ok(None)
    }
}
