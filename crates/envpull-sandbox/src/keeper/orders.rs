//! What the host has asked for a confined child, and which part of that Landlock cannot do.

use std::env;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use crate::contract::*;

pub struct Orders {
    landlock: u32,
    pub is_offline: bool,
    pub names_threads: bool,
    pub display_socket: Option<String>,
    pub display_address: Option<String>,
    pub writable: Vec<PathBuf>,
    pub lent: Vec<PathBuf>,
    pub spared: Vec<PathBuf>,
    /// Each folder in the scratch folder, and the real one for which it stands in.
    pub stand_ins: Vec<(PathBuf, PathBuf)>,
    pub memory_rights: Option<u64>,
}

impl Orders {
    /// `None` if the child is not to be confined.
    pub fn from_env(scratch: &Path) -> Option<Self> {
        let list = |name: &str| {
            (0..).map_while(|at| env::var_os(format!("{name}{at}"))).map(Into::into).collect()
        };
        let stand_in = |(inside, name)| Some((scratch.join(inside), env::var_os(name)?.into()));
        let stand_ins = [(WORK, CALLERS_FOLDER), (HOME, CALLERS_HOME)].into_iter();
        Some(Self {
            landlock: env::var(LANDLOCK).ok()?.parse().ok()?,
            is_offline: env::var_os(OFFLINE).is_some(),
            names_threads: env::var_os(NAMES_THREADS).is_some(),
            display_socket: env::var(DISPLAY_SOCKET).ok(),
            display_address: env::var(DISPLAY_ADDRESS).ok(),
            writable: list(WRITABLE),
            lent: list(LENT),
            spared: list(SPARED),
            stand_ins: stand_ins.filter_map(stand_in).collect(),
            memory_rights: env::var(MEMORY_RIGHTS).ok().and_then(|rights| rights.parse().ok()),
        })
    }

    pub fn is_writable(&self, real: &Path) -> bool {
        self.writable.iter().any(|root| real.starts_with(root))
    }

    pub fn has_display(&self) -> bool {
        self.display_socket.is_some() || self.display_address.is_some()
    }

    /// Whether the child is meant to reach a server outside its sandbox.
    pub fn needs_sockets(&self) -> bool {
        let is_socket = |path: &PathBuf| path.metadata().is_ok_and(|it| it.file_type().is_socket());
        self.has_display() || self.writable.iter().any(is_socket)
    }

    /// Landlock knows sockets by path from version 9, and has one rule for all abstract ones, which
    /// a display lifts.
    pub fn must_guard_sockets(&self) -> bool {
        self.landlock < 9 || self.has_display()
    }

    /// Whether TCP is for a forwarded display alone.
    pub fn must_guard_tcp(&self) -> bool {
        self.is_offline && self.display_address.is_some()
    }

    pub fn must_guard_truncation(&self) -> bool {
        self.landlock < 3
    }

    /// Version 1 forbids every move between folders, which no build tool can live with.
    pub fn must_move_files(&self) -> bool {
        self.landlock < 2
    }

    /// Whether the child has the machine's `/dev/shm`, but may use only what it creates there.
    pub fn must_share_memory(&self) -> bool {
        !self.is_writable(Path::new(SHARED_MEMORY))
    }
}
