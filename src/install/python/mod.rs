//! Builds Python packages.
