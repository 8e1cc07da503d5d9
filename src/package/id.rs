//! Environment ids.
