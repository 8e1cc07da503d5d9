//! What the host and the keeper agree on. Both compile this file.
//!
//! The host's orders are variables. A list is the variables `NAME0`, `NAME1` and so on.

/// The child's variables come with this before their names, so that none of them, such as
/// `LD_PRELOAD`, acts on the keeper, which is not confined.
pub(crate) const VARIABLE_PREFIX: &str = "CHILD_";

/// The kernel's version of Landlock, if `RULES_FD` is a ruleset for the child.
pub(crate) const LANDLOCK: &str = "LANDLOCK";

/// Set if a confined child may make local sockets only.
pub(crate) const OFFLINE: &str = "OFFLINE";

/// The path of the X display's socket, which is also its abstract name.
pub(crate) const DISPLAY_SOCKET: &str = "DISPLAY_SOCKET";

/// The host and TCP port of a forwarded X display.
pub(crate) const DISPLAY_ADDRESS: &str = "DISPLAY_ADDRESS";

/// Lists the real paths under which the ruleset allows everything.
pub(crate) const WRITABLE: &str = "WRITABLE";

/// Lists the real paths under which the child may do everything, though no rule can say so.
pub(crate) const LENT: &str = "LENT";

/// Lists the real paths that lending a folder above them does not open.
pub(crate) const SPARED: &str = "SPARED";

/// The real folders for which the scratch folder's `WORK` and `HOME` stand in.
pub(crate) const CALLERS_FOLDER: &str = "CALLERS_FOLDER";
pub(crate) const CALLERS_HOME: &str = "CALLERS_HOME";

/// Landlock's rights for a `/dev/shm` of the child's own. Unset if a grant lies in the real one.
pub(crate) const MEMORY_RIGHTS: &str = "MEMORY_RIGHTS";

/// Set if the child may write the names of its threads, without which CUDA does not start.
pub(crate) const NAMES_THREADS: &str = "NAMES_THREADS";

/// The folder that receives the files which the child leaves in its scratch folder.
pub(crate) const KEEP_IN: &str = "KEEP_IN";

/// The folders within the scratch folder.
pub(crate) const WORK: &str = "work";
pub(crate) const HOME: &str = "home";
pub(crate) const TEMPORARY: &str = "tmp";

pub(crate) const SHARED_MEMORY: &str = "/dev/shm";

pub(crate) const RULES_FD: i32 = 5;

/// The host's stderr, where the keeper says what it kept once the host has gone.
pub(crate) const NOTICE_FD: i32 = 6;

/// The highest descriptor that is passed on purpose. It holds the program, if that has no name.
pub(crate) const LAST_FD: i32 = 7;
