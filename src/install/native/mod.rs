//! Builds crates and takes in prebuilt libraries.
