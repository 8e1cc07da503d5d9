//! Fetches and writes indexes.
