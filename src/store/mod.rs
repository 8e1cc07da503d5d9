//! The layout on disk, locks, staging, the atomic commit and gc.
