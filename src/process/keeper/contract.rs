//! What the host and the keeper agree on. Both compile this file.

/// The child's variables come with this before their names, so that none of them, such as
/// `LD_PRELOAD`, acts on the keeper, which is not confined.
pub(crate) const VARIABLE_PREFIX: &str = "CHILD_";

/// A variable that is set if `RULES_FD` is a Landlock ruleset for the child.
pub(crate) const CONFINED: &str = "CONFINED";

/// A variable that is set if a confined child may make local sockets only.
pub(crate) const OFFLINE: &str = "OFFLINE";

pub(crate) const RULES_FD: i32 = 5;

/// The highest descriptor that is passed on purpose. It holds the program, if that has no name.
pub(crate) const LAST_FD: i32 = 6;
