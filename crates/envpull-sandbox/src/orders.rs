//! The keeper's environment: its orders, and the variables that it passes to the child.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::contract::*;
use super::reach::{Reach, real_path};
use super::scratch::Scratch;
use super::{sandbox, surroundings};

/// A command that sets this variable gets in it, as JSON, what the sandbox keeps from it.
pub const WITHHELD: &str = "ENVPULL_WITHHELD";

type Variables = BTreeMap<OsString, OsString>;

/// The child's own variables. `package` is its source, and the store that holds its grants.
pub(super) fn for_child(
    command: &Command,
    reach: &Reach,
    scratch: &Scratch,
    package: Option<(&str, &Path)>,
) -> Variables {
    let mut all = Variables::new();
    if reach.grant.off {
        all.extend(env::vars_os());
    } else {
        all.extend(surroundings::variables(&reach.grant, reach.is_own));
        all.insert("HOME".into(), scratch.path.join(HOME).into());
    }
    all.insert("TMPDIR".into(), scratch.path.join(TEMPORARY).into());
    all.insert("PWD".into(), working_folder(command, reach, scratch).into());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => all.insert(name.into(), value.into()),
            None => all.remove(name),
        };
    }
    if all.remove(OsStr::new(WITHHELD)).is_some()
        && let Some((source, store)) = package.filter(|_| !reach.grant.off)
    {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let missing = env::vars_os().map(|variable| variable.0).filter(|it| !all.contains_key(it));
        let missing = missing.filter_map(|name| name.into_string().ok());
        let stand_ins = scratch.stand_ins(reach);
        let stand_ins = stand_ins.iter().map(|(own, meant)| [text(own), text(meant)]);
        let withheld = serde_json::json!({
            "source": source,
            "is_own": reach.is_own,
            "store": real_path(store).as_deref().map(text),
            "variables": missing.filter(|it| !surroundings::is_replaced(it)).collect::<Vec<_>>(),
            "stand_ins": stand_ins.collect::<Vec<_>>(),
        });
        all.insert(WITHHELD.into(), withheld.to_string().into());
    }
    all
}

pub(super) fn working_folder(command: &Command, reach: &Reach, scratch: &Scratch) -> PathBuf {
    let callers = reach.folder.as_deref().filter(|_| reach.works_in_folder);
    command.get_current_dir().or(callers).map_or_else(|| scratch.path.join(WORK), Into::into)
}

/// Each as `NAME=value`.
pub(super) fn for_keeper(
    child: Variables,
    reach: &Reach,
    scratch: &Scratch,
    is_confined: bool,
) -> Vec<OsString> {
    let prefixed = |(name, value)| ([VARIABLE_PREFIX.into(), name].into_iter().collect(), value);
    let mut all: Variables = child.into_iter().map(prefixed).collect();
    all.extend(scratch.keep_in.iter().map(|folder| (KEEP_IN.into(), folder.into())));
    if is_confined {
        all.extend(confining(reach));
    }
    all.into_iter().map(|(name, value)| [name, "=".into(), value].into_iter().collect()).collect()
}

fn confining(reach: &Reach) -> Variables {
    let real = |path: &PathBuf| path.canonicalize().ok();
    let devices = surroundings::writable();
    let writable: Vec<_> = reach.grant.write.iter().chain(&devices).filter_map(real).collect();
    // A `/dev/shm` of the child's own would hide what it is meant to find in the machine's.
    let readable = reach.grant.read.iter().filter_map(real);
    let mut reached = readable.chain(writable.iter().chain(&reach.brokered).cloned());
    let needs_real_memory = reached.any(|path| path.starts_with(SHARED_MEMORY))
        || writable.iter().any(|path| Path::new(SHARED_MEMORY).starts_with(path));
    let home = env::home_dir().as_ref().and_then(real);
    let single: [(&str, Option<OsString>); 8] = [
        (LANDLOCK, Some(sandbox::landlock_version().to_string().into())),
        (OFFLINE, (!reach.grant.network).then(OsString::new)),
        (NAMES_THREADS, reach.plays.then(OsString::new)),
        (DISPLAY_SOCKET, surroundings::display_socket().map(Into::into)),
        (DISPLAY_ADDRESS, surroundings::display_address().map(|(a, b)| format!("{a}:{b}").into())),
        (CALLERS_FOLDER, reach.folder.clone().map(Into::into)),
        (CALLERS_HOME, home.map(Into::into)),
        (
            MEMORY_RIGHTS,
            (!needs_real_memory).then(|| sandbox::rights_to_write().to_string().into()),
        ),
    ];
    let single = single.into_iter().filter_map(|(name, value)| Some((name.into(), value?)));
    let mut all: Variables = single.collect();
    // A rule for a plain file gives the keeper nothing to do.
    let writable: Vec<_> = writable.into_iter().filter(|path| !path.is_file()).collect();
    for (name, paths) in [(WRITABLE, &writable), (LENT, &reach.brokered), (SPARED, &reach.spared)] {
        let numbered = paths.iter().enumerate();
        all.extend(numbered.map(|(at, path)| (format!("{name}{at}").into(), path.into())));
    }
    all
}
