//! From an id to a spec and a backend.
