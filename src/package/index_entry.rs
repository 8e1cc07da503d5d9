//! A package's file in an index.
