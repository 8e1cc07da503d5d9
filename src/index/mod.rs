//! Reads and searches the local copies of indexes.
