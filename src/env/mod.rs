//! Environments as their users see them.
