//! Conformance, and whether two builds behave alike.
